"""An emitter's period and duty, from the times of its emissions and the times that were watched."""

from typing import NamedTuple

import numpy as np

from ...core.coverage import seconds_visited, seconds_watched

_JITTER = 0.05  # of the period, by which a regular start may be off
_MAX_JITTER = 0.15  # the same, where the window is too long to time starts better
_MAX_MISSED = 2  # bursts in a row
_MIN_ON_TIME = 0.6  # of the starts, which the next must follow after one period
_MIN_IN_STEP = 0.75  # of the starts, which one must follow after a whole number of periods
_MIN_WATCHED = 0.9  # of a pause, for it to count as one


class Sighting(NamedTuple):
    """An emitter in one run."""

    starts: np.ndarray  # seconds, ascending
    stops: np.ndarray
    visits: np.ndarray  # the rows of the run's coverage that hold the emitter; none if that is not known


def period_of(sightings: list[Sighting]) -> float | None:
    """The mean seconds from one start to the next, if the starts are regular but for a few missed or extra ones."""
    sightings = [each for each in sightings if len(each.starts) > 1]
    if not sightings:
        return None
    paused = [_before_pauses(each) for each in sightings]
    intervals = np.concatenate([np.diff(each.starts)[before] for each, before in zip(sightings, paused, strict=True)])
    if len(intervals) < 2:
        return None

    median = float(np.sort(intervals)[(len(intervals) - 1) // 2])
    window = max(each.visits[:, 5].max(initial=0) for each in sightings)
    tolerance = min(max(_JITTER * median, window / 2), _MAX_JITTER * median)
    # Starts are timed in whole hops, so the median may be a hop off where the mean is not.
    guess = float(intervals[abs(intervals - median) <= 1.5 * tolerance].mean())

    def delays(periods: int) -> np.ndarray:
        """The seconds from each start to the one that lies nearest to so many periods later."""
        pairs = zip(sightings, paused, strict=True)
        return np.concatenate([_delays(each.starts, before, periods * guess) for each, before in pairs])

    is_on_time = abs(delays(1) - guess) <= tolerance
    is_in_step = is_on_time.copy()
    for periods in range(2, _MAX_MISSED + 2):
        is_in_step |= abs(delays(periods) - periods * guess) <= tolerance
    if guess <= 0 or is_on_time.mean() < _MIN_ON_TIME or is_in_step.mean() < _MIN_IN_STEP:
        return None
    return float(delays(1)[is_on_time].mean())


def duty_of(sightings: list[Sighting], period: float | None) -> float | None:
    """The share of the watched time that the emitter is on. Where that time is not known, only a period tells it."""
    if all(len(each.visits) for each in sightings if len(each.starts)):
        on = sum(seconds_visited(each.visits, each.starts, each.stops).sum() for each in sightings)
        watched = sum(each.visits[:, 4].sum() for each in sightings)
    elif period:
        trains = [each for each in sightings if len(each.starts)]
        on = sum((each.stops - each.starts)[:-1].sum() for each in trains)
        watched = sum(each.starts[-1] - each.starts[0] for each in trains)
    else:
        return None
    return float(min(1, on / watched)) if watched > 0 else None


def _before_pauses(sighting: Sighting) -> np.ndarray:
    """The numbers of the emissions after which the emitter was seen to be off, up to the next one.

    A carrier that a sweep or a retune cuts into pieces has none, so the pace of the receiver is not taken for its own.
    """
    starts, stops, visits = sighting
    if not len(visits):
        return np.arange(len(starts) - 1)
    pauses = starts[1:] - stops[:-1]
    watched = seconds_watched(visits, stops[:-1], starts[1:])
    return np.flatnonzero((watched >= _MIN_WATCHED * pauses) & (pauses > visits[:, 5].min() / 2))


def _delays(starts: np.ndarray, chosen: np.ndarray, wanted: float) -> np.ndarray:
    """The seconds from each chosen start to the start that lies nearest to `wanted` seconds after it."""
    borders = (starts[:-1] + starts[1:]) / 2
    return np.asarray(starts[borders.searchsorted(starts[chosen] + wanted)] - starts[chosen])
