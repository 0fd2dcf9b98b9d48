"""Samples that arrive far slower than the declared rate."""

import os
from types import SimpleNamespace

import pytest
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.runtime import rate_check
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from support import script

TRICKLE = """
        import os, threading, time
        from support import next_update, tone, wait_until
        done = threading.Event()
        def trickle():
            with open("pipe", "wb", buffering=0) as pipe:
                for _ in range(250):  # far fewer samples than fill the sink's buffer
                    pipe.write(tone(4096, 0.25, -20).tobytes())
                    if done.wait(0.05):
                        return
                done.wait(60)
        threading.Thread(target=trickle, daemon=True).start()
"""


@pytest.mark.parametrize("connect", ["source, sink", "(source, 0), (sink, 0)", "source, wrapped(sink)"])
def test_a_slow_pipe_shows_as_it_comes_with_a_hint(connect, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    source = f"""{TRICKLE}
        from gnuradio import afterglow, blocks, gr
        def wrapped(block):
            outer = gr.hier_block2("outer", gr.io_signature(1, 1, 8), gr.io_signature(0, 0, 0))
            outer.connect(outer, block)
            return outer
        flowgraph, source, sink = gr.top_block(), blocks.file_source(8, "pipe"), afterglow.qt_sink_c(7.25e9)
        flowgraph.connect({connect})
        flowgraph.start()
        wait_until(lambda: (update := next_update(sink)) and "rate of 7250 MS/s right?" in update.remark, 30)
        assert abs(sink.frame().live[768] + 20) < 0.01
        done.set()
        flowgraph.wait()
    """
    script(source, cwd=tmp_path)


def test_view_gives_the_hint_too(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    source = f"""{TRICKLE}
        from gnuradio.afterglow.cli.main import main
        from gnuradio.afterglow.cli.window import Window
        from gnuradio.afterglow.ui.qt import QApplication
        def run(self, start, stop):
            self.widget.show()
            start()
            wait_until(lambda: "Samples arrive at" in self.widget.status.warnings, 30, QApplication.processEvents)
            assert abs(self.widget.state.frame.live[768] + 20) < 0.01
            stop()
        Window.run = run
        assert main("view pipe --format cf32 --sample-rate 7.25G".split()) == 0
    """
    script(source, cwd=tmp_path)


def test_a_source_keeps_sizes_of_its_own():
    limited = blocks.null_source(8)
    coarse = blocks.null_source(8)
    limited.set_max_noutput_items(100_000)
    coarse.set_output_multiple(2**14)
    flowgraph = gr.top_block()
    sink = afterglow.sink_c(1e6)
    for source in (limited, coarse):
        flowgraph.connect(source, sink)
        flowgraph.disconnect(source, sink)
    assert limited.max_noutput_items() == 100_000 and not coarse.is_set_max_noutput_items()


@pytest.mark.parametrize(
    ("intervals", "hinted"),
    [
        ([(14_000, 2)] * 2, True),
        ([(14_000, 2)] * 2 + [(2e6, 1.9)], False),  # it has picked up
        ([(2e6, 1.9), (10, 2), (2e6, 1.9), (10, 2)], False),  # pauses
        ([(14_000, 0.1)] * 3, False),  # held up by the analysis
        ([(5e5, 1.9)] * 3, False),  # a little slow
    ],
)
def test_when_the_hint_shows(intervals, hinted, monkeypatch, caplog):
    """Each interval is two seconds, with its samples and the seconds spent waiting for them."""
    now = 0
    monkeypatch.setattr(rate_check, "time", SimpleNamespace(monotonic=lambda: now))
    session = Session(SessionSettings(sample_rate=1e6)).open()
    check = rate_check.RateCheck(session)
    for interval in intervals:
        now += 2
        check.count(*interval)
    hint = "Samples arrive at 7 kS/s; is the sample rate of 1 MS/s right?"
    assert session.update().remark == (hint if hinted else "")
    assert len(caplog.records) <= 1
