"""The newest samples, in their own type, for `rewind`, the trigger's captures and the port `burst`."""

import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from .batcher import Grid
from .compensation import Change, Compensation, changes_between
from .sample_pages import SamplePages
from .samples import NO_SAMPLES, SampleBlock, widened
from .settings import Settings

# Beyond what is asked for. It is more than a batcher holds back plus a hop, and gives readers a head start.
_SPARE_SAMPLES = 2**18
_COPIED_SAMPLES = 2**20  # at a time; with fewer, a copy would mostly wait for its turn among the threads
_CLOCK_ERROR = 1e-5  # seconds; a float64 of Unix time is good to a microsecond


class Extent(NamedTuple):
    """Samples that were analysed alike, with no gap or step of the clock among them."""

    start: int  # a position in the stream
    end: int
    grid: Grid  # which gives their time, their tuning and how they were analysed
    utc_origin: float | None  # Unix time at signal time 0
    follows: bool = False  # whether it goes on from the extent before, with no gap or retune

    @property
    def times(self) -> tuple[float, float]:
        return self.grid.time_of(self.start), self.grid.time_of(self.end)

    def position_at(self, time: float) -> int:
        rate = self.grid.settings.sample_rate
        return round(self.grid.sample - self.grid.time * rate) + round(time * rate)

    def utc_at(self, position: int) -> float | None:
        return None if self.utc_origin is None else self.utc_origin + self.grid.time_of(position)


class SamplesGone(ValueError):
    """Samples were overwritten while they were read."""


class KeptSamples(Protocol):
    """Past samples, for any thread."""

    @property
    def extents(self) -> list[Extent]: ...

    def read(self, start: int, end: int) -> Iterator[np.ndarray]:
        """Pieces of one of SAMPLE_TYPES, each valid until the next is asked for. May raise SamplesGone."""

    def compensations(self, settings: Settings, start: int, end: int) -> list[Change]:
        """How those samples of one tuning are compensated, in rising order. The first change is at `start` or before.

        A stream has kept what it applied. A recording works out what a stream with these settings would apply.
        """


def compensated_blocks(kept: KeptSamples, settings: Settings, start: int, end: int) -> Iterator[SampleBlock]:
    """Kept samples of one tuning, in blocks that each have one compensation."""
    changes = kept.compensations(settings, start, end)
    ends = [*(change.position for change in changes[1:]), end]
    for change, change_end in zip(changes, ends, strict=True):
        for samples in kept.read(max(start, change.position), change_end):
            yield SampleBlock(samples, compensation=change.compensation)


class RingSamples(NamedTuple):
    """What a ring held at one moment. The oldest samples go as the stream overwrites them, or if the ring shrinks."""

    extents: list[Extent]
    store: SamplePages
    changes: list[Change]

    def read(self, start: int, end: int) -> Iterator[np.ndarray]:
        for first in range(start, end, _SPARE_SAMPLES):
            piece = np.concatenate(self.store.parts(first, min(end, first + _SPARE_SAMPLES)))
            if first < self.store.intact_from:
                raise SamplesGone("newer samples took their place while they were read; a longer rewind keeps more")
            yield piece

    def compensations(self, settings: Settings, start: int, end: int) -> list[Change]:
        return changes_between(self.changes, start, end)

    def weakly(self) -> Callable[[], "RingSamples"]:
        """A function that gives these samples, or raises SamplesGone once the ring has let go of their memory."""
        extents, changes = self.extents, self.changes
        reference = weakref.ref(self.store)

        def samples() -> RingSamples:
            store = reference()
            if store is None:
                raise SamplesGone("the ring that held them has been replaced")
            return RingSamples(extents, store, changes)

        return samples

    def copy(self) -> "RingSamples":
        """A copy that lasts. It is made oldest first, ahead of the stream, and lacks only what that overtakes."""
        store = SamplePages(self.store.blank, self.store.capacity)
        valid_from = 0
        for extent in self.extents:
            for start in range(extent.start, extent.end, _COPIED_SAMPLES):
                end = min(extent.end, start + _COPIED_SAMPLES)
                for target, source in zip(store.make_room(start, end), self.store.parts(start, end), strict=True):
                    target[:] = source
                if start < self.store.intact_from:
                    valid_from = min(end, self.store.intact_from)
        return RingSamples(clipped(self.extents, valid_from, 2**63), store, self.changes)


def clipped(extents: Iterable[Extent], start: int, end: int) -> list[Extent]:
    """The parts of the extents that lie between those positions."""
    near = (each for each in extents if max(start, each.start) < min(end, each.end))
    return [each._replace(start=max(start, each.start), end=min(end, each.end)) for each in near]


