"""The rules that say which parts are one signal, and which are only the effect of another.

Each rule looks at many pairs at once, and returns whether it holds for each. No rule depends on another's outcome.
tests/emissions/test_rules.py has a scene for each that comes out wrong without it.
"""

from collections.abc import Callable

import numpy as np

from .humps import CORE
from .pairs import Pairs, Side
from .parts import HEADROOM, LINE_BINS
from .pauses import Gap

# Bins
NEAR = 24  # closer than two transmitters that switch together would lie
TOUCHING = 4  # that may be empty within one band

# Windows
BRIEF = 3  # the longest ramp of a transmitter's edge, or dip of its carrier
_CLICK = 2  # the longest that an impulse shows
_LASTING = 8  # from which two signals do not come and go together by chance

# Ratios of powers
_ALIKE = 10.0
_SIDE_LOBE = 4.0  # of a signal over its strongest side lobe, at least
_DISTINCT = 100.0  # of a part over what surrounds it, for it to be no side lobe
_DEEP = 1000.0  # the same, for it to be no spectral line of the signal around it
_SPUR_FREE_RANGE = 3e4  # of a cheap receiver: what is this far under a signal may be made by it, anywhere in the band
_FLOAT_RANGE = 1e8  # the same of any samples, however clean
_SPLATTER = 4.0  # a sudden edge leaves less than this times a signal's power, over the squared distance in bins
_TWINS = 1.25  # of a carrier's two sidebands

_MAX_WIDENING = 3.0  # of a signal's band, across a pause
_KEYED = 0.005  # the roughness of a signal that is not one clean carrier

Rule = Callable[[Pairs], np.ndarray]


def any_of(rules: tuple[Rule, ...], pairs: Pairs) -> np.ndarray:
    if not len(pairs.part.rows):
        return np.zeros(0, bool)
    return np.asarray(np.logical_or.reduce([rule(pairs) for rule in rules]))


# A part that follows the host in time.


def goes_on(pairs: Pairs, gap: Gap, since: np.ndarray) -> np.ndarray:
    """The part takes up where the host left off, in the same band and with like power.

    `since` is the line at which each host's signal began.
    """
    part = pairs.part
    host = pairs.host
    pause = part.start - host.stop
    is_next = (part.start > host.start) & (part.stop > host.stop) & (pause > -pairs.slack)
    is_soon = part.earliest - host.latest <= _longest_pause(pairs, gap, since)
    is_in_band = pairs.distance <= np.where(part.is_steady & host.is_steady, TOUCHING / 2, TOUCHING)
    # A signal may change its width as it goes, but a spur does not, and no burst turns into the DC spike.
    is_dc = part.may_be_spur & _is_at_center(pairs, part)
    is_as_wide = _is_within(part.width / host.width, _MAX_WIDENING) | ((pause <= pairs.window) & ~is_dc)
    is_as_wide &= ~host.may_be_spur | (part.width <= LINE_BINS)
    # A step of gain changes the noise by as much.
    is_alike = _is_within(pairs.ratio, _ALIKE) | _is_within(pairs.ratio * part.noise / host.noise, _ALIKE)
    return is_next & is_soon & is_in_band & is_as_wide & is_alike


def _longest_pause(pairs: Pairs, gap: Gap, since: np.ndarray) -> np.ndarray:
    part = pairs.part
    host = pairs.host
    vagueness = np.minimum(part.vagueness, host.vagueness)
    longest = gap.for_signal(np.minimum(part.width, host.width), vagueness, host.is_steady)
    if not gap.is_automatic:
        return longest
    # A lasting carrier that is keyed down for a moment, as a time signal is, has not ended.
    dip = np.minimum(BRIEF * pairs.window, (part.stop - since) / 4)
    return np.asarray(np.maximum(longest, np.where(host.width <= LINE_BINS, dip, 0)))


