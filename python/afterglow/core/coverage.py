"""Coverage: which frequencies the detector has watched, and when. An emitter's duty is a share of that time.

A coverage is a float64 table with a row per visit to a band. Its columns are COLUMNS.
"""

import math
import uuid
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Visit(NamedTuple):
    """A time for which one band was watched, or several such times that have been merged."""

    start: float  # seconds
    stop: float
    low: float  # Hz
    high: float
    seconds: float  # that were watched; they are taken to be spread evenly from `start` to `stop`
    window: float  # seconds per spectrum
    level_offset: float = 0.0  # dB


COLUMNS = Visit._fields
NO_COVERAGE = np.empty((0, len(COLUMNS)))

# The place of each of Visit's fields in a row.
_START, _STOP, _LOW, _HIGH, _SECONDS, _WINDOW, _LEVEL_OFFSET = range(len(COLUMNS))

_EXACT_ROWS = 1024  # the newest visits, which are never merged
_MERGED_ROWS = 2048  # into which older ones are merged, unless there are more bands than that
_MAX_BANDS = 16384  # beyond which those that have gone unvisited for longest are forgotten


def between(coverage: np.ndarray, start: float, stop: float) -> np.ndarray:
    """The part of a coverage from `start` to `stop` seconds."""
    starts = coverage[:, _START].clip(start, stop)
    stops = coverage[:, _STOP].clip(start, stop)
    is_inside = starts < stops
    starts = starts[is_inside]
    stops = stops[is_inside]
    part = coverage[is_inside]
    part[:, _SECONDS] *= (stops - starts) / (part[:, _STOP] - part[:, _START])
    part[:, _START] = starts
    part[:, _STOP] = stops
    return part


