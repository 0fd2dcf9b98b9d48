"""The analysis of one band. The device keeps its results."""

import math
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import opencl
from ..core.batcher import Grid
from ..core.samples import SampleBlock
from ..core.settings import band_problem, bins_of, spectra_per_row
from ..core.stage import Setup
from ..core.update import Density, Parts, Traces
from ..core.waterfall import Rows, Waterfall, read_only, to_dbfs
from ..core.windows import noise_bins
from ..past.rows import Band, Block
from .interface import Consumers

if TYPE_CHECKING:
    from ..opencl.ring import HistoryRows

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
            self._history_from = max(0, -(-samples // grid.hop))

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
            self._pipeline.start_rows(first - lead, lambda: own._start_reading_rows(waterfall=False)())

    def feed(self, block: SampleBlock) -> None:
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
        self._start_reading_rows()()

    def finish(self) -> None:
        self.read_rows()

    def read(self, parts: Parts) -> tuple[Traces | None, Density | None]:
        self.flush()
        counted = self._pipeline.density.start_read() if Parts.DENSITY in parts else None
        add_rows = self._start_reading_rows() if Parts.WATERFALL in parts else None
        traces = self._read_traces() if Parts.TRACES in parts else None
        self._pipeline.program.wait()
        if add_rows:
            add_rows()
        if not counted:
            return traces, None
        cells, codes, code_range = counted
        return traces, Density(read_only(cells), read_only(codes), code_range, self._grid.settings)

    def reports(self) -> dict[str, object]:
        return {}

    def _read_traces(self) -> Traces:
        power, valid, invalid = self._pipeline.read_traces()
        levels = to_dbfs(power) + np.float32(self._grid.settings.level_offset)
        clipped = self._batcher.clipped_samples - self._cleared_clipped_samples + self._pipeline.clipping.read()
        return Traces(read_only(levels), valid, invalid, skipped_samples=0, clipped_samples=clipped, epoch=0)

    def _start_reading_rows(self, waterfall: bool = True) -> Callable[[], None]:
        """Returns what waits for the rows and adds them, so that other reads can share the wait."""
        ring = self._pipeline.ring
        shown = ring.start_read() if waterfall else None
        kept = ring.start_history_read()

        def add() -> None:
            self._pipeline.program.wait()
            if shown:
                self._add_to_waterfall(*shown)
            if kept:
                self._add_to_history(kept)

        return add

    def _time_of(self, spectrum: float) -> float:
        return self._grid.time_of(self._grid.sample + spectrum * self._grid.hop)

    def _row_starts(self, first: int, count: int) -> np.ndarray:
        """Seconds, for so many rows from that spectrum on."""
        grid = self._grid
        spectra = first + float(spectra_per_row(grid.settings, grid.hop)) * np.arange(count, dtype=float)
        return grid.time + spectra * grid.hop / grid.settings.sample_rate

    def _add_to_waterfall(self, first: int, power: np.ndarray) -> None:
        grid = self._grid
        settings = grid.settings
        times = np.maximum(self._row_starts(first, len(power)), grid.time)
        older = times.searchsorted(self._waterfall_from)
        if older == len(times):
            return
        center, span = bins_of(settings)
        rows = Rows(
            levels=read_only(to_dbfs(power[older:])),
            times=read_only(times[older:]),
            duration=spectra_per_row(settings, grid.hop) * grid.hop / settings.sample_rate,
            end=self._time_of(self._batcher.next_spectrum),
            center=center,
            span=span,
            fft_size=settings.fft_size,
            noise_bins=noise_bins(settings.window, settings.fft_size),
            level_offset=settings.level_offset,
        )
        self.waterfall = self.waterfall.extended(rows, settings.waterfall_span)

    def _add_to_history(self, rows: "HistoryRows") -> None:
        grid = self._grid
        edges = self._row_starts(rows.first, len(rows.codes) + 1)
        edges[0] = self._time_of(rows.first_analysed)
        edges[-1] = self._time_of(rows.end)
        weights = np.multiply(rows.spectra, grid.hop / grid.settings.sample_rate, dtype=float)
        peak, mean = rows.codes.swapaxes(0, 1)
        block = Block(Band.of(grid.settings, grid.hop), edges[:-1], edges[1:], weights, peak, mean)
        is_new = block.starts >= self._time_of(self._history_from - 0.5)
        is_wanted = (weights > 0) & (block.stops > block.starts) & is_new
        if is_wanted.all():
            self._consumers.on_rows(block)
        elif is_wanted.any():
            self._consumers.on_rows(block.part(is_wanted))