def hides(pairs: Pairs) -> np.ndarray:
    """The host sets in just as the part is lost, and either covers it or makes the receiver's gain dip."""
    part = pairs.part
    host = pairs.host
    is_then = (host.start > part.start) & (host.start < part.latest + pairs.slack) & (host.stop > part.latest)
    covers = (pairs.distance <= TOUCHING) & (pairs.ratio > _ALIKE) & (host.peak / host.width > 2 * part.density)
    overwhelms = part.is_steady & (pairs.ratio > _DEEP)
    return is_then & (covers | overwhelms)


# A part that is only an effect of the host, and is not listed.


def is_counted_already(pairs: Pairs) -> np.ndarray:
    """The part lies within the host and adds little: a second sighting of it, or a peak of its own modulation."""
    part = pairs.part
    host = pairs.host
    is_inside = (part.start > host.start - pairs.slack) & (part.stop < host.stop + pairs.slack)
    is_inside &= abs(part.middle - host.middle) < (host.width + TOUCHING) / 2
    is_wider = (part.width > _MAX_WIDENING * host.width) & (pairs.ratio < CORE)
    energy_ratio = pairs.ratio * host.length / part.length
    is_lesser = host.is_steady | (energy_ratio > 1) | ((energy_ratio == 1) & (host.rows < part.rows))
    return is_inside & is_lesser & _adds_little(pairs) & ~is_wider & ~part.is_steady & ~host.is_spur


def is_splatter(pairs: Pairs) -> np.ndarray:
    """The part is a click as the host switches, and no stronger than a sudden edge makes one."""
    part = pairs.part
    host = pairs.host
    is_click = (part.length < _CLICK * pairs.window) & ~part.is_known
    is_at_edge = (abs(part.start - host.start) < pairs.slack) | (abs(part.stop - host.stop) < pairs.slack)
    is_keyed = (host.pedestal > host.noise) | (host.roughness > _KEYED)  # and so has edges throughout
    bound = np.minimum(_SPLATTER / np.maximum(pairs.distance_around, 1) ** 2, 0.5 / host.width) * host.peak
    is_weak = (part.peak / part.width < bound) & (pairs.ratio > 1)
    return is_click & pairs.is_during & (is_at_edge | is_keyed) & is_weak


def is_ramp(pairs: Pairs) -> np.ndarray:
    """The part is the foot of the host's slow rise or fall: brief, far weaker, in its band and next to it in time."""
    is_brief = (pairs.part.length <= BRIEF * pairs.window) & ~pairs.part.is_known
    return is_brief & (pairs.ratio > CORE) & (pairs.distance < 0) & ~pairs.host.is_spur


def lies_on_skirts(pairs: Pairs) -> np.ndarray:
    """The part hardly stands out from the host's skirts, as those are expected or as they are seen around it."""
    part = pairs.part
    share = np.where(pairs.is_during, 1, pairs.overlap / part.length)  # of its time that the host is on
    is_expected = pairs.is_later & (part.density < _ALIKE * pairs.skirt * share)

    around = np.where(pairs.skirt > part.noise, np.maximum(_skirt_seen(pairs), part.under), 0)
    needed = np.where(pairs.is_throughout & (pairs.ratio > CORE), _DEEP, _DISTINCT)
    is_lobe = pairs.is_during & (around > part.noise) & (part.density < needed * around)

    # A steady line on the phase noise of a carrier that never switches is a signal of its own.
    is_line = part.is_steady & (part.width <= LINE_BINS) & (part.density > _SIDE_LOBE * pairs.skirt)
    is_independent = is_line & ~(pairs.has_host_switched & pairs.is_during)
    is_weaker = pairs.is_far_weaker | (~part.is_known & (pairs.ratio > _SIDE_LOBE))
    return is_weaker & (is_expected | is_lobe) & ~is_independent


def is_faint_echo(pairs: Pairs) -> np.ndarray:
    """The part is near the noise, and comes and goes with a far stronger host."""
    return pairs.is_far_weaker & pairs.is_throughout & _is_lasting(pairs) & _is_near_noise(pairs.part)


