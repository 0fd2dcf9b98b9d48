"""Makes the QApplication, for programs that have none."""

import logging
import os
import sys

from .qt import QApplication, QFontMetrics, QtMsgType, qInstallMessageHandler

NO_DISPLAY = "there is no display to open a window on"
_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")

_log = logging.getLogger(__name__)


def has_display() -> bool:
    """Whether there is a screen. Without one, making a QApplication aborts the process."""
    return sys.platform in ("win32", "darwin") or any(os.environ.get(name) for name in _VARIABLES)


def new_application() -> QApplication:
    """Makes one on the screen. If Qt cannot open that, the process ends with one line, and no core dump."""
    if not has_display():
        raise RuntimeError(NO_DISPLAY)
    remarks: list[str] = []

    def on_message(kind: QtMsgType, _: object, text: str | None) -> None:
        remarks.append(str(text).partition("\n")[0])
        if kind == QtMsgType.QtFatalMsg:
            print(f"afterglow: Qt cannot open a window: {remarks[0]}", file=sys.stderr, flush=True)
            os._exit(1)

    # Qt 5 goes by the kind of session, and would try X even where there is none.
    only_wayland = [name for name in _VARIABLES if os.environ.get(name)] == ["WAYLAND_DISPLAY"]
    before = qInstallMessageHandler(on_message)
    try:
        return QApplication(["afterglow", "-platform", "wayland"] if only_wayland else ["afterglow"])
    finally:
        qInstallMessageHandler(before)


def offscreen_application() -> QApplication:
    """The one there is, or else a new one that needs no screen."""
    existing = QApplication.instance()
    if isinstance(existing, QApplication):
        return existing
    qInstallMessageHandler(lambda *_: None)  # the offscreen platform remarks on what it lacks
    if sys.platform == "win32":  # where that platform looks for fonts only in Qt's own folder, which has none
        os.environ.setdefault("QT_QPA_FONTDIR", os.path.join(os.environ.get("WINDIR", "C:\\Windows"), "Fonts"))
    application = QApplication(["afterglow", "-platform", "offscreen"])
    if not QFontMetrics(application.font()).inFont("0"):  # as on a bare server
        _log.warning("no font is installed, so pictures have no labels; install one, such as fonts-dejavu-core")
    return application
