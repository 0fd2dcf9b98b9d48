"""What a display that lags gets to see."""

from gnuradio.afterglow.core.commands import Configure, Reset
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.frame import frame_of
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.ui.frame_queue import FrameQueue
from pytest import approx
from support import flat, tone


def test_merged_frames_keep_peaks_but_not_across_a_reset():
    frames = FrameQueue()
    session = Session(SessionSettings(sample_rate=1e6, persistence=1e-4)).open()
    for reset, expected in ((False, 0), (True, -60)):
        for level in (0, -60):
            session.feed(SampleBlock(tone(20_000, 0.25, level)))
            frames.put(session.update())
            if reset:
                session.apply(Reset())
        assert frame_of(frames.get()[0]).peak[768] == approx(expected, abs=0.01)
    assert frames.get() == (None, False)


def test_a_kept_peak_follows_a_new_level_offset():
    frames = FrameQueue()
    session = Session(SessionSettings(sample_rate=1e6, persistence=1e-4)).open()
    for level, offset in ((0, 0), (-60, 7)):
        session.apply(Configure({"level_offset": offset}))
        session.feed(SampleBlock(tone(20_000, 0.25, level)))
        frames.put(session.update())
    assert frame_of(frames.get()[0]).peak[768] == approx(7, abs=0.01)


def test_a_held_event_is_let_go_when_single_shot_ends():
    frames = FrameQueue()
    session = Session(SessionSettings(sample_rate=1e6, trigger=flat(-30, post=0))).open()
    frames.hold_next_event(True)
    for _ in range(2):
        session.feed(SampleBlock(tone(2000, 0.25)))
        frames.put(session.update())
    frames.hold_next_event(False)
    update, was_held = frames.get()
    assert (update.position, was_held) == (4000, False)
