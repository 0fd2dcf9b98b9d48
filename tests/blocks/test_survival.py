"""Nothing hangs, aborts or leaks. Each case has a process of its own."""

import signal
import subprocess
import sys
import textwrap

import pytest
from support import environment, run, script

PRELUDE = """
import gc, threading, time
from gnuradio import afterglow, blocks, gr
from support import next_update, tone, wait_until

def endless(sink):
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.vector_source_c(tone(4096, 0.25).tolist(), True), sink)
    return flowgraph

def end(flowgraph):
    flowgraph.stop()
    flowgraph.wait()
"""


def survive(source):
    return script(PRELUDE + textwrap.dedent(source))


def test_stopping_restarting_and_locking_with_no_event_loop():
    survive("""
        sink = afterglow.qt_sink_c(1e6)
        flowgraph = endless(sink)
        for _ in range(20):
            flowgraph.start()
            flowgraph.lock()
            flowgraph.unlock()
            end(flowgraph)
        before = sink.frame().spectra
        flowgraph.start()
        wait_until(lambda: sink.frame().spectra > before)
        end(flowgraph)
    """)


@pytest.mark.parametrize("wrapped", [False, True])
def test_the_script_drops_its_reference(wrapped):
    survive(f"""
        import weakref
        def make():
            global alive
            block = afterglow.sink_c(1e6)
            alive = weakref.ref(block)
            if {wrapped}:
                outer = gr.hier_block2("outer", gr.io_signature(1, 1, 8), gr.io_signature(0, 0, 0))
                outer.connect(outer, block)
                return outer
            return block
        flowgraph = endless(make())
        gc.collect()
        flowgraph.start()
        wait_until(lambda: alive().frame().spectra)
        end(flowgraph)
        del flowgraph
        wait_until(lambda: alive() is None, step=gc.collect)
    """)


@pytest.mark.parametrize("source", ["blocks.null_source(8)", "blocks.null_source(8), blocks.throttle(8, 1e4)"])
def test_exit_while_running(source):
    survive(f"""
        flowgraph = gr.top_block()
        flowgraph.connect({source}, afterglow.qt_sink_c(1e6))
        flowgraph.start()
        time.sleep(0.3)
    """)


@pytest.mark.parametrize("interrupted", [False, True])
def test_exit_while_a_slow_disk_takes_a_capture(interrupted, tmp_path):
    source = f"""
        import os, signal
        from support import flat

        def slow_sync(_):
            time.sleep(2.5)  # longer than the exit waits for a block with no capture
            while {interrupted}:
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(0.5)

        os.fsync = slow_sync
        sink, flowgraph = afterglow.sink_c(1e6, trigger=flat(-30, post=60, directory=".")), gr.top_block()
        flowgraph.connect(blocks.vector_source_c(tone(4096, 0.25).tolist(), True), blocks.throttle(8, 1e6), sink)
        flowgraph.start()
        wait_until(lambda: sink.frame().spectra)
    """
    result = run(sys.executable, "-c", PRELUDE + textwrap.dedent(source), cwd=tmp_path)
    assert result.returncode in ([0, -signal.SIGTERM] if interrupted else [0]) and "Traceback" not in result.stderr
    suffixes = sorted(path.suffix for path in tmp_path.iterdir())
    assert suffixes == ([] if interrupted else [".sigmf-data", ".sigmf-meta"])
    assert ("events lost, with their captures: 1" in result.stderr) == interrupted


def test_the_script_drops_a_running_flowgraph():
    survive("""
        def main():
            flowgraph = endless(afterglow.sink_c(1e6))
            flowgraph.start()
            time.sleep(0.2)
        main()
    """)


def test_no_application():
    survive("""
        import pytest
        with pytest.raises(RuntimeError, match="QApplication"):
            afterglow.qt_sink_c(1e6).widget()
    """)


def test_the_widget_is_deleted_and_the_flowgraph_stops_as_the_application_quits():
    survive("""
        from PyQt5 import sip
        from PyQt5.QtCore import QTimer
        from PyQt5.QtWidgets import QApplication
        application = QApplication([])
        sink = afterglow.qt_sink_c(1e6)
        flowgraph = endless(sink)
        flowgraph.start()
        sink.widget().show()
        application.setQuitOnLastWindowClosed(False)
        application.aboutToQuit.connect(lambda: end(flowgraph))
        QTimer.singleShot(200, lambda: sip.delete(sink.widget()))
        QTimer.singleShot(500, application.quit)
        application.exec()
        assert sink.frame().spectra
    """)


