"""Finds events in the limit test of a stream's spectra."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.batcher import Grid
from ..core.limits import INVALID, LimitResults, Limits
from ..core.settings import bin_frequencies, stream_rate
from .event import Event
from .settings import DensityTrigger, counted_spectra, limit_levels, trigger_of


class _SlidingShare:
    """How many of the latest spectra passed through a density trigger's box. Those before the start missed it."""

    def __init__(self, trigger: DensityTrigger, grid: Grid) -> None:
        spectra, share = counted_spectra(trigger, stream_rate(grid.settings), grid.hop), trigger.share
        self.hits = 0  # in the window
        self._window = np.zeros(spectra, bool)  # a ring
        self._oldest = 0
        self._max_hits = min(spectra - 1, math.floor(share * spectra + 1e-9))  # that are not yet over the share
        self._last_hit = 0

    def violations(self, results: np.ndarray) -> np.ndarray:
        """For each spectrum: 0 if the share is not exceeded, or else the result of the latest one in the box."""
        if not (count := len(results)):
            return results
        hit, length = results != 0, len(self._window)
        turned = min(count, length)
        leaving = np.concatenate([self._window[(self._oldest + np.arange(turned)) % length], hit[: count - turned]])
        self._oldest = (self._oldest + count) % length
        self._window[(self._oldest - turned + np.arange(turned)) % length] = hit[count - turned :]
        hits = self.hits + np.cumsum(hit.view(np.int8) - leaving.view(np.int8), dtype=np.int32)

        latest = np.append(np.uint32(self._last_hit), results[hit])[np.cumsum(hit)]
        self.hits, self._last_hit = int(hits[-1]), int(latest[-1])
        return latest * (hits > self._max_hits)


@dataclass
class _OpenEvent:
    """An event whose violation may still grow stronger."""

    spectrum: int
    last: int  # spectrum that can count
    result: int = 0


class ViolationFinder:
    """A violation is a stretch of spectra over the limits. It fires once, on its first spectrum past the holdoff."""

    def __init__(self, grid: Grid, ready_at: float) -> None:
        """`ready_at` is the time at which an earlier event's holdoff ends."""
        trigger, rate = trigger_of(grid.settings), stream_rate(grid.settings)
        assert trigger
        self._trigger = trigger
        self.set_grid(grid)
        self._holdoff = round(trigger.holdoff * rate)  # samples
        self._post = round(trigger.post * rate) // grid.hop  # spectra
        self._ready = round((ready_at - grid.time) * rate)  # samples after the grid's first
        self._share = _SlidingShare(trigger, grid) if isinstance(trigger, DensityTrigger) else None
        self.fired = False  # whether the present violation has had its event
        self.fired_at = 0.0  # seconds
        self._open: _OpenEvent | None = None
        self._first_bin = 0  # of a sweep's tuning
        self._fired_in: set[int] = set()  # the first bins of other tunings, whose violations go on

    def set_grid(self, grid: Grid) -> None:
        """For a change of `level_offset`, which moves the limits."""
        self._grid, offset = grid, grid.settings.level_offset
        self._frequencies = bin_frequencies(grid.settings)
        levels, ceiling = limit_levels(self._trigger, self._frequencies)
        self.in_band = bool(np.isfinite(levels).any())
        self.limits = Limits.of(levels - offset, ceiling - offset)

    def move_to(self, grid: Grid, first_bin: int) -> None:
        """To another grid of the same panorama, once `close` has been called."""
        ready_at, self._grid = self.ready_at, grid
        self._ready = round((ready_at - grid.time) * stream_rate(grid.settings))
        (self._fired_in.add if self.fired else self._fired_in.discard)(self._first_bin)
        self._first_bin, self.fired = first_bin, first_bin in self._fired_in

    @property
    def ready_at(self) -> float:
        return self._grid.time_of(self._grid.sample + self._ready)

    @property
    def open_sample(self) -> int | None:
        """Of the event that is still being measured."""
        return self._grid.sample_of(self._open.spectrum) if self._open else None

    def hold_until(self, time: float) -> None:
        self._ready = max(self._ready, round((time - self._grid.time) * stream_rate(self._grid.settings)))

    def process(self, results: LimitResults) -> list[Event]:
        """The events that these results complete."""
        words = results.words
        if words is None:
            if not (self._share and self._share.hits):
                return self.end_violation()
            words = np.zeros(results.spectra, np.uint32)
        valid = np.flatnonzero(words != INVALID)  # an invalid spectrum neither begins nor ends a violation
        words = words[valid]
        events = self._scan(results.first + valid, self._share.violations(words) if self._share else words)
        if self._open and self._open.last < results.first + results.spectra:
            events += self.close()
        return events

    def end_violation(self) -> list[Event]:
        self.fired = False
        return self.close()

    def close(self) -> list[Event]:
        """The event that is being measured, if any, as it stands."""
        event, self._open, grid = self._open, None, self._grid
        if not event:
            return []
        index, level = self.limits.read(event.result, self._first_bin)
        sample = grid.sample_of(event.spectrum)
        return [Event(sample, grid.time_of(sample), self._frequencies.item(index), level + grid.settings.level_offset)]

    def _scan(self, spectra: np.ndarray, words: np.ndarray) -> list[Event]:
        events = self.end_violation() if len(words) and not words[0] else []
        edges = np.flatnonzero(np.diff(words != 0, prepend=False, append=False))
        starts, ends = edges[::2], edges[1::2].copy()
        index = 0  # of the violation
        while index < len(starts):
            if not self.fired:
                ready = int(spectra.searchsorted(min(-(-self._ready // self._grid.hop), 2**62)))
                index = max(index, int(ends.searchsorted(ready, "right")))
                if index == len(starts):
                    break
                starts[index] = max(starts[index], ready)
                self._fire(int(spectra[starts[index]]))
            if event := self._open:
                counted = words[starts[index] : min(ends[index], spectra.searchsorted(event.last, "right"))]
                strongest = int(counted[(counted >> 16).argmax()]) if len(counted) else 0
                if strongest >> 16 > event.result >> 16:
                    event.result = strongest
            if ends[index] < len(words):
                events += self.end_violation()
            index += 1
        return events

    def _fire(self, spectrum: int) -> None:
        self.fired, self.fired_at = True, self._grid.time_of(self._grid.sample_of(spectrum))
        self._ready = spectrum * self._grid.hop + self._holdoff
        self._open = _OpenEvent(spectrum, min(spectrum + self._post, 2**62))
