"""The past of a recording: any of its samples, and for a window, an overview and a survey in the background."""

import itertools
import math
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..analysis import choice
from ..analysis.compensator import compensate_alike
from ..core.batcher import Grid
from ..core.compensation import Change
from ..core.geometry import bins_of, conversion_of, nominal_hop, span_for_rows
from ..core.measurable import is_one_fft
from ..core.rows import Rows
from ..core.sample_ring import Extent, KeptSamples
from ..core.samples import SampleBlock
from ..core.settings import Settings, are_calibrated_alike, plain
from ..core.update import Update
from ..formats.container import Label
from ..past.interface import Saver
from ..past.kept import KeptPast
from ..past.stores import RowStore, SampleStore
from ..runtime.reanalysis import Reanalyser
from ..runtime.session import Session
from ..runtime.settings import SessionSettings
from .recording import Recording, as_complex
from .recording_compensation import RecordingCompensations
from .recording_cut import RecordingCut
from .recording_survey import RecordingRecords

_OVERVIEW_ROWS = 4000  # a few for each line of a tall window
_UPDATE_SECONDS = 0.5  # between two updates of an overview that is filling


class RecordingPast(KeptPast):
    """The `Past` of the file's samples from `start` up to `stop`, with the means to begin and end its threads.

    Unless it is opened, each question reads only the samples that it is about.
    """

    def __init__(self, recording: Recording, start: int, stop: int, settings: SessionSettings) -> None:
        samples = RecordingSamples(recording, start, stop, settings)
        self._overview = _Overview(recording, start, stop, settings, samples)
        self._surveys = RecordingRecords(recording, start, stop, settings)
        super().__init__(self._overview, samples, self._surveys, Reanalyser())

    @property
    def failure(self) -> str:
        """Why the overview or a survey has ended early."""
        return self._overview.failure or self._surveys.failure

    def add_label(self, label: Label) -> None:
        """Shows a label that has been saved since the recording was opened, and hands it on to cuts."""
        self._surveys.add_label(label)

    def open(self) -> None:
        """Begins the overview."""
        self._overview.open()

    def close(self) -> None:
        self._overview.close()
        self._surveys.close()


class RecordingSamples(SampleStore):
    """The file's samples from `start` up to `stop`, by their position in the stream."""

    has_calibration = False

    def __init__(self, recording: Recording, start: int, stop: int, settings: Settings) -> None:
        self._recording = recording
        self._start = start
        self._stop = stop
        self._settings = settings
        self.files = tuple(path.absolute() for path in recording.files)
        self._compensations = RecordingCompensations()

    def kept(self) -> KeptSamples:
        return self

    @cached_property
    def extents(self) -> list[Extent]:
        """The extents, which like a stream's lack the `settle_time` after a retune, when the frequency is unknown."""
        recording = self._recording
        rate = recording.sample_rate
        retunes = (tuning.sample for tuning in recording.tunings if self._start < tuning.sample < self._stop)
        tuned = cache(lambda center: plain(self._settings, center_frequency=center))
        extents: list[Extent] = []
        grid: Grid | None = None
        settled_at = 0  # a position
        for first, end in itertools.pairwise(sorted({self._start, self._stop, *retunes})):
            position = recording.timeline.position_of(first)
            settings = tuned(recording.tuning_of(first).center or 0.0)
            is_retune = grid is not None and grid.settings is not settings
            if is_retune or (grid is None and choice.leaves_out_settling(settings)):
                settled_at = position + round(settings.settle_time * rate)
            if grid is None or is_retune or first in recording.timeline.gaps:
                sample = position + conversion_of(settings).delay  # as in a stream, where a band's filters come first
                grid = Grid(sample, sample / rate, nominal_hop(settings), settings)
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

    def compensations(self, settings: Settings, start: int, end: int) -> list[Change]:
        return self._compensations.between(self, settings, start, end)

    def saver(self, extent: Extent, band: tuple[float, float] | None) -> Saver:
        """A saver whose cut inherits the recording's annotations, and cannot replace the recording."""
        first = self._recording.timeline.sample_at(extent.start)
        return RecordingCut(self._recording, first, first + extent.end - extent.start, band, self._settings.device).save


