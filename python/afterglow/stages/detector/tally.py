"""Groups any number of emissions into emitters, a batch at a time, in bounded memory."""

import math
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ...core.emission import NO_EMISSIONS
from ...core.records import MAX_RECORDS
from .emitters import Emitter, alike, emitter_of, is_like, is_under_another
from .occupancy import busy_seconds, channel_visits, shares_of, watched_seconds

_MIN_KEPT = 32  # emissions of each emitter, which are enough for its medians and its period


class Account(NamedTuple):
    """What a survey says of one emitter."""

    emitter: Emitter
    emissions: np.ndarray  # a table by their start: all of them, or in a long survey its newest
    shares: np.ndarray  # of each interval's watched time that it was on; NaN where none was watched


def accounts(batches: Iterable[np.ndarray], coverage: np.ndarray, edges: np.ndarray) -> list[Account]:
    """The account of each emitter, by frequency. The batches are tables of one run's emissions, oldest batch first.

    The intervals lie between `edges`, in seconds. A single batch gives the same emitters as `grouped`. With more,
    count, duty and shares are of all emissions, and the other figures of each emitter's newest.
    """
    tallies: list[_Tally] = []
    for batch in batches:
        for tally in tallies:
            tally.keep_newest(max(_MIN_KEPT, MAX_RECORDS // len(tallies)))
        tallies += _add_batch(batch, tallies, coverage, edges)
    by_frequency = attrgetter("emitter.frequency", "emitter.bandwidth")
    return sorted((tally.account() for tally in tallies), key=by_frequency)


class _Tally:
    """One emitter's emissions so far: how many, for how long in each interval, and the newest of them."""

    def __init__(self, frequency: float, width: float, is_under: bool, coverage: np.ndarray, edges: np.ndarray) -> None:
        self.frequency = frequency  # Hz, the median of its first batch, as is the width
        self.width = width
        self.is_under = is_under  # whether its emissions are on throughout others of the same band
        self._coverage = coverage
        self._edges = edges
        self._count = 0
        self._newest = NO_EMISSIONS
        self._busy = np.zeros(len(edges) - 1)  # seconds
        self._counted_to = -math.inf  # the second up to which `_busy` is complete

    def add(self, table: np.ndarray) -> None:
        """Counts a table of the emitter's emissions. Time that an earlier table has covered does not count again."""
        starts, stops = table[:, :2].clip(self._counted_to).T
        self._busy += busy_seconds(starts, stops, self._visits(), self._edges)
        self._counted_to = stops.max()
        self._count += len(table)
        self._newest = np.concatenate([self._newest, table])

    def keep_newest(self, count: int) -> None:
        if len(self._newest) > count:
            self._newest = self._newest[-count:].copy()

    def account(self) -> Account:
        table = self._newest[np.argsort(self._newest[:, 0], kind="stable")]
        emitter = emitter_of(table, runs=np.zeros(len(table), int), coverages=[self._coverage])
        visits = self._visits()
        watched = watched_seconds(visits, self._edges)
        if self._count > len(table):  # older emissions have been dropped, so only the sums know of them all
            emitter = emitter._replace(count=self._count)
            if visits is not None and watched.any():
                emitter = emitter._replace(duty=float(min(1, self._busy.sum() / watched.sum())))
        shares = shares_of(self._busy[:, np.newaxis], watched[:, np.newaxis], self._edges)
        return Account(emitter, table, shares[:, 0])

    def _visits(self) -> np.ndarray | None:
        return channel_visits(self._coverage, self.frequency, self.width)


def _add_batch(batch: np.ndarray, tallies: list[_Tally], coverage: np.ndarray, edges: np.ndarray) -> list[_Tally]:
    """Adds each emitter of a batch to the nearest tally that is like it. Returns new tallies for the others."""
    frequencies = np.array([tally.frequency for tally in tallies])
    widths = np.array([tally.width for tally in tallies])
    are_under = np.array([tally.is_under for tally in tallies])
    parts: dict[_Tally, list[np.ndarray]] = {}
    for rows in alike(batch):
        marks = is_under_another(stops=batch[rows, 1])  # such as a link under bursts, which is an emitter of its own
        for is_under in np.unique(marks).tolist():
            table = batch[rows[marks == is_under]]
            _, _, lows, highs, centers, _, _ = table.T
            frequency = float(np.median(centers))
            width = float(np.median(highs - lows))
            likes = np.flatnonzero(is_like(frequencies, widths, frequency, width) & (are_under == is_under))
            if len(likes):
                tally = tallies[likes[abs(frequencies[likes] - frequency).argmin()]]
            else:
                tally = _Tally(frequency, width, is_under, coverage, edges)
            parts.setdefault(tally, []).append(table)
    for tally, tables in parts.items():
        tally.add(np.concatenate(tables))
    old = set(tallies)
    return [tally for tally in parts if tally not in old]
