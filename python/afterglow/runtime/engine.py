"""The engine of one stream: its clock, its changes of settings, its stages and the analysis that has the results."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import opencl
from ..analysis import choice
from ..analysis.band import Refill
from ..analysis.compensator import Compensator, compensate_alike
from ..analysis.interface import Analysis, Consumers
from ..core.batcher import Grid
from ..core.commands import Request, target_of
from ..core.compensation import Change, Compensation
from ..core.drawing import DrawnPlot, PlotRequest
from ..core.geometry import conversion_of, nominal_hop, stream_rate, window_samples
from ..core.quantities import MIN_DATE
from ..core.sample_ring import compensated_blocks, unbroken
from ..core.samples import SAMPLE_TYPES, FloatLimits, SampleBlock, count_clipped
from ..core.settings import Settings, are_calibrated_alike, restarts
from ..core.update import Parts, Update
from ..core.waterfall import Waterfall, new_epoch

_CONVERTED_SAMPLES = 2**20  # at a time, of a type that the device does not take


class _RecentSamples(NamedTuple):
    """Kept samples that lead up to the present, from which a new analysis begins."""

    length: int
    blocks: Iterator[SampleBlock]
    calibrated_at: float  # seconds, since when the offset and the correction have been the present ones


class Engine:
    """Analyses one stream, for one thread at a time.

    In `real_time` it measures the device, and fits automatic overlap to it. Ready-made spectra have no pipeline.
    """

    samples_per_second: float  # that the device takes; only measured in real time
    _analysis: Analysis
    _compensator: Compensator
    _grid: Grid
    _origin: int  # the position of the analysis's first sample
    _contiguous_from: int  # the position after the last gap or restart
    _settled_at: int  # the position before which samples are left out
    _received: int  # the position after the last block, also if its analysis failed
    _is_empty: bool  # whether nothing has come since the last reset
    _unanalysed: int  # samples since the last reset, less those that earlier analyses have used
    _epoch: int  # of the traces
    _skipped: int  # samples since the traces were cleared
    _clipped: int  # samples since the traces were cleared, less those that the analysis has counted

    def __init__(
        self, request: Request, pipeline: "opencl.Pipeline | None", consumers: Consumers, real_time: bool = False
    ) -> None:
        self.settings = request.settings
        self.pipeline = pipeline
        self._request = request
        self._in_full = request.settings  # the last that applied with their own size and device
        self._consumers = consumers
        self._stages = list(consumers.stages.values())
        self._real_time = real_time
        self._utc_origin: float | None = None  # Unix time at signal time 0
        self._float_limits: FloatLimits | None = None
        self._is_marked = False  # whether a tag marks a break before the next sample that the stages get
        self._is_real: bool | None = None  # whether all samples in the traces were; None before the first
        self._begin_at(0)
        consumers.on_request(request)

    def join(self, time: float, position: int) -> None:
        """Takes up a stream that has come this far, with as much of its past as has been kept."""
        self._is_empty = False
        self._received = position
        is_refilled = choice.is_refilled(self.settings, self.settings)
        self._restart(time, position, self._recent_samples(position) if is_refilled else None)

    def process(self, block: SampleBlock) -> None:
        """Analyses a block, and is done with its array on return. Its rate and centre have become a request by now."""
        if block.position is not None and self._is_empty:
            self._begin_at(block.position)
            self._is_empty = False
        self._received += block.gap + len(block.samples)
        self._is_marked |= block.marked
        if block.gap or block.discontinuous or block.marked:
            self._skip(block.gap)
        if block.utc is not None:
            self._utc_origin = block.utc - self._time
        if block.settling:
            self._settle(block.settling)
        if block.stale:
            self._settled_at = max(self._settled_at, self._position + block.stale)
        self._float_limits = block.float_limits or self._float_limits
        self._convert_and_analyse(block)
        if self._consumers.needs_rows():
            self.read_rows()

    def flush(self) -> None:
        """Analyses every spectrum that is complete, so that its events need not wait for more samples."""
        self._analysis.flush()

    def read_rows(self) -> None:
        """Adds the rows of every spectrum that is complete to the waterfall and the history."""
        self._analysis.read_rows()

    def finish(self) -> None:
        """Hands out the events that were waiting for more. The stream may still go on afterwards."""
        self._analysis.finish()
        self.finish_stages()

    def finish_stages(self) -> None:
        """Does as `finish` does, without the device, which may have failed."""
        for stage in self._stages:
            stage.finish()

    def apply(self, request: Request, pipeline: "opencl.Pipeline | None" = None) -> None:
        """Analyses what has been fed with the old settings, and what follows with the new.

        Size and device stay as they are until the pipeline for them is given.
        """
        if request is self._request and not pipeline:
            return
        before = self._request
        old = self.settings
        new = request.settings
        is_step = choice.is_step(old, new) and not pipeline and not request.differs_beyond_settings(before)
        if not is_step:
            self.read_rows()
            self._analysis.waterfall = self._analysis.waterfall.trimmed(new.waterfall_span)
        in_full = self._in_full
        if pipeline or request.target == target_of(old):
            self._in_full = new
        else:
            new = replace(new, device=old.device, fft_size=old.fft_size, resolution_bandwidth=None)
        self._request = request
        self.settings = new
        self.pipeline = pipeline or self.pipeline
        self._compensator.configure(new)

        is_reset = request.resets != before.resets
        if pipeline or request.restarts != before.restarts or restarts(old, new):
            # A band may have ended while its successor's size was being built, whose restart belongs to that change.
            is_refilled = (choice.is_refilled(old, new) or choice.is_refilled(in_full, new)) and not is_reset
            self._restart(self._time, self._position, self._recent_samples(self._position) if is_refilled else None)
        else:
            self._grid = replace(self._grid, settings=new)
            self._analysis.configure(self._grid, restarted=False)
        is_retune = new.center_frequency != old.center_frequency
        if is_retune or (self._is_empty and choice.leaves_out_settling(new)):
            self._leave_out(new.settle_time)
        if is_reset:
            self._begin_at(0)
        elif request.clears != before.clears:
            self._clear()
        self._consumers.on_request(request)

    def recover(self, pipeline: "opencl.Pipeline | None") -> None:
        """Goes on with a new pipeline after a failure, keeping the time and the rows that were read."""
        self.pipeline = pipeline
        self._compensator.interrupt()
        self._restart(self._grid.time_of(self._received), self._received)

    def update(self, parts: Parts) -> Update:
        traces, density = self._analysis.read(parts)
        if traces:
            clipped = traces.clipped_samples + self._clipped
            traces = traces._replace(skipped_samples=self._skipped, clipped_samples=clipped, epoch=self._epoch)
        has_date = self._utc_origin is not None and self._utc_origin + self._time >= MIN_DATE
        reports = {keyword: stage.report() for keyword, stage in self._consumers.stages.items()}
        return Update(
            self.settings,
            device=self.pipeline.device.name if self.pipeline else "",
            hop=self._grid.hop,
            position=self._position,
            contiguous_samples=self._position - self._contiguous_from,
            unanalysed_samples=self._unanalysed - self._analysis.analysed_samples,
            time=self._time,
            utc_origin=self._utc_origin if has_date else None,
            is_real=bool(self._is_real),
            traces=traces,
            density=density,
            waterfall=self._analysis.waterfall,
            reports=reports | self._analysis.reports(),
            remark=self._request.remark,
        )

    def draw(self, request: PlotRequest) -> DrawnPlot | None:
        """Draws the results so far, and brings the waterfall up to date. None if the layout is for other settings."""
        layout = request.layout  # read once, since the display may withdraw it
        if layout and layout.settings is self.settings:
            return self._analysis.draw(layout, is_last_unseen=request.is_last_unseen)
        return None

    @property
    def waterfall(self) -> Waterfall:
        return self._analysis.waterfall

    @property
    def _position(self) -> int:
        """The next sample's."""
        return self._origin + self._analysis.samples

    @property
    def _time(self) -> float:
        """The next sample's, in seconds."""
        return self._grid.time_of(self._position)

    def _convert_and_analyse(self, block: SampleBlock) -> None:
        """Analyses samples as they are if the device takes them so, and otherwise converts a piece at a time."""
        samples = block.samples
        dtype = samples.dtype.newbyteorder("=") if samples.ndim == 2 else SAMPLE_TYPES[0]
        is_ready = samples.dtype == dtype and samples.flags.c_contiguous and samples.flags.aligned
        if is_ready or not choice.takes_samples(self.settings):
            self._analyse(samples, block, is_real=False)
            return
        is_real = samples.ndim == 1 and samples.dtype.kind != "c"
        with np.errstate(over="ignore", invalid="ignore"):  # values beyond float32 become infinite, so invalid
            for start in range(0, len(samples), _CONVERTED_SAMPLES):
                converted = samples[start : start + _CONVERTED_SAMPLES].astype(dtype, order="C")
                self._analyse(converted, block, is_real)

    def _analyse(self, samples: np.ndarray, block: SampleBlock, is_real: bool) -> None:
        """Analyses some of a block's samples, which have a type that the device takes."""
        if not len(samples):
            return
        self._is_empty = False
        self._is_real = is_real and self._is_real is not False
        if self._float_limits and samples.ndim == 1:
            self._clipped += count_clipped(samples, self._float_limits)
        # While a radio settles nobody knows its frequency, so for the stages those samples are a gap.
        unsettled = min(len(samples), max(0, self._settled_at - self._position))
        if unsettled:
            self._pass_over(unsettled)
        if unsettled == len(samples):
            return
        samples = samples[unsettled:]
        changes = self._compensator.learn(samples) if block.compensation is None else [Change(0, block.compensation)]
        ends = [*(change.position for change in changes[1:]), len(samples)]
        for (start, compensation), end in zip(changes, ends, strict=True):
            self._feed(samples[start:end], compensation, block.has_holes, is_real)

    def _feed(self, samples: np.ndarray, compensation: Compensation | None, has_holes: bool, is_real: bool) -> None:
        block = SampleBlock(
            samples,
            self._position,
            self.settings.sample_rate,
            self.settings.center_frequency,
            utc=None if self._utc_origin is None else self._utc_origin + self._time,
            marked=self._is_marked,
            float_limits=self._float_limits,
            has_holes=has_holes,
            is_real=is_real,
            compensation=compensation,
        )
        self._is_marked = False
        self._unanalysed += len(samples)
        try:
            for stage in self._stages:
                stage.before_block(block)
            self._analysis.feed(block)
        finally:
            for stage in self._stages:
                stage.after_block()

    def _skip(self, count: int) -> None:
        """Passes over samples that never came."""
        self._pass_over(count)
        self._skipped += count
        self._contiguous_from = self._position

    def _pass_over(self, count: int) -> None:
        self._compensator.interrupt()
        self._analysis.skip(count)
        for stage in self._stages:
            stage.skip_to(self._position)

    def _settle(self, seconds: float) -> None:
        """Takes the source's word that the next seconds are not to be trusted."""
        if choice.leaves_out_settling(self.settings):
            self._leave_out(max(seconds, self.settings.settle_time))
            return
        self.flush()
        for stage in self._stages:
            stage.settle_until(self._time + seconds)

    def _leave_out(self, seconds: float) -> None:
        """Leaves out the samples of the next seconds, while a radio settles."""
        self._settled_at = self._position + round(seconds * stream_rate(self.settings))

    def _begin_at(self, position: int) -> None:
        """Forgets everything, and gives the next sample this number."""
        time = position / stream_rate(self.settings)
        if self._utc_origin is not None:
            self._utc_origin += self._time - time
        for stage in self._stages:
            stage.reset()
        self._is_empty = True
        self._received = position
        self._unanalysed = 0
        self._compensator = Compensator(self.settings)
        self._lay_grid(time, position, Waterfall(start=time, epoch=new_epoch()))
        self._leave_out(self.settings.settle_time if choice.leaves_out_settling(self.settings) else 0)

    def _recent_samples(self, position: int) -> _RecentSamples | None:
        """The kept samples that lead up to now in the present tuning, as far as the waterfall can show them."""
        settings = self.settings
        kept = self._consumers.kept_samples()
        if not (kept and kept.extents):
            return None
        run = unbroken(kept.extents)[-1]
        if run.end != position or not _has_tuning(run.grid.settings, settings):
            return None
        needed = round(settings.waterfall_span * settings.sample_rate) + 2 * window_samples(settings)
        unlike = (extent.end for extent in kept.extents if not compensate_alike(extent.grid.settings, settings))
        start = max(run.start, position - needed, *unlike)
        used = (extent for extent in kept.extents if extent.end > start)
        changes = (extent.times[1] for extent in used if not are_calibrated_alike(extent.grid.settings, settings))
        blocks = compensated_blocks(kept, settings, start, position)
        return _RecentSamples(position - start, blocks, max(changes, default=-math.inf))

    def _restart(self, time: float, position: int, recent: _RecentSamples | None = None) -> None:
        """Begins a new analysis at this sample, or with the `recent` ones before it. The waterfall goes on."""
        self._unanalysed -= self._analysis.analysed_samples
        if not recent:
            self._lay_grid(time, position, self._analysis.waterfall)
            return
        was_real = self._is_real
        self._unanalysed += recent.length
        self._lay_grid(time, position, self._analysis.waterfall, recent)
        self._is_real = was_real
        for stage in self._stages:
            stage.settle_until(time)  # they have had that time already
        for block in recent.blocks:
            self._analysis.feed(block)

    def _lay_grid(self, time: float, position: int, waterfall: Waterfall, recent: _RecentSamples | None = None) -> None:
        settings = self.settings
        if self._real_time:
            hop, self.samples_per_second = choice.sustainable_pace(self.pipeline, settings)
        else:
            hop = nominal_hop(settings)
        self._origin = position - recent.length if recent else position
        self._contiguous_from = self._origin
        first = self._origin + conversion_of(settings).delay
        self._grid = Grid(first, time + (first - position) / stream_rate(settings), hop, settings)
        refill = Refill(time, recent.calibrated_at) if recent else None
        self._analysis = choice.open_analysis(
            self.pipeline, self._grid, self._origin, waterfall, self._consumers, refill
        )
        self._analysis.configure(self._grid, restarted=True)
        self._clear()

    def _clear(self) -> None:
        self._analysis.clear()
        self._epoch = new_epoch()
        self._skipped = 0
        self._clipped = 0
        self._is_real = None


def _has_tuning(one: Settings, other: Settings) -> bool:
    return one.center_frequency == other.center_frequency and one.sample_rate == other.sample_rate
