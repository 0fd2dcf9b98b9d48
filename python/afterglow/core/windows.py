"""The FFT windows. All are periodic: n points of a window that is n + 1 long."""

import functools
import numbers
from typing import Any

import numpy as np

_COSINE_SUMS = {
    "blackman-harris": (0.35875, 0.48829, 0.14128, 0.01168),
    "rectangular": (1.0,),
    "hann": (0.5, 0.5),
    "hamming": (0.54, 0.46),
    "blackman": (0.42, 0.5, 0.08),
    "flat-top": (0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368),
}
_KAISER_BETA = 6.76

WINDOWS = (*_COSINE_SUMS, "kaiser")

# By the number of GNU Radio's window.WIN_*. Bartlett's, which is 6, is not offered.
_NUMBERED = {0: "hamming", 1: "hann", 2: "blackman", 3: "rectangular", 4: "kaiser", 5: "blackman-harris", 7: "flat-top"}


def window_name(window: Any) -> Any:
    """The name for one of GNU Radio's `window.WIN_*`. Anything else stays as it is."""
    is_integer = isinstance(window, numbers.Integral) and not isinstance(window, bool)
    if is_integer or type(window).__name__ == "win_type":
        return _NUMBERED.get(int(window), window)
    return window


def window_taps(name: str, size: int) -> np.ndarray:
    """The window, float64 of shape (size,), scaled to a sum of 1 so that a full-scale tone reads 0 dB."""
    if name == "kaiser":
        taps = np.kaiser(size + 1, _KAISER_BETA)[:-1]
    else:
        angle = 2 * np.pi * np.arange(size) / size
        taps = np.sum([(-1) ** k * term * np.cos(k * angle) for k, term in enumerate(_COSINE_SUMS[name])], axis=0)
    return taps / taps.sum()


@functools.cache
def noise_bins(name: str, size: int) -> float:
    """The window's equivalent noise bandwidth, in bins."""
    size = min(max(64, size), 65536)  # a sweep has any number of bins, and the size hardly matters
    return float(size * np.sum(window_taps(name, size) ** 2))
