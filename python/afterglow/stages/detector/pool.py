"""Applies the `part_rules` to an interval's new parts, together with the earlier ones that may yet go on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from . import keying, part_rules
from .families import Families
from .pairs import Pairs, Scene
from .parts import Parts
from .pauses import Gap
from .scales import CORE, DISTINCT, LESSER, TOUCHING
from .spectra import Spectra
from .tables import Groups, Spans, best_of_each, overlapping


class Verdict(NamedTuple):
    """What the rules make of a pool."""

    is_kept: np.ndarray  # for each part, whether it is more than another's skirt, splatter or product
    is_minor: np.ndarray  # whether it is a component that has no say in its signal's times
    sequels: Pairs  # the guest goes on from the host, later in time
    components: Pairs  # the guest is of the host's signal, at the same time
    room: Spans  # for each part, the bins that its skirts may take


class Pool:
    """The parts that are judged together. The first `old_count` are of earlier intervals, and are never dropped.

    Judging also notes in the parts how long each may be hidden, which are spurs, and the shift of their tones.
    """

    def __init__(self, parts: Parts, old_count: int, spectra: Spectra, scene: Scene, gap: Gap) -> None:
        self._parts = parts
        self._is_old = np.arange(len(parts)) < old_count
        self._spectra = spectra
        self._scene = scene
        self._gap = gap

    def judge(self) -> Verdict:
        """Decides which new parts are kept, and which are of one signal."""
        # Two old parts have been compared already.
        pairs = Pairs.concurrent(self._parts, self._parts.latest, self._scene)
        pairs = pairs.where(~(self._is_old[pairs.guest.rows] & self._is_old[pairs.host.rows]))
        self._wait_while_hidden(pairs)
        self._mark_spurs()
        successive = self._successive()

        # The rules ask since when each signal has been on, so parts are first chained on trial, before any is dropped.
        parts = self._with_history(_likest(successive))
        pairs = Pairs.of(parts, pairs.guest.rows, pairs.host.rows, self._scene)
        pairs = pairs.where(~part_rules.is_sequence(pairs))
        is_kept = self._all_but(pairs.meeting(part_rules.DROPS))
        pairs = pairs.among(is_kept)

        # What is left is linked into families, but for the products that only a comparison line by line shows.
        links, products = self._related(pairs.where(~pairs.has_spur))
        is_kept &= self._all_but(products)
        families = Families.of(parts, links.among(is_kept))
        is_minor = families.is_minor & ~self._is_old

        # The chains are now made for good. A minor component has no place in them, or it would carry its signal
        # through the pauses of the major ones.
        sequels = _likest(successive.among(is_kept & ~is_minor))
        self._trim_tails(sequels)
        return Verdict(is_kept, is_minor, sequels, families.links, self._room(pairs, families.links))

    def _all_but(self, dropped: Pairs) -> np.ndarray:
        """Whether each part is kept, if the new guests of these pairs are not."""
        return np.asarray(self._is_old | (np.bincount(dropped.guest.rows, minlength=len(self._parts)) == 0))

    def _wait_while_hidden(self, pairs: Pairs) -> None:
        """Moves each part's `latest` past whatever hides it: a stronger part, invalid lines, or a step of gain."""
        parts = self._parts
        spectra = self._spectra
        hidden = pairs.where(part_rules.is_hidden(pairs))
        np.maximum.at(parts.latest, hidden.guest.rows, hidden.host.stop)
        parts.latest = parts.latest_after(spectra.interval.shares < 1, spectra.block_lines, self._scene)
        after_step = parts.latest_after(spectra.is_gain_unusual, spectra.block_lines, self._scene)
        parts.latest = np.where(parts.is_weak, after_step, parts.latest)

    def _mark_spurs(self) -> None:
        """Sets `is_spur` for each possible spur that was there when the stream began, and has not been seen to end."""
        parts = self._parts
        window = self._scene.window
        has_lasted = parts.is_steady | (parts.latest > parts.stop + window)
        parts.is_spur = parts.is_spur | (parts.may_be_spur & (parts.since <= window) & has_lasted)

    def _successive(self) -> Pairs:
        """Returns the pairs of a new part and of any that it may go on from."""
        guests, hosts = overlapping(self._parts.low, self._parts.high + TOUCHING + 1)
        is_new = ~self._is_old[guests]
        in_band = Pairs.of(self._parts, guests[is_new], hosts[is_new], self._scene)
        return in_band.where(part_rules.goes_on(in_band, self._gap))

    def _with_history(self, sequels: Pairs) -> Parts:
        """Returns the parts, each with what is known of the signal that it goes on from."""
        parts = self._parts
        chains = Groups.linked(len(parts), sequels.guest.rows, sequels.host.rows)
        since = parts.since.copy()
        since[sequels.guest.rows] = np.inf  # the part before has told of that time
        return replace(
            parts,
            since=chains.min(since)[chains.labels],
            signal=chains.min(parts.signal)[chains.labels],
            shift=chains.max(parts.shift)[chains.labels],
            is_spur=chains.max(parts.is_spur)[chains.labels],
        )

    def _related(self, pairs: Pairs) -> tuple[Pairs, Pairs]:
        """Returns the pairs whose guest is a component of the host's signal, and those whose guest is its product."""
        if not len(pairs):
            return pairs, pairs
        are_tones = keying.take_turns(pairs, self._spectra)
        self._parts.shift[pairs.guest.rows[are_tones]] = abs(pairs.offset[are_tones])
        are_in_unison = keying.are_in_unison(pairs, self._spectra)
        is_product = are_in_unison & keying.is_product(pairs)
        is_component = are_tones | are_in_unison | pairs.meets(part_rules.JOINS)
        return pairs.where(is_component), pairs.where(is_product)

    def _trim_tails(self, sequels: Pairs) -> None:
        """Keeps the last lines of a falling edge, which an interval's end has cut off, from making a signal longer."""
        guest = sequels.guest
        is_stub = (guest.start == self._scene.first) & (guest.length < self._scene.window)
        tails = guest.rows[is_stub & (sequels.ratio > 2)]
        self._parts.stop[tails] = self._scene.first
        self._parts.start[tails] = self._scene.first - 1  # no part may be empty

    def _room(self, pairs: Pairs, components: Pairs) -> Spans:
        """Returns the bins that each part's skirts may take: up to halfway to a neighbour that is not far weaker."""
        parts = self._parts
        lows = np.zeros(len(parts), int)
        highs = np.full(len(parts), self._scene.size)
        is_near = (pairs.distance >= 0) & (pairs.distance < 2 * pairs.guest.skirt_reach)
        rivals = pairs.where(is_near & (pairs.ratio * DISTINCT > 1) & (pairs.overlap > -self._scene.window))
        guest = rivals.guest
        host = rivals.host
        is_below = host.low < guest.low
        np.maximum.at(lows, guest.rows[is_below], (host.high + guest.low)[is_below] // 2)
        np.minimum.at(highs, guest.rows[~is_below], (host.low + guest.high)[~is_below] // 2)
        # What lies beside a lesser component, or where a far stronger signal splatters, is not the part's own.
        splattered = pairs.guest.rows[(pairs.ratio > CORE) & (pairs.skirt > pairs.guest.noise / CORE)]
        bare = np.append(splattered, components.guest.rows[components.ratio > LESSER])
        lows[bare] = np.maximum(lows, parts.low - 1)[bare]
        highs[bare] = np.minimum(highs, parts.high + 1)[bare]
        return Spans(lows, highs)


def _likest(successive: Pairs) -> Pairs:
    """Pairs each part that may go on from others with the one that it is most like, so that none merge by crossing."""
    guest = successive.guest
    host = successive.host
    drift = abs(successive.offset) / (guest.width + host.width)
    power_step = abs(np.log10(successive.ratio))
    # A spur is often lost for a while, so a pause does not count against it. Nor does the time that a host was hidden.
    lateness = np.where(host.is_spur, 0, np.maximum(guest.earliest - host.latest, 0) / successive.scene.window)
    return successive.where(best_of_each(guest.rows, drift + power_step + lateness))
