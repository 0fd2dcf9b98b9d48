"""A band's power against time, from the waterfall's rows, and the timing of the bursts in it."""

import math
from typing import NamedTuple

import numpy as np

from ..analysis import choice
from ..core.conversion import FLAT
from ..core.geometry import FLOOR
from ..core.rows import Rows, power_of
from ..core.settings import Settings

_MIN_SWING = 10.0  # dB between on and off, for there to be bursts
_DEVIATIONS = 4.0  # of the level while off, likewise; narrow-band noise swings widely by itself
_OFF_PERCENTILE = 5  # of all levels; the lowest may be a dropout
_ON_PERCENTILE = 90  # of those that are on, of which the rows at a burst's edges are lower
_THRESHOLD = 1 / 2  # of the way from off to on, in dB
_OTHER_THRESHOLD = 1 / 3  # which must give the same timing
_TOLERANCE_ROWS = 1.25  # each edge is known to half a row, and noise adds to that
_EXCESS_BY_MEAN = 0.75  # of a row, by which rows of means make a burst look longer
_WIDENING = 0.75  # of a window, by which it widens a burst at most; a longer weak part belongs to the burst
_SINGLE_ROW = 1.5  # rows; a shorter pause is one row long
_MAX_GAP = 1e-3  # of a row; a longer one breaks the series
_DECIMATED_SPAN = 0.75  # of the sample rate; a decimated band has at most half of it
_EDGE = 6.0  # dB under a burst's own level: half its amplitude
_PAUSE_RATIO = 3.0  # by which the pauses between bursts outlast those within one
_MAX_PAUSE = 1 / 8  # of a burst, within it
_MAJORITY = 0.8  # of the lengths or periods, which must agree


class Series(NamedTuple):
    """A band's power in each row."""

    starts: np.ndarray  # seconds
    ends: np.ndarray
    levels: np.ndarray  # dBFS


class Bursts(NamedTuple):
    """The timing that the bursts in a series share."""

    length: float  # seconds
    period: float | None  # None unless they are regular
    tolerance: float  # seconds, of both
    resolved: bool  # if not, they last at most `length`


class _Pulses(NamedTuple):
    """The runs of rows that are on. Each array has a value per run."""

    firsts: np.ndarray  # rows
    lasts: np.ndarray
    stretches: np.ndarray  # the number of its stretch of unbroken signal
    before: np.ndarray  # seconds of pause, which the two ends of a stretch cut short
    after: np.ndarray


def reaches_skirt(group: Rows, low: float, high: float, settings: Settings) -> bool:
    """Whether these rows are of a decimated band of the stream, and are not flat from `low` to `high` Hz."""
    header = group.header
    is_decimated = not choice.is_swept(settings) and header.span < _DECIMATED_SPAN * settings.sample_rate
    reach = (FLAT + 1 / header.fft_size) * header.span / 2
    return is_decimated and (low < header.center - reach or high > header.center + reach)


def band_series(group: Rows, low: float, high: float, as_shown: bool = False) -> np.ndarray:
    """A band's mean power in each row, of shape (3, rows) as in `Series`. It is empty if the rows lack the band.

    With `as_shown`, rows that the waterfall shows by their peak count by that, so that short bursts stand out.
    """
    header = group.header
    first = (low - header.low) / header.column_width
    end = (high - header.low) / header.column_width
    if first < -1e-6 or end > header.columns + 1:
        return np.empty((3, 0))
    inside = np.arange(max(0, math.floor(first)), min(header.columns, math.ceil(end)))
    shares = np.minimum(inside + 1, end) - np.maximum(inside, first)
    # Where bins share a column by peak, a tone lies in fewer columns.
    noise_columns = max(1.0, header.noise_bins * header.columns / header.fft_size)
    codes = group.shown if as_shown else group.mean
    power = np.einsum("rc,c->r", power_of(codes[:, inside]), shares) / noise_columns
    return np.array([group.starts, group.stops, 10 * np.log10(np.maximum(power, 10 ** (FLOOR / 10)))])


def time_bursts(series: Series, window: float, hop: float, detector: str) -> Bursts | None:
    """The timing, if most of the whole bursts agree on one. `window` and `hop` are a spectrum's, in seconds."""
    swing = _quiet_and_loud(series.levels)
    if not swing:
        return None
    quiet, loud = swing
    row = float((series.ends - series.starts).max())
    tolerance = max(window, _TOLERANCE_ROWS * row)
    # A row that is partly filled counts as on: by peak always, and by mean unless very little is.
    excess = max(0.0, row - hop) * (1.0 if detector == "peak" else _EXCESS_BY_MEAN)

    def timing(share: float) -> tuple[float | None, float | None]:
        is_on = series.levels > quiet + share * (loud - quiet)
        rises, lengths, stretches = _whole_bursts(series, is_on, window, row)
        periods = np.diff(rises)[np.diff(stretches) == 0]
        return _agreed(lengths - excess, tolerance), _agreed(periods, tolerance) if len(periods) > 1 else None

    length, period = timing(_THRESHOLD)
    other_length, other_period = timing(_OTHER_THRESHOLD)
    if length is None or other_length is None or abs(length - other_length) > tolerance / 2:
        return None
    resolved = length > tolerance
    periods_agree = period and other_period and abs(period - other_period) <= tolerance / 2
    # With little overlap, short bursts can fall between two windows, and those that show would set the period.
    may_miss_some = not resolved and hop >= window / 2
    if may_miss_some or not periods_agree:
        period = None
    return Bursts(length if resolved else max(length, 0) + tolerance, period, tolerance, resolved)


