"""The analysis of one band. The device keeps its results."""

import math
import weakref
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import opencl
from ..core.batcher import Grid
from ..core.drawing import DrawnPlot, PlotLayout
from ..core.geometry import band_problem, spectra_per_row
from ..core.rounding import divide_up
from ..core.rows import RowHeader, Rows, read_only
from ..core.samples import SampleBlock
from ..core.stage import Setup
from ..core.update import Density, Parts, Traces
from ..core.waterfall import Waterfall, to_dbfs
from .interface import Consumers

if TYPE_CHECKING:
    from ..opencl.ring import RingRead

_STARTING_ROWS = "waterfall_span", "waterfall_detector", "level_offset"  # a change of one begins a new row


class Refill(NamedTuple):
    """Says that an analysis begins with kept samples. The past keeps the levels that it was measured with."""

    now: float  # seconds; the history has its rows up to here already
    calibrated_at: float  # seconds, since when the offset and the correction have been the present ones


class BandAnalysis:
    """The `Analysis` of a whole stream, or of a band within it."""

    def __init__(
        self,
        pipeline: "opencl.Pipeline",
        grid: Grid,
        origin: int,
        waterfall: Waterfall,
        consumers: Consumers,
        refill: Refill | None,
    ) -> None:
        self.waterfall = waterfall
        self._pipeline = pipeline
        self._grid = grid
        self._consumers = consumers
        self._batcher = pipeline.batcher(grid.settings, grid.hop, origin)
        self._holds_band = not band_problem(grid.settings)
        self._cleared_clipped_samples = 0  # that the batcher had counted at the last clear
        self._waterfall_from = -math.inf  # seconds; the waterfall has the rows before that already
        self._history_from = 0  # the first spectrum that the history has not had
        if refill:
            self.waterfall = waterfall.before(max(refill.calibrated_at, grid.time))
            self._waterfall_from = refill.calibrated_at
            samples = round((refill.now - grid.time) * grid.settings.sample_rate)
            self._history_from = max(0, divide_up(samples, grid.hop))

    @property
    def samples(self) -> int:
        return self._batcher.samples

    @property
    def analysed_samples(self) -> int:
        return self._batcher.analysed_samples

    def configure(self, grid: Grid, restarted: bool) -> None:
        old = self._grid.settings
        new = grid.settings
        self._grid = grid
        self._pipeline.configure(new, grid.hop)
        first = self._batcher.next_spectrum
        self._consumers.configure(Setup(grid, first, restarted, self._pipeline, slice(0, new.fft_size)))
        if restarted or any(getattr(old, name) != getattr(new, name) for name in _STARTING_ROWS):
            own = weakref.proxy(self)  # a cycle would keep the device's memory after the engine has gone
            # A row begins with the history's first spectrum, so that it gets every one from there on.
            lead = (first - max(first, self._history_from)) % spectra_per_row(new, grid.hop)
            self._pipeline.start_rows(first - lead, lambda: own._read_ring())

    def feed(self, block: SampleBlock) -> None:
        if block.compensation is not None:
            self._batcher.compensate(block.compensation)
        if self._holds_band:
            self._batcher.feed(block.samples)
        else:
            self._batcher.skip(len(block.samples))

    def skip(self, count: int) -> None:
        self.read_rows()
        self._batcher.skip(count)

    def clear(self) -> None:
        self._pipeline.clear()
        self._cleared_clipped_samples = self._batcher.clipped_samples

    def flush(self) -> None:
        self._batcher.flush()
        self._pipeline.flush()

    def read_rows(self) -> None:
        self.flush()
        self._read_ring()

    def finish(self) -> None:
        self.read_rows()

    def read(self, parts: Parts) -> tuple[Traces | None, Density | None]:
        self.flush()
        counted = self._pipeline.density.start_read() if Parts.DENSITY in parts else None
        rows = self._pipeline.ring.start_read() if Parts.WATERFALL in parts else None
        traces = self._read_traces() if Parts.TRACES in parts else None
        self._pipeline.program.wait()
        if rows:
            self._add_rows(rows)
        if not counted:
            return traces, None
        cells, codes, code_range = counted
        return traces, Density(read_only(cells), read_only(codes), code_range, self._grid.settings)

    def draw(self, layout: PlotLayout, is_last_unseen: bool) -> DrawnPlot | None:
        self.flush()
        plot = self._pipeline.start_plot(layout, is_last_unseen)
        self._read_ring()
        return plot

    def reports(self) -> dict[str, object]:
        return {}

    def _read_traces(self) -> Traces:
        power, valid, invalid = self._pipeline.read_traces()
        levels = to_dbfs(power) + np.float32(self._grid.settings.level_offset)
        clipped = self._batcher.clipped_samples - self._cleared_clipped_samples + self._pipeline.clipping.read()
        return Traces(read_only(levels), valid, invalid, skipped_samples=0, clipped_samples=clipped, epoch=0)

    def _read_ring(self) -> None:
        read = self._pipeline.ring.start_read()
        self._pipeline.program.wait()
        if read:
            self._add_rows(read)

    def _time_of(self, spectrum: float) -> float:
        return self._grid.time_of(self._grid.sample + spectrum * self._grid.hop)

    def _add_rows(self, read: "RingRead") -> None:
        """Gives the same rows to the waterfall and to the history."""
        grid = self._grid
        settings = grid.settings
        per_row = spectra_per_row(settings, grid.hop)
        firsts = read.first + float(per_row) * np.arange(len(read.spectra) + 1, dtype=float)  # spectra
        edges = grid.time + firsts * grid.hop / settings.sample_rate
        edges[0] = max(edges[0], grid.time)
        edges[-1] = self._time_of(read.end)
        read_only(edges)
        rows = Rows(
            RowHeader.of(settings, grid.hop),
            starts=edges[:-1],
            stops=edges[1:],
            weights=np.multiply(read.spectra, grid.hop / settings.sample_rate, dtype=float),
            peak=read.peak,
            mean=read.mean,
            detector=settings.waterfall_detector,
        )
        self._add_to_waterfall(rows, row_seconds=per_row * grid.hop / settings.sample_rate)
        self._add_to_history(rows, self._time_of(read.first_analysed))

    def _add_to_waterfall(self, rows: Rows, row_seconds: float) -> None:
        """Adds the rows that a refill has not left in place. Those of invalid spectra lie at the floor."""
        if rows.start < self._waterfall_from:
            rows = rows.part(slice(rows.starts.searchsorted(self._waterfall_from), None))
        if len(rows):
            self.waterfall = self.waterfall.extended(rows, row_seconds, self._grid.settings.waterfall_span)

    def _add_to_history(self, rows: Rows, analysed_from: float) -> None:
        """Hands on the time that was analysed: not a gap in which the first row begins, nor rows of invalid spectra."""
        if analysed_from != rows.start:
            rows = replace(rows, starts=np.append(analysed_from, rows.starts[1:]))
        is_new = rows.starts >= self._time_of(self._history_from - 0.5)
        is_wanted = (rows.weights > 0) & (rows.stops > rows.starts) & is_new
        if is_wanted.all():
            self._consumers.on_rows(rows)
        elif is_wanted.any():
            self._consumers.on_rows(rows.part(is_wanted))
