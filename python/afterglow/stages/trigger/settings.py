"""The triggers that users set: immutable, and valid by construction. docs/triggers.md describes them."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.checks import checked_path, is_number, refuse, require
from ...core.mask import MAX_HERTZ, MAX_LEVEL, Mask, checked_mask, mask_levels
from ...core.settings import (
    FFT_SIZES,
    Settings,
    nominal_hop,
    refuse_without_samples,
    stream_rate,
    window_samples,
)
from ...formats.mask_csv import load_mask

MAX_SECONDS = 600.0  # of `pre`, and of `post`
MAX_CAPTURE_SAMPLES = 2**26  # 512 MiB
MAX_COUNTED_SPECTRA = 2**26  # in a density trigger's `duration`
_MAX_TIME = 1e9  # seconds


@dataclass(frozen=True, kw_only=True)
class Trigger:
    holdoff: float = 0.01
    pre: float = 0.001
    post: float = 0.005
    directory: str | Path | None = None
    max_captures: int | None = None
    max_bytes: int | None = None

    def __post_init__(self) -> None:
        for name, maximum in (("holdoff", _MAX_TIME), ("pre", MAX_SECONDS), ("post", MAX_SECONDS)):
            require(is_number(value := getattr(self, name), 0, maximum), name, f"from 0 to {maximum:g} s", value)
            self._set(name, float(value))
        for name in ("max_captures", "max_bytes"):
            if (value := getattr(self, name)) is not None:
                require(is_number(value, 0, 2**63) and value % 1 == 0, name, "None or a whole number from 0 up", value)
                self._set(name, int(value))
        if self.directory is not None:
            self._set("directory", checked_path(self.directory, "directory", "None or a folder's path"))

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)


@dataclass(frozen=True)
class MaskTrigger(Trigger):
    """Fires when a spectrum rises above `mask`: (Hz, dB) points with straight lines between, or a CSV file of them."""

    mask: Mask

    def __post_init__(self) -> None:
        super().__post_init__()
        mask: Any = self.mask
        self._set("mask", load_mask(mask) if isinstance(mask, str | os.PathLike) else checked_mask(mask))


@dataclass(frozen=True)
class DensityTrigger(Trigger):
    """Fires when more than `share` of the last `duration` seconds' spectra have a bin in the box."""

    frequencies: tuple[float, float]  # Hz
    levels: tuple[float, float]  # dB
    share: float = 0.5
    duration: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, maximum, unit in (("frequencies", MAX_HERTZ, "Hz"), ("levels", MAX_LEVEL, "dB")):
            value = getattr(self, name)
            ends = tuple(value) if isinstance(value, Iterable) else ()
            if not (len(ends) == 2 and all(is_number(end, -maximum, maximum) for end in ends) and ends[0] != ends[1]):
                refuse(name, f"two different numbers from {-maximum:g} to {maximum:g} {unit}", value)
            self._set(name, tuple(sorted(map(float, ends))))
        require(is_number(self.share, 0) and self.share < 1, "share", "from 0 up to but not including 1", self.share)
        require(is_number(self.duration, 1e-9, _MAX_TIME), "duration", f"from 1e-09 to {_MAX_TIME:g} s", self.duration)


@dataclass(frozen=True, kw_only=True)
class TriggerSettings(Settings):
    trigger: MaskTrigger | DensityTrigger | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        trigger, rate, hop = self.trigger, stream_rate(self), nominal_hop(self)
        if not isinstance(trigger, MaskTrigger | DensityTrigger | None):
            refuse("trigger", "a MaskTrigger, a DensityTrigger or None", trigger)
        refuse_without_samples(self, "a trigger's directory", trigger and trigger.directory)
        if trigger and self.fft_size > FFT_SIZES[-1]:
            raise ValueError(f"a trigger can test spectra of at most {FFT_SIZES[-1]} bins, not {self.fft_size:,}")
        if trigger and trigger.directory:
            _check_capture_length(trigger, self)
        spectra = counted_spectra(trigger, rate, hop) if isinstance(trigger, DensityTrigger) else 0
        if spectra > MAX_COUNTED_SPECTRA:
            raise ValueError(
                f"a trigger's duration must be at most {MAX_COUNTED_SPECTRA:,} spectra, which is "
                f"{MAX_COUNTED_SPECTRA * hop / rate:.4g} s at this sample_rate and overlap, not {spectra:,}"
            )


def trigger_of(settings: Settings) -> MaskTrigger | DensityTrigger | None:
    return settings.trigger if isinstance(settings, TriggerSettings) else None


def min_post_samples(settings: Settings, hop: int) -> int:
    """The least `post`. What fired may begin at the very end of its window, and another must fit wholly within it."""
    return 2 * window_samples(settings) + hop


def capture_samples(trigger: Trigger, settings: Settings, hop: int) -> tuple[int, int]:
    """The samples that belong to an event: before its own, and from that on."""
    rate = stream_rate(settings)
    return round(trigger.pre * rate), max(round(trigger.post * rate), min_post_samples(settings, hop))


def _check_capture_length(trigger: Trigger, settings: Settings) -> None:
    rate = settings.sample_rate
    samples = round(trigger.pre * rate) + round(trigger.post * rate)
    if samples > MAX_CAPTURE_SAMPLES:
        raise ValueError(
            f"a trigger's pre and post must together be at most {MAX_CAPTURE_SAMPLES:,} samples, which is "
            f"{MAX_CAPTURE_SAMPLES / rate:.4g} s at a sample_rate of {rate:g}, not {samples:,}"
        )
    if sum(capture_samples(trigger, settings, nominal_hop(settings))) > MAX_CAPTURE_SAMPLES:
        raise ValueError(
            f"a capture holds pre and at least two windows of {window_samples(settings):,} samples, which is "
            f"more than {MAX_CAPTURE_SAMPLES:,}; widen the band, lower fft_size or keep no captures"
        )


def counted_spectra(trigger: DensityTrigger, sample_rate: float, hop: int) -> int:
    return max(1, round(trigger.duration * sample_rate / hop))


def limit_levels(trigger: MaskTrigger | DensityTrigger, frequencies: np.ndarray) -> tuple[np.ndarray, float]:
    """dB: what each bin must be over, which is infinite if it does not count, and what none may be over."""
    if isinstance(trigger, MaskTrigger):
        return mask_levels(trigger.mask, frequencies), math.inf
    low, high = trigger.frequencies
    bottom, top = trigger.levels
    reach = np.diff(frequencies[:2]).sum() / 2  # so that a box narrower than a bin still holds one
    return np.where((frequencies + reach > low) & (frequencies - reach < high), bottom, math.inf), top
