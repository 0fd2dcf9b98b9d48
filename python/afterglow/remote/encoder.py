"""Makes a viewer's pictures. Each holds what has changed since the last, as finely as the link allows."""

import math
from typing import Any

import numpy as np

from ..core.records import Records
from ..core.settings import Settings
from ..stages.detector import coverage
from ..stages.detector.emission import Emission, EmissionReport, emission_report, table_of
from ..stages.trigger.event import trigger_report
from .density_encoder import DensityEncoder, coded_density, density_rate
from .keywords import keywords_for_picture, plain_keywords
from .levels import TRACE_STEP, codes_of
from .messages import Array, number, size_of, whole
from .row_encoder import RowEncoder, all_rows
from .snapshot import Coded, Snapshot

_BURST_SECONDS = 0.25  # of the rate, that a picture may take if earlier ones have left it
_ROWS_PER_FIXED, _RECORDS_PER_FIXED = 1.3, 2.0  # bytes that they may take in any case, for each of traces and header
_RECORD_BYTES, _MAX_RECORDS = 48, 10_000
_AIR_SECONDS, _AIR_SHARE, _MAX_ACTIVE = 0.25, 0.1, 1000
_COVERAGE_ROWS = 16  # unless there are more tunings
_HEADER_BYTES = 200  # of a picture and its packet, roughly


