"""Signals that other displays miss or misplace."""

import math

import numpy as np
import pytest
from gnuradio import afterglow, gr
from gnuradio.afterglow.sources import scene
from gnuradio.afterglow.ui.ticks import time_ticks
from pytest import approx
from screen import plot_of, stretches, waterfall_levels
from streams import Tap, rx_time
from support import flat, next_update, noise, tone, wait_until


@pytest.mark.parametrize("size", [(640, 480), (1500, 1100)])
def test_a_hundred_bursts_of_50_microseconds(bench, size):
    shown = bench(size, sample_rate=10e6, waterfall_span=0.41, persistence=math.inf, traces=(), db_per_div=6)
    random, bins, samples = np.random.default_rng(8), 12 + 10 * np.arange(100), noise(4_000_000, -70)
    for slot, place in zip(random.permutation(100), bins, strict=True):
        start = 40_000 * slot + 1000 + random.integers(500)
        samples[start : start + 500] += tone(500, (place - 512) / 1024, -10)
    shown.play(samples)
    # Half a window long, so each reads a few dB low.
    assert shown.sink.frame().max_hold[bins] == approx(-12, abs=2)
    shown.choose("direction=left")  # time along the longer side
    assert len(stretches((waterfall_levels(shown.widget.waterfall) > -14).any(axis=0))) == 100
    shown.choose("direction=down")
    assert len(stretches((waterfall_levels(shown.widget.waterfall) > -14).any(axis=0))) == 100
    density = plot_of(shown.widget.spectrum)
    assert len(stretches((density[: round(14 / 60 * len(density)), :, 2] > 150).any(axis=0))) == 100


def test_a_carrier_50_db_under_a_hopper_is_plain_to_see(bench):
    shown, blocks = bench(sample_rate=scene.SAMPLE_RATE, traces=()), scene.arrays()
    shown.play(np.concatenate([next(blocks) for _ in range(30)]))
    pane, pixels = shown.widget.spectrum, plot_of(shown.widget.spectrum)
    row, column = (
        round(pane.viewport.down(scene.HIDDEN_LEVEL) * len(pixels)),
        round(pane.viewport.across(scene.HIDDEN_CARRIER) * pixels.shape[1]),
    )
    warmth = pixels[row - 3 : row + 4, :, :2].sum(axis=2).max(axis=0)  # red and green grow with the share
    assert scene.HOPPER_LEVEL - scene.HIDDEN_LEVEL == 50
    assert warmth[column - 1 : column + 2].max() > 2 * warmth[[column - 8, column + 8]].max()


@pytest.mark.parametrize("rate", [8000, 48_000])
def test_audio_rates_give_right_frames_often(rate):
    tap, sink, flowgraph = Tap(), afterglow.qt_sink_c(rate), gr.top_block()
    flowgraph.connect(tap, sink)
    flowgraph.start()
    samples, counts = tone(rate // 3, 0.25, -20), []
    try:
        for piece in np.array_split(samples, 20):
            tap.send(piece, sink)
            expected = sink.frame().spectra
            wait_until(lambda n=expected: not n or ((update := next_update(sink)) and update.traces.spectra == n))
            counts += [expected] * bool(expected)
            assert not expected or sink.frame().live[768] == approx(-20, abs=0.01)
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert len(counts) > 12 and min(np.diff(counts)) >= 1


def test_time_after_a_week(bench):
    week, shown = 7 * 86_400, bench(sample_rate=2e6, follow_tags=True, trigger=flat(-30, post=0))
    samples = noise(3_000_000, -70)
    for start in (500_000, 2_500_000):
        samples[start : start + 2000] += tone(2000, 0.25, -10)
    shown.sources[0].set_data(
        samples.tolist(), [rx_time(0, 1_800_000_000, 0), rx_time(2000, 1_800_000_000 + week, 0.001)]
    )
    shown.flowgraph.run()
    shown.settle()
    frame, events = shown.sink.frame(), shown.sink.events()
    assert frame.skipped_samples == week * 2_000_000
    assert [event.sample - week * 2_000_000 for event in events] == approx([500_000, 2_500_000], abs=800)
    assert [event.time - week for event in events] == approx([0.25, 1.25], abs=0.0004)
    assert frame.waterfall_times[stretches(frame.waterfall[:, 768] > -11)] - week == approx([0.25, 1.25], abs=0.006)
    lit = (waterfall_levels(shown.widget.waterfall) > -11).any(axis=1)
    assert 5 * stretches(lit) / len(lit) == approx([0.25, 1.25], abs=10 / len(lit))
    assert "2027-01-22 08:00:01 UTC" in shown.widget.status.facts
    assert [tick.label for tick in time_ticks(week + 1.5, 5, 3)] == ["167:59:58", "168:00:00"]