def merged(coverage: np.ndarray, max_rows: int) -> np.ndarray:
    """Merges a coverage into at most `max_rows`, or into one row per band if there are more bands than that.

    The time is cut into equal slices, and a band's visits that start in one slice merge. Each band keeps its seconds.
    A band counts as another one after each change of the level offset.
    """
    if len(coverage) <= max_rows:
        return coverage
    starts = coverage[:, _START]
    offset_changes = np.append(0, np.cumsum(np.diff(coverage[:, _LEVEL_OFFSET]) != 0))  # before each row
    band_keys = np.column_stack([coverage[:, [_LOW, _HIGH, _WINDOW]], offset_changes])
    bands, band_of_row = np.unique(band_keys, axis=0, return_inverse=True)
    slices = max(1, max_rows // len(bands))
    slice_of_row = np.linspace(starts.min(), starts.max(), slices + 1)[1:-1].searchsorted(starts)
    keys = band_of_row.ravel() * slices + slice_of_row
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    rows = coverage[order]
    result = rows[firsts]
    result[:, _START] = np.minimum.reduceat(rows[:, _START], firsts)
    result[:, _STOP] = np.maximum.reduceat(rows[:, _STOP], firsts)
    result[:, _SECONDS] = np.add.reduceat(rows[:, _SECONDS], firsts)
    return np.asarray(result[np.argsort(result[:, _STOP], kind="stable")])


def visits_to(coverage: np.ndarray, frequency: float, bandwidth: float) -> np.ndarray:
    """The rows whose band holds a signal's centre. If none does, those whose band holds a part of the signal."""
    lows = coverage[:, _LOW]
    highs = coverage[:, _HIGH]
    is_wanted = (lows <= frequency) & (frequency < highs)
    if not is_wanted.any():
        is_wanted = (lows < frequency + bandwidth / 2) & (frequency - bandwidth / 2 < highs)
    return np.asarray(coverage[is_wanted & (coverage[:, _START] < coverage[:, _STOP])])


def level_offsets(coverage: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The level offset, in dB, that held just before each of these seconds. All are NaN if nothing was watched."""
    if not len(coverage):
        return np.full(len(times), np.nan)
    by_start = coverage[np.argsort(coverage[:, _START], kind="stable")]
    rows = by_start[:, _START].searchsorted(times) - 1
    return np.asarray(by_start[rows.clip(0), _LEVEL_OFFSET])


def seconds_watched(visits: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The seconds that were watched from each start to its stop."""
    shares = visits[:, _SECONDS] / (visits[:, _STOP] - visits[:, _START])
    return _integrals(visits, shares, starts, stops)


def seconds_visited(visits: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The seconds from each start to its stop that lie within a visit.

    Unlike `seconds_watched`, it counts them in full. That suits times in which a signal was seen, and so was watched.
    A visit with no watched seconds adds nothing to the divisor of a share, so it must add nothing here either.
    """
    weights = (visits[:, _SECONDS] > 0).astype(float)
    return np.asarray(np.minimum(_integrals(visits, weights, starts, stops), stops - starts))


def _integrals(visits: np.ndarray, weights: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Returns, from each start to its stop, the integral over time of the weights of the rows that hold that time."""
    if not len(visits):
        return np.zeros(len(starts))
    edges = np.concatenate([visits[:, _START], visits[:, _STOP]])
    order = np.argsort(edges, kind="stable")
    edges = edges[order]
    slopes = np.concatenate([weights, -weights])[order].cumsum()
    totals = np.append(0, np.cumsum(slopes[:-1] * np.diff(edges)))
    return np.asarray(np.interp(stops, edges, totals) - np.interp(starts, edges, totals))


@dataclass(eq=False)
class Span:
    """The time for which one list of emissions accounts: they are all that was found from `start` to `stop`."""

    log: "CoverageLog"
    start: float  # seconds
    stop: float


class CoverageLog:
    """The coverage of one run, in at most 2 MB. One thread adds to it, and any may read `table`."""

    def __init__(self) -> None:
        self.run = uuid.uuid4().int  # the same in every pickled copy, so that copies are known to be of one run
        self._visits: tuple[np.ndarray, Visit | None] = NO_COVERAGE, None  # those that are over, and the present one
        self._merge_at = _MERGED_ROWS + 2 * _EXACT_ROWS  # rows
        self._span: Span | None = None  # the last one

    @property
    def table(self) -> np.ndarray:
        earlier, present = self._visits
        if present is None or present.stop - present.start < present.window * 0.999:  # too short for a spectrum
            return earlier
        return np.concatenate([earlier, [present]])

    @table.setter
    def table(self, coverage: np.ndarray) -> None:
        self._visits = coverage, None

    @property
    def end(self) -> float:
        """The time in seconds at which the latest visit stops, or -inf if there is none."""
        return float(self.table[:, _STOP].max(initial=-math.inf))

    def add(self, visit: Visit) -> None:
        """Adds a visit. One to the same band that starts where the present one stops is joined to that."""
        earlier, present = self._visits
        if present and _continues(present, visit):
            self._visits = earlier, present._replace(stop=visit.stop, seconds=present.seconds + visit.seconds)
            return
        earlier = self.table
        if len(earlier) >= self._merge_at:
            older = merged(earlier[:-_EXACT_ROWS], _MERGED_ROWS)[-_MAX_BANDS:]
            earlier = np.concatenate([older, earlier[-_EXACT_ROWS:]])
            self._merge_at = max(len(older), _MERGED_ROWS) + 2 * _EXACT_ROWS
        self._visits = earlier, visit

    def discount(self, seconds: float) -> None:
        """Takes seconds that turned out to be invalid from the present visit."""
        earlier, present = self._visits
        if present:
            self._visits = earlier, present._replace(seconds=present.seconds - seconds)

    @property
    def next_start(self) -> float:
        """The time in seconds at which the next span will start, which is where the last one stops."""
        return self._span.stop if self._span else -math.inf

    def next_span(self) -> Span:
        """Returns the span of a list of emissions that is handed out now."""
        self._span = Span(self, self.next_start, self.end)
        return self._span

    def extend_span(self) -> None:
        """Extends the last span to now. Call it when no emission was found, since an empty list carries no span."""
        if self._span:
            self._span.stop = self.end


def _continues(earlier: Visit, later: Visit) -> bool:
    is_same_band = (earlier.low, earlier.high, earlier.window) == (later.low, later.high, later.window)
    is_alike = is_same_band and earlier.level_offset == later.level_offset
    return is_alike and math.isclose(earlier.stop, later.start, rel_tol=1e-15, abs_tol=1e-6 * later.window)
