"""Reads a real waveform, such as a signal's frequency or amplitude, as symbols of two or four levels.

At the true clock the values in the middle of the symbols gather at the levels: the eye is open. Pulse shaping moves
each value by a share of its neighbours', so that share is fitted and taken out first.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .arithmetic import smoothed, two_levels, values_at
from .clock import MIN_SYMBOLS, Clock, carries_data, clocks_in, is_symbol_clock, strongest_clocks

_SHORTEST_PERIOD = 2.6  # samples: no keying is much faster than its band is wide
_SCALES = (2, 6, 18, 54, 162)  # samples over which a step of the waveform is measured
_CLOCKS = 8  # that are tried
_MAX_SYMBOLS = 1500
_AVERAGED = 0.7  # of a symbol
_ROUNDS = 3  # of deciding and fitting

# By the number of levels: the least opening. A waveform with no levels gets up to 2.1, and 1.8 with four.
_MIN_OPENING = {2: 2.6, 4: 2.2}
_CHANCE = {2: 5.0, 4: 9.0}  # over the root of the count of symbols: what a few of them may add to that by chance
_MIN_LEVEL_SHARE = 0.06  # of the symbols, at each level
_MIN_SINGLE_SHARE = 0.12  # of the runs, that are one symbol long; random data has half
_MAX_SPILL = 0.45  # of a symbol, into each neighbour; GMSK with a BT of 0.25 has 0.35
_ALIGNMENT_CHANCE = 1.0  # over the root of the count of crossings: what a few of them may add to their alignment


class Eye(NamedTuple):
    """A waveform, read at one clock. Levels are in the waveform's unit, and times in samples."""

    levels: int  # how many
    period: float
    ticks: np.ndarray  # the middle of each symbol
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
        level = np.pad(smoothed(waveform, scale), scale // 2, mode="edge")
        step = max(1, scale // 3)
        rises = level[scale::step] - level[:-scale:step]
        clocks += clocks_in(rises**2, max(_SHORTEST_PERIOD, 1.3 * scale), 8 * scale, step)
    return strongest_clocks(clocks, len(waveform), _CLOCKS)


def open_eyes(waveform: np.ndarray, clocks: list[Clock], levels: int, min_alignment: float) -> Iterator[Eye]:
    """The eyes of that many levels that are open, in the order of their clocks.

    Two levels are there at any clock that is fast enough, so they must also change on the edges of the symbols. Their
    alignment is 1 if they always do, and 0 if they change at any time.
    """
    for clock in clocks:
        level = smoothed(waveform, _AVERAGED * clock.period)
        eye = _read(level, clock, levels)
        if eye and _is_open(eye) and (levels > 2 or _keeps_to_clock(level, eye, min_alignment)):
            yield eye


def _read(waveform: np.ndarray, clock: Clock, levels: int) -> Eye | None:
    ticks = clock.beats(len(waveform), delay=0.5)
    surplus = max(0, len(ticks) - _MAX_SYMBOLS)
    ticks = ticks[surplus // 2 :][:_MAX_SYMBOLS]
    if len(ticks) < MIN_SYMBOLS:
        return None
    values = values_at(waveform, ticks)
    if levels == 2:
        halves = two_levels(values)
        center = halves.middle
        swing = (halves.high - halves.low) / 2
    else:
        lowest, highest = np.percentile(values, [8, 92])
        center = (lowest + highest) / 2
        swing = (highest - lowest) / 2
    if not swing > 0:
        return None

    drift = np.linspace(-1, 1, len(values))
    scaled = (values - center) / swing
    for _ in range(_ROUNDS):
        symbols = _nearest_levels(scaled, levels)
        padded = np.pad(symbols, 1)
        terms = np.column_stack([symbols, padded[:-2], padded[2:], np.ones(len(values)), drift])
        weights = np.linalg.solve(terms.T @ terms + 1e-6 * np.eye(5), terms.T @ values)
        own, earlier, later, center, _ = weights
        if not own > 0:
            return None
        scaled = symbols + (values - terms @ weights) / own

    # The mean distance, scaled to match a standard deviation, is moved less by a few clicks or by the burst's edges.
    distances = np.sqrt(np.pi / 2) * np.abs(scaled - symbols)[1:-1]
    is_upper = symbols[1:-1] > 0
    scatter = max(distances[half].sum() / max(1, half.sum()) for half in (is_upper, ~is_upper))
    opening = 1 / (levels - 1) / max(scatter, 1e-3)
    spill = max(abs(earlier), abs(later)) / own
    return Eye(levels, clock.period, ticks, symbols, center, own + earlier + later, opening, spill, values)


def _nearest_levels(values: np.ndarray, levels: int) -> np.ndarray:
    """For each value, the nearest of that many even levels from -1 to 1."""
    steps = np.clip(np.rint((values + 1) / 2 * (levels - 1)), 0, levels - 1)
    return np.asarray(2 * steps / (levels - 1) - 1)


def _is_open(eye: Eye) -> bool:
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


def _keeps_to_clock(waveform: np.ndarray, eye: Eye, min_alignment: float) -> bool:
    """Whether the waveform's crossings of the centre keep to the edges of the symbols."""
    part = waveform[int(eye.ticks[0]) : int(eye.ticks[-1])] - eye.center
    before = np.flatnonzero((part[:-1] < 0) != (part[1:] < 0))
    if not len(before):
        return False
    times = before + part[before] / (part[before] - part[before + 1]) - eye.ticks[0] % 1
    alignment = -np.mean(np.cos(2 * np.pi * times / eye.period))
    return bool(alignment > min_alignment + _ALIGNMENT_CHANCE / np.sqrt(len(times)))
