"""The few stretches of a stream that the host looks at, to learn a radio's DC offset or its imbalance."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.samples import widened

PART = 2**14  # samples; a longer probe is handed over in parts, so that it takes no more memory

_PAUSE_SHARE = 2  # a pause is at most the samples so far over this, so probes are frequent while little is known
# Pauses are shortened by up to a half, in steps of this share. At even intervals a periodic signal would look steady.
_GOLDEN_RATIO = 0.6180339887498949


class ProbePart(NamedTuple):
    """Some consecutive samples of a probe."""

    samples: np.ndarray  # complex64
    first: int  # the place of the first one in the probe
    probe_length: int
    last_index: int  # of its last sample, in the array that completed it

    @property
    def ends_probe(self) -> bool:
        return self.first + len(self.samples) == self.probe_length


class Probes:
    """Picks probes out of a stream, at the same samples however it is cut into calls.

    The first begins at once. Each is twice as long as the last, up to a limit, and none spans a gap.
    """

    def __init__(self, shortest: int, longest: int, max_pause: int) -> None:
        """All three are in samples, and the lengths are powers of two."""
        self.pause = 0  # samples until the next probe
        self._shortest = shortest
        self._longest = longest
        self._max_pause = max_pause
        self._age = 0  # samples so far
        self._count = 0  # probes so far
        self._length = shortest  # of the next probe, or of the one under way
        self._taken = 0  # of its samples
        self._pieces: list[np.ndarray] = []  # of its unfinished part

    def parts_in(self, samples: np.ndarray) -> Iterator[ProbePart]:
        """Takes the next samples, of one of SAMPLE_TYPES, and gives each part that they complete."""
        index = 0
        while index + self.pause < len(samples):
            index += self.pause
            self.pass_over(self.pause)
            part_length = min(PART, self._length)
            piece = samples[index : index + part_length - self._taken % part_length]
            self._pieces.append(np.array(widened(piece)))
            index += len(piece)
            self._age += len(piece)
            self._taken += len(piece)
            if self._taken % part_length == 0:
                yield self._finish_part(last_index=index - 1)
        self.pass_over(len(samples) - index)

    def pass_over(self, count: int) -> None:
        """Goes on without the next samples, which lie within the pause."""
        self.pause -= count
        self._age += count

    def hurry(self) -> None:
        """Probes as often as at the start."""
        self.pause = 0
        self._age = 0

    def interrupt(self) -> None:
        """Gives up the probe under way at a gap. The next is half as long, so that it fits a sweep's short visits."""
        if self._taken:
            self._taken = 0
            self._pieces = []
            self._length = max(self._shortest, self._length // 2)

    def _finish_part(self, last_index: int) -> ProbePart:
        samples = np.concatenate(self._pieces)
        part = ProbePart(samples, self._taken - len(samples), self._length, last_index)
        self._pieces = []
        if part.ends_probe:
            self._taken = 0
            self._count += 1
            self._length = min(self._longest, 2 * self._length)
            longest_pause = min(self._max_pause, self._age // _PAUSE_SHARE)
            self.pause = int(longest_pause * (1 - self._count * _GOLDEN_RATIO % 1 / 2))
        return part
