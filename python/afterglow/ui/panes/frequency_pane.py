"""The mouse on a pane with a frequency axis: zoom, pan, markers, the band, and picking a frequency."""

from .. import markers
from ..qt import QMouseEvent, QPoint, QPointF, Qt, QWheelEvent, Signal, position_of
from ..state import DisplayState
from ..ticks import hertz
from .pane import Pane

_ZOOM_PER_NOTCH = 0.8
_GRAB_PIXELS = 7  # pixels from a marker


class FrequencyPane(Pane):
    picked = Signal(float)  # Hz
    menu_wanted = Signal(QPoint)  # at that point of the screen, for `state.click`

    def __init__(self, state: DisplayState, zoom_field: str) -> None:
        super().__init__(state, zoom_field)
        self._drag = ""  # "pan", "marker" or "band"
        self._drag_from = 0.0  # along the axis

    @property
    def sideways(self) -> bool:
        """Whether frequency runs up the side."""
        return False

    @property
    def is_panning(self) -> bool:
        return self._drag == "pan"

    @property
    def axis_pixels(self) -> int:
        return self.plot.height() if self.sideways else self.plot.width()

    def along(self, position: QPointF) -> float:
        """A share of the frequency axis."""
        return self._along(self.shares(position))

    def _along(self, shares: QPointF) -> float:
        return 1 - shares.y() if self.sideways else shares.x()

    def frequency_at(self, along: float) -> float:
        return self.viewport.low + along * self.viewport.span

    def present(self) -> None:
        super().present()
        if self.pointer is not None:  # a retune or a zoom changes what lies under a mouse at rest
            self.state.pointer = self.frequency_at(self._along(self.pointer))

    def frequency_text(self, along: float) -> str:
        return hertz(self.frequency_at(along), self.viewport.span / self.axis_pixels)

    def pick(self, position: QPointF) -> None:
        if 0 <= (along := self.along(position)) <= 1:
            self.picked.emit(self.frequency_at(along))

    def ask_for_menu(self, event: QMouseEvent) -> None:
        self.menu_wanted.emit(self.mapToGlobal(position_of(event).toPoint()))

    def marker_at(self, along: float) -> int | None:
        distances = [abs(self.viewport.across(marker.frequency) - along) for marker in self.state.config.markers]
        nearest = min(distances, default=float("inf"))
        return distances.index(nearest) if nearest * self.axis_pixels <= _GRAB_PIXELS else None

    def wheelEvent(self, event: QWheelEvent) -> None:
        anchor = min(max(0.0, self.along(event.position())), 1.0)
        self.state.scale_zoom(_ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120), anchor, self.zoom_field)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        state, keys = self.state, Qt.KeyboardModifier
        along = self._drag_from = self.along(position_of(event))
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if state.marking_band or event.modifiers() & keys.ShiftModifier:
            self._drag = "band"
        elif event.modifiers() & keys.ControlModifier:
            markers.add_marker(state, self.frequency_at(min(max(0.0, along), 1.0)))
        elif (index := self.marker_at(along)) is not None:
            self._drag = "marker"
            state.select(index)
        else:
            self._drag = "pan"

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        state, along = self.state, self.along(position_of(event))
        frequency = self.frequency_at(min(max(0.0, along), 1.0))
        state.pointer = frequency if self.plot.contains(position_of(event).toPoint()) else None
        if self._drag == "pan":
            state.pan(self._drag_from - along, self.zoom_field)
            self._drag_from = along
        elif self._drag == "marker":
            markers.edit_marker(state, frequency=frequency, follows=False)
        elif self._drag == "band":
            markers.mark_band(state, self.frequency_at(self._drag_from), frequency)
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag == "band" and self.state.marking_band:
            markers.toggle_marking(self.state)
        self._drag = ""

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not event.modifiers():
            self.pick(position_of(event))
