"""When updates are due, by a clock that the test sets."""

from types import SimpleNamespace

import pytest
from gnuradio.afterglow.runtime import frame_clock
from pytest import approx


@pytest.mark.parametrize(
    ("frame_rate", "load", "expected"), [(60, 0.1, 60), (60, 0.6, 60), (60, 0.95, 33), (10, 0.95, 10)]
)
def test_frames_come_at_their_rate_unless_the_device_is_saturated(monkeypatch, frame_rate, load, expected):
    now, job_seconds, frames = 0.0, 0.004, []
    monkeypatch.setattr(frame_clock, "time", SimpleNamespace(monotonic=lambda: now))
    clock = frame_clock.FrameClock()
    while (now := now + job_seconds) < 15:
        clock.record_work(now - load * job_seconds)
        if clock.remaining(frame_rate) <= 0:
            clock.tick(frame_rate)
            frames.append(now)
    assert sum(time > 5 for time in frames) / 10 == approx(expected, abs=0.2)
