"""The values that a radio allows for one of its settings."""

from collections.abc import Iterable
from typing import Any

from ..core.quantities import hertz_text

Ranges = list[tuple[float, float]]  # each from its least to its most, which are the same for a single value

_MAX_LISTED = 6  # ranges in a refusal; a B200 has hundreds of rates


def ranges_of(soapy_ranges: Iterable[Any]) -> Ranges:
    return sorted((each.minimum(), each.maximum()) for each in soapy_ranges)


def nearest(value: float, ranges: Ranges) -> float:
    """The allowed value that is nearest. With no ranges, any is allowed."""
    within = (min(max(low, value), high) for low, high in ranges)
    return min(within, key=lambda other: abs(other - value), default=value)


def check(name: str, value: float, ranges: Ranges, unit: str) -> None:
    """Refuses a value that is out of range, which the driver might take without a word."""
    if nearest(value, ranges) != value:
        raise ValueError(f"this radio's {name} must be {_allowed(value, ranges, unit)}, not {hertz_text(value, unit)}")


def _allowed(value: float, ranges: Ranges, unit: str) -> str:
    if len(ranges) <= _MAX_LISTED:
        return ", ".join(" to ".join(hertz_text(end, unit) for end in dict.fromkeys(pair)) for pair in ranges)
    below = [high for _, high in ranges if high < value]
    above = [low for low, _ in ranges if low > value]
    lowest = hertz_text(ranges[0][0], unit)
    highest = hertz_text(ranges[-1][1], unit)
    neighbours = " or ".join(hertz_text(each, unit) for each in below[-1:] + above[:1])
    return f"one of {len(ranges)} from {lowest} to {highest}" + (f", such as {neighbours}" if neighbours else "")
