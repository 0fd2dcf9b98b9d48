"""The rules that are applied to a whole signal once it has ended. They ask what it came and went with.

Each rule looks at many `pairs` of a guest and a host at once, and returns whether it holds for each. Its docstring
says what is then the case. `pairs.ratio` is the host's power over the guest's, and the steps that it is compared with
are in `scales`. `Signals.judged` applies DROPS, and then JOINS and TAKEOVERS to what is left.
Any one rule of a table is enough.
"""

from typing import cast

import numpy as np

from .pairs import Pairs, Rule, is_within
from .part_rules import is_splatter
from .scales import ALIKE, BRIEF, CARRIER, CLICK, CORE, DEEP, LASTING, LESSER, NEAR, TOUCHING, WIDER
from .tables import Curves

# Ratios of powers
_SPUR_FREE_RANGE = 3e4  # of a cheap receiver: what is this far under a signal may be made by it, anywhere in the band
_SWITCHED_RANGE = 1e4  # what is this far under a signal, and switches with it, is made by it
_FLOAT_RANGE = 1e8  # what is this far under a signal is made by it, however clean the samples are
_IMAGE_REJECTION = 300  # of a poor receiver
_TWINS = 1.25  # between a carrier's two sidebands, at most
_CARRIER_OVER_SIDEBAND = 3  # at least; full AM has a quarter of the carrier's power in each sideband

_ALTERNATING = 0.1  # the sum of the roughnesses of two tones of FSK, if the window is too slow to show their turns
_MOSTLY = 0.8  # of a guest's length


# A guest that the host's transmitter or the receiver has made, and that is dropped.


def is_scattered_splatter(pairs: Pairs) -> np.ndarray:
    """The guest is a few clicks of a keyed host, each too faint to be found alone."""
    guest = pairs.guest
    is_sparse = guest.is_near_noise & (guest.roughness > LESSER) & (guest.width > CARRIER)
    return np.asarray(is_sparse & (pairs.ratio > DEEP) & pairs.has_host_switched)


def is_smear(pairs: Pairs) -> np.ndarray:
    """The guest is the faint skirt or image of a series of packets, and is on for about as long as they are."""
    guest = pairs.guest
    host = pairs.host
    may_be_product = (pairs.ratio > DEEP) | ((pairs.ratio > CORE) & (pairs.is_beside | pairs.is_opposite))
    is_packet = (host.length < guest.length) & (pairs.overlap > 0)
    is_source = guest.may_be_smear & may_be_product & is_packet
    shared_lines = np.bincount(guest.rows, pairs.overlap * is_source)[guest.rows]
    # Sources that are on together share more lines than the guest has, and one alone shares no more than its own.
    is_series = (shared_lines > host.length) & (shared_lines <= guest.length)
    lines_on = guest.length / (1 + np.maximum(guest.roughness, 0))  # pulses of duty d have a roughness of 1/d - 1
    return np.asarray(is_source & is_series & (shared_lines > _MOSTLY * lines_on))


def is_ramp(pairs: Pairs) -> np.ndarray:
    """The guest is the foot of the host's slow rise or fall: far weaker, in its band, and on for little longer."""
    lines_alone = pairs.guest.length - np.maximum(pairs.overlap, 0)
    is_brief = lines_alone <= np.maximum(BRIEF * pairs.scene.window, pairs.overlap / LASTING)
    is_adjacent = (pairs.overlap > -CLICK * pairs.scene.window) & (pairs.distance < 0)
    return is_brief & is_adjacent & (pairs.ratio > CORE) & pairs.has_host_switched


def is_faint_echo(pairs: Pairs) -> np.ndarray:
    """The guest is near the noise, and comes or goes with a far stronger host."""
    is_far_weaker = (pairs.ratio > CORE) & pairs.shares_an_edge & _is_host_lasting(pairs)
    is_weaker = (pairs.ratio > ALIKE) & _is_in_step(pairs) & ~pairs.is_beside
    return pairs.guest.is_near_noise & (is_far_weaker | is_weaker)


