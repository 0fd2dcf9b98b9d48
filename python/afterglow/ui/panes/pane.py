"""What all panes share: a plot between an axis and a colour scale, with a cursor."""

import functools
from collections.abc import Iterable

import numpy as np

from ...core.geometry import DIVISIONS
from .. import qt
from ..results import Results
from ..state import DisplayState
from ..theme import Theme
from ..ticks import level_ticks
from ..viewport import Viewport

_GAP = 6  # pixels
_BAR = 9
_MAX_TIME_TICKS = 30

Labels = Iterable[tuple[float, str]]  # each at a share of the plot, from its top or its left


class Pane(qt.QWidget):
    """The surround is drawn only when it changes. A new frame repaints the plot alone."""

    def __init__(self, state: DisplayState, zoom_field: str = "zoom") -> None:
        super().__init__()
        self.state, self.zoom_field = state, zoom_field
        self.viewport, self.frame = self.new_viewport(), self.results.frame
        self.scale = 0  # device pixels to one of Qt's, if it is not drawn for a screen
        self._time_label = self._widest_time_label(self.viewport)
        self._axes: qt.QPixmap | None = None
        self.pointer: qt.QPointF | None = None  # in shares of the plot
        self.setAttribute(qt.Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)

    @property
    def results(self) -> Results:
        return self.state.results(self.zoom_field)

    @property
    def theme(self) -> Theme:
        return self.viewport.theme

    @property
    def pixel_ratio(self) -> float:
        return self.scale or self.devicePixelRatioF()

    def new_viewport(self) -> Viewport:
        return self.state.viewport(getattr(self.state.config, self.zoom_field))

    def lines_around(self) -> tuple[float, float]:
        """Room above and below the plot, in lines of text."""
        raise NotImplementedError

    def paint_axes(self, painter: qt.QPainter) -> None:
        """Paints the surround, in Qt's pixels."""

    def paint_plot(self, painter: qt.QPainter, width: int, height: int) -> None:
        """Paints in the screen's own pixels, from the plot's corner."""

    def paint_overlay(self, painter: qt.QPainter, width: float, height: float) -> None:
        """Paints in Qt's pixels, which may be larger, from the plot's corner."""

    def read_out(self, across: float, down: float) -> list[str]:
        """What the cursor says at these shares of the plot."""
        raise NotImplementedError

    def present(self) -> None:
        viewport = self.new_viewport()
        time_label = self._widest_time_label(viewport)
        if (viewport, time_label) != (self.viewport, self._time_label):
            self.viewport, self._time_label = viewport, time_label
            self.relabel()
        self.frame = self.results.frame
        self.update(self.plot)

    def forget_frame(self) -> None:
        """Frees the picture of a pane that is hidden. `present` brings one back."""
        self.frame = None

    def relabel(self) -> None:
        self._axes = None
        vars(self).pop("plot", None)
        self.update()

    @property
    def cursor_text(self) -> str:
        return "   ".join(self.read_out(self.pointer.x(), self.pointer.y())) if self.pointer is not None else ""

    @property
    def has_scale(self) -> bool:
        """The zoom pane shares the main pane's colour scale."""
        return self.zoom_field == "zoom"

    @property
    def widest_label(self) -> str:
        return self._time_label

    def _widest_time_label(self, viewport: Viewport) -> str:
        """The same for every pane, so that their plots line up."""
        state = self.state
        if not (state.lookback.stretch or state.lookback.shows_clock):
            return "0000.000 s" if state.shows_times else "\N{MINUS SIGN}500 ms"
        length = max((len(tick.label) for tick in state.time_ticks(viewport.seconds, _MAX_TIME_TICKS)), default=0)
        return "0" * (length - 10) + "0000.000 s"

    @functools.cached_property
    def plot(self) -> qt.QRect:
        metrics = self.fontMetrics()
        left = metrics.horizontalAdvance(self.widest_label) + 2 * _GAP
        right = metrics.horizontalAdvance("Density") + 2 * _GAP if self.has_scale else _GAP
        above, below = (round(lines * metrics.height()) for lines in self.lines_around())
        return qt.QRect(left, above, max(1, self.width() - left - right), max(1, self.height() - above - below))

    @property
    def max_labels(self) -> int:
        """Down the side of the plot."""
        return int(self.plot.height() / self.fontMetrics().height() / 1.4)

    def level_labels(self, max_count: int) -> Labels:
        ticks = level_ticks(self.viewport.bottom, self.viewport.top, DIVISIONS, max_count)
        return [(float(self.viewport.down(tick.value)), tick.label) for tick in ticks]

    def label(self, painter: qt.QPainter, text: str, x: float, y: float, anchor: float) -> None:
        """Writes `text` level with `y`, with the share `anchor` of it left of `x`, and keeps it inside the pane."""
        metrics = self.fontMetrics()
        width, rise = metrics.horizontalAdvance(text), metrics.capHeight()
        left = min(max(1, x - anchor * width), self.width() - width - 1)
        painter.drawText(qt.QPointF(left, min(max(rise + 1, y + rise / 2), self.height() - 1)), text)

    def paint_side_axis(self, painter: qt.QPainter, labels: Labels) -> None:
        plot = self.plot
        for down, text in labels:
            self.label(painter, text, plot.left() - _GAP, plot.top() + down * plot.height(), 1)

    def paint_bottom_axis(self, painter: qt.QPainter, labels: Labels) -> None:
        plot, line = self.plot, self.fontMetrics().height()
        for across, text in labels:
            self.label(painter, text, plot.left() + across * plot.width(), plot.bottom() + 0.85 * line, 0.5)

    def paint_colour_scale(self, painter: qt.QPainter, colours: np.ndarray, labels: Labels) -> None:
        if not self.has_scale:
            return
        plot = self.plot
        bar = qt.QRect(plot.right() + _GAP, plot.top(), _BAR, plot.height())
        painter.drawImage(
            bar, qt.pg.functions.ndarray_to_qimage(colours[::-1, None].copy(), qt.QImage.Format.Format_RGB32)
        )
        for down, text in labels:
            self.label(painter, text, bar.right() + _GAP - 1, plot.top() + down * plot.height(), 0)

    def paint_note(self, painter: qt.QPainter, text: str, room: qt.QRectF, corner: qt.QPointF) -> None:
        """Text on a dark ground, at `corner` or as near as fits in `room`."""
        metrics = self.fontMetrics()
        width, height = metrics.horizontalAdvance(text) + 10, metrics.height() + 4
        x, y = max(0.0, min(corner.x(), room.right() - width)), max(0.0, min(corner.y(), room.bottom() - height))
        painter.fillRect(qt.QRectF(x, y, width, height), self.theme.note)
        painter.setPen(self.theme.title)
        painter.drawText(qt.QRectF(x, y, width, height), int(qt.Qt.AlignmentFlag.AlignCenter), text)

    def minimumSizeHint(self) -> qt.QSize:
        return qt.QSize(160, 3 * self.fontMetrics().height())

    def paintEvent(self, event: qt.QPaintEvent) -> None:
        ratio, plot = self.pixel_ratio, self.plot
        if self._axes is None or self._axes.devicePixelRatioF() != ratio:
            self._axes = self._new_axes(ratio)
        with qt.QPainter(self) as painter:
            if not plot.contains(event.rect()):
                painter.drawPixmap(0, 0, self._axes)
            painter.setClipRect(plot)
            painter.save()
            painter.scale(1 / ratio, 1 / ratio)
            painter.translate(round(plot.left() * ratio), round(plot.top() * ratio))
            self.paint_plot(painter, round(plot.width() * ratio), round(plot.height() * ratio))
            painter.restore()
            painter.translate(plot.topLeft())
            self.paint_overlay(painter, plot.width(), plot.height())
            if self.pointer is not None:
                self._paint_cursor(painter, self.pointer.x() * plot.width(), self.pointer.y() * plot.height())

    def _paint_cursor(self, painter: qt.QPainter, x: float, y: float) -> None:
        plot = self.plot
        painter.fillRect(int(x), 0, 1, plot.height(), self.theme.cursor)
        painter.fillRect(0, int(y), plot.width(), 1, self.theme.cursor)
        self.paint_note(
            painter, self.cursor_text, qt.QRectF(0, 0, plot.width(), plot.height()), qt.QPointF(x + 12, y - 28)
        )

    def _new_axes(self, ratio: float) -> qt.QPixmap:
        axes = qt.QPixmap(self.size() * ratio)
        axes.setDevicePixelRatio(ratio)
        axes.fill(self.theme.background)
        with qt.QPainter(axes) as painter:
            painter.fillRect(qt.QRectF(self.plot).adjusted(-1, -1, 1, 1), self.theme.border)
            painter.setFont(self.font())
            painter.setPen(self.theme.text)
            self.paint_axes(painter)
        return axes

    def shares(self, position: qt.QPointF) -> qt.QPointF:
        """Of the plot, for the middle of the pixel at `position`."""
        plot = self.plot
        x, y = position.x() + 0.5 - plot.left(), position.y() + 0.5 - plot.top()
        return qt.QPointF(x / plot.width(), y / plot.height())

    def resizeEvent(self, event: qt.QResizeEvent) -> None:
        self.relabel()

    def changeEvent(self, event: qt.QEvent) -> None:
        self.relabel()  # the font, for one

    def mouseMoveEvent(self, event: qt.QMouseEvent) -> None:
        position = qt.position_of(event)
        self.pointer = self.shares(position) if self.plot.contains(position.toPoint()) else None
        self.update(self.plot)

    def leaveEvent(self, event: qt.QEvent) -> None:
        self.pointer = self.state.pointer = None
        self.update(self.plot)
