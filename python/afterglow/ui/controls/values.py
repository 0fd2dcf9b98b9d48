"""The values that can be typed: their fields, and the panel's tab that has them all."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ...analysis.choice import takes_samples
from ...core import quantities
from ...core.geometry import bin_width
from ...stages.history.settings import rewind_in_force
from .. import markers, qt, scale, span
from ..config import picture_size
from ..state import DisplayState
from ..theme import DARK
from ..ticks import hertz
from .bar import Field

_WIDEST_VALUE = "2440.123456 MHz"
_WIDEST_LABEL = "Channel spacing"
_PADDING = 6  # pixels on each side of a field's label and of its text
_NOTCH = 120  # of a mouse wheel's angle
_NOTHING = "\N{EM DASH}"
_NEW_BANDS_PER_SPAN = 10  # a new band takes a tenth of the span, so that its neighbours are on show too
_MIN_SPACING = 0.01  # in widths of the band
_MAX_SPACING = 100
_STEPS_PER_BIN = 100  # a frequency is shown to a hundredth of a bin, since a peak is placed between bins
_RESOLUTION_STEP = 1e-3  # of the resolution bandwidth, to which that is shown
_SPAN_STEP = 5e-4  # of the span, likewise


class Value(NamedTuple):
    """Something that can be typed: its label, and how it is got, set and read from text."""

    label: str
    get: Callable[[DisplayState], Any]  # gives None for a value that is not there yet
    set: Callable[[DisplayState, Any], None]
    read: Callable[[str], Any] = quantities.hertz
    turn: Callable[[DisplayState, int], None] | None = None  # for one notch of the wheel: 1 is up, and -1 down
    tip: str = ""
    applies: Callable[[DisplayState], bool] = lambda _: True  # if not, it has no field


class _Channel(NamedTuple):
    """The marked band as it is typed, in Hz."""

    center: float
    width: float
    spacing: float


def _channel(state: DisplayState) -> _Channel:
    """The marked band, or the one that a new band starts from."""
    if state.config.band:
        low, high = state.config.band
        width = high - low
    else:
        low, high = span.edges(state)
        width = (high - low) / _NEW_BANDS_PER_SPAN
    return _Channel((low + high) / 2, width, width * state.config.spacing)


def _set_channel(state: DisplayState, name: str, value: float) -> None:
    channel = _channel(state)._replace(**{name: value})
    spacing = state.config.spacing  # in widths, so it grows with the width
    if name == "spacing" and channel.width > 0:
        spacing = value / channel.width
    if not (channel.width > 0 and _MIN_SPACING <= spacing <= _MAX_SPACING):
        limits = f"from {_MIN_SPACING} to {_MAX_SPACING} times that"
        raise ValueError(f"a band's width must be above 0 Hz, and the spacing {limits}")
    band = channel.center - channel.width / 2, channel.center + channel.width / 2
    state.set_config(band=band, spacing=spacing)


def _channel_value(label: str, name: str) -> Value:
    return Value(
        label,
        lambda state: getattr(_channel(state), name) if state.config.band else None,
        lambda state, value: _set_channel(state, name, value),
    )


def _width(state: DisplayState) -> float:
    low, high = span.edges(state)
    return high - low


def _start(state: DisplayState) -> float:
    low, _ = span.edges(state)
    return low


def _stop(state: DisplayState) -> float:
    _, high = span.edges(state)
    return high


def _set_start(state: DisplayState, low: float) -> None:
    """Moves the start. If it passes the stop, the stop goes to the stream's end."""
    high = _stop(state)
    if low >= high:
        _, highest = span.stream_edges(state)
        high = max(highest, low + 1)
    span.show(state, low, high)


def _set_stop(state: DisplayState, high: float) -> None:
    """Moves the stop. If it passes the start, the start goes to the stream's beginning."""
    low = _start(state)
    if low >= high:
        lowest, _ = span.stream_edges(state)
        low = min(lowest, high - 1)
    span.show(state, low, high)


def _span(state: DisplayState) -> str:
    width = state.viewport().span
    return _hertz_text(width, width * _SPAN_STEP)


def _resolution(state: DisplayState) -> str | None:
    if not (state.frame and takes_samples(state.frame.settings)):
        return None
    bandwidth = float(f"{state.frame.noise_bandwidth:.3g}")
    return _hertz_text(bandwidth, bandwidth * _RESOLUTION_STEP)


def _decibels_per_division(text: str) -> float:
    return quantities.decibels(text.strip().lower().removesuffix("/div"))


