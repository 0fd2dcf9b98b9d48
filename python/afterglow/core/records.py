"""The log of a stage's records, such as events or emissions, and the cursor with which any reader follows it.

Records are numbered from 0 over the analyser's whole life. The log keeps the newest of them in a table that is only
appended to, so every update shares it for free, and a reader that falls too far behind knows how many it has lost.
"""

import logging
import math
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MAX_RECORDS = 100_000  # that a log keeps
_SPARE_SHARE = 0.25  # by which a buffer is larger than its records, so that it is seldom copied

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordKind:
    """What one stage's records are, and what they are called wherever they go."""

    name: str  # of their table in a history file, and of their field in a viewer's picture
    port: str  # the message port that sends them
    type: Any  # a named tuple of numbers. Its last field may be `path`, the file that belongs to the record
    times: tuple[str, ...]  # the fields that hold signal time
    position: str | None = None  # the field that gives the first of those times as a sample's number

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The fields that a table has."""
        return tuple(name for name in self.type._fields if name != "path")

    def table(self, rows: ArrayLike) -> np.ndarray:
        """Returns rows of numbers as float64, shape (records, columns)."""
        return np.asarray(rows, float).reshape(-1, len(self.columns))

    def listed(self, table: np.ndarray) -> list[Any]:
        """Returns a record for each row of a table, with no path. A position that is NaN becomes None."""
        rows = table.tolist()
        if self.position:
            column = self.columns.index(self.position)
            for row in rows:
                row[column] = None if math.isnan(row[column]) else int(row[column])
        return [self.type(*row) for row in rows]


@dataclass(frozen=True, eq=False)
class Records:
    """What a log held at one moment."""

    table: np.ndarray = field(repr=False)  # the newest records, float64, one per row
    count: int = 0  # of all records so far
    run_start: int = 0  # the number of the first since the last reset
    kind: RecordKind = field(kw_only=True, repr=False)

    @property
    def oldest(self) -> int:
        """The number of the first record that is kept."""
        return self.count - len(self.table)

    @property
    def of_run(self) -> np.ndarray:
        """The rows since the last reset."""
        return self.since(self.run_start)

    def since(self, number: int) -> np.ndarray:
        """Returns the rows from that number on, as far as they are kept."""
        return self.table[max(0, number - self.oldest) :]

    def column(self, name: str) -> np.ndarray:
        """Returns one field of the records since the last reset."""
        return self.of_run[:, self.kind.columns.index(name)]


class RecordLog:
    """The records of one stage. Any thread may use it, and `records` can be read without waiting.

    A record that is to get a file is held until that is on disk. Readers who hand out paths stop at the first one
    that is held, so they keep the order. The others, such as the display, do not wait for the disk.
    """

    def __init__(self, kind: RecordKind) -> None:
        self.kind = kind
        self.lock = threading.RLock()
        # Each is called with the lock held, whenever there may be more to read.
        self.listeners: list[Callable[[], None]] = []
        self._buffer = kind.table([])
        self._used = 0  # rows of the buffer
        self._held: OrderedDict[int, None] = OrderedDict()  # numbers, ascending
        self._paths: OrderedDict[int, str] = OrderedDict()  # by number, ascending
        self.records = Records(self._buffer, kind=kind)

    @property
    def first_held(self) -> int:
        """The number of the first record that waits for its file, or else of the next record."""
        with self.lock:
            return next(iter(self._held), self.records.count)

    def add(self, rows: ArrayLike, is_held: bool = False) -> range:
        """Appends records, and returns their numbers. Each that is held must be released later."""
        table = self.kind.table(rows)
        with self.lock:
            numbers = range(self.records.count, self.records.count + len(table))
            if is_held:
                self._held.update(dict.fromkeys(numbers))
            for start in range(0, len(table), MAX_RECORDS):  # in pieces, so that listeners lose none
                self._append(table[start : start + MAX_RECORDS])
                self._tell_listeners()
        return numbers

    def release(self, number: int, path: Path | None) -> None:
        """Lets a held record go out, with its file if it has got one."""
        with self.lock:
            del self._held[number]
            if path:
                self._paths[number] = str(path)
            while self._paths and next(iter(self._paths)) < self.records.oldest:
                self._paths.popitem(last=False)
            self._tell_listeners()

    def path_of(self, number: int) -> Path | None:
        path = self._paths.get(number)
        return Path(path) if path else None

    def skip_to(self, number: int) -> None:
        """Gives the next record this number. Those in between are missing, so the older ones go too."""
        with self.lock:
            self._buffer = self.kind.table([])
            self._used = 0
            self.records = Records(self._buffer, number, self.records.run_start, kind=self.kind)

    def begin_run(self, number: int | None = None) -> None:
        """Notes that signal time starts again at that record, by default at the next one."""
        with self.lock:
            old = self.records
            self.records = Records(old.table, old.count, old.count if number is None else number, kind=self.kind)

    def _append(self, table: np.ndarray) -> None:
        old = self.records
        if self._used + len(table) > len(self._buffer):
            self._used = len(old.table)
            room = np.empty((int(_SPARE_SHARE * self._used) + len(table), table.shape[1]))
            self._buffer = np.concatenate([old.table, room])
        end = self._used + len(table)
        self._buffer[self._used : end] = table
        self._used = end
        newest = self._buffer[max(0, end - MAX_RECORDS) : end]
        self.records = Records(newest, old.count + len(table), old.run_start, kind=self.kind)

    def _tell_listeners(self) -> None:
        for listener in self.listeners:
            listener()


class Cursor:
    """One reader's place in a log, from the record that comes next. Any thread may use it."""

    def __init__(self, log: RecordLog, first: int | None = None) -> None:
        """Begins at the record with the number `first`, if that is given."""
        self.log = log
        self.position = log.records.count if first is None else first  # the number of the next record to be read
        self._missed = 0  # records before `position`
        self._has_warned = False

    @property
    def lost(self) -> int:
        """How many records the log has dropped before they were read."""
        with self.log.lock:
            return self._missed + max(0, self.log.records.oldest - self.position)

    def count_lost(self, count: int) -> None:
        """Counts records that never reached the log."""
        with self.log.lock:
            self._missed += count

    def take(self) -> list[Any]:
        """Returns the records since the last call, with their paths, up to the first whose file is not yet written."""
        log = self.log
        with log.lock:
            table = self._advance_to(log.first_held)
            paths = [log.path_of(number) for number in range(self.position - len(table), self.position)]
        records = log.kind.listed(table)
        return [each._replace(path=path) if path else each for each, path in zip(records, paths, strict=True)]

    def take_table(self) -> np.ndarray:
        """Returns the rows since the last call, whether their files are written or not."""
        with self.log.lock:
            return self._advance_to(self.log.records.count)

    def warn_of_losses(self) -> None:
        """Logs a warning the first time that records are lost. It suits as a listener of the log."""
        if not self._has_warned and self.lost:
            self._has_warned = True
            name = self.log.kind.name
            _log.warning("over %d %s are waiting; those that are dropped count in lost_%s", MAX_RECORDS, name, name)

    def _advance_to(self, end: int) -> np.ndarray:
        records = self.log.records
        self._missed = self.lost
        first = max(self.position, records.oldest)
        self.position = max(first, end)
        return records.since(first)[: self.position - first]
