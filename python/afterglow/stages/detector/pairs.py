"""Pairs of boxes, and how the two of each pair lie to each other. The rules are written in these terms."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .boxes import Boxes
from .scales import ALIKE, BRIEF, CORE, NEAR, TOUCHING
from .tables import count_overlapping, overlapping

_SLACK_WINDOWS = 1.5
_MAX_PAIRS = 50_000  # of boxes that are on together; with more, only neighbours in frequency are compared


class Scene(NamedTuple):
    """The interval in which boxes are compared, and the size of the FFT that made it."""

    window: int  # lines that the FFT's window lasts
    size: int  # bins of a line
    first: int  # its first line, counted from the start of the stream
    end: int  # the one after its last


class Side:
    """The columns of a table of boxes for one side of some pairs. Each is fetched when a rule first needs it."""

    def __init__(self, boxes: Boxes, rows: np.ndarray) -> None:
        self.rows = rows
        self._boxes = boxes

    def where(self, is_chosen: np.ndarray) -> "Side":
        return Side(self._boxes, self.rows[is_chosen])

    def __getattr__(self, name: str) -> np.ndarray:
        column: np.ndarray = getattr(self._boxes, name)[self.rows]
        setattr(self, name, column)
        return column


@dataclass
class Pairs:
    """Pairs of a guest, and a host that it may belong to.

    Two boxes usually make two pairs, one in each order. So the host may be the weaker, and a rule must ask for the
    `ratio` that it needs. `guest.power` has a value for each pair, as has every other column and property of the boxes.
    """

    guest: Side
    host: Side
    scene: Scene

    @classmethod
    def of(cls, boxes: Boxes, guests: np.ndarray, hosts: np.ndarray, scene: Scene) -> "Pairs":
        return cls(Side(boxes, guests), Side(boxes, hosts), scene)

    @classmethod
    def concurrent(cls, boxes: Boxes, until: np.ndarray, scene: Scene) -> "Pairs":
        """Returns every two boxes that are on at about the same time, in both orders.

        Each counts as on from its start to its line in `until`.
        """
        starts = boxes.start - scene.window
        stops = until + scene.window
        if count_overlapping(starts, stops) <= _MAX_PAIRS:
            return cls.of(boxes, *overlapping(starts, stops), scene)
        guests, hosts = overlapping(boxes.low, boxes.high + NEAR)
        is_concurrent = (starts[guests] < stops[hosts]) & (starts[hosts] < stops[guests])
        return cls.of(boxes, guests[is_concurrent], hosts[is_concurrent], scene)

    def __len__(self) -> int:
        return len(self.guest.rows)

    def where(self, is_chosen: np.ndarray) -> "Pairs":
        return Pairs(self.guest.where(is_chosen), self.host.where(is_chosen), self.scene)

    def among(self, is_chosen: np.ndarray) -> "Pairs":
        """Returns the pairs both of whose boxes are chosen."""
        return self.where(is_chosen[self.guest.rows] & is_chosen[self.host.rows])

    def meets(self, rules: tuple["Rule", ...]) -> np.ndarray:
        """Whether any of these rules holds for each."""
        holds = np.zeros(len(self), bool)
        for rule in rules if len(self) else ():
            holds |= rule(self)
        return holds

    def meeting(self, rules: tuple["Rule", ...]) -> "Pairs":
        """Returns the pairs for which any of these rules holds."""
        return self.where(self.meets(rules))

    # Power

    @functools.cached_property
    def ratio(self) -> np.ndarray:
        """The host's power over the guest's."""
        return np.asarray(self.host.power / self.guest.power)

    @functools.cached_property
    def skirt(self) -> np.ndarray:
        """The power per bin that the host's skirt has at the guest, if it falls with the square of the distance."""
        half = self.host.width / 2
        beyond = np.maximum(self.distance_around + self.guest.width / 4, NEAR / 2)
        return np.asarray(self.host.pedestal * ((half + NEAR / 2) / (half + beyond)) ** 2)

    @functools.cached_property
    def skirt_seen(self) -> np.ndarray:
        """The power per bin around the guest, if the host's skirt can account for it, and otherwise 0."""
        guest = self.guest
        return np.where((self.skirt > guest.noise) & (self.skirt * CORE > guest.pedestal), guest.pedestal, 0)

    @functools.cached_property
    def has_spur(self) -> np.ndarray:
        """Whether a spur keeps the two apart. It belongs to no other signal, and owns only what is far weaker."""
        return np.asarray(self.guest.is_spur | (self.host.is_spur & (self.ratio < ALIKE)))

    # Frequency

    @functools.cached_property
    def distance(self) -> np.ndarray:
        """The bins between their bands. It is negative if they overlap."""
        return np.asarray(np.maximum(self.guest.low - self.host.high, self.host.low - self.guest.high))

    @functools.cached_property
    def distance_around(self) -> np.ndarray:
        """The `distance`, or the bins round the ends of the spectrum if those are fewer."""
        round_the_ends = self.scene.size - self.distance - self.guest.width - self.host.width
        return np.asarray(np.minimum(self.distance, round_the_ends))

    @functools.cached_property
    def is_beside(self) -> np.ndarray:
        """Whether they are near enough to be lobes of one spectrum."""
        return np.asarray(self.distance < np.maximum(4 * NEAR, self.guest.width + self.host.width))

    @functools.cached_property
    def offset(self) -> np.ndarray:
        """The bins from the middle of the host to that of the guest."""
        return np.asarray(self.guest.middle - self.host.middle)

    @functools.cached_property
    def is_opposite(self) -> np.ndarray:
        """Whether the guest lies in the host's mirror image about the centre."""
        # The middle of the DC bin is at (size + 1) / 2, so the middles of a signal and its image add up to size + 1.
        miss = abs(self.guest.middle + self.host.middle - self.scene.size - 1)
        return np.asarray(miss <= (self.host.width + TOUCHING) / 2)

    @functools.cached_property
    def is_at_center(self) -> np.ndarray:
        """Whether the guest lies where a radio has its DC."""
        return np.asarray(abs(self.guest.middle - self.scene.size / 2) <= TOUCHING)

    # Time

    @functools.cached_property
    def overlap(self) -> np.ndarray:
        """The lines in which both are on. It is negative if a pause lies between them."""
        return np.asarray(np.minimum(self.guest.stop, self.host.stop) - np.maximum(self.guest.start, self.host.start))

    @functools.cached_property
    def slack(self) -> np.ndarray:
        """The lines by which two edges may differ and still count as one instant. A faint guest gets more."""
        most = np.maximum((self.host.stop - self.host.since) / 4, self.scene.end - self.scene.first)
        return np.asarray(_SLACK_WINDOWS * self.scene.window + np.minimum(self.guest.edge_error, most))

    @functools.cached_property
    def is_guest_established(self) -> np.ndarray:
        """Whether the guest's signal was on before this interval, and for longer than a click or a ramp."""
        return np.asarray(self.guest.since < self.scene.first - BRIEF * self.scene.window)

    @functools.cached_property
    def is_guest_no_earlier(self) -> np.ndarray:
        """Whether the guest's signal did not begin before the host's."""
        return np.asarray(self.guest.since > self.host.since - self.slack)

    @functools.cached_property
    def is_during(self) -> np.ndarray:
        """Whether the guest is on only while the host's signal is."""
        return (self.guest.start > self.host.since - self.slack) & (self.guest.stop < self.host.stop + self.slack)

    @functools.cached_property
    def has_host_begun(self) -> np.ndarray:
        """Whether the host was seen to begin, and was not simply on when the stream began."""
        return np.asarray(self.host.since > self.scene.window + self.host.vagueness)

    @functools.cached_property
    def has_host_ended(self) -> np.ndarray:
        """Whether the host was seen to end, and was not simply cut off by the end of the interval."""
        return np.asarray(self.host.stop < self.scene.end - self.scene.window - self.host.vagueness)

    @functools.cached_property
    def has_host_switched(self) -> np.ndarray:
        """Whether the host was seen to begin or to end. Two that are always on have shown nothing in common."""
        return self.has_host_begun | self.has_host_ended

    @functools.cached_property
    def begin_together(self) -> np.ndarray:
        return np.asarray(abs(self.guest.since - self.host.since) < self.slack)

    @functools.cached_property
    def end_together(self) -> np.ndarray:
        return np.asarray(abs(self.guest.stop - self.host.stop) < self.slack)

    @functools.cached_property
    def is_together(self) -> np.ndarray:
        """Whether they come and go together."""
        return self.begin_together & self.end_together & self.has_host_switched

    @functools.cached_property
    def shares_an_edge(self) -> np.ndarray:
        """Whether the guest is on only while the host is, and was seen to begin or to end with it."""
        is_shared = (self.begin_together & self.has_host_begun) | (self.end_together & self.has_host_ended)
        return np.asarray(self.is_during & is_shared)


Rule = Callable[[Pairs], np.ndarray]


def is_within(ratio: np.ndarray, factor: float) -> np.ndarray:
    """Whether each ratio lies between that factor and its inverse."""
    return (ratio < factor) & (ratio * factor > 1)
