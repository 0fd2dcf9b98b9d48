"""Keeps a whole run's rows of levels in memory: the newest as they came, and older ones merged by their age.

New rows are *loose* until there are enough to seal into a *chunk*. As a chunk ages, time is cut into ever longer
*cells*, and the chunk's rows that start in one cell merge into one row.
"""

import bisect
import math
from collections.abc import Iterable
from typing import NamedTuple

from ..core.rows import Rows, count_rows, extent_of, joined, within
from .merging import MAX_OVERHANG, coarsened, narrowed, next_column_width

RECENT_ROWS = 16_000  # the newest rows, which stay unmerged if there is room
_AGE_PER_CELL = 500 * (1 + MAX_OVERHANG)  # so that a merged row covers at most 1/500 of its age
_CHUNK_ROWS = 250  # more loose rows than this are sealed into a chunk
_CHUNK_CELLS = 64  # neighbouring chunks with equal cells are joined, up to this many cells
_GROUP_BYTES = 1500  # of Python's objects around a group's arrays
_CLOCK_SECONDS = 0.01  # a smaller step of the clock is not remembered
_MAX_CLOCK_STEPS = 10_000

# Shares of the memory that the history may take:
_LOOSE_SHARE = 1 / 8  # for loose rows. They may keep as much again alive, in the arrays that they came in
_CHUNKS_SHARE = 3 / 4  # for all chunks
_RECENT_SHARE = 3 / 8  # for the chunks whose rows are still unmerged
_ROOMY_SHARE = 1 / 2  # while the chunks take less than this, merging that the limit had forced is relaxed again


class _Chunk(NamedTuple):
    """Rows that age together."""

    groups: list[Rows]
    start: float  # seconds
    stop: float
    rows: int
    size: int  # bytes
    cell_seconds: float  # 0 while the rows are as they came
    column_width: float  # Hz, at least

    @classmethod
    def of(cls, groups: list[Rows], cell_seconds: float = 0.0, column_width: float = 0.0) -> "_Chunk":
        corrections = {group.header.correction or b"" for group in groups}
        size = _bytes_of(groups) + sum(map(len, corrections))
        start, stop = extent_of(groups)
        return cls(groups, start, stop, count_rows(groups), size, cell_seconds, column_width)


