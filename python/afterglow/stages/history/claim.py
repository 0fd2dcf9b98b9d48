"""A history file that is open for writing: its lock, its connection and its journal."""

import math
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from ...past import schema
from .settings import HistoryFile

# Five rows of 1024 columns fill a large page. A small file needs small ones, since each table takes at least one.
_PAGE_BYTES = 2**14
_SMALL_PAGE_BYTES = 2**10
_SMALL_FILE_BYTES = 2**24
_MIN_PAGES = 32  # in which the tables and a few rows fit
_LOG_BYTES = 2**20  # to which SQLite's write-ahead log is cut back
_READER_MILLISECONDS = 200  # for which a reader is waited for


class ClaimedFile:
    """A history file that no other analyser can write. Until `begin`, `give_up` leaves the disk as it was."""

    def __init__(self, file: HistoryFile) -> None:
        """Raises ValueError, with the file untouched, if it cannot be continued."""
        self._path = Path(file.path)
        self._is_new = not self._path.exists()
        with schema.named_errors(self._path), ExitStack() as stack:
            _check_contents(self._path)
            stack.enter_context(_only_writer(self._path))
            stack.callback(self._remove_if_new)
            self.connection = stack.enter_context(closing(schema.connect(self._path, "mode=rwc")))
            self.check_limit(file)
            self._resources = stack.pop_all()

    def check_limit(self, file: HistoryFile) -> None:
        """Raises ValueError if the file's pages are too large for it to shrink to `max_bytes`."""
        if file.max_bytes and schema.version_of(self.connection):
            least = _MIN_PAGES * self.connection.execute("PRAGMA page_size").fetchone()[0]
            if file.max_bytes < least:
                raise ValueError(
                    f"max_bytes must be at least {least:,} to continue {self._path}, not {file.max_bytes:,}"
                )

    def give_up(self) -> None:
        self._resources.close()

    def begin(self, file: HistoryFile) -> None:
        """Makes the file one of today's format, and marks it as open."""
        self._is_new = False
        execute = self.connection.execute
        version = schema.version_of(self.connection)
        if not version:
            is_small = (file.max_bytes or math.inf) < _SMALL_FILE_BYTES
            execute(f"PRAGMA page_size = {_SMALL_PAGE_BYTES if is_small else _PAGE_BYTES}")
            execute("PRAGMA auto_vacuum = FULL")
        with self.transaction():
            if not version:
                schema.create(self.connection, file.interval)
            elif version == 1:
                schema.migrate_from_version_1(self.connection)
            execute("UPDATE about SET is_open = 1")
        execute("PRAGMA journal_mode = WAL")  # readers and the writer never wait for each other
        execute("PRAGMA synchronous = NORMAL")
        execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
        execute(f"PRAGMA busy_timeout = {_READER_MILLISECONDS}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """What it writes is then moved from the log into the file, so that a copy of the file alone has it."""
        with self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield
        self.connection.execute("PRAGMA wal_checkpoint(FULL)")

    def close(self, is_complete: bool) -> None:
        """Leaves one file, unless another program holds it open."""
        with self._resources, suppress(sqlite3.Error):
            if is_complete:
                with self.transaction():
                    self.connection.execute("UPDATE about SET is_open = 0")
            self.connection.execute("PRAGMA journal_mode = DELETE")

    def _remove_if_new(self) -> None:
        if self._is_new:
            self._path.resolve().unlink(missing_ok=True)


@contextmanager
def _only_writer(path: Path) -> Iterator[None]:
    """Holds SQLite's lock on an empty file beside it, which also binds this process and ends with a kill."""
    lock = schema.companion(path, "-lock")
    with closing(schema.connect(lock, "mode=rwc")) as connection:
        connection.execute("PRAGMA busy_timeout = 0")
        try:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise OSError("another analyser is writing to it") if "locked" in str(error) else error from None
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


def _check_contents(path: Path) -> None:
    if path.is_dir():
        raise OSError("it is a folder")
    if not path.parent.is_dir():
        raise OSError("its folder does not exist")
    if not path.exists():
        return
    if not path.is_file():
        raise OSError("it is not an ordinary file")
    if not os.access(path, os.W_OK):
        raise OSError("it is read-only")
    with closing(schema.connect(path, "mode=ro")) as connection:
        if schema.version_of(connection) and connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("it is damaged")
