"""Applies the rules to an interval's new parts, together with the earlier ones that may yet go on."""

from typing import NamedTuple

import numpy as np

from . import rules
from .humps import CORE
from .pairs import Lives, Pairs, Side
from .parts import Parts
from .pauses import Gap
from .spectra import Spectra
from .tables import Groups, best_of_each, overlapping
from .turns import taking_turns

_MAX_SHARED = 100.0  # of a part's power over a neighbour's, for the bins between them to be shared out


class Links(NamedTuple):
    """Pairs of rows, each of a part and of the one that it belongs to."""

    parts: np.ndarray
    hosts: np.ndarray


class Past(NamedTuple):
    """What is known of each part of a pool before it is judged. `Lives` explains the columns."""

    since: np.ndarray
    shift: np.ndarray
    is_clipped: np.ndarray
    follows_effect: np.ndarray


class Verdict(NamedTuple):
    """What the rules make of a pool. Each array has a value for each part."""

    is_kept: np.ndarray  # whether it is more than an effect of another
    sequels: Links  # to the parts that they go on from
    components: Links
    shift: np.ndarray  # the bins to a tone with which it takes turns, or 0
    is_spur: np.ndarray
    lowest: np.ndarray  # the first bin that its skirts may take
    highest: np.ndarray  # the one after the last


