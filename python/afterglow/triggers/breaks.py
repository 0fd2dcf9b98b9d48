"""Finds events in the verdicts on a stream's spectra."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..settings import Settings, bin_frequencies
from .event import Event
from .kinds import DensityTrigger
from .share import SlidingShare
from .verdicts import INVALID, Limits, Verdicts


class Grid(NamedTuple):
    """Where the spectra since a restart lie in the stream."""

    sample: int  # spectrum 0's first
    time: float  # seconds, of that sample
    hop: int
    settings: Settings

    def sample_of(self, spectrum: int) -> int:
        return self.sample + spectrum * self.hop

    def time_of(self, sample: int) -> float:
        return self.time + (sample - self.sample) / self.settings.sample_rate


@dataclass
class _Measuring:
    """An event whose break may still grow stronger."""

    spectrum: int
    last: int  # spectrum that can count
    verdict: int = 0


class BreakFinder:
    """A break is a stretch of spectra over the limits. It fires once, on its first spectrum past the holdoff."""

    def __init__(self, grid: Grid, ready_at: float) -> None:
        """`ready_at` is the time at which an earlier event's holdoff ends."""
        trigger, rate = grid.settings.trigger, grid.settings.sample_rate
        assert trigger
        self._trigger = trigger
        self.set_grid(grid)
        self._holdoff = round(trigger.holdoff * rate)  # samples
        self._post = round(trigger.post * rate) // grid.hop  # spectra
        self._ready = round((ready_at - grid.time) * rate)  # samples after the grid's first
        self._share = None
        if isinstance(trigger, DensityTrigger):
            self._share = SlidingShare(trigger._counted_spectra(rate, grid.hop), trigger.share)
        self.fired = False  # whether the break that stands has had its event
        self.fired_at = 0.0  # seconds
        self._measuring: _Measuring | None = None

    def set_grid(self, grid: Grid) -> None:
        """For a change of `level_offset`, which moves the limits."""
        self._grid, offset = grid, grid.settings.level_offset
        self._frequencies = bin_frequencies(grid.settings)
        levels, ceiling = self._trigger._limits(self._frequencies)
        self.in_band = bool(np.isfinite(levels).any())
        self.limits = Limits.of(levels - offset, ceiling - offset)

    @property
    def ready_at(self) -> float:
        return self._grid.time_of(self._grid.sample + self._ready)

    @property
    def open_sample(self) -> int | None:
        """Of the event that is still being measured."""
        return self._grid.sample_of(self._measuring.spectrum) if self._measuring else None

    def hold_until(self, time: float) -> None:
        self._ready = max(self._ready, round((time - self._grid.time) * self._grid.settings.sample_rate))

    def take(self, verdicts: Verdicts) -> list[Event]:
        """The events that these verdicts complete."""
        words = verdicts.words
        if words is None:
            if not (self._share and self._share.hits):
                return self.end_break()
            words = np.zeros(verdicts.spectra, np.uint32)
        valid = np.flatnonzero(words != INVALID)  # an invalid spectrum neither begins nor ends a break
        words = words[valid]
        events = self._scan(verdicts.first + valid, self._share.breaks(words) if self._share else words)
        if self._measuring and self._measuring.last < verdicts.first + verdicts.spectra:
            events += self.close()
        return events

    def end_break(self) -> list[Event]:
        self.fired = False
        return self.close()

    def close(self) -> list[Event]:
        """The event that is being measured, if any, as it stands."""
        measuring, self._measuring, grid = self._measuring, None, self._grid
        if not measuring:
            return []
        index, level = self.limits.read(measuring.verdict)
        sample = grid.sample_of(measuring.spectrum)
        return [Event(sample, grid.time_of(sample), self._frequencies.item(index), level + grid.settings.level_offset)]

    def _scan(self, spectra: np.ndarray, words: np.ndarray) -> list[Event]:
        events = self.end_break() if len(words) and not words[0] else []
        edges = np.flatnonzero(np.diff(words != 0, prepend=False, append=False))
        starts, ends = edges[::2], edges[1::2].copy()
        index = 0  # of the break
        while index < len(starts):
            if not self.fired:
                ready = int(spectra.searchsorted(min(-(-self._ready // self._grid.hop), 2**62)))
                index = max(index, int(ends.searchsorted(ready, "right")))
                if index == len(starts):
                    break
                starts[index] = max(starts[index], ready)
                self._fire(int(spectra[starts[index]]))
            if measuring := self._measuring:
                counted = words[starts[index] : min(ends[index], spectra.searchsorted(measuring.last, "right"))]
                strongest = int(counted[(counted >> 16).argmax()]) if len(counted) else 0
                if strongest >> 16 > measuring.verdict >> 16:
                    measuring.verdict = strongest
            if ends[index] < len(words):
                events += self.end_break()
            index += 1
        return events

    def _fire(self, spectrum: int) -> None:
        self.fired, self.fired_at = True, self._grid.time_of(self._grid.sample_of(spectrum))
        self._ready = spectrum * self._grid.hop + self._holdoff
        self._measuring = _Measuring(spectrum, min(spectrum + self._post, 2**62))
