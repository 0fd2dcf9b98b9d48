"""The upper pane: density, grid and traces, with the frequency axis under them."""

from ...core.checks import sentence
from ...core.drawing import PlotLayout
from ...core.geometry import band_problem, bins_of, columns_of, density_levels, spectrum_samples
from ...core.report import problems_of
from ...core.settings import Settings, decimation
from ...core.update import Update
from .. import theme
from ..markers import nearest_bin
from ..qt import QColor, QMouseEvent, QPainter, QPointF, QRect, Qt, image_of, pg, position_of
from ..state import Click, DisplayState
from ..ticks import frequency_ticks, signed
from ..viewport import Viewport
from . import density
from .frequency_pane import FrequencyPane
from .marks import paint_marks
from .plot import Plot
from .trigger_editor import TriggerEditor


def _collecting(update: Update) -> str:
    """While a band's first spectrum is awaited."""
    settings, needed = update.settings, spectrum_samples(update.settings)
    if decimation(settings) == 1 or not update.traces or update.traces.spectra or update.waterfall.stop is not None:
        return ""
    so_far, needed_text = (
        pg.siFormat(n / settings.sample_rate, suffix="s") for n in (update.contiguous_samples, needed)
    )
    return f"Collecting the first spectrum: {so_far} of {needed_text}" * (update.contiguous_samples < needed)


def _lack(wanted: Settings, shown: Update) -> str:
    """Why a stretch of the past is not of the band."""
    if decimation(wanted) == 1 or (bins_of(shown.settings) == bins_of(wanted) and shown.waterfall.groups):
        return ""
    seconds = pg.siFormat(spectrum_samples(wanted) / wanted.sample_rate, suffix="s")
    return f"This resolution needs {seconds} of samples from here on, which are not kept. Esc goes back"


