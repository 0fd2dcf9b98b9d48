"""The commands for the scale and the colours."""

import math
from dataclasses import replace

import numpy as np

from ..core.settings import LIMITS
from .autoscale import automatic_contrast, automatic_scale, difference_scale
from .bursts import band_series
from .config import scale_of
from .state import DisplayState

_MIN_CONTRAST = 0.1  # of the scale
_DIVISION_STEPS = (1.0, 2.0, 5.0, 10.0, 20.0)  # dB, as in gr-fosphor


def _set(state: DisplayState, reference_level: float, db_per_div: float) -> None:
    minimum, maximum, _ = LIMITS["reference_level"]
    state.set_scale(reference_level=min(max(minimum, reference_level), maximum), db_per_div=db_per_div)


def step_reference(state: DisplayState, divisions: int) -> None:
    top, step = state.scale.values()
    _set(state, top + divisions * step, step)


def step_division(state: DisplayState, direction: int) -> None:
    step = state.scale["db_per_div"]
    further = [other for other in _DIVISION_STEPS[::direction] if (other - step) * direction > 0]
    state.set_scale(db_per_div=further[0] if further else step)


def step_contrast(state: DisplayState, darkest: float, brightest: float) -> None:
    """Moves the two ends of the waterfall's colours by these shares of the scale."""
    low, high = state.config.contrast
    low, high = round(max(0.0, low + darkest), 3), round(min(1.0, high + brightest), 3)
    if high - low >= _MIN_CONTRAST - 1e-9:
        state.set_config(contrast=(low, high))


def fit(state: DisplayState) -> None:
    if not ((frame := state.frame) and frame.spectra):
        return
    if state.shows_difference:
        viewport, levels = state.viewport(), getattr(state.as_measured(frame), state.config.measured)
        is_inside = (frame.frequencies >= viewport.low) & (frame.frequencies <= viewport.high)
        _set(state, *difference_scale(np.append(0, levels[is_inside])))
    else:
        band = state.config.band if state.config.zero_span else None  # whose power is more than any one bin's
        groups = state.update.waterfall.groups
        rows = [band_series(group, *band)[2] + group.level_offset for group in groups] if band else []
        highest = max((each.max() for each in rows if len(each)), default=-math.inf)
        others = (other.peak.max() for other in state.other_inputs().values())
        _set(state, *automatic_scale(frame, max([highest, *others])))


def keep_fitted(state: DisplayState) -> None:
    """Fits scale and colours to a file's overview as it fills, until the user changes the scale or the view."""
    lookback = state.lookback
    fitted, seen = (scale_of(state.settings), lookback.view), lookback.stretch

    def on_change() -> None:
        nonlocal fitted, seen
        if not (stretch := lookback.stretch) or stretch is seen:
            return
        seen, is_over = stretch, fitted != (scale_of(state.settings), lookback.view)
        if not is_over and (frame := state.frame) and frame.spectra:
            fit(state)
            fitted, is_over = (scale := scale_of(state.settings), lookback.view), stretch.is_complete
            state.set_config(contrast=automatic_contrast(replace(frame, settings=replace(frame.settings, **scale))))
        if is_over:
            lookback.changed.disconnect(on_change)

    lookback.changed.connect(on_change)
