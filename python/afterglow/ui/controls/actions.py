"""Every action, with its menu and its key. The menus, the keyboard and the help are all made from this."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...core.settings import FFT_SIZES, MAX_INPUTS
from ...core.windows import WINDOWS
from .. import boxing, comparing, fitting, markers, scale, sound_commands, span, theme
from ..config import COLOURS
from ..state import DisplayState

# What one press of a key does.
_ZOOM = 1.5  # times the span
_PANE_ZOOM = 2.0  # times the zoom pane's, as in gr-fosphor
_TIME_ZOOM = 2.0  # times the time in view
_PAN = 0.125  # of the span
_PAGE = 0.8  # of the time in view, so that something of the last page stays
_SPLIT = 0.05  # of the height
_CONTRAST = 0.05  # of the scale
NO_MENU = "-"


class Action(NamedTuple):
    """Something that a user can do by a menu, a button or a key."""

    menu: str  # "Menu" or "Menu/Submenu"; "" for a button, and NO_MENU for one that is in none
    text: str
    key: str  # as Qt spells it
    run: Callable[[DisplayState], object] | None  # None for those that open a dialog, which the widget does
    checked: Callable[[DisplayState], object] | None = None
    applies: Callable[[DisplayState], bool] = lambda _: True  # if not, it is in no menu
    offered: Callable[[DisplayState], object] = lambda _: False  # whether a right click's menu has it
    group: str = ""  # filled in from _GROUPS


class _Binding(NamedTuple):
    """Where a kind of value is kept, and the function that takes new ones as keywords."""

    values: Callable[[DisplayState], Mapping[str, Any]]
    setter: Callable[[DisplayState], Callable[..., None]]

    def choice(self, menu: str, text: str, name: str, value: Any) -> Action:
        values, setter = self
        return Action(menu, text, "", lambda s: setter(s)(**{name: value}), lambda s: values(s)[name] == value)

    def choices(self, menu: str, name: str, texts: dict[Any, str]) -> dict[str, Action]:
        return {f"{name}={value}": self.choice(menu, text, name, value) for value, text in texts.items()}

    def switch(self, menu: str, text: str, key: str, name: str) -> Action:
        values, setter = self
        return Action(menu, text, key, lambda s: setter(s)(**{name: not values(s)[name]}), lambda s: values(s)[name])


_SETTING = _Binding(lambda s: vars(s.settings), lambda s: s.configure)
_CONFIG = _Binding(lambda s: vars(s.config), lambda s: s.set_config)
_TRIGGERING = _Binding(lambda s: vars(s.triggering), lambda s: s.triggering.set)
_OPTION = _Binding(lambda s: s.triggering.options, lambda s: s.triggering.set_options)
_DETECTOR = _Binding(lambda s: vars(s.emissions.detector), lambda s: s.emissions.set_options)


def _has_past(state: DisplayState) -> bool:
    return state.lookback.past is not None


def _can_open(state: DisplayState) -> bool:
    return state.opener is not None


def _can_label(state: DisplayState) -> bool:
    return state.labeller is not None


def _can_record(state: DisplayState) -> bool:
    return state.recording.is_possible


def _has_samples(state: DisplayState) -> bool:
    return _has_past(state) and state.has_samples and not state.settings.spectrum_rate


def _is_stream(state: DisplayState) -> bool:
    return _has_samples(state) and state.lookback.has_now


def _has_marks(state: DisplayState) -> bool:
    return bool(state.config.markers or state.config.band or state.lookback.box)


def _on_box(state: DisplayState) -> bool:
    """Whether the right click was on a signal or on the box. Either way `state.lookback.box` is what it hit."""
    return state.click.is_on_box


def _at_click(text: str, run: Callable[[DisplayState, float], None]) -> Action:
    """An action that every right click offers, and that takes its frequency."""
    return Action(NO_MENU, text, "", lambda s: run(s, s.click.frequency), offered=lambda _: True)


def _tab(menu: str, text: str, key: str, tab: str) -> Action:
    """An action that shows or hides a tab of the panel."""
    return Action(menu, text, key, lambda s: s.toggle_tab(tab), lambda s: s.tab == tab)


def _marker_kind(text: str, key: str, field: str) -> Action:
    return Action(
        "Measure/Marker",
        text,
        key,
        lambda s: markers.toggle_marker(s, field),
        lambda s: getattr(s.marker, field, False),
    )


def _trace(name: str, key: int) -> Action:
    text = theme.TRACE_NAMES[name]
    return Action("View/Traces", text, str(key), lambda s: s.toggle_trace(name), lambda s: name in s.config.traces)


def _tool(text: str, key: str, tool: str) -> Action:
    return Action("Trigger", text, key, lambda s: s.triggering.toggle_tool(tool), lambda s: s.triggering.tool == tool)


def _input(number: int) -> Action:
    """Shows that input. The toolbar gives it the input's label."""
    return Action(
        "View/Input",
        "",
        "",
        run=lambda s: s.choose_input(number),
        checked=lambda s: s.input == number,
        applies=lambda s: len(s.inputs) > max(1, number),
    )


