"""The upper pane: density, grid and traces, with the frequency axis under them."""

import functools
import itertools

import numpy as np

from ...core.pixels import PixelMap, map_to_pixels
from ...core.settings import DIVISIONS, density_levels
from ...frame import Frame
from ...history.stage import history_report
from ...triggers.event import trigger_report
from ...triggers.settings import trigger_of
from .. import theme
from ..qt import QMouseEvent, QPainter, QPen, QPointF, QPolygonF, QRect, Qt, pg, position_of
from ..state import DisplayState, nearest_bin
from ..ticks import frequency_ticks, signed
from . import density
from .frequency_pane import FrequencyPane
from .marks import paint_marks
from .trigger_editor import TriggerEditor


@functools.lru_cache(maxsize=8)
def _polyline(bins: PixelMap) -> tuple[QPolygonF, np.ndarray]:
    """A line through the bins, and its points as an array of shape (values, 2) for setting their heights."""
    line = pg.functions.create_qpolygonf(len(bins.centres))
    points = pg.functions.ndarray_from_qpolygonf(line)
    points[:, 0] = bins.centres
    return line, points


@functools.lru_cache(maxsize=8)
def _grid(ticks: tuple[float, ...], width: int, height: int) -> list[QRect]:
    lines = [QRect(int(across * width), 0, 1, height) for across in ticks]
    return lines + [QRect(0, division * height // DIVISIONS, width, 1) for division in range(1, DIVISIONS)]


class SpectrumPane(FrequencyPane):
    def __init__(self, state: DisplayState, zoom_field: str) -> None:
        super().__init__(state, zoom_field)
        self.traces = state.config.traces
        self._depth = 0
        self._ticks: tuple[float, ...] = ()  # shares of the width
        self._editor = TriggerEditor(state.triggering)

    @property
    def editor(self) -> TriggerEditor:
        self._editor.show(self.viewport, self.plot.size())
        return self._editor

    @property
    def notice(self) -> str:
        """A build under way, a failure, or why there is nothing to see."""
        lookback = self.state.lookback
        if lookback.view and not (lookback.live.problem or lookback.live.building):
            is_empty = lookback.stretch and lookback.stretch.is_complete and not self.state.update.waterfall.groups
            return "Nothing was analysed in this stretch" if is_empty else ""
        if (update := lookback.live).building:
            return f"Building the kernels for {update.building} points…"
        if update.problem or not update.traces:
            return update.problem
        if not self.state.update.waterfall.groups:
            count, size = update.contiguous_samples, update.settings.fft_size
            return f"Too few samples for a spectrum: {count} of {size}" if count else "Waiting for samples"
        problem = trigger_report(update).problem if trigger_of(update.settings) else ""
        problem = problem or history_report(update).problem
        return problem[:1].upper() + problem[1:]

    def present(self) -> None:
        has_density = not (stretch := self.state.lookback.stretch) or stretch.is_exact
        depth = density.depth_of(self.state.density) if self.state.density and has_density else 0
        if (depth, self.state.traces) != (self._depth, self.traces):
            self._depth, self.traces = depth, self.state.traces
            self.relabel()
        super().present()

    def read_out(self, across: float, down: float) -> list[str]:
        viewport, shown = self.viewport, self.state.density
        level = viewport.top - down * (viewport.top - viewport.bottom)
        texts = [self.frequency_text(across), signed(f"{level:.1f} {viewport.unit}")]
        if shown and (place := nearest_bin(shown.settings, self.frequency_at(across))) is not None:
            levels, columns = density_levels(shown.settings), shown.cells.shape[1]
            row = round((level - levels[0]) / (levels[1] - levels[0]))
            if 0 <= row < len(levels) and shown.weight:
                share = float(shown.cells[row, place * columns // shown.settings.fft_size]) / shown.weight
                texts += [signed("density " + (f"{share:.1e}" if 0 < share < 1e-4 else f"{100 * share:.3g}%"))]
        return texts

    def lines_around(self) -> tuple[float, float]:
        return 1.6, 1.3

    def paint_axes(self, painter: QPainter) -> None:
        plot, viewport, metrics = self.plot, self.viewport, self.fontMetrics()
        self.paint_side_axis(painter, self.level_labels(self.max_labels))
        if self._depth:
            shares = density.scale_labels(self._depth, self.max_labels)
            self.paint_colour_scale(painter, theme.density_colours(viewport.colours), shares)

        room = metrics.horizontalAdvance
        ticks = frequency_ticks(viewport.low, viewport.high, plot.width(), lambda label: room(label + "0000"))
        self._ticks = tuple(viewport.across(tick.value) for tick in ticks)
        self.paint_bottom_axis(painter, zip(self._ticks, (tick.label for tick in ticks), strict=True))
        if self.has_scale:
            self._paint_heading(painter, 0.6 * metrics.height())
        else:
            painter.setPen(theme.ZOOM_BAND)
            self.label(painter, "Zoom", plot.left() + 6, 0.6 * metrics.height(), 0)

    def _paint_heading(self, painter: QPainter, y: float) -> None:
        plot, metrics = self.plot, self.fontMetrics()
        painter.setPen(theme.FAINT_TEXT)
        self.label(painter, self.viewport.unit, plot.left() - 6, y, 1)
        self.label(painter, "Density" * bool(self._depth), plot.right() + 6, y, 0)
        x = plot.right() - 12
        for name, (text, colour) in reversed(theme.TRACE_STYLES.items()):
            if name in self.traces:
                painter.setPen(colour)
                self.label(painter, f"― {text}", x, y, 1)
                x -= metrics.horizontalAdvance(f"― {text}    ")
        painter.setPen(theme.TITLE)
        title = metrics.elidedText(self.state.title, Qt.TextElideMode.ElideMiddle, x - plot.left() - 6)
        self.label(painter, title, plot.left() + 6, y, 0)

    def paint_plot(self, painter: QPainter, width: int, height: int) -> None:
        if self.state.density:
            density.paint_density(painter, self.state.density, self.viewport, width, height)
        else:
            painter.fillRect(0, 0, width, height, theme.PLOT)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.GRID)
        painter.drawRects(*_grid(self._ticks, width, height))

        if self.frame and self.frame.spectra:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for name in reversed(theme.TRACE_STYLES):
                if name in self.traces:
                    self._paint_trace(painter, self.frame, name, width, height)

    def paint_overlay(self, painter: QPainter, width: float, height: float) -> None:
        self.editor.paint(painter, with_handles=self.pointer is not None)
        paint_marks(painter, self.state, self.viewport, self.plot.size(), self.has_scale)
        if self.has_scale and self.notice:
            self._paint_notice(painter, QRect(20, 16, int(width) - 40, int(height)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_plain = event.button() == Qt.MouseButton.LeftButton and not (event.modifiers() or self.state.marking_band)
        on_marker = self.marker_at(self.along(position_of(event))) is not None and not self.state.triggering.tool
        if event.button() == Qt.MouseButton.RightButton:
            self.editor.remove(self._in_plot(event))
        elif on_marker or not is_plain or not self.editor.press(self._in_plot(event)):
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.editor.move(self._in_plot(event))
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.editor.release()
        super().mouseReleaseEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self.state.triggering.tool:  # quick clicks that draw must not retune the radio
            super().mouseDoubleClickEvent(event)

    def _in_plot(self, event: QMouseEvent) -> QPointF:
        return position_of(event) - QPointF(self.plot.topLeft()) + QPointF(0.5, 0.5)

    def _paint_trace(self, painter: QPainter, frame: Frame, name: str, width: int, height: int) -> None:
        settings = frame.settings
        band = self.viewport.band(settings.center_frequency, settings.sample_rate, settings.fft_size, width)
        if not (bins := map_to_pixels(settings.fft_size, *band, width)):
            return
        levels = bins.apply(getattr(frame, name), 0, np.minimum if name == "min_hold" else np.maximum)
        line, points = _polyline(bins)
        points[:, 1] = self.viewport.down(levels) * height
        painter.setPen(QPen(theme.TRACE_STYLES[name][1], 0))
        # A pen wider than one pixel costs a hundred times as much, so on a fine screen lines are laid side by side.
        if (thickness := round(self.devicePixelRatioF())) < 2:
            painter.drawPolyline(line)
            return
        for across, down in itertools.product((np.arange(thickness) - (thickness - 1) / 2).tolist(), repeat=2):
            painter.drawPolyline(line.translated(across, down))

    def _paint_notice(self, painter: QPainter, room: QRect) -> None:
        flags = int(Qt.AlignmentFlag.AlignHCenter) | int(Qt.TextFlag.TextWordWrap)
        box: QRect = painter.boundingRect(room, flags, self.notice)
        painter.fillRect(box.adjusted(-10, -6, 10, 6), theme.NOTE)
        painter.setPen(theme.WARNING)
        painter.drawText(box, flags, self.notice)
