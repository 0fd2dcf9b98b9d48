"""The analysis of a sweep or of ready-made spectra, from one restart to the next. The host keeps its results."""

import functools
import math
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import opencl
from ..core.batcher import Batcher, Grid, Run
from ..core.limits import HostLimitTest
from ..core.samples import SampleBlock, count_clipped, shifted
from ..core.settings import (
    Settings,
    bin_corrections,
    bin_width,
    first_frequency,
    spectra_per_row,
    stream_rate,
    window_samples,
)
from ..core.stage import Stages
from ..core.summary import Summary, summary_of
from ..core.update import TRACES, Density, Parts, Traces
from ..core.waterfall import Rows, Waterfall, read_only, to_dbfs
from ..core.windows import noise_bins
from ..history.rows import Band, Block, codes_of_mean
from ..sweeps import parts
from ..sweeps.panorama import Panorama
from ..sweeps.report import Pass, SweepReport

_ON_GRID = 0.002  # bins; a tuning that is further off is shifted onto the sweep's bins
_MIN_POWER, _MAX_POWER = 0.9993e-20, 1e20  # as in kernels/common.cl
_VECTOR_CELLS = 2**19  # at a time


class PanoramaAnalysis:
    """Each tuning has a grid of its own. To the stages it stands in for the pipeline."""

    def __init__(
        self, pipeline: "opencl.Pipeline", grid: Grid, origin: int, waterfall: Waterfall, stages: Stages
    ) -> None:
        settings, own = grid.settings, weakref.proxy(self)
        self.waterfall = waterfall
        self.limit_test = HostLimitTest()
        self.samples = self._analysed = self._spectra = self._invalid = self._clipped = 0
        self._pipeline, self._grid, self._origin, self._stages = pipeline, grid, origin, stages
        self._panorama, self._parts = Panorama(settings), parts.Parts()
        corrections = bin_corrections(settings)
        self._gains = None if corrections is None else (10 ** (corrections / 10)).astype(np.float32)
        self._batcher = Batcher(1, 1, lambda run: None)
        self._analyse = lambda run: own._transform(run)  # a cycle would keep the device's memory
        self._intervals: Any = None  # the detector's
        if not settings.spectrum_rate:
            pipeline.configure(Settings(sample_rate=settings.sample_rate, window=settings.window), grid.hop)
            self._kept = pipeline.kept_spectra(lambda first, count: own._add(first, count))
        self._pending: tuple[slice, Callable[[], Summary], float, int] | None = (
            None  # bins, their sums, time and spectra
        )
        self._visited: set[int] = set()  # in the open row
        self._row_start = self._row_end = self._shown_end = grid.time
        self._row_spectra = self._row_cells = 0
        self._is_counted = False  # whether the open pass is
        self._report, self._utc_origin = SweepReport(), math.nan
        self._tune(grid)

    @property
    def analysed_samples(self) -> int:
        return self._analysed + self._batcher.analysed_samples

    def configure(self, grid: Grid, restarted: bool) -> None:
        old, new = self._grid.settings, grid.settings
        if new.level_offset != old.level_offset:
            self._split_row()
        if is_retune := new.center_frequency != old.center_frequency:
            self._batcher.flush()
            self._tune(self._grid_from_now(new))
        else:
            self._grid = replace(self._grid, settings=new)
        if not is_retune or vars(old) | {"center_frequency": new.center_frequency} != vars(new):
            self._add_pending()
            self._panorama.configure(new)
        self._configure_stages(restarted)

    def keep_spectra(self, length: int, stride: int, listener: Any) -> Any:
        self._intervals = self._pipeline.keep_spectra(length, stride, listener)
        return self._intervals

    def feed(self, block: SampleBlock) -> None:
        samples, settings = block.samples, self._grid.settings
        if block.utc is not None:
            self._utc_origin = block.utc - self._grid.time_of(self._origin + self.samples)
        if settings.spectrum_rate:
            self._feed_vectors(samples, block.has_holes)
        elif self.part.bins.start < self.part.bins.stop:
            self._clipped += count_clipped(samples)
            if abs(self.part.error) > _ON_GRID:
                samples = shifted(samples, self.part.error / settings.fft_size, self._batcher.samples)
            self._batcher.feed(samples)
        self.samples += len(block.samples)

    def skip(self, count: int) -> None:
        """Spectra go on from the first sample after it."""
        self._batcher.flush()
        self.samples += count
        if not self._grid.settings.sweep:
            self._end_row(self._row_end)
        self._lay(self._grid_from_now(self._grid.settings))
        self._configure_stages(restarted=False)

    def clear(self) -> None:
        self._add_pending()
        self._spectra = self._invalid = self._clipped = 0
        self._panorama.clear(slice(None))

    def flush(self) -> None:
        self._batcher.flush()
        self._add_pending()
        if self._intervals:
            self._intervals.deliver()

    def read_rows(self) -> None:
        self.flush()
        if self._row_spectra and self._row_end != self._shown_end:
            self._show_row()

    def finish(self) -> None:
        """The open pass is whole if it has been to every tuning so far."""
        self.read_rows()
        if self._grid.settings.sweep and self._visited and len(self._visited) == len(self._parts):
            self._count_pass(self._row_end)

    def read(self, wanted: Parts) -> tuple[Traces | None, Density | None]:
        self.read_rows() if Parts.WATERFALL in wanted else self.flush()
        settings, traces = self._grid.settings, None
        if Parts.TRACES in wanted:
            levels = read_only(self._panorama.traces() + np.float32(settings.level_offset))
            traces = Traces(levels, self._spectra, self._invalid, 0, self._clipped, 0)
        return traces, self._panorama.density.read(settings) if Parts.DENSITY in wanted else None

    def reports(self) -> dict[str, object]:
        return {"sweep": self._report}

    def _grid_from_now(self, settings: Settings) -> Grid:
        position = self._origin + self.samples
        return Grid(position, self._grid.time_of(position), self._grid.hop, settings)

    def _configure_stages(self, restarted: bool) -> None:
        for stage in self._stages.values():
            stage.configure(self._grid, self._batcher.next_spectrum, self, restarted)

    def _tune(self, grid: Grid) -> None:
        settings, whole = grid.settings, slice(0, grid.settings.fft_size)
        self.part = self._parts.of(settings) if settings.sweep else parts.Part(0, whole, whole, 0)
        self._tuned_at, self._is_seen = grid.time, False
        self._lay(grid)

    def _lay(self, grid: Grid) -> None:
        self._grid, self._analysed = grid, self.analysed_samples
        self._batcher = Batcher(window_samples(grid.settings), grid.hop, self._analyse)

    def _transform(self, run: Run) -> None:
        for keeper in filter(None, (self._kept, self._intervals)):
            self._pipeline.transform(run, keeper)

    def _feed_vectors(self, vectors: np.ndarray, has_holes: bool) -> None:
        settings, done = self._grid.settings, 0
        per_row = math.inf if settings.sweep else spectra_per_row(settings, 1)
        while done < len(vectors):
            if self._row_spectra >= per_row:
                self._end_row(self._row_end)
            count = int(min(per_row - self._row_spectra, max(1, _VECTOR_CELLS // settings.fft_size)))
            part = vectors[done : done + count]
            with np.errstate(over="ignore", invalid="ignore"):
                power = np.exp(part * np.float32(math.log(10) / 10)) if settings.unit == "dB" else part
                is_valid = power <= _MAX_POWER
                power = np.where(
                    is_valid if has_holes else is_valid.all(axis=1, keepdims=True), power.clip(_MIN_POWER), 0
                )
            self._add(self._origin + self.samples + done - self._grid.sample, len(part), power)
            done += len(part)
        self._analysed += done

    def _add(self, first: int, count: int, power: np.ndarray | None = None) -> None:
        """Spectra of the tuning, by their number on its grid. Without their `power`, the device has them."""
        grid, part = self._grid, self.part
        if part.bins.start == part.bins.stop:
            return
        step = grid.hop / stream_rate(grid.settings)
        if not self._is_seen:
            self._arrive()
        if not (self._row_spectra or grid.settings.sweep):
            self._row_start = grid.time + first * step
        self._row_end, self._row_spectra = grid.time + (first + count) * step, self._row_spectra + count
        self._row_cells += count * (part.bins.stop - part.bins.start)

        terms, last = self._panorama.terms(part.bins, part.own, step), self._row_end - step
        if power is None and self._gains is None:
            summary = self._kept.start_summary(terms)
        else:
            power = self._kept.read() if power is None else power
            if self._gains is not None:
                own = power[:, part.own]
                np.copyto(own, (own * self._gains[part.bins]).clip(_MIN_POWER, _MAX_POWER), where=own > 1e-20)
            summary = functools.partial(summary_of, power, terms)
        self._add_pending()  # while the device works on these
        self._pending = part.bins, summary, last, count
        if self.limit_test.limits:

            def spectra() -> np.ndarray:
                return (self._kept.read() if power is None else power)[:, part.own]

            self.limit_test.test(first, count, part.bins, self._add_pending(), spectra)
        elif power is not None:
            self._add_pending()

    def _add_pending(self) -> np.ndarray | None:
        """Returns each bin's highest power, if all their spectra are valid."""
        if not self._pending:
            return None
        (bins, wait, time, count), self._pending = self._pending, None
        valid = int(np.max((summary := wait()).counts))
        self._spectra, self._invalid = self._spectra + valid, self._invalid + count - valid
        self._panorama.add(bins, summary, time)
        return summary.traces[TRACES.index("max_hold")] if valid == count else None

    def _arrive(self) -> None:
        """At a tuning's first spectrum. A pass ends when one comes round again."""
        self._is_seen = True
        if self.part.middle in self._visited:
            self._end_pass()
        if not self._row_spectra:
            self._row_start = self._tuned_at
        self._visited.add(self.part.middle)
        if self._parts.add(self.part):
            self._add_pending()
            self._panorama.clear(self.part.bins)
            self._panorama.clear_row(self.part.bins)

    def _end_pass(self) -> None:
        self._add_pending()
        self._count_pass(self._tuned_at)
        self._end_row(self._tuned_at)
        self._visited.clear()
        self._is_counted = False

    def _count_pass(self, end: float) -> None:
        if self._is_counted:
            return
        settings, seconds, mean = self._grid.settings, end - self._row_start, self._panorama.row_mean
        self._is_counted = True
        per_bin = self._row_cells / max(1, np.count_nonzero(mean))
        watched = min(1.0, per_bin * self._grid.hop / stream_rate(settings) / seconds)
        self._report = SweepReport(self._report.passes + 1, seconds, watched)
        if (stage := self._stages.get("passes")) and (listener := stage.output.listener):
            levels = np.where(mean > 0, to_dbfs(mean) + np.float32(settings.level_offset), np.nan)
            utc = None if math.isnan(self._utc_origin) else self._utc_origin + self._row_start
            listener(Pass(utc, first_frequency(settings), bin_width(settings), round(per_bin), levels))

    def _end_row(self, time: float) -> None:
        if self._row_spectra:
            self._add_pending()
            self._row_end = time
            self._show_row()
            self._panorama.clear_row(slice(None))
            self._row_spectra = self._row_cells = 0

    def _split_row(self) -> None:
        """Ends the row, as its levels have one offset. A pass goes on in another row."""
        self.flush()
        self._end_row(self._row_end)
        self._row_start = self._tuned_at = self._row_end

    def _show_row(self) -> None:
        settings, (start, stop), row = self._grid.settings, (self._row_start, self._row_end), self._panorama.row()
        band, self._shown_end = Band.of(settings, self._grid.hop), stop
        levels = read_only(to_dbfs(row[int(settings.waterfall_detector == "average")][None]))
        width = noise_bins(settings.window, settings.fft_size)
        rows = Rows(levels, read_only(np.array([start])), stop - start, stop, *band[:3], width, settings.level_offset)
        self.waterfall = self.waterfall.extended(rows, settings.waterfall_span)
        if row.any():
            starts, stops, weights = np.array([[start], [stop], [stop - start]])
            peak, mean = codes_of_mean(row, (row > 0).astype(np.float32))[:, None]
            for stage in self._stages.values():
                stage.add_rows(Block(band, starts, stops, weights, peak, mean))
