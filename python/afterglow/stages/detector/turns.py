"""The rule for the tones of FSK: one gains the power that the other loses, again and again."""

import numpy as np

from .pairs import Pairs
from .spectra import Spectra
from .tables import Spans, best_of_each

_ALIKE = 4.0  # of the tones' peaks
_MIN_ROUGHNESS = 0.02  # of a tone that is keyed faster than the window
_COMPARED_WINDOWS = 32  # to each side of a part's start
_LEAD = 2.5  # of one tone over the other, for it to have its turn
_MIN_TURNS = 5
_MAX_CORRELATION = -0.8  # of the changes in their power
_SHIFT_ERROR = 3  # bins


def taking_turns(pairs: Pairs, spectra: Spectra, first: int) -> np.ndarray:
    """Returns the index of each pair that are tones of one signal. The interval begins at line `first`."""
    part = pairs.part
    host = pairs.host
    if not len(part.rows):
        return part.rows
    is_handed_over = abs(part.start - host.stop) < pairs.window / 2 + 1
    is_handed_over &= (part.start != first) | (host.until == host.stop)  # and not merely cut by the interval's end
    is_within = (part.start >= host.start) & (part.start < host.stop) & (host.roughness > _MIN_ROUGHNESS)
    is_interleaved = is_within & ((part.roughness > _MIN_ROUGHNESS) | (part.stop < host.stop))
    is_interleaved &= host.length > 4 * pairs.window
    is_alike = (part.peak < _ALIKE * host.peak) & (host.peak < _ALIKE * part.peak)
    possible = np.flatnonzero(
        (is_handed_over | is_interleaved) & is_alike & (pairs.distance >= 0) & (part.stop > first)
    )
    tried = possible[best_of_each(part.rows[possible], pairs.distance[possible])]
    if not len(tried):
        return tried
    # Once the shift is known, a part at that distance needs no further proof.
    is_expected = (host.shift > 0) & (abs(abs(part.middle - host.middle) - host.shift) <= _SHIFT_ERROR)
    return np.asarray(tried[is_expected[tried] | _alternate(pairs.where(tried), spectra, first)])


def _alternate(pairs: Pairs, spectra: Spectra, first: int) -> np.ndarray:
    """Whether the power goes to and fro between the bands of each pair, around the part's start."""
    middle = (pairs.part.start - first).astype(int).clip(0, spectra.lines - 1)
    reach = _COMPARED_WINDOWS * pairs.window
    lines = Spans(np.maximum(middle - reach, 0), np.minimum(middle + reach, spectra.lines_with_next))
    own, other = (
        spectra.series(lines, side.low, side.high) - lines.each(side.noise * side.width)
        for side in (pairs.part, pairs.host)
    )
    is_on = own + other > lines.each(np.minimum(pairs.part.power, pairs.host.power) / 2)

    decided = np.flatnonzero(is_on & ((own > _LEAD * other) | (other > _LEAD * own)))
    owners = lines.owners[decided]
    is_turn = np.diff(own[decided] > other[decided]) & (owners[1:] == owners[:-1])
    turns = np.bincount(owners[1:][is_turn], minlength=len(middle))

    earlier = lines.index(lines.owners, lines.places - max(1, pairs.window // 2))
    gained, lost = (np.where(is_on & is_on[earlier], each - each[earlier], 0) for each in (own, other))
    is_opposed = lines.sum(gained * lost) < _MAX_CORRELATION * np.sqrt(lines.sum(gained**2) * lines.sum(lost**2))
    return np.asarray(is_opposed & (turns >= _MIN_TURNS))