def _picture_size(state: DisplayState) -> str | None:
    if not state.config.picture_size:
        return None
    width, height = state.config.picture_size
    return f"{width}x{height}"


VALUES = {
    "center": Value(
        "Centre",
        lambda state: sum(span.edges(state)) / 2,
        span.set_center,
        turn=span.step_center,
        tip="The frequency in the middle of the view",
    ),
    "span": Value("Span", _span, span.set_span, turn=span.step_span, tip="The width of the view"),
    "start": Value("Start", _start, _set_start),
    "stop": Value("Stop", _stop, _set_stop),
    "resolution": Value(
        "RBW", _resolution, span.set_resolution, turn=span.step_resolution, tip="The resolution bandwidth"
    ),
    "reference_level": Value(
        "Ref",
        lambda state: f"{state.scale['reference_level']:g} {state.spectrum_viewport().unit}",
        lambda state, level: state.set_scale(reference_level=level),
        quantities.decibels,
        scale.step_reference,
        tip="The reference level: the top of the scale",
    ),
    "db_per_div": Value(
        "Scale",
        lambda state: f"{state.scale['db_per_div']:g} dB/div",
        lambda state, step: state.set_scale(db_per_div=step),
        _decibels_per_division,
        scale.step_division,
        tip="The height of a division",
    ),
    "marker": Value(
        "Marker",
        lambda state: state.marker.frequency if state.marker else None,
        lambda state, frequency: markers.edit_marker(state, frequency=frequency, follows=False),
    ),
    "band_center": _channel_value("Band centre", "center"),
    "band_width": _channel_value("Band width", "width"),
    "spacing": _channel_value("Channel spacing", "spacing"),
    "rewind": Value(
        "Samples kept",
        lambda state: f"{rewind_in_force(state.settings):.4g} s",
        lambda state, seconds: state.configure(rewind=seconds),
        quantities.seconds,
        applies=lambda state: state.can_rewind,
    ),
    "picture_size": Value(
        "Picture size", _picture_size, lambda state, size: state.set_config(picture_size=size), picture_size
    ),
}


def _hertz_text(value: float, step: float) -> str:
    """A frequency to the nearest `step` Hz, with no trailing zeros."""
    number, unit = hertz(value, step).split()
    if "." in number:
        number = number.rstrip("0").rstrip(".")
    return f"{number} {unit}"


