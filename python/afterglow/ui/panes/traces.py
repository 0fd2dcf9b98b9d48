"""The inspector's plots: amplitude, frequency and phase on one time axis, and the constellation."""

from collections.abc import Callable

import numpy as np

from ...signals.traces import TRACE_NAMES, Traces
from .. import qt
from ..inspection import MIN_PIXELS_PER_SYMBOL, Inspection
from ..precision import rounded
from ..theme import DARK
from ..ticks import round_steps, signed, time_ticks

_GAP = 5  # pixels
_GRAB_PIXELS = 6  # by which a press may miss a cursor
_DRAG_PIXELS = 4  # by which a click may move
_MIN_PIXELS_PER_BIT = 5.5  # for its digit, which is then 8 pixels high
_DIGIT_ASPECT = 1.5  # a font's size in pixels over the width of its digits
_MIN_PIXELS_PER_SAMPLE = 8  # for a dot on each
_MEAN_FROM = 8  # values to a pixel, from which their range is dimmed and their mean is drawn over it
_MAX_SIDE_TICKS = 7
_ZOOM_PER_NOTCH = 1.4
_NOTCH = 120  # eighths of a degree
_WIDEST_LABEL = "\N{MINUS SIGN}00.00 kHz"
_CURSOR_NAMES = "AB"

_COLOURS = {"amplitude": DARK.annotation, "frequency": DARK.band, "phase": DARK.zoom_band}
_MAIN_WEIGHT = 1.8  # of the plot that holds a modulation's information, to each of the others


def offset_text(hertz: float, digits: int = 3) -> str:
    """A difference of frequencies with its sign, such as +19.2 kHz."""
    return signed(("-" if hertz < 0 else "+") + rounded(abs(hertz), "Hz", digits)) if hertz else "0"


def _value_text(name: str, value: float, digits: int = 3) -> str:
    """A value of the named trace with its unit. `digits` is for a frequency."""
    if name == "frequency":
        return offset_text(value, digits)
    if name == "phase":
        degrees = round(value, 1) + 0.0  # which turns -0 into 0
        return signed(f"{degrees:g}°")
    return f"{value:.3g}"


def _side_ticks(is_wrapped: bool, bottom: float, top: float, max_count: int) -> list[float]:
    """Round values on a plot's axis."""
    if is_wrapped:
        return [-180, -90, 0, 90, 180] if max_count >= 5 else [-90, 90]
    step = next(round_steps((top - bottom) / max(3, max_count)))
    return [number * step for number in range(int(np.ceil(bottom / step)), int(np.floor(top / step)) + 1)]


def _pen(colour: qt.QColor, alpha: int = 255, width: float = 0) -> qt.QPen:
    return qt.QPen(qt.QColor(colour.red(), colour.green(), colour.blue(), alpha), width)


def _draw_line(painter: qt.QPainter, x: np.ndarray, y: np.ndarray) -> None:
    """Draws a line with a gap at each NaN."""
    is_valid = np.isfinite(y)
    joined = np.append(is_valid[:-1] & is_valid[1:], False)[is_valid]
    if is_valid.any():
        painter.drawPath(qt.pg.arrayToQPath(x[is_valid], y[is_valid], connect=joined.astype(np.int32)))


def _draw_dots(painter: qt.QPainter, x: np.ndarray, y: np.ndarray) -> None:
    is_valid = np.isfinite(y)
    points = zip(x[is_valid].tolist(), y[is_valid].tolist(), strict=True)
    painter.drawPoints(qt.QPolygonF([qt.QPointF(*point) for point in points]))


