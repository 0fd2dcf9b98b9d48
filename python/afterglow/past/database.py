"""A history file that is open for reading."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..core.rows import Rows
from .schema import companion, connect, named_errors
from .tables import Tables

_log = logging.getLogger(__name__)


class Database:
    """Reads a history file, on any thread. It has the methods of `History`.

    Each question opens the file anew. A reader that stayed would keep a writer from leaving one whole file behind.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._name = path  # for messages
        with self.reading() as tables:
            is_copy = tables.is_open and not companion(self.path, "-lock").exists()
            dropped = tables.dropped_records
        self.remark = ""  # on what the file lacks
        if is_copy:
            self.remark = f"{path} is incomplete: it is a copy of a history file that had not been closed"
        elif dropped:
            self.remark = f"{path} lacks its {dropped:,} oldest events and emissions, which made room under max_bytes"
        if self.remark:
            _log.warning("%s", self.remark)

    @property
    def start(self) -> float:
        with self.reading() as tables:
            return tables.start

    @property
    def stop(self) -> float:
        with self.reading() as tables:
            return tables.stop

    @property
    def is_real(self) -> bool:
        with self.reading() as tables:
            return tables.is_real

    def utc_origin(self, time: float) -> float | None:
        with self.reading() as tables:
            return tables.utc_origin(time)

    def groups(self, start: float, stop: float, width: float = 0.0, detector: str = "") -> Iterator[Rows]:
        with self.reading() as tables:
            yield from tables.groups(start, stop, width, detector)

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        """One transaction, so that a writer's changes show whole or not at all. Raises ValueError."""
        with named_errors(self._name):
            if not self.path.is_file():
                raise OSError("there is no such file")
            with closing(connect(self.path, self._options())) as connection:
                connection.execute("BEGIN")
                try:
                    yield Tables(connection)
                except (TypeError, ValueError) as error:
                    raise sqlite3.DatabaseError(f"it is damaged: {error}") from error

    def _options(self) -> str:
        """SQLite makes a log beside a file that last had one, even to read it, unless it knows that nobody writes."""
        log = companion(self.path, "-wal")
        return "mode=ro" if log.exists() or os.access(log.parent, os.W_OK) else "mode=ro&immutable=1"
