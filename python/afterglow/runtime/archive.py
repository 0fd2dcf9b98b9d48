"""Answers questions about the past, from kept rows and kept samples. Any thread may ask, and does the work itself."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from ..core.sample_ring import Extent, KeptSamples, RingSamples, SampleRing, SamplesGone, unbroken
from ..core.samples import NO_SAMPLES
from ..core.settings import Settings, band_of, bins_of, conversion_of, nominal_hop
from ..core.update import Annotation, Update
from ..emissions.emission import EmissionReport
from ..formats.capture import Segment, save_segments
from ..history.cut import Cut, cut_of, find_cut, segments_of
from ..history.rows import ROUNDING, Band, Block, within
from ..history.spectrogram import SLICES, Raster, Spectrogram
from ..history.stage import HistoryStage
from ..history.stretch import Stretch, stretch_of
from .band_cut import BandCut
from .reanalysis import Reanalysis, extents_for, reanalyse, tuned

_QUICK_BINS = 2**25  # that are analysed afresh in less time than a picture from rows would be seen


class KeptRows(Protocol):
    """`History` or `Database`."""

    @property
    def start(self) -> float: ...

    @property
    def stop(self) -> float: ...

    def blocks(self, start: float, stop: float, width: float = 0.0, detector: str = "") -> list[Block]: ...

    def utc_origin(self, time: float) -> float | None: ...


class Archive:
    """The display's `Past`. Subclasses say where rows and samples are."""

    annotations: tuple[Annotation, ...] = ()
    advice = ""  # on how to have samples, for when they are missing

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
        raster = Raster.of(Band.of(settings, nominal_hop(settings)), start, stop, rows, low, high, detector)
        self.catch_up()
        blocks, kept = self.rows().blocks(start, stop, raster.slice_seconds, detector), self.samples()
        codes, extents = raster.codes(blocks), extents_for(kept, start, stop, settings) if afresh else []
        if extents and _are_coarser(within(blocks, extents[0].times[0], stop), raster.slice_seconds):
            with suppress(SamplesGone):
                fresh = reanalyse(kept, extents, settings, raster.slice_seconds / 2).blocks
                first = raster.edges.searchsorted(
                    extents[0].grid.time_of(extents[0].start + conversion_of(settings).delay - 1)
                )
                codes[first:] = raster.codes(fresh)[first:]
        return raster.spectrogram(codes, settings.level_offset)

    def cut(
        self, start: float, stop: float, low: float | None = None, high: float | None = None, held: bool = False
    ) -> Cut:
        """If `held`, also from the samples that a display holds."""
        self.catch_up()
        extent = find_cut(kept := self.display_samples(start, stop) if held else self.samples(), start, stop)
        if low is None and high is None:
            return cut_of(kept, extent)
        band, segments = _narrowed(kept, extent, low, high)
        samples = np.concatenate([NO_SAMPLES, *(segment.samples for segment in segments)])
        position = round(extent.start * band.sample_rate // extent.grid.settings.sample_rate)
        return Cut(samples, band.sample_rate, band.center, extent.times[0], position, extent.utc_at(extent.start))

    def saver(self, start: float, stop: float, band: tuple[float, float] | None = None) -> Callable[[Path], Path]:
        """What writes that cut as SigMF, piece by piece. It does not wait. Raises ValueError as `cut` does.

        Of the band, as much is taken as the stream held.
        """
        extent = find_cut(kept := self.display_samples(start, stop), start, stop)
        center, rate = extent.grid.settings.center_frequency, extent.grid.settings.sample_rate
        if not band:
            return lambda path: save_segments(path, segments_of(kept, extent), rate)
        held = max(band[0], center - rate / 2), min(band[1], center + rate / 2)
        cut, segments = _narrowed(kept, extent, *(held if held[0] < held[1] else band))
        return lambda path: save_segments(path, segments, cut.sample_rate)

    def stretches(
        self, start: float, stop: float, settings: Settings, is_cancelled: Callable[[], bool] = lambda: False
    ) -> Iterator[Stretch]:
        """That time for a display: from rows if that is quicker, and then from samples if those tell more."""
        self.catch_up()
        is_complete = self.analysed_to() >= stop
        width, kept = (stop - start) / SLICES, self.display_samples(start, stop)
        blocks, extents = self.rows().blocks(start, stop, width), extents_for(kept, start, stop, settings)
        bins = sum((e.end - e.start) * max(1, settings.fft_size / nominal_hop(tuned(settings, e))) for e in extents)
        is_quick = 0 < bins <= _QUICK_BINS
        if not is_quick:
            yield self.stretch(blocks, start, stop, settings)._replace(is_complete=is_complete)
        if is_quick or (extents and self.is_worth_reanalysis(blocks, start, stop, settings)):
            try:
                fresh = reanalyse(kept, extents, settings, width, (lambda: False) if is_quick else is_cancelled)
            except (CancelledError, SamplesGone):
                yield from [self.stretch(blocks, start, stop, settings)] * is_quick
            else:
                yield self._joined(blocks, fresh, extents, start, stop, settings)

    def is_worth_reanalysis(self, blocks: list[Block], start: float, stop: float, settings: Settings) -> bool:
        """It takes from the stream's share of the device, so only where rows look coarse or are of another band."""
        is_other_band = any(
            b.band[:2] != bins_of(settings) and (band_of(settings) or b.band.span < settings.sample_rate)
            for b in blocks
        )
        return is_other_band or _are_coarser(blocks, 4 * (stop - start) / SLICES)

    def stretch(
        self, blocks: list[Block], start: float, stop: float, settings: Settings, exact: Update | None = None
    ) -> Stretch:
        return stretch_of(blocks, start, stop, settings, self.utc_origin(stop), exact)

    def _joined(
        self,
        blocks: list[Block],
        fresh: Reanalysis,
        extents: list[Extent],
        start: float,
        stop: float,
        settings: Settings,
    ) -> Stretch:
        """Kept rows stand in for samples that are gone."""
        ends = (start, extents[0].grid.time_of(extents[0].start - 1)), (extents[-1].times[1], stop)
        if band_of(settings):  # a wider band's rows would outweigh this one's
            blocks = [block for block in blocks if block.band[:2] == bins_of(settings)]
        others = [block for first, last in ends if first < last for block in within(blocks, first, last)]
        return self.stretch(others + fresh.blocks, start, stop, settings, None if others else fresh.update)


def _narrowed(
    kept: KeptSamples, extent: Extent, low: float | None, high: float | None
) -> tuple[BandCut, Iterator[Segment]]:
    """A missing edge is the stream's. The filters take in what is kept around the extent."""
    settings = extent.grid.settings
    center, reach = settings.center_frequency, settings.sample_rate / 2
    band = BandCut((center - reach if low is None else low, center + reach if high is None else high), settings)
    if problem := band.problem(center):
        raise ValueError(f"cannot cut: {problem}; low and high are absolute")
    run = next(each for each in unbroken(kept.extents) if each.start <= extent.start and extent.end <= each.end)
    wider = extent._replace(
        start=max(run.start, extent.start - band.margin), end=min(run.end, extent.end + band.margin)
    )
    return band, band.segments(segments_of(kept, wider), extent.start, extent.end)


def _are_coarser(blocks: list[Block], seconds: float) -> bool:
    """Whether some row lasts longer, and holds several spectra."""
    limits = (max(seconds * (1 + ROUNDING), 1.5 * block.band.hop / block.band.span) for block in blocks)
    return any((block.stops - block.starts).max() > limit for block, limit in zip(blocks, limits, strict=True))


class StreamArchive(Archive):
    """The past of a session."""

    advice = "To keep more samples, raise --rewind, or the block's Rewind"

    def __init__(self, stage: HistoryStage, catch_up: Callable[[], object]) -> None:
        self._stage, self._catch_up = stage, catch_up
        self._held: tuple[KeptRows, RingSamples] | None = None  # the rows tell whether there has been a reset

    @cached_property
    def for_viewers(self) -> "StreamArchive":
        """The same past, with a hold of its own."""
        return StreamArchive(self._stage, self._catch_up)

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
