"""The analysis of one stream: its clock, its changes of settings, its stages and the pipeline that does the sums."""

import math
import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import opencl
from ..core.batcher import BandBatcher, Batcher, Grid
from ..core.commands import Request
from ..core.sample_ring import unbroken
from ..core.samples import SAMPLE_TYPES, FloatLimits, SampleBlock, count_clipped
from ..core.settings import (
    FLOOR,
    band_of,
    band_problem,
    bins_of,
    conversion_of,
    decimation,
    nominal_hop,
    restarts,
    spectra_per_row,
    window_samples,
)
from ..core.stage import Stages
from ..core.update import Density, Parts, Traces, Update
from ..core.waterfall import Rows, Waterfall, new_epoch
from ..core.windows import noise_bins
from ..history.rows import Band, Block

if TYPE_CHECKING:
    from ..opencl.ring import HistoryRows

# The share of a device that automatic overlap may use. The source and the display need the rest.
_AUTO_LOAD = 0.5
_CONVERTED_SAMPLES = 2**20
_DB_PER_E = np.float32(10 / np.log(10))


def _to_dbfs(power: np.ndarray) -> np.ndarray:
    """Linear power as float32 dB, never under the floor. Of numpy's logarithms, only `log` is vectorised on AVX2."""
    levels = np.maximum(power, 1e-30, dtype=np.float32)
    return np.maximum(np.multiply(np.log(levels, out=levels), _DB_PER_E, out=levels), np.float32(FLOOR), out=levels)


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


class _Past(NamedTuple):
    length: int
    pieces: Iterator[np.ndarray]


