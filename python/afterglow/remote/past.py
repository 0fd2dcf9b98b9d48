"""The past of a sensor, as a viewer has it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any

from ..core.emission import Emission
from ..core.records import RecordKind
from ..core.settings import Settings
from ..core.update import Annotation, Update
from ..past.cut import Cut
from ..past.describing import Describer
from ..past.interface import NOT_KEPT, FoundRecords, Saver, records_in
from ..past.spectrogram import Spectrogram
from ..past.stretch import Stretch
from ..stages.history.settings import rewind_in_force
from . import questions
from .link import Link

_OVERVIEW_COLUMNS = 32  # the strip is no higher than so many pixels
_OVERVIEW_SECONDS = 3.0  # at least, between two overviews
_QUICK_SECONDS = 0.4  # of the link, for the first picture of a stretch
_FULL_SECONDS = 10.0  # and for the second
_BYTES_PER_CELL = 0.35  # of a deflated row of noise
_SURELY_KEPT = 0.85  # of the sensor's rewind, since its stream goes on while a question is on its way
_MIN_BYTE_RATE = 2**14  # that a link is taken to carry
_RATE_MEMORY = 0.999  # by which the best rate fades with each picture, since a quiet link does not show what it can


class SensorPast:
    """The `Past` that passes each question on to the sensor's own. Records are those that have arrived."""

    annotations: tuple[Annotation, ...] = ()
    advice = "To keep more samples, raise the sensor's --rewind"

    def __init__(self, link: Link) -> None:
        self._link = link
        self._overview_at = 0.0
        self._held_at = math.inf  # the second up to which the sensor holds samples
        self._best_rate = 0.0  # bytes a second
        link.listeners.append(self._note_rate)

    def extent(self) -> tuple[float, float]:
        status = self._link.decoder.status
        return status.history_start, max(status.history_start, status.history_stop)

    def analysed_to(self) -> float:
        return self.extent()[1]

    def utc_origin(self, time: float) -> float | None:
        return self._link.decoder.status.history_origin

    def reports(self, settings: Settings) -> Mapping[str, Any]:
        return {}

    def records(self, kind: RecordKind, start: float = -math.inf, stop: float = math.inf) -> FoundRecords:
        return records_in(self._newest_update().reports, kind, start, stop)

    def hold_samples(self, wanted: bool) -> None:
        self._link.ask("hold", wanted=wanted)
        self._held_at = self.extent()[1] if wanted else math.inf

    def kept_part(self, start: float, stop: float, low: float, high: float) -> tuple[float, float, float, float]:
        """An estimate from the sensor's `rewind` and tuning. A gap or a retune shows only when the part is cut."""
        settings = self._newest_update().settings
        length = _SURELY_KEPT * rewind_in_force(settings)
        oldest, newest = self.extent()
        ends = newest, min(newest, self._held_at)
        first, last = max(
            ((max(start, oldest, end - length), min(stop, end)) for end in ends), key=lambda times: times[1] - times[0]
        )
        lowest = settings.center_frequency - settings.sample_rate / 2
        highest = settings.center_frequency + settings.sample_rate / 2
        if not (first < last and lowest < (low + high) / 2 < highest):
            raise ValueError(NOT_KEPT)
        return first, last, max(low, lowest), min(high, highest)

    def cut(
        self, start: float, stop: float, low: float | None = None, high: float | None = None, held: bool = False
    ) -> Cut:
        """A sensor always cuts from the samples that it holds for its viewers too."""
        return questions.cut(self._link, start, stop, low, high)

    def describer(self, emission: Emission) -> Describer:
        """The sensor describes it when the result is run, so that no samples cross the link."""
        return partial(questions.description, self._link, emission)

    def saver(self, start: float, stop: float, band: tuple[float, float] | None = None) -> Saver:
        """A saver that fetches the cut. Whether the sensor still has the samples shows only then."""
        settings = self._newest_update().settings
        if not rewind_in_force(settings):
            raise ValueError("the sensor keeps no samples")
        if not band:
            return lambda path: self.cut(start, stop).save(path)
        low = max(band[0], settings.center_frequency - settings.sample_rate / 2)
        high = min(band[1], settings.center_frequency + settings.sample_rate / 2)
        return lambda path: self.cut(start, stop, low, high).save(path)

    def spectrogram(
        self,
        settings: Settings,
        start: float,
        stop: float,
        rows: int,
        low: float | None = None,
        high: float | None = None,
        detector: str = "peak",
    ) -> Spectrogram:
        """A spectrogram on the columns of the sensor's own settings."""
        return questions.spectrogram(self._link, start, stop, rows, low, high, detector)

    def overview(self, settings: Settings, start: float, stop: float, rows: int) -> Spectrogram:
        self._link.wait_for(lambda: time.monotonic() > self._overview_at + _OVERVIEW_SECONDS)
        self._overview_at = time.monotonic()
        return questions.spectrogram(self._link, start, stop, rows, columns=_OVERVIEW_COLUMNS, afresh=False)

    def stretches(
        self, start: float, stop: float, settings: Settings, is_cancelled: Callable[[], bool] = lambda: False
    ) -> Iterator[Stretch]:
        """A coarse picture at once, and then as fine a one as the link brings in some seconds."""
        cells_per_second = max(self._best_rate, _MIN_BYTE_RATE) / _BYTES_PER_CELL
        with suppress(CancelledError):
            cells = round(cells_per_second * _QUICK_SECONDS)
            yield questions.stretch(self._link, start, stop, settings, cells, quick=True, is_cancelled=lambda: False)
            cells = round(cells_per_second * _FULL_SECONDS)
            yield questions.stretch(self._link, start, stop, settings, cells, quick=False, is_cancelled=is_cancelled)

    def _newest_update(self) -> Update:
        update = self._link.update
        if not update:
            self._link.wait_for(lambda: self._link.update)
            update = self._link.update
        assert update
        return update

    def _note_rate(self) -> None:
        self._best_rate = max(self._link.byte_rate, _RATE_MEMORY * self._best_rate)
