"""Scales and colours that fit a frame."""

import numpy as np

from ..core.measurable import measurable_range
from ..core.settings import DIVISIONS, FLOOR
from ..frame import Frame

DIVISION_STEPS = (1.0, 2.0, 5.0, 10.0, 15.0, 20.0)  # dB


def automatic_scale(frame: Frame, highest: float = -np.inf) -> tuple[float, float]:
    """A reference level and dB per division that show the strongest recent signal and the noise under it.

    `highest` is a further level that must be on the scale.
    """
    strongest = float(max(highest, frame.peak.max(), frame.waterfall.max(initial=-np.inf)))
    if strongest < FLOOR + frame.settings.level_offset + 1:  # exact zeros, which must not fill the scale
        return frame.settings.level_offset, 10.0
    # Single spectra of noise reach well under its mean.
    low, high = measurable_range(frame.settings)
    is_seen = (frame.frequencies >= low) & (frame.frequencies <= high)
    if frame.settings.sweep or frame.settings.spectrum_rate:  # some bins may not have been visited
        is_seen &= frame.max_hold > FLOOR + frame.settings.level_offset + 1
    seen = frame.live[is_seen]
    weakest = max(
        float(np.percentile(seen if len(seen) else frame.live, 10)) - 15,
        strongest - 170,
        FLOOR + frame.settings.level_offset,
    )
    for step in DIVISION_STEPS:
        top = float(np.ceil((strongest + 1) / min(step, 5)) * min(step, 5))
        if top - DIVISIONS * step <= weakest:
            break
    return top, step


def automatic_contrast(frame: Frame) -> tuple[float, float]:
    """Colours that begin a little under the waterfall's noise, so that it is dark wherever it lies on the scale."""
    settings = frame.settings
    low, high = measurable_range(settings)
    levels = frame.waterfall[:, (frame.column_frequencies >= low) & (frame.column_frequencies <= high)]
    # Exact zeros are no noise. They are their row's lowest level, whatever offset that was measured with.
    heard = levels[levels > levels.min(axis=1, keepdims=True, initial=np.inf)]
    noise = float(np.percentile(heard, 15)) if heard.size else -np.inf
    under_top = 1.2 * (settings.reference_level - noise) / (DIVISIONS * settings.db_per_div)
    return min(max(0.0, 1 - under_top), 0.8), 1.0


def difference_scale(levels: np.ndarray) -> tuple[float, float]:
    """A top and dB per division that hold these dB and 0, with the grid on round numbers."""
    low, high = min(0.0, float(np.nanmin(levels))), max(0.0, float(np.nanmax(levels)))
    step = next((step for step in DIVISION_STEPS if high - low <= (DIVISIONS - 2) * step), DIVISION_STEPS[-1])
    return step * float(max(np.ceil(high / step), np.round((low + high) / 2 / step) + DIVISIONS // 2)), step
