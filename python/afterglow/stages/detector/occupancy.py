"""The share of the watched time for which a channel is in use. It comes from emissions, never from rows."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...core.coverage import seconds_visited, seconds_watched, visits_to
from ...core.emission import Emission, table_of
from .emitters import runs_of

_MIN_WATCHED = 1e-6  # of an interval; less is left over from rounding


def occupancy(emissions: Iterable[Emission], channels: Sequence[tuple[float, float]], edges: ArrayLike) -> np.ndarray:
    """The share of the watched time for which an emission overlaps each channel, between each two `edges`.

    A channel is (low, high) in Hz, and the edges are seconds. The shape is (len(edges) - 1, len(channels)). A share is
    NaN where the channel was not watched. For emissions that do not know what was watched, all the time counts.
    """
    times = _checked_edges(edges)
    bands = _checked_channels(channels)
    emissions = list(emissions)
    table = table_of(emissions)
    runs, coverages = runs_of(emissions)
    busy = np.zeros((len(times) - 1, len(bands)))
    watched = np.zeros_like(busy)
    for run in np.unique(runs) if emissions else [0]:  # run 0 has no coverage, so all its time counts
        starts, stops, lows, highs = table[runs == run, :4].T
        for column, (low, high) in enumerate(bands):
            visits = channel_visits(coverages[run], (low + high) / 2, high - low)
            overlaps = (lows < high) & (highs > low)
            busy[:, column] += busy_seconds(starts[overlaps], stops[overlaps], visits, times)
            watched[:, column] += watched_seconds(visits, times)
    return shares_of(busy, watched, times)


def channel_visits(coverage: np.ndarray, frequency: float, width: float) -> np.ndarray | None:
    """The rows of a coverage in which a channel was watched, or None if it is not known what was."""
    return visits_to(coverage, frequency, width) if len(coverage) else None


def busy_seconds(starts: np.ndarray, stops: np.ndarray, visits: np.ndarray | None, edges: np.ndarray) -> np.ndarray:
    """The watched seconds between each two edges in which at least one of these emissions is on."""
    if not len(starts):
        return np.zeros(len(edges) - 1)
    order = np.argsort(starts, kind="stable")
    stops = np.maximum.accumulate(stops[order])
    starts = np.maximum(starts[order], np.append(-np.inf, stops[:-1]))  # so that no second counts twice

    def seconds_from(firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
        return lasts - firsts if visits is None else seconds_visited(visits, firsts, lasts)

    # The busy time up to an edge is that of all the emissions before the one that began last, and a part of that one.
    latest = np.maximum(0, starts.searchsorted(edges, "right") - 1)
    before_each = np.append(0, np.cumsum(seconds_from(starts, stops)))
    of_latest = seconds_from(starts[latest], edges.clip(starts[latest], stops[latest]))
    return np.diff(before_each[latest] + of_latest)


def watched_seconds(visits: np.ndarray | None, edges: np.ndarray) -> np.ndarray:
    """The seconds between each two edges in which a channel was watched."""
    return np.diff(edges) if visits is None else seconds_watched(visits, edges[:-1], edges[1:])


def shares_of(busy: np.ndarray, watched: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Busy over watched seconds, and NaN where none were watched. Each has the shape (intervals, channels)."""
    is_watched = watched > _MIN_WATCHED * np.diff(edges)[:, np.newaxis]
    return np.asarray(np.divide(busy, watched, out=np.full(busy.shape, np.nan), where=is_watched).clip(0, 1))


def _checked_edges(edges: ArrayLike) -> np.ndarray:
    times = np.asarray(edges, float)
    if not (times.ndim == 1 and len(times) >= 2 and np.isfinite(times).all() and (np.diff(times) > 0).all()):
        raise ValueError("edges must be two or more finite times in seconds, each later than the one before")
    return times


def _checked_channels(channels: Sequence[tuple[float, float]]) -> np.ndarray:
    bands = np.array(list(channels), float)
    if not len(bands):
        return np.empty((0, 2))
    if not (bands.shape[1:] == (2,) and np.isfinite(bands).all() and (bands[:, 0] < bands[:, 1]).all()):
        raise ValueError("channels must be a list of (low, high) in Hz, each with its low under its high")
    return bands
