"""Signals that stand over a mask: they fire once, and hide nothing else."""

import numpy as np
import pytest
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.stages.trigger.standing import StandingSignals
from pytest import approx
from support import flat, noise, tone, watch

RATE = 128e3


def scene(seconds, *signals, rate=RATE):
    """Noise, and for each signal a tone of (Hz, dB, start, stop)."""
    samples = noise(round(seconds * rate), -70)
    for hertz, level, start, stop in signals:
        first, end = round(start * rate), round(stop * rate)
        envelope = np.minimum(1, np.minimum(np.arange(end - first), np.arange(end - first)[::-1]) / (0.004 * rate))
        samples[first:end] += tone(end - first, hertz / rate, level) * envelope
    return samples


def found(events):
    return [(round(event.time, 1), round(event.frequency, -3), round(event.level)) for event in events]


@pytest.mark.parametrize("size", [64, 1024, 8192])
def test_bursts_fire_beside_a_carrier_however_the_stream_is_cut(device, size):
    samples = scene(4, (16e3, -10, 0, 4), (-32e3, -30, 1.5, 1.7), (48e3, -25, 3, 3.2))
    events = watch(samples, flat(-45), sample_rate=RATE, fft_size=size)
    assert found(events) == [(0, 16e3, -10), (1.5, -32e3, -30), (3, 48e3, -25)]
    assert watch(samples, flat(-45), 60, sample_rate=RATE, fft_size=size) == events


def test_its_bins_are_armed_again_once_it_has_gone_while_another_stays(device):
    samples = scene(5, (16e3, -10, 0, 2), (-8e3, -20, 0.5, 5), (16e3, -30, 2.1, 2.2), (16e3, -10, 3, 5))
    assert found(watch(samples, flat(-45), 9, sample_rate=RATE)) == [(0, 16e3, -10), (2.1, 16e3, -30), (3, 16e3, -10)]


def test_a_violation_under_a_second_is_not_set_aside():
    samples = scene(2, (16e3, -10, 0, 0.95), (-32e3, -30, 0.8, 0.9))
    assert found(watch(samples, flat(-45), sample_rate=RATE)) == [(0, 16e3, -10)]


def test_a_carrier_that_drifts_is_followed_and_leaves_no_blind_trail():
    time = np.arange(round(8 * RATE)) / RATE
    samples = scene(8, (2e3, -30, 7, 7.1)) + 0.1 * np.exp(2j * np.pi * 1500 * time**2)  # 3 kHz a second
    assert found(watch(samples, flat(-45), 9, sample_rate=RATE))[1:] == [(7, 2e3, -30)]


def test_a_wide_noisy_signal_fires_once():
    spectrum = np.fft.fft(noise(round(10 * RATE), -10, seed=1))
    hertz = np.fft.fftfreq(len(spectrum), 1 / RATE)
    wide = np.fft.ifft(spectrum * np.clip((12e3 - abs(hertz - 20e3)) / 2e3, 0, 1))
    events = watch(scene(10, (-32e3, -30, 9, 9.1)) + wide, flat(-45), 9, sample_rate=RATE)
    assert found(events)[1:] == [(9, -32e3, -30)]


def test_wide_bursts_over_a_carrier_do_not_widen_what_is_set_aside():
    samples = scene(12, (16e3, -10, 0, 12))
    time = np.arange(round(0.1 * RATE)) / RATE
    starts = np.arange(2, 11.8, 0.25)
    for start in starts:  # each fills 2.5 kHz to either side of the carrier
        comb = sum(0.03 * np.exp(2j * np.pi * hertz * time + 1j * hertz**2) for hertz in range(13_500, 18_501, 250))
        samples[round(start * RATE) :][: len(time)] += comb * np.hanning(len(time)) ** 0.5
    assert [event.time for event in watch(samples, flat(-45, holdoff=0.15), sample_rate=RATE)][1:] == approx(
        starts, abs=0.02
    )


def test_invalid_spectra_do_not_arm_its_bins():
    samples = scene(3, (16e3, -10, 0, 3))
    samples[round(1.5 * RATE) : round(2 * RATE)] = np.nan
    assert len(watch(samples, flat(-45), sample_rate=RATE)) == 1


def test_ready_made_spectra():
    levels = np.full((400, 64), -80, np.float32)
    levels[:, 10] = -10
    levels[250, 40] = -30
    flowgraph = gr.top_block()
    sink = afterglow.sink_vf(64e3, spectrum_rate=100, fft_size=64, trigger=flat(-45))
    flowgraph.connect(blocks.vector_source_f(levels.ravel().tolist(), False, 64), sink)
    flowgraph.run()
    assert found(sink.events()) == [(0, -22e3, -10), (2.5, 8e3, -30)]


def swept(passes, signals):
    """The events of tunings that overlap. A signal is (Hz, dB, the passes that have it, its part of a visit)."""
    sweep = dict(sample_rate=1.024e6, sweep=(100e6, 102e6), trigger=flat(-45))
    with afterglow.Analyzer(**sweep) as analyzer:
        for number in range(passes):
            for center in (100.25e6, 100.75e6, 101.25e6, 101.75e6):
                samples = noise(51_200, -70)
                for hertz, level, when, part in signals:
                    if number in when and abs(hertz - center) < 0.5e6:
                        samples[part] += tone(51_200, (hertz - center) / 1.024e6, level)[part]
                analyzer.set_center_frequency(center)
                analyzer.feed(samples)
    return [(int(event.time / 0.2), round(event.frequency, -3)) for event in analyzer.events()]


@pytest.mark.parametrize("hertz", [100.3e6, 100.5e6, 100.501e6, 100.7e6, 101.6e6])
def test_a_carrier_fires_once_in_a_sweep_whichever_tuning_sees_it_first(device, hertz):
    assert swept(3, [(hertz, -20, range(3), slice(None))]) == [(0, hertz)]


def test_a_sweep_finds_a_burst_beside_a_carrier_and_the_carrier_when_it_returns():
    carrier = 100.7e6, -20, (0, 1, 3), slice(None)
    burst = 100.9e6, -30, (1,), slice(20_000, 30_000)
    assert swept(4, [carrier, burst]) == [(0, 100.7e6), (1, 100.9e6), (3, 100.7e6)]


def test_a_guard_that_shrinks_does_not_uncover_a_burst_that_has_fired_at_its_edge():
    bins = np.arange(64)
    carrier = bins == 20
    burst = (bins >= 28) & (bins < 40)
    aside = np.ones(64, bool)
    standing = StandingSignals(aside)
    standing.follow(slice(0, 64), (bins >= 20) & (bins < 28), 0.03, is_violated=False)  # the carrier begins wider
    standing.follow(slice(0, 64), carrier, 0.48, is_violated=False)
    assert np.flatnonzero(aside).tolist() == [*range(16, 32)]
    standing.follow(slice(0, 64), carrier | burst, 0.03, is_violated=False)
    assert np.flatnonzero(aside).tolist() == [*range(16, 25), *range(28, 32)]
