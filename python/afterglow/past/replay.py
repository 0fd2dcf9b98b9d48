"""Chooses the kept samples that must be analysed again to show some time, and says what that analysis covers.

An `Extent` is a stretch of kept samples, and its `Grid` says where its spectra lie and with which settings.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.batcher import Grid
from ..core.geometry import band_problem, conversion_of, nominal_hop, spectrum_samples
from ..core.measurable import is_one_fft
from ..core.rows import ROUNDING
from ..core.sample_ring import Extent
from ..core.settings import Settings, restarts

_SAMPLE_ROUNDING = 1e-3  # of a sample; a time that is closer to one counts as that sample's


class Replay(NamedTuple):
    """Samples `first` to `end` of the stream, which hold whole spectra, and their extents, which share one grid."""

    extents: list[Extent]
    first: int  # the position at which the first spectrum's samples begin, a band's filters included
    end: int

    @property
    def grid(self) -> Grid:
        return self.extents[0].grid

    @property
    def times(self) -> tuple[float, float]:
        """The seconds from the start of its first spectrum to where the one after its last would start."""
        grid = self.grid
        spectra = (self.end - self.first - spectrum_samples(grid.settings)) // grid.hop + 1
        start = self.first + conversion_of(grid.settings).delay
        return grid.time_of(start), grid.time_of(start + spectra * grid.hop)

    @property
    def bins(self) -> float:
        """About how many bins its analysis computes."""
        return (self.end - self.first) * max(1, self.grid.settings.fft_size / self.grid.hop)


def regridded(extents: list[Extent], settings_for: Callable[[Settings], Settings]) -> list[Extent]:
    """The extents with new grids, for analysis with other settings. `settings_for` maps old settings to new ones."""
    result: list[Extent] = []
    for extent in extents:
        settings = settings_for(extent.grid.settings)
        if result and not restarts(result[-1].grid.settings, settings):
            grid = replace(result[-1].grid, settings=settings)
        else:
            # A new grid begins. A band's filters reach back from its first sample, so that moves with their delay.
            shift = conversion_of(settings).delay - conversion_of(extent.grid.settings).delay
            sample = extent.grid.sample + shift
            grid = Grid(sample, extent.grid.time_of(sample), nominal_hop(settings), settings)
        result.append(extent._replace(grid=grid))
    return result


def replays_of(extents: list[Extent], start: float, stop: float) -> list[Replay]:
    """The replays of the spectra that touch that time. A spectrum lasts from its first sample to the next one's."""
    groups: list[list[Extent]] = []
    for extent in extents:
        if groups and groups[-1][-1].grid.is_continued_by(extent.grid):
            groups[-1].append(extent)
        else:
            groups.append([extent])
    replays = (_replay_of(group, start, stop) for group in groups)
    return [replay for replay in replays if replay]


def _replay_of(extents: list[Extent], start: float, stop: float) -> Replay | None:
    """The replay of extents that share one grid. None if they hold no whole spectrum then, or cannot be analysed."""
    grid = extents[0].grid
    is_near = extents[0].times[0] < stop and extents[-1].times[1] > start
    if not is_near or not is_one_fft(grid.settings) or band_problem(grid.settings):
        return None
    delay = conversion_of(grid.settings).delay
    needed = spectrum_samples(grid.settings)
    rate = grid.settings.sample_rate
    origin = grid.sample - delay  # the first sample that spectrum 0 needs
    # The numbers of two spectra: the first whose samples are all kept (rounded up), and the one that holds `start`.
    first_kept = -((origin - extents[0].start) // grid.hop)
    first_wanted = math.floor((start - grid.time) * rate + _SAMPLE_ROUNDING) // grid.hop
    first = origin + max(first_kept, first_wanted) * grid.hop
    # The last sample at which a wanted spectrum's input may begin.
    last_input = origin + math.ceil((stop - grid.time) * rate - _SAMPLE_ROUNDING) - 1
    end = min(extents[-1].end, last_input + needed)
    inside = [each for each in extents if each.start < end and each.end > first]
    return Replay(inside, first, end) if inside and end - first >= needed else None


def covered_slices(edges: np.ndarray, replays: list[Replay], extents: list[Extent]) -> np.ndarray:
    """A boolean for each slice of time between `edges`: whether the replays give every spectrum in it."""
    slack = ROUNDING * (edges[1] - edges[0])
    # For each extent, by its first sample, the time at which the next one starts.
    next_starts = {one.start: other.times[0] for one, other in itertools.pairwise(extents)}
    spans: list[tuple[float, float]] = []
    for replay in replays:
        start, stop = replay.times
        last = replay.extents[-1]
        if last.end == replay.end:  # nothing else was analysed until the next extent, if there is one
            stop = max(stop, next_starts.get(last.start, stop))
        if spans and start <= spans[-1][1] + slack:
            start, _ = spans.pop()
        spans.append((start, stop))
    is_covered = np.zeros(len(edges) - 1, bool)
    for start, stop in spans:
        end = edges.searchsorted(stop + slack, "right") - 1
        is_covered[edges.searchsorted(start - slack) : max(0, end)] = True
    return is_covered
