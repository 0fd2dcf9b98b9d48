"""Makes a mask from a trace."""

import heapq
import itertools

import numpy as np

from ...core.mask import MAX_LEVEL, Mask

_DRIFT_BINS = 2  # by which a learnt signal may move
_LEARNT_SLACK = 1.5  # dB; a learnt line is split where it strays further
_MAX_LEARNT_POINTS = 200  # few enough to drag


def learnt_mask(frequencies: np.ndarray, levels: np.ndarray, margin: float) -> Mask:
    """Returns a mask of few points, at least `margin` dB over each bin's level and those of its neighbours."""
    from scipy.ndimage import maximum_filter1d  # here, since importing it would slow every launch

    wanted = maximum_filter1d(levels.astype(float), 2 * _DRIFT_BINS + 1, mode="nearest") + margin

    def over_line(first: int, last: int) -> np.ndarray:
        return wanted[first : last + 1] - np.linspace(wanted[first], wanted[last], last + 1 - first)

    def line(first: int, last: int) -> tuple[float, int, int, int]:
        """Returns a line's error, negated for the heap, and its first, its worst and its last bin."""
        errors = np.abs(over_line(first, last))
        return -errors.max(), first, first + int(errors.argmax()), last

    lines = [line(0, len(wanted) - 1)]
    while -lines[0][0] > _LEARNT_SLACK and len(lines) + 1 < _MAX_LEARNT_POINTS:
        _, first, worst, last = heapq.heappop(lines)
        heapq.heappush(lines, line(first, worst))
        heapq.heappush(lines, line(worst, last))

    corners = [0, *sorted(last for *_, last in lines)]
    # Each corner is lifted as far as either of its two lines needs.
    lifts = [0.0, *(over_line(first, last).max() for first, last in itertools.pairwise(corners)), 0.0]
    heights = np.ceil(100 * (wanted[corners] + np.maximum(lifts[:-1], lifts[1:]))) / 100
    return tuple(zip(frequencies[corners].tolist(), heights.clip(-MAX_LEVEL, MAX_LEVEL).tolist(), strict=True))
