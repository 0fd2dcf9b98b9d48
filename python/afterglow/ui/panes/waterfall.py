"""The lower pane: the waterfall."""

import bisect
import math
from collections import Counter
from typing import Any

import numpy as np

from ...core.coverage import between
from ...core.geometry import level_unit, stream_rate, window_samples
from ...core.update import Annotation
from ..box import Box
from ..boxing import click_waterfall, offer_inspector
from ..emitter_text import power_text
from ..no_data import why_no_data
from ..precision import Resolution, length_text, width_text
from ..qt import QMouseEvent, QPainter, QPen, QPointF, QRectF, Qt, QTransform, QWheelEvent, position_of
from ..state import DisplayState
from ..ticks import Tick, frequency_ticks, signed
from .box_outline import paint_box, paint_outline
from .frequency_pane import FrequencyPane
from .kept_mark import KEPT_TIP, kept_ages, paint_kept_mark
from .waterfall_image import WaterfallImage

_RING, _DRAG_PIXELS, _MIN_BOX = 7, 10, 5  # pixels
_CLICK_PIXELS = 4  # that the mouse may slip during a click
_ZOOM_PER_NOTCH, _SCROLL_PER_NOTCH = 0.5, 0.2
_MAX_ANNOTATIONS, _MAX_EMISSIONS = 500, 600  # in one picture
_MAX_REPEATS = 8  # of one label
_REACH = 0.004  # of the picture, from the pointer to a box