def is_spectral_line(pairs: Pairs) -> np.ndarray:
    """The guest stands on the skirts of a far stronger host, and comes or goes with it."""
    around = pairs.skirt_seen
    is_on_skirt = (around > pairs.guest.noise) & (pairs.guest.density < DEEP * around)
    is_deep_within = pairs.is_during & pairs.has_host_switched & (pairs.ratio > DEEP)
    return is_on_skirt & (is_deep_within | (pairs.shares_an_edge & (pairs.ratio > CORE)))


def is_dc_settling(pairs: Pairs) -> np.ndarray:
    """A strong signal upsets the loop that cancels a radio's DC, which then takes a while to settle."""
    is_dc = pairs.is_at_center & (pairs.guest.width <= 2 * CARRIER) & (pairs.guest.density < DEEP * pairs.guest.noise)
    has_followed = pairs.has_host_switched & pairs.is_guest_no_earlier
    return is_dc & has_followed & (pairs.ratio > ALIKE * CORE) & ~pairs.guest.is_spur


def is_mirror_image(pairs: Pairs) -> np.ndarray:
    """A receiver whose I and Q are not quite balanced shows each signal on the other side of the centre too."""
    guest = pairs.guest
    host = pairs.host
    # A faint image comes and goes in the noise, so its edges need not be the host's.
    may_flicker = (guest.vagueness > pairs.scene.window) & pairs.is_during & pairs.has_host_switched
    # The `part_rules` may have left only its beginning or its end.
    nearer_edge = np.minimum(abs(guest.start - host.start), abs(guest.stop - host.stop))  # lines from the host's
    is_remnant = pairs.shares_an_edge & (nearer_edge < pairs.scene.window / 2) & (pairs.ratio > _IMAGE_REJECTION)
    return (pairs.ratio > CORE) & pairs.is_opposite & (_is_in_step(pairs) | may_flicker | is_remnant)


def is_alias(pairs: Pairs) -> np.ndarray:
    """What lies at one end of the spectrum shows at the other."""
    is_across = (pairs.distance_around <= TOUCHING) & (pairs.distance > TOUCHING)
    return is_across & pairs.is_during & (pairs.ratio > 1)


def is_made_by_clipping(pairs: Pairs) -> np.ndarray:
    """A converter that clips makes harmonics of the host all over the band."""
    # Clipping presses the noise down. Its return is a step, which can make the guest outlast the host.
    is_mostly_during = pairs.is_during | (pairs.overlap > _MOSTLY * pairs.guest.length)
    return (pairs.ratio > CORE) & is_mostly_during & pairs.host.is_clipped & pairs.has_host_switched


def is_beyond_range(pairs: Pairs) -> np.ndarray:
    """The guest is further under the host than a receiver is free of spurs."""
    guest = pairs.guest
    is_blip = guest.is_near_noise & (guest.length < LASTING * pairs.scene.window + 2 * guest.vagueness)
    is_weak_then = ((guest.is_weak & pairs.is_during) | is_blip) & pairs.has_host_switched
    is_weak_product = is_weak_then & (pairs.ratio > _SPUR_FREE_RANGE)
    # A transmitter's oscillator may be heard settling a little before its amplifier comes on.
    begins_nearly = abs(guest.since - pairs.host.since) < guest.length / LASTING
    is_key_up = begins_nearly & pairs.has_host_begun & (guest.stop < pairs.host.stop)
    is_switched_product = (pairs.shares_an_edge | is_key_up) & (pairs.ratio > _SWITCHED_RANGE)
    is_rounding_error = pairs.is_during & (pairs.ratio > _FLOAT_RANGE)
    return np.asarray(is_weak_product | is_switched_product | is_rounding_error)


DROPS: tuple[Rule, ...] = (
    is_splatter,
    is_scattered_splatter,
    is_smear,
    is_ramp,
    is_faint_echo,
    is_spectral_line,
    is_dc_settling,
    is_mirror_image,
    is_alias,
    is_made_by_clipping,
    is_beyond_range,
)


