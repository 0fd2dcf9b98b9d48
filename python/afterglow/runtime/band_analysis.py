"""The analysis of one band, from one restart to the next. The device keeps its results."""

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .. import opencl
from ..core.batcher import Grid
from ..core.samples import SampleBlock
from ..core.settings import band_problem, bins_of, spectra_per_row
from ..core.stage import Stages
from ..core.update import Density, Parts, Traces
from ..core.waterfall import Rows, Waterfall, read_only, to_dbfs
from ..core.windows import noise_bins
from ..history.rows import Band, Block

if TYPE_CHECKING:
    from ..opencl.ring import HistoryRows

_STARTING_ROWS = "waterfall_span", "waterfall_detector", "level_offset"  # a change of one begins a new row


class BandAnalysis:
    """`PanoramaAnalysis` has the same public members."""

    def __init__(
        self, pipeline: "opencl.Pipeline", grid: Grid, origin: int, waterfall: Waterfall, stages: Stages
    ) -> None:
        """`origin` is the first sample's position. Call `configure` next."""
        self.waterfall = waterfall
        self._waterfall_from = -np.inf  # seconds; it has the rows before that already
        self._history_from = 0  # the first spectrum that the stages have not had
        self._pipeline, self._grid, self._stages = pipeline, grid, stages
        self._batcher = pipeline.batcher(grid.settings, grid.hop, origin)
        self._holds_band, self._clipped = not band_problem(grid.settings), 0

    @property
    def samples(self) -> int:
        """So far, skipped ones included."""
        return self._batcher.samples

    @property
    def analysed_samples(self) -> int:
        return self._batcher.analysed_samples

    def keep_rows_before(self, waterfall_time: float, history_time: float) -> None:
        """For an analysis that begins with kept samples: their rows replace no older ones. Call `configure` next."""
        grid = self._grid
        self.waterfall = self.waterfall.before(waterfall_time)
        self._waterfall_from = waterfall_time if waterfall_time > grid.time else -np.inf
        samples = round((history_time - grid.time) * grid.settings.sample_rate)
        self._history_from = max(0, -(-samples // grid.hop))

    def configure(self, grid: Grid, restarted: bool) -> None:
        old = self._grid.settings
        new = grid.settings
        self._grid = grid
        self._pipeline.configure(new, grid.hop)
        first = self._batcher.next_spectrum
        for stage in self._stages.values():
            stage.configure(grid, first, self._pipeline, restarted)
        if restarted or any(getattr(old, name) != getattr(new, name) for name in _STARTING_ROWS):
            own = weakref.proxy(self)  # a cycle would keep the device's memory after the engine has gone
            # A row begins with the stages' first spectrum, so that they get every one from there on.
            lead = (first - max(first, self._history_from)) % spectra_per_row(new, grid.hop)
            self._pipeline.start_rows(first - lead, lambda: own._start_reading_rows(waterfall=False)())

    def feed(self, block: SampleBlock) -> None:
        self._batcher.feed(block.samples) if self._holds_band else self._batcher.skip(len(block.samples))

    def skip(self, count: int) -> None:
        self.read_rows()
        self._batcher.skip(count)

    def clear(self) -> None:
        self._pipeline.clear()
        self._clipped = -self._batcher.clipped_samples

    def flush(self) -> None:
        self._batcher.flush()
        self._pipeline.flush()

    def read_rows(self) -> None:
        self.flush()
        self._start_reading_rows()()

    finish = read_rows

    def read(self, parts: Parts) -> tuple[Traces | None, Density | None]:
        """The traces lack what only the engine counts."""
        self.flush()
        cells = self._pipeline.density.start_read() if Parts.DENSITY in parts else None
        add_rows = self._start_reading_rows() if Parts.WATERFALL in parts else None
        traces = self._read_traces() if Parts.TRACES in parts else None
        self._pipeline.program.wait()
        if add_rows:
            add_rows()
        return traces, cells and Density(read_only(cells[0]), read_only(cells[1]), cells[2], self._grid.settings)

    def reports(self) -> dict[str, object]:
        return {}

    def _read_traces(self) -> Traces:
        power, valid, invalid = self._pipeline.read_traces()
        levels = to_dbfs(power) + np.float32(self._grid.settings.level_offset)
        clipped = self._clipped + self._batcher.clipped_samples + self._pipeline.clipping.read()
        return Traces(read_only(levels), valid, invalid, 0, clipped, 0)

    def _start_reading_rows(self, waterfall: bool = True) -> Callable[[], None]:
        """Returns what waits for them and adds them, so that other reads can share the wait."""
        ring = self._pipeline.ring
        shown, kept = ring.start_read() if waterfall else None, ring.start_history_read()

        def add() -> None:
            self._pipeline.program.wait()
            if shown:
                self._add_to_waterfall(*shown)
            if kept:
                self._add_to_stages(kept)

        return add

    def _row_starts(self, first: int, count: int) -> np.ndarray:
        grid, spectra = self._grid, float(spectra_per_row(self._grid.settings, self._grid.hop))
        return (
            grid.time + (first + spectra * np.arange(count, dtype=float)) * grid.hop / self._grid.settings.sample_rate
        )

    def _add_to_waterfall(self, first: int, power: np.ndarray) -> None:
        grid = self._grid
        settings = grid.settings
        times = np.maximum(self._row_starts(first, len(power)), grid.time)
        older = times.searchsorted(self._waterfall_from)
        if older == len(times):
            return
        times = read_only(times[older:])
        power = power[older:]
        duration = spectra_per_row(settings, grid.hop) * grid.hop / settings.sample_rate
        end = grid.time_of(grid.sample_of(self._batcher.next_spectrum))
        band = *bins_of(settings), settings.fft_size
        width = noise_bins(settings.window, settings.fft_size)
        rows = Rows(read_only(to_dbfs(power)), times, duration, end, *band, width, settings.level_offset)
        self.waterfall = self.waterfall.extended(rows, settings.waterfall_span)

    def _add_to_stages(self, rows: "HistoryRows") -> None:
        grid, edges = self._grid, self._row_starts(rows.first, len(rows.codes) + 1)
        edges[0], edges[-1] = (grid.time_of(grid.sample_of(spectrum)) for spectrum in (rows.first_analysed, rows.end))
        weights = np.multiply(rows.spectra, grid.hop / self._grid.settings.sample_rate, dtype=float)
        block = Block(
            Band.of(self._grid.settings, grid.hop), edges[:-1], edges[1:], weights, *rows.codes.swapaxes(0, 1)
        )
        is_new = block.starts >= grid.time_of(grid.sample_of(self._history_from) - grid.hop / 2)
        is_valid = (weights > 0) & (block.stops > block.starts) & is_new
        if is_valid.any():
            for stage in self._stages.values():
                stage.add_rows(block if is_valid.all() else block.part(is_valid))
