"""What is drawn over the spectrum: markers, the measured band and the zoom pane's band."""

import math

from ...frame import Frame
from ..markers import nearest_bin
from ..qt import QColor, QPainter, QPen, QPointF, QPolygonF, QRectF, QSize, Qt
from ..state import DisplayState
from ..viewport import Viewport

_SIZE = 5  # pixels


def paint_marks(
    painter: QPainter, state: DisplayState, frame: Frame | None, viewport: Viewport, size: QSize, is_main: bool
) -> None:
    config, height = state.config, size.height()

    def x_of(frequency: float) -> float:
        return min(max(-1.0, viewport.across(frequency)), 2.0) * size.width()

    def paint_band(low: float, high: float, y: float, colour: QColor, edges: bool = True) -> None:
        """A bar at the height `y`. A tint would falsify the density's colours."""
        painter.fillRect(QRectF(x_of(low), y, x_of(high) - x_of(low), 3), colour)
        for edge in (low, high) if edges else ():
            painter.fillRect(QRectF(round(x_of(edge)), 0, 1, height), colour)

    if config.pane_shown and is_main:
        pane = state.viewport(config.pane_zoom)
        paint_band(pane.low, pane.high, height - 3, viewport.theme.zoom_band)
    if config.band:
        low, high = config.band
        for shift in (-config.spacing * (high - low), config.spacing * (high - low)):
            paint_band(low + shift, high + shift, 0, viewport.theme.adjacent_band, edges=False)
        paint_band(low, high, 0, viewport.theme.band)

    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for index, marker in enumerate(config.markers):
        place = nearest_bin(frame.settings, marker.frequency) if frame else None
        if place is None or math.isnan(level := getattr(frame, config.measured)[place]):
            continue
        x = x_of(marker.frequency)
        y = min(max(5.0 * _SIZE, float(viewport.down(level)) * height), height - 1)
        colour = viewport.theme.marker if index == state.active else viewport.theme.title
        painter.setPen(QPen(viewport.theme.plot, 0))
        painter.setBrush(colour)
        painter.drawPolygon(QPolygonF([QPointF(x, y), *(QPointF(x + side, y - 2 * _SIZE) for side in (-_SIZE, _SIZE))]))
        painter.setPen(colour)
        painter.drawText(QRectF(x - 20, y - 2 * _SIZE - 16, 40, 16), int(Qt.AlignmentFlag.AlignCenter), str(index + 1))