class ValueField(Field):
    """The field of one of the VALUES, with its label inside it. Return or Tab applies it, and the wheel turns it."""

    def __init__(self, state: DisplayState, name: str, widest: str, widest_label: str = "") -> None:
        """`widest` is the widest text that it must hold. Fields with the same `widest_label` line up."""
        super().__init__()
        self._state = state
        self._value = VALUES[name]
        self._widest = widest
        self._widest_label = widest_label or self._value.label
        self._angle = 0  # that the wheel has turned since its last whole notch, as a touchpad's does
        self._is_refused = False  # whether it holds what could not be used
        self.setPlaceholderText(_NOTHING)
        self.setFocusPolicy(qt.Qt.FocusPolicy.ClickFocus)
        if self._value.tip:
            self.setToolTip(f"{self._value.tip}. Type a value, or turn the wheel")
        self.editingFinished.connect(self._apply)

    def present(self) -> None:
        """Shows the present value, unless the user is typing."""
        if self.isModified():
            return
        value = self._value.get(self._state)
        if isinstance(value, float):
            value = _hertz_text(value, min(bin_width(self._state.settings) / _STEPS_PER_BIN, 1))
        self._mark_refused(False)
        if self.text() != (value or ""):
            self.setText(value or "")
            self.setCursorPosition(0)  # of a text that is too long, the first digits show
            if self.hasFocus():
                self.selectAll()

    def sizeHint(self) -> qt.QSize:
        width = self._label_width + self.fontMetrics().horizontalAdvance(self._widest) + 2 * _PADDING
        return qt.QSize(width, super().sizeHint().height())

    @property
    def _label_width(self) -> int:
        return self.fontMetrics().horizontalAdvance(self._widest_label) + _PADDING

    def resizeEvent(self, event: qt.QResizeEvent) -> None:
        self.setTextMargins(self._label_width, 0, 0, 0)  # now that the style sheet's font is known

    def paintEvent(self, event: qt.QPaintEvent) -> None:
        super().paintEvent(event)
        with qt.QPainter(self) as painter:
            painter.setPen(DARK.faint_text)
            room = self.rect().adjusted(_PADDING, 0, 0, 0)
            painter.drawText(room, int(qt.Qt.AlignmentFlag.AlignVCenter), self._value.label)

    def focusInEvent(self, event: qt.QFocusEvent) -> None:
        """Selects the text, so that typing replaces it. That waits for the click, which would place the cursor."""
        super().focusInEvent(event)
        qt.QTimer.singleShot(0, self.selectAll)

    def focusOutEvent(self, event: qt.QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._revert()

    def keyPressEvent(self, event: qt.QKeyEvent) -> None:
        """Esc gives up what was typed. The parent gets that key too, and Return once the value has been taken."""
        if event.key() == qt.Qt.Key.Key_Escape:
            self._revert()
        super().keyPressEvent(event)
        is_return = event.key() in (qt.Qt.Key.Key_Return, qt.Qt.Key.Key_Enter)
        if is_return and not self._is_refused:
            event.ignore()

    def wheelEvent(self, event: qt.QWheelEvent) -> None:
        turn = self._value.turn
        if not turn:
            event.ignore()
            return
        self._angle += event.angleDelta().y()
        if abs(self._angle) < _NOTCH:
            return
        direction = 1 if self._angle > 0 else -1
        self._angle = 0
        try:
            turn(self._state, direction)
        except ValueError as error:
            self._state.complain(error)
        self._revert()

    def _apply(self) -> None:
        """Applies the text. What cannot be used stays in the field, marked, while the status line says why."""
        if not self.isModified():
            return
        try:
            if self.text().strip():
                self._value.set(self._state, self._value.read(self.text()))
        except ValueError as error:
            self._mark_refused(True)
            self._state.complain(error)
        else:
            self._revert()

    def _revert(self) -> None:
        self.setModified(False)
        self.present()

    def _mark_refused(self, is_refused: bool) -> None:
        if is_refused != self._is_refused:
            self._is_refused = is_refused
            self.setStyleSheet(f"color: {DARK.warning.name()}" if is_refused else "")


class ValueTab(qt.QWidget):
    """The fields of all values, with as many side by side as fit."""

    def __init__(self, state: DisplayState) -> None:
        super().__init__()
        self._state = state
        self._columns = 0
        self._tab_before = ""  # that was on show before F2 opened this one
        self._grid = qt.QGridLayout()
        self._grid.setSpacing(_PADDING // 2)
        column = qt.QVBoxLayout(self)
        column.setContentsMargins(_PADDING, _PADDING, _PADDING, _PADDING)
        column.addLayout(self._grid)
        column.addStretch()
        names = (name for name, value in VALUES.items() if value.applies(state))
        self.fields = {name: ValueField(state, name, _WIDEST_VALUE, _WIDEST_LABEL) for name in names}
        for field in self.fields.values():
            field.setFocusPolicy(qt.Qt.FocusPolicy.StrongFocus)
        self._arrange(1)

    def open(self) -> None:
        """Shows this tab, ready for typing."""
        self._tab_before = "" if self._state.tab == "values" else self._state.tab
        self._state.show_tab("values")
        self.fields["center"].setFocus(qt.Qt.FocusReason.TabFocusReason)

    def present(self) -> None:
        for field in self.fields.values():
            field.present()

    def sizeHint(self) -> qt.QSize:
        return qt.QSize(self._column_width + 2 * _PADDING, 0)

    def heightForWidth(self, width: int) -> int:
        rows = math.ceil(len(self.fields) / self._columns_in(width))
        return rows * (self.fields["center"].sizeHint().height() + self._grid.spacing()) + 2 * _PADDING

    def hasHeightForWidth(self) -> bool:
        return True

    def resizeEvent(self, event: object) -> None:
        self._arrange(self._columns_in(self.width()))

    def keyPressEvent(self, event: qt.QKeyEvent) -> None:
        """Leaves the tab on Esc or F2. No key gets past it to the display's commands."""
        if event.key() in (qt.Qt.Key.Key_Escape, qt.Qt.Key.Key_F2):
            self._state.show_tab(self._tab_before)
            self._tab_before = ""

    @property
    def _column_width(self) -> int:
        return self.fields["center"].sizeHint().width() + self._grid.spacing()

    def _columns_in(self, width: int) -> int:
        return max(1, (width - 2 * _PADDING) // self._column_width)

    def _arrange(self, columns: int) -> None:
        if columns != self._columns:
            self._columns = columns
            for index, field in enumerate(self.fields.values()):
                self._grid.addWidget(field, *divmod(index, columns))
