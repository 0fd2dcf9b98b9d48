"""Each rule that drops or joins parts has a scene that comes out right with it, and wrong without it."""

import numpy as np
import pytest
from air import RATE, WINDOW, Air, check, describe, found_in
from gnuradio.afterglow.stages.detector import pool, rules, search
from support import quantised


def sudden_edges():
    return Air(0.1, 2).tone(0.04, 0.02, 100.3, 60).tone(0.04, 50e-6, 180, 42).samples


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
    return Air(0.1, 14).tone(0.05, 20e-6, -90, 55).tone(0.05, 20e-6, 90, 55).samples


def swing():
    return Air(0.1, 15).wide(0.03, 0.04, 100, 30, 40).tone(0.045, 0.005, 124, 40).samples


def sidebands():
    return Air(0.1, 16).keyed("am", 0.04, 0.02, 50, 40, 100_000).samples


SCENES = {
    rules.is_splatter: sudden_edges,
    rules.is_ramp: slow_rise,
    rules.lies_on_skirts: sharp_keying,
    rules.is_faint_echo: faint_product,
    rules.is_dc_settling: upset_dc,
    rules.is_mirror_image: unbalanced_receiver,
    rules.is_alias: at_the_end_of_the_band,
    rules.is_made_by_clipping: clipping_converter,
    rules.is_beyond_range: spur_of_a_strong_signal,
    rules.is_close_by: two_tones,
    rules.is_bridged: lobes_with_a_shallow_valley,
    rules.is_faint_beside: faint_lobes,
    rules.is_same_click: impulse_with_a_notch,
    rules.is_excursion: swing,
    rules.is_sideband: sidebands,
}


def leave_out(rule, monkeypatch):
    for table in ("EFFECTS", "COMPONENTS"):
        monkeypatch.setattr(rules, table, tuple(each for each in getattr(rules, table) if each is not rule))


@pytest.mark.parametrize(
    "rule",
    [each for each in rules.EFFECTS + rules.COMPONENTS if each is not rules.is_counted_already],
    ids=lambda rule: rule.__name__,
)
def test_one_signal_is_one_emission_only_with_the_rule(rule, monkeypatch):
    samples = SCENES[rule]()
    found = found_in(samples)
    assert len(found) == 1, describe(found)
    leave_out(rule, monkeypatch)
    assert len(found_in(samples)) > 1


def test_a_burst_that_lies_in_two_regions_counts_once(monkeypatch):
    regions_in = search.regions_in

    def twice(*arguments):
        regions = regions_in(*arguments)
        return regions and regions.plus(regions)

    monkeypatch.setattr(search, "regions_in", twice)
    air = Air(0.1, 1).tone(0.04, 0.01, 100, 40)
    power = air.truths[0].power
    assert [each.power for each in air.emissions()] == pytest.approx([power], abs=0.2)
    leave_out(rules.is_counted_already, monkeypatch)
    assert [each.power for each in air.emissions()] == pytest.approx([power + 3], abs=0.2)


def test_the_tones_of_slow_fsk_are_one_emission_only_because_they_take_turns(monkeypatch):
    air = Air(0.15, 17).keyed("fsk", 0.02, 0.1, 50, 35, 1000, 60)
    (found,) = air.emissions()
    assert (found.start, found.stop) == pytest.approx((0.02, 0.12), abs=WINDOW)
    monkeypatch.setattr(pool, "taking_turns", lambda *_: np.empty(0, int))
    assert len(air.emissions()) > 1


def test_a_carrier_goes_on_after_a_burst_only_because_that_hides_it(monkeypatch):
    air = Air(0.25, 18).tone(0.01, 1, 100, 30).wide(0.05, 0.1, 100, 40, 40)
    assert len(air.emissions()) == 2
    monkeypatch.setattr(rules, "hides", lambda pairs: np.zeros(len(pairs.ratio), bool))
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
