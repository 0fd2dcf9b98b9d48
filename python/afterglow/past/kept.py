"""The past that is kept on this computer, wherever its rows, its samples and its records are."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ..core.emission import Emission
from ..core.geometry import bins_of, nominal_hop
from ..core.measurable import is_one_fft
from ..core.records import RecordKind
from ..core.rows import RowHeader, Rows, extent_of, within
from ..core.sample_ring import Extent, KeptSamples, SamplesGone, unbroken
from ..core.settings import Settings, band_of, calibration_of, plain
from ..core.update import Annotation, Update
from ..formats.capture import save_segments
from .cut import Cut, cut_of, find_cut, gathered, segments_of
from .describing import Describer, box_around, description_of, no_description
from .interface import NOT_KEPT, FoundRecords, Saver
from .merging import are_coarser, coarsened, split_at
from .replay import Replay, covered_slices, regridded, replays_of
from .spectrogram import SLICES, Canvas, Raster, Spectrogram, plotted_of
from .stores import Reanalysis, RecordStore, RowStore, SampleStore
from .stretch import Stretch, stretch_of

_QUICK_BINS = 2**25  # that are analysed afresh in less time than a picture from rows would be seen


def _never() -> bool:
    return False


class KeptPast:
    """The `Past` of a stream, a history file or a recording, which differ only in their three stores.

    Kept rows give the levels. Samples refine them, and only where they truly cover the time.
    """

    def __init__(self, rows: RowStore, samples: SampleStore, records: RecordStore, reanalysis: Reanalysis) -> None:
        self.rows = rows
        self.samples = samples
        self._records = records
        self._reanalysis = reanalysis

    @property
    def advice(self) -> str:
        return self.samples.advice

    @property
    def annotations(self) -> tuple[Annotation, ...]:
        return self._records.annotations

    def extent(self) -> tuple[float, float]:
        return self.rows.extent()

    def analysed_to(self) -> float:
        return self.rows.analysed_to()

    def utc_origin(self, time: float) -> float | None:
        return self.rows.utc_origin(time)

    def reports(self, settings: Settings) -> Mapping[str, Any]:
        return self._records.reports(settings)

    def records(self, kind: RecordKind, start: float = -math.inf, stop: float = math.inf) -> FoundRecords:
        return self._records.records(kind, start, stop)

    def hold_samples(self, wanted: bool) -> tuple[float, float] | None:
        return self.samples.hold(wanted)

    # Spectrograms.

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
        """Returns that time as equal slices. If `afresh`, samples are analysed again, as they were at first."""
        raster = Raster.of(RowHeader.of(settings, nominal_hop(settings)), start, stop, rows, low, high, detector)
        self.rows.catch_up()
        kept = self.samples.kept()
        groups = self.rows.groups(start, stop, raster.slice_seconds, detector)
        replays = replays_of(kept.extents, start, stop) if afresh else []
        canvas = None
        if replays:
            groups = list(groups)
            canvas = self._refined(raster, groups, kept, replays, settings.device)
        if not canvas:
            canvas = Canvas(raster)
            for group in groups:
                canvas.add(group)
        return canvas.spectrogram(settings.level_offset, plotted_of(settings, self.rows.is_real, low, high))

    def overview(self, settings: Settings, start: float, stop: float, rows: int) -> Spectrogram:
        return self.spectrogram(settings, start, stop, rows, afresh=False)

    def _refined(
        self, raster: Raster, groups: list[Rows], kept: KeptSamples, replays: list[Replay], device: str | None
    ) -> Canvas | None:
        """A canvas that samples fill where rows are too coarse, or reach out of it. None if the samples go."""
        canvas = Canvas(raster)

        def add_afresh(replays: list[Replay], wanted: np.ndarray | None) -> None:
            for replay in replays:
                self._reanalysis.run(
                    kept, replay, lambda fresh: canvas.add(fresh, wanted), device, raster.slice_seconds / 2
                )

        try:
            if not groups:  # with no rows to fill it, a slice that the samples only touch takes what they have
                add_afresh(replays, None)
                return canvas
            coarse = [each for each in replays if are_coarser(within(groups, *each.times), raster.slice_seconds)]
            is_left = ~covered_slices(raster.edges, coarse, kept.extents)
            add_afresh(coarse, ~is_left)
            # A row that reaches out of the raster would bring in spectra that finer slices leave out.
            for edge in (raster.edges[0], raster.edges[-1]):
                across, others = split_at(groups, edge)
                inside = _replays_inside(raster, across, is_left, kept.extents)
                if inside:
                    add_afresh(inside, is_left)
                    groups = others
        except SamplesGone:
            return None
        for group in groups:
            canvas.add(group, is_left)
        return canvas

    # Cuts.

    def cut(
        self, start: float, stop: float, low: float | None = None, high: float | None = None, held: bool = False
    ) -> Cut:
        """The samples of that time; if `held`, also from those that a display holds. A missing edge is the stream's."""
        self.rows.catch_up()
        kept = self.samples.held(start, stop) if held else self.samples.kept()
        extent = find_cut(kept, start, stop)
        if low is None and high is None:
            return cut_of(kept, extent, self.samples.files)
        lowest, highest = _stream_edges(extent)
        low = lowest if low is None else low
        high = highest if high is None else high
        band = self._reanalysis.narrowed(kept, extent, low, high)
        position = round(extent.start * band.sample_rate // extent.grid.settings.sample_rate)
        samples = gathered(band.segments, band.length)
        time, _ = extent.times
        utc = extent.utc_at(extent.start)
        return Cut(samples, band.sample_rate, band.center_frequency, time, position, utc, self.samples.files)

    def describer(self, emission: Emission) -> Describer:
        """Cuts the emission out now, while its samples are kept, and leaves describing it to the result."""
        self.rows.catch_up()
        box = box_around(emission, self.samples.held(emission.start, emission.stop).extents)
        if box is None:
            return no_description
        try:
            return partial(description_of, emission, self.cut(*box, held=True))
        except ValueError:  # they have gone meanwhile
            return no_description

    def kept_part(self, start: float, stop: float, low: float, high: float) -> tuple[float, float, float, float]:
        parts = []
        for extent in unbroken(self.samples.held(start, stop).extents):
            first, last = extent.times
            lowest, highest = _stream_edges(extent)
            if first < stop and start < last and lowest < (low + high) / 2 < highest:
                parts.append((max(start, first), min(stop, last), max(low, lowest), min(high, highest)))
        if not parts:
            raise ValueError(NOT_KEPT)
        return max(parts, key=lambda part: part[1] - part[0])

    def saver(self, start: float, stop: float, band: tuple[float, float] | None = None) -> Saver:
        kept = self.samples.held(start, stop)
        extent = find_cut(kept, start, stop)
        if not band:
            rate = extent.grid.settings.sample_rate
            return self.samples.saver(extent, None) or (
                lambda path: save_segments(path, segments_of(kept, extent), rate)
            )
        lowest, highest = _stream_edges(extent)
        low, high = band
        if low < highest and high > lowest:  # or else the refusal names the band as it was asked for
            low = max(low, lowest)
            high = min(high, highest)
        narrowed = self._reanalysis.narrowed(kept, extent, low, high)
        own = self.samples.saver(extent, (low, high))
        return own or (lambda path: save_segments(path, narrowed.segments, narrowed.sample_rate))

    # Stretches.

    def stretches(
        self, start: float, stop: float, settings: Settings, is_cancelled: Callable[[], bool] = _never
    ) -> Iterator[Stretch]:
        """Yields that time for a display: from rows if that is quicker, and then from samples if those tell more."""
        self.rows.catch_up()
        is_complete = self.analysed_to() >= stop
        width = (stop - start) / SLICES
        kept = self.samples.held(start, stop)
        # Each group merges by itself at first, so that no copy is made of all the rows of that time.
        groups = [merged for group in self.rows.groups(start, stop, width) for merged in coarsened([group], width)]
        if not self.samples.has_calibration:
            groups = [group.with_header(level_offset=settings.level_offset) for group in groups]
        replays = self._replays_for_display(kept, start, stop, settings)
        is_quick = 0 < sum(replay.bins for replay in replays) <= _QUICK_BINS
        if not is_quick:
            yield self._stretch(groups, start, stop, settings)._replace(is_complete=is_complete)
            if not replays or self.rows.suffice(groups, start, stop, settings):
                return

        fresh: list[Rows] = []
        try:
            for replay in replays:
                update = self._reanalysis.run(
                    kept, replay, fresh.append, settings.device, width, _never if is_quick else is_cancelled
                )
        except (CancelledError, SamplesGone):
            if is_quick:
                yield self._stretch(groups, start, stop, settings)
            return
        others = _outside_of(replays, groups, start, stop, settings)
        is_exact = not others and len(replays) == 1 and len({group.header for group in fresh}) <= 1
        yield self._stretch(others + fresh, start, stop, settings, update if is_exact else None)

    def _stretch(
        self, groups: list[Rows], start: float, stop: float, settings: Settings, exact: Update | None = None
    ) -> Stretch:
        exact = exact or self.rows.summary(start, stop, settings)
        stretch = stretch_of(groups, start, stop, settings, self.utc_origin(stop), exact)
        return stretch._replace(update=replace(stretch.update, is_real=self.rows.is_real))

    def _replays_for_display(self, kept: KeptSamples, start: float, stop: float, settings: Settings) -> list[Replay]:
        """The replays in a display's own band and resolution, so that one can zoom into the past."""
        has_calibration = self.samples.has_calibration

        @cache
        def settings_for(own: Settings) -> Settings:
            if has_calibration and not is_one_fft(own):
                return own  # a sweep's samples, which are not replayed
            calibrated = own if has_calibration else settings
            return plain(
                settings,
                sample_rate=own.sample_rate,
                center_frequency=own.center_frequency,
                remove_dc=calibrated.remove_dc,
                balance_iq=calibrated.balance_iq,
                **calibration_of(calibrated),
            )

        if not is_one_fft(settings):
            return []
        touched = [each for each in unbroken(kept.extents) if each.times[0] < stop and each.times[1] > start]
        if not touched:
            return []
        near = [each for each in kept.extents if touched[0].start <= each.start < touched[-1].end]
        try:
            return replays_of(regridded(near, settings_for), start, stop)
        except ValueError:  # the band is too narrow for an earlier sample rate
            return []


def _replays_inside(raster: Raster, groups: list[Rows], wanted: np.ndarray, extents: list[Extent]) -> list[Replay]:
    """The replays of those rows' time within the raster, if they cover it all and some `wanted` slice needs it."""
    if not are_coarser(groups, 0):
        return []
    start, stop = np.clip(extent_of(groups), raster.edges[0], raster.edges[-1])
    is_touched = (raster.edges[:-1] < stop) & (raster.edges[1:] > start)
    if not wanted[is_touched].any():
        return []
    replays = replays_of(extents, start, stop)
    return replays if covered_slices(np.array([start, stop]), replays, extents).all() else []


def _outside_of(replays: list[Replay], groups: list[Rows], start: float, stop: float, settings: Settings) -> list[Rows]:
    """The kept rows that stand in for samples that are gone, or that were part of a sweep."""
    if band_of(settings):  # a wider band's rows would outweigh this one's
        groups = [group for group in groups if group.header.band == bins_of(settings)]
    gap_starts = [start, *(replay.grid.time_of(replay.end) for replay in replays)]
    gap_stops = [*(replay.grid.time_of(replay.first - 1) for replay in replays), stop]
    gaps = [(first, last) for first, last in zip(gap_starts, gap_stops, strict=True) if first < last]
    return [group for first, last in gaps for group in within(groups, first, last)]


def _stream_edges(extent: Extent) -> tuple[float, float]:
    """The lowest and the highest Hz that the stream held then."""
    settings = extent.grid.settings
    return settings.center_frequency - settings.sample_rate / 2, settings.center_frequency + settings.sample_rate / 2
