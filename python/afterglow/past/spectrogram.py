"""Kept rows, laid onto equal slices of time and one frequency axis."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..core.checks import is_number, require
from ..core.geometry import FLOOR, level_unit
from ..core.measurable import plotted_range
from ..core.pixels import PixelMap, map_to_pixels
from ..core.rounding import divide_up
from ..core.rows import CELLS_IN_CACHE, RowHeader, Rows, levels_of, merged_peaks, power_of, sliced
from ..core.settings import Settings

SLICES = 1000  # of a picture's time; finer rows may be merged
MAX_COLUMNS = 2**14
MAX_CELLS = 2**26

_EVERYTHING = -math.inf, math.inf  # Hz
_SLICE_CELLS = 32  # the times and weights of a slice take about as much memory as so many cells


class Plotted(NamedTuple):
    """What a spectrogram's plot shows."""

    frequencies: tuple[float, float]  # Hz: without what lies outside a band, or the images of real samples
    unit: str  # of the levels


_ALL_IN_DB = Plotted(_EVERYTHING, "dB")


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """Levels against time and frequency. docs/reference/python.md has the details."""

    levels: np.ndarray = field(repr=False)  # dB, shape (rows, columns), oldest first
    times: np.ndarray = field(repr=False)  # seconds, of each row's start
    frequencies: np.ndarray = field(repr=False)  # Hz, of each column's centre
    seen: np.ndarray = field(repr=False)  # False, with the level at the floor, where nothing was analysed
    _stop: float = field(repr=False)  # seconds, of the last row's end
    _column_width: float = field(repr=False)  # Hz
    _plotted: Plotted = field(repr=False)

    def plot(self, ax: Any = None, *, emissions: Iterable[Any] | None = None) -> Any:
        """Draws the levels, and a box around each emission, on `ax` or a new figure. Returns Matplotlib's axes."""
        from ..plot.spectrogram import plot_spectrogram

        half_column = self._column_width / 2
        return plot_spectrogram(
            self.levels,
            self.seen,
            times=(self.times[0], self._stop),
            frequencies=(self.frequencies[0] - half_column, self.frequencies[-1] + half_column),
            shown=self._plotted.frequencies,
            unit=self._plotted.unit,
            emissions=emissions,
            ax=ax,
        )


def check_times(start: float, stop: float) -> None:
    require(is_number(start), "start", "a number of seconds", start)
    require(is_number(stop) and stop > start, "stop", f"a number of seconds after start, which is {start:g}", stop)


def check_edges(low: float | None, high: float | None) -> None:
    require(low is None or is_number(low), "low", "None or a number of Hz", low)
    require(high is None or is_number(high), "high", "None or a number of Hz", high)


def plotted_of(settings: Settings, is_real: bool, low: float | None, high: float | None) -> Plotted:
    """What the plot of a spectrogram with these settings shows. That is every column if an edge was asked for."""
    frequencies = plotted_range(settings, is_real) if low is None and high is None else _EVERYTHING
    return Plotted(frequencies, level_unit(settings))


