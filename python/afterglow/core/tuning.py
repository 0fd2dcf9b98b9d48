"""A radio as its controls see it, whether it is on this computer or on a sensor."""

from typing import Any, NamedTuple, Protocol


class RadioReport(NamedTuple):
    """The settings that are in force on a radio, which may not be those that were asked for."""

    center_frequency: float = 0.0  # Hz
    sample_rate: float = 0.0  # Hz
    gain: float = 0.0  # dB; the last manual one while it is automatic
    has_gain: bool = False
    has_automatic_gain: bool = False
    is_automatic: bool = False  # whether the gain is
    antennas: tuple[str, ...] = ()
    antenna: str = ""
    can_sweep: bool = False
    is_sweeping: bool = False
    overflows: int = 0
    is_silent: bool = False  # whether it has stopped sending samples


class RadioControl(Protocol):
    """Reads and changes a radio's settings."""

    def report(self) -> RadioReport:
        """Returns the settings in force, without waiting for the radio."""

    def tune(self, name: str, value: Any) -> None:
        """Sets center_frequency, sample_rate, gain (None is automatic) or antenna, or resumes the "sweep".

        Raises ValueError.
        """


Tuning = RadioControl  # until its users have moved over
