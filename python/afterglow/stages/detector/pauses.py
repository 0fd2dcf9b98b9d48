"""The longest pause that a track bridges."""

import math
from typing import NamedTuple

from ...core.geometry import window_samples
from ...core.settings import Settings
from .settings import EmissionDetector

AUTO_GAP = 0.002  # seconds, for a narrow signal; the pulses of slower keying are joined later, in `trains`
# A signal's symbols last about one over its bandwidth. No keying pauses for this many, but packets do.
_MAX_SILENT_SYMBOLS = 100
_ROUNDING = 1.5  # lines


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

    def for_width(self, bins: int) -> float:
        """Returns the lines that a signal of that width bridges."""
        return min(self.longest, self.for_one_bin / bins + _ROUNDING)
