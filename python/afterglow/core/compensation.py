"""What `remove_dc` and `balance_iq` take out of samples on their way to the FFT."""

import bisect
from typing import NamedTuple

import numpy as np


class Compensation(NamedTuple):
    """Undoes a radio that turns a signal x into x + imbalance * conj(x) + offset.

    A spectrum has one compensation for all its samples: that of its last one.
    """

    offset: complex = 0j  # with a full scale of 1
    imbalance: complex = 0j  # the amplitude of an image over that of its signal
    is_pending: bool = False  # whether the offset is still to be measured, as it is within a tuning's first window

    def coefficients(self) -> tuple[float, float, float, float, float]:
        """The gains of I and of Q, the gain from each into the other, and the shifts of I and of Q."""
        scale = 1 / (1 - abs(self.imbalance) ** 2)  # which keeps a signal's level
        shift = -scale * (self.offset - self.imbalance * self.offset.conjugate())
        i_gain = scale * (1 - self.imbalance.real)
        q_gain = scale * (1 + self.imbalance.real)
        return i_gain, q_gain, -scale * self.imbalance.imag, shift.real, shift.imag

    @property
    def changes_samples(self) -> bool:
        return bool(self.offset or self.imbalance)

    def applied_to(self, samples: np.ndarray) -> np.ndarray:
        """Compensates complex64 samples on the host. The result is `samples` itself if nothing changes."""
        if not self.changes_samples:
            return samples
        with np.errstate(all="ignore"):
            centred = samples - np.complex64(self.offset)
            if self.imbalance:
                centred -= np.complex64(self.imbalance) * centred.conj()
                centred *= np.float32(1 / (1 - abs(self.imbalance) ** 2))
        return centred


NO_COMPENSATION = Compensation()
PENDING = Compensation(is_pending=True)


class Change(NamedTuple):
    """The compensation of the samples from one on. It is None while both keywords are off."""

    position: int
    compensation: Compensation | None


def changes_between(changes: list[Change], start: int, end: int) -> list[Change]:
    """Those of some rising changes that hold for a sample from `start` up to `end`."""
    first = bisect.bisect_right(changes, start, key=lambda change: change.position) - 1
    stop = bisect.bisect_left(changes, end, key=lambda change: change.position)
    return changes[first : max(stop, first + 1)]
