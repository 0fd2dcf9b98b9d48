"""With `gap="auto"`, the pulses of one keyed packet are one emission, and packets are apart."""

import numpy as np
import pytest
from air import WINDOW, Air, check, describe, found_in
from pytest import approx
from support import noise

PULSE = 0.003  # seconds


def keyed(air, start, pauses, lengths=None):
    """Adds pulses of a carrier with these pauses between them, in units of PULSE. Returns their start and stop."""
    time = start
    for index, pause in enumerate([0, *pauses]):
        length = PULSE * (lengths[index] if lengths else 1)
        time += pause * PULSE
        air.tone(time, length, 60, 45)
        time += length
    return start, time


@pytest.mark.parametrize(
    ("pauses", "lengths"),
    [([1, 3, 3, 1, 1, 3, 1, 3], None), ([2] * 8, [1, 3, 1, 1, 3, 3, 1, 3, 1])],
    ids=["data in the pauses", "data in the pulses"],
)
def test_a_slowly_keyed_frame_is_one_emission(pauses, lengths):
    air = Air(0.4, 1)
    frames = [keyed(air, start, pauses, lengths) for start in (0.03, 0.2)]
    found = air.emissions()
    assert len(found) == 2, describe(found)
    np.testing.assert_allclose([each[:2] for each in found], frames, atol=WINDOW)
    duty = sum(each.stop - each.start for each in air.truths) / sum(stop - start for start, stop in frames)
    assert [each.power for each in found] == approx([air.truths[0].power + 10 * np.log10(duty)] * 2, abs=0.5)


@pytest.mark.parametrize(
    "pauses",
    [[1, 1, 1], [1, 2.2, 3.5, 5, 1.5, 7, 2.8, 9], [2] * 8],
    ids=["too few pulses", "no clock", "no data"],
)
def test_bursts_that_make_no_packet_stay_apart(pauses):
    air = Air(0.2, 2)
    keyed(air, 0.03, pauses, [1, 3, 1, 3] if len(pauses) == 3 else None)
    check(air, air.emissions())


def test_a_number_joins_only_what_is_that_close():
    air = Air(0.2, 3)
    keyed(air, 0.03, [1, 3, 3, 1, 1, 3, 1, 3])
    assert len(air.emissions(gap=0.002)) == 9
    assert len(air.emissions(gap=0.005)) == 5


def test_wide_packets_are_apart_after_a_pause_that_a_narrow_signal_bridges():
    air = Air(0.15, 4)
    for start in (0.05, 0.0545):
        air.wide(start, 0.003, -200, 25, 300).tone(start + 0.02, 0.003, 200, 40)
    widths = [each.high - each.low for each in air.emissions()]
    assert [width > 5e5 for width in widths] == [True, True, False]


def test_packets_that_are_closer_than_the_window_are_timed_from_the_samples():
    """At 16 kS/s the window lasts 64 ms, and these slots 30 ms."""
    rate = 16_000
    time = np.arange(3 * rate) / rate
    is_on = (time > 0.6) & (time < 2.4) & (time % 0.06 < 0.03)
    symbols = np.random.default_rng(5).choice([-3, -1, 1, 3], len(time) // 4).repeat(4)
    samples = noise(len(time), -60) + 0.1 * is_on * np.exp(2j * np.pi * np.cumsum(symbols) * 650 / rate)
    found = found_in(samples.astype(np.complex64), rate)
    assert [each.start for each in found] == approx(0.6 + 0.06 * np.arange(30), abs=0.002)
    assert [each.stop - each.start for each in found] == approx([0.03] * 30, abs=0.003)
    assert [each.power for each in found] == approx([-20] * 30, abs=1)
