"""Phase noise and the CCDF, against known laws."""

import numpy as np
import pytest
from gnuradio.afterglow.measure import ccdf, phase_noise
from gnuradio.afterglow.transmitter import phase_noise as reasons
from gnuradio.afterglow.transmitter.phase_noise import phase_noise_readings
from pytest import approx
from transmitters import cut_of, line, synthesiser, wander, white

RATE = 48e3
OFFSETS = np.array([10, 30, 100, 1e3, 3e3, 1e4])
LAWS = {
    "synthesiser": synthesiser,
    "white frequency": lambda offsets: -40 - 20 * np.log10(offsets),
    "random walk": lambda offsets: 10 * np.log10(1 / offsets**4 + 1e-11),
}


def carrier(seconds, law, seed=0, frequency=2345.6, floor=-200):
    """A carrier of 0 dB that drifts, over a receiver's noise of `floor` dBc/Hz in its phase."""
    random = np.random.default_rng(seed)
    count = round(seconds * RATE)
    times = np.arange(count) / RATE
    phase = wander(count, RATE, law, random) + 2 * np.pi * (1.5 * times**2 + 0.01 * times**3)
    return line(count, frequency, 0, RATE, phase) + white(count, floor + 10 * np.log10(2 * RATE), random)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("law", LAWS)
def test_it_is_within_half_a_decibel_from_10_hz_out_despite_drift_and_hum(law, seed):
    samples = carrier(60, LAWS[law], seed, floor=-126)
    samples *= np.exp(0.01j * np.sin(2 * np.pi * 100 / RATE * np.arange(len(samples))))
    assert phase_noise(cut_of(samples, RATE), OFFSETS) == approx(LAWS[law](OFFSETS), abs=0.5)


def test_what_cannot_be_told_has_its_reason():
    readings = phase_noise_readings(cut_of(carrier(2, synthesiser, floor=-95), RATE), [10, 1e3, 2e4, 3e4])
    assert [each.problem for each in readings] == [reasons.TOO_SHORT, None, reasons.UNDER_FLOOR, reasons.OUTSIDE]
    assert [each.level for each in readings] == [None, approx(synthesiser(1e3), abs=0.5), None, None]
    assert readings[2].floor == approx(-95, abs=0.5)


@pytest.mark.parametrize("kind", ["noise", "silence", "keyed", "invalid", "short", "empty"])
def test_there_is_none_without_a_steady_carrier(kind):
    steady = carrier(2, synthesiser)
    samples = {
        "noise": white(len(steady), 0, np.random.default_rng(0)),
        "silence": 0 * steady,
        "keyed": steady * (np.arange(len(steady)) // 1000 != 40),
        "invalid": np.append(steady, np.nan),
        "short": steady[:100],
        "empty": steady[:0],
    }
    assert phase_noise(cut_of(samples[kind], RATE), [1e3, 3e3]) == [None, None]


def test_a_carrier_that_is_weaker_than_the_noise_of_the_band_is_filtered_out_of_it():
    law = LAWS["white frequency"]
    samples = carrier(60, lambda offsets: law(offsets) + 35, floor=-46)
    assert phase_noise(cut_of(samples, RATE), [10, 20]) == approx(law(np.array([10, 20])) + 35, abs=0.5)


def test_real_samples_and_a_strong_neighbour_change_nothing():
    samples = carrier(10, synthesiser, frequency=11e3)
    expected = approx(synthesiser(np.array([300, 3e3])), abs=0.5)
    assert phase_noise(cut_of(samples.real + 2, RATE), [300, 3e3]) == expected
    cut = cut_of(samples + line(len(samples), -9e3, 20, RATE), RATE)
    assert [each.level for each in phase_noise_readings(cut, [300, 3e3], 11e3)] == expected


def test_amplitude_noise_is_not_phase_noise():
    samples = carrier(10, synthesiser)
    samples *= 1 + wander(
        len(samples), RATE, lambda offsets: -20 - 20 * np.log10(offsets + 300), np.random.default_rng(7)
    )
    assert phase_noise(cut_of(samples, RATE), [500]) == approx([synthesiser(500)], abs=0.5)


def test_offsets_beyond_a_filters_edge_are_not_told():
    samples = carrier(5, synthesiser, frequency=0)
    spectrum = np.fft.fft(samples)
    frequencies = np.fft.fftfreq(len(samples), 1 / RATE)
    cut = cut_of(np.fft.ifft(spectrum * np.interp(frequencies, [-15e3, -12e3, 8e3, 11e3], [1e-4, 1, 1, 1e-4])), RATE)
    assert phase_noise(cut, [5e3, 10e3, 14e3]) == [approx(synthesiser(5e3), abs=0.5), None, None]


def test_the_ccdf_is_that_of_gaussian_noise_and_of_two_tones():
    noise = white(2**20, -30, np.random.default_rng(0))
    shares = np.array([0.5, 0.1, 0.01, 0.001])
    assert ccdf(cut_of(noise), shares) == approx(10 * np.log10(-np.log(shares)), abs=0.05)
    powers = abs(noise) ** 2
    assert ccdf(cut_of(noise), [0, 1e-5]) == approx(10 * np.log10(np.sort(powers)[[-1, -11]] / powers.mean()), abs=0.01)
    tones = cut_of(line(10**5, 0, 100) + line(10**5, 1230, 100))
    assert ccdf(tones, [0, 1 / 3, 0.5]) == approx([3.01, 1.76, 0], abs=0.01)


def test_the_ccdf_leaves_out_invalid_samples_and_tells_no_share_under_one_sample():
    samples = np.array([2, 1, 1, 0, 0, 0, np.nan, np.inf])
    assert ccdf(cut_of(samples), [0, 0.1, 0.2, 0.9]) == [approx(6.02, abs=0.01), None, approx(0, abs=0.01), None]
    assert ccdf(cut_of(np.zeros(9)), [0]) == ccdf(cut_of(np.zeros(0)), [0]) == [None]
    with pytest.raises(ValueError, match="from 0 to 1"):
        ccdf(cut_of(samples), [10])
    with pytest.raises(ValueError, match="above 0 Hz"):
        phase_noise(cut_of(samples), [-10])
