"""gr-fosphor's API, as its users call it."""

import contextlib
import os
import shutil
import socket
import sys
import threading
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr
from gnuradio.afterglow import fosphor
from gnuradio.afterglow.ui.qt import Qt, QWidget
from gnuradio.fft import window
from PyQt5 import sip
from PyQt5.QtTest import QTest
from pytest import approx
from screen import at
from streams import tag
from support import ALIAS, GRCC, ROOT, assert_matches_model, busy, next_update, script, succeed, tone, wait_until


def play(*chain):
    flowgraph = gr.top_block()
    flowgraph.connect(*chain)
    flowgraph.run()


@pytest.mark.parametrize(
    ("length", "ratio", "count"), [(8, 4, 24), (8, 1, 30), (8, 3, 7), (1024, 8, 50_001), (8, 8, 9)]
)
def test_overlap_puts_out_sliding_windows(length, ratio, count):
    samples = np.arange(count)
    sink = blocks.vector_sink_c()
    play(blocks.vector_source_c(samples.tolist()), fosphor.overlap_cc(length, ratio), sink)
    starts = range(0, count - length + 1, length // ratio)
    assert sink.data() == [value for start in starts for value in range(start, start + length)]


@pytest.mark.parametrize("ratio", [None, 1, 4])
def test_levels_and_time_are_true_with_or_without_overlap_cc(ratio):
    samples = busy(1024 * 200)
    sink = fosphor.qt_sink_c()
    sink.set_frequency_range(100e6, 2e6)
    sink.set_fft_window(window.WIN_HANN)
    play(blocks.vector_source_c(samples.tolist()), *([fosphor.overlap_cc(1024, ratio)] if ratio else []), sink)
    assert sink.frame().frequencies[512] == 100e6
    assert_matches_model(sink.frame(), samples, sample_rate=2e6, overlap=0.75, window="hann")


def test_the_sinks_can_follow_tags():
    sink = fosphor.qt_sink_c()
    tags = [tag(5000, "rx_freq", pmt.from_double(7e6))]
    sink.set_frequency_range(100e6, 1e6)
    sink.set_follow_tags(True)
    play(blocks.vector_source_c(tone(5000 + 2048, 0.25).tolist(), False, 1, tags), sink)
    assert (sink.frame().settings.center_frequency, sink.frame().spectra) == (7e6, 5)


def test_a_change_of_ratio_leaves_no_seam():
    sink = fosphor.qt_sink_c()
    overlap = fosphor.overlap_cc(1024, 2)
    flowgraph = gr.top_block()
    sink.set_frequency_span(1e6)
    flowgraph.connect(blocks.vector_source_c(tone(1000, 0.123).tolist(), True), overlap, sink)
    flowgraph.start()
    for ratio in (8, 1, 3, 16):
        before = sink.frame().spectra
        overlap.set_overlap_ratio(ratio)
        wait_until(lambda before=before: sink.frame().spectra > before + 2000)
    flowgraph.stop()
    flowgraph.wait()
    assert np.median(sink.frame().max_hold) < -110


def test_overlap_is_done_with_its_input_when_it_consumes_it():
    class Hasty(fosphor.overlap_cc):
        """Has its input written over at the first moment that a source could do so."""

        def general_work(self, input_items, output_items):
            self.input = input_items[0].copy()
            return super().general_work([self.input], output_items)

        def consume(self, port, count):
            self.input[:count] = 0
            self.gateway.consume(port, count)

    samples = tone(4096, 0.123)
    out = blocks.vector_sink_c()
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.vector_source_c(samples.tolist()), Hasty(1024, 1), out)
    flowgraph.run()
    assert np.array_equal(np.array(out.data(), np.complex64), samples.astype(np.complex64))


def next_remark(sink):
    """The remark of the next update, or None if there is no new update."""
    update = next_update(sink)
    return update.remark if update else None


