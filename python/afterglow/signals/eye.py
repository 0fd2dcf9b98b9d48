"""Reads a real waveform, such as a signal's frequency or amplitude, as symbols of two or four levels.

At the true clock the values in the middle of the symbols gather at the levels: the eye is open. Pulse shaping moves
each value by a share of its neighbours', so that share is fitted and taken out first.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .arithmetic import central, smoothed, two_levels, values_at
from .clock import MIN_SYMBOLS, Clock, carries_data, clocks_in, is_symbol_clock, strongest_clocks, without_preamble

_SHORTEST_PERIOD = 2.6  # samples: no keying is much faster than its band is wide
_SCALES = (2, 6, 18, 54, 162)  # samples over which a step of the waveform is measured
_STRENGTH_PER_SYMBOL = 0.008  # of a clock's line, at least
_CLOCKS = 8  # that are tried
_MAX_SYMBOLS = 1000
_CROSSING_AVERAGED = 0.4  # of a symbol, to find its edges
_ROUNDS = 3  # of deciding and fitting

# By the number of levels: the least opening. A waveform with no levels gets up to 2.1, and 1.8 with four.
_MIN_OPENING = {2: 2.6, 4: 2.2}
_SHUT = {2: 1.9, 4: 1.5}  # no further round of fitting opens so narrow an eye
_CHANCE = {2: 5.0, 4: 9.0}  # over the root of the count of symbols: what a few of them may add to that by chance
_MIN_LEVEL_SHARE = 0.06  # of the symbols, at each level
_MIN_SINGLE_SHARE = 0.12  # of the runs, that are one symbol long; random data has half
_MAX_SPILL = 0.5  # of a symbol, into each neighbour; GMSK with a BT of 0.25 has 0.35
_ALIGNMENT_CHANCE = 1.0  # over the root of the count of crossings: what a few of them may add to their alignment

# What an eye of four levels must have, unless it is wide open.
_WIDE_OPEN = 5.0  # no slope is read so exactly
_MIN_FOUR_LEVEL_STRENGTH = 5.0  # of the clock's line
_MAX_NEIGHBOUR_LIKENESS = 0.5  # the correlation of successive values


class Eye(NamedTuple):
    """A waveform, read at one clock. Levels are in the waveform's unit, and times in samples."""

    levels: int  # how many
    period: float
    ticks: np.ndarray  # the middle of each symbol
    data: slice  # of the ticks: those that were read, which leaves out a preamble
    symbols: np.ndarray  # from -1 to 1
    center: float  # the middle of the levels
    swing: float  # from there to the outermost level, in a long run of it
    opening: float  # half of the distance between levels, over the scatter about them
    spill: float  # of a symbol into a neighbour
    values: np.ndarray  # at the ticks


