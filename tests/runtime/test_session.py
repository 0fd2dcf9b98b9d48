"""Sessions under changes, failures and interruptions."""

import math
import os
import pickle
import sys
from dataclasses import replace

import model
import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core.commands import Configure, Reset
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.core.update import Parts
from gnuradio.afterglow.frame import frame_of
from gnuradio.afterglow.opencl import candidates
from gnuradio.afterglow.runtime.engine import Engine
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from pytest import approx
from support import HELPERS, busy, flat, quantised, script, succeed, tone, wait_until


@pytest.mark.parametrize("shape", ["cpu", "gpu"])
@pytest.mark.parametrize("when", ["start", "run"])
def test_every_call_to_opencl_fails_in_turn(shape, when):
    if shape == "cpu" and candidates()[0].kind != "cpu":
        pytest.skip("the CPU's kernels are for CPUs")
    count, *calls = succeed(sys.executable, HELPERS / "failing_opencl.py", shape, when).split()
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
    settings, since, seconds = SessionSettings(sample_rate=1e5, overlap=0), np.empty(0, np.complex64), 0.0
    session = Session(settings, real_time=seed % 4 > 0).open()
    for step in range(25):
        keyword = random.choice(list(choices))
        change = {keyword: choices[keyword][random.integers(len(choices[keyword]))]}
        if keyword in resetting and replace(settings, **change) != settings:
            since = since[:0]
        settings = replace(settings, **change)
        session.apply(Configure(change))
        samples = busy(int(random.choice([1, 100, 3000, 70_000]) * random.uniform(1, 2)), step)
        since, seconds = np.append(since, samples), seconds + len(samples) / settings.sample_rate
        while len(samples):
            samples = samples[session.feed(SampleBlock(samples)) :]
        if (random.random() < 0.3 or step == 24) and len(since) >= settings.fft_size:
            frame = frame_of(update := session.update())
            keywords = {name: getattr(settings, name) for name in ("fft_size", "window", "level_offset")}
            expected = model.analyse(since, settings.sample_rate, settings.overlap, **keywords)
            assert (frame.settings, frame.spectra) == (settings, expected.spectra)
            for name in ("average", "max_hold"):
                near = getattr(expected, name) > expected.max_hold.max() - 60
                np.testing.assert_allclose(getattr(frame, name)[near], getattr(expected, name)[near], atol=0.01)
            assert update.time == approx(seconds, rel=1e-12)


@pytest.fixture
def running():
    session = Session(SessionSettings(sample_rate=1e6, frame_rate=10_000), real_time=True).open()
    session.start()
    yield session
    session.stop()


def test_the_last_update_has_the_last_of_two_quick_setters(running):
    shown = []
    running.subscribe(lambda update: shown.append(update.settings.reference_level))
    for level in range(200):
        running.apply(Configure({"reference_level": -1}))
        if level % 3 == 1:  # the worker has taken on the first, and may be about to send it
            running.update(Parts.NONE)
        elif level % 3 == 2:  # it has just sent it
            wait_until(lambda: shown[-1] == -1, 10)
        running.apply(Configure({"reference_level": level}))
        wait_until(lambda level=level: shown[-1:] == [level], 10)


def test_a_setter_that_comes_while_an_update_is_being_sent_gets_another(running):
    shown = []

    def subscriber(update):
        shown.append(level := update.settings.reference_level)
        running.apply(Configure({"reference_level": min(level + 1, 5)}))

    running.subscribe(subscriber)
    running.apply(Configure({"reference_level": 1}))
    wait_until(lambda: shown == [1, 2, 3, 4, 5], 10)


@pytest.mark.parametrize("parts", [Parts.TRACES, Parts.DENSITY, Parts.WATERFALL])
def test_nothing_is_made_for_nobody(running, parts):
    updates, unwanted = [], []
    running.subscribe(unwanted.append, Parts.NONE)
    running.subscribe(updates.append, parts)
    running.feed(SampleBlock(tone(4096, 0.25)))
    wait_until(lambda: updates)
    made = {Parts.TRACES: updates[0].traces, Parts.DENSITY: updates[0].density}
    made[Parts.WATERFALL] = updates[0].waterfall.groups
    assert [part for part, value in made.items() if value] == [parts] and not unwanted


def test_a_paused_subscriber_gets_only_the_latest_and_the_last(running):
    running.subscribe((others := []).append, Parts.TRACES)
    running.subscribe(subscriber := (updates := []).append, paused=True)
    running.feed(SampleBlock(tone(4096, 0.25)))
    wait_until(lambda: others and others[-1].position == 4096)
    assert not updates and not others[-1].density
    running.subscribe(subscriber)
    wait_until(lambda: updates)
    assert updates[0].density and updates[0].position == 4096 and updates[0].waterfall.groups
    running.subscribe(subscriber, paused=True)
    running.feed(SampleBlock(tone(4096, 0.25)))
    running.stop()
    wait_until(lambda: updates[-1].position == 8192)


@pytest.mark.parametrize("repeats", [1, 400])
def test_the_densitys_codes_follow_its_cells(device, repeats):
    session = Session(SessionSettings(sample_rate=1e6, fft_size=64, overlap=63 / 64, persistence=math.inf)).open()
    session.feed(SampleBlock(np.concatenate([busy(1000), np.tile(tone(1000, 0.25), repeats)])))
    density = session.update().density
    (low, high), cells = density.code_range, density.cells[-2::-1]
    octaves = low + density.codes * ((high - low) / 256)
    assert (density.codes[cells == 0] == 0).all() and cells.max() > 900 * repeats
    assert octaves[cells > 0] == approx(np.log2(cells[cells > 0]) - 0.1, abs=0.11)