class Raster(NamedTuple):
    """The cells of a spectrogram."""

    edges: np.ndarray  # seconds, one more than there are rows
    low: float  # Hz, at the first column's lower edge
    step: float  # Hz per column
    columns: int
    detector: str

    @classmethod
    def of(
        cls,
        header: RowHeader,
        start: float,
        stop: float,
        rows: int,
        low: float | None,
        high: float | None,
        detector: str,
    ) -> "Raster":
        """A raster with the header's columns, continued or cut to those from `low` to `high`. Raises ValueError."""
        check_times(start, stop)
        require(detector in ("peak", "average"), "detector", "'peak' or 'average'", detector)
        check_edges(low, high)
        step = header.column_width
        low = header.low if low is None else low
        high = header.low + header.span if high is None else high
        require(high > low, "high", f"above low, which is {low:.12g} Hz", high)

        # The columns whose centres lie between the edges, or else the nearest one.
        lowest = round((low - header.low) / step - 0.5, 6)
        highest = round((high - header.low) / step - 0.5, 6)
        first = math.ceil(lowest)
        count = math.floor(highest) + 1 - first
        if count < 1:
            first = round(lowest)
            count = 1
        merged = divide_up(count, MAX_COLUMNS)
        columns = divide_up(count, merged)

        is_whole = is_number(rows, 1, MAX_CELLS // columns) and rows % 1 == 0
        require(is_whole, "rows", f"a whole number from 1 to {MAX_CELLS // columns:,} at {columns:,} columns", rows)
        edges = np.linspace(float(start), float(stop), int(rows) + 1)
        return cls(edges, header.low + first * step, merged * step, columns, detector)

    @property
    def slice_seconds(self) -> float:
        return float(self.edges[-1] - self.edges[0]) / (len(self.edges) - 1)


class Canvas:
    """A raster that is being filled with rows. It works a piece at a time, so its memory follows the answer's size."""

    def __init__(self, raster: Raster) -> None:
        self._raster = raster
        shape = len(raster.edges) - 1, raster.columns
        if raster.detector == "peak":
            self._peak = np.full(shape, -np.inf, np.float32)  # dB
        else:
            self._energy = np.zeros(shape)  # power times weight; float32 could not hold every level offset
            self._weights = np.zeros(shape, np.float32)

    def add(self, group: Rows, wanted: np.ndarray | None = None) -> None:
        """Adds a group's rows to the slices that they touch, or to those of them that the booleans `wanted` mark."""
        raster = self._raster
        header = group.header
        left = round((header.low - raster.low) / raster.step, 3)
        right = max(round((header.low + header.span - raster.low) / raster.step, 3), left + 1e-3)
        column_map = map_to_pixels(group.peak.shape[1], left, right, raster.columns, per_pixel=True)
        if not column_map:
            return
        group, column_map = _cropped(group, column_map)

        first = max(0, int(raster.edges.searchsorted(group.start)) - 1)
        end = min(len(raster.edges) - 1, int(raster.edges.searchsorted(group.stops.max())))
        at_once = CELLS_IN_CACHE // max(group.peak.shape[1], int(column_map.stop - column_map.start), _SLICE_CELLS)
        for start in range(first, end, at_once):
            slices = np.arange(start, min(end, start + at_once))
            if wanted is not None:
                slices = slices[wanted[slices]]
            if raster.detector == "peak":
                self._add_peaks(group, slices, column_map)
            else:
                self._add_means(group, slices, column_map)

    def spectrogram(self, level_offset: float, plotted: Plotted = _ALL_IN_DB) -> Spectrogram:
        """The result, after which the canvas is spent. `level_offset` gives the floor of cells that were not seen."""
        raster = self._raster
        if raster.detector == "peak":
            levels = self._peak
            seen = levels > -np.inf
        else:
            seen = self._weights > 0
            levels = self._weights  # whose memory they take over
            with np.errstate(divide="ignore", invalid="ignore"):
                self._energy /= self._weights
                np.multiply(np.log(self._energy, out=self._energy), 10 / math.log(10), out=levels)
        if not seen.all():
            levels[~seen] = FLOOR + level_offset
        frequencies = raster.low + (np.arange(raster.columns) + 0.5) * raster.step
        stop = float(raster.edges[-1])
        return Spectrogram(levels, raster.edges[:-1], frequencies, seen, stop, raster.step, plotted)

    def _add_peaks(self, group: Rows, slices: np.ndarray, column_map: PixelMap) -> None:
        edges = self._raster.edges
        firsts, ends = group.touching(edges[slices], edges[slices + 1])
        is_touched = firsts < ends
        if not is_touched.any():
            return
        codes = column_map.apply(merged_peaks(group.peak, firsts[is_touched], ends[is_touched]), 1)
        levels = levels_of(codes, group.level_offset)
        if not codes.min():
            levels[codes == 0] = -np.inf
        cells = _cells_of(slices[is_touched], column_map)
        self._peak[cells] = np.maximum(self._peak[cells], levels, out=levels)

    def _add_means(self, group: Rows, slices: np.ndarray, column_map: PixelMap) -> None:
        edges = self._raster.edges
        touched, rows = sliced(group, edges[slices], edges[slices + 1], "average")
        if not len(touched):
            return
        codes = column_map.apply(rows.mean, 1)
        weights = (rows.weights / self._raster.slice_seconds)[:, None]
        cells = _cells_of(slices[touched], column_map)
        self._energy[cells] += power_of(codes) * (weights * 10 ** (group.level_offset / 10))
        self._weights[cells] += weights if codes.min() else np.where(codes > 0, weights, 0)


def _cropped(group: Rows, column_map: PixelMap) -> tuple[Rows, PixelMap]:
    """The group without the columns that the map leaves out, and the map for that."""
    first = int(column_map.cells[0, 0])
    end = int(column_map.cells[-1, -1]) + 1
    if end - first == group.peak.shape[1]:
        return group, column_map
    unmerged = slice(0, end - first) if column_map.unmerged else None
    group = replace(group, peak=group.peak[:, first:end], mean=group.mean[:, first:end])
    return group, replace(column_map, cells=column_map.cells - first, unmerged=unmerged)


def _cells_of(slices: np.ndarray, column_map: PixelMap) -> tuple[slice | np.ndarray, slice]:
    """The index of the raster's cells in those rising slices of time and the map's columns."""
    columns = slice(int(column_map.start), int(column_map.stop))
    is_unbroken = slices[-1] - slices[0] == len(slices) - 1
    if is_unbroken:  # numpy then copies nothing
        return slice(slices[0], slices[-1] + 1), columns
    return slices, columns
