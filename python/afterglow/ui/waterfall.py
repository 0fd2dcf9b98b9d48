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

_NO_DATA = theme.SURROUND.rgb()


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
        self._newest = int(self._lines([latest])[1][-1])
        first = int(max(self._settled, self._newest + 1 - height))
        self._settled = math.floor(latest.times[-1] / self._line_seconds)  # the last row may be unfinished

        runs = list(itertools.takewhile(lambda run: run.end >= first * self._line_seconds, reversed(history.runs)))
        shades = np.full((self._newest + 1 - first, self._pixels.shape[1]), -1, np.int16)
        for _, band in itertools.groupby(reversed(runs), lambda run: (run.center, run.span, run.fft_size)):
            self._draw(list(band), shades, float(first))
        colours = np.append(theme.WATERFALL, np.uint32(_NO_DATA))  # the shade -1 takes the last
        self._pixels[(-first % height - np.arange(len(shades))) % height] = colours.take(shades)

    def paint(self, painter: QPainter) -> None:
        image = ndarray_to_qimage(self._pixels, QImage.Format.Format_RGB32)
        top = -self._newest % len(self._pixels)
        painter.drawImage(0, -top, image)
        painter.drawImage(0, len(self._pixels) - top, image)

    def _lines(self, runs: list[Rows]) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last line of each row."""
        starts = np.concatenate([run.times for run in runs])
        ends = np.concatenate([np.append(run.times[1:], run.end) for run in runs])
        firsts = np.floor(starts / self._line_seconds)
        return firsts, np.maximum(firsts, np.floor(ends / self._line_seconds) - 1)

    def _draw(self, runs: list[Rows], shades: np.ndarray, first: float) -> None:
        """Raises `shades`, which begin at line `first`, to the rows of one band."""
        view, run, width = self._view, runs[0], shades.shape[1]
        columns = fit(run.levels.shape[1], *view.band(run.center, run.span, run.fft_size, width), width, True)
        if not columns:
            return
        levels = np.concatenate([run.levels for run in runs])
        levels += view.level_offset - view.bottom
        levels *= 255 / (view.top - view.bottom)
        rows = columns.apply(levels.clip(0, 255, out=levels).astype(np.uint8), 1)
        firsts, lasts = (np.clip(lines - first, -1, len(shades)).astype(int).tolist() for lines in self._lines(runs))
        for row, start, last in zip(rows, firsts, lasts, strict=True):
            lines = shades[max(0, start) : last + 1, int(columns.start) : int(columns.stop)]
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
