"""The whole run in memory: the newest rows as they came, and older ones merged by their age."""

import bisect
import math
from typing import NamedTuple

from .rows import MAX_OVERHANG, Block, coarsened, count_rows, extent_of, joined, within

RECENT_ROWS = 16_000
_AGE_PER_CELL = 500 * (1 + MAX_OVERHANG)  # so that a merged row covers at most 1/500 of its age
_CHUNK_ROWS = 250
_CHUNK_CELLS = 64
_CLOCK_SECONDS = 0.01  # a smaller step of the clock is not remembered
_MAX_CLOCK_STEPS = 10_000


class _Chunk(NamedTuple):
    """Rows that age together."""

    blocks: list[Block]
    start: float  # seconds
    stop: float
    rows: int
    width: float  # seconds per cell; 0 while they are as they came

    @classmethod
    def of(cls, blocks: list[Block], width: float = 0.0) -> "_Chunk":
        return cls(blocks, *extent_of(blocks), count_rows(blocks), width)


class History:
    """One thread adds. Any may read, with no lock, since each change replaces one tuple."""

    def __init__(self, recent_rows: float = RECENT_ROWS) -> None:
        self._recent_rows = recent_rows
        # Then come the rows that fill no chunk yet. The last of them may be unfinished.
        self._rows: tuple[tuple[_Chunk, ...], tuple[Block, ...]] = (), ()
        self._loose_rows = 0
        self._clock: list[tuple[float, float]] = []  # from which time on, and the Unix time at signal time 0
        self.start = self.stop = 0.0  # seconds

    def add(self, block: Block) -> None:
        """If its first row is the unfinished one again, it takes that one's place."""
        chunks, loose = self._rows
        if not loose:
            self.start = float(block.starts[0])
        elif loose[-1].starts[-1] == block.starts[0]:
            loose, self._loose_rows = loose[:-1] + _all_but_last(loose[-1]), self._loose_rows - 1
        self._loose_rows += len(block.starts)
        if self._loose_rows > _CHUNK_ROWS:
            chunks = self._aged((*chunks, _Chunk.of(joined(loose + _all_but_last(block)))))
            loose, (block,), self._loose_rows = (), joined([block.part(slice(-1, None))]), 1
        self._rows, self.stop = (chunks, (*loose, block)), float(block.stops[-1])

    def blocks(self, start: float, stop: float, width: float = 0.0, detector: str = "") -> list[Block]:
        """The rows that touch that time."""
        chunks, loose = self._rows
        near = [block for chunk in chunks if chunk.start < stop and chunk.stop > start for block in chunk.blocks]
        return within(near + joined(loose), start, stop)

    def set_clock(self, time: float, utc_origin: float) -> None:
        if not self._clock or abs(utc_origin - self._clock[-1][1]) > _CLOCK_SECONDS:
            self._clock = [*self._clock[:: 1 + (len(self._clock) >= _MAX_CLOCK_STEPS)], (time, utc_origin)]

    def utc_origin(self, time: float) -> float | None:
        """The Unix time at signal time 0, as it stood at `time`."""
        clock = self._clock
        return clock[max(0, bisect.bisect_left(clock, (time,)) - 1)][1] if clock else None

    def _aged(self, chunks: tuple[_Chunk, ...]) -> tuple[_Chunk, ...]:
        """Cells are powers of two of a second, so that each lies whole in a coarser one."""
        now, newer_rows = chunks[-1].stop, sum(chunk.rows for chunk in chunks)
        aged: list[_Chunk] = []
        for chunk in chunks:
            newer_rows -= chunk.rows
            if (chunk.width or newer_rows >= self._recent_rows) and now > chunk.stop:
                width, blocks = 2.0 ** math.floor(math.log2((now - chunk.stop) / _AGE_PER_CELL)), chunk.blocks
                if aged and aged[-1].width == width and chunk.stop - aged[-1].start <= _CHUNK_CELLS * width:
                    blocks = aged.pop().blocks + blocks
                if blocks is not chunk.blocks or width != chunk.width:
                    chunk = _Chunk.of(coarsened(blocks, width), width)
            aged.append(chunk)
        return tuple(aged)


def _all_but_last(block: Block) -> tuple[Block, ...]:
    return (block.part(slice(-1)),) if len(block.starts) > 1 else ()
