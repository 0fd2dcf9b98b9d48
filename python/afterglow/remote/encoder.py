"""Makes a viewer's pictures. Each holds what has changed since the last, as finely as the link allows."""

import math
from collections import deque
from typing import Any

import numpy as np

from ..core.records import Records
from ..core.settings import DENSITY_LEVELS, Settings
from ..core.waterfall import Rows
from ..emissions.emission import emission_report, table_of
from ..triggers.event import trigger_report
from . import rows
from .density import MAX_DETAIL
from .keywords import plain_keywords
from .levels import TRACE_STEP, codes_of
from .messages import Array, number, whole
from .snapshot import Coded, Snapshot

_DENSITY_SHARE, _DENSITY_BYTES, _MAX_DENSITY_SHARE = 0.08, 3000, 0.3  # of the rate, plus so many a second
_CELLS_PER_BYTE = 14  # of the density, for each byte a second that it has; it then changes about twice a second
_BURST_SECONDS = 0.25  # of the rate, that a picture may take if earlier ones have left it
_ROWS_PER_FIXED, _RECORDS_PER_FIXED = 1.3, 2.0  # bytes that they may take in any case, for each of traces and header
_RECORD_BYTES, _MAX_RECORDS = 48, 10_000
_AIR_SECONDS, _AIR_SHARE, _MAX_ACTIVE = 0.25, 0.1, 1000
_HEADER_BYTES = 200  # of a picture and its packet, roughly
_MAX_CELLS = 2**20  # of the rows in one picture, so that other viewers do not wait for them


