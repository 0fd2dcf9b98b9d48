"""The commands for the level axis and the waterfall's colours."""

import math

import numpy as np

from ..autoscale import automatic_scale, difference_scale
from ..core.settings import LIMITS
from ..frame import Frame
from .state import DisplayState

_MIN_CONTRAST = 0.1  # of the scale: one division
_DIVISION_STEPS = (1.0, 2.0, 5.0, 10.0, 20.0)  # dB, as in gr-fosphor


def step_reference(state: DisplayState, divisions: int) -> None:
    """Raises the reference level by so many divisions."""
    scale = state.scale
    _set_scale(state, scale["reference_level"] + divisions * scale["db_per_div"], scale["db_per_div"])


def step_division(state: DisplayState, direction: int) -> None:
    """Goes to the next larger dB per division if `direction` is 1, and to the next smaller if it is -1."""
    present = state.scale["db_per_div"]
    if direction > 0:
        wanted = min((step for step in _DIVISION_STEPS if step > present), default=present)
    else:
        wanted = max((step for step in _DIVISION_STEPS if step < present), default=present)
    state.set_scale(db_per_div=wanted)


def step_contrast(state: DisplayState, darkest: float, brightest: float) -> None:
    """Moves the two ends of the waterfall's colours by these shares of the scale."""
    low, high = state.config.contrast
    low = round(max(0.0, low + darkest), 3)  # rounded, so that steps there and back end where they began
    high = round(min(1.0, high + brightest), 3)
    if high - low >= _MIN_CONTRAST - 1e-9:
        state.set_config(contrast=(low, high))


def fit(state: DisplayState) -> None:
    """Fits the level axis to what is on show."""
    frame = state.frame
    if not (frame and frame.spectra):
        return
    if state.shows_difference:
        top, db_per_div = difference_scale(np.append(0, _differences_in_view(state, frame)))  # 0 dB stays in view
    else:
        other_peaks = [other.peak.max() for other in state.other_inputs().values()]
        top, db_per_div = automatic_scale(frame, max(other_peaks, default=-math.inf))
    _set_scale(state, top, db_per_div)


def _set_scale(state: DisplayState, reference_level: float, db_per_div: float) -> None:
    state.set_scale(reference_level=LIMITS["reference_level"].nearest(reference_level), db_per_div=db_per_div)


def _differences_in_view(state: DisplayState, frame: Frame) -> np.ndarray:
    """The measured trace less the reference, in dB, for each bin in view."""
    viewport = state.viewport()
    differences = getattr(state.as_measured(frame), state.config.measured)
    return differences[(frame.frequencies >= viewport.low) & (frame.frequencies <= viewport.high)]
