"""What the menus' actions load from a file or export to one. `dialogs.py` asks the user which file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...core.settings import Settings
from ...formats.points import load_mask
from ...frame import Frame, frame_of
from .. import comparing, export, report
from ..config import scale_of
from ..qt import QWidget
from ..reference_file import load_reference
from ..state import DisplayState
from ..view_file import load_view, view_settings, view_text


class Load(NamedTuple):
    """An action that reads a file."""

    patterns: str  # of the names that its dialog lists at first
    load: Callable[[DisplayState, Path], None]  # raises OSError or ValueError for a file that cannot be used


class Export(NamedTuple):
    """An action that writes a file."""

    suffix: str
    contents: Callable[[DisplayState, QWidget], bytes | None]  # gets the display too; None if there is nothing yet
    if_nothing: str = "There is nothing to export yet"


def _load_view(state: DisplayState, path: Path) -> None:
    config, saved = load_view(path)
    settings = view_settings(saved, vars(state.settings))
    may_change_analysis = state.has_samples and not state.is_read_only()
    if not may_change_analysis:
        settings = scale_of(replace(state.settings, **settings))
    state.configure(**settings)
    state.config = config
    state.steps.clear()
    state.choose_input(state.input)
    state.notified.emit(f"Loaded {path.name}")


def _load_mask(state: DisplayState, path: Path) -> None:
    state.triggering.arm(state.triggering.with_mask(load_mask(path)))


def _load_reference(state: DisplayState, path: Path) -> None:
    comparing.set_reference(state, load_reference(path, state.config.measured))


def _load_correction(state: DisplayState, path: Path) -> None:
    state.configure(correction=path)


def _load_response(state: DisplayState, path: Path) -> None:
    state.configure(response=path)


def _view(state: DisplayState, display: QWidget) -> bytes:
    return view_text(state.config, state.settings).encode()


def _mask(state: DisplayState, display: QWidget) -> bytes | None:
    return state.triggering.mask_text().encode() or None


def _emissions(state: DisplayState, display: QWidget) -> bytes | None:
    return state.emissions.emissions_csv()


def _emitters(state: DisplayState, display: QWidget) -> bytes | None:
    return state.emissions.emitters_csv()


def _traces(state: DisplayState, display: QWidget) -> bytes | None:
    return export.as_csv(state.frame) if state.frame and state.density else None


def _picture(state: DisplayState, display: QWidget) -> bytes | None:
    if not (state.frame and state.density):
        return None
    frame = _whole_frame(state, scaled_as=state.settings)  # as the picture is
    size = state.config.picture_size or (display.width(), display.height())
    return export.as_png(report.picture(state, size, state.config.picture_theme), frame, state.title)


def _arrays(state: DisplayState, display: QWidget) -> bytes | None:
    if not (state.frame and state.density):
        return None
    frame = _whole_frame(state, scaled_as=state.density.settings)  # as the density's rows were counted
    return export.as_npz(frame, state.title)


def _whole_frame(state: DisplayState, scaled_as: Settings) -> Frame:
    """The frame on show with its density, and with the level axis of those settings."""
    settings = replace(state.update.settings, **scale_of(scaled_as))
    return frame_of(replace(state.update, settings=settings, density=state.density))


# By the action's name.
LOADS = {
    "load_view": Load("*.json", _load_view),
    "load_mask": Load("*.csv", _load_mask),
    "load_reference": Load("*.csv", _load_reference),
    "load_correction": Load("*.csv", _load_correction),
    "load_response": Load("*.csv *.s2p", _load_response),
}
EXPORTS = {
    "save_view": Export("json", _view),
    "save_mask": Export("csv", _mask, if_nothing="There is no mask yet"),
    "export_emissions": Export("csv", _emissions),
    "export_emitters": Export("csv", _emitters),
    "export_csv": Export("csv", _traces),
    "export_png": Export("png", _picture),
    "export_npz": Export("npz", _arrays),
}
