"""Holds each capture that is asked for until its last sample has come, and then hands its samples to the writer."""

import math
from collections import deque
from typing import NamedTuple, Protocol

import numpy as np

from ..core.sample_ring import Extent, SamplesGone, on_one_clock
from ..formats.capture import SAMPLE_BYTES, Capture, CaptureDirectory, Mark, Segment
from .capture_writer import CaptureWriter, OnDone


class SampleStore(Protocol):
    """The newest samples of a stream."""

    def extents(self, start: int, end: int) -> list[Extent]:
        """Returns as much as there is between those positions."""

    def samples(self, start: int, end: int) -> np.ndarray:
        """Returns a complex64 copy of part of an extent. May raise SamplesGone."""


class CaptureRequest(NamedTuple):
    """A capture that is wanted."""

    folder: CaptureDirectory
    start: int  # a position in the stream
    end: int
    sample_rate: float  # samples at any other are left out, since a SigMF pair has only one
    mark: Mark
    may_wait: bool = True  # for a slow disk, or else be lost
    stops_at_break: bool = False  # whether a gap or a retune after the mark ends the capture
    on_done: OnDone = lambda path: None


class CaptureScheduler:
    """The captures of one stream, in the order in which they were asked for. It is for one thread at a time."""

    def __init__(self) -> None:
        self.writer = CaptureWriter()
        self._pending: deque[CaptureRequest] = deque()

    @property
    def needed_from(self) -> int | None:
        """The position at which the next capture begins, if any is waiting."""
        return self._pending[0].start if self._pending else None

    def add(self, request: CaptureRequest) -> None:
        self.writer.wanted += 1
        self._pending.append(request)

    def release(self, store: SampleStore, seen: float = math.inf) -> None:
        """Sends off the captures that end by the position `seen`. By default all go, with what samples they have."""
        while self._pending and self._pending[0].end <= seen:
            request = self._pending.popleft()
            try:
                capture = self._capture(request, store)
            except SamplesGone:
                self.writer.lose("a capture is lost, because newer samples had taken the place of its own")
                capture = None
            if capture:
                self.writer.put(request.folder, capture, request.on_done)
            else:
                request.on_done(None)

    def _capture(self, request: CaptureRequest, store: SampleStore) -> Capture | None:
        """Copies a request's samples, if the writer has room for them."""
        extents = _extents_for(request, store)
        if not extents:
            raise SamplesGone
        size = SAMPLE_BYTES * sum(extent.end - extent.start for extent in extents)
        if not self.writer.has_room(request.folder, size, request.may_wait):
            return None
        return Capture([_segment(store, extent) for extent in extents], request.sample_rate, request.mark)


def _extents_for(request: CaptureRequest, store: SampleStore) -> list[Extent]:
    """Returns the extents that go into a capture, one for each of its segments."""
    extents = []
    for extent in on_one_clock(store.extents(request.start, request.end)):
        if request.stops_at_break and extent.start >= request.mark.end and not extent.follows:
            break
        if extent.grid.settings.sample_rate == request.sample_rate:
            extents.append(extent)
    return extents


def _segment(store: SampleStore, extent: Extent) -> Segment:
    samples = store.samples(extent.start, extent.end)
    return Segment(samples, extent.start, extent.grid.settings.center_frequency, extent.utc_at(extent.start))
