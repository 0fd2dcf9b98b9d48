"""Holds a transmitter's figures against limits. A limit that could not be measured does not pass."""

from typing import NamedTuple

import numpy as np

from ..core.geometry import bin_width
from ..core.mask import MAX_HERTZ, Mask, mask_levels
from ..core.measurable import plotted_range
from ..core.quantities import hertz_text
from ..frame import Frame
from .margin import margin, measured_bins
from .spurs import Purity

OUTSIDE_SPAN = "outside the span"

# Beside a carrier its own skirt hides weak spurs from any analyser. It may do so for this far.
_SKIRT_SHARE = 0.05  # of the span, to each side
_MIN_SKIRT_BINS = 8
_MAX_FILLED = 0.95  # of a band; an occupied bandwidth that is wider may go on outside it


class Limit(NamedTuple):
    """A limit, and how the transmitter stands to it."""

    name: str  # that of its flag
    unit: str
    limit: float
    measured: float | None = None
    frequency: float | None = None  # Hz, at which it was measured
    problem: str | None = None  # why it could not be measured, or not everywhere

    @property
    def margin(self) -> float | None:
        """In dB or Hz. It is negative if the limit is broken."""
        return None if self.measured is None else self.limit - self.measured

    @property
    def is_broken(self) -> bool:
        return self.measured is not None and self.measured > self.limit

    @property
    def passed(self) -> bool:
        return not (self.is_broken or self.problem)


def mask_limit(frame: Frame, mask: Mask, trace: str, unit: str) -> Limit:
    """The mask where the trace comes nearest to it. A flat level's mask has no ends, and stands for the span."""
    try:
        least = margin(frame, mask, trace=trace)
    except ValueError:
        return Limit("mask", unit, min(level for _, level in mask), problem=OUTSIDE_SPAN)
    level = float(mask_levels(mask, np.array([least.frequency]))[0])
    low, high = plotted_range(frame.settings, is_real=False)
    first = low if mask[0][0] <= -MAX_HERTZ else mask[0][0]
    last = high if mask[-1][0] >= MAX_HERTZ else mask[-1][0]
    is_under_mask = (frame.frequencies >= max(first, low)) & (frame.frequencies <= min(last, high))
    slack = bin_width(frame.settings)
    is_whole = low - slack <= first and last <= high + slack and measured_bins(frame)[is_under_mask].all()
    problem = None if is_whole else f"partly {OUTSIDE_SPAN}"
    return Limit("mask", unit, level, measured=level - least.db, frequency=least.frequency, problem=problem)


def spur_limit(purity: Purity, dbc: float) -> Limit:
    """The strongest spur, if there is one. A spur at the limit must have been in sight everywhere but on the skirt."""
    limit = Limit("max_spur", "dBc", dbc)
    carrier = purity.carrier
    if not carrier:
        return limit._replace(problem="no carrier")
    if purity.spurs:
        limit = limit._replace(measured=purity.spurs[0].dbc, frequency=purity.spurs[0].frequency)
    frequencies = purity.frequencies
    reach = np.ptp(frequencies) * max(_SKIRT_SHARE, _MIN_SKIRT_BINS / len(frequencies))  # Hz, of the skirt
    is_far = (frequencies < carrier.low - reach) | (frequencies > carrier.high + reach)
    if not is_far.any():
        return limit._replace(problem="the carrier fills the span")
    worst = np.flatnonzero(is_far)[purity.faintest[is_far].argmax()]
    if purity.faintest[worst] - carrier.level > dbc:
        place = hertz_text(float(f"{frequencies[worst]:.6g}"))
        return limit._replace(problem=f"in the noise at {place}")
    return limit


def adjacent_limit(center: float, spacing: float, lower: float | None, upper: float | None, dbc: float) -> Limit:
    """The stronger of a channel's two neighbours, in dBc. They are None if any of the three lies outside the span."""
    if lower is None or upper is None:
        return Limit("max_adjacent", "dBc", dbc, frequency=center, problem=OUTSIDE_SPAN)
    frequency = center + spacing if upper > lower else center - spacing
    return Limit("max_adjacent", "dBc", dbc, max(lower, upper), frequency)


def bandwidth_limit(low: float, high: float, bandwidth: float | None, hertz: float) -> Limit:
    """The occupied bandwidth from `low` to `high` Hz, which is None if that lies outside the span."""
    limit = Limit("max_bandwidth", "Hz", hertz, bandwidth)
    if bandwidth is None:
        return limit._replace(problem=OUTSIDE_SPAN)
    if bandwidth > _MAX_FILLED * (high - low):
        return limit._replace(problem="it fills the band that was searched")
    return limit
