"""Draws the trigger's mask or box on a spectrum, and lets the mouse change it."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.mask import Mask, mask_levels
from ...stages.trigger.settings import DensityTrigger, MaskTrigger, Trigger
from ..qt import QLineF, QPainter, QPen, QPointF, QPolygonF, QRectF, QSize, pg
from ..trigger_state import TriggerState
from ..viewport import Viewport

_GRAB_PIXELS = 6  # from a handle or the mask's line, within which a press takes hold of it
_HANDLE_PIXELS = 4
_MAX_HANDLES = 256  # in view; more could not be told apart
_HATCH_SPACING = 9  # pixels between the strokes that show which side of a mask fires
_HATCH_PIXELS = 5  # that each goes up and to the right
_BOX_MARGIN = 2  # pixels outside the plot, where a box's sides are drawn if they lie further out


class _Point(NamedTuple):
    frequency: float  # Hz
    level: float  # dB


_Drag = Callable[[_Point], Trigger]  # gives the trigger for the pointer's place, or raises ValueError


def _polygon(pixels: np.ndarray) -> QPolygonF:
    """Qt's polygon of points with the shape (points, 2)."""
    polygon = pg.functions.create_qpolygonf(len(pixels))
    if len(pixels):  # under PySide6 an empty one is read-only
        pg.functions.ndarray_from_qpolygonf(polygon)[:] = pixels
    return polygon


def _distances(pixels: np.ndarray, position: QPointF) -> np.ndarray:
    return np.hypot(pixels[:, 0] - position.x(), pixels[:, 1] - position.y())


def _corners(trigger: Trigger | None) -> Mask:
    """A mask's points, or a box's corners in order round it, as (Hz, dB)."""
    if isinstance(trigger, DensityTrigger):
        low, high = trigger.frequencies
        bottom, top = trigger.levels
        return (low, bottom), (high, bottom), (high, top), (low, top)
    return trigger.mask if isinstance(trigger, MaskTrigger) else ()


