"""The panel in which values are typed."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...core import quantities
from ...core.geometry import bin_width
from .. import markers, qt, span
from ..config import picture_size
from ..state import DisplayState
from ..theme import DARK
from ..ticks import hertz
from .bar import Field

_WIDEST_VALUE = "1234.567890123 MHz"
_WIDE_COLUMNS = 4  # of labelled fields, if the panel has room for them
_NARROW_COLUMNS = 2
_NEW_BANDS_PER_SPAN = 10  # a new band takes a tenth of the span, so that its neighbours are on show too
_MIN_SPACING = 0.01  # in widths of the band
_MAX_SPACING = 100
_STEPS_PER_BIN = 100  # a frequency is shown to a hundredth of a bin, since a peak is placed between bins
_RESOLUTION_STEP = 1e-3  # of the resolution bandwidth, to which that is shown


class Value(NamedTuple):
    """One field of the panel: its label, and how its value is got, set and read from text."""

    label: str
    get: Callable[[DisplayState], Any]  # gives None for a value that is not there yet
    set: Callable[[DisplayState, Any], None]
    read: Callable[[str], Any] = quantities.hertz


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


def _resolution(state: DisplayState) -> float | None:
    return float(f"{state.frame.noise_bandwidth:.3g}") if state.frame else None


def _picture_size(state: DisplayState) -> str | None:
    if not state.config.picture_size:
        return None
    width, height = state.config.picture_size
    return f"{width}x{height}"


VALUES = {
    "center": Value("Centre", lambda state: sum(span.edges(state)) / 2, span.center_on),
    "span": Value("Span", _width, span.set_span),
    "start": Value("Start", _start, _set_start),
    "stop": Value("Stop", _stop, _set_stop),
    "resolution": Value("RBW", _resolution, span.set_resolution),
    "reference_level": Value(
        "Reference level",
        lambda state: f"{state.scale['reference_level']:g} {state.spectrum_viewport().unit}",
        lambda state, level: state.set_scale(reference_level=level),
        quantities.decibels,
    ),
    "marker": Value(
        "Marker",
        lambda state: state.marker.frequency if state.marker else None,
        lambda state, frequency: markers.edit_marker(state, frequency=frequency, follows=False),
    ),
    "picture_size": Value(
        "Picture size", _picture_size, lambda state, size: state.set_config(picture_size=size), picture_size
    ),
    "band_center": _channel_value("Band centre", "center"),
    "band_width": _channel_value("Band width", "width"),
    "spacing": _channel_value("Channel spacing", "spacing"),
}


def _hertz_text(value: float, step: float) -> str:
    """A frequency to the nearest `step` Hz, with no trailing zeros."""
    number, unit = hertz(value, step).split()
    if "." in number:
        number = number.rstrip("0").rstrip(".")
    return f"{number} {unit}"


class ValuePanel(qt.QWidget):
    """The panel of fields. Return or Tab applies a field, and Esc closes the panel."""

    def __init__(self, state: DisplayState) -> None:
        super().__init__()
        self._state = state
        self._columns = 0
        self._grid = qt.QGridLayout(self)
        self._grid.setContentsMargins(8, 6, 8, 2)
        self._grid.setVerticalSpacing(3)
        self._labels = [qt.QLabel(value.label) for value in VALUES.values()]
        self.fields = {name: Field() for name in VALUES}
        for name, field in self.fields.items():
            field.setObjectName(name)
            field.editingFinished.connect(self._on_entered)
        self.setSizePolicy(qt.QSizePolicy.Policy.Ignored, qt.QSizePolicy.Policy.Fixed)
        self._arrange(_WIDE_COLUMNS)
        self.hide()

    def open(self) -> None:
        self.show()
        self.present()
        self.fields["center"].setFocus(qt.Qt.FocusReason.TabFocusReason)

    def present(self) -> None:
        """Shows the present values, except in a field that is being typed in."""
        step = min(bin_width(self._state.settings) / _STEPS_PER_BIN, 1)
        for name, field in self.fields.items():
            value = VALUES[name].get(self._state)
            if isinstance(value, float):
                value = _hertz_text(value, value * _RESOLUTION_STEP if name == "resolution" else step)
            if not field.isModified() and field.text() != (value or ""):
                field.setText(value or "")
                field.setStyleSheet("")
                if field.hasFocus():
                    field.selectAll()

    def resizeEvent(self, event: object) -> None:
        column_width = self.fontMetrics().horizontalAdvance(_WIDEST_VALUE + "Band centre")
        is_wide = self.width() > _WIDE_COLUMNS * column_width
        self._arrange(_WIDE_COLUMNS if is_wide else _NARROW_COLUMNS)

    def keyPressEvent(self, event: qt.QKeyEvent) -> None:
        """Closes the panel on Esc or F2. No key gets past it to the display's commands."""
        if event.key() in (qt.Qt.Key.Key_Escape, qt.Qt.Key.Key_F2):
            for field in self.fields.values():
                field.setModified(False)
            display = self.parentWidget()
            if display:
                display.setFocus()
            self.hide()

    def _arrange(self, columns: int) -> None:
        if columns != self._columns:
            self._columns = columns
            for index, (label, field) in enumerate(zip(self._labels, self.fields.values(), strict=True)):
                row, column = divmod(index, columns)
                self._grid.addWidget(label, row, 2 * column, qt.Qt.AlignmentFlag.AlignRight)
                self._grid.addWidget(field, row, 2 * column + 1)

    def _on_entered(self) -> None:
        """Applies a field. What cannot be used stays in it, marked, while the status line says why."""
        name = self.sender().objectName()
        field = self.fields[name]
        if not field.isModified():
            return
        try:
            if field.text().strip():
                VALUES[name].set(self._state, VALUES[name].read(field.text()))
        except ValueError as error:
            field.setStyleSheet(f"color: {DARK.warning.name()}")
            self._state.complain(error)
        else:
            field.setText("")
            self.present()
