"""Draws the trigger's mask or box on a spectrum, and lets the mouse change it."""

import contextlib
from collections.abc import Callable

import numpy as np

from ...core.mask import Mask, mask_levels
from ...stages.trigger.settings import DensityTrigger, MaskTrigger, Trigger
from ..qt import QLineF, QPainter, QPen, QPointF, QPolygonF, QRectF, QSize, pg
from ..trigger_state import TriggerState
from ..viewport import Viewport

_GRAB_PIXELS = 6  # pixels
_MAX_HANDLES = 256  # in view; more could not be told apart
_HATCH = 9  # pixels between the strokes that show which side of a mask fires

Point = tuple[float, float]  # Hz, dB


def _polygon(pixels: np.ndarray) -> QPolygonF:
    polygon = pg.functions.create_qpolygonf(len(pixels))
    if len(pixels):  # under PySide6 an empty one is read-only
        pg.functions.ndarray_from_qpolygonf(polygon)[:] = pixels
    return polygon


def _corners(trigger: Trigger | None) -> Mask:
    """A box's go round it, so each is opposite the next but one."""
    if isinstance(trigger, DensityTrigger):
        (low, high), (bottom, top) = trigger.frequencies, trigger.levels
        return (low, bottom), (high, bottom), (high, top), (low, top)
    return trigger.mask if isinstance(trigger, MaskTrigger) else ()


class TriggerEditor:
    """Positions are pixels from the plot's corner."""

    def __init__(self, triggering: TriggerState) -> None:
        self._triggering = triggering
        self._made_for: tuple[Trigger | None, Viewport, QSize] | None = None
        self._drag: Callable[[Point], Trigger] | None = None

    def show(self, viewport: Viewport, size: QSize) -> None:
        """Call before anything else. The geometry is worked out only when it changes."""
        self._trigger = trigger = self._triggering.trigger  # read once, since any thread may set another
        if (made_for := (trigger, viewport, size)) == self._made_for:
            return
        self._made_for, self._viewport, self._size = made_for, viewport, size
        self._handles = self._pixels(np.array(_corners(trigger)).reshape(-1, 2))
        inside = self._handles[(self._handles[:, 0] >= 0) & (self._handles[:, 0] <= size.width())]
        self._shown_handles = _polygon(inside[: len(inside) * (len(inside) <= _MAX_HANDLES)])
        if isinstance(trigger, MaskTrigger):
            # Sampled at each pixel besides its corners, so that a zoom need not draw lines miles long.
            hertz = viewport.low + np.arange(size.width() + 1) * (viewport.span / size.width())
            samples = self._pixels(np.column_stack([hertz, mask_levels(trigger.mask, hertz)]))
            self._samples = samples = samples[np.isfinite(samples[:, 1])]
            line = np.concatenate([samples[:1], inside, samples[-1:]]) if len(inside) <= size.width() else samples
            self._line = _polygon(line[line[:, 0].argsort(kind="stable")])
            self._hatch = [QLineF(x, y, x + 5, y - 5) for x, y in samples[::_HATCH].tolist()]

    def paint(self, painter: QPainter, with_handles: bool) -> None:
        if not self._trigger:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(self._viewport.theme.trigger, 0))
        if isinstance(self._trigger, MaskTrigger):
            painter.drawPolyline(self._line)
            painter.setPen(QPen(self._viewport.theme.faint_trigger, 0))
            painter.drawLines(self._hatch)
        else:
            corners = self._handles.clip(-2, (self._size.width() + 2, self._size.height() + 2))
            painter.drawPolyline(_polygon(corners[[0, 1, 2, 3, 0]]))
        if with_handles or self._triggering.tool:
            for x, y in pg.functions.ndarray_from_qpolygonf(self._shown_handles).tolist():
                painter.fillRect(QRectF(x - 2, y - 2, 4, 4), self._viewport.theme.trigger)

    def press(self, position: QPointF) -> bool:
        """Returns whether a drag of the trigger begins."""
        triggering, trigger, start = self._triggering, self._trigger, self._point(position)
        corners, handle = list(_corners(trigger)), self._handle_at(position)
        if triggering.tool == "box":
            self._drag = self._box_from(start)
        elif isinstance(trigger, MaskTrigger):
            if handle is not None:
                self._drag = self._moving(corners, handle)
            elif triggering.tool:
                index = sum(frequency <= start[0] for frequency, _ in corners)
                self._drag = self._moving([*corners[:index], start, *corners[index:]], index)
                self.move(position)
            elif (np.hypot(*(self._samples - (position.x(), position.y())).T) <= _GRAB_PIXELS).any():
                self._drag = self._lifting(corners, start[1])
        elif triggering.tool:
            viewport = self._viewport
            self._drag = self._lifting([(viewport.low, start[1]), (viewport.high, start[1])], start[1])
            self.move(position)
        elif handle is not None:
            self._drag = self._box_from(corners[handle - 2])
        return self._drag is not None

    def move(self, position: QPointF) -> None:
        if self._drag:
            with contextlib.suppress(ValueError):  # no width for the moment
                self._triggering.set(draft=self._drag(self._point(position)))

    def release(self) -> None:
        triggering, dragged, self._drag = self._triggering, self._drag, None
        if dragged and triggering.draft:
            triggering.tool = "mask" * (triggering.tool == "mask")
            triggering.arm(triggering.draft)

    def remove(self, position: QPointF) -> None:
        """The mask's point there. Without its last two, there is no mask."""
        triggering, trigger, handle = self._triggering, self._trigger, self._handle_at(position)
        if isinstance(trigger, MaskTrigger) and handle is not None:
            rest = [point for index, point in enumerate(trigger.mask) if index != handle]
            triggering.arm(triggering.with_mask(rest) if rest[0][0] < rest[-1][0] else None)

    def _box_from(self, corner: Point) -> Callable[[Point], Trigger]:
        triggering = self._triggering
        return lambda point: triggering.with_box((corner[0], point[0]), (corner[1], point[1]))

    def _moving(self, mask: list[Point], index: int) -> Callable[[Point], Trigger]:
        """A point stays between its neighbours. Level with one, it makes a step."""
        triggering, before, after = self._triggering, mask[:index], mask[index + 1 :]
        low, high = before[-1][0] if before else -np.inf, after[0][0] if after else np.inf
        return lambda point: triggering.with_mask([*before, (min(max(low, point[0]), high), point[1]), *after])

    def _lifting(self, mask: list[Point], start: float) -> Callable[[Point], Trigger]:
        with_mask = self._triggering.with_mask
        return lambda point: with_mask([(hertz, round(level + point[1] - start, 3)) for hertz, level in mask])

    def _handle_at(self, position: QPointF) -> int | None:
        distances = np.hypot(*(self._handles - (position.x(), position.y())).T)
        return int(distances.argmin()) if self._shown_handles.size() and distances.min() <= _GRAB_PIXELS else None

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        viewport, size = self._viewport, self._size
        across = (points[:, 0] - viewport.low) / viewport.span
        return np.column_stack([across * size.width(), viewport.down(points[:, 1]) * size.height()])

    def _point(self, position: QPointF) -> Point:
        viewport, size = self._viewport, self._size
        across, down = np.clip([position.x() / size.width(), position.y() / size.height()], 0, 1).tolist()
        return viewport.low + across * viewport.span, round(viewport.top - down * (viewport.top - viewport.bottom), 2)