def _keep(trace: str) -> Action:
    return Action(
        "Measure/Reference/Keep another trace",
        theme.TRACE_NAMES[trace],
        "",
        lambda s: comparing.keep_reference(s, trace),
    )


def _reference_mode(text: str, key: str, mode: str, otherwise: str) -> Action:
    def is_on(state: DisplayState) -> bool:
        return bool(state.config.reference) and state.config.reference_mode == mode

    return Action(
        "Measure/Reference", text, key, lambda s: comparing.set_mode(s, otherwise if is_on(s) else mode), is_on
    )


def _rewind(seconds: float) -> Action:
    action = _SETTING.choice("Setup/Samples kept (rewind)", f"{seconds:g} s" if seconds else "None", "rewind", seconds)
    return action._replace(applies=lambda s: s.can_rewind)


def _zoom(state: DisplayState, direction: int) -> None:
    state.scale_zoom((_PANE_ZOOM if state.config.pane_shown else _ZOOM) ** direction)


def _for_zoom_pane(name: str) -> Action:
    """An action that does the named one, but only while the zoom pane shows."""

    def run_if_shown(state: DisplayState) -> None:
        run = ACTIONS[name].run
        if run and state.config.pane_shown:
            run(state)

    return Action(NO_MENU, "", "", run_if_shown)


def _seconds(*times: float) -> dict[float, str]:
    return {time: f"{time:g} s" if time < math.inf else "Infinite" for time in times}


