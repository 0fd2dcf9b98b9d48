"""Measurements on signals whose true values follow from theory."""

import math

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow import measure
from gnuradio.afterglow.core.windows import WINDOWS
from pytest import approx
from support import analyse, noise, tone

RATE, CENTER = 1.024e6, 2.4e9  # bins of 1 kHz


def frame_of(samples, **settings):
    return analyse(samples, sample_rate=RATE, center_frequency=CENTER, **settings)


def at(offset, level, count=8192):
    return tone(count, offset / RATE, level)


def shaped_noise(*bands):
    """Each band is (low, high, total power in dB), and flat."""
    count = 2**20
    frequencies, white = np.fft.fftfreq(count, 1 / RATE), np.fft.fft(noise(count, 0))
    gain = sum(
        ((frequencies >= a) & (frequencies < b)) * (10 ** (dB / 10) * RATE / (b - a)) ** 0.5 for a, b, dB in bands
    )
    return np.fft.ifft(white * gain)


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("size", [64, 1024])
def test_a_tone_anywhere_between_two_bins(device, window, size):
    width = RATE / size
    with afterglow.Analyzer(RATE, center_frequency=CENTER, window=window, fft_size=size, level_offset=7) as analyzer:
        for offset in (11 + np.linspace(0, 1, 21)) * width:
            analyzer.reset()
            analyzer.feed(at(offset, -20))
            frame = analyzer.frame()
            (peak,) = measure.peaks(frame, 1)
            assert peak.frequency == approx(CENTER + offset, abs=0.02 * width)
            assert peak.level == approx(-13, abs=0.03)
            if window != "rectangular":
                assert measure.band_power(frame, CENTER + 3 * width, CENTER + 20 * width) == approx(-13, abs=0.01)


@pytest.mark.parametrize("offset", [-512e3, -511.7e3, 511.3e3])
def test_a_tone_at_the_edge_of_the_band(offset):
    frame = frame_of(at(offset, -6))
    assert measure.peaks(frame, 1) == [(approx(CENTER + offset, abs=20), approx(-6, abs=0.02))]
    assert measure.band_power(frame, CENTER - RATE / 2, CENTER + RATE / 2) == approx(-6, abs=0.01)


def test_peaks_come_strongest_first_by_their_true_level():
    # The first loses 0.8 dB between its bins, and is the stronger all the same.
    frame = frame_of(at(100.5e3, -20) + at(-200e3, -20.4) + at(300e3, -50) + noise(8192, -70))
    assert [peak.frequency - CENTER for peak in measure.peaks(frame, 3)] == approx([100.5e3, -200e3, 300e3], abs=20)
    assert len(measure.peaks(frame)) == 5
    assert measure.peaks(frame, 1, low=CENTER + 200e3)[0].level == approx(-50, abs=0.05)
    assert len(measure.peaks(frame, 99, excursion=20)) == 3
    assert measure.peaks(frame_of(np.zeros(1024))) == []


@pytest.mark.parametrize("window", WINDOWS)
def test_noise_is_not_taken_for_a_tone_between_bins(window):
    frame = frame_of(noise(2**20), window=window)
    assert measure.peaks(frame)[0].level == approx(frame.average.max(), abs=0.05)


def test_another_trace():
    frame = frame_of(np.concatenate([at(1e5, 0, 1024), np.zeros(9216)]), overlap=0)
    assert [measure.peaks(frame, 1, trace=name)[0].level for name in ("average", "max_hold")] == approx(
        [-10, 0], abs=0.02
    )


@pytest.mark.parametrize("window", WINDOWS)
def test_noise(window):
    frame = frame_of(noise(2**21, -30), window=window)
    assert measure.band_power(frame, CENTER - 100.3e3, CENTER + 2.1e3) == approx(-40, abs=0.05)
    assert measure.noise_density(frame, CENTER + 77e3) == approx(-30 - 10 * math.log10(RATE), abs=0.1)
    assert measure.noise_density(frame, CENTER - RATE / 2) == approx(-30 - 10 * math.log10(RATE), abs=0.15)


def test_occupied_bandwidth_and_adjacent_channels():
    frame = frame_of(shaped_noise((0, 200e3, -10), (-250e3, -50e3, -50), (250e3, 450e3, -65)))
    assert measure.occupied_bandwidth(frame, CENTER - 40e3, CENTER + 240e3) == approx(198e3, abs=600)
    assert measure.occupied_bandwidth(frame, CENTER - 40e3, CENTER + 240e3, 0.5) == approx(100e3, abs=600)
    assert measure.adjacent_channel_power(frame, CENTER + 100e3, 220e3, 250e3) == approx((-40, -55), abs=0.05)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda frame: measure.band_power(frame, 0, 1e3), "outside the span, which is 2399.4875 MHz to 2400.512"),
        (lambda frame: measure.band_power(frame, CENTER, CENTER + RATE), "outside the span"),
        (lambda frame: measure.band_power(frame, CENTER + 1, CENTER), "low must be under its high"),
        (lambda frame: measure.band_power(frame, math.nan, CENTER), "low must be under its high"),
        (lambda frame: measure.noise_density(frame, 1e6), "outside the span"),
        (lambda frame: measure.occupied_bandwidth(frame, CENTER, CENTER + 1e5, 99), "share must"),
        (lambda frame: measure.adjacent_channel_power(frame, CENTER, 1e5, 5e5), "outside the span"),
        (lambda frame: measure.adjacent_channel_power(frame, CENTER, 1e5, 0), "spacing must"),
        (lambda frame: measure.peaks(frame, trace="density"), "trace must"),
        (lambda frame: measure.peaks(frame, -1), "count must"),
        (lambda _: measure.peaks(frame_of(noise(100))), "no spectra"),
        (lambda _: measure.noise_density(frame_of(noise(100)), CENTER), "no spectra"),
    ],
)
def test_errors_name_their_cause(call, words):
    with pytest.raises(ValueError, match=words):
        call(frame_of(noise(1024)))
