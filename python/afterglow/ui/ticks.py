"""Where an axis has its ticks, and what they say."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..core.quantities import utc_datetime


class Tick(NamedTuple):
    """A mark on an axis."""

    value: float  # in Hz, dB or seconds; on a time axis 0 is the newest moment, and earlier ones are negative
    label: str


class _Unit(NamedTuple):
    size: float
    name: str


_GIGAHERTZ = _Unit(1e9, "GHz")
_FREQUENCY_UNITS = _Unit(1e6, "MHz"), _Unit(1e3, "kHz"), _Unit(1.0, "Hz")
_TIME_UNITS = _Unit(1.0, "s"), _Unit(1e-3, "ms"), _Unit(1e-6, "µs"), _Unit(1e-9, "ns")

_ROUNDING = 1e-9  # by which a float may miss the whole number that it stands for
_MIN_RELATIVE_SPAN = 1e-14  # of the frequency; a float cannot tell the ticks of a narrower span apart
_MAX_DECIMALS = 12  # of a frequency, likewise
_MAX_FREQUENCY_TICKS = 12
_MIN_GIGAHERTZ_STEP = 1e8  # Hz; radio people count in MHz well beyond a gigahertz

# Seconds.
_DAY = 86400
_MAX_DECIMAL_STEP = 5  # longer steps are those of a clock
_CLOCK_STEPS = (10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, _DAY)
_MIN_CLOCK_TIME = 600  # from ten minutes on, a time since the start reads better as a clock shows it
_MIN_CLOCK_STEP = 0.1  # unless that would need more than one decimal


def signed(text: str) -> str:
    """The text with real minus signs, which are as wide as a digit."""
    return text.replace("-", "\N{MINUS SIGN}")


def hertz(frequency: float, resolution: float) -> str:
    """A frequency as text, with the digits that tell it from one that is `resolution` Hz away."""
    unit = _unit_for(abs(frequency), _FREQUENCY_UNITS)
    decimals = min(_MAX_DECIMALS, max(0, math.ceil(-math.log10(resolution / unit.size))))
    return signed(f"{_round(frequency / unit.size, decimals):.{decimals}f} {unit.name}")


def clock_text(seconds: float, digits: int) -> str:
    """A time as text with so many decimals: like 5.0 s under a minute, and else like 1:05.0 or 2:01:05.0."""
    minutes, rest = divmod(round(seconds, digits), 60)
    if not minutes:
        return f"{rest:.{digits}f} s"
    width = len("00.") + digits if digits else len("00")
    rest_text = f"{rest:0{width}.{digits}f}"
    if minutes < 60:
        return f"{minutes:.0f}:{rest_text}"
    hours, minutes = divmod(minutes, 60)
    return f"{hours:.0f}:{minutes:02.0f}:{rest_text}"


def frequency_ticks(low: float, high: float, pixels: float, room_for: Callable[[str], float]) -> list[Tick]:
    """Ticks at as many round frequencies as fit an axis so many pixels long. `room_for` gives a label's pixels."""
    span = high - low
    if span < _MIN_RELATIVE_SPAN * abs(high):
        return []
    steps = round_steps(span / _MAX_FREQUENCY_TICKS)
    while True:
        step = next(steps)
        units = (_GIGAHERTZ, *_FREQUENCY_UNITS) if step >= _MIN_GIGAHERTZ_STEP else _FREQUENCY_UNITS
        ticks = _ticks(low, high, step, _unit_for(max(abs(low), abs(high)), units))
        if len(ticks) < 2 or max(room_for(tick.label) for tick in ticks) <= pixels * step / span:
            return ticks


def level_ticks(bottom: float, top: float, divisions: int, max_count: int) -> list[Tick]:
    """A tick per division, from the top down. Where there is room for only `max_count` labels, some are empty."""
    labelled_every = next((every for every in (1, 2, 5) if divisions / every <= max_count), divisions)
    ticks = []
    for division in range(divisions + 1):
        level = top - (top - bottom) * division / divisions
        is_labelled = division % labelled_every == 0
        ticks.append(Tick(level, signed(f"{_round(level, 2):g}") if is_labelled else ""))
    return ticks