# A guest that is a component of the host.


def is_close_by(pairs: Pairs) -> np.ndarray:
    """The two come and go together, and lie closer than two transmitters would."""
    return pairs.is_together & ((abs(pairs.offset) < NEAR) | (pairs.distance <= NEAR / 2))


def is_bridged(pairs: Pairs) -> np.ndarray:
    """The two are on at the same times, and the spectrum between them is not empty."""
    guest = pairs.guest
    # The spectrum between two tones of FSK is flatter than a skirt.
    may_be_fsk = _is_in_step(pairs) & (2 * pairs.host.pedestal > guest.noise) & is_within(pairs.ratio, LESSER)
    between = np.where(may_be_fsk, guest.pedestal, pairs.skirt_seen)  # the power per bin in the valley
    is_filled = (2 * between > guest.noise) & (guest.density < DEEP * between)
    is_filled |= may_be_fsk & pairs.is_beside & (between > ALIKE * guest.noise)
    is_shallow = guest.density < CORE * between
    is_side_lobe = pairs.ratio > LESSER
    alternates = may_be_fsk & (guest.roughness + pairs.host.roughness > _ALTERNATING)
    # Neighbouring channels of like power are wider than they are apart, and the tones of one signal are not.
    is_tone = (pairs.ratio > 1) & (is_side_lobe | is_shallow | alternates | (pairs.distance > guest.width))
    # One may set in later, as data does after a bare carrier, or end sooner, as a preamble does.
    is_partial = pairs.shares_an_edge & (is_side_lobe | (is_shallow & (pairs.distance < NEAR)))
    return is_filled & ((pairs.is_together & is_tone) | is_partial)


def is_faint_beside(pairs: Pairs) -> np.ndarray:
    """The two switch at the same instants, and the guest is much weaker, or too faint for a valley to be seen."""
    is_faint = (pairs.guest.density < CORE * pairs.guest.noise) | ((pairs.ratio > ALIKE) & _is_host_lasting(pairs))
    return _is_in_step(pairs) & is_faint & pairs.is_beside


def is_same_click(pairs: Pairs) -> np.ndarray:
    """The two are wide and at the same instant: an impulse, whose single spectrum has valleys by chance."""
    guest = pairs.guest
    host = pairs.host
    is_short = np.maximum(guest.length, host.length) < CLICK * pairs.scene.window
    is_wide = np.minimum(guest.width, host.width) > 2 * NEAR
    return np.asarray(is_short & is_wide & (pairs.overlap > 0))


def is_overlaid(pairs: Pairs) -> np.ndarray:
    """The guest lies on the host, and does not stand out from what the host's own spectrum has there."""
    guest = pairs.guest
    host = pairs.host
    is_on_it = (guest.width < WIDER * host.width) & (pairs.distance < 0) & (2 * pairs.overlap > guest.length)
    is_flare = is_on_it & (guest.density < CORE * guest.noise) & (host.vagueness > 1)  # of a faint signal
    # Pulses that fill the band are not all alike, so some of their lobes stand out from the mean.
    fills_band = (2 * (host.highest - host.lowest) > pairs.scene.size) & (host.roughness > 1)
    is_lobe = pairs.is_during & fills_band & guest.is_near_noise
    is_buried = guest.power < ALIKE * _power_under_guest(pairs)
    return np.asarray(is_flare | is_lobe | is_buried)


def is_within_swing(pairs: Pairs) -> np.ndarray:
    """The guest is on for part of the host's time, in bins that the host's modulation has filled at other times."""
    guest = pairs.guest
    host = pairs.host
    is_passing = pairs.is_during & ~(pairs.begin_together & pairs.end_together)
    has_swung = host.widest_core > CARRIER
    is_inside_swing = 2 * abs(pairs.offset) < host.widest_core + guest.width
    is_outside_core = 2 * abs(pairs.offset) > host.width  # for what lies inside there is `is_overlaid`
    is_no_stronger = guest.power < 2 * host.power  # a swing may take all of the host's power with it
    return np.asarray(is_passing & has_swung & is_inside_swing & is_outside_core & is_no_stronger)


