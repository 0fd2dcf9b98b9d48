"""Each rule that drops or joins parts has a scene that comes out right with it, and wrong without it."""

import itertools

import numpy as np
import pytest
from air import BIN, FLOOR, NOISE, RATE, SIZE, WINDOW, Air, check, describe, found_in
from gnuradio.afterglow.stages.detector import bursts, families, keying, part_rules, search, signal_rules
from support import quantised


def sudden_edges():
    return Air(0.1, 2).tone(0.04, 0.02, 100.3, 60).tone(0.04, 50e-6, 180, 42).samples


def faint_clicks():
    air = Air(0.15, 3).tone(0.02, 0.1, 100, 60)
    for start in (0.04, 0.046, 0.052):
        air.wide(start, 1e-4, -300, 16, 100)
    return air.samples


def slow_rise():
    """It sets in with a foot that is 25 dB lower."""
    return Air(0.1, 3).tone(0.04, 0.001, 100, 35).tone(0.041, 0.02, 100, 60).samples


def sharp_keying():
    return Air(0.1, 4).keyed("ook", 0.02, 0.06, 50, 55, 20_000).samples


def faint_product():
    return Air(0.1, 5).tone(0.04, 0.02, 100, 40).tone(0.04, 0.02, 300, 12).samples


def upset_dc():
    return Air(0.1, 6).tone(0.04, 0.01, 200, 60).tone(0.045, 0.01, 0, 28).samples


def unbalanced_receiver():
    return Air(0.1, 7).tone(0.04, 0.02, 200, 60).tone(0.04, 0.02, -200, 35).samples


def at_the_end_of_the_band():
    return Air(0.1, 8).wide(0.04, 0.02, 490, 30, 60).samples


def clipping_converter():
    return quantised(Air(0.15, 9, noise=1e-4).add(0.1, 0.02, 70, 1.5, np.ones).samples, np.int8)


def spur_of_a_strong_signal():
    return Air(0.1, 10).tone(0.04, 0.04, 100, 72).tone(0.05, 0.01, -350, 19).samples


def two_tones():
    return Air(0.1, 11).tone(0.04, 0.02, 100, 40).tone(0.04, 0.02, 120, 40).samples


def lobes_with_a_shallow_valley():
    air = Air(0.1, 12).wide(0.04, 0.02, 100, 35, 30).wide(0.04, 0.02, 170, 34, 30)
    return air.wide(0.04, 0.02, 135, 13, 200).samples


def faint_lobes():
    return Air(0.1, 13).wide(0.04, 0.02, 100, 10, 30).wide(0.04, 0.02, 180, 10, 30).samples


def impulse_with_a_notch():
    return Air(0.1, 14).tone(0.05, 20e-6, -250, 45).tone(0.05, 20e-6, 200, 45).samples


def swing():
    return Air(0.1, 15).wide(0.03, 0.04, 100, 30, 40).tone(0.045, 0.005, 126, 45).samples


def repeats():
    air = Air(0.5, 18)
    for repeat in range(6):
        air.keyed("ook", 0.03 + 0.06 * repeat, 0.05, 100, 42, 10_000)
    return air.samples + 0.01 * air.samples.conj()


def swept_by(places_at, seconds, seed):
    """A strong carrier that moves by so many bins at each time."""

    def make(count):
        return np.exp(2j * np.pi * np.cumsum(places_at(np.arange(count) / RATE)) / SIZE)

    return Air(seconds + 0.06, seed).add(0.03, seconds, 100, FLOOR * 1e4, make).samples


def chirps():
    """Each symbol of 8 ms starts somewhere in the band, and wraps around at its top."""
    starts = np.random.default_rng(21).random(31)
    return swept_by(lambda time: 64 * ((time / 0.008 + starts[(time / 0.008).astype(int)]) % 1 - 0.5), 0.24, 21)


