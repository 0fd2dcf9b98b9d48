"""What goes wrong in the field, where no other module has it. docs/architecture.md says which has the rest."""

import contextlib
import math
import shutil
import subprocess
import sys
from dataclasses import replace

import model
import numpy as np
import pytest
from gnuradio import afterglow, gr
from gnuradio.afterglow.blocks.worker import Worker
from gnuradio.afterglow.cli import scene
from gnuradio.afterglow.settings import Settings
from gnuradio.afterglow.ui.ticks import time_ticks
from PyQt5.QtGui import QImage
from pytest import approx
from screen import plot_of, stretches, waterfall_levels
from streams import Tap, rx_time
from support import AFTERGLOW, ROOT, busy, environment, flat, noise, run, succeed, tone, wait_until


@pytest.mark.parametrize("shape", ["cpu", "gpu"])
@pytest.mark.parametrize("when", ["start", "run"])
def test_every_call_to_opencl_fails_in_turn(shape, when):
    if shape == "cpu" and afterglow.Analyzer(1)._engine.pipeline.device.kind != "cpu":
        pytest.skip("the CPU's kernels are for CPUs")
    count, *calls = succeed(sys.executable, ROOT / "tests" / "failing_opencl.py", shape, when).split()
    assert int(count) > 10 and {"enqueue_copy", "enqueue_nd_range_kernel", "enqueue_fill_buffer"} < set(calls)
    assert when == "run" or {"Context", "build", "Buffer", "Kernel", "CommandQueue"} < set(calls)


@pytest.mark.parametrize("seed", range(12))
def test_random_changes_and_cuts_against_the_model(device, seed):
    """Holds, the average and counts cover what came since the last change that resets them, and time covers all."""
    random = np.random.default_rng(seed)
    resetting = dict(sample_rate=[1e5, 2e6], center_frequency=[0, 7e9], fft_size=[64, 1024], overlap=[0, 0.6, 0.75])
    resetting["window"] = ["hann", "flat-top"]
    harmless = dict(reference_level=[0, -20], db_per_div=[10, 3], level_offset=[0, 12.5], persistence=[1, math.inf])
    harmless |= dict(average_time=[0.1, 9], waterfall_span=[5, 50], waterfall_detector=["peak", "average"])
    harmless["trigger"] = [None, flat(-30), afterglow.DensityTrigger((-1e4, 1e4), (-60, 0))]
    choices = resetting | harmless
    settings, since, seconds = Settings(sample_rate=1e5, overlap=0), np.empty(0, np.complex64), 0.0
    worker = Worker(settings, lambda: None, None)
    worker.supervisor.open()
    for step in range(25):
        keyword = random.choice(list(choices))
        change = {keyword: choices[keyword][random.integers(len(choices[keyword]))]}
        if keyword in resetting and replace(settings, **change) != settings:
            since = since[:0]
        settings = replace(settings, **change)
        worker.change(**change)
        samples = busy(int(random.choice([1, 100, 3000, 70_000]) * random.uniform(1, 2)), step)
        since, seconds = np.append(since, samples), seconds + len(samples) / settings.sample_rate
        while len(samples):
            samples = samples[worker.take(samples) :]
        if (random.random() < 0.3 or step == 24) and len(since) >= settings.fft_size:
            frame = worker.frame()
            keywords = {name: getattr(settings, name) for name in ("fft_size", "window", "level_offset")}
            expected = model.analyse(since, settings.sample_rate, settings.overlap, **keywords)
            assert (frame.settings, frame.spectra) == (settings, expected.spectra)
            for name in ("average", "max_hold"):
                near = getattr(expected, name) > expected.max_hold.max() - 60
                np.testing.assert_allclose(getattr(frame, name)[near], getattr(expected, name)[near], atol=0.01)
            assert worker.supervisor.engine.time == approx(seconds, rel=1e-12)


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
    shown, blocks = bench(sample_rate=scene.SAMPLE_RATE, traces=()), scene.blocks()
    shown.play(np.concatenate([next(blocks) for _ in range(30)]))
    pane, pixels = shown.widget.spectrum, plot_of(shown.widget.spectrum)
    row, column = (
        round(pane.view.down(scene.HIDDEN_LEVEL) * len(pixels)),
        round(pane.view.across(scene.HIDDEN_CARRIER) * pixels.shape[1]),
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
            wait_until(lambda n=expected: not n or ((update := sink._frames.take()) and update.frame.spectra == n))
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
    shown.source.set_data(samples.tolist(), [rx_time(0, 1_800_000_000, 0), rx_time(2000, 1_800_000_000 + week, 0.001)])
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


@contextlib.contextmanager
def wayland(folder):
    line = "weston", "--backend=headless-backend.so", "--socket=test", "--use-pixman"
    with subprocess.Popen(line, env=environment(XDG_RUNTIME_DIR=folder), stderr=subprocess.DEVNULL) as compositor:
        try:
            wait_until((folder / "test").exists)
            yield
        finally:
            compositor.terminate()


@pytest.mark.parametrize("server", ["Xvfb", "weston"])
def test_x_with_no_opengl_and_wayland(server, tmp_path):
    if not shutil.which(server) or (server == "weston" and sys.prefix != "/usr"):
        pytest.skip(f"needs {server}, and Qt's plugin for it")
    demo = *AFTERGLOW, "demo", "--duration", "1", "--picture", tmp_path / "a.png"
    nothing = dict(DISPLAY=None, WAYLAND_DISPLAY=None, QT_QPA_PLATFORM=None, XDG_RUNTIME_DIR=tmp_path)
    if server == "Xvfb":
        succeed("xvfb-run", "-a", "-s", "-screen 0 1400x900x24 -extension GLX", *demo, **nothing)
    else:
        with wayland(tmp_path):
            succeed(*demo, **nothing | {"WAYLAND_DISPLAY": "test"})
    picture = QImage(str(tmp_path / "a.png"))
    assert len({picture.pixel(x, 250) for x in range(100, 600)}) > 20


def test_a_display_that_cannot_be_opened_gets_one_line():
    result = run(*AFTERGLOW, "demo", QT_QPA_PLATFORM="no-such-platform")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and "no-such-platform" in result.stderr
