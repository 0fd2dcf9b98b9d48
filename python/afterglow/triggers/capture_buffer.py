"""The recent samples that a capture may still need."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ..core.samples import widened
from ..formats.capture import Segment


@dataclass
class _Extent:
    """Samples with no gap or retune among them."""

    start: int
    end: int
    center: float  # Hz
    anchor: int  # a sample
    utc: float  # its Unix time


class CaptureBuffer:
    """Samples are known by their number in the stream. Only those needed are copied, and they keep their type."""

    def __init__(self, capacity: int, sample_rate: float) -> None:
        self._ring = np.empty(capacity, np.complex64)
        self._rate = sample_rate
        self._extents: deque[_Extent] = deque()
        self._current, self._current_start = self._ring[:0], 0
        self.after_gap = False  # whether the next samples begin an extent, whatever their number

    def append(self, samples: np.ndarray, start: int, center: float, utc: float) -> None:
        """The array is read in place until `retain`."""
        if samples.dtype != self._ring.dtype and not self._extents:
            self._ring = np.empty((len(self._ring), *samples.shape[1:]), samples.dtype)
        elif samples.dtype != self._ring.dtype:  # floats can hold both types
            self._ring = widened(self._ring)
        self._current, self._current_start = samples, start
        last = self._extents[-1] if self._extents and not self.after_gap else None
        self.after_gap = False
        # A float64 of Unix time is good to a microsecond.
        if last and (last.end, last.center) == (start, center) and abs(self._utc(last, start) - utc) < 1e-5:
            last.end += len(samples)
        else:
            self._extents.append(_Extent(start, start + len(samples), center, start, utc))

    def retain(self, first: int) -> None:
        """Lets go of the last array, and forgets the samples before `first`."""
        current, start, capacity = self._current, self._current_start, len(self._ring)
        first = max(first, start + len(current) - capacity)
        kept, place = current[max(0, first - start) :], max(first, start) % capacity
        kept = kept if kept.dtype == self._ring.dtype else widened(kept)
        self._ring[place : place + len(kept)] = kept[: capacity - place]
        self._ring[: max(0, place + len(kept) - capacity)] = kept[capacity - place :]
        self._current, self._current_start = self._ring[:0], start + len(current)
        while self._extents and self._extents[0].end <= first:
            self._extents.popleft()
        if self._extents:
            self._extents[0].start = max(first, self._extents[0].start)

    def count(self, start: int, end: int) -> int:
        return sum(max(0, min(end, each.end) - max(start, each.start)) for each in self._extents)

    def cut(self, start: int, end: int) -> list[Segment]:
        """Copies of as much as there is, as complex64."""
        segments = []
        for extent in self._extents:
            first, stop = max(start, extent.start), min(end, extent.end)
            if first < stop:
                segments.append(Segment(self._samples(first, stop), first, extent.center, self._utc(extent, first)))
        return segments

    def _utc(self, extent: _Extent, sample: int) -> float:
        return extent.utc + (sample - extent.anchor) / self._rate

    def _samples(self, start: int, end: int) -> np.ndarray:
        place, in_ring = start % len(self._ring), max(0, min(end, self._current_start) - start)
        before_wrap = self._ring[place : place + in_ring]
        current = self._current[max(0, start - self._current_start) : max(0, end - self._current_start)]
        return np.concatenate([*map(widened, (before_wrap, self._ring[: in_ring - len(before_wrap)], current))])
