"""Every command, with its menu and its key. The menus, the keyboard and the list of keys are all made from this."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ..look import Zoom
from ..settings import FFT_SIZES
from ..windows import WINDOWS
from . import theme
from .desk import Desk

_ZOOM, _PAN, _SPLIT, _CONTRAST = 1.5, 0.125, 0.05, 0.05


class Command(NamedTuple):
    menu: str  # "Menu" or "Menu/Submenu"; "" for a button, and "-" for none
    text: str
    key: str  # as Qt spells it
    run: Callable[[Desk], object] | None  # None for those that open a dialog, which the widget does
    checked: Callable[[Desk], object] | None = None


class _Place(NamedTuple):
    """Where a kind of value is kept: how to read one by name, and how to set it."""

    get: Callable[[Desk, str], Any]
    set: Callable[[Desk, str, Any], None]

    def choices(self, menu: str, name: str, texts: dict[Any, str]) -> dict[str, Command]:
        def command(value: Any) -> Command:
            return Command(
                menu, texts[value], "", lambda d: self.set(d, name, value), lambda d: self.get(d, name) == value
            )

        return {f"{name}={value}": command(value) for value in texts}

    def switch(self, menu: str, text: str, key: str, name: str) -> Command:
        return Command(menu, text, key, lambda d: self.set(d, name, not self.get(d, name)), lambda d: self.get(d, name))


_SETTING = _Place(lambda d, name: getattr(d.controls.settings, name), lambda d, name, value: d.change(**{name: value}))
_LOOK = _Place(lambda d, name: getattr(d.look, name), lambda d, name, value: d.arrange(**{name: value}))
_ARMING = _Place(lambda d, name: getattr(d.arming, name), lambda d, name, value: d.arming.set(**{name: value}))
_OPTION = _Place(lambda d, name: d.arming.options[name], lambda d, name, value: d.arming.set_option(name, value))


def _marker_kind(text: str, key: str, field: str) -> Command:
    return Command("Measure", text, key, lambda d: d.toggle_marker(field), lambda d: getattr(d.marker, field, False))


def _trace(name: str, key: int) -> Command:
    text = theme.TRACE_STYLES[name][0]
    return Command("View/Traces", text, str(key), lambda d: d.toggle_trace(name), lambda d: name in d.look.traces)


def _tool(text: str, key: str, tool: str) -> Command:
    return Command("Trigger", text, key, lambda d: d.arming.toggle_tool(tool), lambda d: d.arming.tool == tool)


def _seconds(*times: float) -> dict[float, str]:
    return {time: f"{time:g} s" if time < math.inf else "Infinite" for time in times}


_COLOURS = {
    "afterglow": "Afterglow",
    "viridis": "Viridis",
    "inferno": "Inferno",
    "cividis": "Cividis (colour-blind safe)",
}
_DIRECTIONS = {"down": "Falls", "up": "Rises", "left": "Runs sideways"}
_OVERLAPS: dict[Any, str] = {"auto": "Automatic", **{share: f"{100 * share:g}%" for share in (0, 0.5, 0.75, 0.9, 0.99)}}

COMMANDS = {
    "fit": Command("", "Auto", "R", Desk.fit_scale),
    "clear": Command("", "Clear", "C", lambda d: d.controls.clear()),
    "freeze": Command("", "Freeze", "Space", Desk.toggle_freeze, lambda d: d.frozen),
    "add_marker": Command("Measure", "Add a marker", "M", lambda d: d.add_marker(d.pointer)),
    "search_peak": Command("Measure", "Peak search", "P", Desk.search_peak),
    "next_peak": Command("Measure", "Next peak", "N", Desk.next_peak),
    "follows": _marker_kind("Follow the peak", "F", "follows"),
    "delta": _marker_kind("Delta to marker 1", "X", "delta"),
    "noise": _marker_kind("Noise marker", "O", "noise"),
    "select": Command("Measure", "Select the next marker", "K", lambda d: d.select(d.active + 1)),
    "remove_marker": Command("Measure", "Remove the marker", "Del", Desk.remove_marker),
    "mark_band": Command("Measure", "Mark a band", "B", Desk.toggle_marking, lambda d: d.marking_band),
    "zero_span": _LOOK.switch("Measure", "Band power against time", "T", "zero_span"),
    "remove_all": Command(
        "Measure", "Remove markers and band", "Backspace", lambda d: d.arrange(markers=(), band=None)
    ),
    **_LOOK.choices("Measure/Adjacent channel spacing", "spacing", {n: f"{n:g} × width" for n in (1, 1.25, 1.5, 2, 3)}),
    **_LOOK.choices(
        "Measure/Measured trace", "measured", {name: style[0] for name, style in theme.TRACE_STYLES.items()}
    ),
    "learn": Command("Trigger", "Learn a mask from max hold", "L", lambda d: d.arming.learn(d.frame)),
    **_ARMING.choices("Trigger/Margin for learning", "margin", {n: f"{n} dB" for n in (3, 6, 10, 15, 20)}),
    "draw_mask": _tool("Draw the mask", "G", "mask"),
    "load_mask": Command("Trigger", "Load a mask…", "", None),
    "save_mask": Command("Trigger", "Save the mask…", "", None),
    "draw_box": _tool("Draw a density box", "H", "box"),
    **_OPTION.choices(
        "Trigger/Share in the box", "share", {n: f"Over {100 * n:g}%" for n in (0.001, 0.01, 0.1, 0.25, 0.5, 0.9)}
    ),
    **_OPTION.choices("Trigger/Share counted over", "duration", _seconds(0.001, 0.01, 0.1, 1)),
    "disarm": Command("Trigger", "Remove the trigger", "U", lambda d: d.arming.arm(None)),
    "single_shot": _ARMING.switch("Trigger", "Single shot: freeze on an event", "Y", "single_shot"),
    "list_events": _ARMING.switch("Trigger", "List the events", "V", "lists_events"),
    **_OPTION.choices("Trigger/Holdoff", "holdoff", _seconds(0, 0.001, 0.01, 0.1, 1, 10)),
    "choose_directory": Command("Trigger", "Keep captures in…", "", None, lambda d: d.arming.options["directory"]),
    "no_directory": Command("Trigger", "Keep no captures", "", lambda d: d.arming.set_option("directory", None)),
    **_OPTION.choices("Trigger/Capture before", "pre", _seconds(0, 0.001, 0.01, 0.1, 1)),
    **_OPTION.choices("Trigger/Capture after", "post", _seconds(0.001, 0.005, 0.02, 0.1, 1)),
    **{name: _trace(name, key) for key, name in enumerate(theme.TRACE_STYLES, 1)},
    "raise": Command("View/Scale", "Move the picture up", "Up", lambda d: d.step_reference(-1)),
    "lower": Command("View/Scale", "Move the picture down", "Down", lambda d: d.step_reference(1)),
    "finer": Command("View/Scale", "Fewer dB per division", "Left", lambda d: d.step_division(-1)),
    "coarser": Command("View/Scale", "More dB per division", "Right", lambda d: d.step_division(1)),
    "narrower": Command("View/Zoom", "Zoom in", "S", lambda d: d.scale_zoom(1 / _ZOOM)),
    "wider": Command("View/Zoom", "Zoom out", "W", lambda d: d.scale_zoom(_ZOOM)),
    "left": Command("View/Zoom", "Pan left", "A", lambda d: d.pan(-_PAN)),
    "right": Command("View/Zoom", "Pan right", "D", lambda d: d.pan(_PAN)),
    "pane_narrower": Command("-", "", "", lambda d: d.scale_zoom(1 / _ZOOM, field="pane_zoom")),
    "pane_wider": Command("-", "", "", lambda d: d.scale_zoom(_ZOOM, field="pane_zoom")),
    "pane_left": Command("-", "", "", lambda d: d.pan(-_PAN, "pane_zoom")),
    "pane_right": Command("-", "", "", lambda d: d.pan(_PAN, "pane_zoom")),
    **_LOOK.choices("View/Colours", "colours", _COLOURS),
    "more_contrast": Command("View/Contrast", "More contrast", "]", lambda d: d.step_contrast(_CONTRAST, -_CONTRAST)),
    "less_contrast": Command("View/Contrast", "Less contrast", "[", lambda d: d.step_contrast(-_CONTRAST, _CONTRAST)),
    "brighter": Command("View/Contrast", "Brighter", ".", lambda d: d.step_contrast(-_CONTRAST, -_CONTRAST)),
    "darker": Command("View/Contrast", "Darker", ",", lambda d: d.step_contrast(_CONTRAST, _CONTRAST)),
    "plain_contrast": Command("View/Contrast", "Whole scale", "", lambda d: d.arrange(contrast=(0.0, 1.0))),
    **_LOOK.choices("View/Waterfall", "direction", _DIRECTIONS),
    "more_spectrum": Command("View/Waterfall", "Smaller waterfall", "Q", lambda d: d.move_split(_SPLIT)),
    "more_waterfall": Command("View/Waterfall", "Larger waterfall", "E", lambda d: d.move_split(-_SPLIT)),
    "zoom_pane": _LOOK.switch("View", "Zoom pane", "Z", "pane_shown"),
    "full_span": Command("View", "Full span", "0", lambda d: d.arrange(zoom=Zoom())),
    **_SETTING.choices("Setup/FFT size", "fft_size", {size: str(size) for size in FFT_SIZES}),
    **_SETTING.choices("Setup/Window", "window", {name: name.title() for name in WINDOWS}),
    **_SETTING.choices("Setup/Overlap", "overlap", _OVERLAPS),
    **_SETTING.choices("Setup/Persistence", "persistence", _seconds(0.1, 0.3, 1, 3, 10, math.inf)),
    **_SETTING.choices("Setup/Live averaging", "average_time", _seconds(0.01, 0.03, 0.1, 0.3, 1, 3)),
    **_SETTING.choices("Setup/Waterfall span", "waterfall_span", _seconds(0.01, 0.1, 1, 5, 20, 60, 600)),
    **_SETTING.choices("Setup/Waterfall detector", "waterfall_detector", {"peak": "Peak", "average": "Average"}),
    "export_png": Command("File", "Export the picture (PNG)…", "", None),
    "export_csv": Command("File", "Export the traces (CSV)…", "", None),
    "export_npz": Command("File", "Export the frame (npz)…", "", None),
    "save_view": Command("File", "Save the view…", "", None),
    "load_view": Command("File", "Load a view…", "", None),
    "help": Command("", "?", "?", None),
}

TIPS = {
    "fit": "Fit the scale to the signal",
    "clear": "Clear the holds, the average and the density",
    "freeze": "Hold the picture while the analysis goes on",
    "help": "List the keys",
}
MOUSE = {
    "Wheel": "Zoom",
    "Drag": "Pan, or move a marker or the mask",
    "Shift + drag": "Mark a band",
    "Ctrl + click": "Add a marker",
    "Double click": "Send the frequency",
}


def key_list() -> list[tuple[str, str]]:
    keys = [
        (command.key, TIPS.get(name) or command.text + " trace" * (name in theme.TRACE_STYLES))
        for name, command in COMMANDS.items()
        if command.key
    ]
    return [*MOUSE.items(), *keys]
