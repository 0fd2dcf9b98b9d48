"""The actions that open a window of their own. None of them stops the picture, so each goes on in a callback."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from ...core.checks import sentence
from ...core.files import write_whole
from ...formats.capture import pair_of
from ..box import Box
from ..lookback import NO_BOX
from ..qt import QFileDialog, QInputDialog, QLabel, QMessageBox, Qt, QWidget
from ..sound_commands import box_to_save
from ..state import DisplayState
from .actions import ACTIONS
from .file_actions import EXPORTS, LOADS
from .help_sheet import HelpSheet

_UsePath = Callable[[Path], None]  # an OSError or a ValueError from it is shown to the user


def run(name: str, state: DisplayState, display: QWidget) -> None:
    """Performs the action of that name, which has no `run` of its own in `ACTIONS`."""
    if name in LOADS:
        _load(name, state, display)
    elif name in EXPORTS:
        _export(name, state, display)
    elif name in ("save_box", "save_box_whole"):
        save_box(name, state, display)
    elif name == "open" and state.opener:
        state.opener.choose_file()
    elif name == "open_demo" and state.opener:
        state.opener.open_demo()
    elif name == "label_box":
        _label_box(state, display)
    elif name == "save_sound":
        _save_sound(name, state, display)
    elif name == "choose_directory":
        _choose_directory(name, display, lambda path: state.triggering.set_options(directory=path))
    elif name == "record_folder":
        _choose_directory(name, display, lambda path: setattr(state.recording, "folder", path))
    else:
        HelpSheet(state, display).show()


def warn(text: str, display: QWidget) -> None:
    """Shows a message until the user closes it."""
    _message_box(text, display).open()


def _load(name: str, state: DisplayState, display: QWidget) -> None:
    patterns, load = LOADS[name]
    dialog = _file_dialog(name, display, patterns)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda text: _use(lambda path: load(state, path), Path(text), display))
    dialog.open()


def _export(name: str, state: DisplayState, display: QWidget) -> None:
    export = EXPORTS[name]
    data = export.contents(state, display)  # before the file is chosen, so that it is what the user saw
    if data is None:
        state.notified.emit(export.if_nothing)
        return

    def write(path: Path) -> None:
        write_whole(path, data)
        state.notified.emit(f"Saved {path.name}")

    _ask_where_to_save(name, display, export.suffix, write, files_written=lambda path: [path])


def save_box(name: str, state: DisplayState, display: QWidget, part: Box | None = None) -> None:
    """Asks where to save the box's samples, or those of the `part` around it that the inspector shows."""
    lookback = state.lookback
    whole_band = name == "save_box_whole"
    try:
        lookback.box_saver(whole_band, part)  # so that what cannot be saved is refused before a name is typed
    except ValueError as error:
        text = f"{sentence(error)}."
        if lookback.box and lookback.past and lookback.past.advice:
            text += f"\n\n{lookback.past.advice}."
        warn(text, display)
        return

    def save(path: Path) -> None:
        lookback.save_box(path, whole_band, part)

    assert lookback.box
    center = (lookback.box.low + lookback.box.high) / 2
    suggestion = f"signal_{center / 1e3:.0f}kHz_{lookback.box.start * 1e3:.0f}ms.sigmf-meta"  # other tools trip on dots
    _ask_where_to_save(name, display, "sigmf-meta", save, pair_of, suggestion)


def _label_box(state: DisplayState, display: QWidget) -> None:
    box = state.lookback.box
    labeller = state.labeller
    if not (box and labeller):
        warn(f"{sentence(NO_BOX)}.", display)
        return

    def save(text: str) -> None:
        if text.strip():
            state.lookback.label_box(labeller, box, text.strip())

    dialog = QInputDialog(display)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("Label the box")
    dialog.setLabelText(f"The signal's label. {labeller.destination}")
    for question in dialog.findChildren(QLabel):
        question.setTextFormat(Qt.TextFormat.PlainText)  # a file's name might look like HTML
        question.setWordWrap(True)
    dialog.textValueSelected.connect(save)
    dialog.open()


def _save_sound(name: str, state: DisplayState, display: QWidget) -> None:
    try:
        box = box_to_save(state)
    except ValueError as error:
        warn(f"{sentence(error)}.", display)
        return

    def save(path: Path) -> None:
        state.listening.save(box, path)

    suggestion = f"sound_{(box.low + box.high) / 2e3:.0f}kHz_{box.start * 1e3:.0f}ms.wav"
    _ask_where_to_save(name, display, "wav", save, lambda path: [path], suggestion)


def _choose_directory(name: str, display: QWidget, use: _UsePath) -> None:
    dialog = _file_dialog(name, display, patterns=None)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.fileSelected.connect(lambda text: _use(use, Path(text), display))
    dialog.open()


def _ask_where_to_save(
    name: str,
    display: QWidget,
    suffix: str,
    save: _UsePath,
    files_written: Callable[[Path], Sequence[Path]],
    suggestion: str = "",
) -> None:
    """Lets the user choose a path, and asks before any of the `files_written` for that path is replaced."""

    def on_chosen(text: str) -> None:
        path = Path(text)
        replaced = [each for each in files_written(path) if os.path.isfile(each)]
        if replaced:
            _confirm_replacing(replaced, display, lambda: _use(save, path, display))
        else:
            _use(save, path, display)

    dialog = _file_dialog(name, display, f"*.{suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(suggestion)
    # Qt would ask only about the name that was typed, and a recording is two files.
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
    dialog.fileSelected.connect(on_chosen)
    dialog.open()


def _confirm_replacing(paths: list[Path], display: QWidget, go_on: Callable[[], None]) -> None:
    buttons = QMessageBox.StandardButton
    names = " and ".join(path.name for path in paths)
    box = _message_box(f"Replace {names}? What is there now will be lost.", display)
    box.setStandardButtons(buttons.Yes | buttons.No)
    box.setDefaultButton(buttons.No)
    box.button(buttons.Yes).clicked.connect(lambda: go_on())  # without the signal's argument
    box.open()


def _use(use: _UsePath, path: Path, display: QWidget) -> None:
    """Uses the path that the user chose, and shows what goes wrong."""
    try:
        use(path)
    except (OSError, ValueError) as error:
        warn(str(error), display)


def _file_dialog(name: str, display: QWidget, patterns: str | None) -> QFileDialog:
    """A dialog with the action's text as its title, which is yet to be opened."""
    name_filter = f"{patterns};;All files (*)" if patterns else ""
    dialog = QFileDialog(display, ACTIONS[name].text.rstrip("…"), filter=name_filter)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog


def _message_box(text: str, display: QWidget) -> QMessageBox:
    """A warning, which is yet to be opened."""
    box = QMessageBox(QMessageBox.Icon.Warning, "Afterglow", text, parent=display)
    box.setTextFormat(Qt.TextFormat.PlainText)  # a file's name might look like HTML
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box
