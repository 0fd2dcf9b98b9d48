"""The settings of an analysis: an immutable snapshot that is valid by construction."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .checks import is_number, refuse
from .windows import WINDOWS, window_name

FFT_SIZES = tuple(2**exponent for exponent in range(6, 17))
DIVISIONS = 10
DENSITY_LEVELS = 256
MAX_COLUMNS = 4096
FLOOR = -200.0  # dBFS

_AUTO_SPECTRA_PER_SECOND = 120
_ROWS_PER_SPAN = 1000

# Keyword: minimum, maximum, unit.
LIMITS = {
    "sample_rate": (1e-6, 1e15, "Hz"),
    "center_frequency": (-1e15, 1e15, "Hz"),
    "reference_level": (-1000.0, 1000.0, "dB"),
    "db_per_div": (0.01, 100.0, "dB"),
    "level_offset": (-1000.0, 1000.0, "dB"),
    "persistence": (1e-9, math.inf, "s"),
    "average_time": (1e-9, math.inf, "s"),
    "waterfall_span": (1e-9, 1e12, "s"),
    "frame_rate": (0.001, 10000.0, "frames/s"),
}
_CHOICES = {"window": WINDOWS, "waterfall_detector": ("peak", "average"), "on_overload": ("wait", "skip")}

# A change of one of these makes the spectra so far meaningless beside the new ones.
_RESTARTING = ("sample_rate", "center_frequency", "fft_size", "overlap", "window", "device")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """An attribute per keyword; docs/api.md describes them. Stages add theirs in subclasses."""

    sample_rate: float
    center_frequency: float = 0.0
    fft_size: int = 1024
    overlap: float | str = "auto"
    window: str = "blackman-harris"
    reference_level: float = 0.0
    db_per_div: float = 10.0
    level_offset: float = 0.0
    persistence: float = 1.0
    average_time: float = 0.1
    waterfall_span: float = 5.0
    waterfall_detector: str = "peak"
    device: str | None = None
    frame_rate: float = 60.0
    on_overload: str = "wait"
    follow_tags: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "window", window_name(self.window))
        for name, (minimum, maximum, unit) in LIMITS.items():
            value = getattr(self, name)
            if not is_number(value, minimum, maximum):
                refuse(name, f"a number from {minimum:g} to {maximum:g} {unit}", value)
            object.__setattr__(self, name, float(value))
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if not (isinstance(value, str) and value in choices):
                refuse(name, "one of " + ", ".join(map(repr, choices)), value)

        if not (is_number(self.fft_size) and self.fft_size in FFT_SIZES):
            refuse("fft_size", f"a power of two from {FFT_SIZES[0]} to {FFT_SIZES[-1]}", self.fft_size)
        object.__setattr__(self, "fft_size", int(self.fft_size))

        if is_number(self.overlap) and 0 <= float(self.overlap) < 1:
            object.__setattr__(self, "overlap", float(self.overlap))
        elif not (isinstance(self.overlap, str) and self.overlap == "auto"):
            refuse("overlap", "'auto' or a share from 0 up to but not including 1", self.overlap)

        if not isinstance(self.device, str | None):
            refuse("device", "None, 'cpu', 'gpu', 'platform:device' indices or part of a name", self.device)
        object.__setattr__(self, "device", (self.device or "").strip() or None)

        if not (isinstance(self.follow_tags, int | np.bool_) and self.follow_tags in (0, 1)):
            refuse("follow_tags", "True or False", self.follow_tags)
        object.__setattr__(self, "follow_tags", bool(self.follow_tags))


def plain(settings: Settings, **changes: Any) -> Settings:
    """Without the keywords of any stage."""
    return Settings(**{field.name: getattr(settings, field.name) for field in fields(Settings)} | changes)


def restarts(old: Settings, new: Settings) -> bool:
    """Whether going from `old` to `new` resets traces, density and counts."""
    return any(getattr(old, name) != getattr(new, name) for name in _RESTARTING)


def nominal_hop(settings: Settings) -> int:
    """Samples from one spectrum to the next, on a device that keeps up."""
    if isinstance(settings.overlap, str):
        return max(1, min(settings.fft_size // 4, int(settings.sample_rate / _AUTO_SPECTRA_PER_SECOND)))
    return max(1, round(settings.fft_size * (1 - settings.overlap)))


def spectra_per_row(settings: Settings, hop: int) -> int:
    return max(1, round(settings.waterfall_span * settings.sample_rate / (_ROWS_PER_SPAN * hop)))


def span_for_rows(settings: Settings, row_seconds: float) -> float:
    """The `waterfall_span` whose rows last at most that long, or else for one spectrum."""
    step, (shortest, longest, _) = nominal_hop(settings) / settings.sample_rate, LIMITS["waterfall_span"]
    return min(max(shortest, max(1, row_seconds // step) * step * _ROWS_PER_SPAN), longest)


def density_levels(settings: Settings) -> np.ndarray:
    """Each density row's centre in dB, ascending: from the bottom of the scale to its top."""
    top = settings.reference_level
    return np.linspace(top - DIVISIONS * settings.db_per_div, top, DENSITY_LEVELS)


def bin_width(settings: Settings) -> float:
    """Hz from one bin to the next."""
    return settings.sample_rate / settings.fft_size


def bin_frequencies(settings: Settings) -> np.ndarray:
    """Hz, one per bin, ascending."""
    return settings.center_frequency + (np.arange(settings.fft_size) - settings.fft_size // 2) * bin_width(settings)


def level_unit(level_offset: float) -> str:
    return "dBm" if level_offset else "dBFS"


def column_count(fft_size: int) -> int:
    return min(fft_size, MAX_COLUMNS)


def band_edges(center: float, span: float, fft_size: int) -> tuple[float, float]:
    """Hz from the first bin's lower edge to the last one's upper edge: half a bin under the nominal band."""
    low = center - span / 2 - span / fft_size / 2
    return low, low + span
