"""What is drawn over the spectrum: markers, the measured band and the zoom pane's band."""

from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPen, QPolygonF

from . import theme
from .desk import Desk, nearest_bin
from .view import View

_SIZE = 5  # pixels


def _x(view: View, frequency: float, width: float) -> float:
    return min(max(-1.0, view.across(frequency)), 2.0) * width


def _paint_band(painter: QPainter, low: float, high: float, height: float, bar: float, colour: QColor) -> None:
    """Edges, and a bar at the height `bar`. A tint would falsify the density's colours."""
    painter.fillRect(QRectF(low, bar, high - low, 3), colour)
    for x in (low, high):
        painter.fillRect(QRectF(round(x), 0, 1, height), colour)


def paint_marks(painter: QPainter, desk: Desk, view: View, width: float, height: float, is_main: bool) -> None:
    look, frame = desk.look, desk.frame
    if look.pane_shown and is_main:
        pane = desk.view(look.pane_zoom)
        _paint_band(
            painter,
            _x(view, pane.low, width),
            _x(view, pane.low + pane.span, width),
            height,
            height - 3,
            theme.ZOOM_BAND,
        )
    if look.band:
        low, high = look.band
        for shift in (-look.spacing * (high - low), look.spacing * (high - low)):
            left, right = _x(view, low + shift, width), _x(view, high + shift, width)
            painter.fillRect(QRectF(left, 0, right - left, 3), theme.ADJACENT_BAND)
        _paint_band(painter, _x(view, low, width), _x(view, high, width), height, 0, theme.BAND)

    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for index, marker in enumerate(look.markers):
        place = nearest_bin(frame, marker.frequency) if frame else None
        if place is None:
            continue
        x = _x(view, marker.frequency, width)
        y = min(max(5.0 * _SIZE, float(view.down(getattr(frame, look.measured)[place])) * height), height - 1)
        colour = theme.MARKER if index == desk.active else theme.TITLE
        painter.setPen(QPen(theme.PLOT, 0))
        painter.setBrush(colour)
        painter.drawPolygon(QPolygonF([QPointF(x, y), *(QPointF(x + side, y - 2 * _SIZE) for side in (-_SIZE, _SIZE))]))
        painter.setPen(colour)
        painter.drawText(QRectF(x - 20, y - 2 * _SIZE - 16, 40, 16), int(Qt.AlignmentFlag.AlignCenter), str(index + 1))
