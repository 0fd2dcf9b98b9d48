"""A reference trace: levels that are kept, to compare the spectrum with."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.checks import is_number, require
from ..core.geometry import bin_width
from ..core.measurable import measurable_range
from ..core.settings import FFT_SIZES
from ..frame import Frame

_MIN_STEP = 1e-20  # Hz; finer than any bins that the settings allow
_MAX_LEVEL = 2000  # dB either way; beyond any level with the greatest offset


@dataclass(frozen=True)
class Reference:
    """A trace at evenly spaced frequencies. It is valid by construction."""

    name: str
    start: float  # Hz, of the first level
    step: float  # Hz
    levels: tuple[float, ...]  # dB

    def __post_init__(self) -> None:
        require(isinstance(self.name, str), "a reference's name", "text", self.name)
        require(is_number(self.start), "a reference's start", "a number of Hz", self.start)
        require(is_number(self.step, _MIN_STEP), "a reference's step", "a number of Hz above 0", self.step)
        is_list = isinstance(self.levels, tuple | list) and 2 <= len(self.levels) <= FFT_SIZES[-1]
        is_valid = is_list and all(is_number(level, -_MAX_LEVEL, _MAX_LEVEL) for level in self.levels)
        require(is_valid, "a reference's levels", f"2 to {FFT_SIZES[-1]} numbers of dB", self.levels)
        object.__setattr__(self, "levels", tuple(self.levels))

    @classmethod
    def of(cls, frame: Frame, trace: str, name: str) -> "Reference":
        """A frame's trace, without the skirts of a band's filter."""
        low, high = measurable_range(frame.settings)
        is_flat = (frame.frequencies >= low) & (frame.frequencies <= high)
        levels = getattr(frame, trace)[is_flat].astype(float).round(3)  # which keeps a saved view short
        return cls(name, float(frame.frequencies[is_flat][0]), bin_width(frame.settings), tuple(levels.tolist()))

    @cached_property
    def array(self) -> np.ndarray:
        """The levels as float32."""
        return np.array(self.levels, np.float32)

    def at(self, frequencies: np.ndarray) -> np.ndarray:
        """The levels at those frequencies in float32 dB: interpolated between its own, and NaN beyond them."""
        places = ((frequencies - self.start) / self.step).round(3)  # or rounding could put its own last bin outside
        levels = np.interp(places, np.arange(len(self.levels)), self.array, left=np.nan, right=np.nan)
        return np.asarray(levels, np.float32)
