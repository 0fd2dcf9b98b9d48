"""The detector's settings: immutable, and valid by construction."""
# ruff: noqa: RUF009  # `setting` returns a dataclass field, and not a default

from dataclasses import dataclass

from ...core import quantities
from ...core.declaration import Commands, Flag, OnBlock, Parameter, Tab, check_declared, setting
from ...core.kinds import DECIBELS, SECONDS, Nested, Number, OrAuto, Unit
from ...core.settings import Settings


@dataclass(frozen=True)
class EmissionDetector:
    """Noise causes at most `false_alarms` an hour. Pauses up to `gap` seconds do not end an emission."""

    false_alarms: float = setting(
        1.0,
        Number(1e-9, 1e9, Unit("an hour", "PER_HOUR", quantities.number)),
        "The most emissions that noise alone may cause per hour, on average.",
        parameter=Parameter(label="False Alarms (1/h)"),
    )
    gap: float | str = setting(
        "auto",
        OrAuto(Number(0, 60, SECONDS)),
        "The longest pause that does not end an emission. With 'auto', the pulses of one keyed packet are one "
        "emission, and packets are apart.",
    )
    min_snr: float | None = setting(
        None,
        Number(-100, 400, DECIBELS),
        "Leaves out emissions with less SNR than this.",
        parameter=Parameter(label="Min SNR (dB)"),
    )

    def __post_init__(self) -> None:
        check_declared(self)


@dataclass(frozen=True, kw_only=True)
class DetectorSettings(Settings):
    """The keywords of the analysis, and the detector's."""

    detector: EmissionDetector | None = setting(
        None,
        Nested("an EmissionDetector", EmissionDetector),
        "Finds and measures every signal, with no threshold to set.",
        flag=Flag(Commands.CHOSEN, "emissions"),
        parameter=Parameter(Tab.OUTPUT, "Find Emissions", OnBlock.IF_SET),
        needs_samples=True,
    )


def detector_of(settings: Settings) -> EmissionDetector | None:
    return settings.detector if isinstance(settings, DetectorSettings) else None
