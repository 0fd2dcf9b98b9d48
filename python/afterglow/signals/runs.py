"""Reads a waveform that jumps between two flat levels as runs, whether or not they share a clock.

Remote controls key their pulses with widths that are no multiples of each other, and a teleprinter pauses between
characters. The rate of such a code is that of its shortest element.
"""

from typing import NamedTuple

import numpy as np

from .arithmetic import Levels, smoothed, two_levels

_SCALES = (1, 5, 13, 31, 81)  # samples over which the waveform is averaged: the least that leaves clean runs is used
_MIN_RUNS = 12
_HYSTERESIS = 0.15  # of the distance between the levels, to either side of their middle
_MIN_FLATNESS = 3.6  # half of that distance, over the scatter about the levels. A sine has 2.1
_MAX_SLOPE_SHARE = 0.5  # of the shortest element, that a jump may take
_MIN_ELEMENT = 5.0  # samples: the dip at a reversal of phase is shorter
_ALIKE = 1.35  # runs within this factor of each other are of one length
_MIN_ALIKE_SHARE = 0.08  # of the runs at a level, for a length to count
_MAX_STRAY_SHARE = 0.06  # of the runs, that may be shorter than the shortest element
_MAX_ELEMENT_SCATTER = 0.12  # of its length
_MAX_ELEMENT_ERROR = 0.06  # of its length, by which a common clock may differ from it
_MAX_CLOCK_ERROR = 0.12  # of a period: the root mean square by which edges may miss a common clock


class Runs(NamedTuple):
    """A waveform of two levels. Times are in samples."""

    levels: Levels
    edges: np.ndarray  # the time of each jump
    is_high: np.ndarray  # for each sample
    element: float  # the length of the shortest element
    ticks: np.ndarray | None  # the middle of each element, if all edges keep to one clock

    @property
    def extent(self) -> slice:
        return slice(int(self.edges[0]), int(self.edges[-1]) + 1)


def runs_in(waveform: np.ndarray, slope: float = 0.0) -> Runs | None:
    """The runs of a waveform, or None unless it has two flat levels and a shortest element.

    `slope` is the samples that a jump may take, which do not count against flatness.
    """
    for scale in _SCALES:
        if scale * _MIN_RUNS >= len(waveform):
            break
        smoothed_slope = slope + scale if slope else 0  # averaging makes a jump longer
        runs = _runs_at(smoothed(waveform, scale), scale, smoothed_slope)
        if runs:
            return runs
    return None


def _runs_at(waveform: np.ndarray, scale: int, slope: float) -> Runs | None:
    """The runs of a waveform that has been averaged over `scale` samples."""
    rough = _sliced(waveform, two_levels(waveform), scale)
    levels = _flat_levels(waveform, rough, slope) if rough else None
    if levels is None:
        return None
    # Unlike the means of the two classes, those levels are not drawn together by the slopes.
    runs = _sliced(waveform, levels, scale)
    clock = _common_clock(runs.edges, runs.element) if runs else None
    if runs is None or clock is None:
        return runs
    period, first_edge = clock
    return runs._replace(element=period, ticks=np.arange(first_edge + period / 2, runs.edges[-1], period))


def _sliced(waveform: np.ndarray, levels: Levels, scale: int) -> Runs | None:
    """The runs at these levels, or None if they have no shortest element. Near the middle the level is held."""
    is_clear = np.abs(waveform - levels.middle) > _HYSTERESIS * (levels.high - levels.low)
    last_clear = np.maximum.accumulate(np.where(is_clear, np.arange(len(waveform)), 0))
    is_high = waveform[last_clear] > levels.middle
    jumps = np.flatnonzero(is_high[1:] != is_high[:-1])
    if len(jumps) <= _MIN_RUNS:
        return None
    edges = _crossings_before(waveform - levels.middle, jumps)
    element = _shortest_element(np.diff(edges))
    if element is None or element < max(_MIN_ELEMENT, 1.5 * scale):
        return None
    return Runs(levels, edges, is_high, element, None)


