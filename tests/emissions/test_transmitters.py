"""Common transmitters give one emission for each transmission, also through fades and on top of other signals."""

import numpy as np
import pytest
from air import FLOOR, RATE, WINDOW, Air, check, describe, found_in
from pytest import approx


def pulses(widths_and_pauses):
    """A maker of on-off keying, from pairs of seconds. It ends with the last pulse."""
    counts = np.round(np.ravel(widths_and_pauses)[:-1] * RATE).astype(int)
    levels = np.resize([1.0, 0.0], len(counts)).repeat(counts)
    return len(levels) / RATE, lambda count: levels[:count]


@pytest.mark.parametrize("unit", [300e-6, 500e-6])
def test_a_remote_controls_repeats_are_apart_though_the_last_is_cut_short(unit):
    air = Air(0.6, 1)
    code = [(3 * unit, unit) if bit else (unit, 3 * unit) for bit in air.random.integers(2, size=25)]
    start = 0.03
    for length in (25, 25, 25, 25, 25, 12):
        seconds, make = pulses(code[:length])
        air.add(start, seconds, 100, FLOOR * 1e4, make)
        start += seconds + 31 * unit
    check(air, air.emissions())


@pytest.mark.parametrize("seed", range(4))
def test_a_weather_sensors_frames_are_whole(seed):
    """Its pulses are shorter than the window, and its longer pauses last eight of them."""
    air = Air(0.5, seed)
    seconds, make = pulses([(350e-6, 1.4e-3 * (1 + bit)) for bit in air.random.integers(2, size=37)])
    for repeat in range(3):
        air.add(0.03 + repeat * (seconds + 0.012), seconds, 100, FLOOR * 200, make)
    check(air, air.emissions())


def test_a_short_packet_of_fast_fsk_is_not_listed_as_its_two_tones():
    air = Air(0.1, 2).keyed("fsk", 0.04, 0.002, 100, 55, 60_000, 70)
    check(air, air.emissions())


def test_a_carrier_goes_on_through_the_nulls_of_a_slow_fade():
    air = Air(0.9, 3).add(0.03, 0.8, 100, FLOOR * 1e4, lambda count: np.cos(np.pi * np.arange(count) / RATE / 0.3))
    check(air, air.emissions())


def test_a_broadcast_goes_on_through_a_silence():
    """The silence leaves its carrier, and a line to each side for its pilot."""

    def make(count):
        time = np.arange(count) / RATE
        sound = 14 * np.sin(2 * np.pi * 3000 * time) * (abs(time - 0.3) > 0.15)  # radians
        return np.exp(1j * (sound + 0.35 * np.sin(2 * np.pi * 38e3 * time)))

    air = Air(0.7, 4).add(0.03, 0.6, 100, FLOOR * 1e4, make)
    check(air, air.emissions())


@pytest.mark.parametrize("start", [0.14, 0.19], ids=["within an interval", "across two"])
@pytest.mark.parametrize("rise", [15, 30])
@pytest.mark.parametrize(("place", "snr"), [(100.2, 15), (100.2, 35), (0, 30)], ids=["spur", "carrier", "DC"])
def test_a_burst_in_the_very_bins_of_a_steady_carrier_is_listed(place, snr, rise, start):
    air = Air(0.3, 5).tone(0, 1, place, snr).tone(start, 0.02, place + 0.5, snr + rise)
    found = air.emissions()
    assert len(found) == 2, describe(found)
    steady, burst = found
    assert (steady.start, steady.stop) == approx((0, 0.3), abs=0.002)
    assert burst.power == approx(air.truths[1].power, abs=1)
    assert (burst.start, burst.stop) == approx((start, start + 0.02), abs=WINDOW)


def test_a_carrier_that_comes_back_after_a_long_burst_does_not_prolong_that():
    air = Air(1.2, 8).tone(0, 2, 100, 35).tone(0.1, 0.9, 100.5, 60)
    burst = max(air.emissions(), key=lambda each: each.power)
    assert (burst.start, burst.stop) == approx((0.1, 1.0), abs=WINDOW)


@pytest.mark.parametrize("late", [0, 1, 2, 3], ids="{} lines".format)
def test_a_carriers_first_click_gives_it_no_claim_on_the_bins_around(late):
    """It begins so close to an interval's end that the click is all of its first part."""
    air = Air(0.3, 9).tone(0.0653 + late * WINDOW / 8, 0.2, 100, 55).tone(0.2, 0.005, 135, 50)
    check(air, air.emissions())


def test_a_faint_keyed_burst_is_listed_while_two_far_stronger_signals_are_on():
    air = Air(0.4, 10).tone(0.02, 0.36, -300, 55).tone(0.03, 0.36, -400, 55).keyed("ook", 0.15, 0.08, 350, 12, 1500)
    assert any(each.frequency > 0 for each in air.emissions())


def test_a_burst_of_real_samples_is_no_sideband_of_their_offset():
    air = Air(0.3, 11).tone(0, 1, 0, 60).tone(0.15, 0.02, 200, 45)
    found = found_in(air.samples.real.copy())
    assert [(each.start, each.stop) for each in found[1:]] == [approx((0.15, 0.17), abs=WINDOW)]


def test_a_carrier_that_shows_only_now_and_then_beside_a_strong_signal_keeps_its_power():
    def make(count):
        time = np.arange(count) / RATE
        return (abs(time - 0.3) > 0.2) | (time % 0.003 < 0.0004)

    air = Air(0.6, 12).tone(0.1, 0.4, 100, 71).add(0, 1, -200, FLOOR * 400, make)
    carrier = air.emissions()[0]
    assert air.truths[1].power - 1 < carrier.power < 10 * np.log10(FLOOR * 400) + 1, describe([carrier])


def test_a_wide_signal_goes_on_after_the_click_of_a_burst_that_hides_it():
    air = Air(0.3, 6).wide(0, 1, 27, 44, 68).tone(0.11, 0.03, 28, 83)
    found = air.emissions()
    np.testing.assert_allclose([each[:2] for each in found], [(0, 0.3), (0.11, 0.14)], atol=WINDOW)


def test_bursts_beside_a_spur_do_not_become_a_part_of_it():
    air = Air(0.5, 7).tone(0, 1, 190, 18)
    for number in (1, 2, 3):
        air.tone(0.13 * number + 0.01, 0.02, 190 + 7 * number, 22)
    found = air.emissions()
    assert (found[0].stop - found[0].start, found[0].frequency) == approx((0.5, air.truths[0].frequency), rel=0.005)
    assert [each.start for each in found[-2:]] == approx([0.27, 0.40], abs=WINDOW), describe(found)
