"""What is drawn over the spectrum: markers, the measured band and the zoom pane's band."""

from .. import theme
from ..qt import QColor, QPainter, QPen, QPointF, QPolygonF, QRectF, Qt
from ..state import DisplayState, nearest_bin
from ..viewport import Viewport

_SIZE = 5  # pixels


def _x(viewport: Viewport, frequency: float, width: float) -> float:
    return min(max(-1.0, viewport.across(frequency)), 2.0) * width


def _paint_band(painter: QPainter, low: float, high: float, height: float, bar: float, colour: QColor) -> None:
    """Edges, and a bar at the height `bar`. A tint would falsify the density's colours."""
    painter.fillRect(QRectF(low, bar, high - low, 3), colour)
    for x in (low, high):
        painter.fillRect(QRectF(round(x), 0, 1, height), colour)


def paint_marks(
    painter: QPainter, state: DisplayState, viewport: Viewport, width: float, height: float, is_main: bool
) -> None:
    config, frame = state.config, state.frame
    if config.pane_shown and is_main:
        pane = state.viewport(config.pane_zoom)
        _paint_band(
            painter,
            _x(viewport, pane.low, width),
            _x(viewport, pane.low + pane.span, width),
            height,
            height - 3,
            theme.ZOOM_BAND,
        )
    if config.band:
        low, high = config.band
        for shift in (-config.spacing * (high - low), config.spacing * (high - low)):
            left, right = _x(viewport, low + shift, width), _x(viewport, high + shift, width)
            painter.fillRect(QRectF(left, 0, right - left, 3), theme.ADJACENT_BAND)
        _paint_band(painter, _x(viewport, low, width), _x(viewport, high, width), height, 0, theme.BAND)

    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for index, marker in enumerate(config.markers):
        place = nearest_bin(frame.settings, marker.frequency) if frame else None
        if place is None:
            continue
        x = _x(viewport, marker.frequency, width)
        y = min(max(5.0 * _SIZE, float(viewport.down(getattr(frame, config.measured)[place])) * height), height - 1)
        colour = theme.MARKER if index == state.active else theme.TITLE
        painter.setPen(QPen(theme.PLOT, 0))
        painter.setBrush(colour)
        painter.drawPolygon(QPolygonF([QPointF(x, y), *(QPointF(x + side, y - 2 * _SIZE) for side in (-_SIZE, _SIZE))]))
        painter.setPen(colour)
        painter.drawText(QRectF(x - 20, y - 2 * _SIZE - 16, 40, 16), int(Qt.AlignmentFlag.AlignCenter), str(index + 1))