def is_sideband(pairs: Pairs) -> np.ndarray:
    """The guest comes and goes with a stronger carrier, and has a twin on the other side of it."""
    offsets = pairs.offset
    chosen = np.flatnonzero(pairs.is_together & (pairs.ratio > _CARRIER_OVER_SIDEBAND))
    # Sorted by host and then by distance from it, twins come one after the other.
    chosen = chosen[np.lexsort((abs(offsets[chosen]), pairs.host.rows[chosen]))]
    one = chosen[:-1]
    other = chosen[1:]
    is_twin = (pairs.host.rows[one] == pairs.host.rows[other]) & (abs(offsets[one] + offsets[other]) <= TOUCHING / 2)
    is_twin &= is_within(pairs.ratio[one] / pairs.ratio[other], _TWINS)
    holds = np.zeros(len(offsets), bool)
    holds[one[is_twin]] = True
    holds[other[is_twin]] = True
    return holds


JOINS: tuple[Rule, ...] = (
    is_close_by,
    is_bridged,
    is_faint_beside,
    is_same_click,
    is_overlaid,
    is_within_swing,
    is_sideband,
)


# A guest that is the host at a later time.


def is_carried_on(pairs: Pairs) -> np.ndarray:
    """The guest takes over in the host's band with like power, as when a chirp jumps or a carrier is modulated."""
    guest = pairs.guest
    host = pairs.host
    window = pairs.scene.window
    begins_before_host_ends = (guest.start > host.start) & (guest.start < host.stop + window / 2)
    outlasts_host = pairs.has_host_ended & (guest.stop > host.stop - window)
    shared_bins = -pairs.distance
    is_same_band = 2 * shared_bins > np.minimum(guest.width, host.width)
    # A slow sweep has left most of its band, and each of its passes is listed.
    is_same_band &= (host.width < WIDER * host.widest_core) | (host.length < pairs.scene.end - pairs.scene.first)
    are_clear = np.maximum(guest.vagueness, host.vagueness) <= 1  # a faint one would be minor, and its time be lost
    are_alike = is_within(pairs.ratio, LESSER)
    return np.asarray(begins_before_host_ends & outlasts_host & is_same_band & are_clear & are_alike)


TAKEOVERS: tuple[Rule, ...] = (is_carried_on,)


def _power_under_guest(pairs: Pairs) -> np.ndarray:
    """Returns the host's mean power in the bins of a guest that lies within it, and 0 for any other."""
    is_inside = pairs.is_during & (pairs.guest.low >= pairs.host.lowest) & (pairs.guest.high <= pairs.host.highest)
    power = np.zeros(len(pairs))
    if is_inside.any():
        guest = pairs.guest.where(is_inside)
        host = pairs.host.where(is_inside)
        spectra = cast(Curves, host.energy)
        energy = spectra.spans.sum(spectra.values * spectra.spans.holds(guest.low, guest.high))
        # The guest may have been measured with the host.
        power[is_inside] = (energy - guest.power * guest.length) / host.length
    return power


def _is_host_lasting(pairs: Pairs) -> np.ndarray:
    """Whether the host is so long that edges in common with it are no chance."""
    return np.asarray(pairs.host.length > LASTING * pairs.scene.window)


def _is_in_step(pairs: Pairs) -> np.ndarray:
    """Whether the two switch at the very same instants, as far as noise shows. It is stricter than `is_together`."""
    guest = pairs.guest
    host = pairs.host
    window = pairs.scene.window
    slack = window / 2 + np.minimum(guest.vagueness + host.vagueness, host.length / LASTING + window)
    return pairs.is_together & (abs(guest.start - host.start) < slack) & (abs(guest.stop - host.stop) < slack)