class SampleRing:
    """Keeps the newest samples. It copies only what will still be needed. Only `kept` is for other threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # never held while samples are copied
        self._rewind = 0  # samples
        self._capture = 0
        self._bursts = 0
        self.reset()

    def reset(self) -> None:
        with self._lock:
            self._store = SamplePages(NO_SAMPLES, capacity=0)
            self._current = NO_SAMPLES  # the caller's array, between `append` and `retain`
            self._extents: deque[Extent] = deque()
            self._changes = deque([Change(0, None)])  # of the compensation, over the extents
            self._end = 0  # of the stored samples, and the start of the current ones
        self.needed_from: int | None = None  # the oldest position that a capture may ask for
        self.after_gap = False  # whether the next samples begin an extent, whatever their position

    def reserve(self, rewind: int | None = None, capture: int | None = None, bursts: int | None = None) -> None:
        """Sets how many samples to keep for each use. They share their memory."""
        self._rewind = self._rewind if rewind is None else rewind
        self._capture = self._capture if capture is None else capture
        self._bursts = self._bursts if bursts is None else bursts
        if not self._capacity:
            self.reset()

    def append(
        self, samples: np.ndarray, start: int, grid: Grid, utc_origin: float, compensation: Compensation | None
    ) -> None:
        """Takes the samples from position `start` on. Their array is read in place until `retain`."""
        if not self._capacity:
            return
        keeps_own_type = samples.dtype == self._store.blank.dtype or not self._extents
        self._fit_store(like=samples if keeps_own_type else NO_SAMPLES)  # mixed types are kept as complex64
        last = self._extents[-1] if self._extents else None
        extent = Extent(start, start + len(samples), grid, utc_origin)
        with self._lock:
            if last and last.end == start and _tuning(last.grid) == _tuning(grid) and not self.after_gap:
                if _share_clock(last, extent) and _are_alike(last.grid, grid):
                    extent = self._extents.pop()._replace(end=extent.end, grid=grid)
                else:
                    extent = extent._replace(follows=True)
            self._extents.append(extent)
            if compensation != self._changes[-1].compensation:
                self._changes.append(Change(start, compensation))
            self._current = samples
            self._end = start
            self.after_gap = False

    def retain(self) -> None:
        """Copies what is still needed of the last array, and lets go of it."""
        current = self._current
        if not len(current):
            return
        end = self._end + len(current)
        needed = end if self.needed_from is None or not self._capture else self.needed_from
        first = max(min(needed, end - self._rewind, end - self._bursts), end - self._store.capacity)
        self._store.write(max(first, self._end), current[max(0, first - self._end) :])
        with self._lock:
            self._current = NO_SAMPLES
            self._end = end
            while self._extents and self._extents[0].end <= first:
                self._extents.popleft()
            if self._extents and self._extents[0].start < first:
                self._extents[0] = self._extents[0]._replace(start=first)
            while len(self._changes) > 1 and self._changes[1].position <= first:
                self._changes.popleft()

    def extents(self, start: int, end: int) -> list[Extent]:
        """The extents of all that is kept between those positions."""
        return clipped(self._extents, start, end)

    def samples(self, start: int, end: int) -> np.ndarray:
        """A complex64 copy of part of an extent."""
        current = self._current[max(0, start - self._end) : max(0, end - self._end)]
        stored = self._store.parts(start, min(end, self._end))
        return np.concatenate([widened(part) for part in (*stored, current)])

    def kept(self, count: int | None = None) -> RingSamples:
        """The last `count` samples, by default those of `rewind`."""
        count = self._rewind if count is None else count
        with self._lock:
            return RingSamples(self.extents(self._end - count, self._end), self._store, list(self._changes))

    @property
    def _capacity(self) -> int:
        needed = max(self._rewind, self._capture, self._bursts)
        return needed + _SPARE_SAMPLES if needed else 0

    def _fit_store(self, like: np.ndarray) -> None:
        """Gives the store the capacity that is reserved, and the type of `like`. It keeps the newest that fit."""
        capacity = self._capacity
        store = self._store
        is_in_place = store.can_hold(like, capacity)
        if is_in_place and store.capacity == capacity:
            return
        extents = self.extents(self._end - capacity, self._end)
        if is_in_place:
            store.resize(capacity, self._end)
        else:
            store = SamplePages(like, capacity)
            for extent in extents:
                position = extent.start
                for part in self._store.parts(extent.start, extent.end):
                    store.write(position, part)
                    position += len(part)
        with self._lock:
            self._store = store
            self._extents = deque(extents)


def _tuning(grid: Grid) -> tuple[float, float]:
    return grid.settings.center_frequency, grid.settings.sample_rate


def _share_clock(one: Extent, other: Extent) -> bool:
    return abs((one.utc_origin or 0) - (other.utc_origin or 0)) < _CLOCK_ERROR


def _are_alike(one: Grid, other: Grid) -> bool:
    """Whether both give the same spectra, with the same levels."""
    return one is other or (one.is_continued_by(other) and one.settings.level_offset == other.settings.level_offset)


def _joined(extents: list[Extent], may_join: Callable[[Extent, Extent], bool]) -> list[Extent]:
    joined: list[Extent] = []
    for extent in extents:
        if joined and extent.follows and may_join(joined[-1], extent):
            extent = joined.pop()._replace(end=extent.end, grid=extent.grid)
        joined.append(extent)
    return joined


def unbroken(extents: list[Extent]) -> list[Extent]:
    """Joins extents that no gap or retune parts."""
    return _joined(extents, lambda before, extent: True)


def on_one_clock(extents: list[Extent]) -> list[Extent]:
    """Joins extents that no gap, retune or step of the clock parts."""
    return _joined(extents, _share_clock)
