"""Shows a display as the program's window."""

import signal
from collections.abc import Callable
from typing import Any

from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtWidgets import QApplication

from ..opencl import DeviceError
from ..ui.application import NO_DISPLAY, has_display, new_application, offscreen_application
from ..ui.widget import AnalyzerWidget

_SIZE = 1280, 800
_MOST_SECONDS = 2e6  # a Qt timer counts milliseconds in 31 bits


class Window:
    """Made before the analysis, so that bad input is refused before any kernels are built."""

    def __init__(self, duration: float | None = None, cure: str | None = None) -> None:
        """With no display, `cure` says what to do instead. Without one, the window is offscreen."""
        if duration is not None and not 0 < duration <= _MOST_SECONDS:
            raise ValueError(f"--duration must be above 0 and at most {_MOST_SECONDS:.0f} seconds, not {duration:g}")
        if cure and not has_display():
            raise ValueError(f"{NO_DISPLAY}; {cure}")
        self._duration = duration
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_EnableHighDpiScaling)
        self._application = QApplication.instance() or (new_application() if has_display() else offscreen_application())

    def widget_of(self, sink: Any) -> AnalyzerWidget:
        """In a flowgraph a display with no device carries on. Here it is all there is."""
        if problem := sink._worker.supervisor.problem:
            raise DeviceError(problem)
        widget: AnalyzerWidget = sink.widget()
        return widget

    def run(self, widget: AnalyzerWidget, start: Callable[[], object], stop: Callable[[], object]) -> None:
        widget.resize(*_SIZE)
        widget.show()
        widget.setFocus()
        if self._duration:
            QTimer.singleShot(round(1000 * self._duration), self._application.quit)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: QTimer.singleShot(0, self._application.quit))
        # Python handles signals only while it runs, and a minimised display runs nothing.
        heartbeat = QTimer()
        heartbeat.timeout.connect(lambda: None)
        heartbeat.start(250)
        start()
        self._application.exec()
        stop()

    def run_flowgraph(self, widget: AnalyzerWidget, flowgraph: Any) -> None:
        self.run(widget, flowgraph.start, flowgraph.stop)
        flowgraph.wait()
