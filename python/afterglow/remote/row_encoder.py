"""Chooses the rows that a viewer gets: new ones first, merged if they must be, and then those that it has merged."""

import math
from collections import deque
from typing import Any

from ..core.rows import Rows, count_rows
from ..core.waterfall import Waterfall
from . import rows
from .snapshot import Snapshot

_MAX_CELLS = 2**20  # in one picture, so that other viewers do not wait for them
_BYTES_PER_CELL = 0.4  # of noise, until a splice has told better
_MIN_BYTES_PER_CELL = 0.01  # silence takes less, which says nothing about the next rows


def _plain(waterfall: Waterfall, splices: list[rows.Splice], anew: bool, oldest: float = 0.0) -> dict[str, Any]:
    about = {"epoch": waterfall.epoch, "anew": anew, "start": waterfall.start, "stop": waterfall.stop}
    return {"rows": about | {"oldest": oldest, "splices": [splice.plain for splice in splices]}}


def all_rows(waterfall: Waterfall, max_rows: float) -> dict[str, Any]:
    """A picture's field for a whole waterfall, merged to about `max_rows`."""
    return _plain(waterfall, [rows.splice(list(waterfall.groups), -math.inf, math.inf, max_rows)], anew=True)


class RowEncoder:
    """Remembers which rows one viewer has, and which of them only merged."""

    def __init__(self, epoch: int, start: float) -> None:
        """The viewer has that waterfall's rows from before `start` seconds."""
        self._epoch = epoch
        self._start = start
        self._last_row: tuple[float, float] | None = None  # the start and the stop with which it was last sent
        self._merged: deque[tuple[float, float]] = deque()  # seconds, oldest first
        self._bytes_per_cell = _BYTES_PER_CELL
        self.credit = 0.0  # bytes; `changes` takes from it, and at least one row goes

    def changes(self, snapshot: Snapshot) -> dict[str, Any]:
        """The next picture's field for the rows, if it needs one."""
        waterfall = snapshot.update.waterfall
        anew = waterfall.epoch != self._epoch
        if anew:
            self._epoch = waterfall.epoch
            self._start = 0.0
            self._last_row = None
            self._merged.clear()
        if not waterfall.groups:
            return _plain(waterfall, [], anew) if anew else {}

        splices = []
        last_start = float(waterfall.groups[-1].starts[-1])
        has_finished_rows = self._start < last_start
        if has_finished_rows:
            splices.append(self._new(snapshot, self._start, last_start))
        # The unfinished row would be sent twice, so it waits while others keep coming.
        is_waiting = has_finished_rows and self._last_row is not None
        last_row = last_start, waterfall.end
        if not is_waiting and last_row != self._last_row:
            splices.append(self._new(snapshot, last_start, math.inf))
            self._last_row = last_row
        self._start = last_start
        splices += self._refined(snapshot, is_idle=not splices)
        return _plain(waterfall, splices, anew, waterfall.groups[0].start) if splices else {}

    @property
    def _affordable_cells(self) -> float:
        return min(self.credit / self._bytes_per_cell, _MAX_CELLS)

    def _new(self, snapshot: Snapshot, start: float, stop: float) -> rows.Splice:
        groups = snapshot.shared(("groups", start, stop), lambda: rows.newest(snapshot.update.waterfall, start, stop))
        share = self._affordable_cells / max(1, rows.count_cells(groups))
        max_rows = max(1, int(share * count_rows(groups))) if share < 1 else math.inf
        return self._splice(snapshot, groups, start, stop, max_rows)

    def _refined(self, snapshot: Snapshot, is_idle: bool) -> list[rows.Splice]:
        """A splice that undoes the newest merges, as far as the credit goes, or none."""
        groups = snapshot.update.waterfall.groups
        merged = self._merged
        while merged and merged[0][1] <= groups[0].start:
            merged.popleft()
        if not merged or self.credit <= 0:
            return []
        start, stop = merged[-1]
        cells = rows.count_cells(rows.between(groups, start, stop))
        if cells > self._affordable_cells and not is_idle:
            return []
        merged.pop()
        affordable_seconds = (stop - start) * self._affordable_cells / max(1, cells)
        while merged and merged[-1][0] > stop - affordable_seconds:
            start, _ = merged.pop()
        return [self._splice(snapshot, rows.between(groups, start, stop), start, stop, math.inf)]

    def _splice(
        self, snapshot: Snapshot, groups: list[Rows], start: float, stop: float, max_rows: float
    ) -> rows.Splice:
        splice = snapshot.shared(("rows", start, stop, max_rows), lambda: rows.splice(groups, start, stop, max_rows))
        self.credit -= splice.size
        if splice.cells:
            self._bytes_per_cell = max(_MIN_BYTES_PER_CELL, splice.size / splice.cells)
        self._merged += splice.merged
        return splice
