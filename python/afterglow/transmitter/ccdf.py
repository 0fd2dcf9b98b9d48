"""The CCDF of samples: the dB over their mean power that each share of them exceeds."""

import math
from collections.abc import Iterable

import numpy as np

from ..core.checks import is_number, require
from ..past.cut import Cut

_STEP = 0.005  # dB, from one cell of the counts to the next
_LOWEST = -400.0  # dB; any less is counted as silence
_HIGHEST = 400.0  # any more is invalid, as NaN is
_CELLS = round((_HIGHEST - _LOWEST) / _STEP) + 1
_PIECE = 2**19  # samples that are worked on at once


def ccdf(cut: Cut, shares: Iterable[float]) -> list[float | None]:
    """The dB over the mean power that each share of the samples exceeds. The share 0 gives the peak-to-average ratio.

    A level is None if its share is less than one sample, or if the samples at that rank are silent.
    """
    counts = PowerCounts()
    counts.add(cut.samples)
    return [counts.level(share) for share in shares]


class PowerCounts:
    """Counts samples by their power, in memory that does not grow with their number. Invalid ones are left out."""

    def __init__(self) -> None:
        self.samples = 0
        self.is_real = True  # whether every Q has been 0
        self._counts = np.zeros(_CELLS, np.int64)
        self._energy = 0.0

    def add(self, samples: np.ndarray) -> None:
        """Counts these samples too."""
        for first in range(0, len(samples), _PIECE):
            piece = samples[first : first + _PIECE]
            powers = np.square(piece.real, dtype=float) + np.square(piece.imag, dtype=float)
            powers = powers[powers <= 10 ** (_HIGHEST / 10)]
            levels = 10 * np.log10(np.maximum(powers, 10 ** (_LOWEST / 10)))
            self._counts += np.bincount(np.rint((levels - _LOWEST) / _STEP).astype(np.intp), minlength=_CELLS)
            self._energy += float(powers.sum())
            self.samples += len(powers)
            self.is_real = self.is_real and not piece.imag.any()

    def level(self, share: float) -> float | None:
        """The dB over the mean that this share of the samples exceeds, as `ccdf` gives it."""
        require(is_number(share, 0, 1), "a share", "from 0 to 1, such as 0.001 for 0.1%", share)
        exceeding = share * self.samples
        if not self.samples or 0 < exceeding < 1:
            return None
        rank = min(math.floor(exceeding), self.samples - 1)  # from the strongest
        cells_above = int(np.cumsum(self._counts[::-1]).searchsorted(rank, "right"))
        cell = _CELLS - 1 - cells_above
        if not cell:  # silence
            return None
        return _LOWEST + cell * _STEP - 10 * math.log10(self._energy / self.samples)

    def gaussian_level(self, share: float) -> float:
        """The `level` of Gaussian noise, which is real if the samples are. The share is above 0 and under 1."""
        from scipy.special import erfcinv  # here, since importing it would slow every launch

        return 10 * math.log10(2 * erfcinv(share) ** 2 if self.is_real else -math.log(share))
