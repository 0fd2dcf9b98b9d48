"""The detector that users set: immutable, and valid by construction. docs/emissions.md describes it."""

from dataclasses import dataclass

from ...core.checks import is_number, require
from ...core.settings import Settings, refuse_without_samples

MAX_GAP = 60.0  # seconds


@dataclass(frozen=True)
class EmissionDetector:
    """Noise causes at most `false_alarms` an hour. Pauses up to `gap` seconds do not end an emission."""

    false_alarms: float = 1.0
    gap: float = 0.002
    min_snr: float | None = None

    def __post_init__(self) -> None:
        rate, gap, snr = self.false_alarms, self.gap, self.min_snr
        require(is_number(rate, 1e-9, 1e9), "false_alarms", "from 1e-09 to 1e+09 an hour", rate)
        require(is_number(gap, 0, MAX_GAP), "gap", f"from 0 to {MAX_GAP:g} s", gap)
        require(snr is None or is_number(snr, -100, 400), "min_snr", "None or from -100 to 400 dB", snr)
        vars(self).update(false_alarms=float(rate), gap=float(gap), min_snr=None if snr is None else float(snr))


@dataclass(frozen=True, kw_only=True)
class DetectorSettings(Settings):
    detector: EmissionDetector | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_without_samples(self, "detector", self.detector)
        is_valid = isinstance(self.detector, EmissionDetector | None)
        require(is_valid, "detector", "an EmissionDetector or None", self.detector)


def detector_of(settings: Settings) -> EmissionDetector | None:
    return settings.detector if isinstance(settings, DetectorSettings) else None