class History:
    """The rows of one run in memory, within a limit of memory.

    Past the limit rows merge sooner. If even one row for each tuning takes too much, their columns merge too.
    One thread adds. Any may read, with no lock, since each change replaces one tuple.
    """

    def __init__(self, max_bytes: float = math.inf, recent_rows: float = RECENT_ROWS) -> None:
        self.start = 0.0  # seconds
        self.stop = 0.0
        self.is_real = False  # whether the rows come from real samples, and not complex ones
        self._max_bytes = max_bytes
        self._recent_rows = recent_rows
        self._age_per_cell = _AGE_PER_CELL  # a chunk's age over its cells' length; lowered to merge sooner
        self._column_width = 0.0  # Hz; the least width of a merged row's columns
        # The chunks, and the loose rows that fill none yet. The last of those may be unfinished.
        self._rows: tuple[tuple[_Chunk, ...], tuple[Rows, ...]] = (), ()
        self._loose_rows = 0
        self._loose_bytes = 0
        self._clock: list[tuple[float, float]] = []  # (signal time, the `utc_origin` from then on), oldest first

    def limit_to(self, max_bytes: float) -> None:
        is_lower = max_bytes < self._max_bytes
        self._max_bytes = max_bytes
        chunks, loose = self._rows
        if is_lower and loose:
            self._seal(chunks, loose)

    def add(self, group: Rows) -> None:
        """Appends rows. If the first starts when the last kept row does, it replaces that row, which was unfinished."""
        _, loose = self._rows
        if not loose:
            self.start = group.start
        self._append_in_pieces(group)
        self.stop = group.stop

    def groups(self, start: float, stop: float, width: float = 0.0, detector: str = "") -> list[Rows]:
        """The rows that touch that time. `width` and `detector` are for other stores of rows, and are ignored here."""
        chunks, loose = self._rows
        near = [group for chunk in chunks if chunk.start < stop and chunk.stop > start for group in chunk.groups]
        return within(near + joined(loose), start, stop)

    def set_clock(self, time: float, utc_origin: float) -> None:
        """Notes that from `time` on, signal time 0 is the Unix time `utc_origin`. A full list is thinned by half."""
        if self._clock and abs(utc_origin - self._clock[-1][1]) <= _CLOCK_SECONDS:
            return
        earlier = self._clock if len(self._clock) < _MAX_CLOCK_STEPS else [*self._clock[:-1:2], self._clock[-1]]
        self._clock = [*earlier, (time, utc_origin)]

    def utc_origin(self, time: float) -> float | None:
        """The Unix time at signal time 0, as it stood at `time`."""
        clock = self._clock
        if not clock:
            return None
        steps_before = bisect.bisect_left(clock, (time,))
        _, origin = clock[max(0, steps_before - 1)]
        return origin

    def _append_in_pieces(self, group: Rows) -> None:
        """Appends a large group in pieces. Rows merge a chunk at a time, so a chunk must be small beside the limit."""
        count = len(group)
        fitting = _LOOSE_SHARE * self._max_bytes / _row_bytes(group)
        if count <= max(1, fitting):
            self._append(group)
            return
        rows = max(1, int(fitting))
        for first in range(0, count, rows):
            self._append(group.part(slice(first, first + rows)).copy())

    def _append(self, group: Rows) -> None:
        chunks, loose = self._rows
        if loose and loose[-1].starts[-1] == group.start:
            finished = _all_but_last(loose[-1])
            self._loose_rows -= 1
            self._loose_bytes -= _bytes_of(loose[-1:]) - _bytes_of(finished)
            loose = loose[:-1] + finished
        self._loose_rows += len(group)
        self._loose_bytes += _bytes_of([group])
        if self._loose_rows > _CHUNK_ROWS or self._loose_bytes > _LOOSE_SHARE * self._max_bytes:
            self._seal(chunks, (*loose, group))
        else:
            self._rows = chunks, (*loose, group)

    def _seal(self, chunks: tuple[_Chunk, ...], loose: tuple[Rows, ...]) -> None:
        """Makes a chunk of the loose rows, but for the last, which may be unfinished."""
        finished = loose[:-1] + _all_but_last(loose[-1])
        if finished:
            chunks = (*chunks, _Chunk.of(joined(finished)))
        last = loose[-1].part(slice(-1, None)).copy()
        self._rows = self._fitted(chunks), (last,)
        self._loose_rows = 1
        self._loose_bytes = _bytes_of([last])

    def _fitted(self, chunks: tuple[_Chunk, ...]) -> tuple[_Chunk, ...]:
        """The chunks, merged by their age and then until they fit the limit. Rows merge first, and columns last."""
        if not chunks:
            return chunks
        chunks = self._aged(chunks)
        if _size_of(chunks) < _ROOMY_SHARE * self._max_bytes:
            self._column_width = 0.0
            self._age_per_cell = min(2 * self._age_per_cell, _AGE_PER_CELL)
        while _size_of(chunks) > _CHUNKS_SHARE * self._max_bytes:
            merged = [chunk for chunk in chunks if chunk.cell_seconds]
            if any(chunk.cell_seconds < _longest_cell(chunks) for chunk in merged):
                self._age_per_cell /= 2
            else:
                merged_groups = (group for chunk in merged for group in chunk.groups)
                column_width = next_column_width(merged_groups, self._column_width)
                if not column_width:
                    break
                self._column_width = column_width
            chunks = self._aged(chunks)
        return chunks

    def _aged(self, chunks: tuple[_Chunk, ...]) -> tuple[_Chunk, ...]:
        """The chunks, merged by their age. Cells are powers of two of a second, so each lies whole in a coarser one."""
        now = chunks[-1].stop
        longest = _longest_cell(chunks)
        newer_rows = sum(chunk.rows for chunk in chunks)
        bytes_from_here = _size_of(chunks)
        aged: list[_Chunk] = []
        for chunk in chunks:
            newer_rows -= chunk.rows
            is_old = newer_rows >= self._recent_rows or bytes_from_here > _RECENT_SHARE * self._max_bytes
            bytes_from_here -= chunk.size
            if not (is_old or chunk.cell_seconds):
                aged.append(chunk)
                continue
            # The newest chunk has no age, but a low limit may have it merge too. Its length stands in for its age.
            age = now - chunk.stop if now > chunk.stop else chunk.stop - chunk.start
            by_age = 2.0 ** math.floor(math.log2(age / self._age_per_cell))
            seconds = max(chunk.cell_seconds, min(by_age, longest))
            if aged and aged[-1].cell_seconds == seconds and chunk.stop - aged[-1].start <= _CHUNK_CELLS * seconds:
                chunk = self._merged(aged.pop().groups + chunk.groups, seconds)
            elif seconds > chunk.cell_seconds or self._column_width > chunk.column_width:
                chunk = self._merged(chunk.groups, seconds)
            aged.append(chunk)
        return tuple(aged)

    def _merged(self, groups: list[Rows], cell_seconds: float) -> _Chunk:
        merged = coarsened(narrowed(groups, self._column_width), cell_seconds)
        return _Chunk.of(merged, cell_seconds, self._column_width)


def _longest_cell(chunks: tuple[_Chunk, ...]) -> float:
    """The seconds of a cell that holds the whole run."""
    return float(2.0 ** math.ceil(math.log2(chunks[-1].stop)))


def _size_of(chunks: Iterable[_Chunk]) -> int:
    return sum(chunk.size for chunk in chunks)


def _row_bytes(group: Rows) -> int:
    """The bytes of a row: a 16-bit peak and mean for each column, and its start, stop and weight as float64."""
    return int(4 * group.peak.shape[1] + 24)


def _bytes_of(groups: Iterable[Rows]) -> int:
    return sum(_GROUP_BYTES + len(group) * _row_bytes(group) for group in groups)


def _all_but_last(group: Rows) -> tuple[Rows, ...]:
    return (group.part(slice(-1)),) if len(group) > 1 else ()
