"""Analyses kept samples afresh, on the caller's thread."""

import math
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import NamedTuple

from ..analysis.interface import Consumers
from ..core.batcher import Grid
from ..core.commands import Request
from ..core.rows import Rows
from ..core.sample_ring import Extent, KeptSamples
from ..core.samples import SampleBlock
from ..core.settings import (
    Settings,
    band_of,
    band_problem,
    conversion_of,
    nominal_hop,
    plain,
    restarts,
    span_for_rows,
    spectrum_samples,
    window_samples,
)
from ..core.update import Parts, Update
from .engine import Engine
from .spare_pipeline import SparePipeline


class Replay(NamedTuple):
    """Extents that lie on one grid of spectra, cut to whole spectra. Their grids say how to analyse them."""

    extents: list[Extent]
    first: int  # the position at which the first spectrum's samples begin, a band's filters included
    end: int

    @property
    def grid(self) -> Grid:
        return self.extents[0].grid

    @property
    def times(self) -> tuple[float, float]:
        """Seconds, from the start of its first spectrum to where the one after its last would start."""
        grid = self.grid
        spectra = (self.end - self.first - spectrum_samples(grid.settings)) // grid.hop + 1
        start = self.first + conversion_of(grid.settings).delay
        return grid.time_of(start), grid.time_of(start + spectra * grid.hop)

    @property
    def bins(self) -> float:
        """About how many are computed for it."""
        return (self.end - self.first) * max(1, self.grid.settings.fft_size / self.grid.hop)


def regridded(extents: list[Extent], settings_for: Callable[[Settings], Settings]) -> list[Extent]:
    """The extents as they are to be analysed with other settings, which `settings_for` makes of their own."""
    result: list[Extent] = []
    for extent in extents:
        settings = settings_for(extent.grid.settings)
        if result and not restarts(result[-1].grid.settings, settings):
            grid = replace(result[-1].grid, settings=settings)
        else:
            shift = conversion_of(settings).delay - conversion_of(extent.grid.settings).delay
            sample = extent.grid.sample + shift
            grid = Grid(sample, extent.grid.time_of(sample), nominal_hop(settings), settings)
        result.append(extent._replace(grid=grid))
    return result


def replays_of(extents: list[Extent], start: float, stop: float) -> list[Replay]:
    """The samples of the spectra that touch that time. Each spectrum lasts from its first sample to the next one's."""
    groups: list[list[Extent]] = []
    for extent in extents:
        if groups and groups[-1][-1].grid.is_continued_by(extent.grid):
            groups[-1].append(extent)
        else:
            groups.append([extent])
    replays = (_replay_of(group, start, stop) for group in groups)
    return [replay for replay in replays if replay]


def _replay_of(extents: list[Extent], start: float, stop: float) -> Replay | None:
    grid = extents[0].grid
    is_near = extents[0].times[0] < stop and extents[-1].times[1] > start
    if not is_near or grid.settings.sweep or band_problem(grid.settings):
        return None
    delay = conversion_of(grid.settings).delay
    needed = spectrum_samples(grid.settings)
    origin = grid.sample - delay
    first_kept = -((origin - extents[0].start) // grid.hop)  # spectrum
    first_wanted = (extents[0].position_at(start) - grid.sample) // grid.hop
    first = origin + max(first_kept, first_wanted) * grid.hop
    end = min(extents[-1].end, extents[0].position_at(stop) - delay + needed - 1)
    inside = [each for each in extents if each.start < end and each.end > first]
    return Replay(inside, first, end) if inside and end - first >= needed else None


class Reanalysis(NamedTuple):
    """What analyses an archive's samples afresh, with nothing fading."""

    kept: KeptSamples
    spare: SparePipeline
    device: str | None
    row_seconds: float  # at most, unless a row is one spectrum
    is_cancelled: Callable[[], bool] = lambda: False

    def run(self, replay: Replay, on_rows: Callable[[Rows], None]) -> Update:
        """Gives each row to `on_rows` once, and returns the last update. Raises CancelledError and SamplesGone."""
        request = self._request(replay.grid)
        rate = request.settings.sample_rate
        rows = _FinishedRows(on_rows, shift=replay.grid.time_of(replay.first) - replay.first / rate)
        with self.spare.borrowed(self.device, request.settings.fft_size) as pipeline:
            engine = Engine(request, pipeline, Consumers(on_rows=rows.add))
            engine.process(SampleBlock(position=replay.first))
            position = replay.first
            for extent in replay.extents:
                start = max(extent.start, replay.first)
                if not extent.follows:
                    engine.process(SampleBlock(gap=start - position, discontinuous=True))
                engine.apply(self._request(extent.grid))
                position = min(extent.end, replay.end)
                for piece in self.kept.read(start, position):
                    if self.is_cancelled():
                        raise CancelledError
                    engine.process(SampleBlock(piece))
            update = engine.update(Parts.ALL)
        rows.finish()
        return update

    def _request(self, grid: Grid) -> Request:
        """For the very spectra of that grid, whatever made the stream choose its size and its hop."""
        settings = plain(
            grid.settings,
            band=band_of(grid.settings),
            resolution_bandwidth=None,
            overlap=1 - grid.hop / window_samples(grid.settings),
            device=self.device,
            persistence=math.inf,
            average_time=math.inf,
        )
        return Request(replace(settings, waterfall_span=span_for_rows(settings, self.row_seconds)))


class _FinishedRows:
    """Passes each row on once it is finished, with its time moved by `shift` seconds."""

    def __init__(self, on_rows: Callable[[Rows], None], shift: float) -> None:
        self._on_rows = on_rows
        self._shift = shift
        self._last: Rows | None = None  # whose last row may come again

    def add(self, block: Rows) -> None:
        if self._last and self._last.starts[-1] == block.starts[0]:
            self._last = self._last.part(slice(-1))
        self.finish()
        self._last = block

    def finish(self) -> None:
        block = self._last
        self._last = None
        if block and len(block.starts):
            self._on_rows(block.shifted(self._shift))