def test_an_update_is_plain_and_immutable():
    session = Session(SessionSettings(sample_rate=1e6, trigger=flat(-30, post=0))).open()
    session.feed(SampleBlock(busy(50_000)))
    data = pickle.dumps(update := session.update())
    for array in (update.traces.levels, update.density.cells, update.waterfall.groups[0].levels):
        assert not array.flags.writeable
    before = frame_of(update)
    session.feed(SampleBlock(tone(50_000, 0.4)))
    session.stop()
    after = frame_of(copy := pickle.loads(data))
    assert repr(copy.reports) == repr(update.reports) and copy.reports["trigger"].events == 1
    for name in ("max_hold", "density", "waterfall", "waterfall_times"):
        np.testing.assert_array_equal(getattr(before, name), getattr(after, name))


@pytest.mark.parametrize("ending", ["sink.set_fft_size(1024); assert len(sink.frame().waterfall)", "pass"])
def test_nobody_waits_for_a_build_that_is_no_longer_needed(ending, tmp_path):
    """Neither `frame()` nor the program's exit. The compiler here would outlast the test's time limit."""
    (compiler := tmp_path / "compiler").write_text("#!/bin/sh\necho $$ > pid.new; mv pid.new pid; exec sleep 200\n")
    compiler.chmod(0o755)
    source = f"""
        import os, sys
        from gnuradio import afterglow, blocks, gr
        from support import wait_until
        sink, flowgraph, sys.executable = afterglow.sink_c(1e6), gr.top_block(), {str(compiler)!r}
        flowgraph.connect(blocks.null_source(8), blocks.head(8, 12_288), sink)
        sink.set_fft_size(64)
        flowgraph.run()
        wait_until(lambda: os.path.exists("pid"))
        {ending}
    """
    script(source, cwd=tmp_path)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_the_date_goes_on_through_a_reset():
    session = Session(SessionSettings(sample_rate=1000)).open()
    session.feed(SampleBlock(tone(3000, 0.25), utc=2e9))
    session.apply(Reset())
    assert session.update().utc_origin == 2e9 + 3


def test_settling_hides_no_event_from_before_it():
    session = Session(SessionSettings(sample_rate=1024, overlap=0, trigger=flat(-30, post=0))).open()
    session.feed(SampleBlock(tone(1024, 0.25)))
    session.feed(SampleBlock(np.zeros(1024), settling=2))
    session.feed(SampleBlock(tone(2048, 0.25)))
    session.finish()
    assert [event.time for event in session.collect("trigger")] == [0, 3]


def test_a_clock_that_counts_from_power_on_is_no_date():
    session = Session(SessionSettings(sample_rate=1e3)).open()
    session.feed(SampleBlock(tone(3000, 0.25), utc=500))
    assert session.update().utc_origin is None and session.past.utc_origin(1) > 1e9


@pytest.mark.parametrize("dtype", [np.complex64, np.int16, np.float32, np.complex128])
def test_short_calls_give_what_one_long_call_gives(dtype):
    samples = busy(300_000)
    samples = quantised(samples, dtype) if dtype == np.int16 else (samples.real if dtype == np.float32 else samples)
    samples = samples.astype(dtype)
    with afterglow.Analyzer(1e6, rewind=1) as whole, afterglow.Analyzer(1e6, rewind=1) as in_pieces:
        whole.feed(samples[:200_000])
        whole.set_level_offset(3)
        whole.feed(samples[200_000:])
        for start in range(0, len(samples), 500):
            if start == 200_000:
                in_pieces.set_level_offset(3)
            piece = samples[start : start + 500].copy()
            in_pieces.feed(piece)
            piece[:] = 0
        assert np.array_equal(in_pieces.cut(0, 0.3).samples, whole.cut(0, 0.3).samples)
        np.testing.assert_allclose(in_pieces.frame().waterfall, whole.frame().waterfall, atol=0.01)


@pytest.mark.parametrize("on_overload", ["wait", "skip"])
def test_samples_that_gather_while_nobody_follows_keep_their_order_and_settings(on_overload, monkeypatch):
    """Naps end only by the test's own calls here, each of which starts the next on the same buffer."""
    monkeypatch.setattr("gnuradio.afterglow.runtime.worker._NAP_SECONDS", 60)
    settings = dict(sample_rate=1e6, overlap=0.5, rewind=1)
    floats = np.split(busy(240_000), 60)
    pieces = [*floats[:20], *(quantised(piece, np.int16) for piece in floats[20:30]), *floats[30:]]
    session = Session(SessionSettings(on_overload=on_overload, **settings), real_time=True).open()
    lengths = []
    process = Engine.process
    session.start()
    with afterglow.Analyzer(**settings) as offline:
        for number, piece in enumerate(pieces):
            if number == 45:
                offline.set_level_offset(3)
            offline.feed(piece)
    monkeypatch.setattr(
        Engine, "process", lambda self, block: lengths.append(len(block.samples)) or process(self, block)
    )
    for number, piece in enumerate(pieces):
        if number == 45:
            session.apply(Configure({"level_offset": 3}))
        if number % 12 == 0:
            session.update(Parts.NONE)
        session.feed(SampleBlock(lent := piece.copy()))
        lent[:] = 0
        if number % 12 == 0:
            wait_until(lambda: session._runner._naps_until)
    frame = frame_of(session.update())
    session.stop()
    assert max(lengths) == 11 * 4000 and frame.spectra == offline.frame().spectra
    np.testing.assert_allclose(frame.waterfall, offline.frame().waterfall, atol=0.01)
    np.testing.assert_allclose(frame.average, offline.frame().average, atol=0.01)
