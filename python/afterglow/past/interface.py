"""The questions that can be asked about the past of a stream, a history file, a recording or a sensor."""

import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..core.coverage import NO_COVERAGE, between
from ..core.emission import Emission
from ..core.records import RecordKind
from ..core.report import Report
from ..core.settings import Settings
from ..core.update import Annotation
from .cut import Cut
from .describing import Describer
from .spectrogram import Spectrogram
from .stretch import Stretch

NOT_KEPT = "the samples of that time and band are not kept"

Saver = Callable[[Path], Path]  # writes a SigMF pair, and returns the path of its metadata


class FoundRecords(NamedTuple):
    """The events or the emissions of some time."""

    table: np.ndarray  # a row for each, with the columns of their kind
    coverage: np.ndarray  # what was watched of that time


def records_in(reports: Mapping[str, Any], kind: RecordKind, start: float, stop: float) -> FoundRecords:
    """The records that the stages' reports have of that time, since the last reset."""
    for report in reports.values():
        if isinstance(report, Report) and report.log and report.log.kind == kind:
            log = report.log
            is_touched = (log.column(kind.times[0]) < stop) & (log.column(kind.times[-1]) >= start)
            coverage = report.coverage if hasattr(report, "coverage") else NO_COVERAGE
            return FoundRecords(log.of_run[is_touched], between(coverage, start, stop))
    return FoundRecords(kind.table([]), NO_COVERAGE)


class Past(Protocol):
    """Answers questions about what has been. Any thread may ask. Times are seconds, and frequencies Hz.

    `KeptPast` works the answers out on the caller's thread, and a viewer's `SensorPast` asks the sensor's for them.
    """

    @property
    def advice(self) -> str:
        """How to have samples, for when they are missing."""

    @property
    def annotations(self) -> tuple[Annotation, ...]: ...

    # These never wait, so a display may ask them on its own thread.

    def extent(self) -> tuple[float, float]:
        """The first and the last second."""

    def analysed_to(self) -> float:
        """The second up to which there are rows."""

    def utc_origin(self, time: float) -> float | None:
        """The Unix time at signal time 0, as it stood at `time`."""

    def reports(self, settings: Settings) -> Mapping[str, Any]:
        """Reports on the whole extent so far, by their keywords, which stand in for those of the updates."""

    def saver(self, start: float, stop: float, band: tuple[float, float] | None = None) -> Saver:
        """What writes a cut piece by piece, with as much of the band as the stream held. Raises as `cut` does."""

    def kept_part(self, start: float, stop: float, low: float, high: float) -> tuple[float, float, float, float]:
        """The longest part of that time and band that can be cut, of kept or held samples. Raises ValueError."""

    # These may take long.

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
        """Returns that time as `rows` equal slices, on the columns of these settings. Raises ValueError."""

    def overview(self, settings: Settings, start: float, stop: float, rows: int) -> Spectrogram:
        """A spectrogram for a slim strip, which comes from rows alone and need not be up to the second."""

    def stretches(
        self, start: float, stop: float, settings: Settings, is_cancelled: Callable[[], bool] = ...
    ) -> Iterator[Stretch]:
        """Yields that time for a display: a quick picture first, and then a finer one if there is one."""

    def cut(
        self, start: float, stop: float, low: float | None = None, high: float | None = None, held: bool = False
    ) -> Cut:
        """The samples of that time, and only from `low` to `high` if either is given. Raises ValueError.

        If `held`, they may also come from those that a display holds.
        """

    def describer(self, emission: Emission) -> Describer:
        """What describes an emission from the samples that are kept now."""

    def records(self, kind: RecordKind, start: float = -math.inf, stop: float = math.inf) -> FoundRecords:
        """The events or the emissions that touch that time."""

    def hold_samples(self, wanted: bool) -> tuple[float, float] | None:
        """Holds on to the samples that are kept now, for stretches and savers, or lets them go.

        Returns the first and the last second that it holds, if there are any and it can tell.
        """
