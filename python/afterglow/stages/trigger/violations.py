"""Finds events in the limit test of a stream's spectra."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...core.batcher import Grid
from ...core.event import Event
from ...core.geometry import bin_frequencies, stream_rate
from ...core.limits import INVALID, LimitResults, Limits, MaxHold, Review
from ...core.measurable import searched_range
from ...core.rounding import divide_up
from ...core.settings import Settings
from .settings import DensityTrigger, capture_samples, counted_spectra, limit_levels, min_post_samples, trigger_of
from .standing import MEMORY_SECONDS, StandingSignals

_STANDING_SECONDS = 1.0  # after which a mask's violation is set aside
_REVIEW_SECONDS = 0.03  # from one look at its bins to the next
_LEVEL_SHIFT = 16  # a spectrum's word has its bin in the lower bits, and above them how far that is over its limit


class _SlidingShare:
    """How many of the latest spectra passed through a density trigger's box. Those before the start missed it."""

    def __init__(self, trigger: DensityTrigger, grid: Grid) -> None:
        spectra = counted_spectra(trigger, stream_rate(grid.settings), grid.hop)
        self.hits = 0  # in the window
        self._window = np.zeros(spectra, bool)  # a ring
        self._oldest = 0
        self._max_hits = min(spectra - 1, math.floor(trigger.share * spectra + 1e-9))  # not yet over the share
        self._last_hit = 0

    def violations(self, results: np.ndarray) -> np.ndarray:
        """Returns for each spectrum 0 if the share is not exceeded, or else the result of the latest one in the box."""
        count = len(results)
        if not count:
            return results
        hit = results != 0
        length = len(self._window)
        turned = min(count, length)  # places of the ring that these spectra take
        leaving = np.concatenate([self._window[(self._oldest + np.arange(turned)) % length], hit[: count - turned]])
        self._oldest = (self._oldest + count) % length
        self._window[(self._oldest - turned + np.arange(turned)) % length] = hit[count - turned :]
        hits = self.hits + np.cumsum(hit.view(np.int8) - leaving.view(np.int8), dtype=np.int32)

        latest = np.append(np.uint32(self._last_hit), results[hit])[np.cumsum(hit)]
        self.hits = int(hits[-1])
        self._last_hit = int(latest[-1])
        latest[hits <= self._max_hits] = 0
        return latest


@dataclass
class _OpenEvent:
    """An event whose violation may still grow stronger."""

    spectrum: int
    last: int  # spectrum that can count
    result: int = 0


