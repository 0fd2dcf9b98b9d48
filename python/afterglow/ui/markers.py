"""What markers read, and the commands for them and for the marked band."""

import math
from dataclasses import replace
from typing import Any

from .. import measure
from ..core.geometry import bin_count, bin_width, bins_of
from ..core.measurable import measurable_range
from ..core.settings import Settings
from ..frame import Frame
from .config import MAX_MARKERS, Marker, Zoom
from .state import DisplayState
from .viewport import Viewport

_PEAK_EXCURSION = 6.0  # dB; less is a ripple on another peak


def nearest_bin(settings: Settings, frequency: float) -> int | None:
    """The index of the bin at a frequency. None outside the span, and in the skirts of a band's filter."""
    low, high = measurable_range(settings)
    if not low <= frequency <= high:
        return None
    center, _ = bins_of(settings)
    count = bin_count(settings)
    from_center = (frequency - center) / bin_width(settings)
    index = math.floor(from_center + 0.5 + count / 2)
    return index if 0 <= index < count else None


def reading(frame: Frame, trace: str, frequency: float, is_difference: bool = False) -> float | None:
    """A marker's dB: the true level of a peak that it sits on, or else its bin's. None outside the span."""
    index = nearest_bin(frame.settings, frequency)
    if index is None:
        return None
    level = float(getattr(frame, trace)[index])
    if not is_difference:  # whose peaks have not the window's shape
        reach = bin_width(frame.settings) / 2
        peaks = measure.peaks(frame, 1, trace=trace, low=frequency - reach, high=frequency + reach)
        if peaks:
            level = peaks[0].level
    return None if math.isnan(level) else level


def add_marker(state: DisplayState, frequency: float | None = None) -> None:
    """Adds a marker at `frequency`, or else on the strongest peak that has none yet, and selects it."""
    if len(state.config.markers) == MAX_MARKERS:
        state.notified.emit(f"There are {MAX_MARKERS} markers already")
        return
    if frequency is None:
        frequency = _free_place(state)
    state.selected = len(state.config.markers)
    state.set_config(markers=(*state.config.markers, Marker(frequency)))


def add_marker_at_pointer(state: DisplayState) -> None:
    """Adds a marker under the mouse. If there is one already, the new one goes to the strongest free peak."""
    pointer = state.pointer
    add_marker(state, pointer if pointer is not None and _is_free(state, pointer) else None)


def marker_or_peak(state: DisplayState) -> Marker:
    """The selected marker. If there is none, one is added on the strongest peak."""
    if not state.marker:
        add_marker(state)
    return state.config.markers[state.active]


def edit_marker(state: DisplayState, **changes: Any) -> None:
    """Changes fields of the selected marker, which is added first if there is none."""
    if not state.config.markers:
        add_marker(state, changes.get("frequency"))
    markers = list(state.config.markers)
    markers[state.active] = replace(markers[state.active], **changes)
    state.set_config(markers=tuple(markers))


def toggle_marker(state: DisplayState, name: str) -> None:
    """Switches the selected marker's "follows", "delta" or "noise"."""
    if name == "delta":  # which reads relative to the first marker, so it must be another
        while len(state.config.markers) < 2:
            add_marker(state)
        if state.active == 0:
            state.selected = 1
    is_on = state.marker and getattr(state.marker, name)
    edit_marker(state, **{name: not is_on})


def remove_marker(state: DisplayState) -> None:
    """Removes the selected marker."""
    others = (marker for index, marker in enumerate(state.config.markers) if index != state.active)
    state.set_config(markers=tuple(others))


def remove_marks(state: DisplayState) -> None:
    """Removes all markers, the marked band and the waterfall's box."""
    state.lookback.mark_box(None)
    state.set_config(markers=(), band=None)


def search_peak(state: DisplayState) -> None:
    """Moves the selected marker to the strongest peak in view."""
    _go_to_first(state, _peaks(state, 1), otherwise="There is no peak in view")


