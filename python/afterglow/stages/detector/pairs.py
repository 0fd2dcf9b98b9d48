"""Pairs of parts, and how the two of each pair lie to each other. The rules are written in these terms."""

import functools
from dataclasses import dataclass

import numpy as np

from .bands import FLANK
from .humps import CORE
from .parts import Parts
from .tables import Table

_SLACK_WINDOWS = 1.5


@dataclass
class Lives(Table):
    """What is known of each part's signal, from the parts that it goes on from and into."""

    chain: np.ndarray  # a number that those parts share
    since: np.ndarray  # lines
    until: np.ndarray
    is_known: np.ndarray  # whether an earlier interval has shown it to be a signal
    is_spur: np.ndarray  # whether it may be a spur, and has been on from the start
    shift: np.ndarray  # the bins between tones of it that take turns, or 0
    is_clipped: np.ndarray  # whether the converter clipped during the part
    follows_effect: np.ndarray  # whether a part in its place was lately dropped as the effect of another


class Side:
    """The columns of `Parts` and `Lives` for one side of some pairs. Each is fetched when a rule first needs it."""

    def __init__(self, rows: np.ndarray, parts: Parts, lives: Lives | None) -> None:
        self.rows = rows
        self._parts = parts
        self._lives = lives

    def where(self, is_chosen: np.ndarray) -> "Side":
        return Side(self.rows[is_chosen], self._parts, self._lives)

    def __getattr__(self, name: str) -> np.ndarray:
        table = self._lives if name in Lives.__annotations__ else self._parts
        column: np.ndarray = getattr(table, name)[self.rows]
        setattr(self, name, column)
        return column


@dataclass
class Pairs:
    """Pairs of a part and a host that it may belong to."""

    part: Side
    host: Side
    window: int  # lines
    size: int  # bins
    first: int  # the interval's first line
    end: int  # the one after its last

    def where(self, is_chosen: np.ndarray) -> "Pairs":
        part = self.part.where(is_chosen)
        return Pairs(part, self.host.where(is_chosen), self.window, self.size, self.first, self.end)

    @functools.cached_property
    def ratio(self) -> np.ndarray:
        """The host's power over the part's."""
        return np.asarray(self.host.power / self.part.power)

    @functools.cached_property
    def distance(self) -> np.ndarray:
        """The bins between their bands. It is negative if they overlap."""
        return np.asarray(np.maximum(self.part.low - self.host.high, self.host.low - self.part.high))

    @functools.cached_property
    def distance_around(self) -> np.ndarray:
        """The same, or the bins round the ends of the spectrum if those are fewer."""
        return np.asarray(np.minimum(self.distance, self.size - self.distance - self.part.width - self.host.width))

    @functools.cached_property
    def overlap(self) -> np.ndarray:
        """The lines in which both are on."""
        return np.asarray(np.minimum(self.part.stop, self.host.stop) - np.maximum(self.part.start, self.host.start))

    @functools.cached_property
    def slack(self) -> np.ndarray:
        """The lines by which the ends of two parts may differ, and be the same."""
        return np.asarray(_SLACK_WINDOWS * self.window + np.minimum(2 * self.part.vagueness, self.part.length))

    @functools.cached_property
    def skirt(self) -> np.ndarray:
        """The power per bin that the host's skirt has at the part, if it falls with the square of the distance."""
        half = self.host.width / 2
        beyond = np.maximum(self.distance_around + self.part.width / 4, FLANK / 2)
        return np.asarray(self.host.pedestal * ((half + FLANK / 2) / (half + beyond)) ** 2)

    @functools.cached_property
    def is_during(self) -> np.ndarray:
        """Whether the part is on only while the host is."""
        since = np.minimum(self.host.since, self.host.earliest)
        until = np.maximum(self.host.until, np.where(self.host.is_spur, 0, self.host.latest))
        return (self.part.start > since - self.slack) & (self.part.stop < until + self.slack)

    @functools.cached_property
    def is_later(self) -> np.ndarray:
        """Whether the part's signal did not begin before the host's."""
        return np.asarray(self.part.since > self.host.since - self.slack)

    @functools.cached_property
    def has_host_switched(self) -> np.ndarray:
        """Whether the host was seen to begin or to end. Two that are always on have shown nothing in common."""
        slack = self.window + self.host.vagueness
        return (self.host.since > slack) | (self.host.until < self.end - slack)

    @functools.cached_property
    def begin_together(self) -> np.ndarray:
        return np.asarray(abs(self.part.since - self.host.since) < self.slack)

    @functools.cached_property
    def is_throughout(self) -> np.ndarray:
        """Whether the part is on just when the host is, as far as this interval shows."""
        part = self.part
        host = self.host
        # An interval's start cuts every signal. That says something only where the host's effects are to be expected.
        is_cut = (part.start < self.first + self.slack) & (host.since < self.first - (self.end - self.first))
        starts_alike = (abs(part.start - host.start) < self.slack) & (part.follows_effect | ~is_cut)
        starts_alike &= ~part.is_known | part.follows_effect
        ends_alike = abs(part.until - host.until) < self.slack
        return (self.begin_together | starts_alike) & ends_alike & self.has_host_switched

    @functools.cached_property
    def is_together(self) -> np.ndarray:
        """Whether their signals come and go together."""
        return self.is_throughout & self.begin_together

    @functools.cached_property
    def is_in_step(self) -> np.ndarray:
        """Whether they switch at the very same instants, as far as noise lets that be seen."""
        part = self.part
        host = self.host
        slack = self.window / 2 + part.vagueness + host.vagueness
        return self.is_together & (abs(part.since - host.since) < slack) & (abs(part.until - host.until) < slack)

    @functools.cached_property
    def is_far_weaker(self) -> np.ndarray:
        """Whether the part is so much weaker that it may be the host's product, and was not there before."""
        is_older = self.part.is_known & ~(self.is_later & self.has_host_switched)
        return (self.ratio > CORE) & ~is_older
