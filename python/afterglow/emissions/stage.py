"""The detector stage: gives a stream's spectra to a finder, from one restart to the next."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .. import opencl
from ..core.batcher import Grid
from ..core.interval import Interval
from ..core.samples import SampleBlock
from ..core.settings import bin_width, first_frequency, plain
from ..core.stage import Stage
from .emission import Emission, EmissionReport
from .finder import EmissionFinder, interval_for
from .output import EmissionOutput
from .settings import detector_of

if TYPE_CHECKING:
    from ..opencl.intervals import Intervals

_MAX_BRIDGED = 1.0  # seconds of a gap in the stream, across which a signal that is on at both sides is one


def _of_tuning(grid: Grid, analysis: Any) -> Grid:
    """In a sweep each visit to a tuning is searched alone, with its bins where the sweep has them."""
    if not (settings := grid.settings).sweep:
        return grid
    center = settings.center_frequency - analysis.part.error * bin_width(settings)
    return replace(grid, settings=plain(settings, sweep=None, center_frequency=center))


class EmissionStage(Stage):
    output: EmissionOutput

    def __init__(self, collected: bool, on_emissions: Callable[[list[Emission]], None]) -> None:
        self.output, self._on_emissions = EmissionOutput(collected), on_emissions
        self._finder: EmissionFinder | None = None
        self._intervals: Intervals | None = None
        self._seen = self._overloads = 0
        self._within = -math.inf, math.inf  # Hz; the rest of a sweep's tuning belongs to others
        self._settled_at = 0.0  # seconds

    def configure(self, grid: Grid, next_spectrum: int, pipeline: Any, restarted: bool) -> None:
        detector, old = detector_of(grid.settings), self._finder
        if old and detector and not restarted and grid.sample == old.grid.sample:
            old.configure(_of_tuning(grid, pipeline), detector)
        elif old or detector:
            self.finish()
            self._overloads += old.overloads if old else 0
            self._finder = EmissionFinder(_of_tuning(grid, pipeline), detector) if detector else None
            self._intervals = pipeline.keep_spectra(*interval_for(grid), self._on_interval if detector else None)
            self._within = -math.inf, math.inf
            if grid.settings.sweep:
                first, step, bins = first_frequency(grid.settings), bin_width(grid.settings), pipeline.part.bins
                self._within = first + (bins.start - 0.5) * step, first + (bins.stop - 0.5) * step

    def before_block(self, block: SampleBlock) -> None:
        self._seen = (block.position or 0) + len(block.samples)

    def skip_to(self, position: int) -> None:
        if (finder := self._finder) and position - self._seen > _MAX_BRIDGED * finder.grid.settings.sample_rate:
            self.finish()
        self._seen = position

    def settle_until(self, time: float) -> None:
        self._settled_at = time

    def finish(self) -> None:
        if (finder := self._finder) and self._intervals:
            with suppress(opencl.DeviceError):
                self._intervals.finish()
                self._put(finder.finish())
            self._put(finder.finish(can_test=False))

    def reset(self) -> None:
        self.finish()
        self.output.log.begin_run()
        self._settled_at = 0.0

    def report(self) -> EmissionReport:
        log, finder = self.output.log.records, self._finder
        active = tuple(filter(self._is_own, finder.active)) if finder else ()
        floor = finder.noise_floor if finder and math.isinf(self._within[0]) else None
        overloads = self._overloads + (finder.overloads if finder else 0)
        return EmissionReport(log.of_run, active, floor, log.count, self.output.lost, overloads, log=log)

    def _on_interval(self, interval: Interval) -> None:
        assert self._finder
        self._put(self._finder.add(interval))

    def _is_own(self, emission: Emission) -> bool:
        return self._within[0] <= emission.frequency < self._within[1]

    def _put(self, emissions: list[Emission]) -> None:
        """What a radio makes while it settles is left out."""
        if emissions := sorted(each for each in emissions if each.stop > self._settled_at and self._is_own(each)):
            self.output.put(emissions)
            self._on_emissions(emissions)
