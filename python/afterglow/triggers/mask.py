"""A mask: the (Hz, dB) points of an upper limit, in rising frequency. Two at one frequency make a step."""

import heapq
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..checks import is_number, refuse

Mask = Sequence[tuple[float, float]]

MOST_POINTS = 2**17
MOST_HERTZ, MOST_LEVEL = 1e15, 1000.0

_DRIFT_BINS = 2  # by which a learnt signal may move
_LEARNT_SLACK = 1.5  # dB; a learnt line is split where it strays further
_MOST_LEARNT_POINTS = 200  # few enough to drag


def is_point(point: Any) -> bool:
    if not (isinstance(point, Sequence | np.ndarray) and len(point) == 2):
        return False
    return is_number(point[0], -MOST_HERTZ, MOST_HERTZ) and is_number(point[1], -MOST_LEVEL, MOST_LEVEL)


def checked_mask(points: Any) -> Mask:
    if not isinstance(points, Iterable):
        refuse("mask", "(Hz, dB) points or the path of a CSV file", points)
    points = list(itertools.islice(points, MOST_POINTS + 1))
    if len(points) > MOST_POINTS:
        raise ValueError(f"mask must have at most {MOST_POINTS:,} points")
    for number, point in enumerate(points, 1):
        if not is_point(point):
            refuse(f"mask point {number}", f"a pair of Hz and dB, the level within {MOST_LEVEL:g} dB of 0", point)
    mask = [(float(frequency), float(level)) for frequency, level in points]
    if len({frequency for frequency, _ in mask}) < 2:
        refuse("mask", "points at two or more frequencies", mask)
    # The two points of a step keep their order along the line, whichever way that was drawn.
    if all(one[0] >= other[0] for one, other in itertools.pairwise(mask)):
        mask.reverse()
    return tuple(sorted(mask, key=lambda point: point[0]))


def mask_levels(mask: Mask, frequencies: np.ndarray) -> np.ndarray:
    """dB at these frequencies, infinite outside the mask. Right on a step the higher level holds."""
    hertz, levels = np.array(mask).T
    from_right = np.interp(frequencies, hertz, levels, math.inf, math.inf)
    return np.maximum(from_right, np.interp(-frequencies, -hertz[::-1], levels[::-1], math.inf, math.inf))


def learnt_mask(frequencies: np.ndarray, levels: np.ndarray, margin: float) -> Mask:
    """Few points, whose line lies at least `margin` dB over each bin's level and those of its neighbours."""
    padded = np.pad(levels.astype(float), _DRIFT_BINS, "edge")
    wanted = np.lib.stride_tricks.sliding_window_view(padded, 2 * _DRIFT_BINS + 1).max(axis=1) + margin

    def over_line(first: int, last: int) -> np.ndarray:
        return wanted[first : last + 1] - np.linspace(wanted[first], wanted[last], last + 1 - first)

    def line(first: int, last: int) -> tuple[float, int, int, int]:
        """Ordered so that the one which strays furthest comes off a heap first."""
        errors = np.abs(over_line(first, last))
        return -errors.max(), first, first + int(errors.argmax()), last

    lines = [line(0, len(wanted) - 1)]
    while -lines[0][0] > _LEARNT_SLACK and len(lines) + 1 < _MOST_LEARNT_POINTS:
        _, first, worst, last = heapq.heappop(lines)
        heapq.heappush(lines, line(first, worst))
        heapq.heappush(lines, line(worst, last))

    corners = [0, *sorted(last for *_, last in lines)]
    lifts = [0.0, *(over_line(*ends).max() for ends in itertools.pairwise(corners)), 0.0]
    heights = np.ceil(100 * (wanted[corners] + np.maximum(lifts[:-1], lifts[1:]))) / 100
    return tuple(zip(frequencies[corners].tolist(), heights.clip(-MOST_LEVEL, MOST_LEVEL).tolist(), strict=True))
