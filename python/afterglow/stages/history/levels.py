"""Writes the rows of a history file: their levels of summaries, and what gives way under `max_bytes`."""

import itertools
import logging
import math
import sqlite3
from collections.abc import Iterable
from typing import Any

from ...past.merging import cell_of, coarsened, narrowed, next_column_width
from ...past.rows import ROUNDING, Block
from ...past.schema import NO_CORRECTION, packed
from ...past.tables import BAND_COLUMNS, Tables
from .settings import HistoryFile

_INSERT = f"INSERT OR REPLACE INTO rows (id, level, start, stop, weight, peak, mean, {BAND_COLUMNS})"
_INSERT += f" VALUES (?{', ?' * 13})"
_RECORD_BYTES = {"events": 36, "emissions": 72, "coverage": 64, "clock": 24}  # of a row of each table, on disk
_RECORDS_SHARE = 0.5  # of `max_bytes`, that those tables may take together
_CORRECTION_SHARE = 1 / 32  # that the points of one correction may take

_log = logging.getLogger(__name__)


class RowLevels:
    """Level 0 has the rows as they are written, and each further level those of the one below, merged.

    Call its methods in a transaction.
    """

    def __init__(self, connection: sqlite3.Connection, file: HistoryFile) -> None:
        self._connection = connection
        self._file = file
        self._max_bytes = file.max_bytes or math.inf
        self._column_width = 0.0  # Hz, that rows must have at least to fit

    def narrowed(self, blocks: Iterable[Block]) -> list[Block]:
        """The blocks with as many columns as the file has room for."""
        return list(narrowed(blocks, self._column_width))

    def replace_from(self, start: float, blocks: list[Block]) -> None:
        """Puts the blocks in place of the rows from `start` on, and brings their summaries up to date."""
        tables = Tables(self._connection)
        self._replace(0, start, blocks)
        first = tables.start
        stop = max(block.stops.max() for block in blocks)
        for level in itertools.count(1):
            width = tables.cell_width(level)
            is_new = not tables.value("SELECT 1 FROM rows WHERE level = ? LIMIT 1", level)
            if is_new and stop - first < width:
                return
            start = float((cell_of(first if is_new else start, width) - ROUNDING) * width)
            self._replace(level, start, coarsened(tables.rows_of(level - 1, start), width))

    def fit(self) -> None:
        """Brings the file under `max_bytes`. Time gives way before frequency does, and no burst loses its level."""
        tables = Tables(self._connection)
        while _size(tables) > self._max_bytes:
            if not (self._drop_records(tables) or self._drop_oldest_rows(tables) or self._merge_columns(tables)):
                return

    def _drop_records(self, tables: Tables) -> bool:
        """Thins the largest of the other tables by a quarter, if they take more than their share."""
        counts = {table: tables.value(f"SELECT count(*) FROM {table}") for table in _RECORD_BYTES}
        sizes = {table: counts[table] * _RECORD_BYTES[table] for table in counts}
        if sum(sizes.values()) <= _RECORDS_SHARE * self._max_bytes:
            return False
        table = max(sizes, key=sizes.__getitem__)
        if table == "clock":  # old rows still need a date
            numbered = "SELECT start, row_number() OVER (ORDER BY start) AS number FROM clock"
            self._connection.execute(
                f"DELETE FROM clock WHERE start IN (SELECT start FROM ({numbered}) WHERE number % 4 = 2)"
            )
            return True
        count = counts[table] // 4
        oldest = f"SELECT rowid FROM {table} ORDER BY rowid LIMIT ?"
        self._connection.execute(f"DELETE FROM {table} WHERE rowid IN ({oldest})", (count,))
        if table != "coverage":
            if not tables.dropped_records:
                _log.warning("the oldest %s in %s make room under max_bytes; their rows stay", table, self._file.path)
            self._connection.execute("UPDATE about SET dropped_records = dropped_records + ?", (count,))
        return True

    def _drop_oldest_rows(self, tables: Tables) -> bool:
        """From the level that has the most rows, drops whole cells of the level above, which holds them merged."""
        share = min(0.5, 1 - self._max_bytes / _size(tables))
        choices = []
        for level, first in enumerate(tables.level_starts()[:-1]):
            last = tables.value("SELECT max(start) FROM rows WHERE level = ?", level)
            width = tables.cell_width(level + 1)
            cells = float(cell_of(last, width) - cell_of(first, width))
            if cells > 0:
                dropped = max(1, math.floor(cells * share))
                choices.append((cells, -level, float((cell_of(first, width) + dropped - ROUNDING) * width)))
        if choices:
            _, negated_level, end = max(choices)
            self._connection.execute("DELETE FROM rows WHERE level = ? AND start < ?", (-negated_level, end))
        return bool(choices)

    def _merge_columns(self, tables: Tables) -> bool:
        """Widens the narrowest columns. Only a few rows of each tuning are left by now, so all are written anew."""
        levels = [list(tables.rows_of(level, -math.inf)) for level in range(len(tables.level_starts()))]
        column_width = next_column_width(itertools.chain.from_iterable(levels), self._column_width)
        if not column_width:
            return False
        self._column_width = column_width
        self._connection.execute("DELETE FROM rows")
        self._connection.execute("DELETE FROM corrections")
        for level, blocks in enumerate(levels):
            width = tables.cell_width(level) if level else self._file.interval
            self._replace(level, -math.inf, coarsened(self.narrowed(blocks), width))
        return True

    def _replace(self, level: int, start: float, blocks: list[Block]) -> None:
        """Rows are rewritten where they lie, since deleting them would leave pages half empty."""
        execute = self._connection.execute
        ids = [each for (each,) in execute("SELECT id FROM rows WHERE level = ? AND start >= ?", (level, start))]
        rows: list[tuple[Any, ...]] = []
        for block in blocks:
            band = *block.band[:-1], self._correction_id(block.band.correction)
            times = (array.tolist() for array in (block.starts, block.stops, block.weights))
            blobs = (map(bytes, packed(codes)) for codes in (block.peak, block.mean))
            rows += [(*row, *band) for row in zip(*times, *blobs, strict=True)]
        rows.sort(key=lambda row: row[0])
        numbered = zip(itertools.chain(ids, itertools.repeat(None)), rows, strict=False)
        self._connection.executemany(_INSERT, ((each, level, *row) for each, row in numbered))
        self._connection.executemany("DELETE FROM rows WHERE id = ?", ((each,) for each in ids[len(rows) :]))
        if level == 0:
            longest = max((stop - start for start, stop, *_ in rows), default=0.0)
            execute("UPDATE about SET longest_row = max(longest_row, ?)", (longest,))

    def _correction_id(self, points: bytes | None) -> int | None:
        if points is None or len(points) > _CORRECTION_SHARE * self._max_bytes:
            return None
        if not points:
            return NO_CORRECTION
        known = self._connection.execute("SELECT id FROM corrections WHERE points = ?", (points,)).fetchone()
        if known:
            return int(known[0])
        return self._connection.execute("INSERT INTO corrections (points) VALUES (?)", (points,)).lastrowid


def _size(tables: Tables) -> int:
    """The file's bytes, once the transaction has ended."""
    pages = tables.value("PRAGMA page_count") - tables.value("PRAGMA freelist_count")
    return int(pages * tables.value("PRAGMA page_size"))
