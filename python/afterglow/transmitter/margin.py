"""How far a trace stays under a mask."""

import os
from typing import NamedTuple

import numpy as np

from ..core.geometry import FLOOR, bin_width
from ..core.mask import Mask, checked_mask, mask_levels
from ..core.maxima import find_maxima
from ..core.measurable import is_one_fft, plotted_range
from ..core.quantities import hertz_text
from ..formats.points import load_mask
from ..frame import Frame, trace_levels

_MIN_TONE_RISE = 2.0  # dB over the mean of its neighbours; a blunter maximum is a ripple of something wide


class Margin(NamedTuple):
    """The least room between a trace and a mask."""

    db: float  # negative if the trace is over the mask
    frequency: float  # Hz


def margin(frame: Frame, mask: Mask | str | os.PathLike[str], *, trace: str = "average") -> Margin:
    """The least margin of a trace under a mask: (Hz, dB) points, or the path of a file of them.

    Raises ValueError if no measured bin lies under the mask.
    """
    points = load_mask(mask) if isinstance(mask, str | os.PathLike) else checked_mask(mask)
    bins, frequencies, levels = _with_tones(frame, trace_levels(frame, trace))
    margins = np.where(measured_bins(frame)[bins], mask_levels(points, frequencies) - levels, np.inf)
    least = margins.argmin()
    if margins[least] == np.inf:
        low, high = map(hertz_text, plotted_range(frame.settings, is_real=False))
        raise ValueError(f"the mask covers no bin of the span, which is {low} to {high}; its frequencies are absolute")
    return Margin(float(margins[least]), float(frequencies[least]))


def _with_tones(frame: Frame, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bin, the Hz and the dB of each bin, and then of each tone, which reads low if it lies between two bins."""
    maxima = find_maxima(levels, frame.settings)
    neighbours = levels.take([maxima.bins - 1, maxima.bins + 1], mode="wrap").mean(axis=0)
    is_tone = levels[maxima.bins] - neighbours > _MIN_TONE_RISE
    tones = frame.frequencies[maxima.bins] + maxima.offsets * bin_width(frame.settings)
    return (
        np.append(np.arange(len(levels)), maxima.bins[is_tone]),
        np.append(frame.frequencies, tones[is_tone]),
        np.append(levels, maxima.levels[is_tone]),
    )


def measured_bins(frame: Frame) -> np.ndarray:
    """Which bins have a true level: those of the analysed band, less those that a sweep has never seen."""
    low, high = plotted_range(frame.settings, is_real=False)
    is_seen = (frame.max_hold > FLOOR + frame.settings.level_offset + 1) | is_one_fft(frame.settings)
    return np.asarray(is_seen & (frame.frequencies >= low) & (frame.frequencies <= high))
