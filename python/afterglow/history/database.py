"""The history file's format, and reading it. docs/history.md describes the tables."""

import math
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..core.settings import Settings, column_count
from .rows import MAX_OVERHANG, ROUNDING, Band, Block, within

APPLICATION_ID = 0x41466748
VERSION = 1
SUMMARY_FACTOR = 4  # by which each level's cells outlast those of the level below
SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
    "CREATE TABLE about (interval REAL NOT NULL, longest_row REAL NOT NULL, level_offset REAL NOT NULL)",
    """CREATE TABLE rows (
        id INTEGER PRIMARY KEY, level INTEGER NOT NULL, start REAL NOT NULL, stop REAL NOT NULL, weight REAL NOT NULL,
        center_frequency REAL NOT NULL, sample_rate REAL NOT NULL, fft_size INTEGER NOT NULL, window TEXT NOT NULL,
        hop INTEGER NOT NULL, peak BLOB NOT NULL, mean BLOB NOT NULL)""",
    "CREATE INDEX rows_by_time ON rows (level, start)",
    "CREATE TABLE clock (start REAL PRIMARY KEY, utc_origin REAL NOT NULL) WITHOUT ROWID",
    "CREATE TABLE events (time REAL NOT NULL, frequency REAL NOT NULL, level REAL NOT NULL)",
)
# A file need not have this one.
EMISSIONS = """CREATE TABLE IF NOT EXISTS emissions (
    start REAL NOT NULL, stop REAL NOT NULL, low REAL NOT NULL, high REAL NOT NULL, frequency REAL NOT NULL,
    power REAL NOT NULL, snr REAL NOT NULL)"""
BAND_COLUMNS = 'center_frequency, sample_rate, fft_size, "window", hop'

_BUSY_SECONDS = 10.0
_NOT_OURS = "it is not a history file of gr-afterglow"
_CAUSES = {"file is not a database": _NOT_OURS, "database disk image is malformed": "it is damaged"}


def packed(codes: np.ndarray) -> np.ndarray:
    """To 12 bits, which are steps of 0.1 dB: a row's upper bytes, then the lower nibbles of its two halves."""
    steps = np.pad((codes + 8) >> 4, ((0, 0), (0, codes.shape[1] % 2)))
    first, second = np.split(steps & 15, 2, axis=1)
    return np.hstack([steps >> 4, first << 4 | second]).astype(np.uint8)


