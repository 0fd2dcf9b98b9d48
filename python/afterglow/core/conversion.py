"""Down-conversion: a shift to 0 Hz, then filters that each halve the rate."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

FLAT = 0.8  # of the new rate, at most
MAX_DECIMATION = 2**24

_TRANSITION = 0.1  # of the new rate


class _Design(NamedTuple):
    """A low-pass filter: a sinc under a Kaiser window."""

    length: int  # taps, with a last one of 0 that makes the count even
    beta: float  # of the window

    @property
    def delay(self) -> int:
        """The inputs from the first tap to the middle one."""
        return self.length // 2 - 1

    def taps(self, cutoff: float) -> np.ndarray:
        """Float64 taps with a gain of 1. `cutoff` is a share of half the input's rate."""
        places = np.arange(self.length - 1) - self.delay
        taps = np.sinc(cutoff * places) * np.kaiser(self.length - 1, self.beta)
        return np.append(taps / taps.sum(), 0)


# An early filter can be short, since the band is a small share of its rate. The last one makes the skirt.
_EARLY = _Design(20, 10.5)
_LAST_BUT_ONE = _Design(28, 10.1)
_LAST = _Design(128, 9.7)


def decimation_for(width: float, sample_rate: float) -> int:
    """The highest power of two after which that many Hz are still flat."""
    return 2 ** max(0, math.floor(math.log2(FLAT * sample_rate / width) + 1e-6))


class Conversion(NamedTuple):
    """How a band is shifted and decimated. Output n is centred on input `n * decimation + delay`."""

    step: int  # of the oscillator, in 2^-64 turns per sample: integers never drift
    decimation: int  # a power of two
    flat: float = FLAT  # of the new rate

    @classmethod
    def of(cls, offset: float, sample_rate: float, decimation: int, flat: float = FLAT) -> "Conversion":
        """The conversion that moves to 0 Hz what lies `offset` Hz from the stream's centre."""
        turns_per_sample = -Fraction(offset) / Fraction(sample_rate)
        return cls(round(turns_per_sample * 2**64) % 2**64, decimation, flat)

    @property
    def _designs(self) -> list[_Design]:
        """One filter per halving, in the order in which they run."""
        halvings = self.decimation.bit_length() - 1
        if halvings < 2:
            return [_LAST] * halvings
        return [_EARLY] * (halvings - 2) + [_LAST_BUT_ONE, _LAST]

    @property
    def filters(self) -> list[np.ndarray]:
        """Float64 taps for each halving. All but the last are half-band filters."""
        last_cutoff = min(1, self.flat + _TRANSITION) / 2
        return [design.taps(last_cutoff if design is _LAST else 0.5) for design in self._designs]

    @property
    def delay(self) -> int:
        """The inputs by which the filters reach to each side of an output."""
        return sum(design.delay * 2**index for index, design in enumerate(self._designs))

    def inputs_for(self, outputs: int) -> int:
        return outputs * self.decimation + 2 * self.delay
