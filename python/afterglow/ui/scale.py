"""The commands for the level axis and the waterfall's colours."""

import math
from dataclasses import replace

import numpy as np

from ..autoscale import automatic_contrast, automatic_scale, difference_scale
from ..core.settings import LIMITS
from ..frame import Frame
from .bursts import band_series
from .config import scale_of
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
        top, db_per_div = automatic_scale(frame, max([_highest_band_power(state), *other_peaks]))
    _set_scale(state, top, db_per_div)


def keep_fitted(state: DisplayState) -> None:
    """Fits scale and colours to a file's overview as it fills, until the user changes the scale or the view."""
    lookback = state.lookback
    view = lookback.view
    fitted_scale = scale_of(state.settings)
    last_stretch = lookback.stretch

    def on_change() -> None:
        nonlocal fitted_scale, last_stretch
        stretch = lookback.stretch
        if not stretch or stretch is last_stretch:
            return
        last_stretch = stretch
        if scale_of(state.settings) != fitted_scale or lookback.view != view:  # the user has taken over
            lookback.changed.disconnect(on_change)
            return
        frame = state.frame
        if not (frame and frame.spectra):
            return
        fit(state)
        fitted_scale = scale_of(state.settings)
        rescaled = replace(frame, settings=replace(frame.settings, **fitted_scale))
        state.set_config(contrast=automatic_contrast(rescaled))
        if stretch.is_complete:
            lookback.changed.disconnect(on_change)

    lookback.changed.connect(on_change)


def _set_scale(state: DisplayState, reference_level: float, db_per_div: float) -> None:
    state.set_scale(reference_level=LIMITS["reference_level"].nearest(reference_level), db_per_div=db_per_div)


def _differences_in_view(state: DisplayState, frame: Frame) -> np.ndarray:
    """The measured trace less the reference, in dB, for each bin in view."""
    viewport = state.viewport()
    differences = getattr(state.as_measured(frame), state.config.measured)
    return differences[(frame.frequencies >= viewport.low) & (frame.frequencies <= viewport.high)]


def _highest_band_power(state: DisplayState) -> float:
    """The highest dB in the zero span pane, which is more than any one bin's. Minus infinity if that shows nothing."""
    band = state.config.band
    if not (band and state.config.zero_span):
        return -math.inf
    groups = state.update.waterfall.groups
    rows = [band_series(group, *band)[2] + group.level_offset for group in groups]
    return max((levels.max() for levels in rows if len(levels)), default=-math.inf)
