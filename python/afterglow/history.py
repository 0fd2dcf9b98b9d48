"""The waterfall's rows. Rows never change once made, so every frame shares the whole history for free."""

from dataclasses import dataclass, field, replace

import numpy as np

from .settings import column_count

# Each retune starts a row, so a fast scan would otherwise hold rows without limit.
MOST_ROWS = 4096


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

    def since(self, first: int) -> "Rows":
        return replace(self, levels=self.levels[first:], times=self.times[first:])

    def without_last(self) -> "Rows":
        return replace(self, levels=self.levels[:-1], times=self.times[:-1], end=float(self.times[-1]))

    def resampled(self, fft_size: int) -> np.ndarray:
        """The levels with the columns of another FFT size. Each old column goes to the nearest new one, by peak."""
        old, new = column_count(self.fft_size), column_count(fft_size)
        if old == new:
            return self.levels
        if old < new:
            return self.levels[:, _nearest_columns(fft_size, self.fft_size)]
        firsts = np.searchsorted(_nearest_columns(self.fft_size, fft_size), np.arange(new))
        return np.maximum.reduceat(self.levels, firsts, axis=1)


def _nearest_columns(fft_size: int, other_size: int) -> np.ndarray:
    """For each column of one size, the column of the other size that its centre falls in."""
    columns, others = column_count(fft_size), column_count(other_size)
    places = (np.arange(columns) + 0.5) / columns - 0.5 / fft_size + 0.5 / other_size
    return np.minimum((places * others).astype(int), others - 1)


@dataclass(frozen=True, eq=False)
class Lineage:
    """The same object from one reset to the next."""

    start: float = 0.0  # seconds


@dataclass(frozen=True, eq=False)
class History:
    """All rows of the last `waterfall_span` seconds, oldest first."""

    runs: tuple[Rows, ...] = ()
    rows: int = 0  # in all runs
    lineage: Lineage = field(default_factory=Lineage)

    def extended(self, rows: Rows, span: float) -> "History":
        """With `rows` appended. If their first is the unfinished row again, it takes that one's place."""
        runs, count = self.runs, self.rows + len(rows.times)
        if runs and runs[-1].times[-1] == rows.times[0]:
            runs = runs[:-1] + ((runs[-1].without_last(),) if len(runs[-1].times) > 1 else ())
            count -= 1
        return History((*runs, rows), count, self.lineage).trimmed(span)

    def trimmed(self, span: float) -> "History":
        """Without the rows that start `span` seconds or more before the newest."""
        if not self.runs:
            return self
        newest = self.runs[-1]
        # Half a row of slack, so that rounding never decides whether a row stays.
        oldest = newest.times[-1] - max(0.0, span - newest.duration / 2)
        runs, excess = self.runs, self.rows - MOST_ROWS
        first = 0  # run
        while excess >= len(runs[first].times) or runs[first].times[-1] < oldest:
            excess -= len(runs[first].times)
            first += 1
        cut = max(excess, int(runs[first].times.searchsorted(oldest)))
        kept = runs[first].since(cut) if cut else runs[first]
        gone = sum(len(run.times) for run in runs[:first]) + cut
        return History((kept, *runs[first + 1 :]), self.rows - gone, self.lineage)