_COLOURS = {name: name.title() for name in COLOURS} | {"cividis": "Cividis (colour-blind safe)"}
_DIRECTIONS = {"down": "Falls", "up": "Rises", "left": "Runs sideways"}
_SPACINGS = {n: f"{n:g} × width" for n in (1, 1.25, 1.5, 2, 3)}
_PICTURE_SIZES = {None: "As the window"} | {(w, w * 5 // 8): f"{w} × {w * 5 // 8}" for w in (800, 1200, 1600, 2400)}
_SHARES = {n: f"Over {100 * n:g}%" for n in (0.001, 0.01, 0.1, 0.25, 0.5, 0.9)}
_OVERLAPS: dict[Any, str] = {"auto": "Automatic", **{share: f"{100 * share:g}%" for share in (0, 0.5, 0.75, 0.9, 0.99)}}

# By task. A line parts the groups in a menu, and each has its heading in the help.
_GROUPS: dict[str, dict[str, Action]] = {
    "Inside a signal": {
        "inspect": Action("Measure", "Look inside", "Ctrl+I", boxing.inspect, applies=_has_samples, offered=_on_box),
        "listen": Action(
            "Measure", "Listen", "F9", sound_commands.toggle, lambda s: s.listening.is_playing, _has_samples
        ),
        "listen_to_box": Action(
            NO_MENU, "Listen", "", sound_commands.listen_to_box, applies=_has_samples, offered=_on_box
        ),
        "listen_live": Action(
            NO_MENU, "Listen live", "", sound_commands.listen_live, applies=_is_stream, offered=_on_box
        ),
    },
    "Files": {
        "open": Action("File", "Open…", "Ctrl+O", None, applies=_can_open),
        "open_demo": Action("File", "Open the demo", "", None, applies=_can_open),
    },
    "Samples": {
        "record": Action(
            "File", "Record", "Ctrl+R", lambda s: s.recording.toggle(), lambda s: s.recording.is_on, _can_record
        ),
        "record_folder": Action("File", "Keep recordings in…", "", None, applies=_can_record),
        "save_box": Action("File", "Save samples…", "J", None, offered=_on_box),
        "save_box_whole": Action("File", "Save samples of the whole span…", "", None, offered=_on_box),
        "label_box": Action("File", "Label the box…", "Ctrl+L", None, applies=_can_label, offered=_on_box),
        "save_sound": Action("File", "Save the sound (WAV)…", "", None, applies=_has_samples),
    },
    "Bursts": {
        "find_strongest": Action("Measure", "Find the strongest burst", "F7", boxing.find_strongest, applies=_has_past),
        "mark_box": Action("Measure", "Draw a box, to measure or save", "I", lambda s: s.lookback.toggle_marking()),
        "zoom_to_box": Action("Measure", "Zoom to the box", "", boxing.zoom_to_box, offered=_on_box),
        "band_of_box": Action(NO_MENU, "Plot its power against time", "", boxing.mark_band_of_box, offered=_on_box),
    },
    "Emissions": {
        "emissions": Action(
            "Measure", "Find emissions", "6", lambda s: s.emissions.toggle(), lambda s: s.emissions.is_on
        ),
        "list_emitters": _tab("Measure/Emissions", "List the emitters", "", "emitters"),
        **_DETECTOR.choices(
            "Measure/Emissions/Longest pause in one",
            "gap",
            {"auto": "Automatic", **_seconds(0, 1e-4, 0.002, 0.01, 0.03, 0.1, 1)},
        ),
        **_DETECTOR.choices(
            "Measure/Emissions/Least SNR", "min_snr", {None: "Any", **{n: f"{n} dB" for n in (0, 10, 20)}}
        ),
        **_DETECTOR.choices(
            "Measure/Emissions/False alarms", "false_alarms", {n: f"{n:g} an hour" for n in (0.01, 1, 100)}
        ),
    },
    "A transmitter": {
        "test_transmitter": _tab("Measure", "Spurs, phase noise and CCDF", "", "transmitter"),
    },
    "Markers": {
        "add_marker": Action("Measure", "Add a marker", "M", markers.add_marker_at_pointer),
        "marker_here": _at_click("Add a marker here", markers.add_marker),
        "search_peak": Action("Measure", "Peak search", "P", markers.search_peak),
        "next_peak": Action("Measure", "Next peak", "N", markers.next_peak),
        "follows": _marker_kind("Follow the peak", "F", "follows"),
        "delta": _marker_kind("Delta to marker 1", "X", "delta"),
        "noise": _marker_kind("Noise marker", "O", "noise"),
        "marker_to_center": Action("Measure/Marker", "Marker to centre", ";", span.marker_to_center),
        "marker_to_reference": Action("Measure/Marker", "Marker to reference level", "'", markers.marker_to_reference),
        "select": Action("Measure/Marker", "Select the next marker", "K", lambda s: s.select(s.active + 1)),
        "remove_marker": Action("Measure/Marker", "Remove the marker", "Del", markers.remove_marker),
        **_CONFIG.choices("Measure/Measured trace", "measured", theme.TRACE_NAMES),
    },
    "Bands": {
        "mark_band": Action("Measure", "Mark a band", "B", markers.toggle_marking, lambda s: s.marking_band),
        "zero_span": _CONFIG.switch("Measure", "Band power against time", "T", "zero_span"),
        **_CONFIG.choices("Measure/Adjacent channel spacing", "spacing", _SPACINGS),
    },
    "Comparing": {
        "keep_reference": Action("Measure/Reference", "Keep the measured trace", "F4", comparing.keep_reference),
        **{f"keep_{trace}": _keep(trace) for trace in theme.TRACE_NAMES},
        "load_reference": Action("Measure/Reference", "Load from exported traces…", "", None),
        "show_reference": _reference_mode("Show the reference", "", "shown", "hidden"),
        "difference": _reference_mode("Show the difference from it", "F5", "difference", "shown"),
        "remove_reference": Action(
            "Measure/Reference", "Remove", "", lambda s: s.set_config(reference=None, reference_mode="shown")
        ),
    },
    "Frequency": {
        "narrower": Action("View/Zoom", "Zoom in", "S", lambda s: _zoom(s, -1)),
        "wider": Action("View/Zoom", "Zoom out", "W", lambda s: _zoom(s, 1)),
        "left": Action("View/Zoom", "Pan left", "A", lambda s: s.pan(-_PAN)),
        "right": Action("View/Zoom", "Pan right", "D", lambda s: s.pan(_PAN)),
        **{f"pane_{name}": _for_zoom_pane(name) for name in ("narrower", "wider", "left", "right")},
        "center_here": _at_click("Centre here", span.set_center),
        "zoom_pane": _CONFIG.switch("View", "Zoom pane", "Z", "pane_shown"),
        "resolve": Action("View", "More resolution in this zoom", "Return", span.resolve),
        "go_back": Action("View", "Back to less resolution", "Esc", span.go_back),
        "full_span": Action("View", "Full span", "0", span.full_span),
    },
    "Clearing": {
        "remove_all": Action(
            "Measure", "Remove markers, band and box", "Backspace", markers.remove_marks, offered=_has_marks
        ),
    },
    "Time": {
        "earlier": Action("View/Time", "Earlier", "PgUp", lambda s: s.lookback.scroll(-_PAGE)),
        "later": Action("View/Time", "Later", "PgDown", lambda s: s.lookback.scroll(_PAGE)),
        "shorter": Action("View/Time", "Zoom in, in time", "8", lambda s: s.lookback.zoom(1 / _TIME_ZOOM)),
        "longer": Action("View/Time", "Zoom out, in time", "9", lambda s: s.lookback.zoom(_TIME_ZOOM)),
        "whole_run": Action("View/Time", "The whole run", "Home", lambda s: s.lookback.show_all()),
        "now": Action("View/Time", "Back to now", "End", DisplayState.go_to_now),
        "clock": Action("View/Time", "Show UTC", "7", DisplayState.toggle_clock, lambda s: s.lookback.shows_clock),
    },
    "Levels and colours": {
        **{name: _trace(name, key) for key, name in enumerate(theme.TRACE_NAMES, 1)},
        "next_input": Action(
            "View/Input", "Next input", "/", lambda s: s.choose_input(s.input + 1), None, _input(0).applies
        ),
        **{f"input={number}": _input(number) for number in range(MAX_INPUTS)},
        "raise": Action("View/Scale", "Move the picture up", "Up", lambda s: scale.step_reference(s, -1)),
        "lower": Action("View/Scale", "Move the picture down", "Down", lambda s: scale.step_reference(s, 1)),
        "finer": Action("View/Scale", "Fewer dB per division", "Left", lambda s: scale.step_division(s, -1)),
        "coarser": Action("View/Scale", "More dB per division", "Right", lambda s: scale.step_division(s, 1)),
        **_CONFIG.choices("View/Colours", "colours", _COLOURS),
        "more_contrast": Action(
            "View/Contrast", "More contrast", "]", lambda s: scale.step_contrast(s, _CONTRAST, -_CONTRAST)
        ),
        "less_contrast": Action(
            "View/Contrast", "Less contrast", "[", lambda s: scale.step_contrast(s, -_CONTRAST, _CONTRAST)
        ),
        "brighter": Action("View/Contrast", "Brighter", ".", lambda s: scale.step_contrast(s, -_CONTRAST, -_CONTRAST)),
        "darker": Action("View/Contrast", "Darker", ",", lambda s: scale.step_contrast(s, _CONTRAST, _CONTRAST)),
        "plain_contrast": Action("View/Contrast", "Whole scale", "", lambda s: s.set_config(contrast=(0.0, 1.0))),
    },
    "The window": {
        "fit": Action("", "Auto", "R", fitting.fit),
        "clear": Action("", "Clear", "C", DisplayState.clear),
        "freeze": Action("", "Freeze", "Space", DisplayState.toggle_freeze, lambda s: s.frozen),
        "panel": Action("", "Panel", "F8", DisplayState.toggle_panel, lambda s: s.tab),
        "help": Action("", "Help", "?", None),
        **_CONFIG.choices("View/Waterfall", "direction", _DIRECTIONS),
        "more_spectrum": Action("View/Waterfall", "Smaller waterfall", "Q", lambda s: s.move_split(_SPLIT)),
        "more_waterfall": Action("View/Waterfall", "Larger waterfall", "E", lambda s: s.move_split(-_SPLIT)),
        "bare": _CONFIG.switch("View", "Bare plot", "F3", "bare"),
    },
    "Exports": {
        "export_png": Action("File", "Export the picture (PNG)…", "", None),
        **_CONFIG.choices("File/Picture size", "picture_size", _PICTURE_SIZES),
        **_CONFIG.choices("File/Picture colours", "picture_theme", {"dark": "Dark", "light": "Light"}),
        "export_csv": Action("File", "Export the traces (CSV)…", "", None),
        "export_npz": Action("File", "Export the frame (npz)…", "", None),
        "export_emitters": Action("File", "Export the emitters (CSV)…", "", None),
        "export_emissions": Action("File", "Export the emissions (CSV)…", "", None),
    },
    "Saved views": {
        "save_view": Action("File", "Save the view…", "", None),
        "load_view": Action("File", "Load a view…", "", None),
    },
    "Masks": {
        "learn": Action("Trigger", "Learn a mask from max hold", "L", lambda s: s.triggering.learn(s.frame)),
        **_TRIGGERING.choices("Trigger/Margin for learning", "margin", {n: f"{n} dB" for n in (3, 6, 10, 15, 20)}),
        "draw_mask": _tool("Draw the mask", "G", "mask"),
        "load_mask": Action("Trigger", "Load a mask…", "", None),
        "save_mask": Action("Trigger", "Save the mask…", "", None),
    },
    "Density triggers": {
        "draw_box": _tool("Draw a density box", "H", "box"),
        **_OPTION.choices("Trigger/Share in the box", "share", _SHARES),
        **_OPTION.choices("Trigger/Share counted over", "duration", _seconds(0.001, 0.01, 0.1, 1)),
    },
    "Events": {
        "single_shot": _TRIGGERING.switch("Trigger", "Single shot: freeze on an event", "Y", "single_shot"),
        "list_events": _tab("Trigger", "List the events", "V", "events"),
        **_OPTION.choices("Trigger/Holdoff", "holdoff", _seconds(0, 0.001, 0.01, 0.1, 1, 10)),
        "disarm": Action("Trigger", "Remove the trigger", "U", lambda s: s.triggering.arm(None)),
    },
    "Captures": {
        "choose_directory": Action(
            "Trigger", "Keep captures in…", "", None, lambda s: s.triggering.options["directory"]
        ),
        "no_directory": Action("Trigger", "Keep no captures", "", lambda s: s.triggering.set_options(directory=None)),
        **_OPTION.choices("Trigger/Capture before", "pre", _seconds(0, 0.001, 0.01, 0.1, 1)),
        **_OPTION.choices("Trigger/Capture after", "post", _seconds(0.001, 0.005, 0.02, 0.1, 1)),
    },
    "Analysis": {
        "type": Action("Setup", "Type centre, span, RBW…", "F2", None),
        **_SETTING.choices("Setup/FFT size", "fft_size", {size: str(size) for size in FFT_SIZES}),
        **_SETTING.choices("Setup/Window", "window", {name: name.title() for name in WINDOWS}),
        **_SETTING.choices("Setup/Overlap", "overlap", _OVERLAPS),
    },
    "Fading and the waterfall": {
        **_SETTING.choices("Setup/Persistence", "persistence", _seconds(0.1, 0.3, 1, 3, 10, math.inf)),
        **_SETTING.choices("Setup/Live averaging", "average_time", _seconds(0.01, 0.03, 0.1, 0.3, 1, 3)),
        **_SETTING.choices("Setup/Waterfall span", "waterfall_span", _seconds(0.01, 0.1, 1, 5, 20, 60, 600)),
        **{f"rewind={seconds}": _rewind(seconds) for seconds in (0, 1, 3, 10, 30)},
        **_SETTING.choices("Setup/Waterfall detector", "waterfall_detector", {"peak": "Peak", "average": "Average"}),
    },
    "Calibration": {
        "load_correction": Action("Setup/Correction", "Load…", "", None, lambda s: s.settings.correction),
        "no_correction": _SETTING.choice("Setup/Correction", "None", "correction", None),
        "load_response": Action("Setup/Response", "Load…", "", None, lambda s: s.settings.response),
        "no_response": _SETTING.choice("Setup/Response", "None", "response", None),
        "remove_dc": _SETTING.switch("Setup", "Remove DC", "", "remove_dc"),
        "balance_iq": _SETTING.switch("Setup", "Balance I/Q", "", "balance_iq"),
    },
}
ACTIONS = {name: action._replace(group=group) for group, rows in _GROUPS.items() for name, action in rows.items()}

# What the buttons do.
TIPS = {
    "inspect": "Look inside a signal with the inspector: its modulation, symbol rate, length and bits",
    "record": "Start or stop recording the samples, beginning with the last seconds that are kept",
    "fit": "Fit the scale and the colours to the signal",
    "clear": "Clear the holds, the average and the density",
    "freeze": "Hold the picture while the analysis goes on",
    "panel": "Show or hide the panel of markers, emitters and events",
    "help": "Search the keys and the menus",
}
