"""A recording as a past to look at: an overview that is analysed in the background, and any of its samples."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.batcher import Grid
from ..core.rows import Rows
from ..core.sample_ring import Extent, KeptSamples
from ..core.samples import SampleBlock
from ..core.settings import Settings, band_of, bins_of, nominal_hop, plain, span_for_rows
from ..core.update import Annotation, Update
from ..past.cut import find_cut
from ..past.stretch import Stretch
from ..runtime.archive import Archive, KeptRows
from ..runtime.session import Session
from ..runtime.stages import SessionSettings
from ..stages.detector.emission import EmissionReport
from ..stages.detector.settings import detector_of
from .recording import Recording, as_complex
from .recording_cut import RecordingCut
from .recording_survey import RecordingSurvey

_OVERVIEW_ROWS = 4000
_UPDATE_SECONDS = 0.5


class RecordingSamples:
    """The samples from `start` up to `stop` of the file, by their position in the stream."""

    def __init__(self, recording: Recording, start: int, stop: int, settings: Settings) -> None:
        self._recording, self._bounds, self._settings = recording, (start, stop), settings

    @cached_property
    def extents(self) -> list[Extent]:
        """Like a stream's, they lack the `settle_time` after each retune, in which the frequency is unknown."""
        recording = self._recording
        rate = recording.sample_rate
        start, stop = self._bounds
        cuts = sorted({start, stop, *(tuning.sample for tuning in recording.tunings if start < tuning.sample < stop)})
        tuned = cache(lambda center: plain(self._settings, center_frequency=center))
        extents: list[Extent] = []
        grid: Grid | None = None
        settled_at = 0  # a position
        for first, end in itertools.pairwise(cuts):
            position = recording.timeline.position_of(first)
            settings = tuned(recording.tuning_of(first).center or 0.0)
            is_retune = grid is not None and grid.settings is not settings
            if is_retune or (grid is None and settings.sweep):
                settled_at = position + round(settings.settle_time * rate)
            if grid is None or is_retune or first in recording.timeline.gaps:
                grid = Grid(position, position / rate, nominal_hop(settings), settings)
            utc = recording.utc_at(first)
            origin = None if utc is None else utc - position / rate
            follows = bool(extents) and extents[-1].grid is grid
            extent = Extent(max(position, settled_at), position + end - first, grid, origin, follows)
            if extent.start < extent.end:
                extents.append(extent)
        return extents

    def read(self, start: int, end: int) -> Iterator[np.ndarray]:
        first = self._recording.timeline.sample_at(start)
        blocks = self._recording.blocks(first, first + end - start)
        return (as_complex(block.samples) for block in blocks if len(block.samples))