def age_ticks(span: float, max_count: int) -> list[Tick]:
    """Ticks at round ages, from `-span` seconds to 0, which is now."""
    step = next(round_steps(span / max(1, max_count)))
    return _ticks(-span, 0, step, _unit_for(span, _TIME_UNITS))


def time_ticks(now: float, span: float, max_count: int) -> list[Tick]:
    """Ticks at round times since the start, in the `span` seconds up to `now`."""
    step = next(round_steps(span / max(1, max_count)))
    start = max(0, now - span)
    if now < _MIN_CLOCK_TIME or step < _MIN_CLOCK_STEP:
        ticks = _ticks(start, now, step, _unit_for(max(now, span), _TIME_UNITS))
        return [Tick(tick.value - now, tick.label) for tick in ticks]
    if step > _MAX_DECIMAL_STEP:
        step = _clock_step(step) or step
    digits = 1 if step < 1 else 0
    return [Tick(time - now, clock_text(time, digits)) for time in _multiples(start, now, step)]


def utc_ticks(origin: float, now: float, span: float, max_count: int) -> list[Tick]:
    """Ticks at round times of day, in the `span` seconds up to `now`. `origin` is the Unix time at time 0."""
    min_step = span / max(1, max_count)
    step = next(round_steps(min_step))
    if step > _MAX_DECIMAL_STEP:
        step = _clock_step(min_step) or math.ceil(step / _DAY) * _DAY
    # Times count from midnight, since a Unix time would round to the microsecond.
    midnight = origin // _DAY * _DAY
    end = now + (origin - midnight)
    ticks = [Tick(time - end, _utc_label(midnight, time, step)) for time in _multiples(end - span, end, step)]
    return [tick for tick in ticks if tick.label]


def _utc_label(midnight: float, time: float, step: float) -> str:
    """The label of a tick `time` seconds after the Unix time `midnight`. Empty if no calendar has that day."""
    digits = _decimals_for(step)
    seconds, fraction = divmod(round(time * 10**digits), 10**digits)
    moment = utc_datetime(midnight + seconds)
    if not moment:
        return ""
    if digits:
        return f"{moment:%H:%M:%S}.{fraction:0{digits}d}"
    if step < 60:
        return f"{moment:%H:%M:%S}"
    return f"{moment:%H:%M}" if seconds % _DAY else f"{moment:%Y-%m-%d}"


def _round(value: float, decimals: int) -> float:
    """Rounds, but never to -0.0, which would print with its sign."""
    return round(value, decimals) + 0.0


def round_steps(minimum: float) -> Iterator[float]:
    """The numbers 1, 2 and 5 times a power of ten, from `minimum` up."""
    for exponent in itertools.count(math.floor(math.log10(minimum))):
        for digit in (1, 2, 5):
            step = float(f"{digit}e{exponent}")  # the nearest float, which a product may not be
            if step >= minimum:
                yield step


def _clock_step(minimum: float) -> int | None:
    """The shortest of a clock's steps from `minimum` seconds up. None beyond a day."""
    return next((step for step in _CLOCK_STEPS if step >= minimum), None)


def _unit_for(magnitude: float, units: Sequence[_Unit]) -> _Unit:
    """The largest unit that a number has at least one of, or else the smallest. `units` begin with the largest."""
    return next((unit for unit in units if magnitude >= unit.size), units[-1])


def _decimals_for(step: float) -> int:
    """The decimals that tell the multiples of a round step apart."""
    return max(0, math.ceil(-math.log10(step) - _ROUNDING))


def _multiples(low: float, high: float, step: float) -> list[float]:
    """The multiples of `step` from `low` to `high`, both included."""
    first = math.ceil(low / step - _ROUNDING)
    last = math.floor(high / step + _ROUNDING)
    return [number * step for number in range(first, last + 1)]


def _ticks(low: float, high: float, step: float, unit: _Unit) -> list[Tick]:
    decimals = _decimals_for(step / unit.size)
    values = _multiples(low, high, step)
    return [Tick(value, signed(f"{value / unit.size:.{decimals}f} {unit.name}")) for value in values]