def loud_moment():
    """FM that is loud at first, and then silent but for one peak."""

    def places_at(time):
        return 20 * np.sin(2 * np.pi * 3000 * time) * (time < 0.02) + 30 * np.exp(-(((time - 0.25) / 1e-4) ** 2))

    return swept_by(places_at, 0.33, 17)


def dense_pulses(seed, share):
    """Packets of 120 µs that fill the band, as those of Mode S do, in that share of the time."""
    air = Air(0.2, seed)
    is_on = (air.random.random(1700) < share).repeat(240)
    return air.add(0, 0.2, -30, 40 * NOISE, lambda count: is_on[:count] * air.symbols(count, 1e6)).samples


def sidebands():
    return Air(0.1, 16).keyed("am", 0.04, 0.02, 50, 40, 100_000).samples


SCENES = {
    part_rules.is_splatter: sudden_edges,
    signal_rules.is_scattered_splatter: faint_clicks,
    signal_rules.is_ramp: slow_rise,
    part_rules.lies_on_skirts: sharp_keying,
    signal_rules.is_faint_echo: faint_product,
    signal_rules.is_dc_settling: upset_dc,
    signal_rules.is_mirror_image: unbalanced_receiver,
    signal_rules.is_alias: at_the_end_of_the_band,
    signal_rules.is_made_by_clipping: clipping_converter,
    signal_rules.is_beyond_range: spur_of_a_strong_signal,
    signal_rules.is_close_by: two_tones,
    signal_rules.is_bridged: lobes_with_a_shallow_valley,
    signal_rules.is_faint_beside: faint_lobes,
    signal_rules.is_same_click: impulse_with_a_notch,
    part_rules.is_excursion: swing,
    signal_rules.is_sideband: sidebands,
    signal_rules.is_within_swing: loud_moment,
    signal_rules.is_carried_on: chirps,
}


RULES = dict.fromkeys(
    part_rules.DROPS + part_rules.JOINS + signal_rules.DROPS + signal_rules.JOINS + signal_rules.TAKEOVERS
)


def leave_out(rule, monkeypatch):
    for rules, table in [
        *itertools.product((part_rules, signal_rules), ("DROPS", "JOINS")),
        (signal_rules, "TAKEOVERS"),
    ]:
        monkeypatch.setattr(rules, table, tuple(each for each in getattr(rules, table) if each is not rule))


def never(pairs, *_):
    return np.zeros(len(pairs), bool)


def test_every_rule_has_a_test():
    assert set(RULES) == {*SCENES, signal_rules.is_spectral_line, signal_rules.is_overlaid, signal_rules.is_smear}


@pytest.mark.parametrize("rule", SCENES, ids=lambda rule: rule.__name__)
def test_one_signal_is_one_emission_only_with_the_rule(rule, monkeypatch):
    samples = SCENES[rule]()
    found = found_in(samples)
    assert len(found) == 1, describe(found)
    leave_out(rule, monkeypatch)
    assert len(found_in(samples)) > 1


def test_a_far_line_on_the_skirts_does_not_widen_a_signal(monkeypatch):
    air = Air(0.1, 4).keyed("ook", 0.02, 0.06, 50, 65, 20_000).tone(0.02, 0.06, 300, 42)
    assert [each.high < 100 * BIN for each in air.emissions()] == [True]
    leave_out(signal_rules.is_spectral_line, monkeypatch)
    assert [each.high < 100 * BIN for each in air.emissions()] == [False]


def test_dense_pulses_come_out_ragged_unless_lobes_in_unison_are_joined(monkeypatch):
    samples = dense_pulses(2, 0.18)
    found = found_in(samples)
    assert len(found) <= 5 and min(each.high - each.low for each in found) > 100 * BIN, describe(found)
    monkeypatch.setattr(keying, "are_in_unison", never)
    assert len(found_in(samples)) > 3 * len(found)


