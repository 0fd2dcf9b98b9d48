"""A band's power against time, from the waterfall's rows, and the timing of the bursts in it."""

import math
from typing import NamedTuple

import numpy as np

from ..core.conversion import FLAT
from ..core.settings import Settings, band_edges
from ..core.waterfall import Rows

_MIN_SWING = 10.0  # dB between on and off, for there to be bursts
_DEVIATIONS = 4.0  # of the level while off, likewise; narrow-band noise swings widely by itself
_THRESHOLDS = 1 / 2, 1 / 3  # of the way from off to on, in dB; both must give the same timing
_EDGE = 6.0  # dB under a burst's own level: half its amplitude
_PAUSE_RATIO = 3.0  # by which the pauses between bursts outlast those within one
_MAX_PAUSE = 1 / 8  # of a burst, within it
_MAJORITY = 0.8  # of the lengths or periods, which must agree


class Series(NamedTuple):
    starts: np.ndarray  # seconds
    ends: np.ndarray
    levels: np.ndarray  # dBFS


class Bursts(NamedTuple):
    length: float  # seconds
    period: float | None  # None unless they are regular
    tolerance: float  # seconds, of both
    resolved: bool  # if not, they last at most `length`


def reaches_skirt(group: Rows, low: float, high: float, settings: Settings) -> bool:
    """Whether these rows are of a decimated band of the stream, and are not flat from `low` to `high` Hz."""
    is_decimated = not settings.sweep and group.span < 0.75 * settings.sample_rate
    reach = (FLAT + 1 / group.fft_size) * group.span / 2
    return is_decimated and (low < group.center - reach or high > group.center + reach)


def band_series(group: Rows, low: float, high: float) -> np.ndarray:
    """Shape (3, rows), as in `Series`. There are no rows where the group's band does not hold this one."""
    columns = group.levels.shape[1]
    start, _ = band_edges(group.center, group.span, group.fft_size)
    first, end = ((edge - start) / group.span * columns for edge in (low, high))
    if first < -1e-6 or end > columns + 1:
        return np.empty((3, 0))
    inside = np.arange(max(0, math.floor(first)), min(columns, math.ceil(end)))
    shares = np.minimum(inside + 1, end) - np.maximum(inside, first)
    # Where bins share a column by peak, a tone lies in fewer columns.
    power = 10 ** (group.levels[:, inside] / 10) @ shares / max(1.0, group.noise_bins * columns / group.fft_size)
    return np.array([group.times, np.append(group.times[1:], group.end), 10 * np.log10(np.maximum(power, 1e-20))])


def time_bursts(series: Series, window: float, hop: float, detector: str) -> Bursts | None:
    """None unless most of the whole bursts agree. `window` and `hop` are a spectrum's, in seconds."""
    levels = series.levels
    if len(levels) < 3:
        return None
    off = np.percentile(levels, 5)
    on = levels > (levels.max() + off) / 2
    if not on.any() or np.median(levels[on]) - np.median(levels[~on]) < _MIN_SWING:
        return None
    quiet, loud = np.median(levels[~on]), np.percentile(levels[on], 90)
    if loud - quiet < _DEVIATIONS * levels[~on].std():
        return None
    row = float((series.ends - series.starts).max())
    tolerance = max(window, 1.25 * row)
    # A row that is partly filled counts as on: by peak always, and by mean unless very little is.
    excess = max(0.0, row - hop) * (1.0 if detector == "peak" else 0.75)

    timings = []
    for share in _THRESHOLDS:
        rises, lengths, stretches = _whole_bursts(series, levels > quiet + share * (loud - quiet), window, row)
        periods = np.diff(rises)[np.diff(stretches) == 0]
        timings.append(
            (_agreed(lengths - excess, tolerance), _agreed(periods, tolerance) if len(periods) > 1 else None)
        )
    (length, period), (other_length, other_period) = timings
    if length is None or other_length is None or abs(length - other_length) > tolerance / 2:
        return None
    resolved = length > tolerance
    # With little overlap, short bursts can fall between two windows, and those that show would set the period.
    if not (period and other_period and abs(period - other_period) <= tolerance / 2 and (resolved or hop < window / 2)):
        period = None
    return Bursts(length if resolved else max(length, 0) + tolerance, period, tolerance, resolved)


def _agreed(values: np.ndarray, tolerance: float) -> float | None:
    """The mean of those near the median, if most are."""
    if not len(values):
        return None
    near = values[abs(values - np.sort(values)[len(values) // 2]) <= tolerance * 1.001]
    return float(near.mean()) if len(near) >= _MAJORITY * len(values) else None


def _whole_bursts(series: Series, on: np.ndarray, window: float, row: float) -> np.ndarray:
    """Shape (3, bursts): each one's start and length in seconds, and the number of its stretch of unbroken signal."""
    starts, ends, levels = series
    breaks = np.flatnonzero(starts[1:] - ends[:-1] > 1e-3 * row) + 1
    stretch_of = np.searchsorted(breaks, np.arange(len(on)), "right")
    # Pulses are runs of rows that are on. The pauses at the two ends of a stretch are cut short.
    joined = on[:-1] & on[1:] & (np.diff(stretch_of) == 0)
    firsts, lasts = np.flatnonzero(on & ~np.append(False, joined)), np.flatnonzero(on & ~np.append(joined, False))
    stretches, rises, falls = stretch_of[firsts], starts[firsts], ends[lasts]
    inner = np.diff(stretches) == 0
    before, after = rises - starts[np.append(0, breaks)][stretches], ends[np.append(breaks, 0) - 1][stretches] - falls
    before[1:][inner] = after[:-1][inner] = pauses = (rises[1:] - falls[:-1])[inner]

    # On-off keying: pauses that are far shorter than the rest lie within a burst.
    bridged = _short_pause(pauses, row)
    if not bridged and len(pauses) and min(before[0], after[-1]) > _PAUSE_RATIO * (pauses.max() + row):
        bridged = pauses.max() * (np.ptp(pauses) > row * 1.5 or pauses.min() < row * 1.5)  # alone, and no plain train
    opens = np.flatnonzero(np.append(True, ~inner) | (before > bridged))
    closes = np.append(opens[1:], len(firsts)) - 1
    # Pauses of a single row come and go as the rows slide over them, so the bursts between those are not real.
    clear = max(2 * bridged, 1.5 * row)
    whole = (before[opens] > clear) & (after[closes] > clear)
    between = before[opens[1:]][inner[opens[1:] - 1]]
    if (between <= clear).sum() > (1 - _MAJORITY) * len(between):
        return np.empty((3, 0))

    bursts = []
    for first, last in zip(firsts[opens[whole]], lasts[closes[whole]], strict=True):
        own = levels[first : last + 1]
        strong = first + np.flatnonzero(own >= np.sort(own)[len(own) // 2] - _EDGE)
        # A window widens a burst by at most its own length, so a longer weak part belongs to it.
        length = max(ends[strong[-1]] - starts[strong[0]], ends[last] - starts[first] - 0.75 * window)
        if not on[first : last + 1].all() and bridged - row > _MAX_PAUSE * length:
            length = math.nan  # this may as well be a few bursts that came close together
        bursts.append((starts[strong[0]], length, stretch_of[first]))
    return np.reshape(bursts, (-1, 3)).T


def _short_pause(pauses: np.ndarray, row: float) -> float:
    """The longest of the short pauses, if they fall into short and long ones; else 0."""
    pauses = np.sort(pauses)
    ratios = pauses[1:] / (pauses[:-1] + row)
    return float(pauses[ratios.argmax()]) if len(ratios) and ratios.max() >= _PAUSE_RATIO else 0.0
