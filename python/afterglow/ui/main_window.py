"""A display as a program's own window."""

import atexit
import gc
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import qt
from .application import has_display, new_application, offscreen_application
from .controls.opener import Opener
from .controls.welcome import Welcome
from .fitting import keep_fitted
from .link import DisplayLink
from .widget import AnalyzerWidget

_SIZE = 1280, 800
_HEARTBEAT_MILLISECONDS = 100  # so that Ctrl-C seems to act at once
_COLLECTING_MILLISECONDS = 300
_MAX_COLLECTIONS = 20

# Changes the source to a file, or to the demo for None. It also gets what the user has said of the file, by flag.
OpenSource = Callable[[Path | None, dict[str, Any]], DisplayLink]


@atexit.register
def _delete_windows() -> None:
    """Deletes the windows ahead of PyQt's own exit handler, which may crash if it has to delete a widget's children."""
    if isinstance(qt.QApplication.instance(), qt.QApplication):
        for window in [each for each in qt.QApplication.topLevelWidgets() if each.parent() is None]:
            with suppress(RuntimeError):  # it has gone with another
                qt.delete(window)


def _collect_until_gone(display: "weakref.ref[qt.QWidget]", attempts: int) -> None:
    """Frees a replaced display, on whose cycles its source's samples and radio hang.

    Qt lets go of it over several turns of the event loop, and Python's own collection might not come for minutes.
    """

    def collect() -> None:
        is_gone = display() is None
        gc.collect()  # also once after it has gone, for what only its end has set free
        if attempts and not is_gone:
            _collect_until_gone(display, attempts - 1)

    qt.QTimer.singleShot(_COLLECTING_MILLISECONDS, collect)


class Window:
    """Runs the event loop for one display at a time. Where there is no screen, it is offscreen."""

    def __init__(
        self, link: DisplayLink | None, open_source: OpenSource, time_limit: float | None = None, folder: Path = Path()
    ) -> None:
        """With no `link` it asks what to open. It closes after `time_limit` seconds, unless it has another source.

        File > Open… starts in `folder`.
        """
        self._open_source = open_source
        self._time_limit = time_limit
        self._closing = threading.Event()
        self._start: Callable[[], object] = lambda: None
        qt.scale_with_the_screen()
        self._application = qt.QApplication.instance() or (
            new_application() if has_display() else offscreen_application()
        )
        self._limit_timer = qt.QTimer()
        self._limit_timer.timeout.connect(self._application.quit)
        self._opener = Opener(self._change_source, folder)
        self.widget = self._new_display(link) if link else Welcome(self._opener)
        self._opener.attach(self.widget)

    def close(self) -> None:
        """Ends `run` soon. From any thread, or a signal's handler."""
        self._closing.set()

    def run(self, start: Callable[[], object], stop: Callable[[], object]) -> None:
        """Shows the window until it is closed. `start` and `stop` act on whichever source it has."""
        self._start = start
        self.widget.resize(*_SIZE)
        self.widget.show()
        self.widget.setFocus()
        if self._time_limit:
            self._limit_timer.start(round(1000 * self._time_limit))
        # Polled: Python handles signals only while it runs, and a minimised display runs nothing.
        heartbeat = qt.QTimer()
        heartbeat.timeout.connect(self._quit_if_closing)
        heartbeat.start(_HEARTBEAT_MILLISECONDS)
        start()
        self._application.exec()
        self._limit_timer.stop()
        stop()

    def _new_display(self, link: DisplayLink) -> qt.QWidget:
        link.opener = self._opener
        display = AnalyzerWidget(link)
        if link.traits.first_view:
            display.state.lookback.show(*link.traits.first_view)
            if link.fits_scale:
                keep_fitted(display.state)
        return display

    def _change_source(self, path: Path | None, description: dict[str, Any]) -> None:
        """A display is built for what its source can do, so a new one takes the old one's place on the screen."""
        link = self._open_source(path, description)
        self._limit_timer.stop()
        old = self.widget
        self.widget = self._new_display(link)
        self._opener.attach(self.widget)
        if isinstance(old, AnalyzerWidget) and isinstance(self.widget, AnalyzerWidget):
            self.widget.state.recording.folder = old.state.recording.folder
            old.state.listening.close()
            old.state.lookback.follow()  # which gives up its questions
        self.widget.setGeometry(old.geometry())
        self.widget.setWindowState(old.windowState())
        self.widget.show()
        self.widget.activateWindow()
        self.widget.setFocus()
        old.setEnabled(False)  # keys that were pressed during a slow opening are still on their way to it
        old.hide()
        old.deleteLater()
        _collect_until_gone(weakref.ref(old), _MAX_COLLECTIONS)
        self._start()

    def _quit_if_closing(self) -> None:
        if self._closing.is_set():
            self._application.quit()