def test_a_lobe_of_dense_pulses_is_not_listed_beside_them(monkeypatch):
    samples = dense_pulses(1, 0.24)
    count = len(found_in(samples))
    leave_out(signal_rules.is_overlaid, monkeypatch)
    assert len(found_in(samples)) > count


def test_what_several_packets_leave_faintly_around_them_is_not_listed(monkeypatch):
    samples = repeats()
    assert len(found_in(samples)) == 6
    leave_out(signal_rules.is_smear, monkeypatch)
    assert len(found_in(samples)) > 6


def test_a_product_in_unison_does_not_widen_a_signal(monkeypatch):
    air = Air(0.13, 1)
    is_on = np.random.default_rng(1).integers(2, size=200).repeat(1200)
    for place, snr in ((100, 45), (-200, 30)):
        air.add(0.01, 0.1, place, FLOOR * 10 ** (snr / 10), lambda count: is_on[:count])
    assert [each.low > 0 for each in air.emissions(gap=0.01)] == [True]
    monkeypatch.setattr(keying, "is_product", never)
    assert [each.low > 0 for each in air.emissions(gap=0.01)] == [False]


def test_a_weak_signal_does_not_tie_two_packets_together(monkeypatch):
    air = Air(0.15, 1).wide(0.02, 0.03, 100, 25, 200).wide(0.056, 0.03, 100, 25, 200).tone(0.03, 0.045, 205, 12)
    assert [each.stop for each in air.emissions()] == pytest.approx([0.05, 0.086], abs=WINDOW)
    monkeypatch.setattr(families, "_is_sure", lambda links: ~never(links))
    assert len(air.emissions()) == 1


def test_a_burst_that_lies_in_two_regions_counts_once(monkeypatch):
    regions_in = search.regions_in

    def twice(*arguments):
        regions = regions_in(*arguments)
        return regions and regions.plus(regions)

    monkeypatch.setattr(search, "regions_in", twice)
    air = Air(0.1, 1).tone(0.04, 0.01, 100, 40)
    power = air.truths[0].power
    assert [each.power for each in air.emissions()] == pytest.approx([power], abs=0.2)
    monkeypatch.setattr(bursts, "_channels", lambda bands, spells, *_: (bands, spells))
    assert [each.power for each in air.emissions()] == pytest.approx([power + 3], abs=0.2)


def test_the_tones_of_slow_fsk_are_one_emission_only_because_they_take_turns(monkeypatch):
    air = Air(0.15, 17).keyed("fsk", 0.02, 0.1, 50, 35, 1000, 60)
    (found,) = air.emissions()
    assert (found.start, found.stop) == pytest.approx((0.02, 0.12), abs=WINDOW)
    monkeypatch.setattr(keying, "take_turns", never)
    assert len(air.emissions()) > 1


def test_a_carrier_goes_on_after_a_burst_only_because_that_hides_it(monkeypatch):
    air = Air(0.25, 18).tone(0.01, 1, 100, 30).wide(0.05, 0.1, 100, 40, 40)
    assert len(air.emissions()) == 2
    monkeypatch.setattr(part_rules, "is_hidden", never)
    assert len(air.emissions()) == 3


def test_a_time_signals_dips_do_not_end_it():
    """At 12 kS/s the window lasts 85 ms, and the carrier is off for 100 ms in each second."""
    time = np.arange(120_000) / 12e3
    samples = Air(len(time) / RATE, 19).samples + 0.1 * (time % 1 < 0.9) * np.exp(2j * np.pi * 1000 * time)
    assert len(found_in(samples.astype(np.complex64), 12e3)) == 1
    assert len(found_in(samples.astype(np.complex64), 12e3, gap=0.002)) == 10


def test_a_faint_signal_that_begins_during_a_long_strong_one_is_no_effect_of_it():
    air = Air(0.4, 20).tone(0.02, 0.36, 100, 45).tone(0.16, 0.2, -250, 10)
    check(air, air.emissions(), seconds=0.005)
