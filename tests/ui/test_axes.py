"""The display's arithmetic, with no window."""

import numpy as np
import pytest
from gnuradio.afterglow.core.pixels import map_to_pixels
from gnuradio.afterglow.ui.config import Zoom
from gnuradio.afterglow.ui.ticks import age_ticks, clock_text, frequency_ticks, level_ticks


def labels(ticks):
    return [tick.label.replace("\N{MINUS SIGN}", "-") for tick in ticks]


@pytest.mark.parametrize(
    ("center", "span", "expected"),
    [
        (2.4e9, 10e3, ["2399.996 MHz", "2399.998 MHz", "2400.000 MHz", "2400.002 MHz", "2400.004 MHz"]),
        (0, 48e3, ["-20 kHz", "-10 kHz", "0 kHz", "10 kHz", "20 kHz"]),
        (10e9, 2.2e9, ["9.0 GHz", "9.5 GHz", "10.0 GHz", "10.5 GHz", "11.0 GHz"]),
        (0, 0.9, ["-0.4 Hz", "-0.2 Hz", "0.0 Hz", "0.2 Hz", "0.4 Hz"]),
    ],
)
def test_frequency_labels(center, span, expected):
    assert labels(frequency_ticks(center - span / 2, center + span / 2, 600, lambda _: 100)) == expected


def test_a_span_too_narrow_for_its_frequency_has_no_ticks():
    assert frequency_ticks(1e15, 1e15 + 1e-6, 600, len) == []


def test_time_and_level_labels():
    assert labels(age_ticks(0.05, 3)) == ["-40 ms", "-20 ms", "0 ms"]
    assert labels(level_ticks(-12.5, 12.5, 10, 3)) == ["12.5", "", "", "", "", "0", "", "", "", "", "-12.5"]


def test_a_clock_carries_what_it_rounds_up():
    assert [clock_text(seconds, 1) for seconds in (59.94, 59.96, 3599.99)] == ["59.9 s", "1:00.0", "1:00:00.0"]


@pytest.mark.parametrize("seed", range(40))
def test_every_cell_in_sight_reaches_its_own_pixel(seed):
    random = np.random.default_rng(seed)
    count = int(random.integers(8, 600))
    pixels = int(random.integers(1, 600))
    start = random.uniform(-1, 0.4) * pixels
    stop = random.uniform(0.6, 2) * pixels
    fitted = map_to_pixels(count, start, stop, pixels, True)
    shown = fitted.apply(np.eye(count), 1)
    width = (stop - start) / count
    for cell, centre in enumerate(start + (np.arange(count) + 0.5) * width):
        if 1 <= centre < pixels - 1:
            places = fitted.start + 0.5 + np.flatnonzero(shown[cell])
            assert len(places) and np.abs(places - centre).max() <= max(1, width / 2)


def test_zoom_keeps_its_anchor_and_stays_in_the_band():
    assert Zoom().scaled(0.5, 0.25, 1024) == Zoom(0.125, 0.5)
    assert Zoom(0.125, 0.5).panned(9) == Zoom(0.5, 0.5)
    assert Zoom(0.5, 0.5).scaled(4, 0.1, 1024) == Zoom()
    assert Zoom().scaled(1e-9, 0, 64).width == 8 / 64
