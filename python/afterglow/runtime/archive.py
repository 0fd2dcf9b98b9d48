"""Answers questions about the past, from kept rows and kept samples. Any thread may ask, and does the work itself."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from ..core.rows import ROUNDING, RowHeader, Rows, within
from ..core.sample_ring import Extent, KeptSamples, RingSamples, SampleRing, SamplesGone, unbroken
from ..core.settings import Settings, band_of, bins_of, nominal_hop, plain
from ..core.update import Annotation, Update
from ..formats.capture import Segment, save_segments
from ..past.cut import Cut, cut_of, find_cut, segments_of
from ..past.merging import coarsened
from ..past.spectrogram import SLICES, Canvas, Raster, Spectrogram
from ..past.stretch import Stretch, stretch_of
from ..stages.detector.emission import EmissionReport
from ..stages.history.stage import HistoryStage
from .band_cut import BandCut
from .reanalysis import Reanalysis, Replay, regridded, replays_of
from .spare_pipeline import SparePipeline

_QUICK_BINS = 2**25  # that are analysed afresh in less time than a picture from rows would be seen


class KeptRows(Protocol):
    """`History` or `Database`."""

    @property
    def start(self) -> float: ...

    @property
    def stop(self) -> float: ...

    @property
    def is_real(self) -> bool: ...

    def groups(self, start: float, stop: float, width: float = 0.0, detector: str = "") -> Iterable[Rows]: ...

    def utc_origin(self, time: float) -> float | None: ...


class Archive:
    """The display's `Past`. Subclasses say where rows and samples are."""

    annotations: tuple[Annotation, ...] = ()
    advice = ""  # on how to have samples, for when they are missing
    # A stream's past keeps the offset and the correction that it was measured with. A recording has none of its own.
    takes_present_calibration = False

    @cached_property
    def spare(self) -> SparePipeline:
        return SparePipeline()

    def rows(self) -> KeptRows:
        raise NotImplementedError

    def samples(self) -> KeptSamples:
        return SampleRing().kept()

    def display_samples(self, start: float, stop: float) -> KeptSamples:
        return self.samples()

    def emissions(self, settings: Settings) -> EmissionReport | None:
        """Those of all its time so far, unless the stream's updates have them. It does not wait."""
        return None

    def catch_up(self) -> None:
        """Waits until the rows hold every sample so far."""

    def hold_samples(self, wanted: bool) -> None:
        """While wanted, the samples that are kept now stay."""

    def extent(self) -> tuple[float, float]:
        """Seconds. It does not wait."""
        rows = self.rows()
        return rows.start, rows.stop

    def analysed_to(self) -> float:
        return self.rows().stop

    def utc_origin(self, time: float) -> float | None:
        return self.rows().utc_origin(time)

    def spectrogram(
        self,
        settings: Settings,
        start: float,
        stop: float,
        rows: int,
        low: float | None = None,
        high: float | None = None,
        detector: str = "peak",
        afresh: bool = True,
    ) -> Spectrogram:
        """Kept rows give the levels. Samples only refine their times, and are analysed as they were at first."""
        raster = Raster.of(RowHeader.of(settings, nominal_hop(settings)), start, stop, rows, low, high, detector)
        self.catch_up()
        kept = self.samples()
        blocks = self.rows().groups(start, stop, raster.slice_seconds, detector)
        replays = replays_of(kept.extents, start, stop) if afresh else []
        if replays:
            blocks = list(blocks)
            replays = [each for each in replays if _are_coarser(within(blocks, *each.times), raster.slice_seconds)]
        canvas = Canvas(raster)
        is_left = None  # which slices are still to be filled from kept rows; None is all
        if replays:
            is_covered = _covered_slices(raster.edges, replays, kept.extents)
            reanalysis = Reanalysis(kept, self.spare, settings.device, raster.slice_seconds / 2)
            try:
                for replay in replays:
                    reanalysis.run(replay, lambda block: canvas.add(block, is_covered))
                is_left = ~is_covered
            except SamplesGone:
                canvas = Canvas(raster)
        for block in blocks:
            canvas.add(block, is_left)
        return canvas.spectrogram(settings.level_offset)

    def cut(
        self, start: float, stop: float, low: float | None = None, high: float | None = None, held: bool = False
    ) -> Cut:
        """If `held`, also from the samples that a display holds."""
        self.catch_up()
        extent = find_cut(kept := self.display_samples(start, stop) if held else self.samples(), start, stop)
        if low is None and high is None:
            return cut_of(kept, extent)
        band, segments = self._narrowed(kept, extent, low, high)
        samples = np.empty(band.outputs_for(extent.end - extent.start), np.complex64)
        filled = 0
        for segment in segments:
            samples[filled : filled + len(segment.samples)] = segment.samples
            filled += len(segment.samples)
        position = round(extent.start * band.sample_rate // extent.grid.settings.sample_rate)
        return Cut(
            samples[:filled], band.sample_rate, band.center, extent.times[0], position, extent.utc_at(extent.start)
        )

    def saver(self, start: float, stop: float, band: tuple[float, float] | None = None) -> Callable[[Path], Path]:
        """What writes that cut as SigMF, piece by piece. It does not wait. Raises ValueError as `cut` does.

        Of the band, as much is taken as the stream held.
        """
        extent = find_cut(kept := self.display_samples(start, stop), start, stop)
        center, rate = extent.grid.settings.center_frequency, extent.grid.settings.sample_rate
        if not band:
            return lambda path: save_segments(path, segments_of(kept, extent), rate)
        held = max(band[0], center - rate / 2), min(band[1], center + rate / 2)
        cut, segments = self._narrowed(kept, extent, *(held if held[0] < held[1] else band))
        return lambda path: save_segments(path, segments, cut.sample_rate)

    def stretches(
        self, start: float, stop: float, settings: Settings, is_cancelled: Callable[[], bool] = lambda: False
    ) -> Iterator[Stretch]:
        """That time for a display: from rows if that is quicker, and then from samples if those tell more."""
        self.catch_up()
        is_complete = self.analysed_to() >= stop
        width = (stop - start) / SLICES
        kept = self.display_samples(start, stop)
        # Each block merges by itself at first, so that no copy is made of all the rows of that time.
        blocks = [merged for block in self.rows().groups(start, stop, width) for merged in coarsened([block], width)]
        if self.takes_present_calibration:
            blocks = [block.with_header(level_offset=settings.level_offset) for block in blocks]
        replays = self._replays_for_display(kept, start, stop, settings)
        is_quick = 0 < sum(replay.bins for replay in replays) <= _QUICK_BINS
        if not is_quick:
            yield self.stretch(blocks, start, stop, settings)._replace(is_complete=is_complete)
            if not (replays and self.is_worth_reanalysis(blocks, start, stop, settings)):
                return
        reanalysis = Reanalysis(kept, self.spare, settings.device, width, (lambda: False) if is_quick else is_cancelled)
        try:
            yield self._stretch_afresh(reanalysis, replays, blocks, start, stop, settings)
        except (CancelledError, SamplesGone):
            if is_quick:
                yield self.stretch(blocks, start, stop, settings)

    def is_worth_reanalysis(self, blocks: list[Rows], start: float, stop: float, settings: Settings) -> bool:
        """It takes from the stream's share of the device, so only where rows look coarse or are of another band."""
        is_other_band = any(
            b.header[:2] != bins_of(settings) and (band_of(settings) or b.header.span < settings.sample_rate)
            for b in blocks
        )
        return is_other_band or _are_coarser(blocks, 4 * (stop - start) / SLICES)

    def stretch(
        self, blocks: list[Rows], start: float, stop: float, settings: Settings, exact: Update | None = None
    ) -> Stretch:
        stretch = stretch_of(blocks, start, stop, settings, self.utc_origin(stop), exact)
        return stretch._replace(update=replace(stretch.update, is_real=self.rows().is_real))

    def _replays_for_display(self, kept: KeptSamples, start: float, stop: float, settings: Settings) -> list[Replay]:
        """A display shows samples in its own band and resolution, so that one can zoom into the past."""

        @cache
        def settings_for(own: Settings) -> Settings:
            if own.sweep and not self.takes_present_calibration:
                return own
            calibrated = settings if self.takes_present_calibration else own
            return plain(
                settings,
                sample_rate=own.sample_rate,
                center_frequency=own.center_frequency,
                level_offset=calibrated.level_offset,
                correction=calibrated.correction,
            )

        if settings.sweep:
            return []
        runs = [run for run in unbroken(kept.extents) if run.times[0] < stop and run.times[1] > start]
        near = [each for each in kept.extents if runs and runs[0].start <= each.start < runs[-1].end]
        try:
            return replays_of(regridded(near, settings_for), start, stop)
        except ValueError:  # the band is too narrow for an earlier sample rate
            return []

    def _stretch_afresh(
        self,
        reanalysis: Reanalysis,
        replays: list[Replay],
        blocks: list[Rows],
        start: float,
        stop: float,
        settings: Settings,
    ) -> Stretch:
        """Kept rows stand in for samples that are gone, or that were part of a sweep."""
        fresh: list[Rows] = []
        for replay in replays:
            update = reanalysis.run(replay, fresh.append)
        if band_of(settings):  # a wider band's rows would outweigh this one's
            blocks = [block for block in blocks if block.header[:2] == bins_of(settings)]
        firsts = [replay.grid.time_of(replay.first - 1) for replay in replays]
        ends = [replay.grid.time_of(replay.end) for replay in replays]
        between = zip([start, *ends], [*firsts, stop], strict=True)
        others = [block for first, last in between if first < last for block in within(blocks, first, last)]
        is_exact = not others and len({block.header for block in fresh}) <= 1 and len(replays) == 1
        return self.stretch(others + fresh, start, stop, settings, update if is_exact else None)

    def _narrowed(
        self, kept: KeptSamples, extent: Extent, low: float | None, high: float | None
    ) -> tuple[BandCut, Iterator[Segment]]:
        """A missing edge is the stream's. The filters take in what is kept around the extent."""
        settings = extent.grid.settings
        center = settings.center_frequency
        low = center - settings.sample_rate / 2 if low is None else low
        high = center + settings.sample_rate / 2 if high is None else high
        band = BandCut((low, high), settings, self.spare)
        if problem := band.problem(center):
            raise ValueError(f"cannot cut: {problem}; low and high are absolute")
        run = next(each for each in unbroken(kept.extents) if each.start <= extent.start and extent.end <= each.end)
        wider = extent._replace(
            start=max(run.start, extent.start - band.margin), end=min(run.end, extent.end + band.margin)
        )
        return band, band.segments(segments_of(kept, wider), extent.start, extent.end)


def _covered_slices(edges: np.ndarray, replays: list[Replay], extents: list[Extent]) -> np.ndarray:
    """Which slices hold no spectrum but those of the replays."""
    next_starts = {one.start: other.times[0] for one, other in itertools.pairwise(extents)}
    spans: list[tuple[float, float]] = []
    for replay in replays:
        start, stop = replay.times
        last = replay.extents[-1]
        if last.end == replay.end:  # nothing else was analysed until the next extent, if there is one
            stop = max(stop, next_starts.get(last.start, stop))
        if spans and start <= spans[-1][1] + ROUNDING * (edges[1] - edges[0]):
            start = spans.pop()[0]
        spans.append((start, stop))
    is_covered = np.zeros(len(edges) - 1, bool)
    slack = ROUNDING * (edges[1] - edges[0])
    for start, stop in spans:
        end = edges.searchsorted(stop + slack, "right") - 1
        is_covered[edges.searchsorted(start - slack) : max(0, end)] = True
    return is_covered


def _are_coarser(blocks: list[Rows], seconds: float) -> bool:
    """Whether some row lasts longer, and holds several spectra."""
    limits = (max(seconds * (1 + ROUNDING), 1.5 * block.header.hop / block.header.span) for block in blocks)
    return any((block.stops - block.starts).max() > limit for block, limit in zip(blocks, limits, strict=True))


class StreamArchive(Archive):
    """The past of a session."""

    advice = "To keep more samples, raise --rewind, or the block's Rewind"

    def __init__(self, stage: HistoryStage, catch_up: Callable[[], object], spare: SparePipeline) -> None:
        self._stage = stage
        self._catch_up = catch_up
        self.spare = spare
        self._held: tuple[KeptRows, RingSamples] | None = None  # the rows tell whether there has been a reset

    @cached_property
    def for_viewers(self) -> "StreamArchive":
        """The same past, with a hold of its own."""
        return StreamArchive(self._stage, self._catch_up, self.spare)

    def rows(self) -> KeptRows:
        return self._stage.history

    def samples(self) -> KeptSamples:
        return self._stage.ring.kept()

    def display_samples(self, start: float, stop: float) -> KeptSamples:
        """The held ones, unless the ring has more of that time."""

        def overlap(kept: KeptSamples) -> float:
            return min(stop, kept.extents[-1].times[1]) - max(start, kept.extents[0].times[0])

        rows, held = self._held or (None, None)
        choices = [kept for kept in (held if rows is self.rows() else None, self.samples()) if kept and kept.extents]
        return max(choices, key=overlap, default=self.samples())

    def catch_up(self) -> None:
        self._catch_up()

    def hold_samples(self, wanted: bool) -> None:
        self._held = None
        if wanted:
            self._held = self.rows(), self._stage.ring.kept().copy()
