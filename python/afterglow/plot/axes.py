"""Axes for frequency and time, whose ticks are labelled in full, in a unit that suits them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, MaxNLocator

from ..core.colours import DARK, LIGHT, Palette

_FIGURE_INCHES = 9.0, 5.0
_ROUND_STEPS = 1, 2, 5, 10
_MAX_TICKS = 10
_DIGIT_WIDTH = 0.65  # of the font's size
_LABEL_GAP = 2  # digits between two labels on the x axis
_LABEL_HEIGHT = 2.5  # times the font's size, for each label on the y axis
_POINTS_PER_INCH = 72


class _Unit(NamedTuple):
    """A multiple of Hz or of a second."""

    size: float
    name: str


# Largest first. Radio people count in MHz well beyond a gigahertz.
_FREQUENCY_UNITS = _Unit(1e6, "MHz"), _Unit(1e3, "kHz"), _Unit(1.0, "Hz")
_TIME_UNITS = _Unit(1.0, "s"), _Unit(1e-3, "ms"), _Unit(1e-6, "µs"), _Unit(1e-9, "ns")


def given_or_new(ax: Axes | None) -> Axes:
    """The axes that the user gave, or else those of a new figure."""
    if ax is not None:
        return ax
    # pyplot chooses a backend, which a program that brings its own figure may not want.
    from matplotlib import pyplot

    return pyplot.figure(figsize=_FIGURE_INCHES, layout="constrained").add_subplot()


def palette_for(ax: Axes) -> Palette:
    """The colours that stand out from the axes' background."""
    red, green, blue, _ = ax.get_facecolor()
    is_dark = (red + green + blue) / 3 < 0.5
    return DARK if is_dark else LIGHT


def label_frequency(axis: Axis, low: float, high: float) -> None:
    """Labels an axis that runs from `low` to `high` Hz."""
    _label(axis, "Frequency", _FREQUENCY_UNITS, max(abs(low), abs(high)))


def label_time(axis: Axis, start: float, stop: float) -> None:
    """Labels an axis that runs from `start` to `stop` seconds."""
    _label(axis, "Time", _TIME_UNITS, max(abs(start), abs(stop)))


def _label(axis: Axis, quantity: str, units: Sequence[_Unit], magnitude: float) -> None:
    unit = next((unit for unit in units if magnitude >= unit.size), units[-1])
    axis.set_major_locator(_SpacedTicks(unit))
    axis.set_major_formatter(_FullLabels(unit))
    axis.set_label_text(f"{quantity} ({unit.name})")


def _decimals(step: float, unit: _Unit) -> int:
    """How many decimals tell apart two values that are `step` apart."""
    rounding = 0.01  # a step of 0.1 between large values may come out as 0.0999
    return max(0, math.ceil(-math.log10(step / unit.size) - rounding))


def _text(value: float, unit: _Unit, decimals: int) -> str:
    rounded = round(value / unit.size, decimals) + 0.0  # adding 0 turns -0 into 0
    return f"{rounded:.{decimals}f}"


class _FullLabels(Formatter):
    """Labels with all their digits. Matplotlib's own would show 2.4 GHz as small numbers and an offset of 2.4e9."""

    def __init__(self, unit: _Unit) -> None:
        self._unit = unit

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if len(values) < 2 or values[0] == values[1]:
            return [self(value) for value in values]
        decimals = _decimals(abs(values[1] - values[0]), self._unit)
        return [self.fix_minus(_text(value, self._unit, decimals)) for value in values]

    def __call__(self, value: float, pos: int | None = None) -> str:
        """The text for a value by itself, such as the one under the pointer."""
        return self.fix_minus(f"{value / self._unit.size:.12g}")


class _SpacedTicks(MaxNLocator):
    """Round ticks, and only as many as have room for labels with all their digits."""

    def __init__(self, unit: _Unit) -> None:
        super().__init__(steps=_ROUND_STEPS)
        self._unit = unit

    def __call__(self) -> Sequence[float]:
        self.set_params(nbins=self._room())
        return super().__call__()

    def _room(self) -> int:
        """How many labels fit along the axis."""
        axis = self.axis
        font_points = axis.get_major_ticks(1)[0].label1.get_size()
        font_pixels = font_points * axis.figure.dpi / _POINTS_PER_INCH
        if axis.axis_name == "y":
            room = axis.axes.bbox.height / (_LABEL_HEIGHT * font_pixels)
        else:
            ends = axis.get_view_interval()
            decimals = _decimals(abs(ends[1] - ends[0]) / _MAX_TICKS * 2, self._unit)
            digits = max(len(_text(end, self._unit, decimals)) for end in ends)
            room = axis.axes.bbox.width / ((digits + _LABEL_GAP) * _DIGIT_WIDTH * font_pixels)
        return min(max(int(room), 1), _MAX_TICKS)