class Encoder:
    """A thin link gets fewer pictures, merged rows and a coarser density, but never worse levels or fewer events."""

    def __init__(self, cursor: dict[str, Any] | None = None) -> None:
        """`cursor` says what the viewer has from an earlier connection."""
        cursor = cursor or {"events": 0, "emissions": 0, "epoch": 0, "rows": 0}
        self._records = {name: whole(cursor[name]) for name in ("events", "emissions")}
        self._rows, self._density = RowEncoder(whole(cursor["epoch"]), number(cursor["rows"])), DensityEncoder()
        self._sent: dict[str, Any] = {}  # by a picture's field, what it last was made from
        self._keywords: dict[str, Any] = {}
        self._air_due = 0.0  # seconds from now
        self._made_at, self._credit = -math.inf, 0.0  # the last picture's time, and the bytes that it left or owes
        self.is_behind = True  # whether events or emissions are still to be sent

    def due(self, rate: float) -> float:
        """When the next picture may be made, in seconds by the caller's clock."""
        return self._made_at - self._credit / (rate - density_rate(rate))

    def picture(self, snapshot: Snapshot, rate: float, now: float) -> dict[str, Any]:
        """For `rate` bytes a second. It is empty if nothing has changed."""
        update, picture = snapshot.update, dict[str, Any]()
        unused, for_density = min(now - self.due(rate), _BURST_SECONDS), density_rate(rate)
        seconds, self._made_at, rate = min(now - self._made_at, 1.0), now, rate - for_density
        credit = rate * unused

        if self._is_new("status", snapshot.status):
            picture["status"] = snapshot.status._asdict()
        if snapshot.radio and self._is_new("radio", snapshot.radio):
            picture["radio"] = snapshot.radio._asdict()
        picture |= self._settings(update.settings) | (self._traces(snapshot) if update.traces else {})
        fixed, self.is_behind = size_of(picture) + _HEADER_BYTES, False
        for name, records in (("events", trigger_report(update).log), ("emissions", emission_report(update).log)):
            picture |= self._new_records(name, records, max(_RECORDS_PER_FIXED * fixed, credit / 2)) if records else {}
        picture |= self._air(snapshot, rate, seconds, "emissions" in picture)
        credit -= size_of(picture) + _HEADER_BYTES
        self._rows.credit = allowance = max(_ROWS_PER_FIXED * fixed, credit)
        picture |= self._rows.changes(snapshot)
        self._credit = credit - allowance + self._rows.credit
        return picture | self._density.changes(snapshot, for_density, seconds)

    def whole_picture(self, snapshot: Snapshot, most_rows: float, detail: int | None) -> dict[str, Any]:
        """Of a stretch of the past. Without a `detail` it has no density."""
        picture = {"status": snapshot.status._asdict()} | self._settings(snapshot.update.settings)
        picture |= self._traces(snapshot) | all_rows(snapshot.update.waterfall, most_rows)
        return picture | ({} if detail is None else coded_density(snapshot, detail))

    def limit_traces(self, max_bytes: float) -> None:
        """Forgets the traces that it last sent, if they take more. The next picture then has them whole."""
        if "traces" in self._sent and self._sent["traces"].codes.nbytes > max_bytes:
            del self._sent["traces"]

    def _is_new(self, name: str, value: Any) -> bool:
        before, self._sent[name] = self._sent.get(name), value
        return bool(before != value)

    def _settings(self, settings: Settings) -> dict[str, Any]:
        if settings is self._sent.get("settings"):
            return {}
        before, self._keywords, self._sent["settings"] = self._keywords, plain_keywords(settings), settings
        changes = {name: value for name, value in self._keywords.items() if before.get(name, ...) != value}
        return {"settings": keywords_for_picture(changes)} if changes else {}

    def _new_records(self, name: str, records: Records, budget: float) -> dict[str, Any]:
        first = min(max(self._records[name], records.oldest), records.count)
        part = records.since(first)[: min(int(budget / _RECORD_BYTES), _MAX_RECORDS)]
        self._records[name] = first + len(part)
        self.is_behind |= self._records[name] < records.count
        if self._is_new(name, records.run_start) or len(part):
            return {name: {"first": first, "run_start": records.run_start, "table": Array(part)}}
        return {}

    def _air(self, snapshot: Snapshot, rate: float, seconds: float, has_ended: bool) -> dict[str, Any]:
        """The emissions that are on, the coverage and the noise floor. One that has ended must not stay among those."""
        report, offset = emission_report(snapshot.update), snapshot.update.settings.level_offset
        self._air_due -= seconds
        is_due, found = self._air_due <= 0 or self._is_new("bins", snapshot.grid), dict[str, Any]()
        if (is_due or has_ended) and self._is_new("active", active := report.active[:_MAX_ACTIVE]):
            found["active"] = snapshot.shared("active", lambda: Array(table_of(active)))
        is_short = len(self._sent.get("coverage", ())) <= _COVERAGE_ROWS  # a scan's would fill a thin link
        if is_due or (has_ended and is_short):
            found |= self._coverage(report)
        if is_due:
            floor = None if report.noise_floor is None else codes_of(report.noise_floor, TRACE_STEP, offset)
            if self._is_new("noise_floor", None if floor is None else hash(floor.tobytes())):
                found["noise_floor"] = None if floor is None else Array(np.diff(floor, prepend=0)[None])
            self._air_due = max(_AIR_SECONDS, size_of(found) / (_AIR_SHARE * rate))
        return found

    def _coverage(self, report: EmissionReport) -> dict[str, Any]:
        """What was watched, as far as the viewer has been sent the emissions. Any more would lower their duty."""
        table = report.coverage
        sent = self._records["emissions"]
        if report.log and sent < report.log.count:
            is_of_run = sent >= report.log.run_start
            stop = Emission(*report.log.since(sent)[0]).stop if is_of_run else -math.inf
            table = coverage.between(table, -math.inf, stop)
        table = coverage.merged(table, _COVERAGE_ROWS)
        if np.array_equal(table, self._sent.get("coverage", coverage.NO_COVERAGE)):
            return {}
        self._sent["coverage"] = table
        return {"coverage": Array(table)}

    def _traces(self, snapshot: Snapshot) -> dict[str, Any]:
        before: Coded | None = self._sent.get("traces")
        now = self._sent["traces"] = snapshot.traces()
        if self._is_new("epoch", snapshot.status.epoch) or not before or before.codes.shape != now.codes.shape:
            steps = snapshot.shared("steps", lambda: [Array(row[None]) for row in np.diff(now.codes, prepend=0)])
            return {"traces": {"steps": steps}}

        def changes() -> list[Array | None]:
            return [Array(row[None]) if row.any() else None for row in now.codes - before.codes]

        found = snapshot.shared(("traces", before.serial), changes)
        return {"traces": {"changes": found}} if any(found) else {}