def test_with_no_span_the_clock_tells_the_rate():
    sink = fosphor.qt_sink_c()
    flowgraph = gr.top_block()
    sink.set_frequency_range(0, 1)
    flowgraph.connect(blocks.null_source(8), blocks.throttle(8, 100e3), sink)
    flowgraph.start()
    wait_until(lambda: sink.settings.sample_rate == approx(100e3, rel=0.6))
    wait_until(lambda: "estimated" in (next_remark(sink) or ""))
    sink.set_frequency_span(5e6)
    wait_until(lambda: next_remark(sink) == "")
    flowgraph.stop()
    flowgraph.wait()
    assert sink.settings.sample_rate == 5e6


def test_actions(application):
    sink = fosphor.qt_sink_c()
    base = fosphor.base_sink_c
    picked = []
    sink.set_frequency_range(100e6, 1e6)
    sink.execute_ui_action(base.REF_UP)  # before there is a widget
    widget = sip.wrapinstance(sink.pyqwidget(), QWidget)
    assert widget is sink.widget() and sink.qwidget() == sink.pyqwidget()
    widget.frequency_picked.connect(picked.append)
    widget.show()
    actions = base.DB_PER_DIV_DOWN, base.ZOOM_TOGGLE, base.ZOOM_WIDTH_UP, base.ZOOM_CENTER_UP, base.RATIO_UP
    thread = threading.Thread(target=lambda: [sink.execute_ui_action(each) for each in (*actions, base.FREEZE_TOGGLE)])
    thread.start()
    thread.join()
    wait_until(lambda: widget.state.frozen, step=application.processEvents)
    config = widget.state.config
    assert (sink.settings.reference_level, sink.settings.db_per_div) == (10, 5)
    assert (
        config.pane_shown
        and config.split > 0.6
        and (config.pane_zoom.start, config.pane_zoom.width) == approx((0.35, 0.4))
    )

    application.processEvents()
    point = widget.spectrum.mapTo(widget, at(widget.spectrum, 0.75))
    sink.execute_mouse_action(base.CLICK, point.x(), point.y() / 2)
    wait_until(lambda: picked, step=application.processEvents)
    assert picked == approx([100.25e6], abs=3e3)
    widget.close()


# As in Debian 12's gr-fosphor: each action in the order of its value, its key, and what it changes after ZOOM_TOGGLE.
ACTIONS = [
    ("DB_PER_DIV_UP", "Right", {"db_per_div": 20}),
    ("DB_PER_DIV_DOWN", "Left", {"db_per_div": 5}),
    ("REF_UP", "Down", {"reference_level": 10}),
    ("REF_DOWN", "Up", {"reference_level": -10}),
    ("ZOOM_TOGGLE", "Z", {"shown": False}),
    ("ZOOM_WIDTH_UP", "W", {"width": 0.4}),
    ("ZOOM_WIDTH_DOWN", "S", {"width": 0.1}),
    ("ZOOM_CENTER_UP", "D", {"center": 0.525}),
    ("ZOOM_CENTER_DOWN", "A", {"center": 0.475}),
    ("RATIO_UP", "Q", {"split": 0.05}),
    ("RATIO_DOWN", "E", {"split": -0.05}),
    ("FREEZE_TOGGLE", "Space", {"frozen": True}),
]


@pytest.mark.parametrize("by_key", [False, True])
@pytest.mark.parametrize(("name", "key", "changes"), ACTIONS)
def test_each_action_and_its_key(application, name, key, changes, by_key):
    sink = fosphor.qt_sink_c()
    widget = sink.widget()
    action = getattr(sink, name)
    assert ACTIONS[action][0] == name
    split = widget.state.config.split
    for unheeded in (sink.ZOOM_WIDTH_UP, sink.ZOOM_CENTER_UP):  # since the zoom pane is hidden
        sink.execute_ui_action(unheeded)
    sink.execute_ui_action(sink.ZOOM_TOGGLE)
    widget.refresh()
    if by_key:
        QTest.keyClick(widget, getattr(Qt.Key, f"Key_{key}"))
    else:
        sink.execute_ui_action(int(action))
    widget.refresh()
    config = widget.state.config
    zoom = widget.state.config.pane_zoom
    seen = dict(db_per_div=sink.settings.db_per_div, reference_level=sink.settings.reference_level)
    seen |= dict(shown=config.pane_shown, width=zoom.width, center=zoom.start + zoom.width / 2)
    seen |= dict(split=config.split - split, frozen=widget.state.frozen)
    before = dict(db_per_div=10, reference_level=0, shown=True, width=0.2, center=0.5, split=0, frozen=False)
    assert seen == approx(before | changes) and config.zoom.width == 1