def clocks_of(waveform: np.ndarray) -> list[Clock]:
    """The likeliest clocks of the waveform's steps. Their beats are the edges of the symbols."""
    clocks = []
    for scale in _SCALES:
        if scale * MIN_SYMBOLS > len(waveform):
            break
        # The square of the waveform's rise over `scale` samples peaks at the edges of the symbols.
        level = np.pad(smoothed(waveform, scale), scale // 2, mode="edge")
        step = max(1, scale // 3)
        rises = level[scale::step] - level[:-scale:step]
        clocks += clocks_in(rises**2, shortest=max(_SHORTEST_PERIOD, 1.3 * scale), longest=8 * scale, step=step)
    # A true clock's line grows with the count of symbols, and one of noise does not.
    likely = [clock for clock in clocks if clock.strength * clock.period > _STRENGTH_PER_SYMBOL * len(waveform)]
    return strongest_clocks(likely, len(waveform), _CLOCKS)


def open_eyes(waveform: np.ndarray, clocks: list[Clock], levels: int, min_alignment: float) -> Iterator[Eye]:
    """The eyes of that many levels that are open, in the order of their clocks.

    Two levels are there at any clock that is fast enough, so they must also change on the edges of the symbols. Their
    alignment is 1 if they always do, and 0 if they change at any time.
    """
    sums = np.cumsum(waveform, dtype=float)
    for clock in clocks:
        eye = _read(sums, clock, levels)
        if not (eye and _is_open(eye)):
            continue
        is_at_true_clock = alignment_of(waveform, eye) > min_alignment if levels == 2 else _has_four_levels(eye, clock)
        if is_at_true_clock:
            yield eye


def _read(sums: np.ndarray, clock: Clock, levels: int) -> Eye | None:
    """The eye of the waveform that has these running sums, or None if it has too few symbols or is plainly shut."""
    ticks = central(clock.beats(len(sums), delay=0.5), _MAX_SYMBOLS)
    if len(ticks) < MIN_SYMBOLS:
        return None
    edges = np.append(ticks, ticks[-1] + clock.period) - clock.period / 2
    values = np.diff(values_at(sums, edges - 0.5)) / clock.period  # the mean of each symbol
    data = without_preamble(values)
    values = values[data]
    center, swing = _rough_levels(values, levels)
    if not swing > 0:
        return None

    # Each value is taken as its own symbol, a share of its neighbours, the centre, and a drift of that.
    terms = np.zeros((5, len(values)))
    terms[3] = 1
    terms[4] = np.linspace(-1, 1, len(values))
    scaled = (values - center) / swing
    for _ in range(_ROUNDS):
        symbols = _nearest_levels(scaled, levels)
        terms[0] = symbols
        terms[1, 1:] = symbols[:-1]
        terms[2, :-1] = symbols[1:]
        # Least squares, with a little added so that the matrix is never singular.
        weights = np.linalg.solve(terms @ terms.T + 1e-6 * np.eye(len(terms)), terms @ values)
        own, earlier, later, center, _ = weights
        if not own > 0:
            return None
        scaled = symbols + (values - weights @ terms) / own  # rid of the neighbours and the drift
        half_distance = 1 / (levels - 1)
        opening = half_distance / _scatter(scaled[1:-1], symbols[1:-1])  # the first and the last lack a neighbour
        if opening < _SHUT[levels]:
            return None
    spill = max(abs(earlier), abs(later)) / own
    swing = own + earlier + later
    return Eye(levels, clock.period, ticks, data, symbols, center, swing, opening, spill, values)


def _rough_levels(values: np.ndarray, levels: int) -> tuple[float, float]:
    """The centre of the values, and the distance from there to the outermost level."""
    if levels == 2:
        low, high = two_levels(values)
    else:
        ordered = np.sort(values)
        low = ordered[len(values) // 12]
        high = ordered[-1 - len(values) // 12]
    return (low + high) / 2, (high - low) / 2


def _scatter(values: np.ndarray, symbols: np.ndarray) -> float:
    """The scatter of the values about their symbols, in the upper or the lower half, whichever has more.

    It is the mean distance, scaled to match a standard deviation. A few clicks move that less.
    """
    distances = np.abs(values - symbols)
    is_upper = symbols > 0
    means = [distances @ half / max(1, np.count_nonzero(half)) for half in (is_upper, ~is_upper)]
    return float(np.sqrt(np.pi / 2) * max(*means, 1e-3))


def _nearest_levels(values: np.ndarray, levels: int) -> np.ndarray:
    """For each value, the nearest of that many even levels from -1 to 1."""
    steps = np.clip(np.rint((values + 1) / 2 * (levels - 1)), 0, levels - 1)
    return np.asarray(2 * steps / (levels - 1) - 1)


def _is_open(eye: Eye) -> bool:
    """Whether the levels are well apart, all of them are used, and the symbols change as data does."""
    count = len(eye.symbols)
    if eye.opening < _MIN_OPENING[eye.levels] + _CHANCE[eye.levels] / np.sqrt(count) or eye.spill > _MAX_SPILL:
        return False
    _, uses = np.unique(eye.symbols, return_counts=True)
    if len(uses) < eye.levels or uses.min() < _MIN_LEVEL_SHARE * count:
        return False
    run_lengths = np.diff(np.flatnonzero(np.diff(eye.symbols)))
    if np.count_nonzero(run_lengths == 1) < max(3, _MIN_SINGLE_SHARE * len(run_lengths)):
        return False
    return carries_data(eye.values) and is_symbol_clock(eye.symbols)


def _has_four_levels(eye: Eye, clock: Clock) -> bool:
    """Whether an eye's inner levels are symbols. A slower waveform that is read on its slopes has them too."""
    if eye.opening > _WIDE_OPEN:
        return True
    values = eye.values - eye.values.mean()
    neighbour_likeness = values[1:] @ values[:-1] / (values @ values)
    return bool(clock.strength > _MIN_FOUR_LEVEL_STRENGTH and neighbour_likeness < _MAX_NEIGHBOUR_LIKENESS)


def alignment_of(waveform: np.ndarray, eye: Eye) -> float:
    """How well the waveform's crossings of the centre keep to the edges of the symbols, less what chance may add."""
    first, last = eye.ticks[eye.data][[0, -1]]
    part = smoothed(waveform[int(first) : int(last)], _CROSSING_AVERAGED * eye.period) - eye.center
    before = np.flatnonzero((part[:-1] < 0) != (part[1:] < 0))
    if not len(before):
        return 0.0
    # Times count from the middle of a symbol, so the cosine is -1 at the edges.
    times = before + part[before] / (part[before] - part[before + 1]) - first % 1
    alignment = -np.mean(np.cos(2 * np.pi * times / eye.period))
    return float(alignment - _ALIGNMENT_CHANCE / np.sqrt(len(times)))