class SpectrumPane(FrequencyPane):
    def __init__(self, state: DisplayState, zoom_field: str) -> None:
        super().__init__(state, zoom_field)
        self.traces = state.config.traces
        self.legend: list[tuple[str, QColor]] = []
        self._depth, self._heading = 0, ""
        self._ticks: tuple[float, ...] = ()  # shares of the width
        self._notice = ""  # on show
        self._editor = TriggerEditor(state.triggering)
        self._plot: Plot | None = None  # as it was last painted
        self.device_layout: PlotLayout | None = None  # of that plot and its traces, for a device
        self._steady_plot: Plot | None = None  # at the last call of `lay_out_for_device`, as are the settings
        self._steady_settings: Settings | None = None

    def new_viewport(self) -> Viewport:
        return self.state.spectrum_viewport(getattr(self.state.config, self.zoom_field))

    @property
    def editor(self) -> TriggerEditor:
        self._editor.show(self.viewport, self.plot.size())
        return self._editor

    @property
    def notice(self) -> str:
        """A build under way, a failure, or why there is nothing to see."""
        lookback = self.state.lookback
        if not self.has_scale:
            return _collecting(self.results.update) if self.results is not self.state.results() else ""
        if lookback.view and not (lookback.live.problem or lookback.live.building):
            if lookback.stretch and not lookback.is_busy and (lack := _lack(self.state.settings, self.results.update)):
                return lack
            is_empty = lookback.stretch and lookback.stretch.is_complete and not self.state.update.waterfall.groups
            return "Nothing was analysed in this stretch" if is_empty else ""
        if (update := lookback.live).building:
            return f"Building the kernels for {update.building} points…"
        if update.problem or not update.traces:
            return update.problem
        if problem := band_problem(update.settings):
            return f"{sentence(problem)}. Esc returns to the whole span"
        if text := _collecting(update):
            return text
        if not self.state.update.waterfall.groups:
            count, size = update.contiguous_samples, update.settings.fft_size
            return f"Too few samples for a spectrum: {count} of {size}" if count else "Waiting for samples"
        problems = problems_of(update)
        return sentence(problems[0]) if problems else ""

    def present(self) -> None:
        state, results = self.state, self.results
        stretch = state.lookback.stretch if results is state.results() else state.lookback.zoom_stretch
        has_density = (not stretch or stretch.is_exact) and not state.shows_difference
        depth = density.depth_of(results.density) if results.density and has_density else 0
        is_own = results.frame and results is not state.results()
        heading = (
            f"Zoom   RBW {pg.siFormat(results.frame.noise_bandwidth, suffix='Hz')}"
            if results.frame and is_own
            else "Zoom"
        )
        if state.traces != self.traces or not self._is_for_device:
            self.traces = state.traces
            self.device_layout = None
        if (labels := (depth, self._legend(), heading)) != (self._depth, self.legend, self._heading):
            self._depth, self.legend, self._heading = labels
            self.relabel()
        self._notice = self.notice
        super().present()
        self.frame = self.frame and state.as_measured(self.frame)

    @property
    def _overlaid(self) -> str:
        """The trace that is drawn for every input, if there are several."""
        measured, traces = self.state.config.measured, [name for name in theme.TRACE_NAMES if name in self.traces]
        return "" if len(self.state.inputs) == 1 or not traces else measured if measured in traces else traces[0]

    def _legend(self) -> list[tuple[str, QColor]]:
        state, colours, overlaid = self.state, self.state.theme, self._overlaid
        numbers = [state.input] if state.lookback.stretch else range(len(state.inputs))
        legend = [
            (f"{'■' if n == state.input else '―'} {state.inputs[n].label}", colours.inputs[n]) for n in numbers
        ] * bool(overlaid)
        names = (name for name in theme.TRACE_NAMES if name in self.traces and name != overlaid)
        legend += [(f"― {theme.TRACE_NAMES[name]}", colours.traces[name]) for name in names]
        if (reference := state.config.reference) and state.config.reference_mode != "hidden":
            legend.append(
                (f"{'less' if state.shows_difference else '―'} Reference: {reference.name}", colours.reference)
            )
        return legend

    def read_out(self, across: float, down: float) -> list[str]:
        viewport, shown = self.viewport, None if self.viewport.is_difference else self.results.density
        level = viewport.top - down * (viewport.top - viewport.bottom)
        texts = [self.frequency_text(across), signed(f"{level:.1f} {viewport.unit}")]
        if shown and (place := nearest_bin(shown.settings, self.frequency_at(across))) is not None:
            levels, columns = density_levels(shown.settings), shown.cells.shape[1]
            row = round((level - levels[0]) / (levels[1] - levels[0]))
            if 0 <= row < len(levels) and shown.weight:
                share = float(shown.cells[row, place * columns // columns_of(shown.settings)[2]]) / shown.weight
                texts += [signed("density " + (f"{share:.1e}" if 0 < share < 1e-4 else f"{100 * share:.3g}%"))]
        return texts

    def lines_around(self) -> tuple[float, float]:
        return 1.6, 1.3

    def paint_axes(self, painter: QPainter) -> None:
        plot, viewport, metrics = self.plot, self.viewport, self.fontMetrics()
        self.paint_side_axis(painter, self.level_labels(self.max_labels))
        if self._depth:
            shares = density.scale_labels(self._depth, self.max_labels)
            self.paint_colour_scale(painter, theme.density_colours(viewport.colours, self.theme), shares)

        room = metrics.horizontalAdvance
        ticks = frequency_ticks(viewport.low, viewport.high, plot.width(), lambda label: room(label + "0000"))
        self._ticks = tuple(viewport.across(tick.value) for tick in ticks)
        self.paint_bottom_axis(painter, zip(self._ticks, (tick.label for tick in ticks), strict=True))
        if self.has_scale:
            self._paint_heading(painter, 0.6 * metrics.height())
        else:
            painter.setPen(self.theme.zoom_band)
            self.label(painter, self._heading, plot.left() + 6, 0.6 * metrics.height(), 0)

    def _paint_heading(self, painter: QPainter, y: float) -> None:
        plot, metrics = self.plot, self.fontMetrics()
        painter.setPen(self.theme.faint_text)
        self.label(painter, self.viewport.unit, plot.left() - 6, y, 1)
        self.label(painter, "Density" * bool(self._depth), plot.right() + 6, y, 0)
        x, gap = plot.right() - 12, metrics.horizontalAdvance("   ")
        room = plot.width() - 12 - min(metrics.horizontalAdvance(self.state.title + "  "), plot.width() // 3)
        widths = sorted(metrics.horizontalAdvance(text) + gap for text, _ in self.legend)
        widest = max([(room - sum(widths[:n])) // (len(widths) - n) for n in range(len(widths))], default=0)
        for text, colour in reversed(self.legend):
            painter.setPen(colour)
            self.label(
                painter, text := metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, widest - gap + 1), x, y, 1
            )
            x -= metrics.horizontalAdvance(text) + gap
        painter.setPen(self.theme.title)
        title = metrics.elidedText(self.state.title, Qt.TextElideMode.ElideMiddle, x - plot.left() - 6)
        self.label(painter, title, plot.left() + 6, y, 0)

    def paint_plot(self, painter: QPainter, width: int, height: int) -> None:
        """Shows the device's picture if that was drawn for this very plot, and otherwise draws with Qt."""
        plot = Plot(self.viewport, width, height, self._ticks, thickness=max(1, round(self.pixel_ratio)))
        if plot != self._plot:
            self._plot = plot
            self.device_layout = None
        drawn = self.results.update.plot
        if drawn and drawn.layout is self.device_layout:
            painter.drawImage(0, 0, image_of(drawn.pixels))
            return

        state = self.state
        plot.paint_density(painter, None if self.viewport.is_difference else self.results.density)
        plot.paint_grid(painter)
        reference = state.config.reference
        if reference and state.config.reference_mode == "shown":
            count = len(reference.levels)
            band = reference.start + count / 2 * reference.step, count * reference.step
            plot.paint_trace(painter, reference.array, band, self.theme.reference)
        overlaid = self._overlaid
        lines = [(frame, overlaid, self.theme.inputs[n]) for n, frame in state.other_inputs().items() if overlaid]
        if self.frame and self.frame.spectra:
            lines += [(self.frame, name, colour) for name, colour in self._own_traces()]
        for frame, name, colour in lines:
            plot.paint_trace(painter, getattr(frame, name), bins_of(frame.settings), colour, lowest=name == "min_hold")

    def _own_traces(self) -> list[tuple[str, QColor]]:
        """The names and colours of the chosen input's traces. The last lies on top."""
        colours = self.theme.traces | {self._overlaid: self.theme.inputs[self.state.input]}
        return [(name, colours[name]) for name in reversed(theme.TRACE_NAMES) if name in self.traces]

    @property
    def _is_for_device(self) -> bool:
        """Whether the plot has only what a device draws: one analysis's density and traces."""
        config = self.state.config
        has_reference = config.reference and config.reference_mode != "hidden"
        return len(self.state.inputs) == 1 and not has_reference

    def lay_out_for_device(self) -> None:
        """Makes `device_layout`, if the plot has stayed the same since the last call, about a seventh of a second ago.

        A plot that is being zoomed or dragged is left to Qt, since each layout costs the device new buffers.
        """
        settings = self.results.update.settings
        is_steady = self._plot == self._steady_plot and settings is self._steady_settings
        self._steady_plot = self._plot
        self._steady_settings = settings
        if not (is_steady and self._is_for_device):
            self.device_layout = None
        elif self._plot and not self.device_layout:
            self.device_layout = self._plot.layout(settings, self._own_traces())

    def paint_overlay(self, painter: QPainter, width: float, height: float) -> None:
        if not self.viewport.is_difference:
            self.editor.paint(painter, with_handles=self.pointer is not None)
        paint_marks(painter, self.state, self.frame, self.viewport, self.plot.size(), self.has_scale)
        if self._notice:
            self._paint_notice(painter, QRect(20, 16, int(width) - 40, int(height)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_plain = event.button() == Qt.MouseButton.LeftButton and not (event.modifiers() or self.state.marking_band)
        on_marker = self.marker_at(self.along(position_of(event))) is not None and not self.state.triggering.tool
        if event.button() == Qt.MouseButton.RightButton:
            self._right_click(event)
        elif self.viewport.is_difference or on_marker or not is_plain or not self.editor.press(self._in_plot(event)):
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

    def _right_click(self, event: QMouseEvent) -> None:
        """Removes the mask's point that is there, or else asks for the menu."""
        has_removed = not self.viewport.is_difference and self.editor.remove(self._in_plot(event))
        if not has_removed and self.plot.contains(position_of(event).toPoint()):
            self.state.click = Click(self.frequency_at(self.along(position_of(event))))
            self.ask_for_menu(event)

    def _in_plot(self, event: QMouseEvent) -> QPointF:
        return position_of(event) - QPointF(self.plot.topLeft()) + QPointF(0.5, 0.5)

    def _paint_notice(self, painter: QPainter, room: QRect) -> None:
        flags = int(Qt.AlignmentFlag.AlignHCenter) | int(Qt.TextFlag.TextWordWrap)
        box: QRect = painter.boundingRect(room, flags, self._notice)
        painter.fillRect(box.adjusted(-10, -6, 10, 6), self.theme.note)
        painter.setPen(self.theme.warning)
        painter.drawText(box, flags, self._notice)
