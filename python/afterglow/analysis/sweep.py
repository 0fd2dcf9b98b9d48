"""The analysis of a sweep: the device transforms each step's samples and sums their spectra."""

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .. import opencl
from ..core.batcher import Batcher, Grid, Run
from ..core.interval import Interval, IntervalStore
from ..core.samples import SampleBlock, count_clipped, shifted, widened
from ..core.settings import Settings
from ..core.waterfall import Waterfall
from .interface import Consumers
from .panorama import PanoramaAnalysis

if TYPE_CHECKING:
    from ..opencl.intervals import Intervals

_ON_GRID = 0.002  # bins; a step that is further off is shifted onto the sweep's bins


class SweepAnalysis(PanoramaAnalysis):
    """A panorama of the samples of a radio that steps through a span."""

    def __init__(
        self, pipeline: "opencl.Pipeline", grid: Grid, origin: int, waterfall: Waterfall, consumers: Consumers
    ) -> None:
        settings = grid.settings
        own = weakref.proxy(self)  # a cycle would keep the device's memory after the engine has gone
        pipeline.configure(Settings(sample_rate=settings.sample_rate, window=settings.window), grid.hop)
        self._pipeline = pipeline
        self._kept = pipeline.kept_spectra(lambda first, count: own._add_kept(first, count))
        self._intervals: Intervals | None = None  # the detector's
        self._on_run: Callable[[Run], None] = lambda run: own._transform(run)
        self._batcher = Batcher(settings.fft_size, grid.hop, self._on_run)
        self._analysed_earlier = 0  # samples, on earlier grids
        super().__init__(grid, origin, waterfall, consumers)

    @property
    def analysed_samples(self) -> int:
        return self._analysed_earlier + self._batcher.analysed_samples

    @property
    def next_spectrum(self) -> int:
        return self._batcher.next_spectrum

    def analyse(self, block: SampleBlock) -> None:
        if not self.step.width:
            return
        self.clipped_samples += count_clipped(block.samples)
        if block.compensation is not None:
            self._batcher.compensate(block.compensation)
        self._batcher.feed(block.samples)

    def lay(self, grid: Grid) -> None:
        super().lay(grid)
        self._analysed_earlier = self.analysed_samples
        self._batcher = Batcher(grid.settings.fft_size, grid.hop, self._on_run)

    def analyse_waiting(self) -> None:
        self._batcher.flush()

    def keep_spectra(
        self, length: int, stride: int, listener: Callable[[Interval], None] | None
    ) -> IntervalStore | None:
        self._intervals = self._pipeline.keep_spectra(length, stride, listener)
        return self._intervals

    def flush(self) -> None:
        super().flush()
        if self._intervals:
            self._intervals.deliver()

    def _transform(self, run: Run) -> None:
        if abs(self.step.error) > _ON_GRID:
            run = self._on_grid(run)
        self._pipeline.transform(run, self._kept)
        if self._intervals:
            self._pipeline.transform(run, self._intervals)

    def _on_grid(self, run: Run) -> Run:
        """The run, shifted onto the sweep's bins. Its compensation has to come before that, so the host applies it."""
        turns_per_sample = self.step.error / self.grid.settings.fft_size

        def moved(samples: np.ndarray, first: int) -> np.ndarray:
            return shifted(run.compensation.applied_to(widened(samples)), turns_per_sample, first)

        start = run.first * self.grid.hop
        head = moved(run.head, start)
        body = moved(run.body, start + run.head_length)
        return Run(run.first, run.spectra, head, run.head_length, body)

    def _add_kept(self, first: int, count: int) -> None:
        """Adds the spectra that the device has just made. Only a correction needs them on the host."""
        if self.is_corrected:
            self.add_spectra(first, self._kept.read())
        else:
            self.add_summary(first, count, self._kept.start_summary, self._kept.read)
