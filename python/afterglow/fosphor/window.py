"""Gives the widget a Qt application and a window in scripts that have neither."""

import functools
import logging
import queue
import threading
from collections.abc import Callable

from ..core.exiting import at_exit
from ..ui.application import NO_DISPLAY, has_display, new_application
from ..ui.qt import QApplication, QObject, Qt, QWidget, Signal, delete, slot

_EXIT_SECONDS = 20.0  # at most; a window that is still being made takes seconds, and leaving it would crash

_lock = threading.Lock()
_log = logging.getLogger(__name__)
_own_application = functools.cache(new_application)


def application() -> QApplication:
    """The script's Qt application, or else one that is made now and kept."""
    existing = QApplication.instance()
    return existing if isinstance(existing, QApplication) else _own_application()


class _Opener(QObject):
    """Makes and shows widgets on the application's thread, for callers on any other."""

    asked = Signal(object)
    ended = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.moveToThread(application().thread())
        self.asked.connect(self._open, Qt.ConnectionType.QueuedConnection)  # type: ignore[call-arg]
        self.ended.connect(application().quit)

    @slot(object)
    def _open(self, make_widget: Callable[[], QWidget]) -> None:
        widget = make_widget()
        widget.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        widget.show()


def _run_application(started: "queue.SimpleQueue[_Opener]") -> None:
    """Runs a Qt application on this thread until the process exits. It puts its opener into `started`."""
    own = new_application()
    started.put(_Opener())
    own.exec()
    # Qt's objects must end on the thread that made them.
    for widget in [window for window in own.topLevelWidgets() if window.parent() is None]:
        delete(widget)
    delete(own)


@functools.cache
def _opener() -> _Opener:
    """The one opener: on the script's application if there is one, and else on a thread with its own."""
    if QApplication.instance():
        return _Opener()
    # The script's own thread is busy waiting for the flowgraph.
    started: queue.SimpleQueue[_Opener] = queue.SimpleQueue()
    thread = threading.Thread(target=_run_application, args=(started,), name="afterglow window", daemon=True)
    thread.start()
    opener = started.get()

    @at_exit
    def end() -> None:
        opener.ended.emit()
        thread.join(_EXIT_SECONDS)

    return opener


def open_alone(make_widget: Callable[[], QWidget]) -> None:
    """Shows a widget as a window, from any thread. With no display it logs an error, and the flowgraph runs on."""
    with _lock:
        if QApplication.instance() or has_display():
            _opener().asked.emit(make_widget)
        else:
            _log.error(NO_DISPLAY)
