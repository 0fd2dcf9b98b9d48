"""Tells a receiver's passband from the signals that never pause, in one spectrum.

Levels are natural logarithms of power, one for each group of bins.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SMOOTHING = 5  # groups

_DB = math.log(10) / 10
_MAX_BEND = 10 * _DB  # over the band, by which the floor may climb away from its overall slope
_HUMP_FOOT = 1 * _DB
_MIN_HUMP = 3 * _DB  # of a signal with edges
_MIN_EDGE = 2 * _DB  # over five groups
_HIGH_HUMP = 8 * _DB  # of a signal with none
_MIN_SPIKE = 0.3 * _DB
_MAX_ROLL_OFF = 25 * _DB  # deeper down there is only what leaks from the rest of the band
_MAX_SEARCHED_ROLL_OFF = 12 * _DB  # deeper down, splatter that the passband's noise hides would seem to be a signal
_MIN_STOPBAND = 45 * _DB  # under the passband; a signal off the air is seldom so far over the noise, and so flat
_MAX_RIPPLE = 6 * _DB  # of most of a passband
_MIN_PASSBAND = 8  # groups
_MAX_ASYMMETRY = 2  # groups


class Passband(NamedTuple):
    """The levels of the noise."""

    floor: np.ndarray
    measured: np.ndarray  # what signals are measured against: never too low on a steep edge
    searched: np.ndarray  # what they must stand out from: less deep where the floor rolls off


def passband_under(levels: np.ndarray, deviation: float, earlier: np.ndarray | None) -> Passband:
    """Returns the floor under a spectrum whose levels have that standard deviation.

    Under a wide signal it is no lower than the `earlier` floor, which may have been seen before the signal began.
    """
    envelope = _envelope(levels, deviation)
    is_hump = _is_hump(levels, envelope, deviation)
    opened = _sliding(_sliding(levels, SMOOTHING).min(axis=1), SMOOTHING).max(axis=1)
    is_signal = is_hump | (levels > opened + _MIN_SPIKE + 4 * deviation)
    if is_signal.all():
        return Passband(envelope, envelope, envelope)

    # Under a signal the floor is drawn from both its sides, so these are smoothed first.
    places = np.arange(len(levels))
    floor = np.interp(places, places[~is_signal], levels[~is_signal])
    smooth = np.log(np.exp(_sliding(floor, SMOOTHING) - floor[:, None]).mean(axis=1)) + floor
    smooth = np.interp(places, places[~is_signal], smooth[~is_signal])
    smooth = np.where(is_hump, np.maximum(smooth, envelope - _HUMP_FOOT), smooth)
    if earlier is not None and is_hump.any():
        lift = np.median((levels - earlier)[~is_signal])
        smooth = np.where(is_hump, np.maximum(smooth, np.minimum(earlier + lift, levels)), smooth)

    # On a steep edge, a floor that is a little too high does less harm than one too low.
    around = _sliding(np.where(is_signal, smooth, floor), 3)
    is_steep = abs(around[:, 2] - around[:, 0]) > _HUMP_FOOT + 6 * deviation
    safe = np.where(is_steep, np.maximum(smooth, around.max(axis=1)), smooth)
    safe[[0, -1]] = safe[[0, -1]].max()  # the two ends of the band are neighbours
    return Passband(
        floor=np.where(is_steep, around[:, 1], smooth),
        measured=np.maximum(safe, envelope - _MAX_ROLL_OFF),
        searched=np.maximum(safe, envelope - _MAX_SEARCHED_ROLL_OFF),
    )


def stopband_of(levels: np.ndarray) -> int:
    """Returns how many groups at each end of the band a channel filter has emptied.

    Its passband is flat, lies evenly about the centre, and stands far over the rest.
    """
    smooth = np.median(_sliding(levels, SMOOTHING), axis=1)
    bottom = np.quantile(smooth, 0.1)
    raised = np.flatnonzero(smooth > bottom + _MIN_STOPBAND - 1.5 * _MAX_RIPPLE)
    last = len(levels) - 1
    if len(raised) < _MIN_PASSBAND or abs(raised[0] - (last - raised[-1])) > _MAX_ASYMMETRY:
        return 0
    lower, top, upper = np.quantile(smooth[raised[0] : raised[-1] + 1], [0.25, 0.5, 0.75])
    if top - bottom < _MIN_STOPBAND or upper - lower > _MAX_RIPPLE:
        return 0
    passed = np.flatnonzero(smooth > lower - _MAX_RIPPLE / 2)
    return int(max(passed[0], last - passed[-1]))


def _sliding(values: np.ndarray, width: int) -> np.ndarray:
    """Returns the `width` values around each, with the ends mirrored."""
    reach = width // 2
    padded = np.concatenate([values[reach:0:-1], values, values[-2 : -reach - 2 : -1]])
    return sliding_window_view(padded, width)


def _is_hump(levels: np.ndarray, envelope: np.ndarray, deviation: float) -> np.ndarray:
    """Whether each group is in a wide signal. A low rise with a gentle side is the passband's own shape."""
    is_raised = levels > envelope + _HUMP_FOOT + 2 * deviation
    rises = np.cumsum(~is_raised)  # a number for each stretch of raised groups

    def has_any(is_chosen: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(rises, is_raised & is_chosen)[rises] > 0)

    around = _sliding(levels, 5)
    steps = around[:, -1] - around[:, 0]
    has_edges = has_any(steps > _MIN_EDGE) & has_any(steps < -_MIN_EDGE)
    is_clear = has_any(levels > envelope + _MIN_HUMP + 4 * deviation)
    return np.asarray(is_raised & is_clear & (has_edges | has_any(levels > envelope + _HIGH_HUMP)))


def _envelope(levels: np.ndarray, deviation: float) -> np.ndarray:
    """Returns the highest curve under the passband that bends no more than a floor does."""
    count = len(levels)
    places = np.arange(count)
    edge = count // 8  # groups, in which a receiver's filter always rolls off
    reach = max(1, count // 16)
    bend = _MAX_BEND / count  # per group
    low = np.sort(_sliding(levels, 2 * reach + 1))[:, reach // 2]  # neither a notch nor a carrier moves it

    slopes = (low[reach:] - low[:-reach])[edge : -edge or None] / reach
    gentle = np.sort(slopes[abs(slopes) <= 4 * bend])
    trend = places * (gentle[len(gentle) // 2] if len(gentle) else 0.0)
    low = low - trend

    below, above = (
        edge + _roll_off(side[edge : count // 2 + reach], reach, bend * reach + deviation) for side in (low, low[::-1])
    )
    low[: min(below, count // 2)] = np.inf
    low[max(count - above, count // 2 + 1) :] = np.inf
    rising = np.minimum.accumulate(low - bend * places) + bend * places
    falling = np.minimum.accumulate((low + bend * places)[::-1])[::-1] - bend * places
    return np.asarray(np.minimum(rising, falling) + trend)


def _roll_off(inwards: np.ndarray, reach: int, flat: float) -> int:
    """Returns how far the levels climb from the band's edge, until they level out or a signal makes them steeper."""
    rises = inwards[reach:] - inwards[:-reach]
    return int(np.append((rises <= flat) | (rises > np.minimum.accumulate(rises) + _MIN_HUMP), True).argmax())
