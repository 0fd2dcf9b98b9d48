"""The analysis of one stream: its clock, its changes of settings, its stages and the analysis that has the results."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import opencl
from ..core.batcher import Grid
from ..core.commands import Request, target_of
from ..core.quantities import MIN_DATE
from ..core.sample_ring import unbroken
from ..core.samples import SAMPLE_TYPES, FloatLimits, SampleBlock, count_clipped
from ..core.settings import (
    Settings,
    band_of,
    band_problem,
    conversion_of,
    decimation,
    nominal_hop,
    restarts,
    stream_rate,
    window_samples,
)
from ..core.stage import Stages
from ..core.update import Parts, Update
from ..core.waterfall import Waterfall, new_epoch
from .band_analysis import BandAnalysis
from .panorama_analysis import PanoramaAnalysis

# The share of a device that automatic overlap may use. The source and the display need the rest.
_AUTO_LOAD = 0.5
_CONVERTED_SAMPLES = 2**20
_HOST_BINS_PER_SECOND = 1e8  # about what a panorama takes


class _Refill(NamedTuple):
    """Kept samples that lead up to the present, from which a new analysis begins."""

    length: int
    pieces: Iterator[np.ndarray]
    calibrated_at: float  # seconds, since when the offset and the correction have been the present ones


class Engine:
    """For one thread at a time. In `real_time` it measures the device, and fits automatic overlap to it."""

    _analysis: BandAnalysis | PanoramaAnalysis
    _grid: Grid
    _is_empty: bool  # whether nothing has come since the last reset
    _skipped: int  # samples since the traces were cleared
    _clipped: int  # likewise, less those that the analysis has counted
    _is_real: bool | None = None  # whether all samples since then were real; None before the first
    _unanalysed: int  # samples since the last reset, less those that earlier analyses have used
    _received: int  # the position after the last block, also if its analysis failed

    def __init__(self, request: Request, pipeline: "opencl.Pipeline", stages: Stages, real_time: bool = False) -> None:
        self.settings, self.pipeline = request.settings, pipeline
        self._request, self._stages, self._real_time = request, stages, real_time
        self._utc_origin: float | None = None
        self._float_limits: FloatLimits | None = None
        self._is_marked = False  # whether the next sample that the stages get is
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
        self._is_marked |= block.marked
        if block.gap or block.discontinuous or block.marked:
            self._skip(block.gap)
        if block.utc is not None:
            self._utc_origin = block.utc - self._time
        if block.settling and self.settings.sweep:
            self._leave_out(max(block.settling, self.settings.settle_time))
        elif block.settling:
            self.flush()
            for stage in self._stages.values():
                stage.settle_until(self._time + block.settling)
        self._float_limits = block.float_limits or self._float_limits
        samples = block.samples
        dtype = samples.dtype.newbyteorder("=") if samples.ndim == 2 else SAMPLE_TYPES[0]
        if self.settings.spectrum_rate or (
            samples.dtype == dtype and samples.flags.c_contiguous and samples.flags.aligned
        ):
            self._analyse(samples, block.has_holes)
        else:
            is_real = samples.ndim == 1 and samples.dtype.kind != "c"
            with np.errstate(over="ignore", invalid="ignore"):  # values beyond float32 become infinite, so invalid
                for start in range(0, len(samples), _CONVERTED_SAMPLES):
                    converted = samples[start : start + _CONVERTED_SAMPLES].astype(dtype, order="C")
                    self._analyse(converted, is_real=is_real)
        if any(stage.needs_rows for stage in self._stages.values()):
            self.read_rows()

    def flush(self) -> None:
        """Analyses every spectrum that is complete, so that its events need not wait for more samples."""
        self._analysis.flush()

    def read_rows(self) -> None:
        """Adds those of every spectrum that is complete to the waterfall, and hands them to the stages."""
        self._analysis.read_rows()

    def finish(self) -> None:
        """Hands out the events that were waiting for more. The stream may still go on afterwards."""
        self._analysis.finish()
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
        before, old, new = self._request, self.settings, request.settings
        is_retune = new.center_frequency != old.center_frequency
        # A sweep's step may come a thousand times a second, and ends no row.
        if not (
            is_step := is_retune and new.sweep and not (restarts(old, new) or request[1:] != before[1:] or pipeline)
        ):
            self.read_rows()
        if not pipeline and request.target != target_of(old):
            new = replace(new, device=old.device, fft_size=old.fft_size, resolution_bandwidth=None)
        time, position = self._time, self._position
        self._request, self.settings, self.pipeline = request, new, pipeline or self.pipeline
        if not is_step:
            self._analysis.waterfall = self._analysis.waterfall.trimmed(new.waterfall_span)
        if pipeline or request.restarts != before.restarts or restarts(old, new):
            is_zoom = (band_of(old) or band_of(new)) and request.resets == before.resets
            self._restart(time, position, self._kept_samples(position) if is_zoom else None)
        else:
            self._grid = replace(self._grid, settings=new)
            self._analysis.configure(self._grid, restarted=False)
        if is_retune or (new.sweep and self._is_empty):
            self._leave_out(new.settle_time)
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
        analysis = self._analysis
        traces, density = analysis.read(parts)
        if traces:
            clipped = traces.clipped_samples + self._clipped
            traces = traces._replace(skipped_samples=self._skipped, clipped_samples=clipped, epoch=self._epoch)
        counts = self._position - self._contiguous_from, self._unanalysed - analysis.analysed_samples
        has_date = self._utc_origin is not None and self._utc_origin + self._time >= MIN_DATE
        stream = self._grid.hop, self._position, *counts, self._time, self._utc_origin if has_date else None
        reports = {keyword: stage.report() for keyword, stage in self._stages.items()} | analysis.reports()
        results = bool(self._is_real), traces, density, analysis.waterfall, reports
        return Update(self.settings, self.pipeline.device.name, *stream, *results, remark=self._request.remark)

    @property
    def _position(self) -> int:
        return self._origin + self._analysis.samples

    @property
    def _time(self) -> float:
        return self._grid.time_of(self._position)

    def _analyse(self, samples: np.ndarray, has_holes: bool = False, is_real: bool = False) -> None:
        if not len(samples):
            return
        self._is_empty = False
        self._is_real = is_real and self._is_real is not False
        if self._float_limits and samples.ndim == 1:
            self._clipped += count_clipped(samples, self._float_limits)
        # While a radio settles nobody knows its frequency, so for the stages those samples are a gap.
        unsettled = min(len(samples), max(0, self._settled_at - self._position))
        if unsettled:
            self._analysis.skip(unsettled)
            for stage in self._stages.values():
                stage.skip_to(self._position)
        if unsettled < len(samples):
            self._feed(samples[unsettled:], has_holes, is_real)

    def _feed(self, samples: np.ndarray, has_holes: bool, is_real: bool) -> None:
        block = SampleBlock(
            samples,
            self._position,
            self.settings.sample_rate,
            self.settings.center_frequency,
            utc=None if self._utc_origin is None else self._utc_origin + self._time,
            marked=self._is_marked,
            has_holes=has_holes,
            is_real=is_real,
        )
        self._is_marked = False
        self._unanalysed += len(samples)
        try:
            for stage in self._stages.values():
                stage.before_block(block)
            self._analysis.feed(block)
        finally:
            for stage in self._stages.values():
                stage.after_block()

    def _skip(self, count: int) -> None:
        self._analysis.skip(count)
        self._skipped, self._contiguous_from = self._skipped + count, self._position
        for stage in self._stages.values():
            stage.skip_to(self._position)

    def _begin_at(self, position: int) -> None:
        """Forgets everything, and gives the next sample this number."""
        time = position / stream_rate(self.settings)
        if self._utc_origin is not None:
            self._utc_origin += self._time - time
        for stage in self._stages.values():
            stage.reset()
        self._is_empty, self._received, self._unanalysed = True, position, 0
        self._restart(time, position, waterfall=Waterfall(start=time, epoch=new_epoch()))
        self._leave_out(self.settings.settle_time * bool(self.settings.sweep))

    def _kept_samples(self, position: int) -> "_Refill | None":
        """Those that lead up to now in the present tuning, as far as the waterfall can show them."""
        settings = self.settings
        kept = next(filter(None, (stage.kept() for stage in self._stages.values())), None)
        if not (kept and kept.extents) or band_problem(settings) or settings.sweep:
            return None
        run = unbroken(kept.extents)[-1]
        tunings = {(each.center_frequency, each.sample_rate) for each in (settings, run.grid.settings)}
        needed = round(settings.waterfall_span * settings.sample_rate) + 2 * window_samples(settings)
        start = max(run.start, position - needed)
        if run.end != position or len(tunings) > 1:
            return None
        others = (
            each for each in kept.extents if each.end > start and not _has_calibration(each.grid.settings, settings)
        )
        calibrated_at = max((each.times[1] for each in others), default=-math.inf)
        return _Refill(position - start, kept.read(start, position), calibrated_at)

    def _restart(
        self, time: float, position: int, past: _Refill | None = None, waterfall: Waterfall | None = None
    ) -> None:
        """Lays a new grid of spectra, from this sample on. With a `past` it begins there instead."""
        settings = self.settings
        hop = self._sustainable_hop() if self._real_time else nominal_hop(settings)
        self._origin = self._contiguous_from = position - (past.length if past else 0)
        if not waterfall:
            waterfall = self._analysis.waterfall
            self._unanalysed += position - self._origin - self._analysis.analysed_samples
        first = self._origin + conversion_of(settings).delay
        self._grid = grid = Grid(first, time + (first - position) / stream_rate(settings), hop, settings)
        kind = PanoramaAnalysis if settings.sweep or settings.spectrum_rate else BandAnalysis
        self._analysis = analysis = kind(self.pipeline, grid, self._origin, waterfall, self._stages)
        if past and isinstance(analysis, BandAnalysis):  # the past keeps the levels that it was measured with
            analysis.keep_rows_before(waterfall_time=max(past.calibrated_at, grid.time), history_time=time)
        analysis.configure(grid, restarted=True)
        was_real = self._is_real
        self._clear()
        if past:
            self._is_real = was_real
            for stage in self._stages.values():
                stage.settle_until(time)  # they have had that time already
            for samples in past.pieces:
                analysis.feed(SampleBlock(samples))

    def _clear(self) -> None:
        self._analysis.clear()
        self._skipped, self._clipped, self._epoch = 0, 0, new_epoch()
        self._is_real = None

    def _leave_out(self, seconds: float) -> None:
        """From the next sample on, while a radio settles."""
        self._settled_at = self._position + round(seconds * stream_rate(self.settings))

    def _sustainable_hop(self) -> int:
        """Widens an automatic hop as far as needed. It also sets `samples_per_second`, the device's speed."""
        settings, hop, factor = self.settings, nominal_hop(self.settings), decimation(self.settings)
        size, window = settings.fft_size, window_samples(settings)
        if settings.spectrum_rate:
            self.samples_per_second = _HOST_BINS_PER_SECOND / size
            return hop
        # Converting costs less than the whole band does without overlap.
        ceiling = self.pipeline.spectra_per_second(size) * size if factor > 1 else math.inf
        while True:
            speed = self.pipeline.spectra_per_second(hop // factor) * hop
            speed = min(speed, _HOST_BINS_PER_SECOND / size * hop) if settings.sweep else speed
            self.samples_per_second = min(speed, ceiling)
            keeps_up = settings.inputs * settings.sample_rate <= _AUTO_LOAD * speed
            if keeps_up or settings.overlap != "auto" or hop == window:
                return hop
            hop = min(2 * hop, window)


def _has_calibration(one: Settings, other: Settings) -> bool:
    return one.level_offset == other.level_offset and one.correction == other.correction
