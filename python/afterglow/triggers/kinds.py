"""The triggers that users set: immutable, and valid by construction. docs/triggers.md describes them."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import is_number, refuse, require
from .mask import MOST_HERTZ, MOST_LEVEL, Mask, checked_mask, mask_levels
from .mask_file import load_mask

MOST_SECONDS = 600.0  # of `pre`, and of `post`
MOST_CAPTURE_SAMPLES = 2**26  # 512 MiB
MOST_COUNTED_SPECTRA = 2**26  # in a density trigger's `duration`
_LONGEST = 1e9  # seconds


@dataclass(frozen=True, kw_only=True)
class Trigger:
    holdoff: float = 0.01
    pre: float = 0.001
    post: float = 0.005
    directory: str | Path | None = None
    max_captures: int | None = None
    max_bytes: int | None = None

    def __post_init__(self) -> None:
        for name, most in (("holdoff", _LONGEST), ("pre", MOST_SECONDS), ("post", MOST_SECONDS)):
            require(is_number(value := getattr(self, name), 0, most), name, f"from 0 to {most:g} s", value)
            self._set(name, float(value))
        for name in ("max_captures", "max_bytes"):
            if (value := getattr(self, name)) is not None:
                require(is_number(value, 0, 2**63) and value % 1 == 0, name, "None or a whole number from 0 up", value)
                self._set(name, int(value))
        if (directory := self.directory) is not None:
            is_path = isinstance(directory, str | os.PathLike) and directory != "" and "\0" not in str(directory)
            require(is_path, "directory", "None or a folder's path", directory)
            # Absolute, so that captures stay together if the program changes its working directory.
            self._set("directory", Path(os.path.expanduser(directory)).absolute())

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _check_against(self, sample_rate: float, hop: int) -> None:
        samples = round(self.pre * sample_rate) + round(self.post * sample_rate)
        if self.directory and not 1 <= samples <= MOST_CAPTURE_SAMPLES:
            raise ValueError(
                f"a trigger's pre and post must together be from 1 to {MOST_CAPTURE_SAMPLES:,} samples, which is "
                f"{MOST_CAPTURE_SAMPLES / sample_rate:.4g} s at a sample_rate of {sample_rate:g}, not {samples:,}"
            )

    def _limits(self, frequencies: np.ndarray) -> tuple[np.ndarray, float]:
        """dB: what each bin must be over, which is infinite if it does not count, and what none may be over."""
        raise NotImplementedError


@dataclass(frozen=True)
class MaskTrigger(Trigger):
    """Fires when a spectrum rises above `mask`: (Hz, dB) points with straight lines between, or a CSV file of them."""

    mask: Mask

    def __post_init__(self) -> None:
        super().__post_init__()
        mask: Any = self.mask
        self._set("mask", load_mask(mask) if isinstance(mask, str | os.PathLike) else checked_mask(mask))

    def _limits(self, frequencies: np.ndarray) -> tuple[np.ndarray, float]:
        return mask_levels(self.mask, frequencies), math.inf


@dataclass(frozen=True)
class DensityTrigger(Trigger):
    """Fires when more than `share` of the last `duration` seconds' spectra have a bin in the box."""

    frequencies: tuple[float, float]  # Hz
    levels: tuple[float, float]  # dB
    share: float = 0.5
    duration: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, most, unit in (("frequencies", MOST_HERTZ, "Hz"), ("levels", MOST_LEVEL, "dB")):
            value = getattr(self, name)
            ends = tuple(value) if isinstance(value, Iterable) else ()
            if not (len(ends) == 2 and all(is_number(end, -most, most) for end in ends) and ends[0] != ends[1]):
                refuse(name, f"two different numbers from {-most:g} to {most:g} {unit}", value)
            self._set(name, tuple(sorted(map(float, ends))))
        require(is_number(self.share, 0) and self.share < 1, "share", "from 0 up to but not including 1", self.share)
        require(is_number(self.duration, 1e-9, _LONGEST), "duration", f"from 1e-09 to {_LONGEST:g} s", self.duration)

    def _counted_spectra(self, sample_rate: float, hop: int) -> int:
        return max(1, round(self.duration * sample_rate / hop))

    def _check_against(self, sample_rate: float, hop: int) -> None:
        super()._check_against(sample_rate, hop)
        if (spectra := self._counted_spectra(sample_rate, hop)) > MOST_COUNTED_SPECTRA:
            raise ValueError(
                f"a trigger's duration must be at most {MOST_COUNTED_SPECTRA:,} spectra, which is "
                f"{MOST_COUNTED_SPECTRA * hop / sample_rate:.4g} s at this sample_rate and overlap, not {spectra:,}"
            )

    def _limits(self, frequencies: np.ndarray) -> tuple[np.ndarray, float]:
        (low, high), (bottom, top) = self.frequencies, self.levels
        reach = (frequencies[1] - frequencies[0]) / 2  # so that a box narrower than a bin still holds one
        return np.where((frequencies + reach > low) & (frequencies - reach < high), bottom, math.inf), top