class TracePlots(qt.QWidget):
    """The traces' plots, one over the other.

    The wheel zooms and a drag pans. A click places a cursor, and a right click removes both.
    """

    changed = qt.Signal()  # the view or the cursors

    def __init__(self, inspection: Inspection) -> None:
        super().__init__()
        self._inspection = inspection
        self.names: tuple[str, ...] = TRACE_NAMES  # of the traces on show. Only several have titles
        self._pointer: qt.QPointF | None = None
        self._press: tuple[float, tuple[float, float]] | None = None  # the pixel, and the view then
        self._is_drag = False
        self._held_cursor: int | None = None
        self._picture: qt.QPixmap | None = None  # all but the cursors, which move more often
        self._pictured: tuple[object, ...] = ()  # all that the picture depends on
        self.setMouseTracking(True)
        self.setMinimumSize(200, 4 * self.fontMetrics().height())
        self.setSizePolicy(qt.QSizePolicy.Policy.Expanding, qt.QSizePolicy.Policy.Expanding)

    @property
    def area(self) -> qt.QRectF:
        """The plots together, with their titles."""
        metrics = self.fontMetrics()
        left = metrics.horizontalAdvance(_WIDEST_LABEL) + _GAP
        return qt.QRectF(left, 1, self.width() - left - _GAP, self.height() - metrics.height() - _GAP)

    def plots(self) -> dict[str, qt.QRectF]:
        """Each trace's plot."""
        traces = self._inspection.traces
        main = traces.main if traces else None
        weights = [_MAIN_WEIGHT if name == main else 1 for name in self.names]
        area = self.area
        title_height = self.fontMetrics().height() if len(self.names) > 1 else 0
        tops = np.rint(area.top() + (area.height() + _GAP) * np.cumsum([0, *weights]) / sum(weights))
        return {
            name: qt.QRectF(area.left(), top + title_height, area.width(), below - top - title_height - _GAP)
            for name, top, below in zip(self.names, tops[:-1], tops[1:], strict=True)
        }

    @property
    def seconds_per_pixel(self) -> float:
        start, stop = self._inspection.view
        return (stop - start) / self.area.width()

    def time_at(self, x: float) -> float:
        return self._inspection.view[0] + (x - self.area.left()) * self.seconds_per_pixel

    def x_of(self, times: np.ndarray | float) -> np.ndarray:
        return np.asarray(self.area.left() + (times - self._inspection.view[0]) / self.seconds_per_pixel)

    # Painting.

    def paintEvent(self, event: qt.QPaintEvent) -> None:
        traces = self._inspection.traces
        if not traces:
            return
        pictured = traces, self.names, self._inspection.view, self.size(), self.devicePixelRatioF()
        if self._picture is None or pictured != self._pictured:
            self._picture = self._new_picture(traces)
            self._pictured = pictured
        with qt.QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setClipRect(self.area)
            self._paint_cursors(painter)
            self._paint_reading(painter, traces)

    def _new_picture(self, traces: Traces) -> qt.QPixmap:
        picture = qt.QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(DARK.background)
        with qt.QPainter(picture) as painter:
            painter.setFont(self.font())
            self._paint_time_axis(painter)
            for name, plot in self.plots().items():
                self._paint_plot(painter, traces, name, plot)
        return picture

    def _paint_time_axis(self, painter: qt.QPainter) -> None:
        start, stop = self._inspection.view
        area = self.area
        metrics = self.fontMetrics()
        widest = max((metrics.horizontalAdvance(tick.label) for tick in time_ticks(stop, stop - start, 10)), default=1)
        painter.setPen(DARK.text)
        for tick in time_ticks(stop, stop - start, int(area.width() / (widest + 4 * _GAP))):
            x = float(self.x_of(stop + tick.value))
            width = metrics.horizontalAdvance(tick.label)
            painter.fillRect(qt.QRectF(round(x), area.bottom(), 1, _GAP), DARK.faint_text)
            if x + width / 2 <= self.width():
                painter.drawText(qt.QPointF(x - width / 2, area.bottom() + _GAP + metrics.ascent() - 1), tick.label)

    def _paint_plot(self, painter: qt.QPainter, traces: Traces, name: str, plot: qt.QRectF) -> None:
        bottom, top = traces.scale(name, *self._inspection.view)
        metrics = self.fontMetrics()
        has_bits = name == traces.main and traces.bits is not None
        scaled = plot.adjusted(0, metrics.height() if has_bits else 0, 0, 0)  # the digits have a row of their own
        lines = int(scaled.height() / metrics.height() / 1.1)  # of text, that fit beside it

        def y_of(values: np.ndarray | float) -> np.ndarray:
            depths = np.clip((top - values) / (top - bottom), -1, 2)  # Qt is slow to draw far outside the plot
            return np.asarray(scaled.top() + scaled.height() * depths)

        if len(self.names) > 1:
            painter.setPen(DARK.text)
            painter.drawText(plot.topLeft() - qt.QPointF(0, metrics.descent() + 1), name.title())
        painter.fillRect(plot.adjusted(-1, -1, 1, 1), DARK.border)
        painter.fillRect(plot, DARK.plot)
        painter.setPen(DARK.text)
        for value in _side_ticks(name == "phase" and traces.is_wrapped, bottom, top, min(_MAX_SIDE_TICKS, lines)):
            y = float(y_of(value))
            text = _value_text(name, value, digits=6)
            baseline = min(max(y + metrics.capHeight() / 2, scaled.top() + metrics.capHeight()), plot.bottom())
            painter.fillRect(qt.QRectF(plot.left(), round(y), plot.width(), 1), DARK.grid)
            painter.drawText(qt.QPointF(plot.left() - _GAP - metrics.horizontalAdvance(text), baseline), text)

        if has_bits:
            painter.setPen(DARK.marker)
            left = plot.left() - _GAP - metrics.horizontalAdvance("Bits")
            painter.drawText(qt.QPointF(left, plot.top() + metrics.ascent()), "Bits")

        painter.save()
        painter.setClipRect(plot)
        if has_bits:
            self._paint_bits(painter, traces, qt.QRectF(plot.topLeft(), scaled.topRight()))
        painter.setClipRect(scaled)
        ticks = traces.ticks[self._marked_symbols(traces)]
        for x in (self.x_of(ticks) + self._pixels_per_symbol(traces) / 2).tolist():  # a line after each symbol
            painter.fillRect(qt.QRectF(round(x), plot.top(), 1, plot.height()), DARK.grid)
        self._paint_trace(painter, traces, name, y_of)
        if traces.main in (name, None):
            painter.setPen(_pen(DARK.marker, width=3))
            _draw_dots(painter, self.x_of(ticks), y_of(traces.at(name, ticks)))
        painter.restore()

    def written_bits(self) -> list[tuple[float, str]]:
        """The pixel and the digit of each bit in view, if there is room for them."""
        traces = self._inspection.traces
        if not traces or traces.bits is None or self._pixels_per_symbol(traces) < _MIN_PIXELS_PER_BIT:
            return []
        is_written = self._marked_symbols(traces) & np.isfinite(traces.bits)
        pixels = self.x_of(traces.ticks[is_written]).tolist()
        return [(x, f"{bit:.0f}") for x, bit in zip(pixels, traces.bits[is_written], strict=True)]

    def _paint_bits(self, painter: qt.QPainter, traces: Traces, row: qt.QRectF) -> None:
        centred = int(qt.Qt.AlignmentFlag.AlignCenter)
        width = self._pixels_per_symbol(traces)
        if width < _MIN_PIXELS_PER_BIT:
            painter.setPen(DARK.faint_text)
            painter.drawText(row, centred, "Zoom in to read them")
            return
        font = self.font()
        font.setPixelSize(min(self.fontInfo().pixelSize(), int(_DIGIT_ASPECT * width)))
        painter.setFont(font)
        painter.setPen(DARK.marker)
        for x, digit in self.written_bits():
            painter.drawText(qt.QRectF(x - row.height(), row.top(), 2 * row.height(), row.height()), centred, digit)

    def _paint_trace(
        self, painter: qt.QPainter, traces: Traces, name: str, y_of: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """Draws the range of the values in each half pixel, and close up a dot on each true sample."""
        columns = traces.columns(name, *self._inspection.view, round(2 * self.area.width()))
        values_per_pixel = self.seconds_per_pixel / traces.step
        x = self.x_of(columns.times)
        is_dense = values_per_pixel >= _MEAN_FROM
        shows_mean = is_dense and not (name == "phase" and traces.is_wrapped)  # wrapped angles have no useful mean
        painter.setRenderHint(qt.QPainter.RenderHint.Antialiasing, values_per_pixel < 2)
        painter.setPen(_pen(_COLOURS[name], alpha=110 if is_dense else 255))
        _draw_line(painter, np.repeat(x, 2), y_of(np.column_stack([columns.least, columns.greatest]).ravel()))
        if shows_mean:
            painter.setPen(_pen(_COLOURS[name]))
            _draw_line(painter, x, y_of(columns.mean))
        if traces.values_per_sample / values_per_pixel >= _MIN_PIXELS_PER_SAMPLE:
            is_sample = np.rint((columns.times - traces.time) / traces.step) % traces.values_per_sample == 0
            painter.setPen(_pen(_COLOURS[name], width=4))
            _draw_dots(painter, x[is_sample], y_of(columns.mean[is_sample]))

    def _pixels_per_symbol(self, traces: Traces) -> float:
        """A symbol's width in the view, or 0 if the signal has no clock."""
        symbol_rate = traces.examination.description.symbol_rate
        return 1 / symbol_rate / self.seconds_per_pixel if symbol_rate else 0.0

    def _marked_symbols(self, traces: Traces) -> np.ndarray:
        """For each tick, whether its symbol is in view and wide enough to be marked."""
        width = self._pixels_per_symbol(traces)
        x = self.x_of(traces.ticks)
        is_in_view = (x > self.area.left() - width) & (x < self.area.right() + width)
        return np.asarray(is_in_view & (width >= MIN_PIXELS_PER_SYMBOL))

    def _paint_cursors(self, painter: qt.QPainter) -> None:
        area = self.area
        for name, moment in zip(_CURSOR_NAMES, self._inspection.cursors, strict=False):
            x = float(self.x_of(moment))
            if area.left() <= x <= area.right():
                painter.fillRect(qt.QRectF(round(x), area.top(), 1, area.height()), DARK.title)
                self._paint_note(painter, name, qt.QPointF(x + 1, area.bottom()), DARK.title)

    def _paint_reading(self, painter: qt.QPainter, traces: Traces) -> None:
        """The value under the mouse."""
        pointer = self._pointer
        for name, plot in self.plots().items():
            if pointer is None or not plot.contains(pointer):
                continue
            moment = self.time_at(pointer.x())
            reach = 0 if name == "phase" else self.seconds_per_pixel / 2
            value = traces.mean(name, moment - reach, moment + reach)
            painter.fillRect(qt.QRectF(pointer.x(), self.area.top(), 1, self.area.height()), DARK.cursor)
            if np.isfinite(value):
                self._paint_note(painter, _value_text(name, value), pointer + qt.QPointF(12, -24), DARK.title)

    def _paint_note(self, painter: qt.QPainter, text: str, corner: qt.QPointF, colour: qt.QColor) -> None:
        """Text on a dark ground, at `corner` or as near as fits in the plots."""
        area = self.area
        width = self.fontMetrics().horizontalAdvance(text) + 6
        height = self.fontMetrics().height()
        left = min(corner.x(), area.right() - width)
        room = qt.QRectF(left, min(max(corner.y(), area.top()), area.bottom() - height), width, height)
        painter.fillRect(room, DARK.note)
        painter.setPen(colour)
        painter.drawText(room, int(qt.Qt.AlignmentFlag.AlignCenter), text)

    # The mouse.

    def wheelEvent(self, event: qt.QWheelEvent) -> None:
        if self._inspection.traces:
            factor = _ZOOM_PER_NOTCH ** (-event.angleDelta().y() / _NOTCH)
            self._inspection.zoom(factor, self.time_at(event.position().x()))
            self.changed.emit()

    def mousePressEvent(self, event: qt.QMouseEvent) -> None:
        inspection = self._inspection
        x = qt.position_of(event).x()
        if event.button() == qt.Qt.MouseButton.RightButton:
            inspection.cursors = []
            self.changed.emit()
            return
        self._press = x, inspection.view
        self._is_drag = False
        self._held_cursor = None
        if inspection.cursors:
            nearest = inspection.nearest_cursor(self.time_at(x))
            if abs(self.x_of(inspection.cursors[nearest]) - x) <= _GRAB_PIXELS:
                self._held_cursor = nearest

    def mouseMoveEvent(self, event: qt.QMouseEvent) -> None:
        self._pointer = qt.position_of(event)
        if self._press and self._inspection.traces:
            self._drag_to(self._pointer.x(), *self._press)
        self.update()

    def _drag_to(self, x: float, pressed_x: float, view: tuple[float, float]) -> None:
        inspection = self._inspection
        self._is_drag = self._is_drag or abs(x - pressed_x) > _DRAG_PIXELS
        if self._held_cursor is not None and self._held_cursor < len(inspection.cursors):
            inspection.cursors[self._held_cursor] = float(np.clip(self.time_at(x), *inspection.view))
        elif self._is_drag:
            shift = (pressed_x - x) * self.seconds_per_pixel
            inspection.show(view[0] + shift, view[1] + shift)
        self.changed.emit()

    def mouseReleaseEvent(self, event: qt.QMouseEvent) -> None:
        position = qt.position_of(event)
        is_click = self._press and not self._is_drag and self._held_cursor is None
        if is_click and self._inspection.traces and self.area.contains(position):
            self._inspection.place_cursor(self.time_at(position.x()))
            self.changed.emit()
        self._press = None

    def leaveEvent(self, event: qt.QEvent) -> None:
        self._pointer = None
        self.update()


class Constellation(qt.QWidget):
    """A point for each symbol, in a square."""

    def __init__(self) -> None:
        super().__init__()
        self.points: np.ndarray = np.empty(0, complex)

    def paintEvent(self, event: qt.QPaintEvent) -> None:
        side = min(self.width(), self.height()) - 2
        square = qt.QRectF(1, 1, side, side)
        middle = square.center()
        pixels = side / 2 / (1.25 * np.percentile(np.abs(self.points), 99) if len(self.points) else 1)
        with qt.QPainter(self) as painter:
            painter.fillRect(square.adjusted(-1, -1, 1, 1), DARK.border)
            painter.fillRect(square, DARK.plot)
            painter.fillRect(qt.QRectF(1, round(middle.y()), side, 1), DARK.grid)
            painter.fillRect(qt.QRectF(round(middle.x()), 1, 1, side), DARK.grid)
            painter.setClipRect(square)
            painter.setPen(_pen(DARK.marker, 150, width=1.5))
            _draw_dots(painter, middle.x() + pixels * self.points.real, middle.y() - pixels * self.points.imag)
