"""The controls of a radio, on this computer or on a sensor."""

from collections.abc import Callable
from typing import Any

from ...core import quantities
from ...core.tuning import RadioControl, RadioReport
from .. import theme
from ..config import Zoom
from ..qt import QKeySequence, QLineEdit, Qt, QToolButton
from ..state import DisplayState
from .bar import Bar, Field


class Tuner(Bar):
    """Centre, rate, gain, antenna and sweep, and the switches that mend the radio's own faults."""

    def __init__(self, radio: RadioControl, state: DisplayState) -> None:
        super().__init__()
        report = radio.report()
        self._radio = radio
        self._state = state
        self._shown = report
        self._sweep_zoom = state.config.zoom
        self.sweep = self.add_button("Sweep", "Resume the sweep, or stop it (F6)", self._toggle_sweep, checkable=True)
        self.sweep.setHidden(not report.can_sweep)
        self.sweep.setShortcut(QKeySequence("F6"))
        self.center = self._field("Tuned to", "1234.567890 MHz", "center_frequency", quantities.hertz)
        self.add_button("<", "Tune by half the span", lambda: self._step(-1))
        self.add_button(">", "Tune by half the span", lambda: self._step(1))
        self.rate = self._field("Rate", "12.3456 MS/s", "sample_rate", quantities.hertz)
        self.gain = self._field("Gain", "100.0 dB", "gain", quantities.gain)
        self.gain.setEnabled(report.has_gain)
        self.automatic = self.add_button("AGC", "Automatic gain", self._toggle_automatic, checkable=True)
        self.automatic.setHidden(not report.has_automatic_gain)
        names = report.antennas
        self.antenna = self.add_choice(list(names), "Antenna", lambda n: self._set("antenna", lambda: names[n]))
        self.antenna.setHidden(len(names) < 2)
        self.remove_dc = self._switch("DC", "Remove the DC spike at the centre", "remove_dc")
        self.balance_iq = self._switch("I/Q", "Balance I and Q, which removes mirror images", "balance_iq")
        self.row.addStretch()
        self.warning = self.add_label()
        self.warning.setStyleSheet(f"color: {theme.DARK.warning.name()}")
        self._show(report)
        self._show_switches()

    def tune(self, center: float) -> None:
        self._set("center_frequency", lambda: center)

    def present(self) -> None:
        report = self._radio.report()
        overflows = f"Overflows: {report.overflows:,}" if report.overflows else ""
        self.warning.setText("The radio sends nothing" if report.is_silent else overflows)
        if report._replace(overflows=0) != self._shown._replace(overflows=0):
            self._show(report)
        self._show_switches()

    def _switch(self, text: str, tip: str, keyword: str) -> QToolButton:
        def toggle() -> None:
            try:
                self._state.configure(**{keyword: not getattr(self._state.settings, keyword)})
            except ValueError as error:
                self._state.complain(error)
            self._show_switches()

        return self.add_button(text, tip, toggle, checkable=True)

    def _show_switches(self) -> None:
        self.remove_dc.setChecked(self._state.settings.remove_dc)
        self.balance_iq.setChecked(self._state.settings.balance_iq)

    def _toggle_sweep(self) -> None:
        if self._shown.is_sweeping:
            marker = self._state.marker
            viewport = self._state.viewport()
            self.tune(marker.frequency if marker else viewport.low + viewport.span / 2)
        else:
            self._set("sweep", lambda: None)

    def _field(self, label: str, widest: str, name: str, read: Callable[[str], Any]) -> QLineEdit:
        def entered() -> None:
            if field.isModified():
                field.setModified(False)
                self._set(name, lambda: read(field.text()))
            display = self.parentWidget()
            if field.hasFocus() and display:
                display.setFocus()

        self.add_label(label)
        field = Field()
        self.row.addWidget(field)
        field.setMaximumWidth(field.fontMetrics().horizontalAdvance(widest + "00"))
        field.setAlignment(Qt.AlignmentFlag.AlignCenter)
        field.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        field.editingFinished.connect(entered)
        return field

    def _step(self, direction: int) -> None:
        self.tune(self._shown.center_frequency + direction * self._shown.sample_rate / 2)

    def _toggle_automatic(self) -> None:
        self._set("gain", lambda: self._shown.gain if self._shown.is_automatic else None)

    def _set(self, name: str, value: Callable[[], Any]) -> None:
        try:
            self._radio.tune(name, value())
        except ValueError as error:
            self._state.complain(error)
        self._show(self._radio.report())

    def _show(self, report: RadioReport) -> None:
        """A sweep gets its zoom back when it resumes."""
        state = self._state
        was_sweeping = self._shown.is_sweeping
        self._shown = report
        if was_sweeping != report.is_sweeping:
            state.steps.clear()
            zoom = self._sweep_zoom if report.is_sweeping else Zoom()
            self._sweep_zoom = state.config.zoom
            state.set_config(zoom=zoom)
        texts = {
            self.center: "" if report.is_sweeping else quantities.hertz_text(round(report.center_frequency)),
            self.rate: quantities.hertz_text(round(report.sample_rate), "S/s"),
            self.gain: "auto" if report.is_automatic else f"{report.gain:.4g} dB",
        }
        for field, text in texts.items():
            if not field.isModified():
                field.setText(text)
        self.sweep.setChecked(report.is_sweeping)
        self.automatic.setChecked(report.is_automatic)
        self.antenna.setCurrentText(report.antenna)
