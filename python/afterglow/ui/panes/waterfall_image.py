"""The waterfall's rows as pixels."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.pixels import PixelMap, map_to_pixels
from ...core.settings import level_unit
from ...core.waterfall import Rows, Waterfall
from ..qt import QImage, QPainter, pg
from ..viewport import Viewport


class Cell(NamedTuple):
    level: float  # dB, with the offset that its row was measured with
    time: float  # seconds, at which that row starts
    unit: str


def _row_times(group: Rows) -> Iterator[tuple[float, float]]:
    return itertools.pairwise([*group.times.tolist(), group.end])


class WaterfallImage:
    """A ring of coloured lines of pixels, of which a frame changes only the newest.

    Line n shows the rows that start in the nth slice of signal time, merged by peak, and
    a row that lasts longer fills the lines up to the next row's.
    """

    def __init__(self, viewport: Viewport, width: int, height: int, start: float, epoch: int) -> None:
        self.made_for = viewport, width, height, start, epoch
        self._viewport, self._origin = viewport, start
        no_data = np.uint32(viewport.theme.background.rgb())
        self._pixels = np.full((height, width), no_data, np.uint32)
        # Shade 0 is kept for where there is no row.
        self._colours = np.append(no_data, viewport.waterfall_colours[1:])
        self._line_seconds = viewport.seconds / height
        self._drawn: Waterfall | None = None
        self._newest = 0  # line
        self._settled = -math.inf  # lines before this one will not change

    def catch_up(self, waterfall: Waterfall) -> None:
        if not waterfall.groups or waterfall is self._drawn:
            return
        self._drawn, latest, height = waterfall, waterfall.groups[-1], len(self._pixels)
        last_start, self._newest = self._lines(latest.times[-1], latest.end)
        self._newest = self._newest if waterfall.stop is None else height - 1
        first = int(max(self._settled, self._newest + 1 - height))
        self._settled = last_start  # the last row may be unfinished

        groups = list(itertools.takewhile(lambda group: group.end >= self._time_of(first), reversed(waterfall.groups)))
        shades = np.zeros((self._newest + 1 - first, self._pixels.shape[1]), np.uint8)
        for _, band in itertools.groupby(reversed(groups), lambda group: (group.center, group.span, group.fft_size)):
            self._draw(list(band), shades, first)
        for line, row in enumerate(shades, first):
            self._colours.take(row, out=self._pixels[-line % height], mode="clip")

    def paint(self, painter: QPainter) -> None:
        """With the newest line at the top."""
        image = pg.functions.ndarray_to_qimage(self._pixels, QImage.Format.Format_RGB32)
        top = -self._newest % len(self._pixels)
        painter.drawImage(0, -top, image)
        painter.drawImage(0, len(self._pixels) - top, image)

    def level_at(self, waterfall: Waterfall, line: int, column: int) -> Cell | None:
        """The strongest cell behind a pixel, `line` lines from the newest."""
        line, width, found = self._newest - line, self._pixels.shape[1], []
        for group in waterfall.groups:
            if group.times[0] > self._time_of(line + 2) or group.end < self._time_of(line):
                continue
            columns = self._columns(group, width)
            if columns and columns.start <= column < columns.stop:
                levels = group.levels[:, columns.cells[:, column - int(columns.start)]].max(axis=1).tolist()
                for level, (start, end) in zip(levels, _row_times(group), strict=True):
                    first, last = self._lines(start, end)
                    if first <= line <= last:
                        found.append(Cell(level + group.level_offset, start, level_unit(group.level_offset)))
        return max(found, default=None)

    def _columns(self, group: Rows, width: int) -> PixelMap | None:
        band = self._viewport.band(group.center, group.span, group.fft_size, width)
        return map_to_pixels(group.levels.shape[1], *band, width, True)

    def _lines(self, start: float, end: float) -> tuple[int, int]:
        """The first and the last line of a row that lasts from `start` to `end` seconds."""
        first = math.floor((start - self._origin) / self._line_seconds)
        return first, max(first, math.floor((end - self._origin) / self._line_seconds) - 1)

    def _time_of(self, line: int) -> float:
        return self._origin + line * self._line_seconds

    def _draw(self, groups: list[Rows], shades: np.ndarray, first: int) -> None:
        """Raises `shades`, which begin at line `first`, to the rows of one band."""
        viewport, columns = self._viewport, self._columns(groups[0], shades.shape[1])
        if not columns:
            return
        levels = np.concatenate([group.levels + np.float32(group.level_offset - viewport.bottom) for group in groups])
        levels *= 255 / (viewport.top - viewport.bottom)
        np.minimum(np.maximum(levels, 1, out=levels), 255, out=levels)
        rows = columns.apply(levels.astype(np.uint8), 1)
        times = (pair for group in groups for pair in _row_times(group))
        band = shades[:, int(columns.start) : int(columns.stop)]
        for row, (start, end) in zip(rows, times, strict=True):
            top, last = self._lines(start, end)
            if last >= first:
                lines = band[max(0, top - first) : last + 1 - first]
                np.maximum(lines, row, out=lines)
