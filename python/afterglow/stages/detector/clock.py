"""Turns lines into times. Lines count on through a gap in the stream, and seconds do not."""

import numpy as np

from ...core.batcher import Grid
from ...core.geometry import window_samples
from ...core.interval import Interval
from .tables import limited


class Clock:
    """The times of one interval. A line stands for the step of samples in the middle of its window."""

    def __init__(self, grid: Grid, step: int, interval: Interval, first: int, is_last: bool) -> None:
        """The interval begins at line `first` of the stream, and its lines are `step` samples apart."""
        self.first = first
        self.end = first + interval.filled
        self._grid = grid
        self._step = step
        self._numbers = interval.numbers[: interval.filled]
        self._is_last = is_last
        self._margin = (window_samples(grid.settings) - step) / 2  # samples of a window before its line's step

    def positions(self, lines: np.ndarray, side: int = 1) -> np.ndarray:
        """Returns the samples at which those lines begin. At a gap in the stream, `side` is 1 for after it, or -1."""
        index = limited(np.floor(lines - self.first + side / 4).astype(int), 0, len(self._numbers) - 1)
        windows = self._grid.sample + self._numbers[index] * self._grid.hop
        return np.asarray(windows + self._margin + (lines - self.first - index) * self._step)

    def start_times(self, lines: np.ndarray) -> np.ndarray:
        """Returns seconds. A signal in the stream's first line has been on from its first sample."""
        return self._seconds(self.positions(lines, 1) - np.where(lines <= 0, self._margin, 0))

    def stop_times(self, lines: np.ndarray) -> np.ndarray:
        is_at_end = self._is_last & (lines >= self.end)
        return self._seconds(self.positions(np.minimum(lines, self.end), -1) + np.where(is_at_end, self._margin, 0))

    def _seconds(self, positions: np.ndarray) -> np.ndarray:
        return np.asarray(self._grid.time + (positions - self._grid.sample) / self._grid.settings.sample_rate)
