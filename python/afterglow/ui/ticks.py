"""Where an axis has its ticks, and what they say."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..core.quantities import utc_datetime

_DAY = 86400  # seconds
_FREQUENCY_UNITS = ((1e9, "GHz"), (1e6, "MHz"), (1e3, "kHz"), (1.0, "Hz"))
_TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_CLOCK_STEPS = (10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400)  # seconds


class Tick(NamedTuple):
    value: float
    label: str


def round_steps(minimum: float) -> Iterator[float]:
    """1, 2 and 5 times the powers of ten, from `minimum` up."""
    for exponent in itertools.count(math.floor(math.log10(minimum))):
        yield from (step for digit in (1, 2, 5) if (step := float(f"{digit}e{exponent}")) >= minimum)


def signed(text: str) -> str:
    """With a real minus sign, which is as wide as a digit."""
    return text.replace("-", "\N{MINUS SIGN}")


def _ticks(low: float, high: float, step: float, size: float, unit: str) -> list[Tick]:
    decimals = max(0, math.ceil(-math.log10(step / size) - 1e-9))
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [Tick(n * step, signed(f"{n * step / size:.{decimals}f} {unit}")) for n in multiples]


def _unit(magnitude: float, units: tuple[tuple[float, str], ...]) -> tuple[float, str]:
    return next((unit for unit in units if magnitude >= unit[0]), units[-1])


def hertz(frequency: float, resolution: float) -> str:
    """With the digits that tell it from a frequency `resolution` Hz away."""
    size, unit = _unit(abs(frequency), _FREQUENCY_UNITS[1:])
    decimals = min(12, max(0, math.ceil(-math.log10(resolution / size))))
    return signed(f"{round(frequency / size, decimals) + 0.0:.{decimals}f} {unit}")


def frequency_ticks(low: float, high: float, pixels: float, room_for: Callable[[str], float]) -> list[Tick]:
    """As many round frequencies as have room, each with the digits that tell it from its neighbours."""
    if high - low < 1e-14 * abs(high):  # beyond what a float can tell apart
        return []
    steps = round_steps((high - low) / 12)
    while True:
        step = next(steps)
        # Radio people count in MHz well beyond a gigahertz.
        units = _FREQUENCY_UNITS if step >= 1e8 else _FREQUENCY_UNITS[1:]
        ticks = _ticks(low, high, step, *_unit(max(abs(low), abs(high)), units))
        if len(ticks) < 2 or max(room_for(tick.label) for tick in ticks) <= pixels * step / (high - low):
            return ticks


def age_ticks(span: float, max_count: int) -> list[Tick]:
    """Seconds from `-span` to 0, which is now."""
    return _ticks(-span, 0, next(round_steps(span / max(1, max_count))), *_unit(span, _TIME_UNITS))


def time_ticks(now: float, span: float, max_count: int) -> list[Tick]:
    """Like `age_ticks`, but at round times since the start, and labelled with those."""
    step = next(round_steps(span / max(1, max_count)))
    if now >= 600 and step >= 0.1:
        step = next((each for each in _CLOCK_STEPS if each >= step), step) if step > 5 else step
        times = _ticks(max(0, now - span), now, step, 1, "")
        return [Tick(tick.value - now, clock_text(tick.value, int(step < 1))) for tick in times]
    times = _ticks(max(0, now - span), now, step, *_unit(max(now, span), _TIME_UNITS))
    return [Tick(tick.value - now, tick.label) for tick in times]


def utc_ticks(origin: float, now: float, span: float, max_count: int) -> list[Tick]:
    """Like `time_ticks`, but by the clock, which read the Unix time `origin` at time 0."""
    step = next(round_steps(least := span / max(1, max_count)))
    if step > 5:
        step = next((each for each in _CLOCK_STEPS if each >= least), math.ceil(step / _DAY) * _DAY)
    midnight, digits = origin // _DAY * _DAY, max(0, math.ceil(-math.log10(step) - 1e-9))
    now += origin - midnight  # a Unix time would round to the microsecond
    ticks = []
    for tick in _ticks(now - span, now, step, 1, ""):
        whole, part = divmod(round(tick.value * 10**digits), 10**digits)
        if moment := utc_datetime(midnight + whole):
            pattern = "%H:%M:%S" if step < 60 else "%H:%M" if whole % _DAY else "%Y-%m-%d"
            ticks.append(Tick(tick.value - now, f"{moment:{pattern}}" + f".{part:0{digits}d}" * bool(digits)))
    return ticks


def clock_text(seconds: float, digits: int) -> str:
    """As seconds under a minute, and else as a clock shows it."""
    minutes, rest = divmod(round(seconds, digits), 60)
    if not minutes:
        return f"{rest:.{digits}f} s"
    hours = f"{minutes // 60:.0f}:{minutes % 60:02.0f}" if minutes >= 60 else f"{minutes:.0f}"
    return f"{hours}:{rest:0{2 + digits + bool(digits)}.{digits}f}"


def level_ticks(bottom: float, top: float, divisions: int, max_count: int) -> list[Tick]:
    """One per division. Where there is room for only `max_count` labels, some are empty."""
    every = next((n for n in (1, 2, 5) if divisions / n <= max_count), divisions)
    levels = (top - (top - bottom) * n / divisions for n in range(divisions + 1))
    return [Tick(level, "" if n % every else signed(f"{round(level, 2) + 0.0:g}")) for n, level in enumerate(levels)]
