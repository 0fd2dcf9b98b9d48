"""The detector stage: gives a stream's spectra to a finder, from one restart to the next."""

import math
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ... import opencl
from ...core.batcher import Grid
from ...core.coverage import CoverageLog, Span, Visit
from ...core.emission import Emission, with_coverage
from ...core.geometry import band_problem, bin_width, first_frequency, window_samples
from ...core.interval import Interval, IntervalStore
from ...core.measurable import searched_range
from ...core.samples import SampleBlock
from ...core.settings import plain
from ...core.stage import FindingStage, Setup, StageContext
from .cursor import EmissionCursor
from .emission import EmissionReport
from .finder import EmissionFinder, interval_for
from .mirror import Mirror
from .seams import Seams, is_within
from .settings import detector_of

_MAX_BRIDGED = 1.0  # seconds of a gap in the stream, across which a signal that is on at both sides is one
_MAX_OLD_OFFSETS = 1000  # far more than change between an emission's end and its report
_ALL_FREQUENCIES = (-math.inf, math.inf)


class _Step(NamedTuple):
    """One tuning of a sweep."""

    center: float  # Hz
    bins: slice
    shift: float  # Hz


def _step_of(setup: Setup) -> _Step | None:
    return _Step(setup.grid.settings.center_frequency, setup.bins, setup.shift) if setup.is_visit else None


def _searched_grid(setup: Setup) -> Grid:
    """Returns the grid that the finder gets. Each visit to a step is searched alone, with the panorama's bins."""
    grid = setup.grid
    if not setup.is_visit:
        return grid
    center = grid.settings.center_frequency - setup.shift
    return replace(grid, settings=plain(grid.settings, sweep=None, center_frequency=center))


def _own_band(setup: Setup) -> tuple[float, float]:
    """Returns the Hz within which emissions are listed. The rest of a step's tuning belongs to other steps."""
    if not setup.is_visit:
        return _ALL_FREQUENCIES
    first = first_frequency(setup.grid.settings)
    width = bin_width(setup.grid.settings)
    return first + (setup.bins.start - 0.5) * width, first + (setup.bins.stop - 0.5) * width


