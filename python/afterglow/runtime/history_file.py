"""A history file as scripts read it, and as a display shows it. Nothing is analysed."""

import itertools
import os
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..core.commands import Command, Configure, Request
from ..core.correction import Correction
from ..core.drawing import PlotRequest
from ..core.emission import Emission
from ..core.event import Event
from ..core.geometry import nominal_hop
from ..core.records import MAX_RECORDS, Records
from ..core.rows import RowHeader
from ..core.settings import Settings
from ..core.update import Subscriber, Update
from ..past.database import Database, FileRecords, FileRows, FileSamples
from ..past.kept import KeptPast
from ..past.spectrogram import Spectrogram
from ..stages import catalog
from ..stages.detector import EmissionDetector, emission_report
from .past_records import emissions_in, events_in
from .reanalysis import Reanalyser
from .settings import SessionSettings

_INTERVALS_IN_VIEW = 100  # around an event
_WATCH_SECONDS = 1.0  # between two looks at a file that a display shows; its writer commits as often


def _past_of(database: Database) -> KeptPast:
    return KeptPast(FileRows(database), FileSamples(), FileRecords(database), Reanalyser())


def _newest_header(database: Database) -> RowHeader:
    with database.reading() as tables:
        header = tables.newest_header
    if not header:
        raise ValueError(f"{database.name} holds no rows yet")
    return header


class Calibration(NamedTuple):
    """What was added to the levels of a stretch of time."""

    start: float  # seconds
    stop: float
    level_offset: float  # dB
    correction: tuple[tuple[float, float], ...] | None  # (Hz, dB) points; empty for none, and None if not known


class HistoryReader:
    """What `open_history` returns. It sees what is written meanwhile."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path)
        self._past = _past_of(self._database)

    @property
    def start(self) -> float:
        """The second at which the oldest row begins."""
        return self._past.extent()[0]

    @property
    def stop(self) -> float:
        """The second at which the newest row ends."""
        return self._past.extent()[1]

    def spectrogram(
        self,
        start: float,
        stop: float,
        rows: int = 1000,
        *,
        low: float | None = None,
        high: float | None = None,
        detector: str = "peak",
    ) -> Spectrogram:
        """Returns that time as `rows` equal slices. By default the columns are those of the newest row."""
        header = _newest_header(self._database)
        settings = Settings(**header.keywords, level_offset=header.level_offset)
        return self._past.spectrogram(settings, start, stop, rows, low, high, detector)

    def events(self, start: float | None = None, stop: float | None = None) -> list[Event]:
        """The trigger's events from `start` up to `stop` seconds, oldest first."""
        return events_in(self._past, start, stop)

    def emissions(self, start: float | None = None, stop: float | None = None) -> list[Emission]:
        """The emissions that touch that time, by their start."""
        return emissions_in(self._past, start, stop)

    def calibrations(self) -> list[Calibration]:
        """The `level_offset` and the `correction` that each stretch of the file was measured with, oldest first."""
        stretches: list[Calibration] = []
        with self._database.reading() as tables:
            alike = itertools.groupby(tables.headers(), lambda row: (row[2].level_offset, row[2].correction))
            for (level_offset, packed), rows in alike:
                start, stop, _ = next(rows)
                for _, row_stop, _ in rows:
                    stop = max(stop, row_stop)
                points = None if packed is None else tuple(Correction.unpacked(packed))
                stretches.append(Calibration(start, stop, level_offset, points))
        return stretches

    def close(self) -> None:
        """Nothing stays open between two questions, so there is nothing to let go of."""

    def __enter__(self) -> "HistoryReader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_history(path: str | os.PathLike[str]) -> HistoryReader:
    """Opens a history file for reading, also while it is written. Raises ValueError for any other file."""
    return HistoryReader(Path(path).expanduser())


class HistoryControl:
    """A display's `Control` for a history file. Commands change only the picture, and updates bring the records."""

    def __init__(self, database: Database, **keywords: Any) -> None:
        """The settings are those of the newest row, unless `keywords` give others."""
        self._database = database
        self.past = _past_of(self._database)
        header = _newest_header(self._database)
        with self._database.reading() as tables:
            interval = tables.cell_width(0)
        found = header.keywords | header.calibration
        found |= dict(overlap=max(0, 1 - header.hop / header.fft_size), waterfall_span=_INTERVALS_IN_VIEW * interval)
        self._request = Request(SessionSettings(**found | keywords))
        self._subscribers: frozenset[Subscriber] = frozenset()
        self._published = self._database.signature()
        self._awaits_emissions = False
        self._changing = threading.Lock()  # the watcher's thread also applies a command

    @property
    def settings(self) -> Settings:
        return self._request.settings

    def apply(self, command: Command) -> None:
        with self._changing:
            self._request = self._request.after(command)

    def show_emissions(self) -> None:
        """Switches the detector on, which shows the emissions: now, or else when the file gets its first."""
        self._awaits_emissions = True
        self._notice_emissions(self.update())

    def subscribe(self, subscriber: Subscriber, *, paused: bool = False, plot: PlotRequest | None = None) -> None:
        """The subscriber gets an update whenever the file has changed, on a thread that ends with this control."""
        if not self._subscribers:
            threading.Thread(target=_watch, args=(weakref.ref(self),), name="afterglow watcher", daemon=True).start()
        self._subscribers |= {subscriber}

    def update(self) -> Update:
        """An update with each stage's newest records, and no frame."""
        settings = self.settings
        reports = {}
        with self._database.reading() as tables:
            for report_type in catalog.report_types():
                kind = report_type.kind
                if kind:
                    count = tables.count_records(kind)
                    table = tables.newest_records(kind, MAX_RECORDS)
                    coverage = tables.coverage_of(kind, table, is_whole=count == len(table))
                    reports[report_type.keyword] = report_type.from_file(Records(table, count, kind=kind), coverage)
            origin = tables.utc_origin(tables.stop)
            is_real = tables.is_real
        hop = nominal_hop(settings)
        remark = self._database.remark
        return Update(settings, hop=hop, utc_origin=origin, is_real=is_real, reports=reports, remark=remark)

    def publish_changes(self) -> None:
        """Sends the subscribers an update, if the file has changed since the last."""
        signature = self._database.signature()
        if signature == self._published:
            return
        self._published = signature
        with suppress(ValueError):  # the file has gone or is damaged, which the next question about it will say
            update = self.update()
            self._notice_emissions(update)
            for subscriber in self._subscribers:
                subscriber(update)

    def _notice_emissions(self, update: Update) -> None:
        if self._awaits_emissions and emission_report(update).found:
            self._awaits_emissions = False  # so that the user can hide them again
            self.apply(Configure({"detector": EmissionDetector()}))


def _watch(reference: "weakref.ref[HistoryControl]") -> None:
    while True:
        time.sleep(_WATCH_SECONDS)
        control = reference()
        if not control:
            return
        control.publish_changes()
        del control  # or this thread would keep it alive
