"""The history file's format, and the migration to it. docs/contributing/file-formats.md describes the tables."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

import numpy as np

APPLICATION_ID = 0x41466748
VERSION = 2
SUMMARY_FACTOR = 4  # by which each tier's cells outlast those of the tier below; the column `level` holds the tier
NO_CORRECTION = 0  # in the column `correction`, where NULL is one that is not known

_BUSY_SECONDS = 10.0
_NOT_OURS = "it is not a history file of gr-afterglow"
_CAUSES = {"file is not a database": _NOT_OURS, "database disk image is malformed": "it is damaged"}

_ABOUT = """CREATE TABLE about (
    interval REAL NOT NULL, longest_row REAL NOT NULL, is_open INTEGER NOT NULL DEFAULT 0,
    is_real INTEGER NOT NULL DEFAULT 0, dropped_records INTEGER NOT NULL DEFAULT 0)"""
_SINCE_VERSION_1 = (
    """CREATE TABLE rows (
        id INTEGER PRIMARY KEY, level INTEGER NOT NULL, start REAL NOT NULL, stop REAL NOT NULL, weight REAL NOT NULL,
        center_frequency REAL NOT NULL, sample_rate REAL NOT NULL, fft_size INTEGER NOT NULL, window TEXT NOT NULL,
        hop INTEGER NOT NULL, peak BLOB NOT NULL, mean BLOB NOT NULL,
        level_offset REAL NOT NULL, correction INTEGER)""",
    "CREATE INDEX rows_by_time ON rows (level, start)",
    "CREATE TABLE clock (start REAL PRIMARY KEY, utc_origin REAL NOT NULL) WITHOUT ROWID",
    "CREATE TABLE events (time REAL NOT NULL, frequency REAL NOT NULL, level REAL NOT NULL)",
)
_SINCE_VERSION_2 = (
    """CREATE TABLE IF NOT EXISTS emissions (
        start REAL NOT NULL, stop REAL NOT NULL, low REAL NOT NULL, high REAL NOT NULL, frequency REAL NOT NULL,
        power REAL NOT NULL, snr REAL NOT NULL)""",  # which version 1 may have
    "ALTER TABLE events ADD COLUMN sample INTEGER",  # NULL for those of version 1
    "CREATE TABLE corrections (id INTEGER PRIMARY KEY, points BLOB NOT NULL)",
    """CREATE TABLE coverage (
        start REAL NOT NULL, stop REAL NOT NULL, low REAL NOT NULL, high REAL NOT NULL, seconds REAL NOT NULL,
        window REAL NOT NULL, level_offset REAL NOT NULL)""",
    f"PRAGMA user_version = {VERSION}",
)


def create(connection: sqlite3.Connection, interval: float) -> None:
    """Makes the tables in a blank file. Call it in a transaction."""
    for statement in (f"PRAGMA application_id = {APPLICATION_ID}", _ABOUT, *_SINCE_VERSION_1, *_SINCE_VERSION_2):
        connection.execute(statement)
    connection.execute("INSERT INTO about (interval, longest_row) VALUES (?, 0)", (interval,))


def migrate_from_version_1(connection: sqlite3.Connection) -> None:
    """Migrates a file, in a transaction. No row is rewritten: all have its one offset, and an unknown correction."""
    interval, longest_row, level_offset = connection.execute("SELECT * FROM about").fetchone()
    for statement in (
        f"ALTER TABLE rows ADD COLUMN level_offset REAL NOT NULL DEFAULT {float(level_offset)!r}",
        "ALTER TABLE rows ADD COLUMN correction INTEGER",
        "DROP TABLE about",
        _ABOUT,
        *_SINCE_VERSION_2,
    ):
        connection.execute(statement)
    connection.execute("INSERT INTO about (interval, longest_row) VALUES (?, ?)", (interval, longest_row))


def version_of(connection: sqlite3.Connection) -> int:
    """The format's version, or 0 if nothing has been written yet. Raises for a file that is no history that we read."""
    names = "application_id", "user_version", "schema_version"
    owner, version, changes = (connection.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
    if not (owner or version or changes):
        return 0
    if owner != APPLICATION_ID:
        raise sqlite3.DatabaseError(_NOT_OURS)
    if not 1 <= version <= VERSION:
        raise sqlite3.DatabaseError(f"its format is version {version}, and this gr-afterglow reads {VERSION}; upgrade")
    return int(version)


def companion(path: Path, ending: str) -> Path:
    """The file that lies beside a history file while it is written, such as that with the ending "-wal"."""
    real = path.resolve()
    return real.with_name(real.name + ending)


def file_uri(path: PurePath) -> str:
    """An absolute path as SQLite takes it. It refuses a URI's host, so a UNC path's server stays in the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def connect(path: Path, options: str) -> sqlite3.Connection:
    """Opens a database. `options` are those of an SQLite URI, such as "mode=ro"."""
    address = f"{file_uri(path.absolute())}?{options}"
    return sqlite3.connect(address, _BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False)


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    """Turns the errors of SQLite and of the system into a ValueError that names the file."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or _CAUSES.get(str(error), error)
        raise ValueError(f"cannot use {path} as a history file: {cause}") from error


def packed(codes: np.ndarray) -> np.ndarray:
    """Codes as 12 bits, which are steps of 0.1 dB: a row's upper bytes, then the lower nibbles of its two halves."""
    steps = np.pad((codes + 8) >> 4, ((0, 0), (0, codes.shape[1] % 2)))
    first, second = np.split(steps & 15, 2, axis=1)
    return np.hstack([steps >> 4, first << 4 | second]).astype(np.uint8)


def unpacked(blobs: tuple[bytes, ...], columns: int) -> np.ndarray:
    """The codes of rows that were `packed`, of shape (rows, columns)."""
    if columns % 2:
        return unpacked(blobs, columns + 1)[:, :-1]
    if set(map(len, blobs)) != {columns * 3 // 2}:
        raise ValueError("a row has the wrong length")
    data = np.frombuffer(b"".join(blobs), np.uint8).reshape(len(blobs), -1)
    codes = np.left_shift(data[:, :columns], 8, dtype=np.uint16)
    codes[:, : columns // 2] |= data[:, columns:] & 0xF0
    codes[:, columns // 2 :] |= data[:, columns:] << 4
    return codes
