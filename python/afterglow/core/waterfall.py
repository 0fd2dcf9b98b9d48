"""The waterfall: the newest rows. Rows never change once made, so every update and the history share them for free."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from .geometry import FLOOR, column_count
from .rows import Rows, count_rows, levels_of
from .rows import read_only as read_only

# Each retune starts a row, so a fast scan would otherwise hold rows without limit.
MAX_ROWS = 4096

new_epoch = itertools.count(1).__next__
_DB_PER_E = np.float32(10 / np.log(10))


def to_dbfs(power: np.ndarray) -> np.ndarray:
    """Linear power as float32 dB, never under the floor. Of numpy's logarithms, only `log` is vectorised on AVX2."""
    levels = np.maximum(power, 1e-30, dtype=np.float32)
    np.log(levels, out=levels)
    levels *= _DB_PER_E
    return np.maximum(levels, np.float32(FLOOR), out=levels)


@dataclass(frozen=True, eq=False)
class Waterfall:
    """All rows of the last `waterfall_span` seconds, oldest first. Within a group each row lasts until the next."""

    groups: tuple[Rows, ...] = ()
    rows: int = 0  # in all groups
    start: float = 0.0  # seconds, at the last reset
    epoch: int = 0  # changes whenever rows are replaced, as by a reset
    stop: float | None = None  # seconds; given for a stretch of the past, which may end in a gap
    row_seconds: float = 0.0  # that the newest row lasts once it is finished

    @property
    def end(self) -> float:
        """Seconds at the newest edge."""
        if self.stop is not None:
            return self.stop
        return self.groups[-1].stop if self.groups else 0.0

    def levels(self, fft_size: int) -> np.ndarray:
        """The rows in dB, each with its own offset, on the columns of that FFT size."""
        no_rows = np.empty((0, column_count(fft_size)), np.float32)
        levels = [levels_of(_resampled(group, fft_size), group.level_offset) for group in self.groups]
        return np.concatenate([no_rows, *levels])

    def extended(self, rows: Rows, row_seconds: float, span: float) -> "Waterfall":
        """The waterfall with `rows` appended. If their first is the unfinished row again, it takes that one's place."""
        groups = self.groups
        count = self.rows + len(rows)
        if groups and groups[-1].starts[-1] == rows.start:
            last = groups[-1]
            groups = (*groups[:-1], last.part(slice(-1))) if len(last) > 1 else groups[:-1]
            count -= 1
        return Waterfall((*groups, rows), count, self.start, self.epoch, None, row_seconds).trimmed(span)

    def before(self, time: float) -> "Waterfall":
        """A new picture, without the groups that end later."""
        groups = tuple(group for group in self.groups if group.stop <= time)
        return replace(self, groups=groups, rows=count_rows(groups), epoch=new_epoch())

    def trimmed(self, span: float) -> "Waterfall":
        """The waterfall without the rows that start `span` seconds or more before the newest."""
        groups = self.groups
        if not groups:
            return self
        # Half a row of slack, so that rounding never decides whether a row stays.
        oldest = groups[-1].starts[-1] - max(0.0, span - self.row_seconds / 2)
        count = self.rows
        first = 0  # group
        while count - len(groups[first]) >= MAX_ROWS or groups[first].starts[-1] < oldest:
            count -= len(groups[first])
            first += 1
        kept = groups[first]
        dropped = max(count - MAX_ROWS, int(kept.starts.searchsorted(oldest)))
        if not (first or dropped):
            return self
        if dropped:
            is_mostly_dropped = dropped > len(kept) // 2
            kept = kept.part(slice(dropped, None))
            if is_mostly_dropped:  # a slice would keep all of them alive
                kept = kept.copy()
        return Waterfall((kept, *groups[first + 1 :]), count - dropped, self.start, self.epoch, None, self.row_seconds)


def _resampled(rows: Rows, fft_size: int) -> np.ndarray:
    """The shown codes with the columns of another FFT size. Each old column goes to the nearest new one, by peak."""
    old = rows.header.columns
    new = column_count(fft_size)
    if old == new:
        return rows.shown
    if old < new:
        return rows.shown[:, _nearest_columns(fft_size, rows.header.fft_size)]
    firsts = np.searchsorted(_nearest_columns(rows.header.fft_size, fft_size), np.arange(new))
    return np.maximum.reduceat(rows.shown, firsts.clip(0, old - 1), axis=1)


def _nearest_columns(fft_size: int, other_size: int) -> np.ndarray:
    """Maps each column of one size to the column of the other size that its centre falls in."""
    columns = column_count(fft_size)
    others = column_count(other_size)
    places = (np.arange(columns) + 0.5) / columns - 0.5 / fft_size + 0.5 / other_size
    return (places * others).astype(int).clip(0, others - 1)
