"""The limit test: what goes into kernels/limit_test.cl, what comes out, and the same test on the host."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

INVALID = 1  # the result for an invalid spectrum

# A level's code is a 16-bit integer that is linear in dB. These are the kernel's numbers.
_CODES_PER_DB = 480 / (10 * math.log10(2))
_CODE_OF_ONE = 31891  # of 0 dBFS
_MAX_CODE = 2**16 - 1
_NEVER = 2**62  # a spectrum's number that no stream reaches


class Limits(NamedTuple):
    """A limit per bin. A bin violates it if the code of its level is above `codes` and not above `ceiling`."""

    codes: np.ndarray  # uint32, one per bin
    ceiling: int
    aside: np.ndarray  # bool, one per bin: those that violate nothing for now

    @classmethod
    def of(cls, levels: np.ndarray, ceiling: float) -> "Limits":
        """The limits at these dBFS, which are infinite where there is none."""
        codes = np.clip(np.floor(np.append(levels, ceiling) * _CODES_PER_DB + _CODE_OF_ONE), 0, _MAX_CODE)
        return cls(codes[:-1].astype(np.uint32), int(codes[-1]), np.zeros(len(levels), bool))

    def armed_codes(self, bins: slice) -> np.ndarray:
        """The codes of those bins, with no limit on the ones that are set aside."""
        return np.where(self.aside[bins], np.uint32(_MAX_CODE), self.codes[bins])

    def are_reached(self, bins: slice, power: np.ndarray) -> np.ndarray:
        """Which of those bins are at or over their limit. One that is at it counts, since a device may round it up."""
        return np.asarray(_codes_of(power) >= self.codes[bins])

    def read(self, result: int, first: int = 0) -> tuple[int, float]:
        """The bin that a result names, and its dBFS. The result counts bins from `first`."""
        excess = result >> 16
        index = first + result % 2**16
        return index, (int(self.codes[index]) + excess - _CODE_OF_ONE) / _CODES_PER_DB


class LimitResults(NamedTuple):
    """The results of consecutive spectra, a word each.

    A word is 0, INVALID, or the greatest excess in codes times 2^16 plus its bin.
    """

    first: int  # spectrum
    spectra: int
    words: np.ndarray | None  # uint32; None if all are 0


class MaxHold(NamedTuple):
    """Each bin's highest power over the spectra since the last review."""

    bins: slice
    power: np.ndarray  # 0 if no spectrum was valid
    spectra: int


class Review(NamedTuple):
    """How the test goes on after a review."""

    spectra: int  # until the next one
    needs_max_hold: bool  # of those spectra
    has_changed: bool  # whether other bins are now set aside


Listener = Callable[[LimitResults], None]
Reviewer = Callable[[int, MaxHold | None], Review]  # it gets the number of the next spectrum


class LimitTest:
    """Tests every spectrum, and stops at those that a reviewer names, so that it can change which bins are set aside.

    Reviews go by the spectra's numbers, so no result depends on how the stream is cut into calls.
    """

    def __init__(self) -> None:
        self.arm(None)

    def arm(self, limits: Limits | None, listener: Listener | None = None, reviewer: Reviewer | None = None) -> None:
        """Sets the limits. `listener` then gets every spectrum's result, and a review comes before the first."""
        self.limits = limits
        self.listener = listener if limits else None
        self._reviewer = reviewer if limits else None
        self._review_at = 0 if self._reviewer else _NEVER
        self.needs_max_hold = False
        self.take_max_hold()
        self.load_limits()

    def room(self, first: int) -> int:
        """Holds a review if one is due, and returns how many spectra from `first` on may be tested before the next."""
        if self._reviewer and first >= self._review_at:
            self.deliver()
            review = self._reviewer(first, self.take_max_hold())
            self._review_at = first + review.spectra
            self.needs_max_hold = review.needs_max_hold
            if review.has_changed:
                self.load_limits()
        return self._review_at - first

    def take_max_hold(self) -> MaxHold | None:
        """Returns the max hold, if one has been kept, and begins it anew."""
        raise NotImplementedError

    def load_limits(self) -> None:
        """Copies the limits to where the test runs, if that is elsewhere."""

    def deliver(self) -> None:
        """Hands the listener the results that it has not had yet."""


class HostLimitTest(LimitTest):
    """The limit test of spectra that the host has."""

    _max_hold: MaxHold | None = None

    def test(
        self, first: int, count: int, bins: slice, highest: np.ndarray | None, spectra: Callable[[], np.ndarray]
    ) -> None:
        """Tests those bins of `count` spectra. A tuning that has no limit gets no results.

        `highest` is each bin's highest power, if it is known. Often that spares asking for the `spectra`.
        """
        if not self.limits or self.limits.codes[bins].min() == _MAX_CODE:
            return
        is_one_piece = self.room(first) >= count
        if is_one_piece and highest is not None and (_codes_of(highest) <= self.limits.armed_codes(bins)).all():
            self._report(LimitResults(first, count, None), bins, highest)
            return
        power = spectra()
        done = 0
        while done < count:
            piece = power[done : done + self.room(first + done)]
            highest = piece.max(axis=0)
            words = _results_of(piece, highest, self.limits.armed_codes(bins), self.limits.ceiling)
            self._report(LimitResults(first + done, len(piece), words), bins, highest)
            done += len(piece)

    def take_max_hold(self) -> MaxHold | None:
        max_hold = self._max_hold
        self._max_hold = None
        return max_hold

    def _report(self, results: LimitResults, bins: slice, highest: np.ndarray) -> None:
        if self.needs_max_hold:
            before = self._max_hold or MaxHold(bins, highest, 0)
            self._max_hold = MaxHold(bins, np.maximum(before.power, highest), before.spectra + results.spectra)
        if self.listener:
            self.listener(results)


def _codes_of(power: np.ndarray) -> np.ndarray:
    return np.rint(np.log10(np.maximum(power, 1e-20)) * (10 * _CODES_PER_DB) + _CODE_OF_ONE).astype(np.int64)


def _results_of(power: np.ndarray, highest: np.ndarray, limits: np.ndarray, ceiling: int) -> np.ndarray:
    """The word of each spectrum in `power`, whose shape is (spectra, bins). An invalid one is all zero."""
    suspects = np.flatnonzero(_codes_of(highest) > limits)  # the bins that are over in any spectrum
    codes = _codes_of(power[:, suspects])
    excess = codes - limits[suspects]
    is_violation = (excess > 0) & (codes <= ceiling)
    results = np.where(is_violation, (excess << 16) | suspects, 0)
    is_valid = power.max(axis=1) > 0
    return np.where(is_valid, results.max(axis=1, initial=0), INVALID).astype(np.uint32)
