"""Probes: the few stretches of a stream that the host looks at, to learn a radio's DC offset or its imbalance."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.samples import widened

PART = 2**14  # samples; a longer probe is handed over in parts, so that it takes no more memory

# A pause is at most the count of samples so far divided by this, so probes are frequent while little is known.
_PAUSE_DIVISOR = 2
# Probed at even intervals, a periodic signal could look steady. So each pause is shortened by a different share: half
# the fractional part of a multiple of the golden ratio. Only the ratio's own fractional part matters to that.
_GOLDEN_FRACTION = 0.6180339887498949


class ProbePart(NamedTuple):
    """Some consecutive samples of a probe."""

    samples: np.ndarray  # complex64
    first: int  # the index of `samples[0]` within the probe
    probe_length: int  # samples in the whole probe
    last_index: int  # the index of `samples[-1]` within the array that `parts_in` was given

    @property
    def ends_probe(self) -> bool:
        return self.first + len(self.samples) == self.probe_length


class Probes:
    """Picks probes out of a stream, at the same samples however it is cut into calls.

    The first probe begins at once. Each is twice as long as the one before, up to a limit, and is followed by a pause.
    No probe spans a gap in the stream.
    """

    def __init__(self, shortest: int, longest: int, max_pause: int) -> None:
        """All three are in samples. `shortest` and `longest` bound a probe's length, and are powers of two."""
        self.pause = 0  # samples until the next probe
        self._shortest = shortest
        self._longest = longest
        self._max_pause = max_pause
        self._age = 0  # samples since the start, or since `hurry`
        self._count = 0  # probes so far
        self._length = shortest  # of the next probe, or of the one under way
        self._taken = 0  # samples of the probe under way
        self._pieces: list[np.ndarray] = []  # the samples of the part under way, which may arrive over several calls

    def parts_in(self, samples: np.ndarray) -> Iterator[ProbePart]:
        """Takes the next samples, of one of SAMPLE_TYPES, and gives each part that they complete."""
        index = 0
        while index + self.pause < len(samples):
            index += self.pause
            self.pass_over(self.pause)
            part_length = min(PART, self._length)
            missing = part_length - self._taken % part_length
            piece = samples[index : index + missing]
            self._pieces.append(np.array(widened(piece)))  # a copy, since the caller may reuse its buffer
            index += len(piece)
            self._age += len(piece)
            self._taken += len(piece)
            if self._taken % part_length == 0:
                yield self._finish_part(last_index=index - 1)
        self.pass_over(len(samples) - index)

    def pass_over(self, count: int) -> None:
        """Skips the next `count` samples, which must lie within the pause."""
        self.pause -= count
        self._age += count

    def hurry(self) -> None:
        """Begins the next probe at once, and makes the pauses as short as they were at the start."""
        self.pause = 0
        self._age = 0

    def interrupt(self) -> None:
        """Notes a gap in the stream, and gives up any probe under way.

        The next probe is then half as long, so that probes come to fit a sweep's short visits to a tuning.
        """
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
            longest_pause = min(self._max_pause, self._age // _PAUSE_DIVISOR)
            shortening = (self._count * _GOLDEN_FRACTION % 1) / 2
            self.pause = int(longest_pause * (1 - shortening))
        return part