ENDINGS = {
    "closed": "widget.close()",
    "deleted": "sip.delete(widget); application.quit()",
    "aboutToQuit": "application.aboutToQuit.connect(lambda: end(flowgraph)); application.quit()",
}


@pytest.mark.parametrize("ending", [*ENDINGS, signal.SIGINT, signal.SIGTERM])
def test_a_clean_exit_that_waits_for_no_time_limit(ending, tmp_path):
    source = f"""{PRELUDE}
from PyQt5 import sip
from gnuradio.afterglow.ui.qt import QTimer
from gnuradio.afterglow.ui.qt import QApplication
from support import flat
application = QApplication([])
sink = afterglow.qt_sink_c(1e6, trigger=flat(-30, post=60, directory="."))
flowgraph, widget = gr.top_block(), sink.widget()
flowgraph.connect(blocks.vector_source_c(tone(4096, 0.25).tolist(), True), blocks.throttle(8, 1e6), sink)
flowgraph.start()
widget.show()
QTimer.singleShot(500, lambda: print(flush=True) or exec({ENDINGS.get(ending)!r}, globals()))
application.exec()
"""
    if ending not in ENDINGS:
        source = """
from gnuradio.afterglow.sources.player import Player
from gnuradio.afterglow.cli.main import main
start = Player.open
Player.open = lambda self: print(flush=True) or start(self)
raise SystemExit(main(["demo"]))
"""
    # With the limit out of reach, an exit that relied on it would hang.
    source = "from gnuradio.afterglow.blocks import lifetime; lifetime._EXIT_SECONDS = 1e6\n" + source
    line = [sys.executable, "-c", source]
    with subprocess.Popen(line, env=environment(), stdout=subprocess.PIPE, cwd=tmp_path) as process:
        try:
            process.stdout.readline()
            if ending not in ENDINGS:
                process.send_signal(ending)
            assert process.wait(50) == 0  # sooner than the capture's 60 s
        finally:
            process.kill()
    assert bool(list(tmp_path.glob("*.sigmf-meta"))) == (ending in ENDINGS)


@pytest.mark.parametrize("call", ["enqueue_nd_range_kernel", "enqueue_copy"])
@pytest.mark.parametrize("lasting", [False, True])
def test_opencl_fails_in_mid_run(call, lasting):
    survive(f"""
        import logging, pyopencl as cl, pytest
        records = []
        logging.getLogger("gnuradio.afterglow").addHandler(handler := logging.Handler())
        handler.emit = records.append
        sink = afterglow.qt_sink_c(1e6)
        flowgraph = endless(sink)
        flowgraph.start()
        real = cl.{call}
        def fail(queue, *arguments, **keywords):
            if not {lasting}:
                cl.{call} = real
            cl.Buffer(queue.context, 0, 0)
        cl.{call} = fail
        wait_until(lambda: records)
        before = sink.nitems_read(0)
        wait_until(lambda: sink.nitems_read(0) > before + 10**7)
        end(flowgraph)
        assert len(records) == 1 and "INVALID_BUFFER_SIZE" in records[0].getMessage()
        if {lasting}:
            with pytest.raises(RuntimeError, match="INVALID_BUFFER_SIZE"):
                sink.frame()
        else:
            assert abs(sink.frame().live[768]) < 0.01
        assert "INVALID_BUFFER_SIZE" in next_update(sink).problem
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_two_hundred_lives_leave_nothing_behind():
    survive("""
        import os
        from PyQt5.QtWidgets import QApplication
        application = QApplication([])
        import pyopencl, pyqtgraph, weakref
        from gnuradio.afterglow.opencl.program import Program
        programs, build = weakref.WeakSet(), Program.__init__  # which own the buffers on the device
        Program.__init__ = lambda self, *arguments: programs.add(self) or build(self, *arguments)
        gc.freeze()  # so that each collection is quick
        def live(times):
            for _ in range(times):
                sink, flowgraph = afterglow.qt_sink_c(1e6), gr.top_block()
                flowgraph.connect(blocks.null_source(8), blocks.head(8, 50_000), sink)
                flowgraph.run()
                sink.widget().show()
                application.processEvents()
                del sink, flowgraph
                gc.collect()
            time.sleep(0.2)
            return int(open("/proc/self/statm").read().split()[1]) * 4096, len(os.listdir("/proc/self/task"))
        (memory, threads), (later_memory, later_threads) = live(30), live(170)
        assert later_memory - memory < 40e6 and later_threads <= threads, (memory, later_memory, threads, later_threads)
        gc.collect()
        assert len(programs) <= 1
    """)
