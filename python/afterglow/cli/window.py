"""Runs a flowgraph with its display as the program's window."""

import signal
from pathlib import Path
from typing import Any

from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtWidgets import QApplication

from ..blocks.qt_sink import qt_sink_c
from ..opencl import DeviceError
from ..ui import has_display

_SIZE = 1280, 800
_PICTURE_SECONDS = 6.0  # enough to fill the waterfall
_MOST_SECONDS = 2e6  # a Qt timer counts milliseconds in 31 bits


class Window:
    """Made before the blocks, so that bad input is refused before any kernels are built."""

    def __init__(self, duration: float | None, picture: Path | None) -> None:
        if duration is not None and not 0 < duration <= _MOST_SECONDS:
            raise ValueError(f"--duration must be above 0 and at most {_MOST_SECONDS:.0f} seconds, not {duration:g}")
        if picture and not picture.parent.is_dir():
            raise ValueError(f"--picture needs a folder that exists, and {picture.parent} does not")
        self._duration, self._picture = duration, picture
        arguments = ["afterglow"]
        if not has_display():
            if not picture:
                raise ValueError("there is no display to open a window on; pass --picture FILE.png to save one instead")
            arguments += ["-platform", "offscreen"]
            self._duration = duration or _PICTURE_SECONDS
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_EnableHighDpiScaling)
        self._application = QApplication(arguments)

    def run(self, flowgraph: Any, sink: qt_sink_c) -> None:
        if problem := sink._worker.supervisor.problem:
            raise DeviceError(problem)
        widget = sink.widget()
        widget.resize(*_SIZE)
        widget.show()
        if self._duration:
            QTimer.singleShot(round(1000 * self._duration), self._application.quit)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: QTimer.singleShot(0, self._application.quit))
        # Python handles signals only while it runs, and a minimised display runs nothing.
        heartbeat = QTimer()
        heartbeat.timeout.connect(lambda: None)
        heartbeat.start(250)

        flowgraph.start()
        self._application.exec()
        flowgraph.stop()
        flowgraph.wait()
        if self._picture:
            if not widget.grab().save(str(self._picture), None if self._picture.suffix else "PNG"):
                raise OSError(
                    f"could not write {self._picture}; it needs a writable folder and a name such as demo.png"
                )
            print(f"Saved the picture as {self._picture.resolve()}")
