"""The lower pane: the waterfall."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ...core.waterfall import Rows, Waterfall
from ...triggers.event import trigger_report
from .. import theme
from ..qt import QImage, QPainter, QPen, QPointF, QRectF, QTransform, pg
from ..state import DisplayState
from ..ticks import Tick, frequency_ticks, signed
from ..viewport import Viewport
from .frequency_pane import FrequencyPane
from .pixels import PixelMap, map_to_pixels

_RING = 7  # pixels
_NO_DATA = np.uint32(theme.BACKGROUND.rgb())


def _row_times(group: Rows) -> Iterator[tuple[float, float]]:
    return itertools.pairwise([*group.times.tolist(), group.end])


class WaterfallImage:
    """A ring of coloured lines of pixels, of which a frame changes only the newest.

    Line n shows the rows that start in the nth slice of signal time, merged by peak, and
    a row that lasts longer fills the lines up to the next row's.
    """

    def __init__(self, viewport: Viewport, width: int, height: int, start: float, epoch: int) -> None:
        self.made_for = viewport, width, height, start, epoch
        self._viewport, self._origin = viewport, start
        self._pixels = np.full((height, width), _NO_DATA, np.uint32)
        # Shade 0 is kept for where there is no row.
        self._colours = np.append(_NO_DATA, theme.waterfall_colours(viewport.colours, viewport.contrast)[1:])
        self._line_seconds = viewport.seconds / height
        self._newest = 0  # line
        self._settled = -math.inf  # lines before this one will not change

    def catch_up(self, waterfall: Waterfall) -> None:
        if not waterfall.groups:
            return
        latest, height = waterfall.groups[-1], len(self._pixels)
        last_start, self._newest = self._lines(latest.times[-1], latest.end)
        first = int(max(self._settled, self._newest + 1 - height))
        self._settled = last_start  # the last row may be unfinished

        groups = list(itertools.takewhile(lambda group: group.end >= self._time_of(first), reversed(waterfall.groups)))
        shades = np.zeros((self._newest + 1 - first, self._pixels.shape[1]), np.uint8)
        for _, band in itertools.groupby(reversed(groups), lambda group: (group.center, group.span, group.fft_size)):
            self._draw(list(band), shades, first)
        for line, row in enumerate(shades, first):
            self._colours.take(row, out=self._pixels[-line % height], mode="clip")

    def paint(self, painter: QPainter) -> None:
        """With the newest line at the top."""
        image = pg.functions.ndarray_to_qimage(self._pixels, QImage.Format.Format_RGB32)
        top = -self._newest % len(self._pixels)
        painter.drawImage(0, -top, image)
        painter.drawImage(0, len(self._pixels) - top, image)

    def level_at(self, waterfall: Waterfall, line: int, column: int) -> tuple[float, float] | None:
        """The dBFS behind a pixel, `line` lines from the newest, and the start of the row that it is from."""
        line, width, found = self._newest - line, self._pixels.shape[1], []
        for group in waterfall.groups:
            if group.times[0] > self._time_of(line + 2) or group.end < self._time_of(line):
                continue
            columns = self._columns(group, width)
            if columns and columns.start <= column < columns.stop:
                levels = group.levels[:, columns.cells[:, column - int(columns.start)]].max(axis=1).tolist()
                for level, (start, end) in zip(levels, _row_times(group), strict=True):
                    first, last = self._lines(start, end)
                    found += [(level, start)] * (first <= line <= last)
        return max(found, default=None)

    def _columns(self, group: Rows, width: int) -> PixelMap | None:
        band = self._viewport.band(group.center, group.span, group.fft_size, width)
        return map_to_pixels(group.levels.shape[1], *band, width, True)

    def _lines(self, start: float, end: float) -> tuple[int, int]:
        """The first and the last line of a row that lasts from `start` to `end` seconds."""
        first = math.floor((start - self._origin) / self._line_seconds)
        return first, max(first, math.floor((end - self._origin) / self._line_seconds) - 1)

    def _time_of(self, line: int) -> float:
        return self._origin + line * self._line_seconds

    def _draw(self, groups: list[Rows], shades: np.ndarray, first: int) -> None:
        """Raises `shades`, which begin at line `first`, to the rows of one band."""
        viewport, columns = self._viewport, self._columns(groups[0], shades.shape[1])
        if not columns:
            return
        levels = np.concatenate([group.levels for group in groups])
        levels += viewport.level_offset - viewport.bottom
        levels *= 255 / (viewport.top - viewport.bottom)
        np.minimum(np.maximum(levels, 1, out=levels), 255, out=levels)
        rows = columns.apply(levels.astype(np.uint8), 1)
        times = (pair for group in groups for pair in _row_times(group))
        band = shades[:, int(columns.start) : int(columns.stop)]
        for row, (start, end) in zip(rows, times, strict=True):
            top, last = self._lines(start, end)
            if last >= first:
                lines = band[max(0, top - first) : last + 1 - first]
                np.maximum(lines, row, out=lines)


class WaterfallPane(FrequencyPane):
    def __init__(self, state: DisplayState, zoom_field: str) -> None:
        super().__init__(state, zoom_field)
        self._image: WaterfallImage | None = None

    def present(self) -> None:
        if self.state.counts_from_start and self.frame is not self.state.frame:
            self.relabel()
        super().present()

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
        ages = self.state.time_ticks(viewport.seconds, count)
        places = ((tick.value / viewport.seconds, tick.label) for tick in ages)
        labels = [(-place if viewport.direction == "down" else 1 + place, text) for place, text in places]
        if self.sideways:
            ticks = self._frequency_ticks(self.height())
            self.paint_side_axis(painter, ((1 - viewport.across(tick.value), tick.label) for tick in ticks))
            self.paint_bottom_axis(painter, labels)
        else:
            self.paint_side_axis(painter, labels)
        labels = list(self.level_labels(min(5, self.max_labels)))
        self.paint_colour_scale(painter, theme.waterfall_colours(viewport.colours, viewport.contrast), labels)

    def paint_plot(self, painter: QPainter, width: int, height: int) -> None:
        if self.sideways:
            painter.setTransform(QTransform(0, -1, -1, 0, width, height), True)
            width, height = height, width
        elif self.viewport.direction == "up":
            painter.setTransform(QTransform(1, 0, 0, -1, 0, height), True)
        waterfall = self.state.update.waterfall
        made_for = self.viewport, width, height, waterfall.start, waterfall.epoch
        if self._image is None or self._image.made_for != made_for:
            self._image = WaterfallImage(*made_for)
        self._image.catch_up(waterfall)
        self._image.paint(painter)

    def paint_overlay(self, painter: QPainter, width: float, height: float) -> None:
        """A ring around each event, which leaves the burst itself in sight, and a tick at the edge."""
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(theme.TRIGGER, 0))
        for x, y in self.event_places(width, height):
            painter.drawEllipse(QPointF(x, y), _RING, _RING)
            tick = QRectF(x - 1, height - _RING, 2, _RING) if self.sideways else QRectF(0, y - 1, _RING, 2)
            painter.fillRect(tick, theme.TRIGGER)

    def event_places(self, width: float, height: float) -> list[tuple[float, float]]:
        """In pixels. Of events that would lie on top of each other, one is taken."""
        viewport, waterfall, places = self.viewport, self.state.update.waterfall, {}
        for event in reversed(trigger_report(self.state.update).recent) if waterfall.groups else ():
            if (age := (waterfall.end - event.time) / viewport.seconds) > 1:
                break
            along = min(max(-1.0, viewport.across(event.frequency)), 2.0)
            across, down = self._turned(along, age)
            lines = event.time / viewport.seconds * (width if self.sideways else height)
            places[along * self.axis_pixels // _RING, lines // _RING] = across * width, down * height
        return list(places.values())

    def read_out(self, across: float, down: float) -> list[str]:
        viewport, waterfall = self.viewport, self.state.update.waterfall
        along, age = self._turned(across, down)
        texts = [self.frequency_text(along)]
        if self._image and waterfall.groups:
            _, columns, lines, *_ = self._image.made_for
            if found := self._image.level_at(waterfall, int(age * lines), int(along * columns)):
                (level, time), digits = found, max(0, math.ceil(-math.log10(viewport.seconds / lines)))
                ago = waterfall.end - time
                texts += [signed(f"{level + viewport.level_offset:.1f} {viewport.unit}"), f"at {time:.{digits}f} s"]
                return [*texts, f"{ago:.{digits}f} s ago"]
        return [*texts, "no data"]

    def _turned(self, x: float, y: float) -> tuple[float, float]:
        """From shares of frequency and age to shares across and down the plot, or back."""
        return {"down": (x, y), "up": (x, 1 - y), "left": (1 - y, 1 - x)}[self.viewport.direction]
