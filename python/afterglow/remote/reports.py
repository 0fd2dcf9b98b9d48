"""The stages' reports in a viewer's pictures. Each report says itself what travels, so no stage is named here.

A report's figures join the picture's status. Its records go once each, in their order, under the name of their kind.
Its tables go whole under their own names, a few times a second, and only if they have changed.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.geometry import bin_count
from ..core.records import RecordLog, Records
from ..core.report import LEVELS, Report, Table
from ..core.settings import Settings
from ..core.update import Update
from ..stages import catalog
from .levels import TRACE_STEP, codes_of, levels_of
from .messages import Array, like, size_of, table, whole
from .snapshot import Snapshot

_RECORD_BYTES = 48  # roughly, when deflated
_MAX_RECORDS = 10_000  # of one kind in a picture
_TABLE_SECONDS = 0.25  # from one sending of the tables to the next, at least
_TABLE_SHARE = 0.1  # of the link's rate, that they may take
_MAX_NUMBER = 1e18  # in a table, so that it can become a whole number


def _report_types() -> list[type[Report]]:
    return catalog.report_types()


def figures_of(update: Update) -> dict[str, Any]:
    """Returns what an update's reports add to the status."""
    figures: dict[str, Any] = {}
    for report_type in _report_types():
        report = report_type.of(update)
        figures |= {name: getattr(report, field) for field, name in report.figures.items()}
    return figures


class ReportEncoder:
    """Knows which records and tables one viewer has."""

    def __init__(self, cursor: dict[str, Any], backlog: int) -> None:
        """`cursor` has, by the name of each kind, the number of the first record that the viewer lacks."""
        kinds = [each.kind for each in _report_types() if each.kind]
        self._next = {kind.name: whole(cursor.get(kind.name, 0)) for kind in kinds}
        self._backlog = backlog  # the most records of one kind that may wait; older ones are left out
        self._run_starts: dict[str, int] = {}  # as they were last sent
        self._digests: dict[str, int | None] = {}  # of each table as it was last sent, or None if that was empty
        self._lengths: dict[str, int] = {}  # of each table as it was last sent
        self._grid: object = None  # the snapshot's, when the tables were last sent
        self._tables_due = 0.0  # seconds from now
        self.is_behind = True  # whether records are still to be sent

    def changes(self, snapshot: Snapshot, record_bytes: float, rate: float, seconds: float) -> dict[str, Any]:
        """Returns the fields of the next picture, `seconds` after the last, for a link of `rate` bytes a second.

        The records of each kind take about `record_bytes` at most.
        """
        self._tables_due -= seconds
        is_due = self._tables_due <= 0 or snapshot.grid != self._grid
        self.is_behind = False
        records: dict[str, Any] = {}
        tables: dict[str, Any] = {}
        for report_type in _report_types():
            report = report_type.of(snapshot.update)
            new = self._new_records(report.log, record_bytes) if report.log else {}
            records |= new
            for name, shape in report.tables.items():
                if is_due or (new and self._lengths.get(name, 0) <= shape.prompt_rows):
                    tables |= self._new_table(snapshot, report, name)
        if is_due:
            self._grid = snapshot.grid
            self._tables_due = max(_TABLE_SECONDS, size_of(tables) / (_TABLE_SHARE * rate))
        return records | tables

    def _new_records(self, records: Records, max_bytes: float) -> dict[str, Any]:
        name = records.kind.name
        first = min(max(self._next[name], records.oldest, records.count - self._backlog), records.count)
        part = records.since(first)[: min(int(max_bytes / _RECORD_BYTES), _MAX_RECORDS)]
        self._next[name] = first + len(part)
        if self._next[name] < records.count:
            self.is_behind = True
        if not len(part) and self._run_starts.get(name) == records.run_start:
            return {}
        self._run_starts[name] = records.run_start
        return {name: {"first": first, "run_start": records.run_start, "table": Array(part)}}

    def _new_table(self, snapshot: Snapshot, report: Report, name: str) -> dict[str, Any]:
        sent = self._next[report.kind.name] if report.kind else 0
        values = snapshot.shared(("values", name, sent), lambda: _values_of(report, name, sent, snapshot.update))
        digest = hash(values.tobytes()) if values is not None and values.size else None
        # A connection's first picture has even an empty table, to replace what the viewer holds from the last one.
        if name in self._digests and digest == self._digests[name]:
            return {}
        self._digests[name] = digest
        if values is None:
            return {name: None}
        self._lengths[name] = len(values)
        return {name: snapshot.shared(("array", name, sent), lambda: Array(values))}


