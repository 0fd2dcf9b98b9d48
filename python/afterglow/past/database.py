"""A history file that is open for reading, and the stores of its past."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ..core.coverage import between
from ..core.records import RecordKind
from ..core.rows import Rows
from .interface import FoundRecords
from .schema import companion, connect, named_errors
from .spectrogram import SLICES
from .stores import RecordStore, RowStore, SampleStore
from .tables import Tables

_log = logging.getLogger(__name__)


class Database:
    """Reads a history file, on any thread.

    Each question opens the file anew. A reader that stayed would keep a writer from leaving one whole file behind.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.name = path  # for messages
        with self.reading() as tables:
            is_copy = tables.is_open and not self.is_written(tables)
            dropped = tables.dropped_records
        self.remark = ""  # on what the file lacks
        if is_copy:
            self.remark = f"{path} is incomplete: it is a copy of a history file that had not been closed"
        elif dropped:
            self.remark = f"{path} lacks its {dropped:,} oldest events and emissions, which made room under max_bytes"
        if self.remark:
            _log.warning("%s", self.remark)

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        """One transaction, so that a writer's changes show whole or not at all. Raises ValueError."""
        with named_errors(self.name):
            if not self.path.is_file():
                raise OSError("there is no such file")
            with closing(connect(self.path, self._options())) as connection:
                connection.execute("BEGIN")
                try:
                    yield Tables(connection)
                except (TypeError, ValueError) as error:
                    raise sqlite3.DatabaseError(f"it is damaged: {error}") from error

    def is_written(self, tables: Tables) -> bool:
        """Whether a writer had the file open when these tables were read."""
        return tables.is_open and companion(self.path, "-lock").exists()

    def signature(self) -> list[tuple[int, int]]:
        """A value that changes whenever the file or its log is written, and that takes no look inside."""
        marks = []
        for path in (self.path, companion(self.path, "-wal")):
            with suppress(OSError):
                status = path.stat()
                marks.append((status.st_mtime_ns, status.st_size))
        return marks

    def _options(self) -> str:
        """The options to open it with. Even to read, SQLite may make a log, unless it knows that nobody writes."""
        log = companion(self.path, "-wal")
        return "mode=ro" if log.exists() or os.access(log.parent, os.W_OK) else "mode=ro&immutable=1"


class FileRows(RowStore):
    """The rows of a history file."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def is_real(self) -> bool:
        with self._database.reading() as tables:
            return tables.is_real

    def extent(self) -> tuple[float, float]:
        with self._database.reading() as tables:
            return tables.start, tables.stop

    def utc_origin(self, time: float) -> float | None:
        with self._database.reading() as tables:
            return tables.utc_origin(time)

    def groups(self, start: float, stop: float, width: float, detector: str = "") -> Iterator[Rows]:
        # A merged row counts in every slice that it touches, so a few wide slices still take rows as a picture does.
        width = min(width, (stop - start) / SLICES)
        with self._database.reading() as tables:
            yield from tables.groups(start, stop, width, detector)


class FileSamples(SampleStore):
    """The samples of a history file, of which there are none."""

    advice = "A history file holds no samples. To keep those of events, give a trigger a folder for captures"


class FileRecords(RecordStore):
    """The events and the emissions of a history file."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def records(self, kind: RecordKind, start: float, stop: float) -> FoundRecords:
        with self._database.reading() as tables:
            coverage = tables.whole_coverage(kind)
            return FoundRecords(tables.records(kind, start, stop), between(coverage, start, stop))
