"""What a user can say of a source, and what it can be wanted for."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import Enum
from pathlib import Path

from ..formats.sample_format import SampleFormat
from ..runtime.settings import SessionSettings
from ..stages.detector.settings import EmissionDetector

LEVEL_UNITS = "dB", "power"
FREQUENCY_UNITS = "Hz", "kHz", "MHz", "GHz"

_SPEEDS = 1e-6, 1e6  # times real time, least and most


class Use(Enum):
    """What a source is wanted for. Each value is the command that does it."""

    SHOW = "view"
    DRAW = "render"
    MEASURE = "measure"
    SURVEY = "survey"
    WATCH = "watch"
    SERVE = "serve"
    CUT = "cut"


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """An attribute for each flag that describes a source. None leaves the choice to the source."""

    sample_rate: float | None = None  # Hz
    center_frequency: float | None = None  # Hz
    frequency_offset: float | None = None  # Hz, added to every frequency that the source itself gives
    start: float | None = None  # seconds
    duration: float | None = None  # seconds
    # A recording.
    format: SampleFormat | None = None
    channel: int | None = None
    swap_iq: bool = False
    capture: int | None = None
    speed: float | None = None  # times real time
    loop: bool = False
    # A sweep log.
    unit: str | None = None  # of its levels: one of LEVEL_UNITS
    frequency_unit: str | None = None  # one of FREQUENCY_UNITS
    # A radio.
    gain: float | str | None = None  # dB, or "auto"
    antenna: str | None = None
    bandwidth: float | None = None  # Hz
    frequency_correction: float | None = None  # ppm
    setting: Sequence[tuple[str, str]] = ()
    dwell: float | None = None  # seconds
    # A sensor.
    max_bit_rate: float | None = None
    key: Path | None = None
    sensor_key: Path | None = None
    input: int = 0
    # The demo.
    scene: str | None = None

    flags: frozenset[str] = frozenset()  # all that the user gave, these and others, so that stray ones are refused
    from_form: frozenset[str] = frozenset()  # those of them that were given in the window's form

    def __post_init__(self) -> None:
        if self.duration is not None and not self.duration > 0:
            raise ValueError(f"--duration must be above 0 seconds, not {self.duration:g}")
        if self.unit not in (None, *LEVEL_UNITS):
            raise ValueError(f"--unit must be dB or power, not {self.unit!r}")
        if self.frequency_unit not in (None, *FREQUENCY_UNITS):
            raise ValueError(f"--frequency-unit must be Hz, kHz, MHz or GHz, not {self.frequency_unit!r}")
        slowest, fastest = _SPEEDS
        if self.speed is not None and not slowest <= self.speed <= fastest:
            raise ValueError(f"--speed must be from {slowest:g} to {fastest:g}, not {self.speed:g}")

    def refuse(self, flags: set[str], reason: str) -> None:
        """Raises ValueError if one of those flags was given."""
        strays = self.flags & flags
        if strays:
            raise ValueError(f"--{min(strays).replace('_', '-')} {reason}")


# Groups of flags, by the names of their attributes or keywords.
LOG_FLAGS = {"unit", "frequency_unit"}
FILE_FLAGS = {"format", "channel", "swap_iq", "capture"} | LOG_FLAGS
PLAYING_FLAGS = {"speed", "loop"}
RADIO_FLAGS = {"gain", "antenna", "bandwidth", "frequency_correction", "setting", "dwell"}
SENSOR_FLAGS = {"max_bit_rate", "key", "sensor_key", "input"}
SCALE_FLAGS = {"reference_level", "db_per_div"}
DISPLAY_FLAGS = SCALE_FLAGS | {"waterfall_detector", "waterfall_span", "persistence", "average_time", "frame_rate"}
HISTORY_FLAGS = {"history_memory", "history_file", "history_interval", "history_max_bytes"}
# Every other keyword says how samples are analysed, as a new one does until it is listed above. --csv writes a sweep.
ANALYSIS_FLAGS = {field.name for field in (*fields(SessionSettings), *fields(EmissionDetector))} | {"csv"}
ANALYSIS_FLAGS -= DISPLAY_FLAGS | HISTORY_FLAGS