def test_a_signal_while_the_window_closes_at_exit():
    script("""
        import os, signal, sys, threading, time
        from gnuradio import blocks, gr
        from gnuradio.afterglow import fosphor
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # as Companion's scripts do
        flowgraph, sink = gr.top_block(), fosphor.glfw_sink_c()
        flowgraph.connect(blocks.null_source(8), blocks.head(8, 10**4), sink)
        make, made = sink.widget, []

        def late_widget():
            threading.main_thread().join()
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(0.2)
            made.append(make())
            return made[0]

        import atexit
        atexit.register(lambda: made or os._exit(1))
        sink.widget = late_widget
        flowgraph.run()
    """)


@pytest.mark.parametrize("ending", ["", "flowgraph.stop(); flowgraph.wait()", "open_a_dialog()"])
def test_a_window_of_its_own_in_a_script_with_no_qt(ending):
    script(f"""
        import threading
        from gnuradio import blocks, gr
        from gnuradio.afterglow import fosphor
        from support import tone
        flowgraph = gr.top_block()
        sink = fosphor.glfw_sink_c()
        flowgraph.connect(blocks.vector_source_c(tone(4096, 0.25).tolist(), True), blocks.throttle(8, 1e6), sink)
        make_widget = sink.widget
        shows_tone = threading.Event()
        wants_dialog = threading.Event()
        has_dialog = threading.Event()

        def watched_widget():  # this and its timer run on the window's own thread
            import screen
            from gnuradio.afterglow.ui.qt import QFileDialog, QTimer
            widget = make_widget()

            def look():
                if not shows_tone.is_set():
                    if widget.windowTitle() == "fosphor" and (screen.waterfall_levels(widget.waterfall) > -3).any():
                        shows_tone.set()
                elif widget.findChildren(QFileDialog):
                    has_dialog.set()
                elif wants_dialog.is_set():
                    widget.perform("export_csv")

            timer = QTimer(widget)
            timer.timeout.connect(lambda: widget.isVisible() and look())
            timer.start(50)
            return widget

        sink.widget = watched_widget
        flowgraph.start()
        assert shows_tone.wait(60)

        def open_a_dialog():
            wants_dialog.set()
            assert has_dialog.wait(60)
        {ending}
    """)


def test_no_display_does_not_stop_the_flowgraph():
    source = """
        from gnuradio import blocks, gr
        from gnuradio.afterglow import fosphor
        flowgraph, sink = gr.top_block(), fosphor.glfw_sink_c()
        flowgraph.connect(blocks.null_source(8), blocks.head(8, 10**5), sink)
        flowgraph.run()
        assert sink.frame().spectra
    """
    script(source, DISPLAY=None, WAYLAND_DISPLAY=None, QT_QPA_PLATFORM=None)


