"""The commands that put the waterfall's box around a signal, and that act on the box or on a right click."""

from contextlib import suppress

from . import markers, span
from .box import Box
from .lookback import NO_BOX
from .signal_box import signal_at, strongest_burst
from .state import Click, DisplayState

_REACH = 0.006  # of the view, by which a click may miss a box
_FEW_ROWS = 0.1  # of the view's time; a shorter box has under 100 rows, which time it badly
_LENGTHS_IN_VIEW = 5  # of the box, after a zoom to it
_WIDTHS_IN_VIEW = 5


def click_waterfall(state: DisplayState, zoom_field: str, time: float, frequency: float) -> None:
    """Takes a right click on a waterfall. It keeps a box that it hits, and otherwise boxes the signal under it."""
    view = _view(state, zoom_field)
    margins = _REACH * (view.stop - view.start), _REACH * (view.high - view.low)
    boxes = [state.lookback.box, *state.emissions.boxes(view.start, view.stop)]
    box = next((each for each in boxes if each and each.widened(*margins).holds(time, frequency)), None)
    if not box:
        box = signal_at(state.results(zoom_field).update.waterfall, view, time, frequency)
        _mark_found(state, box, view)
    elif box != state.lookback.box:
        mark(state, box._replace(start=max(box.start, view.start)))  # a steady signal may have been on for hours
    state.click = Click(frequency, is_on_box=box is not None)


def find_strongest(state: DisplayState) -> None:
    """Boxes the strongest burst in view."""
    view = _view(state, "zoom")
    box = strongest_burst(state.update.waterfall, view)
    if not box:
        raise ValueError("nothing in view stands out from the noise")
    _mark_found(state, box, view)
    if state.tab != "inspector":
        state.show_tab("markers")


def inspect(state: DisplayState) -> None:
    """Opens the inspector on the box, or else on the strongest burst in view."""
    if not state.lookback.box:
        find_strongest(state)
    state.show_tab("inspector")


def offer_inspector(state: DisplayState) -> None:
    """Opens the inspector on a box that has just been marked, if its samples are kept."""
    lookback = state.lookback
    if lookback.box and lookback.past:
        with suppress(ValueError):
            lookback.past.kept_part(*lookback.box)
            state.show_tab("inspector")


def zoom_to_box(state: DisplayState) -> None:
    """Shows the box with some room around it, in time and in frequency."""
    box = _box(state)
    middle = (box.start + box.stop) / 2
    reach = _LENGTHS_IN_VIEW * (box.stop - box.start) / 2
    state.lookback.show(middle - reach, middle + reach)
    center = (box.low + box.high) / 2
    half_span = _WIDTHS_IN_VIEW * (box.high - box.low) / 2
    span.zoom_to(state, center - half_span, center + half_span)


def mark_band_of_box(state: DisplayState) -> None:
    box = _box(state)
    markers.mark_band(state, box.low, box.high)


def _box(state: DisplayState) -> Box:
    if not state.lookback.box:
        raise ValueError(NO_BOX)
    return state.lookback.box


def mark(state: DisplayState, box: Box) -> None:
    """Marks and measures a box. A live picture is frozen, or the box would scroll away."""
    if not (state.frozen or state.lookback.view):
        state.toggle_freeze()
    state.lookback.mark_box(box)
    state.lookback.measure_box()


def _mark_found(state: DisplayState, box: Box | None, view: Box) -> None:
    """Marks a box that was found in the waterfall. A short one is rounded up to whole rows, so it is tightened."""
    if not box:
        state.lookback.mark_box(None)
        return
    mark(state, box._replace(start=max(box.start, view.start)))
    if box.stop - box.start < _FEW_ROWS * (view.stop - view.start):
        state.lookback.tighten_box()


def _view(state: DisplayState, zoom_field: str) -> Box:
    """The time and the band that a waterfall shows."""
    viewport = state.viewport(getattr(state.config, zoom_field))
    end = state.results(zoom_field).update.waterfall.end
    return Box(end - viewport.seconds, end, viewport.low, viewport.high)
