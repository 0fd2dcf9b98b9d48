"""A correction: the (Hz, dB) points of what is added to every level, in rising frequency."""

from functools import cached_property
from typing import Any

import numpy as np

from .mask import checked_points

MAX_CORRECTION = 100.0  # dB


class Correction(tuple[tuple[float, float], ...]):
    """Points that have been checked, which spares checking them again whenever another setting changes."""

    @classmethod
    def unpacked(cls, data: bytes) -> "Correction":
        """The correction whose `packed` is `data`."""
        return cls(map(tuple, np.frombuffer(data, "<f8").reshape(-1, 2).tolist()))

    @cached_property
    def packed(self) -> bytes:
        """The points as little-endian float64, which is small to keep and quick to compare."""
        return np.array(self, "<f8").tobytes()

    def levels(self, frequencies: np.ndarray) -> np.ndarray:
        """The dB to add at these frequencies. Beyond the first and the last point, their values hold."""
        hertz, levels = np.array(self).T
        return np.asarray(np.interp(frequencies, hertz, levels))


def checked_correction(points: Any) -> Correction | None:
    """The correction of these points, or None if there are none. Raises ValueError."""
    if points is None or isinstance(points, Correction):
        return points
    return Correction(checked_points(points, "correction", MAX_CORRECTION)) or None
