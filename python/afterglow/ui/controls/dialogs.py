"""The actions that open a window of their own. None of them stops the picture."""

import html
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ...core.checks import sentence
from ...core.files import write_whole
from ...formats.capture import pair_of
from ...formats.mask_csv import load_mask, mask_text
from ...frame import frame_of
from ...stages.detector.emission import Emission, listed
from ...stages.detector.emitters import Emitter
from ...stages.detector.files import as_csv
from ...stages.trigger.settings import MaskTrigger
from .. import comparing, export, report
from ..config import load_view, scale_of, view_settings, view_text
from ..qt import QFileDialog, QLabel, QMessageBox, Qt, QWidget
from ..reference import load_reference
from ..state import DisplayState
from .actions import ACTIONS, key_list

_SUFFIXES = {"export_png": "png", "export_csv": "csv", "export_npz": "npz", "save_view": "json", "load_view": "json"}
_SUFFIXES |= {"save_mask": "csv", "load_mask": "csv", "save_box": "sigmf-meta"}
_SUFFIXES |= dict.fromkeys(("export_emitters", "export_emissions", "load_reference", "load_correction"), "csv")
_SUFFIXES |= {"save_box_whole": "sigmf-meta"}


def run(name: str, state: DisplayState, widget: QWidget) -> None:
    if name == "help":
        _show_keys(widget)
    elif name == "load_view":
        _ask(name, widget, lambda path: _load(path, state))
    elif name == "load_mask":
        _ask(name, widget, lambda path: state.triggering.arm(state.triggering.with_mask(load_mask(path))))
    elif name == "load_reference":
        _ask(name, widget, lambda path: comparing.set_reference(state, load_reference(path, state.config.measured)))
    elif name == "load_correction":
        _ask(name, widget, lambda path: state.configure(correction=path))
    elif name in ("save_box", "save_box_whole"):
        _save_box(name, state, widget)
    elif name == "choose_directory":
        _ask(name, widget, lambda path: state.triggering.set_options(directory=path))
    elif (data := _contents(name, state, widget)) is None:
        state.notified.emit("There is no mask yet" if name == "save_mask" else "There is nothing to export yet")
    else:
        _ask(name, widget, lambda path: _write(path, data, state))


def _contents(name: str, state: DisplayState, widget: QWidget) -> bytes | None:
    """Taken before the file is chosen, so that it is what the user saw."""
    if name == "save_view":
        return view_text(state.config, state.settings).encode()
    if name == "save_mask":
        trigger = state.triggering.trigger
        return mask_text(trigger.mask).encode() if isinstance(trigger, MaskTrigger) else None
    if name in ("export_emitters", "export_emissions"):
        if not (emissions := sorted(listed(state.emissions.table()))):
            return None
        emitters = [emitter for emitter, _ in state.emissions.emitters(state.emissions.table())]
        return as_csv(Emitter, emitters) if name == "export_emitters" else as_csv(Emission, emissions)
    if not (state.frame and state.density):
        return None
    if name == "export_csv":
        return export.as_csv(state.frame)
    scale = scale_of(state.settings if name == "export_png" else state.density.settings)
    frame = frame_of(replace(state.update, settings=replace(state.update.settings, **scale), density=state.density))
    if name == "export_png":
        size = state.config.picture_size or (widget.width(), widget.height())
        return export.as_png(report.picture(state, size, state.config.picture_theme), frame, state.title)
    return export.as_npz(frame, state.title)


def _save_box(name: str, state: DisplayState, widget: QWidget) -> None:
    lookback, whole_band = state.lookback, name == "save_box_whole"
    try:
        lookback.box_saver(whole_band)
    except ValueError as error:
        advice = lookback.past.advice if lookback.past and lookback.box else ""
        _warn(f"{sentence(error)}." + f"\n\n{advice}." * bool(advice), widget)
    else:
        _ask(name, widget, lambda path: lookback.save_box(path, whole_band))


def _warn(text: str, widget: QWidget) -> None:
    box = QMessageBox(QMessageBox.Icon.Warning, "Afterglow", text, parent=widget)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def _ask(name: str, widget: QWidget, use: Callable[[Path], None]) -> None:
    """Lets the user choose a file for the action of that name, and then uses it."""

    def go_on(path: Path) -> None:
        try:
            use(path)
        except (OSError, ValueError) as error:
            _warn(str(error), widget)

    def chosen(text: str) -> None:
        path = Path(text)
        replaced = _replaced_files(name, path)
        if replaced:
            _confirm_replacing(replaced, widget, lambda: go_on(path))
        else:
            go_on(path)

    suffix = _SUFFIXES.get(name)
    dialog = QFileDialog(widget, ACTIONS[name].text.rstrip("…"), filter=f"*.{suffix};;All files (*)")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if suffix is None:
        dialog.setNameFilter("")
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    elif name.startswith("load"):
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    else:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)
        # Qt would ask only about the name that was typed, and a recording is two files.
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
    dialog.fileSelected.connect(chosen)
    dialog.open()


def _replaced_files(name: str, path: Path) -> list[Path]:
    """The files that exist, and that the action of that name would write."""
    if not name.startswith(("save", "export")):
        return []
    written = pair_of(path) if name.startswith("save_box") else (path,)
    return [each for each in written if os.path.isfile(each)]


def _confirm_replacing(paths: list[Path], widget: QWidget, go_on: Callable[[], None]) -> None:
    buttons = QMessageBox.StandardButton
    names = " and ".join(path.name for path in paths)
    text = f"Replace {names}? What is there now will be lost."
    box = QMessageBox(QMessageBox.Icon.Warning, "Afterglow", text, buttons.Yes | buttons.No, widget)
    box.setDefaultButton(buttons.No)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.button(buttons.Yes).clicked.connect(lambda: go_on())
    box.open()


def _write(path: Path, data: bytes, state: DisplayState) -> None:
    write_whole(path, data)
    state.notified.emit(f"Saved {path.name}")


def _load(path: Path, state: DisplayState) -> None:
    config, settings = load_view(path)
    settings = view_settings(settings, vars(state.settings))
    is_own = state.has_samples and not state.is_read_only()
    state.configure(**(settings if is_own else scale_of(replace(state.settings, **settings))))
    state.config, state.steps = config, []
    state.choose_input(state.input)
    state.notified.emit(f"Loaded {path.name}")


def _show_keys(widget: QWidget) -> None:
    cells = [f"<th align=right>  {html.escape(key)}  </th><td>{html.escape(text)}</td>" for key, text in key_list()]
    height = -(-len(cells) // 2)
    rows = "".join(f"<tr>{''.join(cells[row::height])}</tr>" for row in range(height))
    sheet = _KeyHelp(f"<table cellspacing=0 cellpadding=1 style='white-space:pre'>{rows}</table>", widget)
    sheet.setWindowFlags(Qt.WindowType.Popup)
    sheet.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    sheet.adjustSize()
    sheet.move(widget.mapToGlobal(widget.rect().center()) - sheet.rect().center())
    sheet.show()


class _KeyHelp(QLabel):
    """Any key or click closes it."""

    def keyPressEvent(self, event: object) -> None:
        self.close()

    mousePressEvent = keyPressEvent  # type: ignore[assignment]