class Encoder:
    """A thin link gets fewer pictures, merged rows and a coarser density, but never worse levels or fewer events."""

    def __init__(self, cursor: dict[str, Any] | None = None) -> None:
        """`cursor` says what the viewer has from an earlier connection."""
        cursor = cursor or {"events": 0, "emissions": 0, "epoch": 0, "rows": 0}
        self._records = {name: whole(cursor[name]) for name in ("events", "emissions")}
        self._epoch, self._rows_from = (
            whole(cursor["epoch"]),
            number(cursor["rows"]),
        )  # seconds: the unfinished row's start
        self._sent: dict[str, Any] = {}  # by a picture's field, what it last was made from
        self._keywords: dict[str, Any] = {}
        self._merged: deque[tuple[float, float]] = deque()
        self._row_credit = self._density_credit = self._air_due = 0.0  # bytes, bytes, seconds
        self._bytes_per_cell, self._detail = 0.4, MAX_DETAIL
        self._made_at, self._credit = -math.inf, 0.0  # the last picture's time, and the bytes that it left or owes
        self.is_behind = True  # whether events or emissions are still to be sent

    def due(self, rate: float) -> float:
        """When the next picture may be made, in seconds by the caller's clock."""
        return self._made_at - self._credit / (rate - _density_rate(rate))

    def picture(self, snapshot: Snapshot, rate: float, now: float) -> dict[str, Any]:
        """For `rate` bytes a second. It is empty if nothing has changed."""
        update, picture = snapshot.update, dict[str, Any]()
        unused, density_rate = min(now - self.due(rate), _BURST_SECONDS), _density_rate(rate)
        seconds, self._made_at, rate = min(now - self._made_at, 1.0), now, rate - density_rate
        credit = rate * unused

        if self._is_new("status", snapshot.status):
            picture["status"] = snapshot.status._asdict()
        if snapshot.radio and self._is_new("radio", snapshot.radio):
            picture["radio"] = snapshot.radio._asdict()
        picture |= self._settings(update.settings) | (self._traces(snapshot) if update.traces else {})
        fixed, self.is_behind = _size(picture) + _HEADER_BYTES, False
        for name, records in (("events", trigger_report(update).log), ("emissions", emission_report(update).log)):
            picture |= self._new_records(name, records, max(_RECORDS_PER_FIXED * fixed, credit / 2)) if records else {}
        picture |= self._air(snapshot, rate, seconds, "emissions" in picture)
        credit -= _size(picture) + _HEADER_BYTES
        self._row_credit = allowance = max(_ROWS_PER_FIXED * fixed, credit)
        picture |= self._rows(snapshot)
        self._credit = credit - allowance + self._row_credit
        return picture | (self._density(snapshot, density_rate, seconds) if update.density else {})

    def whole_picture(self, snapshot: Snapshot, most_rows: float, detail: int | None) -> dict[str, Any]:
        """Of a stretch of the past. Without a `detail` it has no density."""
        update = snapshot.update
        picture = {"status": snapshot.status._asdict()} | self._settings(update.settings) | self._traces(snapshot)
        splice = rows.splice(list(update.waterfall.groups), -math.inf, math.inf, most_rows)
        picture["rows"] = self._waterfall(snapshot, [splice], anew=True) | {"oldest": 0}
        return picture | ({} if detail is None else self._density_at(snapshot, detail))

    def _is_new(self, name: str, value: Any) -> bool:
        before, self._sent[name] = self._sent.get(name), value
        return bool(before != value)

    def _settings(self, settings: Settings) -> dict[str, Any]:
        if settings is self._sent.get("settings"):
            return {}
        before, self._keywords, self._sent["settings"] = self._keywords, plain_keywords(settings), settings
        changes = {name: value for name, value in self._keywords.items() if before.get(name, ...) != value}
        return {"settings": changes} if changes else {}

    def _new_records(self, name: str, records: Records, budget: float) -> dict[str, Any]:
        first = min(max(self._records[name], records.oldest), records.count)
        part = records.since(first)[: min(int(budget / _RECORD_BYTES), _MAX_RECORDS)]
        self._records[name] = first + len(part)
        self.is_behind |= self._records[name] < records.count
        if self._is_new(name, records.run_start) or len(part):
            return {name: {"first": first, "run_start": records.run_start, "table": Array(part)}}
        return {}

    def _air(self, snapshot: Snapshot, rate: float, seconds: float, has_ended: bool) -> dict[str, Any]:
        """The emissions that are on, and the noise floor. One that has ended must not stay among those."""
        report, offset = emission_report(snapshot.update), snapshot.update.settings.level_offset
        self._air_due -= seconds
        is_due, found = self._air_due <= 0 or self._is_new("bins", snapshot.grid), dict[str, Any]()
        if (is_due or has_ended) and self._is_new("active", active := report.active[:_MAX_ACTIVE]):
            found["active"] = snapshot.shared("active", lambda: Array(table_of(active)))
        if is_due:
            floor = None if report.noise_floor is None else codes_of(report.noise_floor, TRACE_STEP, offset)
            if self._is_new("noise_floor", None if floor is None else floor.tobytes()):
                found["noise_floor"] = None if floor is None else Array(np.diff(floor, prepend=0)[None])
            self._air_due = max(_AIR_SECONDS, _size(found) / (_AIR_SHARE * rate))
        return found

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

    def _rows(self, snapshot: Snapshot) -> dict[str, Any]:
        waterfall, splices = snapshot.update.waterfall, []
        if anew := waterfall.epoch != self._epoch:
            self._epoch, self._rows_from, self._sent["end"] = waterfall.epoch, 0.0, None
            self._merged.clear()
        if not waterfall.groups:
            return {"rows": self._waterfall(snapshot, [], anew)} if anew else {}
        last, is_first = float(waterfall.groups[-1].times[-1]), self._sent.get("end") is None
        if is_running := self._rows_from < last:
            splices.append(self._splice(snapshot, self._rows_from, last))
        # The unfinished row would be sent twice, so it waits while others keep coming.
        if (is_first or not is_running) and self._is_new("end", (last, waterfall.end)):
            splices.append(self._splice(snapshot, last, math.inf))
        self._rows_from = last
        splices += self._refined(snapshot, is_idle=not splices)
        return {"rows": self._waterfall(snapshot, splices, anew)} if splices else {}

    def _splice(self, snapshot: Snapshot, start: float, stop: float, groups: list[Rows] | None = None) -> rows.Splice:
        """Without `groups`, those rows merge to fit the credit."""
        most = math.inf
        if groups is None:
            groups = snapshot.shared(
                ("groups", start, stop),
                lambda: rows.between(rows.newest(snapshot.update.waterfall, start), start, stop),
            )
            if (share := self._affordable_cells / max(1, rows.count_cells(groups))) < 1:
                most = max(1, int(share * sum(len(group.times) for group in groups)))
        splice = snapshot.shared(("rows", start, stop, most), lambda: rows.splice(groups, start, stop, most))
        self._row_credit -= splice.size
        self._bytes_per_cell = max(0.01, splice.size / splice.cells) if splice.cells else self._bytes_per_cell
        self._merged += splice.merged
        return splice

    @property
    def _affordable_cells(self) -> float:
        return min(self._row_credit / self._bytes_per_cell, _MAX_CELLS)

    def _refined(self, snapshot: Snapshot, is_idle: bool) -> list[rows.Splice]:
        """What credit is left replaces merged rows by those that they stand for, newest first."""
        groups, merged = snapshot.update.waterfall.groups, self._merged
        while merged and merged[0][1] <= groups[0].times[0]:
            merged.popleft()
        if not merged or self._row_credit <= 0:
            return []
        start, stop = merged[-1]
        per_second = rows.count_cells(found := rows.between(groups, start, stop)) / (stop - start)
        if self._affordable_cells < rows.count_cells(found) and not is_idle:
            return []
        while merged and (merged[-1][0] == start or (stop - merged[-1][0]) * per_second < self._affordable_cells):
            start = merged.pop()[0]
        return [self._splice(snapshot, start, stop, rows.between(groups, start, stop))]

    def _waterfall(self, snapshot: Snapshot, splices: list[rows.Splice], anew: bool) -> dict[str, Any]:
        waterfall = snapshot.update.waterfall
        oldest = float(waterfall.groups[0].times[0]) if waterfall.groups else 0
        about = {"epoch": waterfall.epoch, "anew": anew, "start": waterfall.start, "stop": waterfall.stop}
        return about | {"oldest": oldest, "splices": [splice.plain for splice in splices]}

    def _density(self, snapshot: Snapshot, rate: float, seconds: float) -> dict[str, Any]:
        density = snapshot.update.density
        assert density
        self._density_credit = min(self._density_credit + rate * seconds, rate / 4)
        if is_anew := self._is_new("grid", snapshot.grid):
            self._sent["density"] = None
        if not (is_anew or (self._density_credit > 0 and self._sent.get("source") is not density)):
            return {}
        wanted = math.log2(DENSITY_LEVELS * density.codes.shape[1] / (_CELLS_PER_BYTE * rate))
        if not self._detail - 1.3 < wanted <= self._detail + 0.3:  # or a wavering rate would keep changing it
            self._detail = min(max(0, math.ceil(wanted)), MAX_DETAIL)
        self._sent["source"] = density
        found = self._density_at(snapshot, self._detail)
        self._density_credit = max(self._density_credit - _size(found), -rate)
        return found

    def _density_at(self, snapshot: Snapshot, detail: int) -> dict[str, Any]:
        assert snapshot.update.density
        before: Coded | None = self._sent.get("density")
        now = self._sent["density"] = snapshot.density(detail)
        about = {"detail": detail, "weight": snapshot.update.density.weight}
        if not before or before.codes.shape != now.codes.shape:
            return {
                "density": about
                | {"steps": snapshot.shared(now.serial, lambda: Array(np.diff(now.codes, prepend=np.int8(0))))}
            }
        if snapshot.shared(("same", before.serial, now.serial), lambda: np.array_equal(now.codes, before.codes)):
            return {}
        return {
            "density": about
            | {"changes": snapshot.shared((before.serial, now.serial), lambda: Array(now.codes - before.codes))}
        }


def _density_rate(rate: float) -> float:
    return min(_DENSITY_SHARE * rate + _DENSITY_BYTES, _MAX_DENSITY_SHARE * rate)


def _size(part: Any) -> int:
    """Bytes of its arrays."""
    if isinstance(part, dict | list):
        return sum(map(_size, part.values() if isinstance(part, dict) else part))
    return len(part.data) if isinstance(part, Array) else 0
