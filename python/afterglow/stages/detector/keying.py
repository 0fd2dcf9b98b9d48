"""The rules that compare the power of two bands line by line. One keying drives both if they move alike or opposite."""

import numpy as np

from .pairs import Pairs, is_within
from .scales import ALIKE, BRIEF, CARRIER, CORE, LASTING, LESSER, NEAR, PULSED, TOUCHING
from .spectra import Spectra
from .tables import Spans, best_of_each, limited

_COMPARED_WINDOWS = 64  # around a guest's start
_KEYED = 0.02  # the roughness of a band that is keyed faster than the window
_LEAD = 2.5  # a tone has its turn while it has so many times the power of the other
_MIN_TURNS = 5
_OPPOSED = -0.8  # the correlation of the changes in the power of two tones, at most
_SIGNIFICANT = 4.0  # standard deviations of a correlation by chance


class _Compared:
    """The power in both bands of each pair, around the guest's start."""

    def __init__(self, pairs: Pairs, spectra: Spectra) -> None:
        window = pairs.scene.window
        length = min(_COMPARED_WINDOWS * window, spectra.lines_with_next)
        first = (pairs.guest.start - pairs.scene.first - length / 2).astype(int)
        first = limited(first, 0, min(spectra.lines_with_next - length, spectra.lines - 1))
        lines = Spans(first, first + length)
        # Each has shape (pairs, lines).
        self.guest = spectra.series(lines, pairs.guest.low, pairs.guest.high).reshape(-1, length)
        self.host = spectra.series(lines, pairs.host.low, pairs.host.high).reshape(-1, length)
        self.earlier = np.maximum(np.arange(length) - max(1, window // 2), 0)  # the line half a window before each


def take_turns(pairs: Pairs, spectra: Spectra) -> np.ndarray:
    """The two are tones of FSK: one gains the power that the other loses, many times.

    A guest is tried with the nearest host of like strength that it interrupts or relieves.
    """
    guest = pairs.guest
    host = pairs.host
    window = pairs.scene.window
    relieves = (abs(guest.start - host.stop) < window / 2 + 1) & (guest.since == guest.start)
    interrupts = (guest.start >= host.start) & (guest.start < host.stop) & (host.length > BRIEF * window)
    interrupts &= (host.roughness > _KEYED) & ((guest.roughness > _KEYED) | (guest.stop < host.stop))
    is_rival = is_within(guest.peak / host.peak, LESSER) & (relieves | interrupts)
    tried = _best_for_each_guest(pairs, is_rival, pairs.distance)
    holds = np.zeros(len(pairs), bool)
    if len(tried):
        # Once the shift is known, a part at that distance needs no further proof.
        is_expected = (host.shift > 0) & (abs(abs(pairs.offset) - host.shift) < TOUCHING)
        holds[tried] = is_expected[tried] | _alternate(pairs.where(tried), spectra)
    return holds


def _alternate(pairs: Pairs, spectra: Spectra) -> np.ndarray:
    """Whether the lead passes between the two bands many times, and each rise of one is a fall of the other."""
    compared = _Compared(pairs, spectra)
    own = compared.guest - (pairs.guest.noise * pairs.guest.width)[:, None]
    other = compared.host - (pairs.host.noise * pairs.host.width)[:, None]
    is_on = own + other > np.minimum(pairs.guest.power, pairs.host.power)[:, None] / 2

    # Of the lines in which one tone leads, count those in which it is not the one that led before.
    rows, lines = np.nonzero(is_on & ((own > _LEAD * other) | (other > _LEAD * own)))
    is_turn = np.diff(own[rows, lines] > other[rows, lines]) & (rows[1:] == rows[:-1])
    turns = np.bincount(rows[1:][is_turn], minlength=len(pairs))

    # An edge of the whole signal moves both tones alike, so only the changes while it is on count.
    stays_on = is_on & is_on[:, compared.earlier]
    own_changes = stays_on * (own - own[:, compared.earlier])
    other_changes = stays_on * (other - other[:, compared.earlier])
    return np.asarray((_correlation(own_changes, other_changes) < _OPPOSED) & (turns >= _MIN_TURNS))


def are_in_unison(pairs: Pairs, spectra: Spectra) -> np.ndarray:
    """The two come from one pulsed signal: they rise and fall together, many times.

    A guest is tried with the strongest host of its time, if it is a shallow lobe or that host is far stronger.
    """
    guest = pairs.guest
    host = pairs.host
    is_lobe = (guest.width > CARRIER) & (guest.density < CORE * (guest.noise + guest.pedestal)) & (pairs.ratio > 1)
    is_dwarfed = (host.roughness > PULSED) & (host.length > LASTING * pairs.scene.window) & (pairs.ratio > ALIKE)
    may_follow = (is_lobe | is_dwarfed) & (guest.roughness > _KEYED) & (pairs.overlap > 0)
    tried = _best_for_each_guest(pairs, may_follow, -pairs.ratio * pairs.overlap)
    holds = np.zeros(len(pairs), bool)
    if len(tried):
        compared = _Compared(pairs.where(tried), spectra)
        own = _steps(compared.guest, compared.earlier)
        other = _steps(compared.host, compared.earlier)
        # Steps that are half a window apart are about independent.
        deviation = np.sqrt(pairs.scene.window / 2 / len(compared.earlier))
        holds[tried] = _correlation(own, other) > _SIGNIFICANT * deviation
    return holds


def is_product(pairs: Pairs) -> np.ndarray:
    """A guest in unison is the work of an overdriven receiver, and no lobe of the host's own spectrum.

    Only a host of short, sparse pulses has lobes far from it, and those are shallow.
    """
    stands_apart = (pairs.distance > NEAR) & (pairs.ratio > CORE) & ~pairs.guest.is_near_noise
    is_too_far = ~pairs.is_beside & (pairs.ratio > LESSER) & (pairs.host.roughness < 1)
    return np.asarray(stands_apart | is_too_far)


def _best_for_each_guest(pairs: Pairs, is_possible: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Returns the index of the cheapest possible pair of each guest of this interval. Their bands must be apart."""
    possible = np.flatnonzero(is_possible & (pairs.distance >= 0) & (pairs.guest.stop > pairs.scene.first))
    return np.asarray(possible[best_of_each(pairs.guest.rows[possible], costs[possible])])


def _steps(power: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Returns each change of the power in octaves, but at most one, so that a single common edge proves nothing."""
    levels = np.log2(power + np.finfo(float).tiny)
    return limited(levels - levels[:, earlier], -1, 1)


def _correlation(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Returns the correlation of each two rows, about 0 and not about their means. It is 0 if either is all 0."""
    scale = np.sqrt((ones**2).sum(axis=1) * (others**2).sum(axis=1))
    return np.asarray((ones * others).sum(axis=1) / np.where(scale > 0, scale, 1))
