"""The compensation at any place of a recording: what a stream of it would have learnt by then."""

import bisect
import threading

from ..analysis.compensator import Compensator, is_compensated, offset_window
from ..core.compensation import Change, changes_between
from ..core.sample_ring import Extent, KeptSamples
from ..core.settings import Settings

_READ_SAMPLES = 2**16  # at a time, from where a probe begins
_MAX_KEPT = 16  # tunings, or ways to analyse one, of which the changes are remembered


class _Learnt:
    """The changes of one tuning, from its first sample up to some position."""

    def __init__(self, settings: Settings, start: int) -> None:
        self.changes: list[Change] = []
        self._compensator = Compensator(settings)
        self._position = start

    def go_on_to(self, end: int, kept: KeptSamples) -> None:
        """Reads only the probes, which soon are a small share of the file."""
        extents = kept.extents
        first = bisect.bisect_right(extents, self._position, key=lambda extent: extent.end)
        stop = bisect.bisect_left(extents, end, key=lambda extent: extent.start)
        for extent in extents[first:stop]:
            if self._position <= extent.start and not extent.follows:
                self._compensator.interrupt()
            self._position = max(self._position, extent.start)
            last = min(end, extent.end)
            while self._position < last:
                self._position += self._compensator.pass_over(last - self._position)
                self._read_to(min(last, self._position + _READ_SAMPLES), kept)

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
        self._learnt: dict[tuple[object, ...], _Learnt] = {}  # the oldest first

    def between(self, kept: KeptSamples, settings: Settings, start: int, end: int) -> list[Change]:
        """As `KeptSamples.compensations`."""
        if not is_compensated(settings):
            return [Change(start, None)]
        tuned_at = _tuned_at(kept.extents, start)
        key = tuned_at, settings.remove_dc, settings.balance_iq, offset_window(settings)
        with self._lock:
            learnt = self._learnt.pop(key, None) or _Learnt(settings, tuned_at)
            learnt.go_on_to(end, kept)
            self._learnt[key] = learnt
            if len(self._learnt) > _MAX_KEPT:
                del self._learnt[next(iter(self._learnt))]
            return changes_between(learnt.changes, start, end)


def _tuned_at(extents: list[Extent], position: int) -> int:
    """The first sample of the tuning that holds a position."""
    index = bisect.bisect_right(extents, position, key=lambda extent: extent.start) - 1
    center = extents[index].grid.settings.center_frequency
    while index and extents[index - 1].grid.settings.center_frequency == center:
        index -= 1
    return extents[index].start
