"""The rules that are applied to each interval's parts. They ask only what lies around a part at that time.

Each rule looks at many `pairs` of a guest and a host at once, and returns whether it holds for each. Its docstring
says what is then the case. Any one rule of DROPS or JOINS is enough, so their order within a table does not matter.
tests/emissions/test_rules.py has a scene for each rule that comes out wrong without it.
"""

import numpy as np

from .pairs import Pairs, Rule, is_within
from .pauses import Gap
from .scales import ALIKE, BRIEF, CARRIER, CLICK, CORE, DEEP, DISTINCT, LASTING, LESSER, NEAR, TOUCHING, WIDER

_SPLATTER = 4.0  # a sudden edge leaves less than this times a signal's power, over the squared distance in bins
_MODULATED = 0.005  # the roughness of a signal that is not one clean carrier


# A guest that follows the host in time.


def goes_on(pairs: Pairs, gap: Gap) -> np.ndarray:
    """The guest takes up where the host left off, in the same band and with like power."""
    guest = pairs.guest
    host = pairs.host
    window = pairs.scene.window
    pause = guest.start - host.stop
    is_next = (guest.start > host.start) & (guest.stop > host.stop) & (pause > -pairs.slack)
    is_soon = guest.earliest - host.latest <= _longest_pause(pairs, gap)
    is_in_band = pairs.distance <= np.where(guest.is_steady & host.is_steady, TOUCHING / 2, TOUCHING)
    # A spur stays in its bins. It would otherwise creep outwards through the splatter of one burst after another.
    would_creep = host.is_spur & ~guest.is_steady & (pairs.distance >= 0)
    is_in_band &= ~would_creep
    # A signal may change its width as it goes, and a click has none of its own.
    may_change = (pause <= window) | (np.minimum(guest.length, host.stop - host.since) < CLICK * window)
    # But a spur does not, and no burst turns into the DC spike.
    is_dc = guest.may_be_spur & guest.is_steady & pairs.is_at_center
    is_as_wide = is_within(guest.width / host.width, WIDER) | (may_change & ~is_dc)
    is_as_wide &= ~host.is_spur | (guest.width <= CARRIER)
    # A step of gain changes the noise by as much.
    is_alike = is_within(pairs.ratio, ALIKE) | is_within(pairs.ratio * guest.noise / host.noise, ALIKE)
    is_alike |= _is_unbroken(pairs) & is_within(pairs.ratio, DEEP)
    return is_next & is_soon & is_in_band & is_as_wide & is_alike


def _is_unbroken(pairs: Pairs) -> np.ndarray:
    """Whether one signal crosses the start of the interval. A fade or its modulation may change its power much."""
    guest = pairs.guest
    host = pairs.host
    meet_at_border = (host.stop == pairs.scene.first) & (guest.start == pairs.scene.first)
    are_lasting = np.minimum(guest.length, host.length) > LASTING * pairs.scene.window
    is_centred = abs(pairs.offset) <= 1  # bin
    return np.asarray(meet_at_border & are_lasting & is_centred & ~host.is_spur)


def _longest_pause(pairs: Pairs, gap: Gap) -> np.ndarray:
    """Returns the lines that may lie between the host and a guest that goes on from it."""
    guest = pairs.guest
    host = pairs.host
    vagueness = np.minimum(guest.vagueness, host.vagueness)
    longest = gap.for_signal(np.minimum(guest.width, host.width), vagueness, host.may_fade)
    if not gap.is_automatic:
        return longest
    # A lasting carrier that is keyed down for a moment, as a time signal is, has not ended.
    dip = np.minimum(BRIEF * pairs.scene.window, (guest.stop - host.since) / 4)
    return np.asarray(np.maximum(longest, np.where(host.width <= CARRIER, dip, 0)))


def is_sequence(pairs: Pairs) -> np.ndarray:
    """The two are successive parts of one signal, so that neither is a guest of the other."""
    shorter = np.minimum(pairs.guest.length, pairs.host.length)
    is_after = pairs.overlap < np.minimum(shorter / 2, CLICK * pairs.scene.window)
    return np.asarray((pairs.guest.signal == pairs.host.signal) & is_after)


def is_hidden(pairs: Pairs) -> np.ndarray:
    """The host sets in just as the guest is lost, and either covers it or makes the receiver's gain dip."""
    guest = pairs.guest
    host = pairs.host
    is_then = (host.start > guest.start) & (host.start < guest.latest + pairs.slack) & (host.stop > guest.latest)
    covers = (pairs.distance <= TOUCHING) & (pairs.ratio > ALIKE) & (host.peak / host.width > 2 * guest.density)
    has_always_been_on = guest.is_steady | (guest.since <= pairs.scene.window)
    is_faint_and_lasting = (guest.vagueness > 1) & (guest.stop - guest.since > BRIEF * pairs.scene.window)
    overwhelms = (has_always_been_on & (pairs.ratio > DEEP)) | (is_faint_and_lasting & (pairs.ratio > DISTINCT))
    return is_then & (covers | overwhelms)


