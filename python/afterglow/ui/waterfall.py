"""The lower pane: the waterfall, newest at the top."""

import itertools
import math

import numpy as np
from PyQt5.QtGui import QImage, QPainter
from pyqtgraph.functions import ndarray_to_qimage

from ..history import History, Rows
from ..settings import DIVISIONS
from . import theme
from .pane import Pane
from .pixels import fit
from .ticks import age_ticks, level_ticks
from .view import View

_NO_DATA = np.uint32(theme.SURROUND.rgb())
_COLOURS = np.concatenate([[_NO_DATA], theme.WATERFALL[1:]])  # shade 0 is kept for where there is no row


class WaterfallImage:
    """A ring of coloured lines of pixels, of which a frame changes only the newest.

    Line n shows the rows that start in the nth slice of signal time, merged by peak, and
    a row that lasts longer fills the lines up to the next row's.
    """

    def __init__(self, view: View, width: int, height: int, lineage: object) -> None:
        self.made_for = view, width, height, lineage
        self._view = view
        self._pixels = np.full((height, width), _NO_DATA, np.uint32)
        self._line_seconds = view.seconds / height
        self._newest = 0  # line
        self._settled = -math.inf  # lines before this one will not change

    def catch_up(self, history: History) -> None:
        if not history.runs:
            return
        latest, height = history.runs[-1], len(self._pixels)
        last_start, self._newest = self._lines(latest.times[-1], latest.end)
        first = int(max(self._settled, self._newest + 1 - height))
        self._settled = last_start  # the last row may be unfinished

        runs = list(itertools.takewhile(lambda run: run.end >= first * self._line_seconds, reversed(history.runs)))
        shades = np.zeros((self._newest + 1 - first, self._pixels.shape[1]), np.uint8)
        for _, band in itertools.groupby(reversed(runs), lambda run: (run.center, run.span, run.fft_size)):
            self._draw(list(band), shades, first)
        for line, row in enumerate(shades, first):
            _COLOURS.take(row, out=self._pixels[-line % height], mode="clip")

    def paint(self, painter: QPainter) -> None:
        image = ndarray_to_qimage(self._pixels, QImage.Format.Format_RGB32)
        top = -self._newest % len(self._pixels)
        painter.drawImage(0, -top, image)
        painter.drawImage(0, len(self._pixels) - top, image)

    def _lines(self, start: float, end: float) -> tuple[int, int]:
        """The first and the last line of a row that lasts from `start` to `end` seconds."""
        first = math.floor(start / self._line_seconds)
        return first, max(first, math.floor(end / self._line_seconds) - 1)

    def _draw(self, runs: list[Rows], shades: np.ndarray, first: int) -> None:
        """Raises `shades`, which begin at line `first`, to the rows of one band."""
        view, run, width = self._view, runs[0], shades.shape[1]
        columns = fit(run.levels.shape[1], *view.band(run.center, run.span, run.fft_size, width), width, True)
        if not columns:
            return
        levels = np.concatenate([run.levels for run in runs])
        levels += view.level_offset - view.bottom
        levels *= 255 / (view.top - view.bottom)
        np.minimum(np.maximum(levels, 1, out=levels), 255, out=levels)
        rows = columns.apply(levels.astype(np.uint8), 1)
        times = (pair for run in runs for pair in itertools.pairwise([*run.times.tolist(), run.end]))
        band = shades[:, int(columns.start) : int(columns.stop)]
        for row, (start, end) in zip(rows, times, strict=True):
            top, last = self._lines(start, end)
            if last >= first:
                lines = band[max(0, top - first) : last + 1 - first]
                np.maximum(lines, row, out=lines)


class WaterfallPane(Pane):
    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._image: WaterfallImage | None = None

    def lines_around(self) -> tuple[float, float]:
        return 0.1, 0.1

    def paint_surround(self, painter: QPainter) -> None:
        view = self.view
        ages = age_ticks(view.seconds, self.most_labels // 2)
        self.paint_side_axis(painter, ((-tick.value / view.seconds, tick.label) for tick in ages))
        levels = level_ticks(view.bottom, view.top, DIVISIONS, min(5, self.most_labels))
        labels = [(float(view.down(tick.value)), tick.label) for tick in levels]
        self.paint_colour_scale(painter, theme.WATERFALL, labels)

    def paint_plot(self, painter: QPainter, width: int, height: int) -> None:
        history = self.frame._history if self.frame else History()
        made_for = self.view, width, height, history.lineage
        if self._image is None or self._image.made_for != made_for:
            self._image = WaterfallImage(*made_for)
        self._image.catch_up(history)
        self._image.paint(painter)