@pytest.mark.skipif(
    os.path.exists(f"{gr.prefix()}/share/gnuradio/grc/blocks/fosphor_qt_sink_c.block.yml"),
    reason="gr-fosphor has these ids",
)
def test_a_flowgraph_saved_with_gr_fosphors_blocks(tmp_path, home):
    succeed(GRCC, "-o", tmp_path, ROOT / "tests" / "stored" / "with_fosphor.grc", GRC_BLOCKS_PATH=ALIAS, HOME=home)
    source = """
        from PyQt5.QtWidgets import QApplication
        from support import wait_until
        application = QApplication([])
        from with_fosphor import with_fosphor
        flowgraph = with_fosphor()
        flowgraph.start()
        flowgraph.show()
        flowgraph.set_freq(7e6)
        for sink in (flowgraph.fosphor_qt_sink_c_0, flowgraph.fosphor_glfw_sink_c_0):
            wait_until(lambda: sink.widget().isVisible(), step=application.processEvents)
            wait_until(lambda: sink.frame().spectra)
            frame = sink.frame()
            assert frame.frequencies[frame.live.argmax()] == 7.25e6 and abs(frame.live.max() + 20) < 0.01
        assert flowgraph.fosphor_glfw_sink_c_0.settings.window == "hann"
        flowgraph.close()
    """
    script(source, cwd=tmp_path, XDG_CONFIG_HOME=tmp_path)


def serve_rtl_tcp(listener, station):
    """An RTL dongle on a socket, which hears one carrier of -12 dBFS at `station` Hz."""
    connection, _ = listener.accept()
    state = {1: 0, 2: 1e6}  # by command: the frequency, the rate
    commands = b""
    sent = 0
    with connection:
        connection.sendall(b"RTL0" + (5).to_bytes(4, "big") + (29).to_bytes(4, "big"))
        try:
            while True:
                time.sleep(0.02)
                with contextlib.suppress(BlockingIOError):
                    commands += connection.recv(4096, socket.MSG_DONTWAIT)
                while len(commands) >= 5:
                    state[commands[0]] = int.from_bytes(commands[1:5], "big")
                    commands = commands[5:]
                turns = (station - state[1]) / state[2] * np.arange(sent, sent + 20_000)
                sent += 20_000
                connection.sendall(
                    np.rint(127.4 + 32 * np.exp(2j * np.pi * turns).view(float)).astype(np.uint8).tobytes()
                )
        except ConnectionError:
            pass


@pytest.mark.skipif(not shutil.which("osmocom_fft", path=f"{sys.prefix}/bin"), reason="needs gr-osmosdr")
def test_osmocom_fft_runs_unchanged(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve_rtl_tcp, args=(listener, 100.25e6), daemon=True).start()
        source = f"""
            import runpy, sys, gnuradio, screen
            from gnuradio.afterglow import fosphor
            from gnuradio.afterglow import measure
            from gnuradio.afterglow.ui.widget import AnalyzerWidget
            sys.modules["gnuradio.fosphor"] = gnuradio.fosphor = fosphor

            def shows_station(frame, center):
                if not (frame and frame.spectra > 300 and abs(frame.settings.center_frequency - center) < 3e3):
                    return False
                peak = measure.peaks(frame, 1, trace="live")[0]
                return abs(peak.frequency - 100.25e6) < 100 and abs(peak.level + 12.04) < 0.1

            def user():  # who is sent the widget after each refresh
                for center in (100e6, 100.25e6):
                    widget = yield
                    while not shows_station(widget.state.frame, center):
                        yield
                    print("seen")
                    pane = widget.spectrum
                    screen.QTest.mouseDClick(pane, screen.Qt.MouseButton.LeftButton, pos=screen.at(pane, 0.75))
                widget.window().close()
                while True:
                    yield

            def watched_refresh(widget):
                refresh(widget)
                if not steps.gi_running:
                    steps.send(widget)

            steps = user()
            next(steps)
            refresh = AnalyzerWidget.refresh
            AnalyzerWidget.refresh = watched_refresh
            sys.argv = "osmocom_fft -F -f 100e6 -s 1e6 -a rtl_tcp=127.0.0.1:{listener.getsockname()[1]}".split()
            runpy.run_path(f"{{sys.prefix}}/bin/osmocom_fft", run_name="__main__")
        """
        assert script(source, XDG_CONFIG_HOME=tmp_path).count("seen") == 2