class ViolationFinder:
    """A violation is a stretch of spectra over the limits. It fires once, on its first spectrum past the holdoff."""

    def __init__(self, grid: Grid, ready_at: float, is_visit: bool) -> None:
        """`ready_at` is the time at which an earlier event's holdoff ends. `is_visit` is as in `Setup`."""
        settings = grid.settings
        trigger = trigger_of(settings)
        assert trigger
        rate = stream_rate(settings)
        self._trigger = trigger
        self._is_visit = is_visit
        self._grid = grid
        self._frequencies = bin_frequencies(settings)
        self._aside = np.zeros(len(self._frequencies), bool)
        self._bins = slice(0, len(self._frequencies))  # that are being tested; in a sweep, those of the tuning
        self.set_settings(settings)

        self._holdoff = round(trigger.holdoff * rate)  # samples
        _, post_samples = capture_samples(trigger, settings, grid.hop)
        self._post = post_samples // grid.hop  # spectra
        self._standing_seconds = max(_STANDING_SECONDS, min_post_samples(settings, grid.hop) / rate)
        self._ready = round((ready_at - grid.time) * rate)  # samples after the grid's first
        self._share = _SlidingShare(trigger, grid) if isinstance(trigger, DensityTrigger) else None
        self.standing = None if self._share else StandingSignals(self._aside)  # a box is one limit, and has no rest
        self._fired = False  # whether the present violation has had its event
        self._fired_at = 0.0  # seconds
        self._open: _OpenEvent | None = None

    def set_settings(self, settings: Settings) -> None:
        """Works out the limits, which a change of `level_offset` moves. Only `move_to` changes the grid's times."""
        self._grid = replace(self._grid, settings=settings)
        offset = settings.level_offset
        levels, ceiling = limit_levels(self._trigger, self._frequencies)
        low, high = searched_range(settings)
        levels[(self._frequencies < low) | (self._frequencies > high)] = math.inf
        self.in_band = bool(np.isfinite(levels).any())
        self.limits = Limits.of(levels - offset, ceiling - offset)._replace(aside=self._aside)

    def is_on(self, grid: Grid, bins: slice) -> bool:
        return grid.sample == self._grid.sample and bins == self._bins

    def move_to(self, grid: Grid, bins: slice, max_hold: MaxHold | None) -> None:
        """Goes to another grid of the same panorama, once `close` has been called.

        Nobody knows how long a violation goes on after a sweep has left it, so it is set aside at once.
        """
        if self.standing and self._is_visit:
            self._follow_standing(max_hold)
            if self._fired:
                self.standing.set_violation_aside(self._bins)
                self._fired = False
        self._ready = round((self.ready_at - grid.time) * stream_rate(grid.settings))
        self._grid = grid
        self._bins = bins

    def review(self, spectrum: int, max_hold: MaxHold | None) -> tuple[Review, list[Event]]:
        """Sets a mask's violation aside if it has lasted until that spectrum. That may complete its event."""
        assert self.standing
        before = self._aside[self._bins].copy()
        self._follow_standing(max_hold)
        events = []
        lasted = self._grid.time_of(self._grid.sample_of(spectrum)) - self._fired_at
        if self._fired and max_hold and lasted > self._standing_seconds:
            self.standing.set_violation_aside(self._bins)
            events = self.end_violation()

        aside = self._aside[self._bins]
        needs_max_hold = self._fired or self._is_visit or bool(aside.any())
        if self._is_visit and spectrum == 0 and aside.any():
            seconds = 0.0  # a signal may have gone since the last visit, and must not hide the next one
        elif needs_max_hold:
            seconds = _REVIEW_SECONDS
        else:
            seconds = _STANDING_SECONDS - MEMORY_SECONDS  # soon enough to learn the bins of one that begins now
        spectra = max(1, int(seconds / self._hop_seconds))
        return Review(spectra, needs_max_hold, has_changed=bool((aside != before).any())), events

    @property
    def is_violated(self) -> bool:
        """Whether a violation has fired and not ended, or has been set aside."""
        return self._fired or bool(self._aside.any())

    @property
    def ready_at(self) -> float:
        return self._grid.time_of(self._grid.sample + self._ready)

    @property
    def open_sample(self) -> int | None:
        """The sample of the event that is still being measured, if there is one."""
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
        self._fired = False
        return self.close()

    def close(self) -> list[Event]:
        """The event that is being measured, if any, as it stands."""
        event = self._open
        if not event:
            return []
        self._open = None
        grid = self._grid
        index, level = self.limits.read(event.result, self._bins.start)
        sample = grid.sample_of(event.spectrum)
        return [Event(sample, grid.time_of(sample), self._frequencies.item(index), level + grid.settings.level_offset)]

    @property
    def _hop_seconds(self) -> float:
        return self._grid.hop / stream_rate(self._grid.settings)

    def _follow_standing(self, max_hold: MaxHold | None) -> None:
        if self.standing and max_hold and max_hold.power.any():  # invalid spectra tell nothing
            is_over = self.limits.are_reached(max_hold.bins, max_hold.power)
            self.standing.follow(max_hold.bins, is_over, max_hold.spectra * self._hop_seconds, self._fired)

    def _scan(self, spectra: np.ndarray, words: np.ndarray) -> list[Event]:
        """Goes through the violations among those spectra, each of which has a word that is 0 if it is clear."""
        events = self.end_violation() if len(words) and not words[0] else []
        edges = np.flatnonzero(np.diff(words != 0, prepend=False, append=False))
        starts = edges[::2]
        ends = edges[1::2].copy()
        index = 0  # of the violation
        while index < len(starts):
            if not self._fired:
                ready_spectrum = divide_up(self._ready, self._grid.hop)
                ready = int(spectra.searchsorted(min(ready_spectrum, 2**62)))
                index = max(index, int(ends.searchsorted(ready, "right")))
                if index == len(starts):
                    break
                starts[index] = max(starts[index], ready)
                self._fire(int(spectra[starts[index]]))
            event = self._open
            if event:
                counted = words[starts[index] : min(ends[index], spectra.searchsorted(event.last, "right"))]
                strongest = int(counted[(counted >> _LEVEL_SHIFT).argmax()]) if len(counted) else 0
                if strongest >> _LEVEL_SHIFT > event.result >> _LEVEL_SHIFT:
                    event.result = strongest
            if ends[index] < len(words):
                events += self.end_violation()
            index += 1
        return events

    def _fire(self, spectrum: int) -> None:
        self._fired = True
        self._fired_at = self._grid.time_of(self._grid.sample_of(spectrum))
        self._ready = spectrum * self._grid.hop + self._holdoff
        self._open = _OpenEvent(spectrum, min(spectrum + self._post, 2**62))
