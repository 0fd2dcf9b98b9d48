"""A correction: the (Hz, dB) points of what is added to every level, in rising frequency."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from .mask import MAX_POINTS, checked_points
from .quantities import hertz_text

MAX_CORRECTION = 100.0  # dB

_MIN_STEP = 1e-9  # dB; less is rounding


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


def checked_correction(points: Any, name: str = "correction") -> Correction | None:
    """The correction of these points, or None if there are none. `name` says in a ValueError what they are for."""
    if points is None or isinstance(points, Correction):
        return points
    return Correction(checked_points(points, name, MAX_CORRECTION)) or None


def total_of(corrections: Iterable[Correction | None]) -> Correction | None:
    """The correction that adds what all of these add, with their steps. Raises ValueError if it is too large."""
    parts = [each for each in corrections if each]
    if len(parts) <= 1:
        return parts[0] if parts else None
    frequencies = np.unique([frequency for part in parts for frequency, _ in part])
    from_left = np.zeros(len(frequencies))
    from_right = np.zeros(len(frequencies))
    for part in parts:
        hertz, levels = np.array(part).T
        from_left += np.interp(-frequencies, -hertz[::-1], levels[::-1])
        from_right += np.interp(frequencies, hertz, levels)
    points = []
    for frequency, left, right in zip(frequencies.tolist(), from_left.tolist(), from_right.tolist(), strict=True):
        if max(abs(left), abs(right)) > MAX_CORRECTION:
            total = f"{max(left, right, key=abs):.1f} dB at {hertz_text(frequency)}"
            raise ValueError(f"the corrections and responses come to {total}, and the limit is {MAX_CORRECTION:g} dB")
        if abs(left - right) > _MIN_STEP:
            points.append((frequency, left))
        points.append((frequency, right))
    if len(points) > MAX_POINTS:
        raise ValueError(f"the corrections and responses must have at most {MAX_POINTS:,} points together")
    return Correction(points)


def net_correction(correction: Correction | None, response: Correction | None) -> Correction | None:
    """The correction less the response."""
    if not response:
        return correction
    return _net_of(correction.packed if correction else b"", response.packed)


@lru_cache(maxsize=8)
def _net_of(correction: bytes, response: bytes) -> Correction | None:
    """Takes packed points, which are quick to look up, since every change of a setting asks again."""
    inverse = Correction((frequency, 0.0 - level) for frequency, level in Correction.unpacked(response))
    return total_of([Correction.unpacked(correction), inverse])
