"""Tables, ranges and groups: the means to work on all of an interval's signals at once, with no loop over them."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

_Table = TypeVar("_Table", bound="Table")
_FAR = 2**62


class Spans:
    """Ranges of lines or of bins, none empty. An array of values for them has those of each range in turn."""

    def __init__(self, starts: np.ndarray, stops: np.ndarray) -> None:
        self.starts = starts
        self.stops = stops
        self.counts = stops - starts
        self.offsets = self.counts.cumsum() - self.counts  # of each range's first value

    @functools.cached_property
    def places(self) -> np.ndarray:
        """The line or the bin of each value."""
        return np.asarray(np.arange(self.counts.sum()) + self.each(self.starts - self.offsets))

    @functools.cached_property
    def owners(self) -> np.ndarray:
        """The range of each value."""
        return self.each(np.arange(len(self.starts)))

    def each(self, per_range: np.ndarray) -> np.ndarray:
        """Repeats a number of each range for all of its values."""
        return per_range.repeat(self.counts)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.offsets, dtype=float)

    def max(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.offsets)

    def first(self, is_chosen: np.ndarray) -> np.ndarray:
        """Returns the place of each range's first chosen value. Each must have one."""
        return np.minimum.reduceat(np.where(is_chosen, self.places, _FAR), self.offsets)

    def last(self, is_chosen: np.ndarray) -> np.ndarray:
        return self.max(np.where(is_chosen, self.places, -_FAR))

    def holds(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Whether each value lies within these limits, of which each range has its own."""
        return (self.places >= self.each(starts)) & (self.places < self.each(stops))

    def index(self, ranges: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Returns the index of the value at each place of a range, or of the nearest that the range has."""
        return np.asarray(self.offsets[ranges] + limited(places - self.starts[ranges], 0, self.counts[ranges] - 1))

    def smoothed(self, values: np.ndarray, reaches: np.ndarray) -> np.ndarray:
        """Returns the mean of the values around each, as far to each side as its range's reach."""
        if not reaches.any():
            return values
        reach = self.each(reaches)
        index = np.arange(len(values))
        first = np.maximum(index - reach, self.each(self.offsets))
        end = np.minimum(index + reach + 1, self.each(self.offsets + self.counts))
        sums = np.concatenate([[0], values.cumsum(dtype=float)])
        return np.where(reach, (sums[end] - sums[first]) / (end - first), values)


@dataclasses.dataclass
class Curves:
    """A spectrum or a series for each row of a table. Each covers its own range."""

    spans: Spans
    values: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Curves":
        spans = self.spans
        picked = Spans(spans.offsets[rows], (spans.offsets + spans.counts)[rows])
        return Curves(Spans(spans.starts[rows], spans.stops[rows]), self.values[picked.places])

    def plus(self, other: "Curves") -> "Curves":
        """Returns these rows and then the other's."""
        starts = np.concatenate([self.spans.starts, other.spans.starts])
        stops = np.concatenate([self.spans.stops, other.spans.stops])
        return Curves(Spans(starts, stops), np.concatenate([self.values, other.values]))

    def summed(self, groups: "Groups") -> "Curves":
        """Returns the sum of each group's curves."""
        spans = Spans(groups.min(self.spans.starts), groups.max(self.spans.stops))
        targets = self.spans.places + self.spans.each((spans.offsets - spans.starts)[groups.labels])
        return Curves(spans, np.bincount(targets, self.values, spans.counts.sum()))


class Groups:
    """Rows that belong together. Groups are numbered from 0, and none is empty."""

    def __init__(self, labels: np.ndarray) -> None:
        self.labels = labels  # each row's group
        self.counts = np.bincount(labels)
        self._order = labels.argsort(kind="stable")
        self._offsets = self.counts.cumsum() - self.counts

    @classmethod
    def linked(cls, rows: int, firsts: np.ndarray, seconds: np.ndarray) -> "Groups":
        """Returns the groups that links between pairs of rows make: the connected components."""
        # scipy's connected_components takes ten times as long for the few rows that an interval usually has.
        roots = np.arange(rows)
        while len(firsts):
            roots[np.maximum(firsts, seconds)] = np.minimum(firsts, seconds)
            above = roots[roots]
            while (above != roots).any():
                roots = above
                above = roots[roots]
            is_apart = roots[firsts] != roots[seconds]
            firsts = roots[firsts[is_apart]]
            seconds = roots[seconds[is_apart]]
        return cls(((roots == np.arange(rows)).cumsum() - 1)[roots])

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.labels, values)

    def mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.asarray(self.sum(values * weights) / self.sum(weights))

    def min(self, values: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(values[self._order], self._offsets)

    def max(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values[self._order], self._offsets)

    def rows_of(self, group: int) -> np.ndarray:
        return self._order[self._offsets[group] :][: self.counts[group]]


class Table:
    """The base of dataclasses whose fields are columns: arrays of one length, or `Curves`."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self: _Table, rows: np.ndarray) -> _Table:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def plus(self: _Table, other: _Table) -> _Table:
        """Returns these rows and then the other's."""
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(_joined, columns))


def _joined(columns: Sequence[Any]) -> Any:
    first, second = columns
    return first.plus(second) if isinstance(first, Curves) else np.concatenate(columns)


def limited(values: np.ndarray, least: Any, most: Any) -> np.ndarray:
    """Returns what `values.clip` does. Before numpy 1.25 that takes five times as long for a short array."""
    return np.asarray(np.minimum(np.maximum(values, least), most))


def overlapping(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows of every two ranges that overlap, in both orders."""
    order = starts.argsort(kind="stable")
    after = np.arange(1, len(order) + 1)
    later = Spans(after, np.maximum(after, starts[order].searchsorted(stops[order])))
    firsts = later.each(order)
    seconds = order[later.places]
    return np.concatenate([firsts, seconds]), np.concatenate([seconds, firsts])


def count_overlapping(starts: np.ndarray, stops: np.ndarray) -> int:
    """Returns how many pairs of the ranges overlap, without listing them."""
    count = len(starts)
    return int(np.sort(starts).searchsorted(stops).sum()) - count * (count + 1) // 2


def best_of_each(keys: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Returns the index of the lowest cost for each distinct key."""
    order = np.lexsort((costs, keys))
    is_first = np.ones(len(order), bool)
    is_first[1:] = keys[order[1:]] != keys[order[:-1]]
    return np.asarray(order[is_first])