class EmissionStage(FindingStage):
    """Logs the emissions that a finder finds, and keeps account of what has been watched."""

    report_type = EmissionReport
    cursor_type = EmissionCursor
    cursor: EmissionCursor | None
    _grid: Grid  # the latest

    def __init__(self, context: StageContext) -> None:
        super().__init__(context)
        self._on_watched = context.on_watched
        self._finder: EmissionFinder | None = None
        self._intervals: IntervalStore | None = None
        self._overloads = 0  # of earlier finders
        self._old_offsets: deque[tuple[float, float]] = deque(maxlen=_MAX_OLD_OFFSETS)  # until which second, and dB
        self._own_band = _ALL_FREQUENCIES
        self._watched_band: tuple[float, float] | None = None  # Hz
        self._block_start = 0  # the position of the block at hand
        self._seen = 0  # the position after it
        self._invalid_seconds = 0.0  # that the coverage has yet to be told of
        self._settled_at = 0.0  # seconds
        self._step: _Step | None = None  # of a sweep, if spectra are of one
        self._mirror = Mirror()
        self._seams = Seams()
        self.reset()

    def configure(self, setup: Setup) -> None:
        detector = detector_of(setup.grid.settings)
        step = _step_of(setup)
        # A sweep can leave a step at the very sample at which it came, so the grid's first sample does not tell.
        goes_on = self._finder and not setup.restarted and setup.grid.sample == self._grid.sample and step == self._step
        is_next_step = bool(step and self._step and detector and not setup.restarted)
        self._step = step
        if self._finder and detector and goes_on:
            old_offset = self._grid.settings.level_offset
            if old_offset != setup.grid.settings.level_offset:
                self._old_offsets.append((self._grid.time_of(self._seen), old_offset))
            self._finder.configure(_searched_grid(setup), detector)
        elif self._finder or detector:
            self._end_search()
            if not is_next_step:
                self._log(self._seams.finish())
            self._drop_finder()
            length, stride = interval_for(setup.grid)
            self._finder = EmissionFinder(_searched_grid(setup), detector, self._mirror) if detector else None
            self._intervals = setup.spectra.keep_spectra(length, stride, self._on_interval if detector else None)
            self._own_band = _own_band(setup)
            self._log(self._seams.begin_visit(self._own_band))
        self._note_tuning(setup.grid)

    def before_block(self, block: SampleBlock) -> None:
        self._block_start = block.position or 0
        self._seen = self._block_start + len(block.samples)
        if self._finder:
            self._finder.add_samples(block)
        if not block.is_real or self._step:  # a sweep has no one centre to be mirrored in
            self._mirror.add_complex(self._grid.time_of(self._block_start), self._grid.time_of(self._seen))

    def after_block(self) -> None:
        if not self._watched_band:
            return
        grid = self._grid
        start = max(grid.time_of(self._block_start), grid.time, self._settled_at)
        stop = grid.time_of(self._seen)
        if start < stop:
            low, high = self._watched_band
            window = window_samples(grid.settings) / grid.settings.sample_rate
            self._coverage.add(Visit(start, stop, low, high, stop - start, window, grid.settings.level_offset))
            self._discount_invalid()
            self._on_watched(self._coverage)

    def skip_to(self, position: int) -> None:
        if self._finder and position - self._seen > _MAX_BRIDGED * self._finder.grid.settings.sample_rate:
            self.finish()
        self._seen = position

    def settle_until(self, time: float) -> None:
        self._settled_at = time

    def finish(self) -> None:
        self._end_search()
        self._log(self._seams.finish())

    def free(self) -> None:
        self._drop_finder()

    def reset(self) -> None:
        self.finish()
        self.log.begin_run()
        self._coverage = CoverageLog()
        if self.cursor:
            self.cursor.close_span()
            self.cursor.begin_run(self.log.records.count, self._coverage)
        self._settled_at = 0.0
        self._mirror.reset()

    def report(self) -> EmissionReport:
        finder = self._finder
        records = self.log.records
        active = [each for each in finder.active if is_within(each, self._own_band)] if finder else []
        if active:
            with_coverage(active, Span(self._coverage, self._coverage.next_start, max(each.stop for each in active)))
        return EmissionReport(
            recent=records.of_run,
            active=tuple(active),
            noise_floor=finder.noise_floor if finder and not self._step else None,
            found=records.count,
            lost=self.lost,
            overloads=self._overloads + (finder.overloads if finder else 0),
            coverage=self._coverage.table,
            log=records,
        )

    def _end_search(self) -> None:
        """Ends the finder's emissions, as at the end of the stream or of a visit to a step."""
        if not (self._finder and self._intervals):
            return
        ended = []
        with suppress(opencl.DeviceError):
            self._intervals.finish()
            ended += self._finder.finish()
        ended += self._finder.finish(can_test=False)
        settings = self._grid.settings
        last_window = self._grid.time_of(self._seen) - 2 * window_samples(settings) / settings.sample_rate
        still_on = [each for each in ended if each.stop > max(last_window, self._settled_at)]
        earlier = [each for each in ended if each.stop <= last_window]
        self._log(self._own(earlier) + self._seams.end_visit(still_on, self._own_band))
        self._discount_invalid()

    def _drop_finder(self) -> None:
        if self._finder:
            self._overloads += self._finder.overloads
        self._finder = None
        self._intervals = None
        self._old_offsets.clear()

    def _note_tuning(self, grid: Grid) -> None:
        """Works out what is watched from here on."""
        settings = grid.settings
        self._grid = grid
        self._watched_band = None
        if self._finder and not band_problem(settings):
            low, high = self._own_band if self._step else searched_range(settings)
            reach = settings.sample_rate / 2 + bin_width(settings)
            self._watched_band = (
                max(low, settings.center_frequency - reach),
                min(high, settings.center_frequency + reach),
            )

    def _discount_invalid(self) -> None:
        if self._invalid_seconds:
            self._coverage.discount(self._invalid_seconds)
            self._invalid_seconds = 0.0

    def _on_interval(self, interval: Interval) -> None:
        assert self._finder
        self._invalid_seconds += self._finder.invalid_seconds(interval)
        self._log(self._own(self._finder.add(interval)))

    def _own(self, emissions: Iterable[Emission]) -> list[Emission]:
        """Leaves out those of a sweep's other steps, and those that a radio makes while it settles."""
        return [each for each in emissions if each.stop > self._settled_at and is_within(each, self._own_band)]

    def _log(self, emissions: list[Emission]) -> None:
        if emissions:
            self.log.add([self._with_own_offset(each) for each in sorted(emissions)])

    def _with_own_offset(self, emission: Emission) -> Emission:
        """The emission with the level offset that held when it ended. The finder adds the present one."""
        for until, offset in self._old_offsets:
            if emission.stop <= until:
                return emission._replace(power=emission.power + offset - self._grid.settings.level_offset)
        return emission
