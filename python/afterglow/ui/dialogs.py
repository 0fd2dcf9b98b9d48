"""The commands that open a window of their own. None of them stops the picture."""

import html
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QFileDialog, QLabel, QMessageBox, QWidget

from ..files import write_whole
from ..frame import Frame
from ..look import load_view, scale_of, view_text
from ..settings import Settings
from ..triggers.kinds import MaskTrigger
from ..triggers.mask_file import load_mask, mask_text
from . import export
from .commands import COMMANDS, key_list
from .desk import Desk

_SUFFIXES = {"export_png": "png", "export_csv": "csv", "export_npz": "npz", "save_view": "json", "load_view": "json"}
_SUFFIXES |= {"save_mask": "csv", "load_mask": "csv"}


def run(name: str, desk: Desk, widget: QWidget) -> None:
    if name == "help":
        _show_keys(widget)
    elif name == "load_view":
        _ask(name, widget, lambda path: _load(path, desk))
    elif name == "load_mask":
        _ask(name, widget, lambda path: desk.arming.arm(desk.arming.with_mask(load_mask(path))))
    elif name == "choose_directory":
        _ask(name, widget, lambda path: desk.arming.set_option("directory", path))
    elif (data := _contents(name, desk, widget)) is None:
        desk.said.emit("There is no mask yet" if name == "save_mask" else "There is nothing to export yet")
    else:
        _ask(name, widget, lambda path: _write(path, data, desk))


def _contents(name: str, desk: Desk, widget: QWidget) -> bytes | None:
    """Taken before the file is chosen, so that it is what the user saw."""
    if name == "save_view":
        return view_text(desk.look, desk.controls.settings).encode()
    if name == "save_mask":
        trigger = desk.arming.trigger
        return mask_text(trigger.mask).encode() if isinstance(trigger, MaskTrigger) else None
    if not (desk.frame and desk.density_frame):
        return None

    def with_scale(frame: Frame, settings: Settings) -> Frame:
        return replace(frame, settings=replace(frame.settings, **scale_of(settings)))

    if name == "export_png":
        return export.as_png(widget.grab().toImage(), with_scale(desk.frame, desk.controls.settings), desk.title)
    if name == "export_csv":
        return export.as_csv(desk.frame)
    shown = desk.density_frame
    return export.as_npz(replace(with_scale(desk.frame, shown.settings), _cells=shown._cells), desk.title)


def _ask(name: str, widget: QWidget, use: Callable[[Path], None]) -> None:
    def chosen(path: str) -> None:
        try:
            use(Path(path))
        except (OSError, ValueError) as error:
            box = QMessageBox(QMessageBox.Icon.Warning, "Afterglow", str(error), parent=widget)
            box.setTextFormat(Qt.TextFormat.PlainText)
            box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            box.open()

    suffix = _SUFFIXES.get(name)
    dialog = QFileDialog(widget, COMMANDS[name].text.rstrip("…"), filter=f"*.{suffix};;All files (*)")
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
    dialog.fileSelected.connect(chosen)
    dialog.open()


def _write(path: Path, data: bytes, desk: Desk) -> None:
    write_whole(path, data)
    desk.said.emit(f"Saved {path.name}")


def _load(path: Path, desk: Desk) -> None:
    desk.look, scale = load_view(path)
    desk.change(**scale)
    desk.said.emit(f"Loaded {path.name}")


def _show_keys(widget: QWidget) -> None:
    cells = [f"<th align=right>  {html.escape(key)}  </th><td>{html.escape(text)}</td>" for key, text in key_list()]
    height = -(-len(cells) // 2)
    rows = "".join(f"<tr>{''.join(cells[row::height])}</tr>" for row in range(height))
    sheet = _Sheet(f"<table cellspacing=0 cellpadding=1 style='white-space:pre'>{rows}</table>", widget)
    sheet.setWindowFlags(Qt.WindowType.Popup)
    sheet.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    sheet.adjustSize()
    sheet.move(widget.mapToGlobal(widget.rect().center()) - sheet.rect().center())
    sheet.show()


class _Sheet(QLabel):
    """Any key or click closes it."""

    def keyPressEvent(self, event: object) -> None:
        self.close()

    def mousePressEvent(self, event: object) -> None:
        self.close()
