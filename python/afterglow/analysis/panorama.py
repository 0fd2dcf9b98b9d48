"""What the analyses of a sweep and of ready-made spectra share. The host keeps their results."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.batcher import Grid
from ..core.drawing import DrawnPlot, PlotLayout
from ..core.geometry import bin_corrections, bin_width, first_frequency, stream_rate
from ..core.interval import Interval, IntervalStore
from ..core.limits import HostLimitTest
from ..core.rows import RowHeader, Rows, codes_of_power, read_only
from ..core.samples import SampleBlock
from ..core.settings import Settings
from ..core.stage import Setup
from ..core.summary import Summary, Terms, summary_of
from ..core.update import TRACES, Density, Parts, Traces
from ..core.waterfall import Waterfall, to_dbfs
from .interface import Consumers
from .panorama_traces import PanoramaTraces
from .steps import Step, SweepSteps
from .sweep_report import SweepPass, SweepReport

MIN_POWER = 0.9993e-20  # as in kernels/common.cl
MAX_POWER = 1e20
_SILENCE = 1e-20  # which no correction raises


class _PendingSummary(NamedTuple):
    """Spectra whose sums the device may still be working out."""

    bins: slice
    wait: Callable[[], Summary]
    time: float  # seconds, of the last one
    spectra: int


class PanoramaAnalysis:
    """An `Analysis` whose bins are filled a step at a time. Each visit to a step has a grid of its own.

    Without a sweep there is one step, which has all the bins. A subclass says how a block becomes spectra.
    """

    def __init__(self, grid: Grid, origin: int, waterfall: Waterfall, consumers: Consumers) -> None:
        self.waterfall = waterfall
        self.limit_test = HostLimitTest()
        self.samples = 0
        self.clipped_samples = 0  # since the last clear
        self.grid = grid
        self._origin = origin
        self._consumers = consumers
        self._traces = PanoramaTraces(grid.settings)
        self._valid_spectra = 0
        self._invalid_spectra = 0
        corrections = bin_corrections(grid.settings)
        self._gains = None if corrections is None else (10 ** (corrections / 10)).astype(np.float32)
        self._pending: _PendingSummary | None = None
        self._utc_origin: float | None = None

        self._steps = SweepSteps()
        self._visited: set[int] = set()  # the middles of the steps of the open pass
        self._is_pass_counted = False
        self._report = SweepReport()

        self._row_start = grid.time  # seconds
        self._row_end = grid.time
        self._shown_end = grid.time  # up to which the waterfall has the open row
        self.row_spectra = 0
        self._row_cells = 0  # spectra times their bins
        self._tune(grid)

    @property
    def analysed_samples(self) -> int:
        raise NotImplementedError

    @property
    def next_spectrum(self) -> int:
        """The number of the next spectrum on the present grid."""
        return 0

    @property
    def position(self) -> int:
        """The next sample's, in the stream."""
        return self._origin + self.samples

    def analyse(self, block: SampleBlock) -> None:
        """Makes spectra of a block, and gives them to `add_spectra` or `add_summary`."""
        raise NotImplementedError

    def lay(self, grid: Grid) -> None:
        """Goes on with spectra from the first sample of a new grid."""
        self.grid = grid

    def analyse_waiting(self) -> None:
        """Makes the spectra that are complete, of samples that have been held back."""

    def keep_spectra(
        self, length: int, stride: int, listener: Callable[[Interval], None] | None
    ) -> IntervalStore | None:
        return None

    def configure(self, grid: Grid, restarted: bool) -> None:
        old = self.grid.settings
        new = grid.settings
        if new.level_offset != old.level_offset:
            self._split_row()
        is_retune = new.center_frequency != old.center_frequency
        if is_retune:
            self.analyse_waiting()
            self._tune(self._grid_from_now(new))
        else:
            self.grid = replace(self.grid, settings=new)
        is_only_retune = is_retune and vars(old) | {"center_frequency": new.center_frequency} == vars(new)
        if not is_only_retune:
            self._add_pending()
            self._traces.configure(new)
        self._tell_stages(restarted)

    def feed(self, block: SampleBlock) -> None:
        if block.utc is not None:
            self._utc_origin = block.utc - self.grid.time_of(self.position)
        self.analyse(block)
        self.samples += len(block.samples)

    def skip(self, count: int) -> None:
        self.analyse_waiting()
        self.samples += count
        if not self.grid.settings.sweep:
            self.end_row()
        self.lay(self._grid_from_now(self.grid.settings))
        self._tell_stages(restarted=False)

    def clear(self) -> None:
        self._add_pending()
        self._valid_spectra = 0
        self._invalid_spectra = 0
        self.clipped_samples = 0
        self._traces.clear(slice(None))

    def flush(self) -> None:
        self.analyse_waiting()
        self._add_pending()

    def read_rows(self) -> None:
        self.flush()
        if self.row_spectra and self._row_end != self._shown_end:
            self._show_row()

    def finish(self) -> None:
        """Counts the open pass as whole if it has been to every step so far."""
        self.read_rows()
        if self.grid.settings.sweep and self._visited and len(self._visited) == len(self._steps):
            self._count_pass(self._row_end)

    def draw(self, layout: PlotLayout, is_last_unseen: bool) -> DrawnPlot | None:
        return None  # the results are on the host

    def read(self, parts: Parts) -> tuple[Traces | None, Density | None]:
        if Parts.WATERFALL in parts:
            self.read_rows()
        else:
            self.flush()
        settings = self.grid.settings
        traces = None
        if Parts.TRACES in parts:
            levels = read_only(self._traces.levels() + np.float32(settings.level_offset))
            counts = self._valid_spectra, self._invalid_spectra
            traces = Traces(levels, *counts, skipped_samples=0, clipped_samples=self.clipped_samples, epoch=0)
        density = self._traces.density.read(settings) if Parts.DENSITY in parts else None
        return traces, density

    def reports(self) -> dict[str, object]:
        return {"sweep": self._report}

    @property
    def is_corrected(self) -> bool:
        return self._gains is not None

    def add_spectra(self, first: int, power: np.ndarray) -> None:
        """Adds spectra of the present step, from number `first` on. A correction changes `power` in place."""
        if self._gains is not None:
            own = power[:, self.step.own]
            corrected = (own * self._gains[self.step.bins]).clip(MIN_POWER, MAX_POWER)
            np.copyto(own, corrected, where=own > _SILENCE)
        self.add_summary(first, len(power), lambda terms: functools.partial(summary_of, power, terms), lambda: power)
        self._add_pending()

    def add_summary(
        self,
        first: int,
        count: int,
        start_summary: Callable[[Terms], Callable[[], Summary]],
        read_power: Callable[[], np.ndarray],
    ) -> None:
        """Adds spectra by their sums. `start_summary` returns what waits for those; only a trigger may `read_power`."""
        grid = self.grid
        step = self.step
        hop_seconds = grid.hop / stream_rate(grid.settings)
        if not self._has_spectra:
            self._arrive()
        if not (self.row_spectra or grid.settings.sweep):
            self._row_start = grid.time + first * hop_seconds
        self._row_end = grid.time + (first + count) * hop_seconds
        self.row_spectra += count
        self._row_cells += count * step.width

        wait = start_summary(self._traces.terms(step.bins, step.own, hop_seconds))
        self._add_pending()  # the last ones, while the device works on these
        self._pending = _PendingSummary(step.bins, wait, self._row_end - hop_seconds, count)
        if self.limit_test.limits:
            highest = self._add_pending()
            self.limit_test.test(first, count, step.bins, highest, lambda: read_power()[:, step.own])

    def end_row(self) -> None:
        """Ends the open row with its last spectrum."""
        self._end_row_at(self._row_end)

    def _grid_from_now(self, settings: Settings) -> Grid:
        return Grid(self.position, self.grid.time_of(self.position), self.grid.hop, settings)

    def _tell_stages(self, restarted: bool) -> None:
        settings = self.grid.settings
        shift = self.step.error * bin_width(settings)
        setup = Setup(self.grid, self.next_spectrum, restarted, self, self.step.bins, bool(settings.sweep), shift)
        self._consumers.configure(setup)

    def _tune(self, grid: Grid) -> None:
        settings = grid.settings
        whole = slice(0, settings.fft_size)
        self.step = self._steps.at_center_of(settings) if settings.sweep else Step(0, whole, whole, 0)
        self._tuned_at = grid.time
        self._has_spectra = False  # of this visit
        self.lay(grid)

    def _add_pending(self) -> np.ndarray | None:
        """Adds the pending sums to the traces. Returns each bin's highest power, if all their spectra are valid."""
        pending = self._pending
        if not pending:
            return None
        self._pending = None
        summary = pending.wait()
        valid = int(np.max(summary.counts))
        self._valid_spectra += valid
        self._invalid_spectra += pending.spectra - valid
        self._traces.add(pending.bins, summary, pending.time)
        return summary.traces[TRACES.index("max_hold")] if valid == pending.spectra else None

    def _arrive(self) -> None:
        """Notes a visit's first spectrum. A pass ends when a step comes round again."""
        self._has_spectra = True
        if self.step.middle in self._visited:
            self._end_pass()
        if not self.row_spectra:
            self._row_start = self._tuned_at
        self._visited.add(self.step.middle)
        if self._steps.add(self.step):
            self._add_pending()
            self._traces.clear(self.step.bins)
            self._traces.clear_row(self.step.bins)

    def _end_pass(self) -> None:
        self._add_pending()
        self._count_pass(self._tuned_at)
        self._end_row_at(self._tuned_at)
        self._visited.clear()
        self._is_pass_counted = False

    def _count_pass(self, end: float) -> None:
        if self._is_pass_counted or not self.row_spectra:
            return
        self._is_pass_counted = True
        settings = self.grid.settings
        seconds = end - self._row_start
        mean = self._traces.row_mean
        spectra_per_bin = self._row_cells / max(1, np.count_nonzero(mean))
        watched = min(1.0, spectra_per_bin * self.grid.hop / stream_rate(settings) / seconds)
        self._report = SweepReport(self._report.passes + 1, seconds, watched)
        if self._consumers.on_pass:
            levels = np.where(mean > 0, to_dbfs(mean) + np.float32(settings.level_offset), np.nan)
            utc = None if self._utc_origin is None else self._utc_origin + self._row_start
            axis = first_frequency(settings), bin_width(settings)
            self._consumers.on_pass(SweepPass(utc, *axis, round(spectra_per_bin), levels))

    def _end_row_at(self, time: float) -> None:
        if self.row_spectra:
            self._add_pending()
            self._row_end = time
            self._show_row()
            self._traces.clear_row(slice(None))
            self.row_spectra = 0
            self._row_cells = 0

    def _split_row(self) -> None:
        """Ends the row, since its levels have one offset. A pass goes on in another row."""
        self.flush()
        self.end_row()
        self._row_start = self._row_end
        self._tuned_at = self._row_end

    def _show_row(self) -> None:
        settings = self.grid.settings
        start = self._row_start
        stop = self._row_end
        self._shown_end = stop
        power = self._traces.row()
        peak, mean = read_only(codes_of_power(power, power > 0))[:, None]
        rows = Rows(
            RowHeader.of(settings, self.grid.hop),
            starts=np.array([start]),
            stops=np.array([stop]),
            weights=np.array([stop - start]),
            peak=peak,
            mean=mean,
            detector=settings.waterfall_detector,
        )
        self.waterfall = self.waterfall.extended(rows, stop - start, settings.waterfall_span)
        if power.any():
            self._consumers.on_rows(rows)
