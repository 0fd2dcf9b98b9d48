"""Real samples list each peak and each emission once, at or above the centre."""

import numpy as np
import pytest
from air import found_in
from gnuradio import afterglow
from gnuradio.afterglow import measure
from pytest import approx
from support import analyse, noise

RATE, CENTER, COUNT = 1e6, 5e6, 400_000
TIME = np.arange(COUNT) / RATE
HISS = noise(COUNT, -60).real
IS_ON = (TIME > 0.15) & (TIME < 0.25)


def sine(frequency, amplitude=0.2):
    """Each side reads -20 dBFS at the default amplitude."""
    return amplitude * np.cos(2 * np.pi * frequency * TIME)


def frame_of(samples, **settings):
    return analyse(samples, sample_rate=RATE, center_frequency=CENTER, **settings)


def assert_peaks(peaks, expected):
    assert [each.frequency - CENTER for each in peaks] == approx(list(expected), abs=20)
    assert [each.level for each in peaks] == approx(list(expected.values()), abs=0.05)


def test_peaks_with_those_at_both_ends():
    frame = frame_of(HISS + sine(123_456) + sine(300e3, 0.02) + 0.03 + sine(RATE / 2, 0.003))
    assert_peaks(measure.peaks(frame, 4), {123_456: -20, 0: -30.46, 300e3: -40, RATE / 2: -50.46})
    assert min(each.frequency for each in measure.peaks(frame, 1000)) == approx(CENTER, abs=1e-3)
    assert_peaks(measure.peaks(frame, 1, high=CENTER - 1e3), {-123_456: -20})
    both = measure.peaks(frame_of(sine(123_456).astype(np.complex64)), 2)
    assert_peaks(sorted(both), {-123_456: -20, 123_456: -20})


@pytest.mark.parametrize(
    ("band", "expected"),
    [
        (None, (10e3, 60e3)),
        ((-80e3, 80e3), (10e3, 60e3)),
        ((-80e3, -5e3), (-60e3, -10e3)),
        ((-80e3, 20e3), (-60e3, 10e3)),
    ],
)
def test_a_band_lists_a_signal_below_the_centre_only_if_it_lacks_its_twin(band, expected):
    settings = {"band": band and (CENTER + band[0], CENTER + band[1])}
    samples = HISS + sine(10e3) + sine(60e3) * IS_ON
    peaks = measure.peaks(frame_of(HISS + sine(10e3) + sine(60e3), **settings), 2)
    assert_peaks(sorted(peaks), dict.fromkeys(expected, -20))
    found = [each for each in found_in(samples, RATE, settings | {"center_frequency": CENTER}) if each.snr > 30]
    assert sorted(each.frequency - CENTER for each in found) == approx(expected, abs=50)
    assert [each.power for each in found] == approx([-20, -20], abs=0.2)


@pytest.mark.parametrize("frequency", [3e3, 8e3, 200e3])
@pytest.mark.parametrize("amplitude", [0.02, 1])
def test_a_burst_has_the_level_of_one_side_however_near_its_image(frequency, amplitude):
    (found,) = found_in(HISS + sine(frequency, amplitude) * IS_ON, RATE)
    assert found.low >= 0 and found.frequency == approx(frequency, abs=200)
    assert found.power == approx(20 * np.log10(amplitude / 2), abs=0.2)


def test_a_signal_across_the_centre_is_its_upper_half_and_dc_is_whole():
    spectrum = np.fft.rfft(noise(COUNT, -10, 1).real)
    audio = np.fft.irfft(spectrum * (np.fft.rfftfreq(COUNT, 1 / RATE) < 40e3)) * IS_ON
    (found,) = found_in(HISS + audio, RATE)
    assert (found.low, found.frequency, found.high) == approx((0, 20e3, 40e3), abs=1e3) and found.low >= 0
    assert found.power == approx(10 * np.log10(np.mean(audio[IS_ON] ** 2) / 2), abs=0.2)
    (dc,) = found_in(HISS + 0.1, RATE)
    assert (dc.low, dc.frequency) == (0, 0) and dc.power == approx(-20, abs=0.1)


def test_each_emission_goes_by_the_samples_of_its_own_time():
    with afterglow.Analyzer(RATE, detector=afterglow.EmissionDetector()) as analyzer:
        analyzer.feed((HISS + 0.1 * np.exp(-2j * np.pi * 100e3 * TIME) * IS_ON).astype(np.complex64))
        analyzer.feed(HISS + sine(200e3) * IS_ON)
    assert [each.frequency for each in analyzer.emissions()] == approx([-100e3, 200e3], abs=50)
