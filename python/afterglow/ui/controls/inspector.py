"""The inspector: what the signal in the box is, its traces, and what the cursors read."""

import functools
import math
from collections.abc import Callable

from ...signals.description import description_text
from ...signals.traces import TRACE_NAMES, Traces
from .. import qt
from ..inspection import Inspection
from ..panes.traces import Constellation, TracePlots, offset_text
from ..precision import rounded
from ..state import DisplayState
from ..ticks import hertz
from . import dialogs
from .action_buttons import ActionButtons

_TEXT_WIDTH = 250  # pixels, where the text lies beside the plots
_MIN_HEIGHT_FOR_ALL = 280  # pixels of the plots; with fewer, one trace shows at a time
_CONSTELLATION_PIXELS = 110
_FLAT_RATIO = 2.0  # of width to height, from which the text lies beside the plots and not over them
_SCROLL_STEPS = 100_000
_READ_PIXELS = 5  # over which a cursor averages the frequency
_MAX_SYMBOLS = 1_000_000
_CURSOR_HINT = "Click for cursors. The wheel zooms."


def _label(name: str = "") -> qt.QLabel:
    label = qt.QLabel()
    label.setObjectName(name)
    label.setTextFormat(qt.Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def _button(text: str, tip: str, on_click: Callable[[], None]) -> qt.QToolButton:
    button = qt.QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    button.setFocusPolicy(qt.Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
    button.clicked.connect(lambda: on_click())  # Qt may pass whether it is checked
    return button


class _SymbolCount(qt.QSpinBox):
    """How many symbols lie between the cursors. Return gives the keys back to the plots."""

    def __init__(self) -> None:
        super().__init__()
        self.setRange(1, _MAX_SYMBOLS)
        self.setButtonSymbols(qt.QAbstractSpinBox.ButtonSymbols.NoButtons)  # a style sheet leaves them no arrows
        self.setAlignment(qt.Qt.AlignmentFlag.AlignRight)
        self.setToolTip("The symbols between the cursors. Type their number, or turn the wheel")
        self.setFocusPolicy(qt.Qt.FocusPolicy.ClickFocus)
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # so that the plots stay put when a cursor is placed
        self.setSizePolicy(policy)

    def keyPressEvent(self, event: qt.QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.key() in (qt.Qt.Key.Key_Return, qt.Qt.Key.Key_Enter):
            self.parentWidget().setFocus()  # which passes keys on to the display
        event.accept()


class Inspector(qt.QWidget):
    """Follows the waterfall's box while it is on show."""

    def __init__(self, state: DisplayState, perform: Callable[[str], None]) -> None:
        super().__init__()
        self._state = state
        self.inspection = Inspection()
        self._is_count_typed = False  # whether the user has set the number of symbols between the cursors
        self._has_room_for_all = True  # three traces
        self._chosen_trace = TRACE_NAMES[0]  # which shows alone otherwise

        self.title = _label("said")
        self.title.setTextInteractionFlags(qt.Qt.TextInteractionFlag.TextSelectableByMouse)
        self.facts = _label()
        self.reading = _label()
        self.symbols = _SymbolCount()
        self.symbols.valueChanged.connect(self._on_count)
        self.rate = _label()
        self.whole = _button("", "See all of the box, or its first symbols", self._toggle_whole)
        self.buttons = ActionButtons(state, perform, ["listen_to_box"])
        self.save = _button("Save samples…", "Save the band that is shown here, at this sample rate", self._save)
        self.trace_buttons = {
            name: _button(name.title(), "", functools.partial(self._choose_trace, name)) for name in TRACE_NAMES
        }
        self.constellation = Constellation()
        self.constellation.setFixedSize(_CONSTELLATION_PIXELS, _CONSTELLATION_PIXELS)
        self.plots = TracePlots(self.inspection)
        self.plots.changed.connect(self._present_view)
        self.scroll_bar = qt.QScrollBar(qt.Qt.Orientation.Horizontal)
        self.scroll_bar.valueChanged.connect(self._on_scroll)
        self._lay_out()
        self._present_answer()

    def _lay_out(self) -> None:
        count_row = qt.QHBoxLayout()
        count_row.addWidget(self.symbols)
        count_row.addWidget(self.rate, stretch=1)
        button_row = qt.QHBoxLayout()
        button_row.setSpacing(4)
        button_row.addWidget(self.whole)
        button_row.addWidget(self.buttons)
        button_row.addWidget(self.save)
        button_row.addStretch(1)
        self._text = qt.QWidget()
        text_column = qt.QVBoxLayout(self._text)
        text_column.setContentsMargins(0, 0, 0, 0)
        text_column.setSpacing(2)
        for part in (self.title, self.facts, self.reading):
            text_column.addWidget(part)
        text_column.addLayout(count_row)
        text_column.addStretch()
        text_column.addLayout(button_row)
        heading = qt.QHBoxLayout()
        heading.addWidget(self._text, stretch=1)
        heading.addWidget(self.constellation, alignment=qt.Qt.AlignmentFlag.AlignTop)

        scroll_row = qt.QHBoxLayout()
        scroll_row.setSpacing(4)
        for button in self.trace_buttons.values():
            button.setCheckable(True)
            button.setStyleSheet("padding: 0 3px")  # every pixel of height is taken from the plot
            scroll_row.addWidget(button)
        scroll_row.addWidget(self.scroll_bar, stretch=1)
        plot_column = qt.QVBoxLayout()
        plot_column.setSpacing(0)
        plot_column.addWidget(self.plots, stretch=1)
        plot_column.addLayout(scroll_row)

        self._layout = qt.QBoxLayout(qt.QBoxLayout.Direction.TopToBottom, self)
        self._layout.setContentsMargins(8, 2, 6, 2)
        self._layout.addLayout(heading)
        self._layout.addLayout(plot_column, stretch=1)

    def resizeEvent(self, event: qt.QResizeEvent) -> None:
        is_flat = self.width() > _FLAT_RATIO * self.height()
        directions = qt.QBoxLayout.Direction
        self._layout.setDirection(directions.LeftToRight if is_flat else directions.TopToBottom)
        self._text.setMinimumWidth(_TEXT_WIDTH)
        self._text.setMaximumWidth(_TEXT_WIDTH if is_flat else self.width())
        plot_height = self.height() if is_flat else self.height() - self._text.sizeHint().height()
        self._has_room_for_all = plot_height >= _MIN_HEIGHT_FOR_ALL
        self._choose_trace(self._chosen_trace)

    def _choose_trace(self, chosen: str) -> None:
        """Sets the trace that shows alone while there is no room for all three."""
        self._chosen_trace = chosen
        self.plots.names = TRACE_NAMES if self._has_room_for_all else (chosen,)
        self.plots.update()
        for name, button in self.trace_buttons.items():
            button.setChecked(name == chosen)
            button.setVisible(not self._has_room_for_all and self.inspection.traces is not None)

    def present(self) -> None:
        lookback = self._state.lookback
        if not (lookback.box and lookback.past):
            return
        if lookback.box != self.inspection.box:
            self.inspection.ask(lookback.past, lookback.box, self._state.update)
            self._present_answer()
        if self.inspection.collect(lookback.past.advice):
            self._present_answer()

    def _present_answer(self) -> None:
        inspection = self.inspection
        traces = inspection.traces
        points = traces.examination.constellation if traces else None
        self.constellation.setVisible(points is not None)
        if points is not None:
            self.constellation.points = points
            self.constellation.update()
        for part in (self.whole, self.save, self.scroll_bar, self.reading):
            part.setVisible(traces is not None)
        self._choose_trace(traces.main if traces and traces.main else TRACE_NAMES[0])
        if traces:
            self.title.setText(description_text(traces.examination.description) or "Unknown modulation")
            self.facts.setText(self._facts(traces))
            self._layout.activate()  # so that the plots have their width
            inspection.show_signal(round(self.plots.area.width()))
        else:
            self.title.setText("No samples" if inspection.problem else "Looking inside…")
            self.facts.setText(inspection.problem)
        self._present_view()

    def _facts(self, traces: Traces) -> str:
        """The signal's length and carrier, and the rate of the samples."""
        start, stop = traces.extent
        sample_rate = 1 / (traces.step * traces.values_per_sample)
        facts = f"{hertz(traces.carrier, 1 / (stop - start))}\nSampled at {rounded(sample_rate, 'S/s', 6)}"
        if traces.burst:
            facts = f"{rounded(traces.burst[1] - traces.burst[0], 's')} long, at {facts}"
        box = self.inspection.box
        if box and stop - start < 0.9 * (box.stop - box.start):
            facts += f", only {rounded(stop - start, 's')} of the box"
        return facts

    def _present_view(self) -> None:
        """Brings the scroll bar, the plots and the cursors' reading up to date."""
        inspection = self.inspection
        self.plots.update()
        self.symbols.setVisible(inspection.length > 0)
        self.rate.setVisible(inspection.length > 0)
        if not inspection.traces:
            return
        first, last = inspection.traces.extent
        start, stop = inspection.view
        page = round(_SCROLL_STEPS * (stop - start) / (last - first))
        with qt.QSignalBlocker(self.scroll_bar):
            self.scroll_bar.setRange(0, _SCROLL_STEPS - page)
            self.scroll_bar.setPageStep(max(1, page))
            self.scroll_bar.setSingleStep(max(1, page // 10))
            self.scroll_bar.setValue(round(_SCROLL_STEPS * (start - first) / (last - first)))
        has_symbols = inspection.traces.examination.description.symbol_rate is not None
        is_whole = page == _SCROLL_STEPS
        self.whole.setText("Symbols" if is_whole and has_symbols else "Show all")
        self.whole.setEnabled(has_symbols or not is_whole)
        self._present_reading(inspection.traces)

    def _present_reading(self, traces: Traces) -> None:
        inspection = self.inspection
        length = inspection.length
        resolution = _READ_PIXELS * self.plots.seconds_per_pixel
        frequencies = [inspection.frequency_at(moment, resolution) for moment in inspection.cursors]
        if not length:
            self._is_count_typed = False
            is_on_signal = frequencies and math.isfinite(frequencies[0])
            self.reading.setText(f"A: {offset_text(frequencies[0])}. Click for B." if is_on_signal else _CURSOR_HINT)
            return
        shift = frequencies[1] - frequencies[0]
        shift_text = f", {offset_text(shift)}" if math.isfinite(shift) else ""
        self.reading.setText(f"A to B: {rounded(length, 's', 4)}{shift_text}")
        if not self._is_count_typed:
            symbol_rate = traces.examination.description.symbol_rate or 0
            with qt.QSignalBlocker(self.symbols):
                self.symbols.setValue(min(_MAX_SYMBOLS, round(length * symbol_rate)))
        count = self.symbols.value()
        self.rate.setText(f"{'symbol' if count == 1 else 'symbols'}: {rounded(count / length, 'Bd', 4)}")

    def _on_count(self) -> None:
        self._is_count_typed = True
        self._present_view()

    def _on_scroll(self, value: int) -> None:
        inspection = self.inspection
        if inspection.traces:
            first, last = inspection.traces.extent
            start = first + (last - first) * value / _SCROLL_STEPS
            inspection.show(start, start + inspection.view[1] - inspection.view[0])
            self._present_view()

    def _save(self) -> None:
        dialogs.save_box("save_box", self._state, self, self.inspection.part)

    def _toggle_whole(self) -> None:
        if self.scroll_bar.maximum():
            self.inspection.show_all()
        else:
            self.inspection.show_symbols(round(self.plots.area.width()))
        self._present_view()
