"""A radio as its controls see it, whether it is on this computer or on a sensor."""

from typing import Any, NamedTuple, Protocol


class RadioReport(NamedTuple):
    """What is in force, which may not be what was asked for."""

    center_frequency: float = 0.0  # Hz
    sample_rate: float = 0.0
    gain: float = 0.0  # dB; the last manual one while it is automatic
    has_gain: bool = False
    has_automatic_gain: bool = False
    is_automatic: bool = False
    antennas: tuple[str, ...] = ()
    antenna: str = ""
    can_sweep: bool = False
    is_sweeping: bool = False
    overflows: int = 0
    is_silent: bool = False


class Tuning(Protocol):
    def report(self) -> RadioReport:
        """It does not wait."""

    def tune(self, name: str, value: Any) -> None:
        """Sets center_frequency, sample_rate, gain (None is automatic) or antenna, or resumes the "sweep".

        Raises ValueError.
        """
