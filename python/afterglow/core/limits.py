"""What goes into the limit test of kernels/limit_test.cl, and what comes out."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

INVALID = 1  # the result for an invalid spectrum

_CODES_PER_DB = 480 / (10 * math.log10(2))
_CODE_OF_ONE = 31891
_MAX_CODE = 2**16 - 1


class Limits(NamedTuple):
    """A bin violates its limit if the code of its level is above `codes` and not above `ceiling`."""

    codes: np.ndarray  # uint32, one per bin
    ceiling: int

    @classmethod
    def of(cls, levels: np.ndarray, ceiling: float) -> "Limits":
        """From dBFS, which are infinite where there is no limit."""
        codes = np.clip(np.floor(np.append(levels, ceiling) * _CODES_PER_DB + _CODE_OF_ONE), 0, _MAX_CODE)
        return cls(codes[:-1].astype(np.uint32), int(codes[-1]))

    def read(self, result: int, first: int = 0) -> tuple[int, float]:
        """The bin that a result names, and its dBFS. The result counts bins from `first`."""
        excess, index = result >> 16, first + result % 2**16
        return index, (int(self.codes[index]) + excess - _CODE_OF_ONE) / _CODES_PER_DB


class LimitResults(NamedTuple):
    """For consecutive spectra. Each word is 0, INVALID, or the greatest excess in codes times 2^16 plus its bin."""

    first: int  # spectrum
    spectra: int
    words: np.ndarray | None  # uint32; None if all are 0


def _codes_of(power: np.ndarray) -> np.ndarray:
    return np.rint(np.log10(np.maximum(power, 1e-20)) * (10 * _CODES_PER_DB) + _CODE_OF_ONE).astype(np.int64)


class HostLimitTest:
    """The same test, for spectra that the host has."""

    def __init__(self) -> None:
        self.arm(None)

    def arm(self, limits: Limits | None, listener: Callable[[LimitResults], None] | None = None) -> None:
        self._limits, self._listener = limits, listener

    @property
    def is_armed(self) -> bool:
        return self._limits is not None

    def test(
        self, first: int, count: int, bins: slice, highest: np.ndarray | None, spectra: Callable[[], np.ndarray]
    ) -> None:
        """Of those bins. The `spectra` are asked for only if a bin's `highest` is over its limit, or is not known.

        A tuning that has no limit gets no results.
        """
        if not (self._limits and self._listener) or (limits := self._limits.codes[bins]).min() == _MAX_CODE:
            return
        words = None
        if highest is None or (_codes_of(highest) > limits).any():
            power = spectra()
            over = np.flatnonzero(_codes_of(power.max(axis=0)) > limits)
            codes = _codes_of(power[:, over])
            results = (codes - limits[over] << 16 | over) * ((codes > limits[over]) & (codes <= self._limits.ceiling))
            words = np.where(power.max(axis=1) > 0, results.max(axis=1, initial=0), INVALID).astype(np.uint32)
        self._listener(LimitResults(first, count, words))
