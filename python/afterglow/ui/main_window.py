"""A display as a program's own window."""

import threading
from collections.abc import Callable

from .application import has_display, new_application, offscreen_application
from .link import DisplayLink
from .qt import QApplication, QTimer, scale_with_the_screen
from .scale import keep_fitted
from .widget import AnalyzerWidget

_SIZE = 1280, 800
_HEARTBEAT_MILLISECONDS = 100  # so that Ctrl-C seems to act at once


class Window:
    """Runs the event loop for one display. Where there is no screen, it is offscreen."""

    def __init__(self, link: DisplayLink, time_limit: float | None = None, fits_scale: bool = False) -> None:
        """The window closes after `time_limit` seconds. With `fits_scale`, the scale follows a file's first view."""
        self._time_limit = time_limit
        self._closing = threading.Event()
        scale_with_the_screen()
        self._application = QApplication.instance() or (new_application() if has_display() else offscreen_application())
        self.widget = AnalyzerWidget(link)
        if link.traits.first_view:
            self.widget.state.lookback.show(*link.traits.first_view)
            if fits_scale:
                keep_fitted(self.widget.state)

    def close(self) -> None:
        """Ends `run` soon. From any thread, or a signal's handler."""
        self._closing.set()

    def run(self, start: Callable[[], object], stop: Callable[[], object]) -> None:
        """Shows the window until it is closed. `start` and `stop` are the source's."""
        self.widget.resize(*_SIZE)
        self.widget.show()
        self.widget.setFocus()
        if self._time_limit:
            QTimer.singleShot(round(1000 * self._time_limit), self._application.quit)
        # Polled: Python handles signals only while it runs, and a minimised display runs nothing.
        heartbeat = QTimer()
        heartbeat.timeout.connect(self._quit_if_closing)
        heartbeat.start(_HEARTBEAT_MILLISECONDS)
        start()
        self._application.exec()
        stop()

    def _quit_if_closing(self) -> None:
        if self._closing.is_set():
            self._application.quit()
