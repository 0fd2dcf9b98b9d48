"""A correction: the (Hz, dB) points of what is added to every level, in rising frequency."""

from typing import Any

import numpy as np

from .mask import checked_points

MAX_CORRECTION = 100.0  # dB


class Correction(tuple[tuple[float, float], ...]):
    """Points that have been checked, which spares checking them again whenever another setting changes."""

    def levels(self, frequencies: np.ndarray) -> np.ndarray:
        """dB. Beyond the ends, their values hold."""
        hertz, levels = np.array(self).T
        return np.asarray(np.interp(frequencies, hertz, levels))


def checked_correction(points: Any) -> Correction | None:
    if points is None or isinstance(points, Correction):
        return points
    return Correction(checked_points(points, "correction", MAX_CORRECTION)) or None