def _values_of(report: Report, name: str, sent_records: int, update: Update) -> np.ndarray | None:
    """Returns the numbers that travel for a table. Levels go as one row of steps from bin to bin."""
    values = report.table(name, sent_records)
    if values is None or report.tables[name] is not LEVELS:
        return values
    return np.diff(codes_of(values, TRACE_STEP, update.settings.level_offset), prepend=0)[None]


class ReportDecoder:
    """Keeps a viewer's reports up to date. What belongs to a stage that only a later release has is passed over."""

    def __init__(self) -> None:
        self._reports = {each.keyword: each() for each in _report_types()}
        self.logs = {report.kind.name: RecordLog(report.kind) for report in self._reports.values() if report.kind}
        for keyword, report in self._reports.items():
            if report.kind:
                self._reports[keyword] = report.with_log(self.logs[report.kind.name].records)

    def begin_connection(self) -> None:
        """Empties the tables, which a new connection sends anew."""
        for keyword, report in self._reports.items():
            empty = type(report)()
            self._reports[keyword] = replace(report, **{name: getattr(empty, name) for name in report.tables})

    def reports(self, picture: dict[str, Any], settings: Settings) -> dict[str, Report]:
        """Returns the reports after a picture, by their keywords. Raises one of DAMAGE."""
        for keyword, report in self._reports.items():
            if "status" in picture:
                report = _with_figures(report, picture["status"])
            if report.kind and picture.get(report.kind.name):
                log = self.logs[report.kind.name]
                _add_records(log, picture[report.kind.name])
                report = report.with_log(log.records)
            for name, shape in report.tables.items():
                if name in picture:
                    report = report.with_table(name, _decoded(picture[name], shape, settings))
            self._reports[keyword] = report
        return {keyword: _for_bins(report, bin_count(settings)) for keyword, report in self._reports.items()}


def _with_figures(report: Report, status: dict[str, Any]) -> Report:
    empty = type(report)()
    figures = {}
    for field, name in report.figures.items():
        default = getattr(empty, field)
        figures[field] = like(default, status[name]) if name in status else default
    return replace(report, **figures)


def _add_records(log: RecordLog, found: dict[str, Any]) -> None:
    rows = _numbers(found["table"], len(log.kind.columns))
    first = whole(found["first"])
    run_start = whole(found["run_start"])
    if first != log.records.count:
        log.skip_to(first)
    log.add(rows)
    log.begin_run(run_start)


def _decoded(values: Any, shape: Table, settings: Settings) -> np.ndarray | None:
    if shape is not LEVELS:
        return _numbers(values, shape.columns)
    if values is None:
        return None
    codes = table(values, "i", values.shape[1])[0].cumsum(dtype=np.int16)
    return levels_of(codes, TRACE_STEP, settings.level_offset)


def _numbers(values: Any, columns: int) -> np.ndarray:
    return np.nan_to_num(table(values, "f", columns).astype(float)).clip(-_MAX_NUMBER, _MAX_NUMBER)


def _for_bins(report: Report, bins: int) -> Report:
    """Returns a report without levels that are for another number of bins, as they are just after a change."""
    for name, shape in report.tables.items():
        levels = getattr(report, name) if shape is LEVELS else None
        if levels is not None and len(levels) != bins:
            report = report.with_table(name, None)
    return report
