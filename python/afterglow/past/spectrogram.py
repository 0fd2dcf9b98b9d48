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
from ..core.rows import RowHeader, Rows, levels_of, power_of, sliced
from ..core.settings import Settings

SLICES = 1000  # of a picture's time; finer rows may be merged
MAX_COLUMNS = 2**14
MAX_CELLS = 2**26

_EVERYTHING = -math.inf, math.inf  # Hz
_CELLS_AT_ONCE = 2**18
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
        columns = slice(int(column_map.start), int(column_map.stop))

        first = max(0, int(raster.edges.searchsorted(group.start)) - 1)
        end = min(len(raster.edges) - 1, int(raster.edges.searchsorted(group.stops.max())))
        at_once = _CELLS_AT_ONCE // max(group.peak.shape[1], columns.stop - columns.start, _SLICE_CELLS)
        for start in range(first, end, at_once):
            slices = np.arange(start, min(end, start + at_once))
            if wanted is not None:
                slices = slices[wanted[slices]]
            touched, rows = sliced(group, raster.edges[slices], raster.edges[slices + 1], raster.detector)
            if len(touched):
                cells = _as_index(slices[touched]), columns
                self._add_codes(cells, column_map.apply(rows.peak, 1), rows.weights, header.level_offset)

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

    def _add_codes(
        self, cells: tuple[slice | np.ndarray, slice], codes: np.ndarray, seconds: np.ndarray, level_offset: float
    ) -> None:
        has_holes = not codes.all()
        if self._raster.detector == "peak":
            levels = levels_of(codes, level_offset)
            if has_holes:
                levels[codes == 0] = -np.inf
            self._peak[cells] = np.maximum(self._peak[cells], levels, out=levels)
        else:
            weights = (seconds / self._raster.slice_seconds)[:, None]
            self._energy[cells] += power_of(codes) * (weights * 10 ** (level_offset / 10))
            self._weights[cells] += np.where(codes > 0, weights, 0) if has_holes else weights


def _cropped(group: Rows, column_map: PixelMap) -> tuple[Rows, PixelMap]:
    """The group without the columns that the map leaves out, and the map for that."""
    first = int(column_map.cells[0, 0])
    end = int(column_map.cells[-1, -1]) + 1
    unmerged = slice(0, end - first) if column_map.unmerged else None
    group = replace(group, peak=group.peak[:, first:end], mean=group.mean[:, first:end])
    return group, replace(column_map, cells=column_map.cells - first, unmerged=unmerged)


def _as_index(rising: np.ndarray) -> slice | np.ndarray:
    """A slice where that is the same, since numpy then copies nothing."""
    is_unbroken = rising[-1] - rising[0] == len(rising) - 1
    return slice(rising[0], rising[-1] + 1) if is_unbroken else rising
