"""The queries of a history file, of any version."""

import functools
import itertools
import math
import sqlite3
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.coverage import COLUMNS, NO_COVERAGE, CoverageLog, Visit, between
from ..core.emission import EMISSIONS
from ..core.records import RecordKind
from ..core.rows import ROUNDING, RowHeader, Rows, within
from ..core.settings import Settings
from . import old_sweeps
from .merging import MAX_OVERHANG
from .schema import NO_CORRECTION, SUMMARY_FACTOR, unpacked, version_of

HEADER_COLUMNS = 'center_frequency, sample_rate, fft_size, "window", hop, level_offset, correction'
_HEADER_COLUMNS_OF_VERSION_1 = (
    'center_frequency, sample_rate, fft_size, "window", hop, (SELECT level_offset FROM about), NULL'
)
_HEADER_FIELDS = len(RowHeader._fields)
_ROWS_AT_ONCE = 1024
_POINT_BYTES = 16  # of a correction
_LOOKED_UP_EVENTS = 1000  # the newest, whose rows tell their level offsets; each takes a query
_TESTED_EMISSIONS = 4096  # the newest of an analysis of version 1, which tell whether it was a sweep


class Tables:
    """Reads through one connection, within one transaction. A damaged value raises TypeError or ValueError."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._version = version_of(connection)
        if not self._version:
            raise sqlite3.DatabaseError("it is empty")
        self._header_columns = _HEADER_COLUMNS_OF_VERSION_1 if self._version == 1 else HEADER_COLUMNS
        self._headers: dict[tuple[Any, ...], RowHeader] = {}  # by their columns' values

    @property
    def start(self) -> float:
        return min(self.tier_starts(), default=0.0)

    @property
    def stop(self) -> float:
        newest = "SELECT max(start) FROM rows WHERE level = 0"
        since = f"start >= ({newest}) - (SELECT longest_row FROM about)"
        return float(self.value(f"SELECT max(stop) FROM rows WHERE level = 0 AND {since}") or 0)

    @property
    def newest_header(self) -> RowHeader | None:
        query = f"SELECT {self._header_columns} FROM rows WHERE level = 0 ORDER BY start DESC LIMIT 1"
        fields = self._connection.execute(query).fetchone()
        return self._header(fields) if fields else None

    @property
    def is_open(self) -> bool:
        """Whether its writer had not closed it yet. Version 1 shows that only by its journal."""
        if self._version == 1:
            return bool(self.value("PRAGMA journal_mode") == "wal")
        return bool(self.value("SELECT is_open FROM about"))

    @property
    def is_real(self) -> bool:
        """Whether the samples of its last run were."""
        return self._version > 1 and bool(self.value("SELECT is_real FROM about"))

    @property
    def dropped_records(self) -> int:
        """The events and emissions that have made room under `max_bytes`."""
        return int(self.value("SELECT dropped_records FROM about")) if self._version > 1 else 0

    def cell_width(self, tier: int) -> float:
        """The seconds that a row of that tier stands for."""
        return float(self.value("SELECT interval FROM about")) * SUMMARY_FACTOR**tier

    def tier_starts(self) -> list[float]:
        """The second at which each tier's oldest row begins."""
        starts: list[float] = []
        while True:
            start = self.value("SELECT min(start) FROM rows WHERE level = ?", len(starts))
            if start is None:
                return starts
            starts.append(float(start))

    def utc_origin(self, time: float) -> float | None:
        origin = self.value("SELECT utc_origin FROM clock ORDER BY start >= ?1, abs(start - ?1) LIMIT 1", time)
        return None if origin is None else float(origin)

    def count_records(self, kind: RecordKind) -> int:
        """How many have been written, with the oldest that have made room since."""
        return int(self.value(f"SELECT max(rowid) FROM {kind.name}") or 0) if self._has_table(kind.name) else 0

    def records(self, kind: RecordKind, start: float, stop: float) -> np.ndarray:
        """The records that touch that time, in the order of their writing."""
        return self._records(kind, f"WHERE {kind.times[0]} < ? AND {kind.times[-1]} >= ? ORDER BY rowid", stop, start)

    def newest_records(self, kind: RecordKind, count: int) -> np.ndarray:
        """The newest records, in the order of their writing."""
        return self._records(kind, "ORDER BY rowid DESC LIMIT ?", count)[::-1]

    def records_after(
        self, kind: RecordKind, number: int, count: int, start: float, stop: float
    ) -> tuple[np.ndarray, int]:
        """Of the `count` records after the first `number`, those that touch that time. Also the last one's number."""
        last = max(number, min(number + count, self.count_records(kind)))
        clauses = f"WHERE rowid > ? AND rowid <= ? AND {kind.times[0]} < ? AND {kind.times[-1]} >= ? ORDER BY rowid"
        return self._records(kind, clauses, number, last, stop, start), last

    def whole_coverage(self, kind: RecordKind) -> np.ndarray:
        """What was watched for all the records that the file holds."""
        return self.coverage_of(kind, self._oldest_record(kind), is_whole=True)

    def coverage_of(self, kind: RecordKind, records: np.ndarray, is_whole: bool) -> np.ndarray:
        """What was watched for these records. Unless they begin with the first that was found, from their first on."""
        if kind is not EMISSIONS:  # the table is the detector's, which may have been off
            return self._coverage_at(records[-_LOOKED_UP_EVENTS:, kind.columns.index(kind.times[0])])
        coverage = NO_COVERAGE
        if self._has_table("coverage"):
            coverage = self._numbers("SELECT * FROM coverage ORDER BY rowid", len(COLUMNS))
        _require_values(coverage)
        covered_from = coverage[:, 0].min(initial=math.inf)
        if (self._oldest_record(kind)[:, 1] < covered_from).any():
            coverage = np.concatenate([self._coverage_by_rows(covered_from), coverage])
        if not len(records) or (is_whole and not self.dropped_records):
            return coverage
        return between(coverage, records[0, kind.columns.index(kind.times[0])], math.inf)

    def groups(self, start: float, stop: float, width: float, detector: str) -> Iterator[Rows]:
        """The rows that touch that time, a few at once. Given a `detector`, that one's codes stand for both.

        They are of the coarsest tier whose cells are within `width`, and of those above where that one is gone.
        """
        starts = self.tier_starts()
        longest = self.value("SELECT longest_row FROM about")
        finest = sum(self.cell_width(tier) <= width * (1 + ROUNDING) for tier in range(1, len(starts)))
        end = stop
        for tier in range(finest, len(starts)):
            reach = longest + (1 + MAX_OVERHANG) * self.cell_width(tier)
            for group in self.rows_of(tier, start - reach, end, detector):
                yield from within([group], start, stop)
            end = min(end, starts[tier])

    def rows_of(self, tier: int, start: float, end: float = math.inf, detector: str = "") -> Iterator[Rows]:
        """The rows of one tier that start in that time, a few at once."""
        codes = {"peak": "peak", "average": "mean"}.get(detector, "peak, mean")
        query = f"SELECT {self._header_columns}, start, stop, weight, {codes} FROM rows"
        query += " WHERE level = ? AND start >= ? AND start < ? ORDER BY start"
        cursor = self._connection.execute(query, (tier, start, end))
        for rows in iter(lambda: cursor.fetchmany(_ROWS_AT_ONCE), []):
            by_header: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}
            for row in rows:
                by_header.setdefault(row[:_HEADER_FIELDS], []).append(row[_HEADER_FIELDS:])
            for fields, own in by_header.items():
                yield _rows_from(self._header(fields), own)

    def headers(self) -> Iterator[tuple[float, float, RowHeader]]:
        """The start, the stop and the header of every row, oldest first, from the finest tier that has its time."""
        return ((start, stop, header) for start, stop, _, header in self._timed_headers(math.inf))

    def value(self, query: str, *arguments: Any) -> Any:
        """The first value of a query's first row, or None."""
        row = self._connection.execute(query, arguments).fetchone()
        return row[0] if row else None

    def _oldest_record(self, kind: RecordKind) -> np.ndarray:
        """A table of the oldest record, if there is one."""
        return self._records(kind, "ORDER BY rowid LIMIT 1")

    def _coverage_by_rows(self, end: float) -> np.ndarray:
        """What was analysed up to `end` seconds. Version 1 kept no coverage, but its rows show the gaps and tunings."""
        log = CoverageLog()
        is_one_tuning = functools.cache(self._is_one_tuning)
        for start, stop, weight, header in self._timed_headers(end):
            window = header.fft_size / header.span
            # A sweep's rows do not tell for how long each step was watched.
            seconds = min(weight, stop - start) if is_one_tuning(header.span, header.fft_size, end) else 0.0
            log.add(Visit(start, stop, header.low, header.low + header.span, seconds, window, header.level_offset))
        return log.table

    def _coverage_at(self, times: np.ndarray) -> np.ndarray:
        """The rows that have these seconds, as visits. They give tunings and level offsets, and no watched seconds."""
        starts = self.tier_starts()
        query = f"SELECT start, stop, {self._header_columns} FROM rows"
        query += " WHERE level = ? AND start <= ? ORDER BY start DESC LIMIT 1"
        visits: list[Visit] = []
        for time in np.sort(times).tolist():
            if visits and time < visits[-1].stop:
                continue
            tier = next((tier for tier, start in enumerate(starts) if start <= time), 0)
            for start, stop, *fields in self._connection.execute(query, (tier, time)):
                header = self._header(tuple(fields))
                window = header.fft_size / header.span
                visits.append(Visit(start, stop, header.low, header.low + header.span, 0, window, header.level_offset))
        return np.array(visits, float).reshape(-1, len(COLUMNS))

    def _is_one_tuning(self, span: float, bins: int, end: float) -> bool:
        """Whether the rows up to `end` seconds that have this span and so many bins are known to be of no sweep."""
        if bins.bit_count() > 1:  # no FFT has that size
            return False

        def rows_at(start: float, stop: float) -> Iterator[Rows]:
            groups = self.groups(start, min(stop, end), 0, "average")
            return (rows for rows in groups if (rows.header.span, rows.header.fft_size) == (span, bins))

        own_rows = "FROM rows WHERE sample_rate = ?1 AND fft_size = ?2 AND start < ?3"
        clauses = f"WHERE start >= (SELECT min(start) {own_rows}) AND start < min(?3, (SELECT max(stop) {own_rows}))"
        emissions = self._records(
            EMISSIONS, f"{clauses} ORDER BY rowid DESC LIMIT ?4", span, bins, end, _TESTED_EMISSIONS
        )
        longest_row = float(self.value("SELECT max(interval, longest_row) FROM about"))
        return old_sweeps.is_one_tuning(emissions, longest_row, rows_at)

    def _timed_headers(self, end: float) -> Iterator[tuple[float, float, float, RowHeader]]:
        """Start, stop, weight and header of each row that starts before `end`, as `headers` chooses them."""
        starts = self.tier_starts()
        query = f"SELECT start, stop, weight, {self._header_columns} FROM rows"
        query += " WHERE level = ? AND start < ? ORDER BY start"
        for tier in reversed(range(len(starts))):
            for start, stop, weight, *fields in self._connection.execute(query, (tier, min([end, *starts[:tier]]))):
                yield float(start), float(stop), float(weight), self._header(tuple(fields))

    def _has_table(self, name: str) -> bool:
        return bool(self.value("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def _records(self, kind: RecordKind, clauses: str, *arguments: Any) -> np.ndarray:
        if not (self.newest_header and self._has_table(kind.name)):
            return kind.table([])
        lacking = kind.position if self._version == 1 else None
        names = ", ".join("NULL" if name == lacking else f"[{name}]" for name in kind.columns)
        table = self._numbers(f"SELECT {names} FROM {kind.name} {clauses}", len(kind.columns), *arguments)
        _require_values(table[:, [name != kind.position for name in kind.columns]])
        return table

    def _numbers(self, query: str, columns: int, *arguments: Any) -> np.ndarray:
        """A query's rows as a float64 table, with NaN for NULL."""
        values = itertools.chain.from_iterable(self._connection.execute(query, arguments))
        return np.fromiter(values, float).reshape(-1, columns)

    def _header(self, fields: tuple[Any, ...]) -> RowHeader:
        if fields not in self._headers:
            center, span, size, window, hop, level_offset, correction = fields
            header = RowHeader(
                center=float(center),
                span=float(span),
                fft_size=max(1, int(size)),
                window=window,
                hop=max(1, int(hop)),
                level_offset=float(level_offset),
                correction=self._correction(correction),
            )
            Settings(**header.keywords, level_offset=header.level_offset)  # which checks every value
            self._headers[fields] = header
        return self._headers[fields]

    def _correction(self, number: int | None) -> bytes | None:
        if number is None:
            return None
        if number == NO_CORRECTION:
            return b""
        points = self.value("SELECT points FROM corrections WHERE id = ?", number)
        if not isinstance(points, bytes) or len(points) % _POINT_BYTES or not np.isfinite(np.frombuffer(points)).all():
            raise ValueError("a correction is wrong")
        return points


def _require_values(table: np.ndarray) -> None:
    if np.isnan(table).any():
        raise ValueError("a record lacks a value")


def _rows_from(header: RowHeader, rows: list[tuple[Any, ...]]) -> Rows:
    """Rows made of the file's: start, stop and weight, and then one or two blobs of codes."""
    columns = list(zip(*rows, strict=True))
    times = np.array(columns[:3], float)
    starts, stops, weights = times
    if not (np.isfinite(times).all() and (stops > starts).all() and (weights > 0).all()):
        raise ValueError("a row's times are wrong")
    codes = [unpacked(blobs, header.columns) for blobs in columns[3:]]
    return Rows(header, starts, stops, weights, codes[0], codes[-1])
