"""Opening another source in the program's window: by a dialog, or by dropping a file on it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...core.checks import sentence
from .. import qt
from .dialogs import warn
from .raw_file_form import RawFileForm

# How an error ends if flags that describe the samples would mend it. The form takes their place.
_ASKS_FOR_FLAGS = re.compile(r"; (if it holds nothing but samples, )?pass (a true )?--(format|sample-rate).*")
_NOTICE_MILLISECONDS = 100  # for the screen to lose the dialog and show the notice, before opening holds up all drawing


class Opener(qt.QObject):
    """Asks which source to open, and shows what goes wrong."""

    _window: qt.QWidget

    def __init__(self, change_source: Callable[[Path | None, dict[str, Any]], None], folder: Path) -> None:
        """`change_source` takes a file, or None for the demo, and values of the flags that describe the file.

        The dialog starts in `folder`, and later in that of the last file.
        """
        super().__init__()
        self._change_source = change_source
        self._folder = folder
        self._is_opening = False

    def attach(self, window: qt.QWidget) -> None:
        """Makes that the window on which files are dropped, and over which dialogs open."""
        self._window = window
        window.setAcceptDrops(True)
        window.installEventFilter(self)

    def choose_file(self) -> None:
        if self._is_opening:
            return
        dialog = qt.QFileDialog(self._window, "Open a recording, a sweep log or a history file")
        dialog.setDirectory(str(self._folder.absolute()))
        dialog.setAttribute(qt.Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(qt.QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(lambda text: self._open_soon(Path(text), {}))
        dialog.open()

    def open_demo(self) -> None:
        self._open_soon(None, {})

    def eventFilter(self, watched: qt.QObject | None, event: Any) -> bool:
        if event.type() not in (qt.QEvent.Type.DragEnter, qt.QEvent.Type.Drop):
            return False
        # Of several, the first is taken. They are mostly the two halves of a SigMF pair.
        files = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        if not files:
            return False
        event.setDropAction(qt.Qt.DropAction.CopyAction)  # after a move, a file manager would delete the file
        event.accept()
        if event.type() == qt.QEvent.Type.Drop:
            self._open_soon(Path(files[0]), {})
        return True

    def _open_soon(self, path: Path | None, description: dict[str, Any]) -> None:
        """Says what is being opened. Then it waits for the menu, dialog or drop to end, whose window is about to go."""
        if self._is_opening:
            return
        self._is_opening = True
        if path:
            self._folder = path.parent
        notice = _cover(self._window, f"Opening {path.name if path else 'the demo'}…")
        qt.QTimer.singleShot(_NOTICE_MILLISECONDS, lambda: self._open(path, description, notice))

    def _open(self, path: Path | None, description: dict[str, Any], notice: qt.QLabel) -> None:
        qt.QApplication.setOverrideCursor(qt.Qt.CursorShape.WaitCursor)
        try:
            self._change_source(path, description)
        except (OSError, ValueError, RuntimeError) as error:  # the last is a device's
            self._show_error(str(error), path)
        finally:
            qt.QApplication.restoreOverrideCursor()
            notice.close()
            self._is_opening = False

    def _show_error(self, error: str, path: Path | None) -> None:
        """Asks for what the error says is missing of a file, or else shows the error."""
        advice = _ASKS_FOR_FLAGS.search(error)
        if not advice:
            warn(error if path else sentence(error), self._window)  # a file's error begins with its name
            return
        form = RawFileForm(
            f"{error[: advice.start()]}.",
            self._window,
            use=lambda description: self._open_soon(path, description),
            needs_format="--format" in advice.group(),
            needs_rate="--sample-rate" in advice.group(),
        )
        form.open()


def _cover(window: qt.QWidget, text: str) -> qt.QLabel:
    """Covers a window with a notice, until that is closed."""
    notice = qt.QLabel(window)
    notice.setObjectName("said")
    notice.setAttribute(qt.Qt.WidgetAttribute.WA_DeleteOnClose)
    notice.setTextFormat(qt.Qt.TextFormat.PlainText)  # a file's name might look like HTML
    notice.setText(text)
    notice.setAlignment(qt.Qt.AlignmentFlag.AlignCenter)
    notice.setGeometry(window.rect())
    notice.show()
    return notice
