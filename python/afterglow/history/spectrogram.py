"""Kept rows, laid onto equal slices of time and one frequency axis."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..core.checks import is_number, require
from ..core.pixels import map_to_pixels
from ..core.settings import column_count
from .rows import Band, Block, codes_of_mean, levels_of, power_of, sliced

SLICES = 1000  # of a picture's time; finer rows may be merged
MAX_COLUMNS = 2**14
MAX_CELLS = 2**26


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """Levels against time and frequency. docs/history.md has the details."""

    levels: np.ndarray = field(repr=False)  # dB, shape (rows, columns), oldest first
    times: np.ndarray = field(repr=False)  # seconds, of each row's start
    frequencies: np.ndarray = field(repr=False)  # Hz, of each column's centre
    seen: np.ndarray = field(repr=False)  # False, with the level at the floor, where nothing was analysed


def check_times(start: float, stop: float) -> None:
    require(is_number(start), "start", "a number of seconds", start)
    require(is_number(stop) and stop > start, "stop", f"a number of seconds after start, which is {start:g}", stop)


class Raster(NamedTuple):
    """The cells of a spectrogram."""

    edges: np.ndarray  # seconds, one more than there are rows
    low: float  # Hz, at the first column's lower edge
    step: float  # Hz per column
    columns: int
    detector: str

    @classmethod
    def of(
        cls, band: Band, start: float, stop: float, rows: int, low: float | None, high: float | None, detector: str
    ) -> "Raster":
        """With the columns of `band`, continued or cut to those from `low` to `high`. Raises ValueError."""
        check_times(start, stop)
        require(detector in ("peak", "average"), "detector", "'peak' or 'average'", detector)
        for name, value in (("low", low), ("high", high)):
            require(value is None or is_number(value), name, "None or a number of Hz", value)
        step = band.span / column_count(band.fft_size)
        low, high = band.low if low is None else low, band.low + band.span if high is None else high
        require(high > low, "high", f"above low, which is {low:.12g} Hz", high)
        first, last = (round((edge - band.low) / step - 0.5, 6) for edge in (low, high))
        first, last = (math.ceil(first), math.floor(last)) if last // 1 >= first else (round(first),) * 2
        merged = -(-(last + 1 - first) // MAX_COLUMNS)
        columns = -(-(last + 1 - first) // merged)
        is_whole = is_number(rows, 1, MAX_CELLS // columns) and rows % 1 == 0
        require(is_whole, "rows", f"a whole number from 1 to {MAX_CELLS // columns:,} at {columns:,} columns", rows)
        edges = np.linspace(float(start), float(stop), int(rows) + 1)
        return cls(edges, band.low + first * step, merged * step, columns, detector)

    @property
    def slice_seconds(self) -> float:
        return float(self.edges[-1] - self.edges[0]) / (len(self.edges) - 1)

    def codes(self, blocks: Iterable[Block]) -> np.ndarray:
        """Most slices lie in one block. Only the others need merging."""
        parts, count = list(self._parts(blocks)), len(self.edges) - 1
        is_shared = np.bincount(np.concatenate([np.empty(0, int), *(part[0] for part in parts)]), minlength=count) > 1
        places, codes = np.cumsum(is_shared) - 1, np.zeros((count, self.columns), np.uint16)
        peak = np.zeros((is_shared.sum(), self.columns), np.uint16)
        energy, total = np.zeros((2, len(peak) * (self.detector == "average"), self.columns), np.float32)
        for rows, columns, values, weights in parts:
            codes[rows, columns], shared = values, is_shared[rows]
            cells, values = (places[rows[shared]], columns), values[shared]
            if self.detector == "peak":
                peak[cells] = np.maximum(peak[cells], values)
            else:
                weights = (weights[shared] / self.slice_seconds).astype(np.float32)[:, None] * (values > 0)
                energy[cells] += weights * power_of(values)
                total[cells] += weights
        codes[is_shared] = peak if self.detector == "peak" else codes_of_mean(energy, total)
        return codes

    def spectrogram(self, codes: np.ndarray, level_offset: float) -> Spectrogram:
        frequencies = self.low + (np.arange(self.columns) + 0.5) * self.step
        return Spectrogram(levels_of(codes, level_offset), self.edges[:-1], frequencies, codes > 0)

    def _parts(self, blocks: Iterable[Block]) -> Iterable[tuple[np.ndarray, slice, np.ndarray, np.ndarray]]:
        """For each block the rows and columns that it touches, its codes there, and the weight of each row."""
        for block in blocks:
            band = block.band
            left, right = (round((edge - self.low) / self.step, 3) for edge in (band.low, band.low + band.span))
            if columns := map_to_pixels(block.peak.shape[1], left, max(right, left + 1e-3), self.columns, True):
                rows, part = sliced(block, self.edges[:-1], self.edges[1:], self.detector)
                yield rows, slice(int(columns.start), int(columns.stop)), columns.apply(part.peak, 1), part.weights
