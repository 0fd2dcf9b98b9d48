"""Finds the box around one signal in the waterfall, as the eye would: the bright patch under a point."""

from typing import NamedTuple

import numpy as np

from ..core.rows import CODES_PER_DB, Rows
from ..core.waterfall import Waterfall
from .box import Box

_NOISE_PERCENTILE = 20  # of the columns' medians, which then is noise even in a busy band
_NOISE_ROWS = 200  # that the medians are taken over, at most
_MIN_SIGNAL = 13  # dB over the noise, of a signal's peak; in single spectra, one cell of noise in a million reaches it
_MIN_EDGE = 9  # dB over the noise, of a signal's other cells; one cell of noise in 250 reaches it
_DEPTH = 20  # dB under a signal's peak, at which its box ends; its skirts reach much further
_REACH = 0.006  # of the view: how far a click may miss, and how wide a gap may be within one signal


class _Cells(NamedTuple):
    """Rows of one tuning as one picture. A code is a level in steps of 1 / CODES_PER_DB dB, and 0 is no data."""

    codes: np.ndarray  # of the levels that are shown; int32, shape (rows, columns)
    starts: np.ndarray  # seconds, of each row
    stops: np.ndarray
    edges: np.ndarray  # Hz, of the columns; one more than those
    noise: float  # a code


def signal_at(waterfall: Waterfall, view: Box, time: float, frequency: float) -> Box | None:
    """The box around the signal at a point of the `view`. None if there is only noise, or nothing."""
    seconds, hertz = _reach(view)
    near = [group for group in waterfall.groups if group.start <= time + seconds and time - seconds <= group.stop]
    if not near:
        return None
    cells = _cells_like(near[-1], waterfall)
    is_near = _inside(cells, Box(time - seconds, time + seconds, frequency - hertz, frequency + hertz))
    return _box_of_strongest(cells, cells.codes * is_near, view)


def strongest_burst(waterfall: Waterfall, view: Box) -> Box | None:
    """The box around the strongest signal in view that comes and goes, or else around the strongest steady one."""
    if not waterfall.groups:
        return None
    cells = _cells_like(waterfall.groups[-1], waterfall)
    in_view = cells.codes * _inside(cells, view)
    is_burst = cells.codes > _column_medians(cells.codes) + _MIN_SIGNAL * CODES_PER_DB
    return _box_of_strongest(cells, in_view * is_burst, view) or _box_of_strongest(cells, in_view, view)


def tightened(waterfall: Waterfall, box: Box) -> Box:
    """A box with only the time in which its signal is on, by a waterfall of just that box's time."""
    if not waterfall.groups:
        return box
    cells = _cells_like(waterfall.groups[-1], waterfall)
    peaks = (cells.codes * _inside(cells, box)).max(axis=1)
    lowest = max(cells.noise + _MIN_SIGNAL * CODES_PER_DB, peaks.max() - _DEPTH * CODES_PER_DB)
    rows = np.flatnonzero(peaks >= lowest)
    if not len(rows):
        return box
    start, stop = _times_around(cells, rows)
    return box._replace(start=max(box.start, start), stop=min(box.stop, stop))


def _times_around(cells: _Cells, rows: np.ndarray) -> tuple[float, float]:
    """The seconds of those rows and of one more at each end, so that a box holds the signal's rise and fall."""
    first = max(0, rows.min() - 1)
    last = min(len(cells.starts) - 1, rows.max() + 1)
    return float(cells.starts[first]), float(cells.stops[last])


def _reach(view: Box) -> tuple[float, float]:
    """The seconds and the Hz that _REACH is of a view."""
    return _REACH * (view.stop - view.start), _REACH * (view.high - view.low)


def _cells_like(group: Rows, waterfall: Waterfall) -> _Cells:
    """The waterfall's rows that have the same header as this group."""
    header = group.header
    groups = [each for each in waterfall.groups if each.header == header]
    codes = np.concatenate([each.shown for each in groups]).astype(np.int32)
    medians = _column_medians(codes)
    analysed = medians[medians > 0]  # a sweep may not have visited every column
    return _Cells(
        codes,
        starts=np.concatenate([each.starts for each in groups]),
        stops=np.concatenate([each.stops for each in groups]),
        edges=header.low + header.column_width * np.arange(header.columns + 1),
        noise=float(np.percentile(analysed, _NOISE_PERCENTILE)) if len(analysed) else 0.0,
    )


def _column_medians(codes: np.ndarray) -> np.ndarray:
    stride = 1 + len(codes) // _NOISE_ROWS
    return np.asarray(np.median(codes[::stride], axis=0))


def _inside(cells: _Cells, box: Box) -> np.ndarray:
    """Whether each cell touches a box."""
    rows = (cells.stops > box.start) & (cells.starts < box.stop)
    columns = (cells.edges[1:] > box.low) & (cells.edges[:-1] < box.high)
    return np.asarray(rows[:, None] & columns)


def _box_of_strongest(cells: _Cells, candidates: np.ndarray, view: Box) -> Box | None:
    """The box of the patch that holds the highest of `candidates`, which are the codes with all others set to 0."""
    from scipy import ndimage  # here, since it is slow to import

    row, column = np.unravel_index(candidates.argmax(), candidates.shape)
    if candidates[row, column] < cells.noise + _MIN_SIGNAL * CODES_PER_DB:
        return None

    def lowest_for(peak: float) -> float:
        """The lowest code that belongs to a signal with that peak."""
        return max(cells.noise + _MIN_EDGE * CODES_PER_DB, peak - _DEPTH * CODES_PER_DB)

    # The cell may lie on a skirt, so go to the top of its hill in the same spectrum.
    spectrum = cells.codes[row]
    hills, _ = ndimage.label(spectrum >= lowest_for(spectrum[column]))
    column = np.where(hills == hills[column], spectrum, 0).argmax()
    is_bright = cells.codes >= lowest_for(spectrum[column])

    # Bright cells are widened until those of one signal touch, and the box is of those in the peak's patch.
    seconds, hertz = _reach(view)
    gap_rows = int(seconds / np.median(cells.stops - cells.starts))
    gap_columns = int(hertz / (cells.edges[1] - cells.edges[0]))
    bridged = ndimage.maximum_filter(is_bright, size=(gap_rows + 1, gap_columns + 1))
    patches, _ = ndimage.label(bridged, structure=np.ones((3, 3)))
    rows, columns = np.nonzero(is_bright & (patches == patches[row, column]))

    low = cells.edges[columns.min()]
    high = cells.edges[columns.max() + 1]
    return Box(*_times_around(cells, rows), float(low), float(high))