def is_dc_settling(pairs: Pairs) -> np.ndarray:
    """A strong signal upsets the loop that cancels a radio's DC, which then takes a while to settle."""
    is_dc = _is_at_center(pairs, pairs.part) & (pairs.part.width <= 2 * LINE_BINS)
    is_upset = pairs.has_host_switched & pairs.is_later & (pairs.ratio > _ALIKE * CORE)
    return is_dc & is_upset & ~pairs.part.is_known


def is_mirror_image(pairs: Pairs) -> np.ndarray:
    """A receiver whose I and Q are not quite balanced shows each signal on the other side of the centre too."""
    is_opposite = abs(pairs.part.middle + pairs.host.middle - pairs.size - 1) <= (pairs.host.width + TOUCHING) / 2
    return pairs.is_far_weaker & pairs.is_throughout & is_opposite


def is_alias(pairs: Pairs) -> np.ndarray:
    """What lies at one end of the spectrum shows at the other."""
    is_across = (pairs.distance_around <= TOUCHING) & (pairs.distance > TOUCHING)
    # Of two alike the lower one stays, so that they do not take turns.
    is_lesser = pairs.ratio > np.where(pairs.part.low > pairs.host.low, 1 / _ALIKE, _ALIKE)
    return is_across & pairs.is_during & is_lesser


def is_made_by_clipping(pairs: Pairs) -> np.ndarray:
    """A converter that clips makes harmonics of the host all over the band."""
    is_mostly_during = pairs.is_during | (pairs.overlap > 0.8 * pairs.part.length)  # the noise returns with a step
    return pairs.is_far_weaker & is_mostly_during & pairs.host.is_clipped & pairs.has_host_switched


def is_beyond_range(pairs: Pairs) -> np.ndarray:
    """The part is further under the host than a receiver is free of spurs."""
    is_spur = pairs.part.is_faint & (pairs.ratio > _SPUR_FREE_RANGE) & pairs.has_host_switched
    return pairs.is_far_weaker & pairs.is_during & (is_spur | (pairs.ratio > _FLOAT_RANGE))


EFFECTS: tuple[Rule, ...] = (
    is_counted_already,
    is_splatter,
    is_ramp,
    lies_on_skirts,
    is_faint_echo,
    is_dc_settling,
    is_mirror_image,
    is_alias,
    is_made_by_clipping,
    is_beyond_range,
)


# A part that is a component of the host's signal. `turns` has the rule for the tones of FSK, which needs the spectra.


def is_close_by(pairs: Pairs) -> np.ndarray:
    """The two come and go together, and lie closer than two transmitters would."""
    is_near = (abs(pairs.part.middle - pairs.host.middle) < NEAR) | (pairs.distance <= NEAR / 2)
    return pairs.is_together & is_near


def is_bridged(pairs: Pairs) -> np.ndarray:
    """The two are on at the same times, and the spectrum between them is not empty."""
    part = pairs.part
    # The spectrum between two tones of FSK is flatter than a skirt.
    may_be_fsk = pairs.is_in_step & (pairs.host.pedestal > part.noise) & _is_within(pairs.ratio, _SIDE_LOBE)
    between = np.where(may_be_fsk, part.pedestal, _skirt_seen(pairs))
    is_filled = (between > part.noise) & (part.density < _DEEP * between)
    is_shallow = part.density < CORE * between
    is_side_lobe = pairs.ratio > _SIDE_LOBE
    # Neighbouring channels of like power are wider than they are apart, and the tones of one signal are not.
    is_tone = (pairs.ratio > 1) & (is_side_lobe | is_shallow | (pairs.distance > part.width))
    # One may set in later, as data does after a bare carrier.
    is_late = pairs.is_throughout & ~(part.is_known & pairs.host.is_known)
    is_late &= is_side_lobe | (is_shallow & (pairs.distance < NEAR))
    return is_filled & ((pairs.is_together & is_tone) | is_late)


