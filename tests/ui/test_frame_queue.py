"""What a display that lags gets to see."""

from gnuradio.afterglow.core.commands import Reset
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.frame import frame_of
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.stages import SessionSettings
from gnuradio.afterglow.ui.frame_queue import FrameQueue
from pytest import approx
from support import tone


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
