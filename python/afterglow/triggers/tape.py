"""The recent samples that a capture may still need."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ..recordings.capture import Segment


@dataclass
class _Stretch:
    """Samples with no gap or retune among them."""

    start: int
    end: int
    center: float  # Hz
    anchor: int  # a sample
    utc: float  # its Unix time


class Tape:
    """Samples are known by their number in the stream. New ones are only lent, and just those needed are copied."""

    def __init__(self, capacity: int, sample_rate: float) -> None:
        self._ring = np.empty(capacity, np.complex64)
        self._rate = sample_rate
        self._stretches: deque[_Stretch] = deque()
        self._lent, self._lent_start = self._ring[:0], 0
        self.is_spliced = False  # whether the next samples begin a stretch, whatever their number

    def lend(self, samples: np.ndarray, start: int, center: float, utc: float) -> None:
        self._lent, self._lent_start = samples, start
        last = self._stretches[-1] if self._stretches and not self.is_spliced else None
        self.is_spliced = False
        # A float64 of Unix time is good to a microsecond.
        if last and (last.end, last.center) == (start, center) and abs(self._utc(last, start) - utc) < 1e-5:
            last.end += len(samples)
        else:
            self._stretches.append(_Stretch(start, start + len(samples), center, start, utc))

    def keep(self, first: int) -> None:
        """Gives the lent samples back, and forgets those before `first`."""
        lent, start, capacity = self._lent, self._lent_start, len(self._ring)
        self._lent, self._lent_start = self._ring[:0], start + len(lent)
        first = max(first, self._lent_start - capacity)
        kept, place = lent[max(0, first - start) :], max(first, start) % capacity
        self._ring[place : place + len(kept)] = kept[: capacity - place]
        self._ring[: max(0, place + len(kept) - capacity)] = kept[capacity - place :]
        while self._stretches and self._stretches[0].end <= first:
            self._stretches.popleft()
        if self._stretches:
            self._stretches[0].start = max(first, self._stretches[0].start)

    def count(self, start: int, end: int) -> int:
        return sum(max(0, min(end, each.end) - max(start, each.start)) for each in self._stretches)

    def cut(self, start: int, end: int) -> list[Segment]:
        """Copies of as much as there is."""
        segments = []
        for stretch in self._stretches:
            first, stop = max(start, stretch.start), min(end, stretch.end)
            if first < stop:
                segments.append(Segment(self._samples(first, stop), first, stretch.center, self._utc(stretch, first)))
        return segments

    def _utc(self, stretch: _Stretch, sample: int) -> float:
        return stretch.utc + (sample - stretch.anchor) / self._rate

    def _samples(self, start: int, end: int) -> np.ndarray:
        place, in_ring = start % len(self._ring), max(0, min(end, self._lent_start) - start)
        before_wrap = self._ring[place : place + in_ring]
        lent = self._lent[max(0, start - self._lent_start) : max(0, end - self._lent_start)]
        return np.concatenate([before_wrap, self._ring[: in_ring - len(before_wrap)], lent])