def _flat_levels(waveform: np.ndarray, runs: Runs, slope: float) -> Levels | None:
    """The two levels, or None unless the waveform keeps close to them."""
    lengths = np.diff(runs.edges)
    is_regular = all(np.std(each) < _MAX_ELEMENT_SCATTER * np.mean(each) for each in (lengths[::2], lengths[1::2]))
    # The slopes are left out, unless the runs are as regular as a sine's, whose tops are flat enough by themselves.
    slope_length = 0 if is_regular else min(slope, _MAX_SLOPE_SHARE * runs.element)
    high_share = smoothed(runs.is_high[runs.extent].astype(np.float32), slope_length)
    lows = waveform[runs.extent][high_share < 1e-3]
    highs = waveform[runs.extent][high_share > 1 - 1e-3]
    if not (len(lows) and len(highs)):
        return None
    low, low_scatter = _level_of(lows)
    high, high_scatter = _level_of(highs)
    flatness = (high - low) / 2 / max(low_scatter, high_scatter, 1e-9)
    return Levels(low, high) if flatness > _MIN_FLATNESS else None


def _level_of(values: np.ndarray) -> tuple[float, float]:
    """The median, and the mean distance from it, scaled to match a standard deviation."""
    some = values[:: 1 + len(values) // 2048]
    median = float(np.median(some))
    return median, float(np.sqrt(np.pi / 2) * np.mean(np.abs(some - median)))


def _crossings_before(waveform: np.ndarray, jumps: np.ndarray) -> np.ndarray:
    """The time at which the waveform last crossed 0 before each jump was clear."""
    crossings = np.flatnonzero((waveform[:-1] > 0) != (waveform[1:] > 0))
    before = crossings[np.maximum(np.searchsorted(crossings, jumps, side="right") - 1, 0)]
    return np.asarray(before + waveform[before] / (waveform[before] - waveform[before + 1]), float)


def _shortest_element(lengths: np.ndarray) -> float | None:
    """The shortest length that many runs share, or None if they share none. The runs alternate between the levels."""
    groups = [group for group in map(_shortest_group, (lengths[::2], lengths[1::2])) if len(group)]
    if not groups:
        return None
    shortest = min(groups, key=np.median)
    element = float(np.median(shortest))
    if np.std(shortest) > _MAX_ELEMENT_SCATTER * element:
        return None
    if np.mean(lengths < element / _ALIKE) > _MAX_STRAY_SHARE:
        return None
    # A slow rise or fall lengthens one level's runs by as much as it shortens the other's.
    other = max(float(np.median(group)) for group in groups)
    return (element + other) / 2 if other < 1.5 * element else element


def _shortest_group(lengths: np.ndarray) -> np.ndarray:
    """The shortest lengths that are alike and not rare."""
    ordered = np.sort(lengths)
    # For each length, how many are from that long to `_ALIKE` times as long.
    alike = np.searchsorted(ordered, _ALIKE * ordered) - np.arange(len(ordered))
    is_common = alike >= max(3, _MIN_ALIKE_SHARE * len(ordered))
    if not is_common.any():
        return ordered[:0]
    first = is_common.argmax()
    typical = np.median(ordered[first : first + alike[first]])
    return np.asarray(ordered[(ordered > typical / _ALIKE) & (ordered < typical * _ALIKE)])


def _common_clock(edges: np.ndarray, element: float) -> tuple[float, float] | None:
    """The period and the first edge of a clock that all edges keep to, if there is one with about that period."""
    lengths = np.diff(edges)
    period = element
    for longest in (3, 8):  # elements: the short runs give the period well enough to count those of longer ones
        counts = np.rint(lengths / period)
        is_short = (counts >= 1) & (counts <= longest)
        period = lengths[is_short].sum() / counts[is_short].sum()
    beats = np.concatenate([[0], np.cumsum(np.rint(lengths / period))])
    period, first_edge = np.polyfit(beats, edges, 1)
    error = np.std(edges - period * beats)
    # Some clock fits any two or three lengths, so with no more than those it must be the shortest element's.
    is_likely = len(np.unique(np.diff(beats))) > 3 or abs(period - element) < _MAX_ELEMENT_ERROR * element
    return (float(period), float(first_edge)) if is_likely and error < _MAX_CLOCK_ERROR * period else None
