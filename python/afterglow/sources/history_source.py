"""A history file as a source."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import numpy as np

from ..core.coverage import between
from ..core.emission import EMISSIONS, NO_EMISSIONS, Emission, listed
from ..core.traits import Traits
from ..core.update import Parts, Update
from ..frame import Frame, frame_of
from ..past.database import Database
from ..past.stretch import Stretch
from ..runtime.history_file import HistoryControl
from .excerpt import ENDLESS
from .options import (
    ANALYSIS_FLAGS,
    FILE_FLAGS,
    HISTORY_FLAGS,
    PLAYING_FLAGS,
    RADIO_FLAGS,
    SENSOR_FLAGS,
    SourceOptions,
    Use,
)
from .reporter import Reporter
from .source import Keywords, Measurement, Picture, ScaleFitter, Source

_FIXED = (ANALYSIS_FLAGS - {"device", "detector"}) | HISTORY_FLAGS | FILE_FLAGS | RADIO_FLAGS
_NO_SAMPLES = "it is a history file, which holds no samples"
_STEP_EMISSIONS = 2**15
_POLL_SECONDS = 0.1


class HistorySource(Source):
    """A past that has been analysed already: its rows, events and emissions."""

    refused_uses: ClassVar = {Use.WATCH: _NO_SAMPLES, Use.SERVE: _NO_SAMPLES, Use.CUT: _NO_SAMPLES}
    refused_flags: ClassVar = {
        "is for a sensor": SENSOR_FLAGS,
        "is not for a history file, which holds no samples": PLAYING_FLAGS | {"rewind", "directory"},
        "is not for a history file, which has been analysed already": _FIXED | {"frequency_offset"},
    }

    control: HistoryControl

    def __init__(self, path: Path, options: SourceOptions, reporter: Reporter) -> None:
        self._database = Database(path)
        super().__init__(path.name, options, reporter)
        self.traits = Traits(has_samples=False, has_now=False, shows_clock=True, first_view=self._times)

    def select(self) -> None:
        self.look_back({})
        first, last = self.past.extent()
        start = first if self.options.start is None else self.options.start
        if not 0 <= start < last:
            raise ValueError(f"--start must be from 0 to under {last:.6g} seconds, not {start:g}")
        duration = self.options.duration
        self._times = start, last if duration is None else min(last, start + duration)
        self._uncollected = NO_EMISSIONS

    @property
    def extent(self) -> tuple[float, float]:
        return self._times

    def update(self, parts: Parts = Parts.ALL) -> Update:
        """The file's events and emissions, with no frame."""
        return self.control.update()

    def play(self, keywords: Keywords) -> None:
        self.look_back(keywords)
        self.control.show_emissions()

    def scan(self, keywords: Keywords, as_sweep: bool = False) -> None:
        self.look_back(keywords)

    def steps(self, learn: float = 0.0, max_step: int = ENDLESS) -> Iterator[bool]:
        """Reads its emissions, some at each step. With --follow it goes on for as long as the file is written."""
        start, stop = self._times
        follows = "follow" in self.options.flags
        if follows:
            stop = start + (self.options.duration or math.inf)
        done = 0  # emissions, of any time
        while not self.is_interrupted:
            with self._database.reading() as tables:
                is_growing = follows and self._database.is_written(tables) and tables.stop < stop
                self._times = start, min(stop, tables.stop)
                self._uncollected, newest = tables.records_after(EMISSIONS, done, _STEP_EMISSIONS, start, stop)
            yield True
            if newest == done and not is_growing:
                return
            if newest == done:
                time.sleep(_POLL_SECONDS)
            done = newest

    def new_emissions(self) -> list[Emission]:
        return listed(self.new_emission_table())

    def new_emission_table(self) -> np.ndarray:
        table = self._uncollected
        self._uncollected = NO_EMISSIONS
        return table

    def active_emissions(self) -> tuple[Emission, ...]:
        """Returns none, since an emission is written when it ends."""
        return ()

    def coverage(self) -> np.ndarray:
        with self._database.reading() as tables:
            return between(tables.whole_coverage(EMISSIONS), *self._times)

    def empty_frames(self) -> list[Frame]:
        """Returns no frames, since a history file's rows tell their frequencies only as they are read."""
        return []

    def measure(self) -> Measurement:
        frame = frame_of(self._stretch().update)
        start, stop = self._times
        return Measurement(
            frames=[frame],
            summary=f"{stop - start:.6g} s of history, from {start:.6g} to {stop:.6g} s",
            center=frame.settings.center_frequency,
            samples=0,
            invalid_spectra=frame.invalid_spectra,
            clipped_samples=frame.clipped_samples,
            passes=None,
        )

    def picture(self, keywords: Keywords, fit: ScaleFitter | None = None) -> Picture:
        self.look_back(keywords)
        stretch = self._stretch()
        if fit:
            self.look_back(fit(frame_of(stretch.update)) | keywords)
            stretch = self._stretch()
        return Picture(self.update(), stretch)

    def look_back(self, keywords: Keywords) -> None:
        drawn = {keyword: value for keyword, value in keywords.items() if keyword not in _FIXED}  # of a saved view
        self.control = HistoryControl(self._database, **drawn)
        self.past = self.control.past

    def _stretch(self) -> Stretch:
        start, stop = self._times
        (stretch,) = self.past.stretches(start, stop, self.settings)
        if not frame_of(stretch.update).spectra:
            raise ValueError(f"nothing was analysed from {start:.6g} to {stop:.6g} s")
        return stretch