class WaterfallPane(FrequencyPane):
    def __init__(self, state: DisplayState, zoom_field: str) -> None:
        super().__init__(state, zoom_field)
        self._image: WaterfallImage | None = None
        self._axis_kind = False, False
        self._axis_end = 0.0  # seconds, at the newest edge
        self._kept_ages: tuple[float, float] | None = None
        self._annotations: tuple[Annotation, ...] = ()
        self._annotation_times: np.ndarray = np.empty((0, 2))
        self._corner: tuple[float, float] | None = None  # seconds and Hz, of the box that is being dragged
        self._pressed_at: QPointF | None = None  # where that began, until the mouse has moved far enough for a drag
        self._aim: tuple[QPointF, float, object] | None = None  # the wheel's last place, its time, and the view
        self._grabbed: tuple[float, float, float] | None = None  # a drag's first age, and the view's two ends then

    def present(self) -> None:
        kind = self.state.shows_times, self.state.lookback.shows_clock
        end = self.results.update.waterfall.end
        has_moved = end != self._axis_end or self.frame is not self.results.frame
        if kind != self._axis_kind or (self.state.shows_times and has_moved):
            self._axis_kind = kind
            self._axis_end = end
            self.relabel()
        super().present()
        is_on_screen = not self.scale  # an exported picture has no use for the mark
        kept = kept_ages(self.state.lookback, end, self.viewport) if is_on_screen else None
        if kept != self._kept_ages:
            self._kept_ages = kept
            self.relabel()

    def forget_frame(self) -> None:
        super().forget_frame()
        self._image = None

    @property
    def sideways(self) -> bool:
        return self.viewport.direction == "left"

    @property
    def widest_label(self) -> str:
        labels = [tick.label for tick in self._frequency_ticks(self.height())] if self.sideways else []
        return max([super().widest_label, *labels], key=len)

    def lines_around(self) -> tuple[float, float]:
        return 0.1, 1.3 if self.sideways else 0.1

    def _frequency_ticks(self, pixels: int) -> list[Tick]:
        room = 2.5 * self.fontMetrics().height()
        return frequency_ticks(self.viewport.low, self.viewport.high, pixels, lambda _: room)

    def paint_axes(self, painter: QPainter) -> None:
        viewport, count = self.viewport, self.plot.width() // 90 if self.sideways else self.max_labels // 2
        ages = self.state.time_ticks(viewport.seconds, count, self.zoom_field)
        places = ((tick.value / viewport.seconds, tick.label) for tick in ages)
        labels = [(-place if viewport.direction == "down" else 1 + place, text) for place, text in places]
        if self.sideways:
            ticks = self._frequency_ticks(self.height())
            self.paint_side_axis(painter, ((1 - viewport.across(tick.value), tick.label) for tick in ticks))
            self.paint_bottom_axis(painter, labels)
        else:
            self.paint_side_axis(painter, labels)
        if self._kept_ages:
            paint_kept_mark(painter, self.plot, viewport, self._kept_ages)
        labels = list(self.level_labels(min(5, self.max_labels)))
        self.paint_colour_scale(painter, viewport.waterfall_colours, labels)

    def paint_plot(self, painter: QPainter, width: int, height: int) -> None:
        if self.sideways:
            painter.setTransform(QTransform(0, -1, -1, 0, width, height), True)
            width, height = height, width
        elif self.viewport.direction == "up":
            painter.setTransform(QTransform(1, 0, 0, -1, 0, height), True)
        waterfall = self.results.update.waterfall
        made_for = self.viewport, width, height, waterfall.start, waterfall.epoch
        if self._image is None or self._image.made_for != made_for:
            self._image = WaterfallImage(*made_for)
        self._image.catch_up(waterfall)
        self._image.paint(painter)

    def paint_overlay(self, painter: QPainter, width: float, height: float) -> None:
        """Boxes. Then a ring around each event, which leaves the burst itself in sight, and a tick at the edge."""
        if self.state.emissions.is_on:
            self._paint_emissions(painter, width, height)
        self._paint_annotations(painter, width, height)
        if box := self.state.lookback.box:
            paint_box(painter, self._rectangle(box, width, height), self.theme)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(self.theme.trigger, 0))
        for x, y in self.event_places(width, height):
            painter.drawEllipse(QPointF(x, y), _RING, _RING)
            tick = QRectF(x - 1, height - _RING, 2, _RING) if self.sideways else QRectF(0, y - 1, _RING, 2)
            painter.fillRect(tick, self.theme.trigger)

    def _emission_boxes(self) -> np.ndarray:
        """Those in view. A row is timed by the start of its spectra, which is half a window before their middle."""
        update, viewport = self.results.update, self.viewport
        lead, end = (
            (window_samples(update.settings) - update.hop) / 2 / stream_rate(update.settings),
            update.waterfall.end,
        )
        table = self.state.emissions.between(end - viewport.seconds + lead, end + lead)
        table[:, :2] -= lead
        return table[(table[:, 2] < viewport.high) & (table[:, 3] > viewport.low)]

    def emission_rectangles(self, width: float, height: float) -> list[QRectF]:
        """In pixels, just outside each. Where there are too many to tell apart, the strongest are taken."""
        if not len(table := self._emission_boxes()):
            return []
        table, viewport = table[np.argsort(-table[:, 5])[:_MAX_EMISSIONS]], self.viewport
        ages = (self.results.update.waterfall.end - table[:, :2]) / viewport.seconds
        across, down = self._turned(*np.clip([(table[:, 2:4] - viewport.low) / viewport.span, ages], -1, 2))
        (left, right), (top, bottom) = np.sort(across * width).T, np.sort(down * height).T
        edges = np.stack([left - 1, top - 1, right - left + 2, bottom - top + 2], axis=1)
        return [QRectF(*each) for each in edges.tolist()]

    def _paint_emissions(self, painter: QPainter, width: float, height: float) -> None:
        for box in self.emission_rectangles(width, height):
            if (box.width() if self.sideways else box.height()) > _MIN_BOX:
                paint_outline(painter, box, self.theme.emission, self.theme)
            else:  # its two ends only, or the outline would hide it
                painter.setPen(QPen(self.theme.emission, 0))
                painter.drawLine(box.topLeft(), box.topRight() if self.sideways else box.bottomLeft())
                painter.drawLine(box.bottomRight(), box.bottomLeft() if self.sideways else box.topRight())

    def _emission_text(self, along: float, age: float, unit: str) -> list[str]:
        """Of the smallest one under the pointer."""
        table, viewport = self._emission_boxes(), self.viewport
        time, frequency = self.results.update.waterfall.end - age * viewport.seconds, self.frequency_at(along)
        seconds, hertz = _REACH * viewport.seconds, _REACH * viewport.span
        start, stop, low, high = table.T[:4]
        under = table[
            (start - seconds < time) & (time < stop + seconds) & (low - hertz < frequency) & (frequency < high + hertz)
        ]
        if not len(under):
            return []
        start, stop, low, high, _, power, snr = min(under.tolist(), key=lambda e: (e[1] - e[0]) * (e[3] - e[2]))
        visits = between(self.state.emissions.report.coverage, start, stop)
        resolution = Resolution.of(self.results.update.settings, visits[:, 5])
        size = f"{length_text(stop - start, resolution)} × {width_text(high - low, resolution)}"
        return [signed(f"Emission of {size}, {power_text(power, stop - start, resolution, unit)}, SNR {snr:.0f} dB")]

    def event_places(self, width: float, height: float) -> list[tuple[float, float]]:
        """In pixels. Of events that would lie on top of each other, one is taken."""
        viewport, waterfall, places = self.viewport, self.results.update.waterfall, {}
        events = self.state.triggering.events(self.state.lookback.live) if waterfall.groups else ()
        ends = waterfall.end - viewport.seconds, waterfall.end
        first, end = (bisect.bisect_left(events, time, key=lambda event: event.time) for time in ends)
        for event in reversed(events[first:end]):
            age = (waterfall.end - event.time) / viewport.seconds
            along = min(max(-1.0, viewport.across(event.frequency)), 2.0)
            across, down = self._turned(along, age)
            lines = event.time / viewport.seconds * (width if self.sideways else height)
            places[along * self.axis_pixels // _RING, lines // _RING] = across * width, down * height
        return list(places.values())

    def read_out(self, across: float, down: float) -> list[str]:
        viewport, waterfall = self.viewport, self.results.update.waterfall
        along, age = self._turned(across, down)
        texts = [self.frequency_text(along)]
        if self._image and waterfall.groups:
            _, columns, lines, *_ = self._image.made_for
            if found := self._image.level_at(waterfall, int(age * lines), int(along * columns)):
                digits = max(0, math.ceil(-math.log10(viewport.seconds / lines)))
                ago = waterfall.end - found.time
                unit = level_unit(self.state.settings, found.level_offset)
                texts += [signed(f"{found.level:.1f} {unit}"), f"at {found.time:.{digits}f} s"]
                texts += [f"{ago:.{digits}f} s ago"] * (waterfall.stop is None)
                return texts + self._emission_text(along, age, unit)
        time = waterfall.end - age * viewport.seconds
        return [*texts, f"no data: {why_no_data(self.state, waterfall, time, self.frequency_at(along))}"]

    def shown_annotations(self) -> list[Annotation]:
        past, end = self.state.lookback.past, self.results.update.waterfall.end
        if not (past and past.annotations):
            return []
        if past.annotations is not self._annotations:
            self._annotations = past.annotations
            self._annotation_times = np.array([each[:2] for each in past.annotations])
        starts, stops = self._annotation_times.T
        places = np.flatnonzero((starts <= end) & (stops >= end - self.viewport.seconds))
        return [self._annotations[place] for place in places[:: 1 + len(places) // _MAX_ANNOTATIONS]]

    def _paint_annotations(self, painter: QPainter, width: float, height: float) -> None:
        """A label is left out where it would cover another, and one that many share is written once."""
        shown = self.shown_annotations()
        if not shown:
            return
        metrics, room = self.fontMetrics(), QRectF(0, 0, width, height)
        labels: list[QRectF] = []
        counts, written = Counter(annotation.text for annotation in shown), set()
        for annotation in shown:
            painter.setPen(QPen(self.theme.annotation, 0))
            painter.drawRect(box := self._rectangle(Box(*annotation[:4]), width, height))
            text = metrics.elidedText(" ".join(annotation.text[:200].split()), Qt.TextElideMode.ElideRight, 240)
            label = QRectF(0, 0, metrics.horizontalAdvance(text) + 10, metrics.height() + 4)
            label.moveTo(min(max(0, box.left()), width - label.width()), max(0, box.top() - label.height()))
            is_repeat = annotation.text in written and counts[annotation.text] > _MAX_REPEATS
            if text and not is_repeat and box.intersects(room) and not any(map(label.intersects, labels)):
                written.add(annotation.text)
                labels.append(label)
                self.paint_note(painter, text, room, label.topLeft())

    def _rectangle(self, box: Box, width: float, height: float) -> QRectF:
        """In pixels, and just outside the box, so that it hides nothing."""
        viewport, end, corners = self.viewport, self.results.update.waterfall.end, []
        for time, frequency in ((box.start, box.low), (box.stop, box.high)):
            shares = np.clip([viewport.across(frequency), (end - time) / viewport.seconds], -1, 2)
            across, down = self._turned(*shares.tolist())
            corners.append(QPointF(across * width, down * height))
        return QRectF(*corners).normalized().adjusted(-1, -1, 1, 1)

    def _age(self, position: QPointF) -> float:
        """A share of the plot, from its newest edge."""
        shares = self.shares(position)
        return self._turned(shares.x(), shares.y())[1]

    def _point(self, position: QPointF) -> tuple[float, float]:
        """Seconds and Hz."""
        age, along = np.clip([self._age(position), self.along(position)], 0, 1).tolist()
        return self.results.update.waterfall.end - age * self.viewport.seconds, self.frequency_at(along)

    def wheelEvent(self, event: QWheelEvent) -> None:
        keys, lookback = Qt.KeyboardModifier, self.state.lookback
        notches = (event.angleDelta().y() or event.angleDelta().x()) / 120  # some systems turn it with Shift
        is_on_time_axis = self.along(event.position()) < 0
        if event.modifiers() & keys.ShiftModifier:
            lookback.scroll(_SCROLL_PER_NOTCH * notches * (1 if self.viewport.direction == "down" else -1))
        elif event.modifiers() & keys.ControlModifier or is_on_time_axis:
            # The pane shifts as the overview appears, which must not change what a mouse at rest aims at.
            if not (self._aim and self._aim[0] == event.globalPosition() and self._aim[2] == lookback.view):
                self._aim = event.globalPosition(), self._point(event.position())[0], None
            lookback.zoom(_ZOOM_PER_NOTCH**notches, self._aim[1], min(max(0.0, 1 - self._age(event.position())), 1.0))
            self._aim = *self._aim[:2], lookback.view
        else:
            super().wheelEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        state, position = self.state, position_of(event)
        if state.lookback.past and (event.button() == Qt.MouseButton.RightButton or state.lookback.marking_box):
            self._corner = self._point(position)
            self._pressed_at = position
            return
        super().mousePressEvent(event)
        self._grabbed = (self._age(position), *state.lookback.times) if self.is_panning else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        state, position = self.state, position_of(event)
        if self._pressed_at and (position - self._pressed_at).manhattanLength() >= _CLICK_PIXELS:
            self._pressed_at = None
        if self._corner and not self._pressed_at:
            if not (state.frozen or state.lookback.view):  # or the box would scroll away
                state.toggle_freeze()
            (start, stop), (low, high) = map(sorted, zip(self._corner, self._point(position), strict=True))
            state.lookback.mark_box(Box(start, stop, low, high) if start < stop and low < high else None)
        elif self._grabbed:
            age, start, stop = self._grabbed
            moved, pixels = self._age(position) - age, self.plot.width() if self.sideways else self.plot.height()
            if state.lookback.view or moved * pixels < -_DRAG_PIXELS:
                state.lookback.show(start + moved * (stop - start), stop + moved * (stop - start))
        self.setToolTip(KEPT_TIP if self._kept_ages and not self.plot.contains(position.toPoint()) else "")
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        lookback = self.state.lookback
        if self._corner:
            self.mouseMoveEvent(event)  # Qt may have merged the last move with one after the release
            if self._pressed_at:
                click_waterfall(self.state, self.zoom_field, *self._corner)
            else:
                lookback.measure_box()
                offer_inspector(self.state)
            if self._pressed_at and event.button() == Qt.MouseButton.RightButton:
                self.ask_for_menu(event)
            if lookback.marking_box:
                lookback.toggle_marking()
        self._corner = self._grabbed = self._pressed_at = None
        super().mouseReleaseEvent(event)

    def _turned(self, x: Any, y: Any) -> tuple[Any, Any]:
        """From shares of frequency and age to shares across and down the plot, or back."""
        return {"down": (x, y), "up": (x, 1 - y), "left": (1 - y, 1 - x)}[self.viewport.direction]
