"""Real samples have each signal on both sides of the centre. This tells a signal from its mirror image."""

import enum
import math

import numpy as np

from ...core.geometry import bin_width
from ...core.measurable import searched_range
from ...core.settings import Settings
from ...core.windows import noise_bins

# Of a signal's power. One that lies across the centre has half on each side, and any other nearly all on one.
_MIN_SHARE = 0.25
_TONE_SHARE = 0.95  # of a tone's power, within one noise bandwidth to either side of it


class Side(enum.IntEnum):
    """What a signal of real samples is to its mirror image."""

    OWN = enum.auto()  # to be listed as it is
    IMAGE = enum.auto()  # of one that is listed
    BOTH = enum.auto()  # a signal that has run together with its image, and whose upper half is listed
    CENTER = enum.auto()  # DC, which has no image and keeps all its power


class Mirror:
    """Knows when a run's samples were real."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._first_complex = math.inf  # seconds
        self._last_complex = -math.inf

    def add_complex(self, start: float, stop: float) -> None:
        self._first_complex = min(self._first_complex, start)
        self._last_complex = stop

    def is_real(self, times: np.ndarray) -> np.ndarray:
        return (times < self._first_complex) | (times > self._last_complex)


def side_of(edges: np.ndarray, energy: np.ndarray, settings: Settings) -> Side:
    """Where a signal of real samples lies. `energy` is that between each two of the `edges`, which are in Hz."""
    center = settings.center_frequency
    sums = np.append(0, np.maximum(energy, 0).cumsum())

    def share(low: float, high: float) -> float:
        below, above = np.interp([low, high], edges, sums)
        return float((above - below) / sums[-1]) if sums[-1] else 0.0

    # A band that was asked for may hold a signal below the centre, and not its twin above.
    lowest, highest = searched_range(settings)
    if share(center, math.inf) > 1 - _MIN_SHARE:
        return Side.OWN
    if share(center, math.inf) < _MIN_SHARE:
        return Side.IMAGE if share(2 * center - highest, center) > _MIN_SHARE else Side.OWN
    if highest - center + bin_width(settings) < center - lowest:
        return Side.OWN
    reach = noise_bins(settings.window, settings.fft_size) * bin_width(settings)
    return Side.CENTER if share(center - reach, center + reach) > _TONE_SHARE else Side.BOTH
