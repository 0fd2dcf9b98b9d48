"""Tunes a radio that feeds a session, and stops or resumes its sweep."""

from typing import Any

from ..core.checks import is_number, refuse, require
from ..core.commands import Configure
from ..core.tuning import RadioReport
from ..runtime.session import Session
from .radio import Radio
from .stepper import Stepper

_STOPPED_SPAN = 5.0  # seconds of waterfall while a sweep is stopped, as for any one band


class RadioTuner:
    """The `RadioControl` of a radio on this computer. Any thread may call it."""

    def __init__(self, radio: Radio, session: Session, stepper: Stepper | None) -> None:
        self._radio = radio
        self._session = session
        self._stepper = stepper
        self._is_sweeping = stepper is not None
        self._sweep_span = 0.0  # seconds: the `waterfall_span` that a stopped sweep goes back to
        self._report = RadioReport(has_gain=bool(radio.stage_gains), has_automatic_gain=radio.has_automatic_gain)
        self._read_back()

    def report(self) -> RadioReport:
        return self._report._replace(overflows=self._radio.stream.overflows, is_silent=self._radio.stream.is_silent)

    def check(self, name: str, value: Any) -> None:
        """Raises the ValueError that `tune` would for that center_frequency or sample_rate, and changes nothing."""
        require(is_number(value), name, "a number", value)
        if name == "sample_rate":
            self._radio.check_sample_rate(float(value))
        elif not self.report().is_sweeping:  # a sweep stops at the nearest centre
            self._radio.check_center(round(value, 0))

    def tune(self, name: str, value: Any) -> None:
        """Sets one thing of the radio. A gain of None is automatic. "sweep" resumes the sweep, whatever the value."""
        radio = self._radio
        if name in ("center_frequency", "sample_rate") or (name == "gain" and value is not None):
            require(is_number(value), name, "a number", value)
        try:
            match name:
                case "center_frequency":
                    self._set_center(float(value))
                case "sample_rate":
                    (self._stepper or radio).set_sample_rate(float(value))
                case "gain":
                    radio.set_gain(value)
                case "antenna":
                    radio.set_antenna(value)
                case "sweep":
                    self._resume()
                case _:
                    refuse("what is tuned", "center_frequency, sample_rate, gain, antenna or sweep", name)
        finally:
            self._read_back()

    def _set_center(self, center: float) -> None:
        """Tunes the radio. A sweep stops there, with the frequency beside the DC spike."""
        stepper = self._stepper
        if stepper and self._is_sweeping:
            self._is_sweeping = False
            self._sweep_span = self._session.settings.waterfall_span
            self._session.apply(Configure({"waterfall_span": _STOPPED_SPAN}))
            stepper.stop_at(self._radio.nearest_center(round(center - stepper.offset, 0)))
        else:
            self._radio.set_center(round(center, 0))

    def _resume(self) -> None:
        if self._stepper and not self._is_sweeping:
            self._is_sweeping = True
            self._stepper.resume()
            self._session.apply(Configure({"waterfall_span": self._sweep_span}))

    def _read_back(self) -> None:
        """Renews the report, since a radio takes the nearest value that it can."""
        radio = self._radio
        gain = radio.gain
        self._report = self._report._replace(
            center_frequency=radio.center,
            sample_rate=radio.sample_rate,
            gain=self._report.gain if gain is None else gain,
            is_automatic=gain is None,
            antennas=tuple(radio.antennas),
            antenna=radio.antenna,
            can_sweep=self._stepper is not None,
            is_sweeping=self._is_sweeping,
        )