def next_peak(state: DisplayState) -> None:
    """Moves the selected marker to the strongest peak that is weaker than its own."""
    marker = state.marker
    frame = _searched_frame(state)
    if not (marker and frame and frame.spectra):
        search_peak(state)
        return
    peaks = _peaks(state, len(frame.frequencies), _PEAK_EXCURSION)  # strongest first
    near = bin_width(frame.settings)
    own = next((index for index, peak in enumerate(peaks) if abs(peak.frequency - marker.frequency) <= near), None)
    if own is None:
        level = reading(frame, state.config.measured, marker.frequency)
        weaker = [peak for peak in peaks if level is None or peak.level < level]
    else:
        weaker = peaks[own + 1 :]
    _go_to_first(state, weaker, otherwise="There is no weaker peak in view")


def follow_peaks(state: DisplayState) -> None:
    """Moves the markers that follow to the strongest peak. That is no change by the user, so nobody is told."""
    markers = state.config.markers
    if not any(marker.follows for marker in markers):
        return
    peaks = _peaks(state, 1)
    if peaks:
        moved = (replace(marker, frequency=peaks[0].frequency) if marker.follows else marker for marker in markers)
        state.config = replace(state.config, markers=tuple(moved))


def marker_to_reference(state: DisplayState) -> None:
    """Puts the top of the scale at the selected marker's level."""
    frequency = marker_or_peak(state).frequency
    frame = state.frame_at(frequency)
    level = reading(frame, state.config.measured, frequency, state.shows_difference) if frame else None
    if level is None:
        raise ValueError("the marker has no level")
    state.set_scale(reference_level=math.ceil(100 * level) / 100)  # up to a hundredth, so that the peak stays in view


def toggle_marking(state: DisplayState) -> None:
    """Switches whether the next drag marks a band."""
    state.marking_band = not state.marking_band
    state.notified.emit("Drag across the plot to mark a band" if state.marking_band else "")


def mark_band(state: DisplayState, one: float, other: float) -> None:
    """Marks the band between two frequencies, cut to the span. With no width, there is no band."""
    whole = state.viewport(Zoom())
    low = max(min(one, other), whole.low)
    high = min(max(one, other), whole.high)
    state.set_config(band=(low, high) if low < high else None)


def _searched_viewport(state: DisplayState) -> Viewport:
    """Where peaks are looked for: in the zoom pane if that has its own resolution, and else in the main one."""
    return state.viewport(state.config.pane_zoom if state.zoom_band else None)


def _searched_frame(state: DisplayState) -> Frame | None:
    return state.frame_at(_searched_viewport(state).center)


def _peaks(state: DisplayState, count: int, excursion: float = 0) -> list[measure.Peak]:
    """The strongest peaks of the measured trace that are in view."""
    viewport = _searched_viewport(state)
    frame = state.frame_at(viewport.center)
    if not (frame and frame.spectra):
        return []
    trace = state.config.measured
    return measure.peaks(frame, count, trace=trace, excursion=excursion, low=viewport.low, high=viewport.high)


def _free_place(state: DisplayState) -> float:
    """The frequency of the strongest peak that has no marker, or else a free place from the view's middle up."""
    viewport = _searched_viewport(state)
    peaks = [peak.frequency for peak in _peaks(state, MAX_MARKERS, _PEAK_EXCURSION)]
    spread = [viewport.center + step * viewport.span / (2 * MAX_MARKERS) for step in range(MAX_MARKERS)]
    return next((place for place in peaks + spread if _is_free(state, place)), viewport.center)


def _is_free(state: DisplayState, frequency: float) -> bool:
    """Whether no marker is within a bin of that frequency."""
    frame = _searched_frame(state)
    near = bin_width(frame.settings if frame else state.settings)
    return all(abs(frequency - marker.frequency) > near for marker in state.config.markers)


def _go_to_first(state: DisplayState, peaks: list[measure.Peak], otherwise: str) -> None:
    if peaks:
        edit_marker(state, frequency=peaks[0].frequency, follows=False)
    else:
        state.notified.emit(otherwise)
