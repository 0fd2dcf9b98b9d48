"""The panel in which values are typed."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...core import quantities
from ...core.settings import bin_width
from .. import markers, qt, span
from ..config import picture_size
from ..state import DisplayState
from ..theme import DARK
from ..ticks import hertz
from .bar import Field

_WIDEST = "1234.567890123 MHz"


class Value(NamedTuple):
    label: str
    get: Callable[[DisplayState], Any]  # None for one that is not there yet
    set: Callable[[DisplayState, Any], None]
    read: Callable[[str], Any] = quantities.hertz


def _band(state: DisplayState) -> tuple[float, float, float]:
    """Hz: the marked band's centre, width and channel spacing, or those that a new one starts with."""
    low, high = state.config.band or span.edges(state)
    width = (high - low) / (1 if state.config.band else 10)
    return (low + high) / 2, width, width * state.config.spacing


def _set_band(state: DisplayState, place: int, value: float) -> None:
    center, width, spacing = (value if n == place else each for n, each in enumerate(_band(state)))
    if not (width > 0 and 0.01 <= (spacing := spacing / width if place == 2 else state.config.spacing) <= 100):
        raise ValueError("a band's width must be above 0 Hz, and the spacing from 0.01 to 100 times that")
    state.set_config(band=(center - width / 2, center + width / 2), spacing=spacing)


def _band_value(label: str, place: int) -> Value:
    return Value(label, lambda s: s.config.band and _band(s)[place], lambda s, value: _set_band(s, place, value))


def _set_start(state: DisplayState, low: float) -> None:
    """Past the other end, that goes to the stream's."""
    high = span.edges(state)[1]
    span.show(state, low, high if low < high else max(span.stream_edges(state)[1], low + 1))


def _set_stop(state: DisplayState, high: float) -> None:
    low = span.edges(state)[0]
    span.show(state, low if low < high else min(span.stream_edges(state)[0], high - 1), high)


VALUES = {
    "center": Value("Centre", lambda s: sum(span.edges(s)) / 2, span.center_on),
    "span": Value("Span", lambda s: span.edges(s)[1] - span.edges(s)[0], span.set_span),
    "start": Value("Start", lambda s: span.edges(s)[0], _set_start),
    "stop": Value("Stop", lambda s: span.edges(s)[1], _set_stop),
    "resolution": Value("RBW", lambda s: s.frame and float(f"{s.frame.noise_bandwidth:.3g}"), span.set_resolution),
    "reference_level": Value(
        "Reference level",
        lambda s: f"{s.scale['reference_level']:g} {s.spectrum_viewport().unit}",
        lambda s, level: s.set_scale(reference_level=level),
        quantities.decibels,
    ),
    "marker": Value(
        "Marker",
        lambda s: s.marker and s.marker.frequency,
        lambda s, f: markers.edit_marker(s, frequency=f, follows=False),
    ),
    "picture_size": Value(
        "Picture size",
        lambda s: s.config.picture_size and "{}x{}".format(*s.config.picture_size),
        lambda s, size: s.set_config(picture_size=size),
        picture_size,
    ),
    "band_center": _band_value("Band centre", 0),
    "band_width": _band_value("Band width", 1),
    "spacing": _band_value("Channel spacing", 2),
}


class ValuePanel(qt.QWidget):
    """Return or Tab applies a field, and Esc closes the panel."""

    def __init__(self, state: DisplayState) -> None:
        super().__init__()
        self._state, self._columns = state, 0
        self._grid = qt.QGridLayout(self)
        self._grid.setContentsMargins(8, 6, 8, 2)
        self._grid.setVerticalSpacing(3)
        self._labels = [qt.QLabel(value.label) for value in VALUES.values()]
        self.fields = {name: Field() for name in VALUES}
        for name, field in self.fields.items():
            field.setObjectName(name)
            field.editingFinished.connect(self._on_entered)
        self.setSizePolicy(qt.QSizePolicy.Policy.Ignored, qt.QSizePolicy.Policy.Fixed)
        self._arrange(4)
        self.hide()

    def open(self) -> None:
        self.show()
        self.present()
        self.fields["center"].setFocus(qt.Qt.FocusReason.TabFocusReason)

    def present(self) -> None:
        step = bin_width(self._state.settings) / 100
        for name, field in self.fields.items():
            value = VALUES[name].get(self._state)
            if isinstance(value, float):
                number, unit = hertz(value, min(step, 1) if name != "resolution" else value / 1e3).split()
                value = f"{number.rstrip('0').rstrip('.') if '.' in number else number} {unit}"
            if not field.isModified() and field.text() != (value or ""):
                field.setText(value or "")
                field.setStyleSheet("")
                if field.hasFocus():
                    field.selectAll()

    def resizeEvent(self, event: object) -> None:
        self._arrange(4 if self.width() > 4 * self.fontMetrics().horizontalAdvance(_WIDEST + "Band centre") else 2)

    def keyPressEvent(self, event: qt.QKeyEvent) -> None:
        """No key gets past it to the display's commands."""
        if event.key() in (qt.Qt.Key.Key_Escape, qt.Qt.Key.Key_F2):
            for field in self.fields.values():
                field.setModified(False)
            if display := self.parentWidget():
                display.setFocus()
            self.hide()

    def _arrange(self, columns: int) -> None:
        if columns != self._columns:
            self._columns = columns
            for index, (label, field) in enumerate(zip(self._labels, self.fields.values(), strict=True)):
                self._grid.addWidget(label, index // columns, index % columns * 2, qt.Qt.AlignmentFlag.AlignRight)
                self._grid.addWidget(field, index // columns, index % columns * 2 + 1)

    def _on_entered(self) -> None:
        """What cannot be used stays in its field, marked, while the status line says why."""
        field = self.fields[name := self.sender().objectName()]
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