class _Overview(RowStore):
    """The rows of a recording, from one analysis of all of it."""

    def __init__(
        self, recording: Recording, start: int, stop: int, settings: SessionSettings, samples: RecordingSamples
    ) -> None:
        self.failure = ""
        self._recording = recording
        self._start = start
        self._stop = stop
        self._samples = samples
        first = recording.timeline.position_of(start) / recording.sample_rate
        last = recording.timeline.end_of(stop) / recording.sample_rate
        self._extent = first, last
        self._settings = _unfading(settings)
        own: dict[str, Any] = {
            "waterfall_span": span_for_rows(settings, (last - first) / _OVERVIEW_ROWS),
            "center_frequency": settings.center_frequency,
            "history_memory": settings.history_memory,
        }
        self._session = Session(SessionSettings(**vars(self._settings) | own))
        self._update: Update | None = None  # of the overview so far, if it lies in one tuning
        self._is_done = False
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def open(self) -> None:
        self._thread = threading.Thread(target=self._analyse_in_background, name="afterglow overview", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self._thread:
            self._thread.join()

    @property
    def is_real(self) -> bool:
        return self._recording.is_real

    def extent(self) -> tuple[float, float]:
        return self._extent

    def analysed_to(self) -> float:
        return self._extent[1] if self._is_done else self._session.past.analysed_to()

    def utc_origin(self, time: float) -> float | None:
        recording = self._recording
        sample = recording.timeline.sample_at(max(0, round(time * recording.sample_rate) - 1))
        utc = recording.utc_at(sample)
        return None if utc is None else utc - recording.timeline.position_of(sample) / recording.sample_rate

    def groups(self, start: float, stop: float, width: float, detector: str = "") -> Iterable[Rows]:
        # A sweep cannot be analysed in parts, so its rows are needed even if nobody has opened the overview.
        if not (self._thread or self._is_done or is_one_fft(self._settings)):
            self._analyse()
        return self._session.past.rows.groups(start, stop, width, detector)

    def summary(self, start: float, stop: float, settings: Settings) -> Update | None:
        update = self._update
        if update and (start, stop) == self._extent and _measure_alike(update.settings, settings):
            return update
        return None

    def suffice(self, groups: list[Rows], start: float, stop: float, settings: Settings) -> bool:
        """Whether the whole is asked for, with the overview's settings. Any part gains its density from samples."""
        is_outdated = self._is_done and _unfading(settings) != self._settings
        return (start, stop) == self._extent and not is_outdated

    def _analyse_in_background(self) -> None:
        try:
            self._analyse()
        except (ValueError, RuntimeError) as error:  # the file has changed or gone, or the device has failed
            self.failure = str(error)

    def _analyse(self) -> None:
        session = self._session
        due = 0.0
        is_one_tuning = len({extent.grid.settings for extent in self._samples.extents}) == 1
        try:
            session.open()
            for block in itertools.chain(self._recording.blocks(self._start, self._stop), [None]):
                if self._closed.is_set():
                    return
                session.feed(block or SampleBlock())
                if block is None or time.monotonic() > due:
                    update = session.update()
                    self._update = update if is_one_tuning else None
                    due = time.monotonic() + _UPDATE_SECONDS
        finally:
            session.stop()
            self._is_done = True


def _measure_alike(settings: Settings, other: Settings) -> bool:
    """Whether two analyses have the same frequencies and the same calibration."""
    has_same_levels = are_calibrated_alike(settings, other) and compensate_alike(settings, other)
    return has_same_levels and bins_of(settings) == bins_of(other)


def _unfading(settings: Settings) -> Settings:
    """The settings with nothing fading, and with fixed values for those that make no difference to a stretch."""
    fixed = plain(settings, persistence=math.inf, average_time=math.inf, center_frequency=0)
    return replace(fixed, waterfall_span=1, waterfall_detector="peak", frame_rate=1)
