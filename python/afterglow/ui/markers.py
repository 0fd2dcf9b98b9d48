"""What markers read, and the commands for them and for the marked band."""

import math
from dataclasses import replace
from typing import Any

from .. import measure
from ..core.measurable import measurable_range
from ..core.settings import Settings, bin_count, bin_width, bins_of
from ..frame import Frame
from .config import MAX_MARKERS, Marker, Zoom
from .state import DisplayState
from .viewport import Viewport

_PEAK_EXCURSION = 6.0  # dB; less is a ripple on another peak


def nearest_bin(settings: Settings, frequency: float) -> int | None:
    """None outside the span, and in the skirts of a band's filter."""
    low, high = measurable_range(settings)
    if not low <= frequency <= high:
        return None
    place = (frequency - bins_of(settings)[0]) / bin_width(settings)
    index = math.floor(place + 0.5 + bin_count(settings) / 2)
    return index if 0 <= index < bin_count(settings) else None


def reading(frame: Frame, trace: str, frequency: float, is_difference: bool = False) -> float | None:
    """A marker's dB: the true level of a peak that it sits on, or else its bin's. None outside the span."""
    if (index := nearest_bin(frame.settings, frequency)) is None:
        return None
    reach = bin_width(frame.settings) / 2
    on_peak = measure.peaks(frame, 1, trace=trace, low=frequency - reach, high=frequency + reach)
    level = on_peak[0].level if on_peak and not is_difference else float(getattr(frame, trace)[index])
    return None if math.isnan(level) else level


def add_marker(state: DisplayState, frequency: float | None = None) -> None:
    """At `frequency`, or else on the strongest peak that has none yet."""
    if len(state.config.markers) == MAX_MARKERS:
        state.notified.emit(f"There are {MAX_MARKERS} markers already")
        return
    if frequency is None:
        frame, viewport = _searched(state)
        near = bin_width(frame.settings if frame else state.settings)
        peaks = (peak.frequency for peak in _peaks(state, MAX_MARKERS, _PEAK_EXCURSION))
        free = (f for f in peaks if all(abs(f - marker.frequency) > near for marker in state.config.markers))
        frequency = next(free, viewport.low + viewport.span / 2)
    state.selected = len(state.config.markers)
    state.set_config(markers=(*state.config.markers, Marker(frequency)))


def marker_or_peak(state: DisplayState) -> Marker:
    if not state.marker:
        add_marker(state)
    return state.config.markers[state.active]


def edit_marker(state: DisplayState, **changes: Any) -> None:
    if not state.config.markers:
        add_marker(state, changes.get("frequency"))
    markers = list(state.config.markers)
    markers[state.active] = replace(markers[state.active], **changes)
    state.set_config(markers=tuple(markers))


def toggle_marker(state: DisplayState, name: str) -> None:
    while name == "delta" and len(state.config.markers) < 2:
        add_marker(state)
    if name == "delta" and state.active == 0:  # the first is the reference
        state.selected = 1
    edit_marker(state, **{name: not (state.marker and getattr(state.marker, name))})


def remove_marker(state: DisplayState) -> None:
    state.set_config(markers=tuple(marker for n, marker in enumerate(state.config.markers) if n != state.active))


def remove_marks(state: DisplayState) -> None:
    state.lookback.mark_box(None)
    state.set_config(markers=(), band=None)


def search_peak(state: DisplayState) -> None:
    _go_to(state, _peaks(state, 1), "There is no peak in view")


def next_peak(state: DisplayState) -> None:
    """The strongest that is weaker than the marker's."""
    if not (state.marker and (frame := _searched(state)[0]) and frame.spectra):
        search_peak(state)
        return
    peaks, here = _peaks(state, len(frame.frequencies), _PEAK_EXCURSION), state.marker.frequency
    near = bin_width(frame.settings)
    if under := [index for index, peak in enumerate(peaks) if abs(peak.frequency - here) <= near]:
        weaker = peaks[under[0] + 1 :]
    else:
        level = reading(frame, state.config.measured, here)
        weaker = [peak for peak in peaks if level is None or peak.level < level]
    _go_to(state, weaker, "There is no weaker peak in view")


def follow_peaks(state: DisplayState) -> None:
    """Moves the markers that follow. It is no change by the user, so nobody is told."""
    if any(marker.follows for marker in state.config.markers) and (peaks := _peaks(state, 1)):
        moved = (replace(m, frequency=peaks[0].frequency) if m.follows else m for m in state.config.markers)
        state.config = replace(state.config, markers=tuple(moved))


def marker_to_reference(state: DisplayState) -> None:
    frequency = marker_or_peak(state).frequency
    frame = state.frame_at(frequency)
    if not frame or (level := reading(frame, state.config.measured, frequency, state.shows_difference)) is None:
        raise ValueError("the marker has no level")
    state.set_scale(reference_level=math.ceil(100 * level) / 100)


def toggle_marking(state: DisplayState) -> None:
    state.marking_band = not state.marking_band
    state.notified.emit("Drag across the plot to mark a band" * state.marking_band)


def mark_band(state: DisplayState, one: float, other: float) -> None:
    """Cut to the span. With no width, there is no band."""
    whole = state.viewport(Zoom())
    low, high = max(min(one, other), whole.low), min(max(one, other), whole.high)
    state.set_config(band=(low, high) if low < high else None)


def _searched(state: DisplayState) -> tuple[Frame | None, Viewport]:
    """Where peaks are looked for."""
    viewport = state.viewport(state.config.pane_zoom if state.zoom_band else None)
    return state.frame_at(viewport.low + viewport.span / 2), viewport


def _peaks(state: DisplayState, count: int, excursion: float = 0) -> list[measure.Peak]:
    frame, viewport = _searched(state)
    if not (frame and frame.spectra):
        return []
    band = {"low": viewport.low, "high": viewport.high}
    return measure.peaks(frame, count, trace=state.config.measured, excursion=excursion, **band)


def _go_to(state: DisplayState, peaks: list[measure.Peak], otherwise: str) -> None:
    if peaks:
        edit_marker(state, frequency=peaks[0].frequency, follows=False)
    else:
        state.notified.emit(otherwise)
