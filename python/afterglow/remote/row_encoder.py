"""Chooses the rows that a viewer gets: new ones first, merged if they must be, and then those that it has merged."""

import math
from collections import deque
from typing import Any

from ..core.waterfall import Rows, Waterfall
from . import rows
from .snapshot import Snapshot

_MAX_CELLS = 2**20  # in one picture, so that other viewers do not wait for them


def _plain(waterfall: Waterfall, splices: list[rows.Splice], anew: bool, oldest: float = 0.0) -> dict[str, Any]:
    about = {"epoch": waterfall.epoch, "anew": anew, "start": waterfall.start, "stop": waterfall.stop}
    return {"rows": about | {"oldest": oldest, "splices": [splice.plain for splice in splices]}}


def all_rows(waterfall: Waterfall, most: float) -> dict[str, Any]:
    return _plain(waterfall, [rows.splice(list(waterfall.groups), -math.inf, math.inf, most)], anew=True)


class RowEncoder:
    def __init__(self, epoch: int, start: float) -> None:
        """The viewer has that waterfall's rows from before `start` seconds."""
        self._epoch, self._start = epoch, start
        self._last_row: tuple[float, float] | None = None  # the start and the end with which it was last sent
        self._merged: deque[tuple[float, float]] = deque()
        self._bytes_per_cell = 0.4
        self.credit = 0.0  # bytes; `changes` takes from it, and at least one row goes

    def changes(self, snapshot: Snapshot) -> dict[str, Any]:
        waterfall, splices = snapshot.update.waterfall, []
        if anew := waterfall.epoch != self._epoch:
            self._epoch, self._start, self._last_row = waterfall.epoch, 0.0, None
            self._merged.clear()
        if not waterfall.groups:
            return _plain(waterfall, [], anew) if anew else {}
        last = float(waterfall.groups[-1].times[-1])
        if is_running := self._start < last:
            splices.append(self._new(snapshot, self._start, last))
        # The unfinished row would be sent twice, so it waits while others keep coming.
        if not (is_running and self._last_row) and self._last_row != (last, waterfall.end):
            splices.append(self._new(snapshot, last, math.inf))
            self._last_row = last, waterfall.end
        self._start = last
        splices += self._refined(snapshot, is_idle=not splices)
        return _plain(waterfall, splices, anew, float(waterfall.groups[0].times[0])) if splices else {}

    @property
    def _affordable_cells(self) -> float:
        return min(self.credit / self._bytes_per_cell, _MAX_CELLS)

    def _new(self, snapshot: Snapshot, start: float, stop: float) -> rows.Splice:
        groups = snapshot.shared(("groups", start, stop), lambda: rows.newest(snapshot.update.waterfall, start, stop))
        share = self._affordable_cells / max(1, rows.count_cells(groups))
        most = max(1, int(share * sum(len(group.times) for group in groups))) if share < 1 else math.inf
        return self._splice(snapshot, groups, start, stop, most)

    def _refined(self, snapshot: Snapshot, is_idle: bool) -> list[rows.Splice]:
        """Newest first."""
        groups, merged = snapshot.update.waterfall.groups, self._merged
        while merged and merged[0][1] <= groups[0].times[0]:
            merged.popleft()
        if not merged or self.credit <= 0:
            return []
        start, stop = merged[-1]
        if (cells := rows.count_cells(rows.between(groups, start, stop))) > self._affordable_cells and not is_idle:
            return []
        reach = (stop - merged.pop()[0]) * self._affordable_cells / max(1, cells)  # seconds
        while merged and merged[-1][0] > stop - reach:
            start = merged.pop()[0]
        return [self._splice(snapshot, rows.between(groups, start, stop), start, stop, math.inf)]

    def _splice(self, snapshot: Snapshot, groups: list[Rows], start: float, stop: float, most: float) -> rows.Splice:
        splice = snapshot.shared(("rows", start, stop, most), lambda: rows.splice(groups, start, stop, most))
        self.credit -= splice.size
        self._bytes_per_cell = max(0.01, splice.size / splice.cells) if splice.cells else self._bytes_per_cell
        self._merged += splice.merged
        return splice
