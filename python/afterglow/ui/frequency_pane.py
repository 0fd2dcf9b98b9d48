"""The mouse on a pane with a frequency axis: zoom, pan, markers, the band, and picking a frequency."""

from PyQt5.QtCore import QPointF, Qt, pyqtSignal
from PyQt5.QtGui import QMouseEvent, QWheelEvent

from .desk import Desk
from .pane import Pane
from .ticks import hertz

_ZOOM_PER_NOTCH = 0.8
_GRIP = 7  # pixels from a marker


class FrequencyPane(Pane):
    picked = pyqtSignal(float)  # Hz

    def __init__(self, desk: Desk, zoom_field: str) -> None:
        super().__init__(desk, zoom_field)
        self._drag = ""  # "pan", "marker" or "band"
        self._drag_from = 0.0  # along the axis

    @property
    def sideways(self) -> bool:
        """Whether frequency runs up the side."""
        return False

    @property
    def axis_pixels(self) -> int:
        return self.plot.height() if self.sideways else self.plot.width()

    def along(self, position: QPointF) -> float:
        """A share of the frequency axis."""
        return self._along(self.shares(position))

    def _along(self, shares: QPointF) -> float:
        return 1 - shares.y() if self.sideways else shares.x()

    def frequency_at(self, along: float) -> float:
        return self.view.low + along * self.view.span

    def present(self) -> None:
        super().present()
        if self._pointer is not None:  # a retune or a zoom changes what lies under a mouse at rest
            self.desk.pointer = self.frequency_at(self._along(self._pointer))

    def frequency_text(self, along: float) -> str:
        return hertz(self.frequency_at(along), self.view.span / self.axis_pixels)

    def pick(self, position: QPointF) -> None:
        if 0 <= (along := self.along(position)) <= 1:
            self.picked.emit(self.frequency_at(along))

    def marker_at(self, along: float) -> int | None:
        distances = [abs(self.view.across(marker.frequency) - along) for marker in self.desk.look.markers]
        return distances.index(min(distances)) if distances and min(distances) * self.axis_pixels <= _GRIP else None

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event
        anchor = min(max(0.0, self.along(event.position())), 1.0)
        self.desk.scale_zoom(_ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120), anchor, self.zoom_field)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event
        desk, keys = self.desk, Qt.KeyboardModifier
        along = self._drag_from = self.along(event.localPos())
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if desk.marking_band or event.modifiers() & keys.ShiftModifier:
            self._drag = "band"
        elif event.modifiers() & keys.ControlModifier:
            desk.add_marker(self.frequency_at(min(max(0.0, along), 1.0)))
        elif (index := self.marker_at(along)) is not None:
            self._drag = "marker"
            desk.select(index)
        else:
            self._drag = "pan"

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        desk, along = self.desk, self.along(event.localPos())
        frequency = self.frequency_at(min(max(0.0, along), 1.0))
        desk.pointer = frequency if self.plot.contains(event.pos()) else None
        if self._drag == "pan":
            desk.pan(self._drag_from - along, self.zoom_field)
            self._drag_from = along
        elif self._drag == "marker":
            desk.edit_marker(frequency=frequency, follows=False)
        elif self._drag == "band":
            desk.mark_band(self.frequency_at(self._drag_from), frequency)
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if self._drag == "band" and self.desk.marking_band:
            self.desk.toggle_marking()
        self._drag = ""

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if event.button() == Qt.MouseButton.LeftButton and not event.modifiers():
            self.pick(event.localPos())