class TriggerEditor:
    """The trigger in one spectrum pane. Positions are pixels from the plot's top left corner.

    Each corner has a handle. A drag changes only a draft of the trigger, which is armed when the button is released.
    """

    def __init__(self, triggering: TriggerState) -> None:
        self._triggering = triggering
        self._made_for: tuple[Trigger | None, Viewport, QSize] | None = None
        self._drag: _Drag | None = None

    def show(self, viewport: Viewport, size: QSize) -> None:
        """Fits the editor to a plot. Call it before anything else; the geometry is worked out only when it changes."""
        self._trigger = self._triggering.trigger  # read once, since any thread may set another
        made_for = self._trigger, viewport, size
        if made_for == self._made_for:
            return
        self._made_for = made_for
        self._viewport = viewport
        self._size = size
        self._handles = self._pixels(np.array(_corners(self._trigger)).reshape(-1, 2))
        across = self._handles[:, 0]
        in_view = self._handles[(across >= 0) & (across <= size.width())]
        self._shown_handles = in_view.tolist() if len(in_view) <= _MAX_HANDLES else []
        if isinstance(self._trigger, MaskTrigger):
            self._trace_mask(self._trigger.mask, in_view)

    def _trace_mask(self, mask: Mask, handles_in_view: np.ndarray) -> None:
        """Works out the mask's line. It ends at the plot's edges, so that a zoom need not draw lines miles long."""
        width = self._size.width()
        frequencies = self._viewport.low + np.arange(width + 1) * (self._viewport.span / width)
        pixels = self._pixels(np.column_stack([frequencies, mask_levels(mask, frequencies)]))
        pixels = pixels[np.isfinite(pixels[:, 1])]
        self._mask_pixels = pixels  # one for each column of the plot that the mask covers
        has_more_points_than_pixels = len(handles_in_view) > width
        line = pixels if has_more_points_than_pixels else np.concatenate([pixels[:1], handles_in_view, pixels[-1:]])
        self._line = _polygon(line[line[:, 0].argsort(kind="stable")])
        self._hatch = [QLineF(x, y, x + _HATCH_PIXELS, y - _HATCH_PIXELS) for x, y in pixels[::_HATCH_SPACING].tolist()]

    def paint(self, painter: QPainter, with_handles: bool) -> None:
        if not self._trigger:
            return
        theme = self._viewport.theme
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(theme.trigger, 0))
        if isinstance(self._trigger, MaskTrigger):
            painter.drawPolyline(self._line)
            painter.setPen(QPen(theme.faint_trigger, 0))
            painter.drawLines(self._hatch)
        else:
            far_corner = self._size.width() + _BOX_MARGIN, self._size.height() + _BOX_MARGIN
            corners = self._handles.clip(-_BOX_MARGIN, far_corner)
            painter.drawPolyline(_polygon(corners[[0, 1, 2, 3, 0]]))
        if with_handles or self._triggering.tool:
            reach = _HANDLE_PIXELS / 2
            for x, y in self._shown_handles:
                painter.fillRect(QRectF(x - reach, y - reach, _HANDLE_PIXELS, _HANDLE_PIXELS), theme.trigger)

    def press(self, position: QPointF) -> bool:
        """Takes a press of the button, and returns whether a drag of the trigger begins."""
        tool = self._triggering.tool
        start = self._point(position)
        corners = [_Point(*corner) for corner in _corners(self._trigger)]
        handle = self._handle_at(position)
        if tool == "box":
            self._drag = self._drag_box(start)
        elif isinstance(self._trigger, MaskTrigger):
            if handle is not None:
                self._drag = self._drag_point(corners, handle)
            elif tool == "mask":  # adds a point
                index = sum(corner.frequency <= start.frequency for corner in corners)
                corners.insert(index, start)
                self._drag = self._drag_point(corners, index)
                self.move(position)
            elif (_distances(self._mask_pixels, position) <= _GRAB_PIXELS).any():
                self._drag = self._drag_mask(corners, start.level)
        elif tool == "mask":  # begins a mask, which is flat across the view
            flat = [_Point(self._viewport.low, start.level), _Point(self._viewport.high, start.level)]
            self._drag = self._drag_mask(flat, start.level)
            self.move(position)
        elif handle is not None:  # of a box
            opposite = corners[(handle + 2) % 4]
            self._drag = self._drag_box(opposite)
        return self._drag is not None

    def move(self, position: QPointF) -> None:
        """Follows the pointer, during a drag."""
        if self._drag:
            with contextlib.suppress(ValueError):  # no width for the moment
                self._triggering.set(draft=self._drag(self._point(position)))

    def release(self) -> None:
        """Ends a drag, and arms what it has made."""
        triggering = self._triggering
        was_dragging = self._drag is not None
        self._drag = None
        if was_dragging and triggering.draft:
            if triggering.tool == "box":  # one drag makes a whole box, while a mask may get more points
                triggering.tool = ""
            triggering.arm(triggering.draft)

    def remove(self, position: QPointF) -> bool:
        """Removes the mask's point at a position, and returns whether there was one. A mask with no width goes too."""
        handle = self._handle_at(position)
        if not isinstance(self._trigger, MaskTrigger) or handle is None:
            return False
        rest = [_Point(*point) for index, point in enumerate(self._trigger.mask) if index != handle]
        has_width = rest[0].frequency < rest[-1].frequency
        self._triggering.arm(self._triggering.with_mask(tuple(rest)) if has_width else None)
        return True

    def _drag_box(self, fixed: _Point) -> _Drag:
        """A drag of the corner of a box that is opposite a fixed one."""
        with_box = self._triggering.with_box
        return lambda point: with_box((fixed.frequency, point.frequency), (fixed.level, point.level))

    def _drag_point(self, mask: list[_Point], index: int) -> _Drag:
        """A drag of one point of a mask. It stays between its neighbours, and at the frequency of one makes a step."""
        before = mask[:index]
        after = mask[index + 1 :]
        lowest = before[-1].frequency if before else -np.inf
        highest = after[0].frequency if after else np.inf
        with_mask = self._triggering.with_mask

        def moved_to(point: _Point) -> Trigger:
            frequency = min(max(lowest, point.frequency), highest)
            return with_mask((*before, (frequency, point.level), *after))

        return moved_to

    def _drag_mask(self, mask: list[_Point], start_level: float) -> _Drag:
        """A drag of a whole mask, up or down."""
        with_mask = self._triggering.with_mask

        def lifted_to(point: _Point) -> Trigger:
            return with_mask(tuple((hertz, round(level + point.level - start_level, 3)) for hertz, level in mask))

        return lifted_to

    def _handle_at(self, position: QPointF) -> int | None:
        """The index of the corner that a press there takes hold of, if any."""
        if not self._shown_handles:
            return None
        distances = _distances(self._handles, position)
        return int(distances.argmin()) if distances.min() <= _GRAB_PIXELS else None

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        """Turns (Hz, dB) into (x, y). Both have the shape (points, 2)."""
        viewport = self._viewport
        x = (points[:, 0] - viewport.low) / viewport.span * self._size.width()
        y = viewport.down(points[:, 1]) * self._size.height()
        return np.column_stack([x, y])

    def _point(self, position: QPointF) -> _Point:
        """The frequency and level at a position, or at the nearest one in the plot."""
        viewport = self._viewport
        across = min(max(0.0, position.x() / self._size.width()), 1.0)
        down = min(max(0.0, position.y() / self._size.height()), 1.0)
        level = viewport.top - down * (viewport.top - viewport.bottom)
        return _Point(viewport.low + across * viewport.span, round(level, 2))
