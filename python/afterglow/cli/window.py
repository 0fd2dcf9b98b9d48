"""Shows a session, a history file or a sensor as the program's window."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..runtime.file_archive import FileArchive
from ..runtime.session import Session
from ..runtime.stages import SessionSettings
from ..ui.application import NO_DISPLAY, has_display, new_application, offscreen_application
from ..ui.config import DisplayConfig
from ..ui.link import DisplayLink
from ..ui.qt import QApplication, QTimer, scale_with_the_screen
from ..ui.widget import AnalyzerWidget
from .signals import on_first_signal

if TYPE_CHECKING:
    from ..remote.display import RemoteDisplay

_SIZE = 1280, 800
_MAX_SECONDS = 2e6  # a Qt timer counts milliseconds in 31 bits


def require_display(advice: str) -> None:
    if not has_display():
        raise ValueError(f"{NO_DISPLAY}; {advice}")


class Window:
    def __init__(
        self,
        source: "SessionSettings | FileArchive | RemoteDisplay",
        config: DisplayConfig,
        title: str,
        duration: float | None,
        advice: str | None,
    ) -> None:
        """With no display, `advice` says what to do instead. Without any, the window is offscreen."""
        if duration is not None and not 0 < duration <= _MAX_SECONDS:
            raise ValueError(f"--duration must be above 0 and at most {_MAX_SECONDS:.0f} seconds, not {duration:g}")
        if advice:
            require_display(advice)
        self._duration = duration
        scale_with_the_screen()
        self._application = QApplication.instance() or (new_application() if has_display() else offscreen_application())
        if not isinstance(source, SessionSettings):
            link, update = DisplayLink(source, config, title, past=source), source.update()
        else:
            self.session = Session(source, real_time=True, collected=False).open()
            link, update = DisplayLink(self.session, config, title, past=self.session.archive), self.session.update()
        link.frames.put(update)
        self.widget = AnalyzerWidget(link)

    def run(self, start: Callable[[], object], stop: Callable[[], object]) -> None:
        """`start` and `stop` are the source's."""
        self.widget.resize(*_SIZE)
        self.widget.show()
        self.widget.setFocus()
        if self._duration:
            QTimer.singleShot(round(1000 * self._duration), self._application.quit)
        # Polled: Python handles signals only while it runs, and a minimised display runs nothing.
        stopping, heartbeat = threading.Event(), QTimer()
        heartbeat.timeout.connect(lambda: stopping.is_set() and self._application.quit())
        heartbeat.start(100)
        with on_first_signal(stopping.set):
            start()
            self._application.exec()
            stop()
