"""The controls of a radio."""

from collections.abc import Callable
from typing import Any

from ..core import quantities
from ..sources.radio import Radio
from ..sources.stepper import Stepper
from ..ui import theme
from ..ui.config import Zoom
from ..ui.controls.bar import Bar, Field
from ..ui.qt import QKeySequence, QLineEdit, Qt, QTimer
from ..ui.state import DisplayState

_PARKED_SPAN = 5.0  # seconds of waterfall


class Tuner(Bar):
    def __init__(self, radio: Radio, state: DisplayState, stepper: Stepper | None = None) -> None:
        super().__init__()
        self._radio, self._state, self._stepper = radio, state, stepper
        self.sweep = self.add_button("Sweep", "Resume the sweep, or stop it (F6)", self._toggle_sweep, checkable=True)
        self.sweep.setHidden(not stepper)
        self.sweep.setShortcut(QKeySequence("F6"))
        self._parked: tuple[Zoom, float] | None = None  # the sweep's zoom and waterfall span, while it is stopped
        self._manual_gain = radio.gain or 0.0
        self.center = self._field("Centre", "1234.567890 MHz", lambda text: self.tune(quantities.hertz(text)))
        for text, direction in (("<", -1), (">", 1)):
            self.add_button(text, "Tune by half the span", lambda sign=direction: self._step(sign))  # type: ignore[misc]
        self.rate = self._field("Rate", "12.3456 MS/s", lambda text: self._set_rate(quantities.hertz(text)))
        self.gain = self._field("Gain", "100.0 dB", lambda text: radio.set_gain(quantities.gain(text)))
        self.gain.setEnabled(bool(radio.stage_gains))
        self.automatic = self.add_button("AGC", "Automatic gain", self._toggle_automatic, checkable=True)
        self.automatic.setHidden(not radio.has_automatic_gain)
        self.antenna = self.add_choice(
            names := radio.antennas, "Antenna", lambda n: self._try(radio.set_antenna, names[n])
        )
        self.antenna.setHidden(len(radio.antennas) < 2)
        self.row.addStretch()
        self.warning = self.add_label()
        self.warning.setStyleSheet(f"color: {theme.DARK.warning.name()}")
        self._read_back()

    def tune(self, center: float) -> None:
        """During a sweep it stops there, with the frequency beside the DC spike."""
        state, stepper = self._state, self._stepper
        if stepper and not self._parked:
            self._parked = state.config.zoom, state.settings.waterfall_span
            state.configure(waterfall_span=_PARKED_SPAN)
            state.set_config(zoom=Zoom())
            self._retune(stepper.stop_at, self._radio.nearest_center(round(center - stepper.offset, 0)))
        else:
            self._retune(self._radio.set_center, round(center, 0))

    def _toggle_sweep(self) -> None:
        if self._stepper and (parked := self._parked):
            self._parked = None
            self._try(lambda stepper: stepper.resume(), self._stepper)
            self._state.steps.clear()
            self._state.configure(waterfall_span=parked[1])
            self._state.set_config(zoom=parked[0])
        else:
            marker, viewport = self._state.marker, self._state.viewport()
            self.tune(marker.frequency if marker else viewport.low + viewport.span / 2)

    def present(self) -> None:
        stream = self._radio.stream
        overflows = f"Overflows: {stream.overflows:,}" if stream.overflows else ""
        self.warning.setText("The radio sends nothing" if stream.is_silent else overflows)

    def _set_rate(self, rate: float) -> None:
        self._retune(self._radio.set_sample_rate, rate)

    def _retune(self, act: Callable[[float], None], value: float) -> None:
        radio = self._radio
        before = radio.band
        self._try(act, value)
        if radio.band != before and not self._state.settings.sweep:
            # Or the old band would stay in the holds.
            QTimer.singleShot(round(1000 * radio.stream.settling_seconds), self._state.clear)

    def _field(self, name: str, widest: str, act: Callable[[str], None]) -> QLineEdit:
        def entered() -> None:
            if field.isModified():
                self._try(act, field.text())
            if field.hasFocus() and (display := self.parentWidget()):
                display.setFocus()

        self.add_label(name)
        self.row.addWidget(field := Field())
        field.setMaximumWidth(field.fontMetrics().horizontalAdvance(widest + "00"))
        field.setAlignment(Qt.AlignmentFlag.AlignCenter)
        field.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        field.editingFinished.connect(entered)
        return field

    def _step(self, direction: int) -> None:
        self.tune(self._radio.center + direction * self._radio.sample_rate / 2)

    def _toggle_automatic(self) -> None:
        self._try(self._radio.set_gain, self._manual_gain if self._radio.gain is None else None)

    def _try(self, act: Callable[[Any], None], value: Any) -> None:
        try:
            act(value)
        except ValueError as error:
            self._state.complain(error)
        self._read_back()

    def _read_back(self) -> None:
        """A radio takes the nearest value that it can."""
        radio, gain = self._radio, self._radio.gain
        self._manual_gain = self._manual_gain if gain is None else gain
        self.sweep.setChecked(is_sweeping := bool(self._stepper and not self._parked))
        self.center.setText("" if is_sweeping else quantities.hertz_text(round(radio.center)))
        self.rate.setText(quantities.hertz_text(round(radio.sample_rate), "S/s"))
        self.gain.setText("auto" if gain is None else f"{gain:.4g} dB")
        self.automatic.setChecked(gain is None)
        self.antenna.setCurrentText(radio.antenna)
