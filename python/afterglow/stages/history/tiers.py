"""Writes the rows of a history file: their tiers of summaries, and what gives way under `max_bytes`."""

import itertools
import logging
import math
import sqlite3
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.rows import ROUNDING, Rows
from ...past.merging import cell_of, coarsened, narrowed, next_column_width
from ...past.schema import NO_CORRECTION, packed
from ...past.tables import HEADER_COLUMNS, Tables
from .settings import HistoryFile

_INSERT = f"INSERT OR REPLACE INTO rows (id, level, start, stop, weight, peak, mean, {HEADER_COLUMNS})"
_INSERT += f" VALUES (?{', ?' * 13})"
_RECORD_BYTES = {"events": 42, "emissions": 72, "coverage": 72, "clock": 24}  # of a row of each table, on disk
_RECORDS_SHARE = 0.5  # of `max_bytes`, that those tables may take together
_CORRECTION_SHARE = 1 / 32  # that the points of one correction may take

_log = logging.getLogger(__name__)


class RowTiers:
    """The file's rows. Tier 0 has them as they are written, and each further tier those of the one below, merged.

    The column `level` holds a row's tier. Call its methods in a transaction.
    """

    def __init__(self, connection: sqlite3.Connection, file: HistoryFile) -> None:
        self._connection = connection
        self._file = file
        self._max_bytes = file.max_bytes or math.inf
        self._column_width = 0.0  # Hz, that rows must have at least to fit

    def narrowed(self, groups: Iterable[Rows]) -> list[Rows]:
        """The groups with as many columns as the file has room for."""
        return list(narrowed(groups, self._column_width))

    def replace_from(self, start: float, groups: list[Rows]) -> None:
        """Puts the groups in place of the rows from `start` on, and brings their summaries up to date."""
        tables = Tables(self._connection)
        self._replace(0, start, groups)
        first = tables.start
        stop = max(group.stops.max() for group in groups)
        for tier in itertools.count(1):
            width = tables.cell_width(tier)
            is_new = not tables.value("SELECT 1 FROM rows WHERE level = ? LIMIT 1", tier)
            if is_new and stop - first < width:
                return
            start = float((cell_of(first if is_new else start, width) - ROUNDING) * width)
            self._replace(tier, start, coarsened(tables.rows_of(tier - 1, start), width))

    def fit(self, growing_from: float) -> None:
        """Brings the file under `max_bytes`. Time gives way before frequency does, and no burst loses its level.

        Rows from the second `growing_from` on will be replaced, and their summaries then made anew from the tier below.
        """
        tables = Tables(self._connection)
        while _size(tables) > self._max_bytes:
            has_dropped = self._drop_records(tables) or self._drop_oldest_rows(tables, growing_from)
            if not (has_dropped or self._merge_columns(tables)):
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

    def _drop_oldest_rows(self, tables: Tables, growing_from: float) -> bool:
        """Drops the oldest rows of the fullest tier, in whole cells of the tier above, which holds them merged."""
        share = min(0.5, 1 - self._max_bytes / _size(tables))
        choices = []
        for tier, first in enumerate(tables.tier_starts()[:-1]):
            last = min(growing_from, tables.value("SELECT max(start) FROM rows WHERE level = ?", tier))
            width = tables.cell_width(tier + 1)
            cells = float(cell_of(last, width) - cell_of(first, width))
            if cells > 0:
                dropped = max(1, math.floor(cells * share))
                choices.append((cells, -tier, float((cell_of(first, width) + dropped - ROUNDING) * width)))
        if choices:
            _, negated_tier, end = max(choices)
            self._connection.execute("DELETE FROM rows WHERE level = ? AND start < ?", (-negated_tier, end))
        return bool(choices)

    def _merge_columns(self, tables: Tables) -> bool:
        """Widens the narrowest columns. Only a few rows of each tuning are left by now, so all are written anew."""
        tiers = [list(tables.rows_of(tier, -math.inf)) for tier in range(len(tables.tier_starts()))]
        column_width = next_column_width(itertools.chain.from_iterable(tiers), self._column_width)
        if not column_width:
            return False
        self._column_width = column_width
        self._connection.execute("DELETE FROM rows")
        self._connection.execute("DELETE FROM corrections")
        for tier, groups in enumerate(tiers):
            width = tables.cell_width(tier) if tier else self._file.interval
            self._replace(tier, -math.inf, coarsened(self.narrowed(groups), width))
        return True

    def _replace(self, tier: int, start: float, groups: list[Rows]) -> None:
        """Rewrites a tier from `start` on. Rows stay where they lie, since deleting would leave pages half empty."""
        execute = self._connection.execute
        ids = [each for (each,) in execute("SELECT id FROM rows WHERE level = ? AND start >= ?", (tier, start))]
        rows: list[tuple[Any, ...]] = []
        for group in groups:
            header = *group.header[:-1], self._correction_id(group.header.correction)
            times = np.column_stack([group.starts, group.stops, group.weights]).tolist()
            for own_times, peak, mean in zip(times, packed(group.peak), packed(group.mean), strict=True):
                rows.append((*own_times, bytes(peak), bytes(mean), *header))
        rows.sort(key=lambda row: row[0])
        numbered = zip(itertools.chain(ids, itertools.repeat(None)), rows, strict=False)
        self._connection.executemany(_INSERT, ((each, tier, *row) for each, row in numbered))
        self._connection.executemany("DELETE FROM rows WHERE id = ?", ((each,) for each in ids[len(rows) :]))
        if tier == 0:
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
