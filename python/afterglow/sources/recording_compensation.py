"""The compensation at any place of a recording: what a stream of it would have learnt by then."""

import bisect
import threading

from ..analysis.compensator import Compensator, is_compensated, offset_window
from ..core.compensation import Change, changes_between
from ..core.sample_ring import Extent, KeptSamples
from ..core.settings import Settings

_READ_SAMPLES = 2**16  # the most that is read at once, when a probe needs samples
_MAX_LEARNERS = 16  # that are cached. Each serves one tuning, with one choice of the settings that affect learning.


class _TuningLearner:
    """Runs a `Compensator` over one tuning from its first sample on, and keeps the changes found so far."""

    def __init__(self, settings: Settings, start: int) -> None:
        self.changes: list[Change] = []
        self._compensator = Compensator(settings)
        self._position = start  # of the next sample to learn from

    def learn_up_to(self, end: int, kept: KeptSamples) -> None:
        """Extends `changes` up to position `end`. Reads only the probes, which soon are a small share of the file."""
        extents = kept.extents
        first = bisect.bisect_right(extents, self._position, key=lambda extent: extent.end)
        stop = bisect.bisect_left(extents, end, key=lambda extent: extent.start)
        for extent in extents[first:stop]:
            is_after_gap = self._position <= extent.start and not extent.follows
            if is_after_gap:
                self._compensator.interrupt()
            self._position = max(self._position, extent.start)
            extent_end = min(end, extent.end)
            while self._position < extent_end:
                self._position += self._compensator.pass_over(extent_end - self._position)
                self._read_to(min(extent_end, self._position + _READ_SAMPLES), kept)

    def _read_to(self, end: int, kept: KeptSamples) -> None:
        for samples in kept.read(self._position, end):
            for index, compensation in self._compensator.learn(samples):
                if not self.changes or self.changes[-1].compensation != compensation:
                    self.changes.append(Change(self._position + index, compensation))
            self._position += len(samples)


class RecordingCompensations:
    """Works out a recording's compensations when they are first asked for, on any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._learners: dict[tuple[object, ...], _TuningLearner] = {}  # the least recently used first

    def between(self, kept: KeptSamples, settings: Settings, start: int, end: int) -> list[Change]:
        """The changes that hold from `start` up to `end`, within one tuning. See `KeptSamples.compensations`."""
        if not is_compensated(settings):
            return [Change(start, None)]
        tuning_start = _start_of_tuning(kept.extents, start)
        key = tuning_start, settings.remove_dc, settings.balance_iq, offset_window(settings)
        with self._lock:
            learner = self._learners.pop(key, None) or _TuningLearner(settings, tuning_start)
            learner.learn_up_to(end, kept)
            self._learners[key] = learner
            if len(self._learners) > _MAX_LEARNERS:
                del self._learners[next(iter(self._learners))]
            return changes_between(learner.changes, start, end)


def _start_of_tuning(extents: list[Extent], position: int) -> int:
    """The first sample of the tuning that holds a position."""
    index = bisect.bisect_right(extents, position, key=lambda extent: extent.start) - 1
    center = extents[index].grid.settings.center_frequency
    while index and extents[index - 1].grid.settings.center_frequency == center:
        index -= 1
    return extents[index].start
