"""The upper pane: density, grid and traces, with the frequency axis under them."""

import functools
from collections.abc import Iterable

import numpy as np
from PyQt5.QtCore import QRect, Qt
from PyQt5.QtGui import QColor, QPainter, QPen, QPolygonF
from pyqtgraph.functions import create_qpolygonf, ndarray_from_qpolygonf

from ..frame import Frame
from ..settings import DIVISIONS
from . import density, theme
from .pane import Pane
from .pixels import Fit, fit
from .ticks import Tick, level_ticks
from .view import View


@functools.lru_cache(maxsize=8)
def _polyline(bins: Fit) -> tuple[QPolygonF, np.ndarray]:
    """A line through the bins, and its points as an array of shape (values, 2) for setting their heights."""
    line = create_qpolygonf(len(bins.centres))
    points = ndarray_from_qpolygonf(line)
    points[:, 0] = bins.centres
    return line, points


def _same_spectra(old: Frame, new: Frame) -> bool:
    same_levels = old.settings.level_offset == new.settings.level_offset
    return old._epoch is new._epoch and old.spectra == new.spectra and same_levels


class SpectrumPane(Pane):
    def __init__(self, view: View, title: str, traces: Iterable[str]) -> None:
        super().__init__(view)
        self.title = title
        self.traces = set(traces)
        self.notice = ""
        self._density_frame: Frame | None = None
        self._depth = 0
        self._ticks: list[Tick] = []

    def show_trace(self, name: str, shown: bool) -> None:
        self.traces = self.traces | {name} if shown else self.traces - {name}
        self.relabel()

    def present(self, frame: Frame | None, view: View) -> None:
        # A change of scale restarts the density. The old one stays until there is a new one,
        # which is for ever if the stream has ended.
        if not (self._density_frame and frame and _same_spectra(self._density_frame, frame)):
            self._density_frame = frame
        if frame and (depth := density.depth_of(frame)) != self._depth:
            self._depth = depth
            self.relabel()
        super().present(frame, view)

    def lines_around(self) -> tuple[float, float]:
        return 1.6, 1.3

    def paint_surround(self, painter: QPainter) -> None:
        plot, view, line = self.plot, self.view, self.fontMetrics().height()
        levels = level_ticks(view.bottom, view.top, DIVISIONS, self.most_labels)
        self.paint_side_axis(painter, ((float(view.down(tick.value)), tick.label) for tick in levels))
        shares = density.scale_labels(self._depth, self.most_labels) if self._depth else []
        self.paint_colour_scale(painter, theme.DENSITY, shares)

        self._ticks = self.frequency_ticks()
        for tick in self._ticks:
            x = plot.left() + view.across(tick.value) * plot.width()
            self.label(painter, tick.label, x, plot.bottom() + 0.8 * line, 0.5)

        self._paint_heading(painter, 0.6 * line)

    def _paint_heading(self, painter: QPainter, y: float) -> None:
        plot, metrics = self.plot, self.fontMetrics()
        painter.setPen(theme.FAINT_TEXT)
        self.label(painter, self.view.unit, plot.left() - 6, y, 1)
        self.label(painter, "Density", plot.right() + 6, y, 0)
        x = plot.right() - 12
        for name, (text, colour) in reversed(theme.TRACE_STYLES.items()):
            if name in self.traces:
                painter.setPen(colour)
                self.label(painter, f"― {text}", x, y, 1)
                x -= metrics.horizontalAdvance(f"― {text}    ")
        painter.setPen(theme.TITLE)
        title = metrics.elidedText(self.title, Qt.TextElideMode.ElideMiddle, x - plot.left() - 6)
        self.label(painter, title, plot.left() + 6, y, 0)

    def paint_plot(self, painter: QPainter, width: int, height: int) -> None:
        if self._density_frame:
            density.paint_density(painter, self._density_frame, self.view, width, height)
        else:
            painter.fillRect(0, 0, width, height, theme.PLOT)
        for tick in self._ticks:
            painter.fillRect(int(self.view.across(tick.value) * width), 0, 1, height, theme.GRID)
        for division in range(1, DIVISIONS):
            painter.fillRect(0, division * height // DIVISIONS, width, 1, theme.GRID)

        if self.frame and self.frame.spectra:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for name in reversed(theme.TRACE_STYLES):
                if name in self.traces:
                    self._paint_trace(painter, self.frame, name, width, height)
        if self.notice:
            self._paint_notice(painter)

    def _paint_trace(self, painter: QPainter, frame: Frame, name: str, width: int, height: int) -> None:
        settings = frame.settings
        band = self.view.band(settings.center_frequency, settings.sample_rate, settings.fft_size, width)
        if not (bins := fit(settings.fft_size, *band, width)):
            return
        levels = bins.apply(getattr(frame, name), 0, np.minimum if name == "min_hold" else np.maximum)
        line, points = _polyline(bins)
        points[:, 1] = self.view.down(levels) * height
        painter.setPen(QPen(theme.TRACE_STYLES[name][1], 0))  # one pixel: a wider pen costs a hundred times as much
        painter.drawPolyline(line)

    def _paint_notice(self, painter: QPainter) -> None:
        painter.resetTransform()
        flags = int(Qt.AlignmentFlag.AlignHCenter) | int(Qt.TextFlag.TextWordWrap)
        box: QRect = painter.boundingRect(self.plot.adjusted(20, 16, -20, 0), flags, self.notice)
        painter.fillRect(box.adjusted(-10, -6, 10, 6), QColor(18, 21, 28, 225))
        painter.setPen(theme.WARNING)
        painter.drawText(box, flags, self.notice)
