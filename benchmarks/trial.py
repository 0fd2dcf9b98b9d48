"""Runs one flowgraph for a few seconds, and prints what it reached as JSON. `flowgraphs.py` gives each a process."""

import argparse
import json
import os
import time

from harness import noise

# isort: split
from gnuradio import afterglow, blocks, gr
from PyQt5 import sip
from PyQt5.QtCore import QEvent, QObject, QTimer
from PyQt5.QtWidgets import QApplication, QVBoxLayout, QWidget


def make_sinks(options):
    """The blocks to connect, and their widgets."""
    if options.sink == "null":
        return [blocks.null_sink(gr.sizeof_gr_complex)], []
    if options.sink == "sink_c":
        return [afterglow.sink_c(options.rate, overlap=options.overlap, **{"rewind": 10} if options.rewind else {})], []
    if options.sink == "qt_sink_c":
        sink = afterglow.qt_sink_c(options.rate, overlap=options.overlap)
        if options.measuring:
            from gnuradio.afterglow.ui.config import Marker  # elsewhere in other releases

            markers = (
                Marker(0, follows=True),
                Marker(0.1 * options.rate, delta=True),
                Marker(0.2 * options.rate, noise=True),
            )
            sink.widget().state.set_config(markers=markers, band=(-0.1 * options.rate, 0.1 * options.rate))
        return [sink], [sink.widget()]
    from gnuradio import qtgui  # gr-fosphor needs it first, too

    if options.sink == "fosphor":
        from gnuradio import fosphor

        sink = fosphor.qt_sink_c()
        return [sink], [sip.wrapinstance(sink.pyqwidget(), QWidget)]
    sinks = [make(1024, 5, 0, options.rate, "", 1, None) for make in (qtgui.freq_sink_c, qtgui.waterfall_sink_c)]
    for sink in sinks:
        sink.set_update_time(1 / 60)
    return sinks, [sip.wrapinstance(sink.qwidget(), QWidget) for sink in sinks]


class PaintCounter(QObject):
    count = 0

    def eventFilter(self, watched, event):
        self.count += event.type() == QEvent.Type.Paint
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sink", choices=["null", "sink_c", "qt_sink_c", "fosphor", "qtgui"])
    parser.add_argument("--rate", type=float, default=200e6)
    parser.add_argument("--overlap", type=lambda text: text if text == "auto" else float(text), default=0)
    parser.add_argument("--throttle", action="store_true")
    parser.add_argument("--measuring", action="store_true", help="with three markers and a band")
    parser.add_argument("--hidden", action="store_true", help="hide the window once it has been shown")
    parser.add_argument("--rewind", action="store_true", help="a sink_c keeps 10 s of samples")
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 800))
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()

    application, flowgraph = QApplication([]), gr.top_block()
    source = blocks.vector_source_c(noise(2**18).tolist(), True)
    if options.throttle:
        flowgraph.connect(source, throttle := blocks.throttle(gr.sizeof_gr_complex, options.rate))
        source = throttle
    elif options.sink == "null":
        source.set_min_output_buffer(2**21)  # as large as the sinks make it
    sinks, widgets = make_sinks(options)
    for sink in sinks:
        flowgraph.connect(source, sink)

    window, paints = QWidget(), PaintCounter()
    if widgets:
        column = QVBoxLayout(window)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in widgets:
            column.addWidget(widget)
        window.setFixedSize(*options.size)
        window.show()
        if options.hidden:
            QTimer.singleShot(500, window.hide)
    if options.sink == "qt_sink_c":
        widgets[0].spectrum.installEventFilter(paints)

    def counters():
        return time.perf_counter(), sinks[0].nitems_read(0), time.process_time(), paints.count

    def begin():
        if sinks[0].nitems_read(0) <= 10 * options.rate * options.rewind:  # still building, or touching new memory
            QTimer.singleShot(200, begin)
            return
        before = counters()
        QTimer.singleShot(round(1000 * options.seconds), lambda: end(before))

    def end(before):
        seconds, samples, busy, frames = (b - a for a, b in zip(before, counters(), strict=True))
        figures = {"MS/s": samples / seconds / 1e6, "cores": busy / seconds, "frames/s": frames / seconds}
        print(json.dumps(figures), flush=True)
        os._exit(0)  # gr-fosphor may not stop once the event loop has

    flowgraph.start()
    QTimer.singleShot(1000, begin)
    application.exec()


if __name__ == "__main__":
    main()
