"""The waterfall's rows. Rows never change once made, so every update shares all of them for free."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from .settings import FLOOR, column_count

# Each retune starts a row, so a fast scan would otherwise hold rows without limit.
MAX_ROWS = 4096

new_epoch = itertools.count(1).__next__
_DB_PER_E = np.float32(10 / np.log(10))


def to_dbfs(power: np.ndarray) -> np.ndarray:
    """Linear power as float32 dB, never under the floor. Of numpy's logarithms, only `log` is vectorised on AVX2."""
    levels = np.maximum(power, 1e-30, dtype=np.float32)
    return np.maximum(np.multiply(np.log(levels, out=levels), _DB_PER_E, out=levels), np.float32(FLOOR), out=levels)


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows that follow each other without a gap, all taken in one band."""

    levels: np.ndarray  # dBFS, float32, shape (rows, columns)
    times: np.ndarray  # each row's start in seconds
    duration: float  # seconds per row
    end: float  # seconds; where the last row stops, which is early while it is unfinished
    center: float  # Hz
    span: float  # Hz
    fft_size: int
    noise_bins: float  # the window's noise bandwidth
    level_offset: float = 0.0  # dB; the one that they were measured with, which whoever shows `levels` adds

    def resampled(self, fft_size: int) -> np.ndarray:
        """The levels with the columns of another FFT size. Each old column goes to the nearest new one, by peak."""
        old, new = column_count(self.fft_size), column_count(fft_size)
        if old == new:
            return self.levels
        if old < new:
            return self.levels[:, _nearest_columns(fft_size, self.fft_size)]
        firsts = np.searchsorted(_nearest_columns(self.fft_size, fft_size), np.arange(new))
        return np.maximum.reduceat(self.levels, firsts.clip(0, old - 1), axis=1)


def _nearest_columns(fft_size: int, other_size: int) -> np.ndarray:
    """For each column of one size, the column of the other size that its centre falls in."""
    columns, others = column_count(fft_size), column_count(other_size)
    places = (np.arange(columns) + 0.5) / columns - 0.5 / fft_size + 0.5 / other_size
    return (places * others).astype(int).clip(0, others - 1)


@dataclass(frozen=True, eq=False)
class Waterfall:
    """All rows of the last `waterfall_span` seconds, oldest first."""

    groups: tuple[Rows, ...] = ()
    rows: int = 0  # in all groups
    start: float = 0.0  # seconds, at the last reset
    epoch: int = 0  # changes whenever rows are replaced, as by a reset
    stop: float | None = None  # seconds; given for a stretch of the past, which may end in a gap

    @property
    def end(self) -> float:
        """Seconds at the newest edge."""
        return self.stop if self.stop is not None else self.groups[-1].end if self.groups else 0.0

    def extended(self, rows: Rows, span: float) -> "Waterfall":
        """With `rows` appended. If their first is the unfinished row again, it takes that one's place."""
        groups, count = self.groups, self.rows + len(rows.times)
        if groups and (last := groups[-1]).times[-1] == rows.times[0]:
            finished = replace(last, levels=last.levels[:-1], times=last.times[:-1], end=float(last.times[-1]))
            groups, count = groups[:-1] + (finished,) * (len(last.times) > 1), count - 1
        return Waterfall((*groups, rows), count, self.start, self.epoch).trimmed(span)

    def before(self, time: float) -> "Waterfall":
        """Without the groups that end later, and as a new picture."""
        groups = tuple(group for group in self.groups if group.end <= time)
        return Waterfall(groups, sum(len(group.times) for group in groups), self.start, new_epoch())

    def trimmed(self, span: float) -> "Waterfall":
        """Without the rows that start `span` seconds or more before the newest."""
        if not self.groups:
            return self
        newest = self.groups[-1]
        # Half a row of slack, so that rounding never decides whether a row stays.
        oldest = newest.times[-1] - max(0.0, span - newest.duration / 2)
        groups, excess = self.groups, self.rows - MAX_ROWS
        first = 0  # group
        while excess >= len(groups[first].times) or groups[first].times[-1] < oldest:
            excess -= len(groups[first].times)
            first += 1
        cut = max(excess, int((kept := groups[first]).times.searchsorted(oldest)))
        kept = replace(kept, levels=kept.levels[cut:], times=kept.times[cut:]) if cut else kept
        gone = sum(len(group.times) for group in groups[:first]) + cut
        return Waterfall((kept, *groups[first + 1 :]), self.rows - gone, self.start, self.epoch)
