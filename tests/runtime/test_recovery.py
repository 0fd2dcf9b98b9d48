"""What a session keeps and tells when its device or a build fails."""

import threading

import pytest
from gnuradio import afterglow
from gnuradio.afterglow import opencl
from gnuradio.afterglow.core.commands import Configure, Remark
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.core.update import Parts
from gnuradio.afterglow.frame import frame_of
from gnuradio.afterglow.opencl import program
from gnuradio.afterglow.opencl.pipeline import Pipeline
from gnuradio.afterglow.opencl.ring import Ring
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from pytest import approx
from support import flat, tone, wait_until


@pytest.fixture
def fail_once(monkeypatch):
    """Call it with a function's owner and name, and that function's next call fails."""

    def arm(owner, name):
        def fail(*_, **__):
            monkeypatch.setattr(owner, name, real)
            raise opencl.DeviceError("out of order")

        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, fail)

    return arm


@pytest.fixture
def session(monkeypatch):
    monkeypatch.setattr(program, "forget_contexts", lambda: None)  # both only cost seconds here
    monkeypatch.setattr(opencl, "precompile", lambda *_: None)
    return Session(SessionSettings(sample_rate=1024, overlap=0), real_time=True).open()


def fail_a_frame(session, fail_once):
    fail_once(Pipeline, "read_traces")
    with pytest.raises(RuntimeError, match="out of order"):
        session.update()


def test_time_and_rows_go_on_after_a_restart(session, fail_once):
    session.feed(SampleBlock(tone(2048, 0.25)))
    session.update()  # rows that are still on a failed device are lost
    fail_a_frame(session, fail_once)
    session.feed(SampleBlock(tone(1024, 0.25)))
    assert list(frame_of(session.update()).waterfall_times) == [0, 1, 2]


@pytest.mark.parametrize(
    ("owner", "name"), [(Pipeline, "analyse_loaded"), (Ring, "start_read")], ids=["samples", "gap"]
)
def test_what_is_lost_in_a_failure_still_counts_as_time(session, fail_once, owner, name):
    fail_once(owner, name)
    samples = tone(2**17, 0.25)
    session.feed(SampleBlock(gap=1024))
    while len(samples):
        samples = samples[session.feed(SampleBlock(samples)) :]
    session.collect("trigger")  # which analyses the rest
    update = session.update()
    assert "out of order" in update.problem and (update.position, update.time) == (1024 + 2**17, 129)


def test_a_failure_while_the_size_changes_does_not_lose_the_change(session, fail_once, monkeypatch):
    compiled, updates = threading.Event(), []
    monkeypatch.setattr(opencl, "precompile", lambda *_: compiled.wait(60))
    session.subscribe(updates.append)
    session.apply(Configure({"fft_size": 64}))
    wait_until(lambda: updates)
    fail_once(Ring, "start_read")
    compiled.set()
    wait_until(lambda: updates[-1].settings.fft_size == 64, 10)


def test_a_failure_during_a_retune_loses_neither_the_retune_nor_the_next_block(session, fail_once):
    is_done = threading.Event()

    def retune_and_feed(_):
        """A subscriber, so that the worker stands still meanwhile, and one job brings both."""
        session.subscribe(retune_and_feed, Parts.NONE)
        fail_once(Ring, "start_read")
        session.apply(Configure({"center_frequency": 5e6}))
        session.feed(SampleBlock(tone(2048, 0.25)))
        is_done.set()

    session.subscribe(retune_and_feed)
    session.apply(Remark("which brings an update"))
    assert is_done.wait(60)
    update = session.update()
    assert "out of order" in update.problem and (update.traces.spectra, update.settings.center_frequency) == (2, 5e6)


def test_a_second_failure_stops_the_analysis_until_the_size_changes(session, fail_once):
    for _ in range(2):
        fail_a_frame(session, fail_once)
    with pytest.raises(RuntimeError, match="has stopped"):
        session.update()
    session.apply(Configure({"fft_size": 64}))
    session.feed(SampleBlock(tone(640, 0.25)))
    assert (session.update().traces.spectra, session.update().problem) == (10, "")


def test_a_failure_in_the_last_update_brings_another_that_tells_of_it(session, fail_once):
    session.subscribe((updates := []).append)
    fail_once(Pipeline, "read_traces")
    session.apply(Configure({"reference_level": -10}))
    wait_until(lambda: updates, 10)
    assert "restarted after a failure: out of order" in updates[0].problem


def test_an_open_event_comes_out_when_the_analysis_stops(session, fail_once):
    session.apply(Configure({"trigger": flat(-30, post=9)}))
    session.feed(SampleBlock(tone(2048, 0.25)))
    assert session.collect("trigger") == []
    fail_once(opencl, "open_pipeline")
    fail_a_frame(session, fail_once)
    assert [event.sample for event in session.collect("trigger")] == [0]


def test_an_analyzers_open_event_comes_out_after_a_failure(fail_once):
    with afterglow.Analyzer(1024, trigger=flat(-30, post=9)) as analyzer:
        analyzer.feed(tone(2048, 0.25))
        fail_once(Pipeline, "read_traces")
        with pytest.raises(RuntimeError, match="out of order"):
            analyzer.frame()
    assert [event.sample for event in analyzer.events()] == [0]


def test_a_build_is_told_of_and_one_that_fails_leaves_the_old_size(session, fail_once, monkeypatch):
    compiled, updates = threading.Event(), []
    monkeypatch.setattr(opencl, "precompile", lambda *_: compiled.wait(60))
    fail_once(opencl, "open_pipeline")
    session.subscribe(updates.append)
    session.apply(Configure({"fft_size": 64}))
    wait_until(lambda: updates)
    compiled.set()
    session.feed(SampleBlock(tone(1024, 0.25)))
    update = session.update()
    assert (updates[0].building, update.building) == (64, 0)
    assert "64 points" in update.problem and "out of order" in update.problem
    assert frame_of(update).live[768] == approx(0, abs=0.01)


def test_leaving_a_band_fills_from_the_kept_samples_though_the_new_size_comes_late(session, monkeypatch):
    session.apply(Configure({"band": (100, 200), "rewind": 60, "waterfall_span": 60}))
    session.feed(SampleBlock(tone(20 * 1024, 0.25)))
    session.update()
    compiled, updates = threading.Event(), []
    monkeypatch.setattr(opencl, "precompile", lambda *_: compiled.wait(60))
    session.subscribe(updates.append)
    session.apply(Configure({"band": None, "fft_size": 64}))
    wait_until(lambda: any(update.building for update in updates))
    compiled.set()
    assert frame_of(session.update()).spectra == 20 * 1024 // 64


def test_a_cancelled_build_compiles_nothing_in_this_process(session, monkeypatch):
    begun, targets, real_open = threading.Event(), [], opencl.open_pipeline
    monkeypatch.setattr(
        opencl, "precompile", lambda _, size, cancelled: size == 64 or begun.set() or cancelled.wait(60)
    )
    monkeypatch.setattr(opencl, "open_pipeline", lambda *target: targets.append(target) or real_open(*target))
    session.apply(Configure({"fft_size": 128}))
    assert begun.wait(60)
    session.apply(Configure({"fft_size": 64}))
    assert session.update().settings.fft_size == 64 and targets == [(None, 64)]
