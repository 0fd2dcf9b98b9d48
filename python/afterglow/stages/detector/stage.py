"""The detector stage: gives a stream's spectra to a finder, from one restart to the next."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ... import opencl
from ...core.batcher import Grid
from ...core.interval import Interval, IntervalStore
from ...core.measurable import searched_range
from ...core.samples import SampleBlock
from ...core.settings import band_problem, bin_width, first_frequency, plain, window_samples
from ...core.stage import Setup, Stage
from .coverage import CoverageLog, Span, Visit
from .emission import Emission, EmissionReport, with_coverage
from .finder import EmissionFinder, interval_for
from .mirror import Mirror
from .output import EmissionOutput
from .settings import detector_of

_MAX_BRIDGED = 1.0  # seconds of a gap in the stream, across which a signal that is on at both sides is one


def _searched_grid(setup: Setup) -> Grid:
    """In a sweep each visit to a step is searched alone, with its bins where the sweep has them."""
    grid = setup.grid
    if not setup.is_visit:
        return grid
    center = grid.settings.center_frequency - setup.shift
    return replace(grid, settings=plain(grid.settings, sweep=None, center_frequency=center))


class EmissionStage(Stage):
    output: EmissionOutput
    _grid: Grid  # the latest

    def __init__(
        self, collected: bool, on_emissions: Callable[[list[Emission]], None], on_watched: Callable[[CoverageLog], None]
    ) -> None:
        self.output = EmissionOutput(collected)
        self._on_emissions = on_emissions
        self._on_watched = on_watched
        self._finder: EmissionFinder | None = None
        self._intervals: IntervalStore | None = None
        self._seen = self._overloads = 0
        self._within = -math.inf, math.inf  # Hz; the rest of a sweep's tuning belongs to others
        self._settled_at = 0.0  # seconds
        self._watched_band: tuple[float, float] | None = None  # Hz
        self._block_start = 0  # the position of the block at hand
        self._invalid_seconds = 0.0  # that the coverage has yet to be told of
        self._is_visit = False  # whether spectra are of one step of a sweep
        self._mirror = Mirror()

    @property
    def coverage(self) -> CoverageLog:
        """What has been watched since the last reset."""
        return self.output.coverage

    def configure(self, setup: Setup) -> None:
        grid = setup.grid
        self._is_visit = setup.is_visit
        detector, old = detector_of(grid.settings), self._finder
        if old and detector and not setup.restarted and grid.sample == old.grid.sample:
            old.configure(_searched_grid(setup), detector)
        elif old or detector:
            self.finish()
            self._overloads += old.overloads if old else 0
            self._finder = EmissionFinder(_searched_grid(setup), detector, self._mirror) if detector else None
            self._intervals = setup.spectra.keep_spectra(*interval_for(grid), self._on_interval if detector else None)
            self._within = -math.inf, math.inf
            if setup.is_visit:
                first, step, bins = first_frequency(grid.settings), bin_width(grid.settings), setup.bins
                self._within = first + (bins.start - 0.5) * step, first + (bins.stop - 0.5) * step
        self._note_tuning(grid)

    def _note_tuning(self, grid: Grid) -> None:
        """Works out what is watched from here on."""
        settings = grid.settings
        self._grid = grid
        self._watched_band = None
        if self._finder and not band_problem(settings):
            low, high = self._within if self._is_visit else searched_range(settings)
            reach = settings.sample_rate / 2 + bin_width(settings)
            self._watched_band = (
                max(low, settings.center_frequency - reach),
                min(high, settings.center_frequency + reach),
            )

    def before_block(self, block: SampleBlock) -> None:
        self._block_start = block.position or 0
        self._seen = self._block_start + len(block.samples)
        if not block.is_real or self._is_visit:  # a sweep has no one centre to be mirrored in
            self._mirror.add_complex(self._grid.time_of(self._block_start), self._grid.time_of(self._seen))

    def after_block(self) -> None:
        if not self._watched_band:
            return
        grid = self._grid
        start = max(grid.time_of(self._block_start), grid.time, self._settled_at)
        stop = grid.time_of(self._seen)
        if start < stop:
            window = window_samples(grid.settings) / grid.settings.sample_rate
            self.coverage.add(Visit(start, stop, *self._watched_band, stop - start, window))
            self._discount_invalid()
            self._on_watched(self.coverage)

    def _discount_invalid(self) -> None:
        if self._invalid_seconds:
            self.coverage.discount(self._invalid_seconds)
            self._invalid_seconds = 0.0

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
            self._discount_invalid()

    def reset(self) -> None:
        self.finish()
        self.output.begin_run()
        self._settled_at = 0.0
        self._mirror.reset()

    def report(self) -> EmissionReport:
        log, finder = self.output.log.records, self._finder
        active = list(filter(self._is_own, finder.active)) if finder else []
        if active:
            with_coverage(active, Span(self.coverage, self.coverage.next_start, max(each.stop for each in active)))
        floor = finder.noise_floor if finder and math.isinf(self._within[0]) else None
        overloads = self._overloads + (finder.overloads if finder else 0)
        counts = log.count, self.output.lost, overloads
        return EmissionReport(log.of_run, tuple(active), floor, *counts, log=log, coverage=self.coverage.table)

    def _on_interval(self, interval: Interval) -> None:
        assert self._finder
        self._invalid_seconds += self._finder.invalid_seconds(interval)
        self._put(self._finder.add(interval))

    def _is_own(self, emission: Emission) -> bool:
        return self._within[0] <= emission.frequency < self._within[1]

    def _put(self, emissions: list[Emission]) -> None:
        """What a radio makes while it settles is left out."""
        if emissions := sorted(each for each in emissions if each.stop > self._settled_at and self._is_own(each)):
            self.output.put(emissions)
            self._on_emissions(emissions)