def _quiet_and_loud(levels: np.ndarray) -> tuple[float, float] | None:
    """The levels while off and while on, if they are far enough apart for there to be bursts."""
    if len(levels) < 3:
        return None
    is_on = levels > (levels.max() + np.percentile(levels, _OFF_PERCENTILE)) / 2
    if not is_on.any():
        return None
    on = levels[is_on]
    off = levels[~is_on]
    quiet = float(np.median(off))
    loud = float(np.percentile(on, _ON_PERCENTILE))
    if np.median(on) - quiet < _MIN_SWING or loud - quiet < _DEVIATIONS * off.std():
        return None
    return quiet, loud


def _agreed(values: np.ndarray, tolerance: float) -> float | None:
    """The mean of the values near the median, if most are."""
    if not len(values):
        return None
    near = values[abs(values - np.sort(values)[len(values) // 2]) <= tolerance * 1.001]
    return float(near.mean()) if len(near) >= _MAJORITY * len(values) else None


def _pulses(series: Series, is_on: np.ndarray, row: float) -> _Pulses:
    starts, ends, _ = series
    breaks = np.flatnonzero(starts[1:] - ends[:-1] > _MAX_GAP * row) + 1
    stretch_of_row = np.searchsorted(breaks, np.arange(len(is_on)), "right")
    goes_on = is_on[:-1] & is_on[1:] & (np.diff(stretch_of_row) == 0)
    firsts = np.flatnonzero(is_on & ~np.append(False, goes_on))
    lasts = np.flatnonzero(is_on & ~np.append(goes_on, False))
    stretches = stretch_of_row[firsts]
    rises = starts[firsts]
    falls = ends[lasts]

    before = rises - starts[np.append(0, breaks)][stretches]
    after = ends[np.append(breaks, 0) - 1][stretches] - falls
    has_next = np.diff(stretches) == 0
    pauses = (rises[1:] - falls[:-1])[has_next]
    before[1:][has_next] = pauses
    after[:-1][has_next] = pauses
    return _Pulses(firsts, lasts, stretches, before, after)


def _whole_bursts(series: Series, is_on: np.ndarray, window: float, row: float) -> np.ndarray:
    """Shape (3, bursts): each one's start and length in seconds, and the number of its stretch of unbroken signal."""
    starts, ends, levels = series
    pulses = _pulses(series, is_on, row)
    has_next = np.diff(pulses.stretches) == 0
    keyed = _longest_keyed_pause(pulses, pulses.before[1:][has_next], row)
    opening = np.flatnonzero(np.append(True, ~has_next) | (pulses.before > keyed))  # the pulses that open a burst
    closing = np.append(opening[1:], len(pulses.firsts)) - 1

    # Pauses of a single row come and go as the rows slide over them, so the bursts between those are not real.
    clear = max(2 * keyed, _SINGLE_ROW * row)
    is_whole = (pulses.before[opening] > clear) & (pulses.after[closing] > clear)
    between = pulses.before[opening[1:]][has_next[opening[1:] - 1]]
    if (between <= clear).sum() > (1 - _MAJORITY) * len(between):
        return np.empty((3, 0))

    bursts = []
    for first_pulse, last_pulse in zip(opening[is_whole], closing[is_whole], strict=True):
        first = pulses.firsts[first_pulse]
        last = pulses.lasts[last_pulse]
        own = levels[first : last + 1]
        strong = first + np.flatnonzero(own >= np.sort(own)[len(own) // 2] - _EDGE)
        length = max(ends[strong[-1]] - starts[strong[0]], ends[last] - starts[first] - _WIDENING * window)
        if not is_on[first : last + 1].all() and keyed - row > _MAX_PAUSE * length:
            length = math.nan  # this may as well be a few bursts that came close together
        bursts.append((starts[strong[0]], length, pulses.stretches[first_pulse]))
    return np.reshape(bursts, (-1, 3)).T


def _longest_keyed_pause(pulses: _Pulses, pauses: np.ndarray, row: float) -> float:
    """The longest pause that lies within a burst, as those of on-off keying do; 0 if none does."""
    if not len(pauses):
        return 0.0
    pauses = np.sort(pauses)
    ratios = pauses[1:] / (pauses[:-1] + row)
    if len(ratios) and ratios.max() >= _PAUSE_RATIO:  # they fall into short and long ones
        return float(pauses[ratios.argmax()])
    is_alone = min(pulses.before[0], pulses.after[-1]) > _PAUSE_RATIO * (pauses[-1] + row)
    is_plain_train = np.ptp(pauses) <= _SINGLE_ROW * row <= pauses[0]
    return float(pauses[-1]) if is_alone and not is_plain_train else 0.0
