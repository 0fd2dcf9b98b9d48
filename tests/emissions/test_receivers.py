"""The detector on what real receivers add to the air: rough noise, filters, spurs, clipping and sweeps."""

import numpy as np
import pytest
from air import BIN, NOISE, RATE, WINDOW, Air, check, describe, found_in
from gnuradio import afterglow
from gnuradio.afterglow import measure
from pytest import approx
from support import quantised


def filtered(samples, gains_at):
    """Returns the samples with the gain in dB that `gains_at` gives for bins from the centre."""
    gains = 10 ** (gains_at(1024 * np.fft.fftfreq(len(samples))) / 20)
    return np.fft.ifft(np.fft.fft(samples) * gains).astype(np.complex64)


def test_noise_that_pulses_makes_no_shower_of_blips():
    air = Air(0.5, 1)
    is_raised = air.random.random(len(air.samples) // 200) < 0.05
    air.samples *= np.where(is_raised, 2, 1).astype(np.float32).repeat(200)
    check(air.tone(0.3, 0.01, 100, 35), air.emissions())


def test_a_floor_that_wanders_by_half_a_decibel_is_no_emission():
    air = Air(0.6, 2)
    air.wide(0.3, 0.2, 200, -8, 300)
    assert not (found := air.emissions()), describe(found)


def test_noise_under_one_bit():
    air = Air(0.4, 3, noise=0.1 / 128**2).add(0.2, 0.01, 100, 0.01, np.ones)
    check(air, found_in(quantised(air.samples, np.int8)))


def test_a_filtered_recording_has_the_floor_of_its_passband():
    air = Air(0.4, 4).wide(0.2, 0.02, -60, 9, 150)
    (found,) = found_in(filtered(air.samples, lambda place: -90 * np.clip((abs(place) - 300) / 30, 0, 1)))
    check(air, [found])
    assert found.snr == approx(9, abs=1)


@pytest.mark.parametrize("rate", [1e5, RATE])
def test_the_faint_images_of_short_bursts_are_not_listed(rate):
    """Noise draws an image out to several times its burst's length, so it ends long after that has been listed."""
    air = Air(1.0, 5)
    for number in range(1, 32):
        air.tone(0.03 * number, air.random.uniform(5e-4, 2e-3), 50 + number * 150 % 400, 48)
    found = found_in(air.samples + 10 ** (-35 / 20) * air.samples.conj(), rate)
    scale = rate / RATE

    def count_at(time, frequency):
        return sum(each.start < time < each.stop and each.low < frequency < each.high for each in found)

    places = [((truth.start + truth.stop) / 2 / scale, truth.frequency * scale) for truth in air.truths]
    assert {(count_at(time, frequency), count_at(time, -frequency)) for time, frequency in places} == {(1, 0)}


def test_a_spur_is_not_broken_when_a_burst_makes_the_gain_dip():
    air = Air(0.5, 5).tone(0, 1, -300, 15)
    air.samples[round(0.25 * RATE) : round(0.254 * RATE)] *= 0.1
    check(air.tone(0.25, 0.05, 100, 60), air.emissions())


@pytest.mark.parametrize("spacing", [25e3, 12.5e3])
def test_carriers_in_neighbouring_channels_are_apart(spacing):
    air = Air(0.3, 6)
    for channel in range(20):
        air.tone(0, 1, (channel * spacing - 2.1e5) / BIN, 40 + channel % 3)
    check(air, air.emissions(), bins=0.5)


def test_spurs_beside_a_carrier_are_listed():
    air = Air(0.3, 7).tone(0, 1, 100, 70).tone(0, 1, 100 - 5e4 / BIN, 20).tone(0, 1, 100 + 5e4 / BIN, 20)
    check(air, air.emissions(), bins=0.5)


@pytest.mark.parametrize("scale", [2**-10, 0.25, 2**15])
def test_the_scale_of_floats_changes_only_the_power(scale):
    air = Air(0.2, 8).add(0.05, 0.05, 100, 0.8, np.ones).tone(0.05, 0.05, -250, 54)
    found = air.emissions()
    check(air, found)
    scaled = np.array(found_in(air.samples * np.float32(scale)))
    scaled[:, 5] -= 20 * np.log10(scale)
    np.testing.assert_allclose(scaled, found, rtol=1e-4, atol=1e-4)


def test_what_a_clipping_converter_adds_is_not_listed():
    air = Air(0.2, 9, noise=1e-4).add(0.1, 0.05, 70, 1.5, np.ones)
    (found,) = found_in(quantised(air.samples, np.int8))
    assert (found.start, found.stop) == approx((0.1, 0.15), abs=WINDOW)
    assert found.low < 70 * BIN < found.high


@pytest.mark.parametrize("width", [2e4, 2e5, 1e6])
def test_a_signal_on_the_seam_of_a_sweep_is_listed_once_in_each_pass(width):
    """The steps are 1.5 MHz apart, and the signal lies midway between two."""
    with afterglow.Analyzer(RATE, sweep=(99.25e6, 102.25e6), detector=afterglow.EmissionDetector()) as analyzer:
        for seed, center in enumerate([100e6, 101.5e6] * 8):
            air = Air(0.02, seed)
            is_inside = abs(center + np.fft.fftfreq(len(air.samples), 1 / RATE) - 100.75e6) < width / 2
            air.samples += np.fft.ifft(np.fft.fft(air.white(len(air.samples))) * is_inside) * np.sqrt(100 * NOISE)
            analyzer.set_center_frequency(center)
            analyzer.feed(air.samples)
    found = analyzer.emissions()
    assert len(found) == 8, describe(found)
    (emitter,) = measure.emitters(found)
    assert (emitter.frequency, emitter.bandwidth) == approx((100.75e6, width), abs=width / 20 + 2 * BIN)
    assert emitter.power == approx(10 * np.log10(100 * NOISE * width / RATE), abs=1)
    assert emitter.duty == approx(1, abs=0.05)


def test_a_carrier_on_no_seam_is_listed_while_the_radio_stays_at_the_next_step():
    with afterglow.Analyzer(RATE, sweep=(99.25e6, 102.25e6), detector=afterglow.EmissionDetector()) as analyzer:
        air = Air(0.02, 0)
        analyzer.set_center_frequency(100e6)
        analyzer.feed(air.samples + 0.1 * np.exp(2j * np.pi * 1e5 / RATE * np.arange(len(air.samples))))
        analyzer.set_center_frequency(101.5e6)
        analyzer.feed(Air(0.3, 1).samples)
        assert [each.frequency for each in analyzer.emissions()] == approx([100.1e6], abs=BIN)


def test_a_carrier_just_beyond_the_end_of_a_sweep_is_not_listed_though_two_steps_see_it():
    frequency = 99.25e6 - 1.2 * BIN
    with afterglow.Analyzer(RATE, sweep=(99.25e6, 102.25e6), detector=afterglow.EmissionDetector()) as analyzer:
        for seed, center in enumerate([100e6, 99.4e6]):
            air = Air(0.02, seed)
            air.samples += 0.1 * np.exp(2j * np.pi * (frequency - center) / RATE * np.arange(len(air.samples)))
            analyzer.set_center_frequency(center)
            analyzer.feed(air.samples)
    assert analyzer.emissions() == []
