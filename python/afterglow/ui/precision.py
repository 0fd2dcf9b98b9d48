"""Measured times and widths as text, with no more digits than the FFT's window allows. It needs no Qt."""

import math
from typing import NamedTuple

import numpy as np

from ..core.geometry import bin_width, stream_rate, window_samples
from ..core.settings import Settings
from ..core.windows import noise_bins

# By their factor, largest first. Nobody speaks of kiloseconds, nor here of millihertz.
_TIME_PREFIXES = {1.0: "", 1e-3: "m", 1e-6: "µ"}
_OTHER_PREFIXES = {1e9: "G", 1e6: "M", 1e3: "k", 1.0: ""}
# The last digit may step by a fifth of the tolerance, since a clear signal is measured that much better than promised.
_STEPS_PER_TOLERANCE = 5
_FLOAT_SLACK = 1e-9  # so that a float just over a whole number is not rounded up to the next
_ROUGH_SHARE = 0.2  # a figure whose tolerance is more than this share of it is marked
_TONE_WIDTHS = 2.5  # resolution bandwidths; a signal that is no wider may be a pure tone


class Resolution(NamedTuple):
    """How finely an analysis tells times and frequencies apart."""

    seconds: float  # of one window
    hertz: float  # the window's noise bandwidth

    @classmethod
    def of(cls, settings: Settings, windows: np.ndarray | None = None) -> "Resolution":
        """The resolution of these settings, or the worst of the `windows`, in seconds, that were really used."""
        bins = noise_bins(settings.window, settings.fft_size)
        if windows is not None and len(windows) and windows.min() > 0:
            return cls(float(windows.max()), bins / float(windows.min()))
        return cls(window_samples(settings) / stream_rate(settings), bins * bin_width(settings))


def rounded(value: float, unit: str, digits: int = 3) -> str:
    """A value with so many significant digits and a prefix, such as 34.5 ms."""
    value = float(f"{value:.{digits}g}")
    if unit == "%":
        return f"{np.format_float_positional(value, trim='-')}%"
    prefixes = _TIME_PREFIXES if unit == "s" else _OTHER_PREFIXES
    factor = next((factor for factor in prefixes if value >= factor), min(prefixes))
    return f"{value / factor:g} {prefixes[factor]}{unit}"


def _whole_digits(value: float) -> int:
    """The digits before the decimal point. They are 0 for 0.5, and -1 for 0.05."""
    return math.floor(math.log10(value)) + 1


def _decimals_for(tolerance: float) -> int:
    """The decimals that a figure deserves. They are negative where tens or more are in doubt."""
    return -math.ceil(math.log10(tolerance / _STEPS_PER_TOLERANCE) - _FLOAT_SLACK)


def within(value: float, tolerance: float, unit: str, digits: int = 3) -> str:
    """A value that may be off by `tolerance`, with at most so many digits. A rough one reads like ~30 ms."""
    if not (value > 0 and tolerance > 0):
        return rounded(value, unit, digits)
    known_digits = _whole_digits(value) + _decimals_for(tolerance)
    text = rounded(value, unit, min(max(1, known_digits), digits))
    return f"~{text}" if tolerance > _ROUGH_SHARE * value else text


def rounded_up(value: float, digits: int = 1) -> float:
    """A value rounded up to so many significant digits, so that it still holds as a limit."""
    if not value > 0:
        return 0.0
    step = 10.0 ** (_whole_digits(value) - digits)
    return math.ceil(value / step - _FLOAT_SLACK) * step


def length_text(seconds: float, resolution: Resolution) -> str:
    """A signal's length. One that is shorter than the window has only a limit, like <600 µs."""
    if seconds < resolution.seconds:
        return "<" + rounded(rounded_up(resolution.seconds), "s")
    return within(seconds, resolution.seconds, "s")


def width_text(hertz: float, resolution: Resolution, digits: int = 3) -> str:
    """A signal's width. One that is no wider than the window makes a tone has only a limit, like <8 kHz."""
    if hertz < _TONE_WIDTHS * resolution.hertz:
        return "<" + rounded(rounded_up(hertz), "Hz")
    return within(hertz, resolution.hertz, "Hz", digits)
