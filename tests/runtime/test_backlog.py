"""What waits in a real-time session's backlog arrives as it was fed."""

import itertools
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from gnuradio.afterglow.core.commands import Configure, Remark
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.frame import frame_of
from gnuradio.afterglow.runtime import worker
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from pytest import approx
from support import assert_matches_model, busy, flat, tone


@contextmanager
def stalled(fed_before=(), **settings):
    """A session whose worker stands still until the block ends, or until the event is set."""
    session = Session(SessionSettings(**settings), real_time=True).open()
    for samples in fed_before:
        session.feed(SampleBlock(samples))
        session.update()
    entered, go_on = threading.Event(), threading.Event()
    session.subscribe(lambda _: entered.set() or go_on.wait(60))
    session.apply(Remark("which brings an update"))
    try:
        assert entered.wait(60)
        yield session, go_on
    finally:
        go_on.set()


@pytest.mark.parametrize("on_overload", ["wait", "skip"])
def test_the_source_may_reuse_its_array(on_overload):
    samples, settings = busy(3000), dict(sample_rate=1e6, overlap=0.5)
    with stalled(on_overload=on_overload, **settings) as (session, _):
        session.feed(SampleBlock(buffer := samples.copy()))
        buffer[:] = 0
    assert_matches_model(frame_of(session.update()), samples, **settings)


def test_gaps_in_a_row_add_up_and_lose_no_clock():
    with stalled(sample_rate=1000) as (session, _):
        for block in (SampleBlock(gap=1000), SampleBlock(gap=2000, utc=2e9 + 3), SampleBlock(gap=4000)):
            session.feed(block)
    update = session.update()
    assert (update.traces.skipped_samples, update.utc_origin) == (7000, 2e9)


def test_each_gap_counts_at_the_rate_of_its_time():
    with stalled(sample_rate=1000) as (session, _):
        session.feed(SampleBlock(gap=1000))
        session.feed(SampleBlock(gap=500, sample_rate=100))
    update = session.update()
    assert (update.traces.skipped_samples, update.time) == (500, approx(1 + 5))


def test_stop_waits_for_the_captures_of_a_trigger_that_was_just_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "_DRAIN_SECONDS", 0)
    with stalled(sample_rate=1e6, trigger=flat(-30, directory=tmp_path)) as (session, go_on):
        session.feed(SampleBlock(tone(3000, 0.25)))
        session.apply(Configure({"trigger": None}))
        threading.Timer(0.1, go_on.set).start()
        session.stop()
        assert len(list(tmp_path.glob("*.sigmf-meta"))) == 1


def test_slow_stages_shorten_the_backlog(monkeypatch):
    """By a clock on which each block of 1000 samples takes a second, the backlog has room for two."""
    seconds = itertools.count()
    monkeypatch.setattr(worker, "time", SimpleNamespace(monotonic=lambda: next(seconds)))
    with stalled(sample_rate=1e6, on_overload="skip", fed_before=[tone(1000, 0.25)] * 2) as (session, _):
        for _ in range(10):
            session.feed(SampleBlock(tone(1000, 0.25)))
    assert session.update().traces.skipped_samples == 8000
