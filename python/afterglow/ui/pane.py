"""What the spectrum and the waterfall share: a plot between an axis and a colour scale, and the mouse."""

import functools
from collections.abc import Iterable

import numpy as np
from PyQt5.QtCore import QEvent, QPointF, QRect, QRectF, QSize, Qt, pyqtSignal
from PyQt5.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent, QWheelEvent
from PyQt5.QtWidgets import QWidget
from pyqtgraph.functions import ndarray_to_qimage

from ..frame import Frame
from . import theme
from .ticks import Tick, frequency_ticks
from .view import View

_GAP = 6  # pixels
_BAR = 9
_ZOOM_PER_NOTCH = 0.8


class Pane(QWidget):
    """The surround is drawn only when it changes. A new frame repaints the plot alone."""

    zoomed = pyqtSignal(float, float)  # by this factor, about this share of the width
    dragged = pyqtSignal(float)  # by this share of the width
    picked = pyqtSignal(float)  # Hz

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
        self.frame: Frame | None = None
        self._surround: QPixmap | None = None
        self._drag_from = 0.0
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def lines_around(self) -> tuple[float, float]:
        """Room above and below the plot, in lines of text."""
        raise NotImplementedError

    def paint_surround(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paint_plot(self, painter: QPainter, width: int, height: int) -> None:
        """Paints in the screen's own pixels, from the plot's corner."""
        raise NotImplementedError

    def present(self, frame: Frame | None, view: View) -> None:
        if view != self.view:
            self.relabel()
        self.frame, self.view = frame, view
        self.update(self.plot)

    def relabel(self) -> None:
        self._surround = None
        vars(self).pop("plot", None)
        self.update()

    @functools.cached_property
    def plot(self) -> QRect:
        metrics = self.fontMetrics()
        label = metrics.horizontalAdvance("\N{MINUS SIGN}500 ms") + 2 * _GAP
        above, below = (round(lines * metrics.height()) for lines in self.lines_around())
        width, height = self.width() - 2 * label - _BAR, self.height() - above - below
        return QRect(label, above, max(1, width), max(1, height))

    @property
    def most_labels(self) -> int:
        """Down the side of the plot."""
        return int(self.plot.height() / self.fontMetrics().height() / 1.4)

    def frequency_ticks(self) -> list[Tick]:
        view, metrics = self.view, self.fontMetrics()
        return frequency_ticks(
            view.low, view.low + view.span, self.plot.width(), lambda label: metrics.horizontalAdvance(label + "0000")
        )

    def label(self, painter: QPainter, text: str, x: float, y: float, anchor: float) -> None:
        """Writes `text` level with `y`, with the share `anchor` of it left of `x`, and keeps it inside the pane."""
        metrics = self.fontMetrics()
        width, rise = metrics.horizontalAdvance(text), metrics.capHeight()
        left = min(max(1, x - anchor * width), self.width() - width - 1)
        painter.drawText(QPointF(left, min(max(rise + 1, y + rise / 2), self.height() - 1)), text)

    def paint_side_axis(self, painter: QPainter, labels: Iterable[tuple[float, str]]) -> None:
        """Each label is at a share of the plot's height, from the top."""
        plot = self.plot
        for down, text in labels:
            self.label(painter, text, plot.left() - _GAP, plot.top() + down * plot.height(), 1)

    def paint_colour_scale(self, painter: QPainter, colours: np.ndarray, labels: Iterable[tuple[float, str]]) -> None:
        plot = self.plot
        bar = QRect(plot.right() + _GAP, plot.top(), _BAR, plot.height())
        painter.drawImage(bar, ndarray_to_qimage(colours[::-1, None].copy(), QImage.Format.Format_RGB32))
        for down, text in labels:
            self.label(painter, text, bar.right() + _GAP - 1, plot.top() + down * plot.height(), 0)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 3 * self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent | None) -> None:
        ratio, plot = self.devicePixelRatioF(), self.plot
        if self._surround is None or self._surround.devicePixelRatioF() != ratio:
            self._surround = self._new_surround(ratio)
        with QPainter(self) as painter:
            if not (event and plot.contains(event.rect())):
                painter.drawPixmap(0, 0, self._surround)
            painter.scale(1 / ratio, 1 / ratio)
            painter.translate(round(plot.left() * ratio), round(plot.top() * ratio))
            width, height = round(plot.width() * ratio), round(plot.height() * ratio)
            painter.setClipRect(0, 0, width, height)
            self.paint_plot(painter, width, height)

    def _new_surround(self, ratio: float) -> QPixmap:
        surround = QPixmap(self.size() * ratio)
        surround.setDevicePixelRatio(ratio)
        surround.fill(theme.SURROUND)
        with QPainter(surround) as painter:
            painter.fillRect(QRectF(self.plot).adjusted(-1, -1, 1, 1), theme.BORDER)
            painter.setFont(self.font())
            painter.setPen(theme.TEXT)
            self.paint_surround(painter)
        return surround

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.relabel()

    def changeEvent(self, event: QEvent | None) -> None:
        self.relabel()  # the font, for one

    def _across(self, x: float) -> float:
        return (x - self.plot.left()) / self.plot.width()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event
        anchor = min(max(0.0, self._across(event.position().x())), 1.0)
        self.zoomed.emit(_ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120), anchor)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event
        self._drag_from = event.localPos().x()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.dragged.emit((self._drag_from - event.localPos().x()) / self.plot.width())
            self._drag_from = event.localPos().x()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        assert event
        self._drag_from = event.localPos().x()
        if event.button() == Qt.MouseButton.LeftButton and self.plot.contains(event.pos()):
            self.picked.emit(self.view.low + self._across(event.pos().x() + 0.5) * self.view.span)
