"""Puts a stream's runs into a history file: a row for each interval, its clock and its records."""

import math
from dataclasses import dataclass, field

import numpy as np

from ...core.coverage import CoverageLog, between, merged
from ...core.records import RecordKind
from ...core.rows import ROUNDING, Rows, extent_of, joined, sliced
from ...past.merging import cell_of, coarsened
from ...past.tables import Tables
from .claim import ClaimedFile
from .settings import HistoryFile
from .tiers import RowTiers

_COVERAGE_ROWS = 256  # of one run, unless it has more tunings
_CLOCK_SECONDS = 0.01  # a smaller step of the clock is not written

_NewRecords = tuple[RecordKind, np.ndarray]  # a table of that kind


@dataclass
class Entries:
    """What waits to be written of one run. Times are signal times."""

    begins_run: bool = False  # whether signal time has started anew before them
    rows: list[tuple[Rows, float]] = field(default_factory=list)  # each with its Unix time at signal time 0
    records: list[_NewRecords] = field(default_factory=list)
    is_real: bool = False  # whether the rows' samples were
    coverage: CoverageLog | None = None  # if it has grown


class Recorder:
    """Places each run after what the file holds. It is for one thread at a time."""

    def __init__(self, claimed: ClaimedFile, file: HistoryFile) -> None:
        self.claimed = claimed
        self._connection = claimed.connection
        self.follow(file)
        self._begin_run()

    def follow(self, file: HistoryFile) -> None:
        """Takes on another interval or limit."""
        self.file = file
        self._tiers = RowTiers(self._connection, file)

    def write(self, queue: list[Entries]) -> None:
        with self.claimed.transaction():
            for entries in queue:
                if entries.begins_run:
                    self._begin_run()
                self._write(entries)
            self._tiers.fit(growing_from=self._written_from)

    def _begin_run(self) -> None:
        self._shift: float | None = None  # from signal time to the file's; the first row settles it
        self._run_start = 0.0  # in signal time
        self._finished: list[Rows] = []  # the last interval so far, in the file's time
        self._open_row: Rows | None = None  # in signal time, as it came
        self._written_from = math.inf  # in the file's time; rows from here on are written again as they grow
        self._utc_origin = math.inf
        self._unplaced: list[_NewRecords] = []  # that came before the first row

    def _write(self, entries: Entries) -> None:
        execute = self._connection.execute
        for group, utc_origin in entries.rows:
            if self._shift is None:
                self._shift = self._place_run(group.start, utc_origin)
            if abs(utc_origin - self._utc_origin) > _CLOCK_SECONDS:
                self._utc_origin = utc_origin
                step = group.start + self._shift, utc_origin - self._shift
                execute("INSERT OR REPLACE INTO clock VALUES (?, ?)", step)
            self._add(group)
        if entries.rows:
            self._write_rows()
            execute("UPDATE about SET is_real = ?", (entries.is_real,))
        self._unplaced += entries.records
        if self._shift is None:
            return
        if entries.coverage:
            self._replace_coverage(entries.coverage, self._shift)
        for kind, table in self._unplaced:
            self._insert(kind, table, self._shift)
        self._unplaced = []

    def _replace_coverage(self, coverage: CoverageLog, shift: float) -> None:
        self._connection.execute("DELETE FROM coverage WHERE start >= ?", (self._run_start + shift,))
        visits = merged(between(coverage.table, self._run_start, math.inf), _COVERAGE_ROWS)
        visits[:, :2] += shift
        self._connection.executemany("INSERT INTO coverage VALUES (?, ?, ?, ?, ?, ?, ?)", visits.tolist())

    def _insert(self, kind: RecordKind, table: np.ndarray, shift: float) -> None:
        """Adds records to the table of their kind, which is made if the file has none yet."""
        declared = ", ".join(f'"{name}" REAL NOT NULL' for name in kind.columns)
        self._connection.execute(f'CREATE TABLE IF NOT EXISTS "{kind.name}" ({declared})')
        names = ", ".join(f'"{name}"' for name in kind.columns)
        places = ", ".join("?" for _ in kind.columns)
        shifts = [shift if name in kind.times else 0 for name in kind.columns]
        statement = f'INSERT INTO "{kind.name}" ({names}) VALUES ({places})'
        self._connection.executemany(statement, (table + shifts).tolist())

    def _place_run(self, start: float, utc_origin: float) -> float:
        """The shift of a run that begins at `start`. The gap is as long as the clock says, and at least an interval."""
        tables = Tables(self._connection)
        interval = self.file.interval
        shift = 0.0
        if tables.newest_header:
            stop = tables.stop
            by_clock = utc_origin - (tables.utc_origin(stop) or utc_origin)
            shift = interval * max(math.ceil((stop - start) / interval) + 1, round(by_clock / interval))
        self._run_start = start
        return shift

    def _add(self, group: Rows) -> None:
        if self._open_row and self._open_row.starts[0] != group.start:
            self._finished.append(self._shifted(self._open_row))
        if len(group) > 1:
            self._finished.append(self._shifted(group.part(slice(-1))))
        self._open_row = group.part(slice(-1, None)).copy()

    def _shifted(self, group: Rows) -> Rows:
        assert self._shift is not None
        return group.shifted(self._shift)

    def _write_rows(self) -> None:
        assert self._open_row
        interval = self.file.interval
        open_row = self._shifted(self._open_row)
        finished = _per_interval(self._tiers.narrowed(self._finished), interval)
        groups = _per_interval(finished + self._tiers.narrowed([open_row]), interval)
        first_start, _ = extent_of(groups)
        start = min(first_start, self._written_from)
        self._tiers.replace_from(start, groups)
        self._written_from = float(max(cell_of(open_row.starts[0], interval) - ROUNDING, start / interval) * interval)
        parts = (group.part(group.starts >= self._written_from) for group in finished)
        self._finished = [part for part in parts if len(part)]


def _per_interval(groups: list[Rows], interval: float) -> list[Rows]:
    """A row for each interval. A row that crosses into the next counts in both, and a longer one stays as it is."""
    parts = []
    for group in joined(groups):
        is_long = group.stops - group.starts > interval * (1 + ROUNDING)
        short = group.part(~is_long)
        cells = np.unique(np.add.outer(short.starts // interval, (0, 1, 2)))  # with one to spare, for rounding
        _, per_cell = sliced(short, cells * interval, (cells + 1) * interval)
        parts += [per_cell, group.part(is_long)]
    return coarsened((part for part in parts if len(part)), interval)
