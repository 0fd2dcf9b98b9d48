"""The longest pause that does not end a signal."""

import math
from typing import NamedTuple

import numpy as np

from ...core.geometry import window_samples
from ...core.settings import Settings
from .settings import EmissionDetector

AUTO_GAP = 0.002  # seconds, for a narrow signal; the pulses of slower keying are joined later, in `trains`

# A signal's symbols last about one over its bandwidth. No keying pauses for this many, but packets do.
_MAX_SILENT_SYMBOLS = 100
_ROUNDING = 1.5  # lines
_FADE = 4  # times the lines that a signal needs to stand clear of the noise
_LONG_FADE = 16  # the same, of a bare carrier, or of a signal that has been on for a whole interval
_MAX_FADE = 4096  # lines


class Gap(NamedTuple):
    """The keyword `gap`, in lines."""

    longest: float
    for_one_bin: float  # what a signal one bin wide would bridge; infinite if the width does not matter

    @classmethod
    def of(cls, detector: EmissionDetector, settings: Settings, line_samples: int) -> "Gap":
        lines_per_second = settings.sample_rate / line_samples
        if not isinstance(detector.gap, str):
            return cls(detector.gap * lines_per_second + _ROUNDING, math.inf)
        lines_per_window = window_samples(settings) / line_samples
        return cls(AUTO_GAP * lines_per_second + _ROUNDING, _MAX_SILENT_SYMBOLS * lines_per_window)

    @property
    def is_automatic(self) -> bool:
        return self.for_one_bin < math.inf

    def for_width(self, bins: np.ndarray) -> np.ndarray:
        """Returns the lines for which signals of these widths may be off."""
        return np.asarray(np.minimum(self.longest, self.for_one_bin / bins + _ROUNDING))

    def for_signal(self, bins: np.ndarray, vagueness: np.ndarray, may_fade: np.ndarray) -> np.ndarray:
        """Returns the lines for which they may seem to be off. Noise or a fade hides a faint one for a while."""
        hidden = np.minimum(np.where(may_fade, _LONG_FADE, _FADE) * vagueness, _MAX_FADE)
        return np.asarray(np.maximum(self.for_width(bins), hidden))
