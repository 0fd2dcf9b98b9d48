"""The waterfall's rows as pixels."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ...core.pixels import PixelMap, map_to_pixels
from ...core.rows import CODES_PER_DB, RowHeader, Rows, code_of_level, levels_of
from ...core.waterfall import Waterfall
from ..qt import QPainter, image_of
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
    a row that lasts longer fills the lines up to the next row's. It is stored at -n modulo the height.
    """

    def __init__(self, viewport: Viewport, width: int, height: int, start: float, epoch: int) -> None:
        self.made_for = viewport, width, height, start, epoch
        self._viewport = viewport
        self._origin = start
        no_data = np.uint32(viewport.theme.background.rgb())
        self._pixels = np.full((height, width), no_data, np.uint32)
        self._image = image_of(self._pixels)
        self._mapped_header: RowHeader | None = None
        self._column_map: PixelMap | None = None  # of that header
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
        first_line, last_line = self._lines(float(latest.starts[-1]), latest.stop)
        self._newest = last_line if waterfall.stop is None else height - 1  # a stretch of the past fills the image
        first = int(max(self._settled, self._newest + 1 - height))
        self._settled = first_line  # the last row may be unfinished

        since = self._time_of(first)
        by_header: dict[RowHeader, list[Rows]] = {}
        for group in itertools.takewhile(lambda group: group.stop >= since, reversed(waterfall.groups)):
            by_header.setdefault(group.header, []).append(group)
        shades = np.zeros((self._newest + 1 - first, width), np.uint8)
        for header, groups in by_header.items():
            self._draw(header, groups, shades, first)
        for line, row in enumerate(shades, first):
            self._colours.take(row, out=self._pixels[-line % height], mode="clip")

    def paint(self, painter: QPainter) -> None:
        """Paints the image, with the newest line at the top."""
        top = -self._newest % len(self._pixels)
        painter.drawImage(0, -top, self._image)
        painter.drawImage(0, len(self._pixels) - top, self._image)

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
            spans = map(self._lines, group.starts.tolist(), group.stops.tolist())
            behind = group.part(np.array([first <= line <= last for first, last in spans]))
            codes = behind.shown[:, columns.cells[:, column - int(columns.start)]].max(axis=1)
            offset = group.level_offset
            for level, start in zip(levels_of(codes).tolist(), behind.starts.tolist(), strict=True):
                found.append(Cell(level + offset, start, offset))
        return max(found, default=None)

    def _columns(self, header: RowHeader) -> PixelMap | None:
        if header != self._mapped_header:
            width = self._pixels.shape[1]
            left, right = self._viewport.band(header.center, header.span, header.fft_size, width)
            self._mapped_header = header
            self._column_map = map_to_pixels(header.columns, left, right, width, True)
        return self._column_map

    def _lines(self, start: float, stop: float) -> tuple[int, int]:
        """The first and the last line of a row. The line in which it stops belongs to the next row."""
        first = math.floor((start - self._origin) / self._line_seconds)
        return first, max(first, math.floor((stop - self._origin) / self._line_seconds) - 1)

    def _time_of(self, line: int) -> float:
        return self._origin + line * self._line_seconds

    def _draw(self, header: RowHeader, groups: list[Rows], shades: np.ndarray, first: int) -> None:
        """Raises `shades`, which begin at line `first`, to the rows of groups with that header."""
        columns = self._columns(header)
        if not columns:
            return
        # A frame brings only a few rows, for which a loop is cheaper than arrays of indices.
        peaks = np.zeros((len(shades), header.columns), np.uint16)
        is_drawn = np.zeros((len(shades), 1), np.uint8)
        for group in groups:
            for start, stop, codes in zip(group.starts.tolist(), group.stops.tolist(), group.shown, strict=True):
                first_line, last_line = self._lines(start, stop)
                if last_line >= first:
                    lines = slice(max(0, first_line - first), last_line + 1 - first)
                    np.maximum(peaks[lines], codes, out=peaks[lines])
                    is_drawn[lines] = 1

        bottom = code_of_level(self._viewport.bottom - header.level_offset)
        own_shades = self._shades.take(np.subtract(peaks, bottom, dtype=np.intp), mode="clip")
        own_shades *= is_drawn
        covered = shades[:, int(columns.start) : int(columns.stop)]
        np.maximum(covered, columns.apply(own_shades, 1), out=covered)