def is_faint_beside(pairs: Pairs) -> np.ndarray:
    """The two switch at the same instants, and the part is much weaker, or too faint for a valley to be seen."""
    is_faint = (pairs.part.density < CORE * pairs.part.noise) | ((pairs.ratio > _ALIKE) & _is_lasting(pairs))
    return pairs.is_in_step & is_faint & (pairs.distance < 4 * NEAR)


def is_same_click(pairs: Pairs) -> np.ndarray:
    """The two are wide and at the same instant: an impulse, whose single spectrum has valleys by chance."""
    part = pairs.part
    host = pairs.host
    is_short = np.maximum(part.until - part.since, host.until - host.since) < _CLICK * pairs.window
    is_wide = np.minimum(part.width, host.width) > 2 * NEAR
    return np.asarray(is_short & is_wide & (pairs.overlap > 0) & (pairs.distance < part.width + host.width))


def is_excursion(pairs: Pairs) -> np.ndarray:
    """The part appears beside the host while that is on, and is no stronger: the host's modulation has swung there."""
    part = pairs.part
    host = pairs.host
    appears = (part.chain == host.chain) | (~part.is_known & (pairs.has_host_switched | ~part.is_steady))
    # A wide burst on a carrier is another signal, unless they began together.
    is_narrow = (part.width < _MAX_WIDENING * host.width) | (pairs.ratio > _ALIKE)
    is_narrow |= pairs.has_host_switched & pairs.begin_together
    # A clean carrier does not swing far. The weaker the part, the farther it may lie.
    reach = np.where((host.pedestal > host.noise) | (pairs.ratio > CORE), NEAR / 2, TOUCHING)
    reach[_is_near_noise(part) & (pairs.ratio > _SIDE_LOBE)] = NEAR
    is_beside = pairs.distance <= np.maximum(reach, host.width / 16)
    return appears & pairs.is_during & is_beside & is_narrow & _adds_little(pairs)


def is_sideband(pairs: Pairs) -> np.ndarray:
    """The part comes and goes with a stronger carrier, and has a twin on the other side of it."""
    offsets = pairs.part.middle - pairs.host.middle
    chosen = np.flatnonzero(pairs.is_together & (pairs.ratio > 3))  # full AM has a quarter in each sideband
    chosen = chosen[np.lexsort((abs(offsets[chosen]), pairs.host.rows[chosen]))]
    one = chosen[:-1]
    other = chosen[1:]
    is_twin = (pairs.host.rows[one] == pairs.host.rows[other]) & (abs(offsets[one] + offsets[other]) <= TOUCHING / 2)
    is_twin &= _is_within(pairs.ratio[one] / pairs.ratio[other], _TWINS)
    holds = np.zeros(len(offsets), bool)
    holds[one[is_twin]] = True
    holds[other[is_twin]] = True
    return holds


COMPONENTS: tuple[Rule, ...] = (is_close_by, is_bridged, is_faint_beside, is_same_click, is_excursion, is_sideband)


def _is_within(ratio: np.ndarray, factor: float) -> np.ndarray:
    return (ratio < factor) & (ratio * factor > 1)


def _is_at_center(pairs: Pairs, side: Side) -> np.ndarray:
    return np.asarray(abs(side.middle - pairs.size / 2) <= TOUCHING)


def _is_near_noise(side: Side) -> np.ndarray:
    return np.asarray(side.density < _ALIKE * side.noise)


def _is_lasting(pairs: Pairs) -> np.ndarray:
    return np.asarray(pairs.host.until - pairs.host.since > _LASTING * pairs.window)


def _adds_little(pairs: Pairs) -> np.ndarray:
    """Whether the part is no stronger than the host's own modulation can make it."""
    return np.asarray(pairs.part.power < HEADROOM / 2 * pairs.host.peak)


def _skirt_seen(pairs: Pairs) -> np.ndarray:
    """Returns the power per bin around the part, if the host's skirt can account for it, and otherwise 0."""
    part = pairs.part
    return np.where((pairs.skirt > part.noise) & (pairs.skirt * CORE > part.pedestal), part.pedestal, 0)
