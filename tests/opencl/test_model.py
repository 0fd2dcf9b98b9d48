"""The model against numbers worked by hand."""

import math

import model
import numpy as np
import pytest
from pytest import approx


def steps(*amplitudes):
    """A spectrum of 64 points per amplitude, all of it in the centre bin, one second each."""
    return dict(samples=np.repeat(amplitudes, 64), sample_rate=64, overlap=0, fft_size=64, window="rectangular")


def test_four_points():
    # The transform of 1, 2, 3, 4 is 10, -2 + 2i, -2, -2 - 2i, and the window's sum is 4.
    assert model.power_spectra([1, 2, 3, 4], 4, 4, "rectangular")[0] == approx([4 / 16, 8 / 16, 100 / 16, 8 / 16])


def test_positive_frequencies_are_on_the_right():
    assert model.power_spectra([1, 1j, -1, -1j], 4, 4, "rectangular")[0] == approx([0, 0, 0, 1])


def test_hann_leaks_half_the_amplitude_into_each_neighbour():
    assert model.window("hann", 4) == approx([0, 0.5, 1, 0.5])
    assert model.power_spectra(np.ones(8), 8, 8, "hann")[0] == approx([0, 0, 0, 0.25, 1, 0.25, 0, 0])


@pytest.mark.parametrize(
    ("name", "bins"),
    [
        ("rectangular", 1),
        ("hann", 1.5),
        ("hamming", 1.3628),
        ("blackman", 1.7268),
        ("blackman-harris", 2.0044),
        ("flat-top", 3.7702),
    ],
)
def test_published_noise_bandwidths(name, bins):
    taps = model.window(name, 256)
    assert 256 * np.sum(taps**2) / taps.sum() ** 2 == approx(bins, abs=1e-4)


def test_bessel_function_against_its_table():
    assert [model.bessel_i0(x) for x in (0, 1, 5)] == approx([1, 1.2660659, 27.2398718])


def test_traces():
    halving = 1 / math.log(2)
    result = model.analyse(**steps(2, 1, 0.5), persistence=halving, average_time=halving, level_offset=3)
    # Powers 4, 1 and 1/4, with weights 1/4, 1/2 and 1.
    powers = dict(max_hold=4, min_hold=0.25, average=1.75, live=1.75 / 1.75, peak=1)
    for name, power in powers.items():
        assert getattr(result, name)[32] == approx(10 * math.log10(power) + 3), name
    assert result.max_hold[0] == -197


def test_density():
    result = model.analyse(**steps(10, 1, 0.01), persistence=1 / math.log(2))
    # +20 dB is off the scale, 0 dB is row 255, and -40 dB is 102 rows down. The weights are 1, 2 and 4 of 7.
    assert result.density[[255, 153], 32] == approx([2 / 7, 4 / 7])
    assert result.density.sum() == approx(6 / 7)


@pytest.mark.parametrize(("detector", "powers"), [("peak", [9, 4]), ("average", [5, 4])])
def test_waterfall(detector, powers):
    result = model.analyse(**steps(1, 3, 2), waterfall_span=2000, waterfall_detector=detector)
    assert result.waterfall[:, 32] == approx(10 * np.log10(powers))
    assert list(result.waterfall_times) == [0, 2]


def test_invalid_spectra_and_gaps():
    result = model.analyse(**steps(1, np.nan, 1e11, 7, 3), gaps=[(200, 201)])
    assert (result.spectra, result.invalid_spectra) == (2, 2)
    assert result.average[32] == approx(10 * math.log10(5))
