"""What `remove_dc` and `balance_iq` take out of samples on their way to the FFT."""

import bisect
from typing import NamedTuple

import numpy as np


class Compensation(NamedTuple):
    """Undoes a radio that turns a signal x into x + imbalance * conj(x) + offset.

    If the compensation changes within a spectrum's samples, that of the last sample is applied to them all.
    """

    offset: complex = 0j  # the DC offset, where full scale is 1
    imbalance: complex = 0j  # the complex amplitude of a signal's mirror image, relative to the signal
    is_pending: bool = False  # whether the offset is still to be measured, as it is within a tuning's first window

    def coefficients(self) -> tuple[float, float, float, float, float]:
        """Returns (i_gain, q_gain, cross_gain, i_shift, q_shift), with which the kernels compensate a sample.

        I becomes i_gain * I + cross_gain * Q + i_shift, and Q becomes q_gain * Q + cross_gain * I + q_shift.
        """
        scale = 1 / (1 - abs(self.imbalance) ** 2)  # which keeps a signal's level
        shift = -scale * (self.offset - self.imbalance * self.offset.conjugate())
        i_gain = scale * (1 - self.imbalance.real)
        q_gain = scale * (1 + self.imbalance.real)
        cross_gain = -scale * self.imbalance.imag
        return i_gain, q_gain, cross_gain, shift.real, shift.imag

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
    """A compensation that holds from the sample at `position` until the next change."""

    position: int
    compensation: Compensation | None  # None while `remove_dc` and `balance_iq` are both off


def changes_between(changes: list[Change], start: int, end: int) -> list[Change]:
    """The change that holds at `start`, and the later ones before `end`.

    `changes` is sorted by position, and must begin at `start` or before.
    """
    first = bisect.bisect_right(changes, start, key=lambda change: change.position) - 1
    stop = bisect.bisect_left(changes, end, key=lambda change: change.position)
    return changes[first : max(stop, first + 1)]
