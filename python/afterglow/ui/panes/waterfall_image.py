"""The waterfall's rows as pixels."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ...core.pixels import PixelMap, map_to_pixels
from ...core.rows import CODES_PER_DB, RowHeader, Rows, code_of_level, levels_of, merged_peaks
from ...core.waterfall import Waterfall
from ..qt import QImage, QPainter, pg
from ..viewport import Viewport

_MAX_SHADE = 255


class Cell(NamedTuple):
    """One column of one row."""

    level: float  # dB, with the offset that its row was measured with
    time: float  # seconds, at which that row starts
    level_offset: float


class WaterfallImage:
    """A ring of coloured lines of pixels, of which a frame changes only the newest.

    Line n shows the rows that start in the nth slice of signal time, merged by peak, and
    a row that lasts longer fills the lines up to the next row's.
    """

    def __init__(self, viewport: Viewport, width: int, height: int, start: float, epoch: int) -> None:
        self.made_for = viewport, width, height, start, epoch
        self._viewport = viewport
        self._origin = start
        no_data = np.uint32(viewport.theme.background.rgb())
        self._pixels = np.full((height, width), no_data, np.uint32)
        # Shade 0 is kept for where there is no row.
        self._colours = np.append(no_data, viewport.waterfall_colours[1:])
        codes_on_scale = max(1, round((viewport.top - viewport.bottom) * CODES_PER_DB))
        # The shade of each code, counted from the code at the bottom of the scale.
        self._shades = (np.arange(codes_on_scale + 1) * _MAX_SHADE // codes_on_scale).clip(1).astype(np.uint8)
        self._line_seconds = viewport.seconds / height
        self._drawn: Waterfall | None = None
        self._newest = 0  # line
        self._settled = -math.inf  # lines before this one will not change

    def catch_up(self, waterfall: Waterfall) -> None:
        """Draws the lines that have changed since the last call."""
        if not waterfall.groups or waterfall is self._drawn:
            return
        self._drawn = waterfall
        height, width = self._pixels.shape
        latest = waterfall.groups[-1]
        first_lines, last_lines = self._lines(latest.starts[-1:], latest.stops[-1:])
        self._newest = int(last_lines[0]) if waterfall.stop is None else height - 1
        first = int(max(self._settled, self._newest + 1 - height))
        self._settled = int(first_lines[0])  # the last row may be unfinished

        since = self._time_of(first)
        by_header: dict[RowHeader, list[Rows]] = {}
        for group in itertools.takewhile(lambda group: group.stop >= since, reversed(waterfall.groups)):
            by_header.setdefault(group.header, []).append(group)
        shades = np.zeros((self._newest + 1 - first, width), np.uint8)
        for groups in by_header.values():
            self._draw(groups[::-1], shades, first)
        for line, row in enumerate(shades, first):
            self._colours.take(row, out=self._pixels[-line % height], mode="clip")

    def paint(self, painter: QPainter) -> None:
        """Paints the image, with the newest line at the top."""
        image = pg.functions.ndarray_to_qimage(self._pixels, QImage.Format.Format_RGB32)
        top = -self._newest % len(self._pixels)
        painter.drawImage(0, -top, image)
        painter.drawImage(0, len(self._pixels) - top, image)

    def level_at(self, waterfall: Waterfall, line: int, column: int) -> Cell | None:
        """The strongest cell behind a pixel, `line` lines from the newest."""
        line = self._newest - line
        found = []
        for group in waterfall.groups:
            if group.start > self._time_of(line + 2) or group.stop < self._time_of(line):
                continue
            columns = self._columns(group.header)
            if not (columns and columns.start <= column < columns.stop):
                continue
            first_lines, last_lines = self._lines(group.starts, group.stops)
            behind = group.part((first_lines <= line) & (line <= last_lines))
            codes = behind.shown[:, columns.cells[:, column - int(columns.start)]].max(axis=1)
            offset = group.level_offset
            for level, start in zip(levels_of(codes).tolist(), behind.starts.tolist(), strict=True):
                found.append(Cell(level + offset, start, offset))
        return max(found, default=None)

    def _columns(self, header: RowHeader) -> PixelMap | None:
        width = self._pixels.shape[1]
        left, right = self._viewport.band(header.center, header.span, header.fft_size, width)
        return map_to_pixels(header.columns, left, right, width, True)

    def _lines(self, starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last line of each row, as whole floats."""
        firsts = np.floor((starts - self._origin) / self._line_seconds)
        return firsts, np.maximum(firsts, np.floor((stops - self._origin) / self._line_seconds) - 1)

    def _time_of(self, line: int) -> float:
        return self._origin + line * self._line_seconds

    def _draw(self, groups: list[Rows], shades: np.ndarray, first: int) -> None:
        """Raises `shades`, which begin at line `first`, to the rows of groups with one header."""
        header = groups[0].header
        columns = self._columns(header)
        if not columns:
            return
        starts = np.concatenate([group.starts for group in groups])
        stops = np.concatenate([group.stops for group in groups])
        first_lines, last_lines = self._lines(starts, stops)
        lines = np.arange(first, first + len(shades))
        first_rows = np.maximum.accumulate(last_lines).searchsorted(lines)
        end_rows = np.maximum.accumulate(first_lines).searchsorted(lines, "right")
        drawn = np.flatnonzero(first_rows < end_rows)

        codes = np.concatenate([group.shown for group in groups])
        peaks = merged_peaks(codes, first_rows[drawn], end_rows[drawn])
        bottom = code_of_level(self._viewport.bottom - header.level_offset)
        own_shades = self._shades.take(np.subtract(peaks, bottom, dtype=np.intp), mode="clip")
        pixels = drawn, slice(int(columns.start), int(columns.stop))
        shades[pixels] = np.maximum(shades[pixels], columns.apply(own_shades, 1))
