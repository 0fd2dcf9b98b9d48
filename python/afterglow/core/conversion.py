"""Down-conversion: a shift to 0 Hz, then filters that each halve the rate. docs/band.md explains the design."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

FLAT = 0.8  # of the new rate, at most
MAX_DECIMATION = 2**24

# Each filter's length, with a last tap of 0 that makes it even, and the beta of its Kaiser window.
_EARLY, _LAST_BUT_ONE, _LAST = (20, 10.5), (28, 10.1), (128, 9.7)
_TRANSITION = 0.1  # of the new rate


def decimation_for(width: float, sample_rate: float) -> int:
    """The highest power of two after which that many Hz are still flat."""
    return 2 ** max(0, math.floor(math.log2(FLAT * sample_rate / width) + 1e-6))


class Conversion(NamedTuple):
    """Output n is centred on input `n * decimation + delay`."""

    step: int  # of the oscillator, in 2^-64 turns per sample: integers never drift
    decimation: int  # a power of two
    flat: float = FLAT  # of the new rate

    @classmethod
    def of(cls, offset: float, sample_rate: float, decimation: int, flat: float = FLAT) -> "Conversion":
        """`offset` is the Hz from the stream's centre that become 0."""
        return cls(round(-Fraction(offset) / Fraction(sample_rate) * 2**64) % 2**64, decimation, flat)

    @property
    def _designs(self) -> list[tuple[int, float]]:
        halvings = self.decimation.bit_length() - 1
        return ([_EARLY] * halvings + [_LAST_BUT_ONE, _LAST])[2:] if halvings > 1 else [_LAST] * halvings

    @property
    def filters(self) -> list[np.ndarray]:
        """Float64 taps for each halving. All but the last are half-band filters."""
        filters = []
        for length, beta in self._designs:
            passed = min(1, self.flat + _TRANSITION) / 2 if (length, beta) == _LAST else 0.5
            taps = np.sinc(passed * (np.arange(length - 1) - (length // 2 - 1))) * np.kaiser(length - 1, beta)
            filters.append(np.append(taps / taps.sum(), 0))
        return filters

    @property
    def delay(self) -> int:
        return sum(length // 2 - 1 << index for index, (length, _) in enumerate(self._designs))

    def inputs_for(self, outputs: int) -> int:
        return outputs * self.decimation + 2 * self.delay