class Pool:
    """The parts that are judged together. The first `old` are of earlier intervals. Judging adjusts their times."""

    def __init__(self, parts: Parts, old: int, spectra: Spectra, first: int, gap: Gap) -> None:
        """The interval of these `spectra` begins at line `first`."""
        self._parts = parts
        self._is_old = np.arange(len(parts)) < old
        self._spectra = spectra
        self._first = first
        self._gap = gap
        self._window = spectra.model.window_lines

    def judge(self, past: Past) -> Verdict:
        since = past.since
        successive = self._successive(since)
        concurrent = self._concurrent(successive, since)
        if self._wait_while_hidden(self._pairs(concurrent)):
            successive = self._successive(since)
        lives = self._lives(_best(successive, np.ones(len(since), bool)), past)

        pairs = self._pairs(concurrent, lives)
        shorter = np.minimum(pairs.part.length, pairs.host.length)
        is_sequence = (pairs.part.chain == pairs.host.chain) & (2 * pairs.overlap < shorter)
        pairs = pairs.where(~is_sequence)
        is_kept = np.ones(len(since), bool)
        is_kept[pairs.part.rows[rules.any_of(rules.EFFECTS, pairs)]] = False
        is_kept |= self._is_old & self._is_established(since)

        pairs = pairs.where(is_kept[pairs.part.rows] & is_kept[pairs.host.rows])
        related = pairs.where(~pairs.part.is_spur & ~pairs.host.is_spur)
        tones = taking_turns(related, self._spectra, self._first)
        shift = np.zeros(len(since))
        shift[related.part.rows[tones]] = abs(related.part.middle - related.host.middle)[tones]
        is_component = rules.any_of(rules.COMPONENTS, related)
        is_component[tones] = True
        components = related.where(is_component)
        self._trim_to_hosts(components)
        sequels = _best(successive, is_kept)
        self._trim_tails(self._pairs(sequels))
        links = Links(components.part.rows, components.host.rows)
        return Verdict(is_kept, sequels, links, shift, lives.is_spur, *self._room(pairs))

    def _pairs(self, links: Links, lives: Lives | None = None) -> Pairs:
        part, host = (Side(rows, self._parts, lives) for rows in links)
        return Pairs(part, host, self._window, self._spectra.model.size, self._first, self._first + self._spectra.lines)

    def _is_established(self, since: np.ndarray) -> np.ndarray:
        """Whether signals that began then are more than the click or the ramp with which a later one set in."""
        return np.asarray(since < self._first - rules.BRIEF * self._window)

    def _successive(self, since: np.ndarray) -> Pairs:
        """Returns the pairs of a new part and of any that it may go on from."""
        parts, hosts = overlapping(self._parts.low, self._parts.high + rules.TOUCHING + 1)
        is_new = ~self._is_old[parts]
        in_band = self._pairs(Links(parts[is_new], hosts[is_new]))
        return in_band.where(rules.goes_on(in_band, self._gap, since[in_band.host.rows]))

    def _concurrent(self, successive: Pairs, since: np.ndarray) -> Links:
        """Returns the pairs that are on at about the same time, but for those of which there is nothing new to say."""
        parts = self._parts
        steady = successive.where(successive.part.is_steady & successive.host.is_steady)
        is_replaced = np.zeros(len(parts), bool)
        is_replaced[steady.host.rows] = True
        is_permanent = np.zeros(len(parts), bool)
        is_permanent[steady.part.rows] = since[steady.host.rows] <= self._window
        rows = np.flatnonzero(~(self._is_old & is_replaced))
        ends = overlapping(parts.start[rows] - self._window, parts.latest[rows] + self._window)
        firsts, seconds = (rows[each] for each in ends)
        is_stale = (self._is_old[firsts] & self._is_old[seconds]) | (is_permanent[firsts] & is_permanent[seconds])
        return Links(firsts[~is_stale], seconds[~is_stale])

    def _wait_while_hidden(self, pairs: Pairs) -> bool:
        """Moves `latest` past whatever hides a part. Returns whether anything does."""
        parts = self._parts
        before = parts.latest.copy()
        hidden = pairs.where(rules.hides(pairs))
        np.maximum.at(parts.latest, hidden.part.rows, hidden.host.stop)
        is_unseen = (self._spectra.interval.shares < 1) | self._spectra.is_gain_unusual
        parts.wait_through(is_unseen, self._first, self._spectra.block_lines, self._window)
        return bool((parts.latest != before).any())

    def _lives(self, sequels: Links, past: Past) -> Lives:
        parts = self._parts
        parts.lead[sequels.parts] = 0  # the part before has told of that time
        since = past.since - parts.lead
        chains = Groups.linked(len(parts), *sequels)
        return Lives(
            chain=chains.labels,
            since=chains.min(since)[chains.labels],
            until=chains.max(parts.stop)[chains.labels],
            is_known=chains.max(self._is_old & self._is_established(since))[chains.labels],
            is_spur=chains.max(parts.may_be_spur & (since <= self._window))[chains.labels],
            shift=chains.max(past.shift)[chains.labels],
            is_clipped=past.is_clipped,
            follows_effect=past.follows_effect,
        )

    def _trim_to_hosts(self, components: Pairs) -> None:
        """Keeps faint components within their hosts' times, which are known better."""
        part = components.part
        host = components.host
        is_during = (host.since < part.stop - 1) & (host.until > part.start + 1)
        faint = components.where((components.ratio > np.where(part.vagueness > 1, 1, CORE)) & is_during)
        start = np.maximum(faint.part.start, faint.host.since)
        self._parts.stop[faint.part.rows] = np.maximum(np.minimum(faint.part.stop, faint.host.until), start + 1)
        self._parts.start[faint.part.rows] = start
        self._parts.lead[faint.part.rows] = 0

    def _trim_tails(self, sequels: Pairs) -> None:
        """Keeps the last lines of a falling edge, which an interval's end has cut off, from making a signal longer."""
        part = sequels.part
        is_stub = (part.start == self._first) & (part.length < self._window)
        tails = sequels.where(is_stub & (sequels.ratio > 2))
        self._parts.stop[tails.part.rows] = self._first

    def _room(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Returns the bins that each part's skirts may take: up to halfway to a neighbour that is not far weaker."""
        parts = self._parts
        lows = np.zeros(len(parts), int)
        highs = np.full(len(parts), pairs.size)
        is_near = (pairs.distance >= 0) & (pairs.distance < 2 * parts.skirt_reach[pairs.part.rows])
        rivals = pairs.where(is_near & (pairs.ratio * _MAX_SHARED > 1) & (pairs.overlap > -self._window))
        part = rivals.part
        host = rivals.host
        is_below = host.low < part.low
        np.maximum.at(lows, part.rows[is_below], (host.high + part.low)[is_below] // 2)
        np.minimum.at(highs, part.rows[~is_below], (host.low + part.high)[~is_below] // 2)
        # Where a far stronger signal splatters, nothing beside the band can be told to be the part's own.
        splattered = pairs.part.rows[(pairs.ratio > CORE) & (pairs.skirt > pairs.part.noise / CORE)]
        lows[splattered] = np.maximum(lows, parts.low - 1)[splattered]
        highs[splattered] = np.minimum(highs, parts.high + 1)[splattered]
        return lows, highs


def _best(successive: Pairs, is_kept: np.ndarray) -> Links:
    """Links each kept part that goes on from others to the one that it is most like."""
    pairs = successive.where(is_kept[successive.part.rows] & is_kept[successive.host.rows])
    shift = abs(pairs.part.middle - pairs.host.middle) / (pairs.part.width + pairs.host.width)
    lateness = np.where(pairs.host.may_be_spur, 0, np.maximum(pairs.part.start - pairs.host.stop, 0) / pairs.window)
    best = best_of_each(pairs.part.rows, shift + abs(np.log10(pairs.ratio)) + lateness)
    return Links(pairs.part.rows[best], pairs.host.rows[best])