# A guest that is only the host's own spectrum, and is dropped.


def is_splatter(pairs: Pairs) -> np.ndarray:
    """The guest is a click as the host switches: smooth across the band, and no stronger than a sudden edge is."""
    guest = pairs.guest
    host = pairs.host
    is_click = guest.stop - guest.since < CLICK * pairs.scene.window
    is_smooth = (guest.width > 2 * CARRIER) | (guest.density < CORE * (guest.noise + guest.pedestal))
    is_at_edge = (abs(guest.start - host.since) < pairs.slack) | (pairs.end_together & pairs.has_host_ended)
    is_keyed = (host.pedestal > host.noise) | (host.roughness > _MODULATED)  # and so has edges throughout
    distance = np.maximum(pairs.distance_around, 1) + guest.width / 4  # splatter is not flat across a wide band
    bound = np.minimum(_SPLATTER / distance**2, 0.5 / host.width) * host.peak
    is_weak = (guest.peak / guest.width < bound) & (pairs.ratio > 1)
    return is_click & is_smooth & pairs.is_during & (is_at_edge | is_keyed) & is_weak


def lies_on_skirts(pairs: Pairs) -> np.ndarray:
    """The guest hardly stands out from the host's skirts, as those are expected or as they are seen around it."""
    guest = pairs.guest
    share = np.where(pairs.is_during, 1, pairs.overlap / guest.length)  # of its time that the host is on
    is_expected = pairs.is_guest_no_earlier & (guest.density < ALIKE * pairs.skirt * share)

    around = np.where(pairs.skirt > guest.noise, np.maximum(pairs.skirt_seen, guest.under), 0)
    is_lobe = pairs.is_during & (around > guest.noise) & (guest.density < DISTINCT * around)

    # A steady carrier on the phase noise of a host that never switches is a signal of its own.
    is_carrier = guest.is_steady & (guest.width <= CARRIER) & (guest.density > LESSER * pairs.skirt)
    has_followed = pairs.has_host_switched & pairs.is_guest_no_earlier
    is_independent = is_carrier & ~(pairs.has_host_switched & pairs.is_during)
    is_weaker = np.where(pairs.is_guest_established, has_followed & (pairs.ratio > CORE), pairs.ratio > LESSER)
    return np.asarray(is_weaker & (is_expected | is_lobe) & ~is_independent)


DROPS: tuple[Rule, ...] = (is_splatter, lies_on_skirts)


# A guest that is a component of the host's signal. `keying` has the rules that need the spectra.


def is_excursion(pairs: Pairs) -> np.ndarray:
    """The guest appears beside the host while that is on, and is no stronger: the modulation has swung there."""
    guest = pairs.guest
    host = pairs.host
    is_newcomer = ~pairs.is_guest_established & (pairs.has_host_switched | ~guest.is_steady)
    appears = (guest.signal == host.signal) | is_newcomer
    # A wide burst on a carrier is another signal, unless they began together.
    is_narrow = (guest.width < WIDER * host.width) | (pairs.ratio > ALIKE)
    is_narrow |= pairs.has_host_switched & pairs.begin_together
    is_in_reach = pairs.distance <= _swing(pairs)
    is_during = pairs.is_during | _is_flank(pairs, is_in_reach)
    adds_little = guest.power < LESSER * host.peak
    return np.asarray(appears & is_during & is_in_reach & is_narrow & adds_little)


JOINS: tuple[Rule, ...] = (is_excursion,)


def _swing(pairs: Pairs) -> np.ndarray:
    """Returns the bins beside the host that it may reach. A clean carrier stays put, and a weak swing goes far."""
    host = pairs.host
    reach = np.where((host.pedestal > host.noise) | (pairs.ratio > CORE), NEAR / 2, TOUCHING)
    reach[pairs.guest.is_near_noise & (pairs.ratio > LESSER)] = NEAR
    reach[(host.pedestal > CORE * host.noise) & (pairs.ratio > CORE)] = NEAR
    return np.asarray(np.maximum(reach, host.width / 16))


def _is_flank(pairs: Pairs, is_in_reach: np.ndarray) -> np.ndarray:
    """Whether the guest is the faint flank of several packets. That is not seen to pause between them."""
    guest = pairs.guest
    is_no_denser = (pairs.distance < 0) & (guest.density < LESSER * pairs.host.density)
    may_be = is_in_reach & (guest.is_near_noise | is_no_denser) & (pairs.ratio > ALIKE)
    shared_lines = np.bincount(guest.rows, np.maximum(pairs.overlap, 0) * may_be)[guest.rows]
    return np.asarray(may_be & (2 * shared_lines > guest.length))