class Engine:
    """For one thread at a time. In `real_time` it measures the device, and fits automatic overlap to it."""

    _batcher: Batcher | BandBatcher
    _waterfall: Waterfall
    _is_empty: bool  # whether nothing has come since the last reset
    _skipped: int  # samples since the traces were cleared
    _clipped: int  # likewise, less those that the batcher and the device have counted
    _unanalysed: int  # samples since the last reset, less those that earlier batchers have analysed
    _received: int  # the position after the last block, also if its analysis failed

    def __init__(self, request: Request, pipeline: "opencl.Pipeline", stages: Stages, real_time: bool = False) -> None:
        self.settings, self.pipeline = request.settings, pipeline
        self._request, self._stages, self._real_time = request, stages, real_time
        self._utc_origin: float | None = None
        self._float_limits: FloatLimits | None = None
        self._batcher, self._unanalysed = Batcher(1, 1, pipeline.analyse), 0
        self._begin_at(0)
        for stage in stages.values():
            stage.apply(request)

    def join(self, time: float, position: int) -> None:
        """Takes up a stream that has come this far, with as much of its past as a stage has kept."""
        self._is_empty, self._received = False, position
        self._restart(time, position, self._kept_samples(position))

    def process(self, block: SampleBlock) -> None:
        """Is done with the array on return. The block's rate and centre have become a request by now."""
        if block.position is not None and self._is_empty:
            self._begin_at(block.position)
            self._is_empty = False
        self._received += block.gap + len(block.samples)
        if block.gap or block.discontinuous:
            self._skip(block.gap)
        if block.utc is not None:
            self._utc_origin = block.utc - self._time
        if block.settling:
            self.flush()
            for stage in self._stages.values():
                stage.settle_until(self._time + block.settling)
        self._float_limits = block.float_limits or self._float_limits
        samples = block.samples
        dtype = samples.dtype.newbyteorder("=") if samples.ndim == 2 else SAMPLE_TYPES[0]
        if samples.dtype == dtype and samples.flags.c_contiguous and samples.flags.aligned:
            self._analyse(samples)
        else:
            with np.errstate(over="ignore", invalid="ignore"):  # values beyond float32 become infinite, so invalid
                for start in range(0, len(samples), _CONVERTED_SAMPLES):
                    self._analyse(samples[start : start + _CONVERTED_SAMPLES].astype(dtype, order="C"))
        if any(stage.needs_rows for stage in self._stages.values()):
            self.read_rows()

    def flush(self) -> None:
        """Analyses every spectrum that is complete, so that its events need not wait for more samples."""
        self._batcher.flush()
        self.pipeline.flush()

    def read_rows(self) -> None:
        """Adds those of every spectrum that is complete to the waterfall, and hands them to the stages."""
        self.flush()
        self._start_reading_rows()()

    def finish(self) -> None:
        """Hands out the events that were waiting for more. The stream may still go on afterwards."""
        self.read_rows()
        self.finish_stages()

    def finish_stages(self) -> None:
        """The same without the device, which may have failed."""
        for stage in self._stages.values():
            stage.finish()

    def apply(self, request: Request, pipeline: "opencl.Pipeline | None" = None) -> None:
        """Analyses what has been fed with the old settings, and what follows with the new.

        Size and device stay as they are until the pipeline for them is given.
        """
        if request is self._request and not pipeline:
            return
        self.read_rows()
        before, old, new = self._request, self.settings, request.settings
        if not pipeline and request.target != (old.device, old.fft_size):
            new = replace(new, device=old.device, fft_size=old.fft_size, resolution_bandwidth=None)
        time, position = self._time, self._position
        self._request, self.settings, self.pipeline = request, new, pipeline or self.pipeline
        self._waterfall = self._waterfall.trimmed(new.waterfall_span)
        if pipeline or request.restarts != before.restarts or restarts(old, new):
            is_zoom = (band_of(old) or band_of(new)) and request.resets == before.resets
            self._restart(time, position, self._kept_samples(position) if is_zoom else None)
        else:
            self._configure(replace(self._grid, settings=new), restarted=False)
            if (new.waterfall_span, new.waterfall_detector) != (old.waterfall_span, old.waterfall_detector):
                self._start_rows(self._batcher.next_spectrum)
        if request.resets != before.resets:
            self._begin_at(0)
        elif request.clears != before.clears:
            self._clear()
        for stage in self._stages.values():
            stage.apply(request)

    def recover(self, pipeline: "opencl.Pipeline") -> None:
        """Goes on with a new pipeline after a failure, keeping the time and the rows that were read."""
        self.pipeline = pipeline
        self._restart(self._grid.time_of(self._received), self._received)

    def update(self, parts: Parts) -> Update:
        self.flush()
        cells = self.pipeline.density.start_read() if Parts.DENSITY in parts else None
        add_rows = self._start_reading_rows() if Parts.WATERFALL in parts else None
        traces = self._read_traces() if Parts.TRACES in parts else None
        self.pipeline.program.wait()
        density = Density(_read_only(cells[0]), _read_only(cells[1]), cells[2], self.settings) if cells else None
        if add_rows:
            add_rows()
        counts = self._position - self._contiguous_from, self._unanalysed - self._batcher.analysed_samples
        stream = self._grid.hop, self._position, *counts, self._time, self._utc_origin
        results = traces, density, self._waterfall, {keyword: stage.report() for keyword, stage in self._stages.items()}
        return Update(self.settings, self.pipeline.device.name, *stream, *results, remark=self._request.remark)

    @property
    def _position(self) -> int:
        return self._origin + self._batcher.samples

    @property
    def _time(self) -> float:
        return self._grid.time_of(self._position)

    def _analyse(self, samples: np.ndarray) -> None:
        if not len(samples):
            return
        settings, utc = self.settings, None if self._utc_origin is None else self._utc_origin + self._time
        block = SampleBlock(samples, self._position, settings.sample_rate, settings.center_frequency, utc)
        self._is_empty, self._unanalysed = False, self._unanalysed + len(samples)
        if self._float_limits and samples.ndim == 1:
            self._clipped += count_clipped(samples, self._float_limits)
        try:
            for stage in self._stages.values():
                stage.before_block(block)
            self._batcher.feed(samples) if self._holds_band else self._batcher.skip(len(samples))
        finally:
            for stage in self._stages.values():
                stage.after_block()

    def _skip(self, count: int) -> None:
        self.read_rows()
        self._batcher.skip(count)
        self._skipped, self._contiguous_from = self._skipped + count, self._position
        for stage in self._stages.values():
            stage.skip_to(self._position)

    def _begin_at(self, position: int) -> None:
        """Forgets everything, and gives the next sample this number."""
        time = position / self.settings.sample_rate
        if self._utc_origin is not None:
            self._utc_origin += self._time - time
        for stage in self._stages.values():
            stage.reset()
        self._waterfall, self._is_empty = Waterfall(start=time, epoch=new_epoch()), True
        self._received = position
        self._restart(time, position)
        self._unanalysed = 0

    def _kept_samples(self, position: int) -> "_Past | None":
        """Those that lead up to now in the present tuning, as far as the waterfall can show them."""
        settings = self.settings
        kept = next(filter(None, (stage.kept() for stage in self._stages.values())), None)
        if not (kept and kept.extents) or band_problem(settings):
            return None
        run = unbroken(kept.extents)[-1]
        tunings = {(each.center_frequency, each.sample_rate) for each in (settings, run.grid.settings)}
        needed = round(settings.waterfall_span * settings.sample_rate) + 2 * window_samples(settings)
        start = max(run.start, position - needed)
        return (
            _Past(position - start, kept.read(start, position)) if run.end == position and len(tunings) == 1 else None
        )

    def _restart(self, time: float, position: int, past: "_Past | None" = None) -> None:
        """Lays a new grid of spectra, from this sample on. With a `past` it begins there instead."""
        settings, self._restarted_at = self.settings, time if past else -math.inf
        hop = self._sustainable_hop() if self._real_time else nominal_hop(settings)
        self._origin = self._contiguous_from = position - (past.length if past else 0)
        self._unanalysed += position - self._origin - self._batcher.analysed_samples
        self._batcher, self._holds_band = self.pipeline.batcher(settings, hop, self._origin), not band_problem(settings)
        first = self._origin + conversion_of(settings).delay
        self._configure(Grid(first, time + (first - position) / settings.sample_rate, hop, settings), restarted=True)
        self._start_rows(0)
        self._clear()
        if past:
            self._waterfall = self._waterfall.before(self._grid.time)
            for stage in self._stages.values():
                stage.settle_until(time)  # they have had that time already
            for samples in past.pieces:
                self._batcher.feed(samples)

    def _configure(self, grid: Grid, restarted: bool) -> None:
        self._grid = grid
        self.pipeline.configure(grid.settings, grid.hop)
        for stage in self._stages.values():
            stage.configure(grid, self._batcher.next_spectrum, self.pipeline, restarted)

    def _clear(self) -> None:
        self.pipeline.clear()
        self._skipped, self._clipped, self._epoch = 0, -self._batcher.clipped_samples, new_epoch()

    def _sustainable_hop(self) -> int:
        """Widens an automatic hop as far as needed. It also sets `samples_per_second`, the device's speed."""
        settings, hop, factor = self.settings, nominal_hop(self.settings), decimation(self.settings)
        size, window = settings.fft_size, window_samples(settings)
        # Converting costs less than the whole band does without overlap.
        ceiling = self.pipeline.spectra_per_second(size) * size if factor > 1 else math.inf
        while True:
            speed = self.pipeline.spectra_per_second(hop // factor) * hop
            self.samples_per_second = min(speed, ceiling)
            keeps_up = settings.inputs * settings.sample_rate <= _AUTO_LOAD * speed
            if keeps_up or settings.overlap != "auto" or hop == window:
                return hop
            hop = min(2 * hop, window)

    def _read_traces(self) -> Traces:
        power, valid, invalid = self.pipeline.read_traces()
        levels = _to_dbfs(power) + np.float32(self.settings.level_offset)
        clipped = self._clipped + self._batcher.clipped_samples + self.pipeline.clipping.read()
        return Traces(_read_only(levels), valid, invalid, self._skipped, clipped, self._epoch)

    def _start_rows(self, first: int) -> None:
        engine = weakref.proxy(self)  # a cycle would keep the device's memory after the engine has gone
        self.pipeline.start_rows(first, lambda: engine._start_reading_rows(waterfall=False)())

    def _start_reading_rows(self, waterfall: bool = True) -> Callable[[], None]:
        """Returns what waits for them and adds them, so that other reads can share the wait."""
        ring = self.pipeline.ring
        shown, kept = ring.start_read() if waterfall else None, ring.start_history_read()

        def add() -> None:
            self.pipeline.program.wait()
            if shown:
                self._add_to_waterfall(*shown)
            if kept:
                self._add_to_stages(kept)

        return add

    def _row_starts(self, first: int, count: int) -> np.ndarray:
        grid, spectra = self._grid, float(spectra_per_row(self.settings, self._grid.hop))
        return grid.time + (first + spectra * np.arange(count, dtype=float)) * grid.hop / self.settings.sample_rate

    def _add_to_waterfall(self, first: int, power: np.ndarray) -> None:
        grid, settings, times = self._grid, self.settings, _read_only(self._row_starts(first, len(power)))
        duration = spectra_per_row(settings, grid.hop) * grid.hop / settings.sample_rate
        end = grid.time_of(grid.sample_of(self._batcher.next_spectrum))
        band = *bins_of(settings), settings.fft_size
        rows = Rows(_read_only(_to_dbfs(power)), times, duration, end, *band, noise_bins(settings.window, band[2]))
        self._waterfall = self._waterfall.extended(rows, settings.waterfall_span)

    def _add_to_stages(self, rows: "HistoryRows") -> None:
        grid, edges = self._grid, self._row_starts(rows.first, len(rows.codes) + 1)
        edges[0], edges[-1] = (grid.time_of(grid.sample_of(spectrum)) for spectrum in (rows.first_analysed, rows.end))
        weights = np.multiply(rows.spectra, grid.hop / self.settings.sample_rate, dtype=float)
        block = Block(Band.of(self.settings, grid.hop), edges[:-1], edges[1:], weights, *rows.codes.swapaxes(0, 1))
        if (is_valid := (weights > 0) & (block.stops > block.starts) & (block.starts >= self._restarted_at)).any():
            for stage in self._stages.values():
                stage.add_rows(block if is_valid.all() else block.part(is_valid))
