"""Scales and colours that fit a frame."""

import numpy as np

from .core.geometry import DIVISIONS, FLOOR
from .core.measurable import is_one_fft, measurable_range
from .core.scale import DIVISION_STEPS, PLOT_NOISE_PERCENTILE
from .core.settings import LIMITS, Settings
from .frame import Frame

_HEADROOM = 1.0  # dB over the strongest level; and over the floor, for a level not to count as silence
_NOISE_PERCENTILE = 10  # of the live trace, which then is noise even in a busy band
_UNDER_NOISE = 15.0  # dB, by which single spectra of noise reach under its mean
_MAX_RANGE = 170.0  # dB under the strongest level; lower ones are rounding errors
_TOP_STEP = 5.0  # dB, at most, of which the top of the scale is a multiple
_DARK_PERCENTILE = 15  # of the waterfall's cells, which is taken for its noise
_DARK_MARGIN = 1.2  # times the noise's depth under the top, at which the colours begin
_MAX_DARK_SHARE = 0.8  # of the scale, so that some of it is left for colours


def automatic_scale(
    frame: Frame, highest: float = -np.inf, noise_percentile: float = _NOISE_PERCENTILE
) -> tuple[float, float]:
    """A reference level and dB per division that show the strongest recent signal and the noise under it.

    `highest` is a further level that must be on the scale.
    """
    floor = FLOOR + frame.settings.level_offset
    strongest = float(max(highest, frame.peak.max(), frame.waterfall.max(initial=-np.inf)))
    if strongest < floor + _HEADROOM:  # exact zeros, which must not fill the scale
        return frame.settings.level_offset, 10.0
    low, high = measurable_range(frame.settings)
    is_seen = (frame.frequencies >= low) & (frame.frequencies <= high)
    if not is_one_fft(frame.settings):  # some bins may not have been visited
        is_seen &= frame.max_hold > floor + _HEADROOM
    seen = frame.live[is_seen] if is_seen.any() else frame.live
    weakest = max(float(np.percentile(seen, noise_percentile)) - _UNDER_NOISE, strongest - _MAX_RANGE, floor)
    for step in DIVISION_STEPS:
        top_step = min(step, _TOP_STEP)
        top = float(np.ceil((strongest + _HEADROOM) / top_step) * top_step)
        if top - DIVISIONS * step <= weakest:
            break
    return top, step


def fitting_scale(frame: Frame) -> dict[str, float]:
    """The automatic scale, as keywords that an analyser takes."""
    return _as_keywords(*automatic_scale(frame))


def plotting_scale(frame: Frame) -> dict[str, float]:
    """Keywords for a scale that reaches as far down as `Frame.plot` does, so that the density fills the plot."""
    return _as_keywords(*automatic_scale(frame, noise_percentile=PLOT_NOISE_PERCENTILE))


def _as_keywords(top: float, step: float) -> dict[str, float]:
    highest = LIMITS["reference_level"].maximum
    return {"reference_level": min(top, highest), "db_per_div": step}


def automatic_contrast(frame: Frame) -> tuple[float, float]:
    """Colours that begin a little under the waterfall's noise, so that it is dark wherever it lies on the scale."""
    settings = frame.settings
    low, high = measurable_range(settings)
    levels = frame.waterfall[:, (frame.column_frequencies >= low) & (frame.column_frequencies <= high)]
    # Exact zeros are no noise. They are their row's lowest level, whatever offset that was measured with.
    heard = levels[levels > levels.min(axis=1, keepdims=True, initial=np.inf)]
    noise = float(np.percentile(heard, _DARK_PERCENTILE)) if heard.size else -np.inf
    return contrast_for_noise(noise, settings)


def contrast_for_noise(noise: float, settings: Settings) -> tuple[float, float]:
    """Colours that begin a little under that level, on the scale of those settings."""
    under_top = _DARK_MARGIN * (settings.reference_level - noise) / (DIVISIONS * settings.db_per_div)
    return min(max(0.0, 1 - under_top), _MAX_DARK_SHARE), 1.0


def difference_scale(levels: np.ndarray) -> tuple[float, float]:
    """A top and dB per division that hold these dB and 0, with the grid on round numbers."""
    low = min(0.0, float(np.nanmin(levels)))
    high = max(0.0, float(np.nanmax(levels)))
    step = next((step for step in DIVISION_STEPS if high - low <= (DIVISIONS - 2) * step), DIVISION_STEPS[-1])
    centred_top = np.round((low + high) / 2 / step) + DIVISIONS // 2  # in divisions
    return step * float(max(np.ceil(high / step), centred_top)), step
