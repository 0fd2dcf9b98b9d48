"""Measurements on signals whose true values follow from theory."""

import itertools
import math

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow import measure
from gnuradio.afterglow.core.windows import WINDOWS
from pytest import approx
from support import analyse, noise, tone

RATE = 1.024e6  # bins of 1 kHz
CENTER = 2.4e9


def frame_of(samples, **settings):
    return analyse(samples, sample_rate=RATE, center_frequency=CENTER, **settings)


def at(offset, level, count=8192):
    return tone(count, offset / RATE, level)


def shaped_noise(*bands):
    """Each band is (low, high, total power in dB), and flat."""
    count = 2**20
    frequencies = np.fft.fftfreq(count, 1 / RATE)
    white = np.fft.fft(noise(count, 0))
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


def density_or_nan(frame, offset, trace="average"):
    try:
        return measure.noise_density(frame, CENTER + offset, trace=trace)
    except ValueError as error:
        assert "clear of signals" in str(error)
        return math.nan


@pytest.mark.parametrize("trace", ["average", "live"])
@pytest.mark.parametrize(("carrier", "level"), [(3000, -80), (2975, -60)])  # on a bin, and between two
def test_noise_beside_a_carrier(trace, carrier, level):
    samples = tone(2**18, carrier / 48e3, -6) + noise(2**18, level)
    frame = analyse(samples, sample_rate=48e3, average_time=2)
    assert measure.noise_density(frame, 3300, trace=trace) == approx(level - 10 * math.log10(48e3), abs=0.3)
    with pytest.raises(ValueError, match="no bin near 3 kHz is clear of signals"):
        measure.noise_density(frame, 3000, trace=trace)


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("size", [64, 1024])
@pytest.mark.parametrize(("windows", "tolerance"), [(8, 3), (300, 0.8)])
def test_noise_beside_carriers_is_right_or_refused(window, size, windows, tolerance):
    count = windows * size
    width = RATE / size
    errors = []
    with afterglow.Analyzer(RATE, center_frequency=CENTER, window=window, fft_size=size) as analyzer:
        for level, places in itertools.product((15, 40, 80), ([0], [0.13], [0.5], [0.2, 13.5, -15.7])):
            analyzer.reset()
            over_a_bin = -60 - 10 * math.log10(size) + level
            analyzer.feed(noise(count, -60) + sum(at(place * width, over_a_bin, count) for place in places))
            frame = analyzer.frame()
            for trace, bins in itertools.product(("average", "live"), (0, 2, -4, 6.4, -9, 25)):
                errors.append(density_or_nan(frame, bins * width, trace) + 60 + 10 * math.log10(RATE))
    assert np.nanmax(np.abs(errors)) < tolerance and np.isfinite(errors).mean() > 0.25


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("count", [1024, 4096])
def test_leaving_signals_out_does_not_bias_the_noise_of_a_few_spectra(window, count):
    found = []
    plain = []
    with afterglow.Analyzer(RATE, center_frequency=CENTER, window=window) as analyzer:
        for seed in range(8):
            analyzer.reset()
            analyzer.feed(noise(count, seed=seed))
            frame = analyzer.frame()
            for middle in CENTER + np.arange(-500e3, 500e3, 17e3):
                found.append(10 ** (measure.noise_density(frame, middle) / 10))
                plain.append(10 ** (measure.band_power(frame, middle - 8500, middle + 8500) / 10) / 17e3)
    assert 10 * math.log10(sum(found) / sum(plain)) == approx(0, abs=0.1)


@pytest.mark.parametrize("exponent", [2, 3])
def test_noise_on_the_slope_of_phase_noise(exponent):
    def density(offset):  # over the far floor
        return 1 + 1e3 * (6e3 / np.maximum(abs(offset), 1e3)) ** exponent

    shape = density(np.fft.fftfreq(2**20, 1 / RATE)) ** 0.5
    frame = frame_of(np.fft.ifft(np.fft.fft(noise(2**20, -70)) * shape) + at(0, -10, 2**20))
    for offset in (7e3, -8.5e3, 10e3, -13e3, 20e3, 50e3):
        assert density_or_nan(frame, offset) == approx(-70 + 10 * math.log10(density(offset) / RATE), abs=0.6)
    for offset in np.arange(-6.5e3, 7e3, 500):  # where the window smooths the slope, a figure is right or there is none
        error = density_or_nan(frame, offset) + 70 - 10 * math.log10(density(offset) / RATE)
        assert math.isnan(error) or abs(error) < 1, offset


@pytest.mark.parametrize("window", ["blackman-harris", "rectangular"])
def test_noise_in_and_beside_a_wide_signal(window):
    frame = frame_of(shaped_noise((0, 100e3, -10)) + noise(2**20, -50, seed=1), window=window)
    assert density_or_nan(frame, 50e3) == approx(-60, abs=0.2)
    beside = math.nan if window == "rectangular" else -50 - 10 * math.log10(RATE)  # which leaks more than that
    assert density_or_nan(frame, 106e3) == approx(beside, abs=0.3, nan_ok=True)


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
