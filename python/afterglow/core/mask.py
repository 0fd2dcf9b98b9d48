"""A mask: the (Hz, dB) points of an upper limit, in rising frequency. Two at one frequency make a step."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .checks import is_number, refuse

Mask = Sequence[tuple[float, float]]

MAX_POINTS = 2**17
MAX_HERTZ = 1e15
MAX_LEVEL = 1000.0  # dB


def is_point(point: Any, max_level: float = MAX_LEVEL) -> bool:
    if not (isinstance(point, Sequence | np.ndarray) and len(point) == 2):
        return False
    return is_number(point[0], -MAX_HERTZ, MAX_HERTZ) and is_number(point[1], -max_level, max_level)


def checked_mask(points: Any) -> Mask:
    """The mask of these points. Raises ValueError."""
    mask = checked_points(points, "mask", MAX_LEVEL)
    if len({frequency for frequency, _ in mask}) < 2:
        refuse("mask", "points at two or more frequencies", list(mask))
    return mask


def checked_points(points: Any, name: str, max_level: float) -> Mask:
    """The points as floats, in rising frequency. `name` says in the ValueError what they are for."""
    if not isinstance(points, Iterable):
        refuse(name, "(Hz, dB) points or the path of a CSV file", points)
    points = list(itertools.islice(points, MAX_POINTS + 1))
    if len(points) > MAX_POINTS:
        raise ValueError(f"{name} must have at most {MAX_POINTS:,} points")
    for number, point in enumerate(points, 1):
        if not is_point(point, max_level):
            refuse(f"{name} point {number}", f"a pair of Hz and dB, the level within {max_level:g} dB of 0", point)
    mask = [(float(frequency), float(level)) for frequency, level in points]
    # The two points of a step keep their order along the line, whichever way that was drawn.
    is_drawn_downwards = all(one[0] >= other[0] for one, other in itertools.pairwise(mask))
    if is_drawn_downwards:
        mask.reverse()
    return tuple(sorted(mask, key=lambda point: point[0]))


def mask_levels(mask: Mask, frequencies: np.ndarray) -> np.ndarray:
    """The dB at these frequencies, which are infinite outside the mask. Right on a step the higher level holds."""
    hertz, levels = np.array(mask).T
    from_right = np.interp(frequencies, hertz, levels, math.inf, math.inf)
    from_left = np.interp(-frequencies, -hertz[::-1], levels[::-1], math.inf, math.inf)
    return np.maximum(from_right, from_left)
