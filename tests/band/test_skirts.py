"""Nothing is measured in the skirts of a band's filter."""

import json

import numpy as np
import pytest
from air import found_in
from gnuradio.afterglow import measure
from pytest import approx
from support import analyse, noise, tone

RATE, CENTER, COUNT = 1e6, 100e6, 500_000
BAND = 100.1e6, 100.13e6  # the bins are flat from 100.09 to 100.14 MHz, and end at 100.146 MHz
SETTINGS = {"center_frequency": CENTER, "band": BAND}


def tones(levels):
    return noise(COUNT, -60) + sum(tone(COUNT, offset / RATE, level) for offset, level in levels.items())


@pytest.fixture(scope="module")
def samples():
    return tones({144e3: -20, 135e3: -30, 110e3: -50, 130e3: -55}).astype(np.complex64)


def test_peaks_are_those_of_the_band_unless_others_are_asked_for(samples, command):
    frame = analyse(samples, sample_rate=RATE, **SETTINGS)
    expected = [(100.11e6, -50), (100.13e6, -55)]
    np.testing.assert_allclose(measure.peaks(frame, 2), expected, atol=1, rtol=0)
    np.testing.assert_allclose(measure.peaks(frame, 1, low=100e6, high=101e6), [(100.135e6, -30)], atol=1, rtol=0)
    samples.tofile("air_100M_1000k.cf32")
    report = json.loads(command("measure", "air_100M_1000k.cf32", "--band", "100.1M", "100.13M", "--json")[1])
    assert [report[key][0]["frequency"] for key in ("peaks", "max_hold_peaks")] == approx([100.11e6] * 2, abs=5)


def test_figures_are_given_where_the_bins_are_flat_and_refused_beyond(samples):
    frame = analyse(samples, sample_rate=RATE, **SETTINGS)
    assert measure.band_power(frame, 100.133e6, 100.14e6) == approx(-30, abs=0.05)
    for call in (
        lambda: measure.band_power(frame, 100.143e6, 100.145e6),
        lambda: measure.occupied_bandwidth(frame, 100.12e6, 100.145e6),
        lambda: measure.adjacent_channel_power(frame, 100.115e6, 20e3, 20e3),
        lambda: measure.noise_density(frame, 100.142e6),
    ):
        with pytest.raises(ValueError, match="outside the span"):
            call()


@pytest.mark.parametrize("size", [64, 256])
def test_noise_at_the_edge_takes_in_no_bin_of_the_skirt(size):
    frame = analyse(
        noise(4_000_000, -60), sample_rate=RATE, center_frequency=CENTER, band=(100.1e6, 100.15e6), fft_size=size
    )
    for frequency in (100.1e6, 100.15e6):
        assert measure.noise_density(frame, frequency) == approx(-120, abs=0.1)


def test_an_emission_ends_where_the_skirt_begins():
    frequencies = np.fft.fftfreq(COUNT, 1 / RATE)
    wide = np.fft.ifft(np.fft.fft(noise(COUNT, -10, 1)) * (abs(frequencies - 145e3) < 20e3))  # -70 dBFS/Hz
    wide[:200_000] = wide[400_000:] = 0
    (found,) = (each for each in found_in(wide + noise(COUNT, -50), RATE, SETTINGS) if each.snr > 20)
    assert (found.low, found.high) == approx((100.125e6, 100.14e6), abs=250)
    assert found.power == approx(-70 + 10 * np.log10(15e3), abs=0.3)


def test_the_splatter_of_a_burst_in_the_skirt_is_no_emission():
    band = 50.3e3, 149.7e3  # nearly all that is flat
    samples = noise(COUNT, -42)
    for start in range(100_000, 500_000, 81_000):
        samples[start : start + 2660] += tone(2660, 154.5e3 / RATE, -14)
    assert found_in(samples, RATE, {"band": band}) == []