def unpacked(blobs: tuple[bytes, ...], columns: int) -> np.ndarray:
    if columns % 2:
        return unpacked(blobs, columns + 1)[:, :-1]
    if set(map(len, blobs)) != {columns * 3 // 2}:
        raise ValueError("a row has the wrong length")
    data = np.frombuffer(b"".join(blobs), np.uint8).reshape(len(blobs), -1)
    codes = np.left_shift(data[:, :columns], 8, dtype=np.uint16)
    codes[:, : columns // 2] |= data[:, columns:] & 0xF0
    codes[:, columns // 2 :] |= data[:, columns:] << 4
    return codes


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or _CAUSES.get(str(error), error)
        raise ValueError(f"cannot use {path} as a history file: {cause}") from error


def connect(path: Path, mode: str) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(address, _BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False)


def is_blank(connection: sqlite3.Connection) -> bool:
    """Whether nothing has been written yet. Raises for a file that is not a history of this version."""
    names = "application_id", "user_version", "schema_version"
    owner, version, changes = (connection.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
    if not (owner or version or changes):
        return True
    if owner != APPLICATION_ID:
        raise sqlite3.DatabaseError(_NOT_OURS)
    if version != VERSION:
        raise sqlite3.DatabaseError(f"its format is version {version}, and this gr-afterglow reads {VERSION}; upgrade")
    return False


class Database:
    """Reads a history file, on any thread. It has the methods of `History`."""

    def __init__(self, path: Path, connection: sqlite3.Connection | None = None) -> None:
        self.path, self._lock = path, threading.RLock()
        with named_errors(path):
            if not connection and not path.is_file():
                raise OSError("there is no such file")
            self._connection = connection or connect(path, "ro")
            try:
                if is_blank(self._connection):
                    raise sqlite3.DatabaseError("it is empty")
            except sqlite3.Error:
                self.close()
                raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @property
    def start(self) -> float:
        with self._reading():
            return min(self._level_starts(), default=0.0)

    @property
    def stop(self) -> float:
        with self._reading():
            newest = "SELECT max(start) FROM rows WHERE level = 0"
            since = f"start >= ({newest}) - (SELECT longest_row FROM about)"
            return float(self._value(f"SELECT max(stop) FROM rows WHERE level = 0 AND {since}") or 0)

    @property
    def level_offset(self) -> float:
        with self._reading():
            return float(self._value("SELECT level_offset FROM about"))

    @property
    def band(self) -> Band | None:
        """The newest row's."""
        with self._reading():
            query = f"SELECT {BAND_COLUMNS} FROM rows WHERE level = 0 ORDER BY start DESC LIMIT 1"
            return _checked_band(found) if (found := self._connection.execute(query).fetchone()) else None

    def cell_width(self, level: int) -> float:
        with self._reading():
            return float(self._value("SELECT interval FROM about")) * SUMMARY_FACTOR**level

    def utc_origin(self, time: float) -> float | None:
        with self._reading():
            query = "SELECT utc_origin FROM clock ORDER BY start >= ?1, abs(start - ?1) LIMIT 1"
            return None if (origin := self._value(query, time)) is None else float(origin)

    def records(self, table: str, count: int) -> tuple[int, list[tuple[float, ...]]]:
        """How many "events" or "emissions" there are, and the newest `count`, oldest first."""
        with self._reading():
            if not self._value("SELECT 1 FROM sqlite_master WHERE name = ?", table):
                return 0, []
            found = self._connection.execute(f"SELECT * FROM {table} ORDER BY rowid DESC LIMIT ?", (count,)).fetchall()
            return self._value(f"SELECT count(*) FROM {table}"), [tuple(map(float, row)) for row in reversed(found)]

    def blocks(self, start: float, stop: float, width: float = 0.0, detector: str = "") -> list[Block]:
        """From the coarsest level whose cells are within `width`, and from those above where that one is gone.

        Given a `detector`, that one's codes stand for both.
        """
        with self._reading():
            starts, longest = self._level_starts(), self._value("SELECT longest_row FROM about")
            finest = sum(self.cell_width(level) <= width * (1 + ROUNDING) for level in range(1, len(starts)))
            blocks, end = [], stop
            for level in range(finest, len(starts)):
                reach = longest + (1 + MAX_OVERHANG) * self.cell_width(level)
                blocks += self.rows_of(level, start - reach, end, detector)
                end = min(end, starts[level])
            return within(blocks, start, stop)

    def rows_of(self, level: int, start: float, end: float = math.inf, detector: str = "") -> list[Block]:
        """Those that start in that time."""
        names = {"peak": "peak", "average": "mean"}.get(detector, "peak, mean")
        query = f"SELECT {BAND_COLUMNS}, start, stop, weight, {names} FROM rows"
        query += " WHERE level = ? AND start >= ? AND start < ? ORDER BY start"
        bands: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}
        blocks = []
        with self._reading():
            for row in self._connection.execute(query, (level, start, end)):
                bands.setdefault(row[:5], []).append(row[5:])
            for fields, rows in bands.items():
                band, columns = _checked_band(fields), list(zip(*rows, strict=True))
                starts, stops, weights = numbers = np.array(columns[:3], float)
                if not (np.isfinite(numbers).all() and (stops > starts).all() and (weights > 0).all()):
                    raise ValueError("a row's times are wrong")
                codes = [unpacked(blobs, column_count(band.fft_size)) for blobs in columns[3:]]
                blocks.append(Block(band, starts, stops, weights, codes[0], codes[-1]))
        return blocks

    def _level_starts(self) -> list[float]:
        starts: list[float] = []
        while (start := self._value("SELECT min(start) FROM rows WHERE level = ?", len(starts))) is not None:
            starts.append(float(start))
        return starts

    def _value(self, query: str, *arguments: Any) -> Any:
        return (self._connection.execute(query, arguments).fetchone() or (None,))[0]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """In one transaction, so that a writer's changes show whole or not at all."""
        with self._lock:
            with named_errors(self.path):
                is_inner = self._connection.in_transaction
            if is_inner:
                yield
                return
            with named_errors(self.path):
                self._connection.execute("BEGIN")
                try:
                    yield
                except (TypeError, ValueError) as error:
                    raise sqlite3.DatabaseError(f"it is damaged: {error}") from error
                finally:
                    self._connection.rollback()


def _checked_band(fields: tuple[Any, ...]) -> Band:
    center, span, size, window, hop = fields
    band = Band(float(center), float(span), max(1, int(size)), window, max(1, int(hop)))
    Settings(**band.keywords)
    return band
