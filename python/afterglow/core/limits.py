"""What goes into the limit test of kernels/limit_test.cl, and what comes out."""

import math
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

    def read(self, result: int) -> tuple[int, float]:
        """The bin that a result names, and its dBFS."""
        excess, index = divmod(result, 2**16)
        return index, (int(self.codes[index]) + excess - _CODE_OF_ONE) / _CODES_PER_DB


class LimitResults(NamedTuple):
    """For consecutive spectra. Each word is 0, INVALID, or the greatest excess in codes times 2^16 plus its bin."""

    first: int  # spectrum
    spectra: int
    words: np.ndarray | None  # uint32; None if all are 0