class RecordingArchive(Archive):
    takes_present_calibration = True

    def __init__(self, recording: Recording, start: int, stop: int, settings: SessionSettings) -> None:
        """Of the samples from `start` up to `stop`. Call `open` to begin the overview."""
        self._recording, self._bounds = recording, (start, stop)
        self._samples, rate = RecordingSamples(recording, start, stop, settings), recording.sample_rate
        first, last = recording.timeline.position_of(start) / rate, recording.timeline.end_of(stop) / rate
        self._extent = first, last
        self._settings = _unfading(settings)
        span = span_for_rows(settings, (last - first) / _OVERVIEW_ROWS)
        found: dict[str, Any] = {"waterfall_span": span, "center_frequency": settings.center_frequency}
        found["history_memory"] = settings.history_memory
        self._session = Session(SessionSettings(**vars(self._settings) | found))
        self._update: Update | None = None  # of the overview so far, if it lies in one tuning
        self._is_done, self._closed = False, threading.Event()
        self._thread = threading.Thread(target=self._analyse, name="afterglow overview", daemon=True)
        self._survey: RecordingSurvey | None = None
        self._surveyed: Settings | None = None  # the display's, when it last asked
        self.failure = ""

    def open(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        if self._survey:
            self._survey.close()
            self.failure = self.failure or self._survey.failure

    def emissions(self, settings: Settings) -> EmissionReport | None:
        """It begins again if a setting that matters has changed."""
        if settings is not self._surveyed and (detector := detector_of(settings)):
            self._surveyed, (start, stop) = settings, self._bounds
            names = ("sample_rate", "fft_size", "overlap", "window", "level_offset", "device", "correction")
            keywords: dict[str, Any] = {name: getattr(settings, name) for name in names}
            keywords |= {"band": band_of(settings), "sweep": settings.sweep, "settle_time": settings.settle_time}
            center = self._recording.tuning_of(start).center or 0.0
            keywords |= {"center_frequency": center, "waterfall_span": 1e9, "follow_tags": True}  # so any band will do
            wanted = SessionSettings(**keywords, detector=detector)
            if not self._survey or self._survey.settings != wanted:
                if self._survey:
                    self._survey.close()
                self._survey = RecordingSurvey(self._recording, start, stop, wanted)
        return self._survey.report if self._survey else EmissionReport()

    @cached_property
    def annotations(self) -> tuple[Annotation, ...]:  # type: ignore[override]
        return tuple(self._recording.annotations())

    def rows(self) -> KeptRows:
        return self._session.archive.rows()

    def samples(self) -> KeptSamples:
        return self._samples

    def extent(self) -> tuple[float, float]:
        return self._extent

    def analysed_to(self) -> float:
        return self._extent[1] if self._is_done else self.rows().stop

    def utc_origin(self, time: float) -> float | None:
        recording = self._recording
        sample = recording.timeline.sample_at(max(0, round(time * recording.sample_rate) - 1))
        utc = recording.utc_at(sample)
        return None if utc is None else utc - recording.timeline.position_of(sample) / recording.sample_rate

    def saver(self, start: float, stop: float, band: tuple[float, float] | None = None) -> Callable[[Path], Path]:
        """As any archive's, but the cut inherits the recording's annotations, and cannot replace the recording."""
        super().saver(start, stop, band)  # which refuses what cannot be cut
        recording = self._recording
        extent = find_cut(self._samples, start, stop)
        if band:
            center = extent.grid.settings.center_frequency
            band = max(band[0], center - recording.sample_rate / 2), min(band[1], center + recording.sample_rate / 2)
        first = recording.timeline.sample_at(extent.start)
        return RecordingCut(recording, first, first + extent.end - extent.start, band, self._settings.device).save

    def is_worth_reanalysis(self, blocks: list[Rows], start: float, stop: float, settings: Settings) -> bool:
        """Any part gains its density by it. The whole has the overview's, unless settings have changed."""
        return (start, stop) != self._extent or (self._is_done and _unfading(settings) != self._settings)

    def stretch(
        self, blocks: list[Rows], start: float, stop: float, settings: Settings, exact: Update | None = None
    ) -> Stretch:
        overview = self._update if (start, stop) == self._extent else None
        if exact is None and overview and _measures_alike(overview.settings, settings):
            exact = overview
        stretch = super().stretch(blocks, start, stop, settings, exact)
        return stretch._replace(update=replace(stretch.update, is_real=self._recording.is_real))

    def _analyse(self) -> None:
        session, due = self._session, 0.0
        is_one_tuning = len({extent.grid.settings for extent in self._samples.extents}) == 1
        try:
            session.open()
            for block in itertools.chain(self._recording.blocks(*self._bounds), [None]):
                if self._closed.is_set():
                    return
                session.feed(block or SampleBlock())
                if block is None or time.monotonic() > due:
                    update, due = session.update(), time.monotonic() + _UPDATE_SECONDS
                    self._update = update if is_one_tuning else None
        except (ValueError, RuntimeError) as error:  # the file has changed or gone, or the device has failed
            self.failure = str(error)
        finally:
            session.stop()
            self._is_done = True


def _measures_alike(settings: Settings, other: Settings) -> bool:
    """Whether two analyses have the same frequencies and the same calibration."""
    is_calibrated_alike = settings.level_offset == other.level_offset and settings.correction == other.correction
    return is_calibrated_alike and bins_of(settings) == bins_of(other)


def _unfading(settings: Settings) -> Settings:
    """With those fixed that make no difference to a stretch."""
    fixed = plain(settings, persistence=math.inf, average_time=math.inf, center_frequency=0)
    return replace(fixed, waterfall_span=1, waterfall_detector="peak", frame_rate=1)
