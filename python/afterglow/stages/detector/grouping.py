"""Which tracks are one signal: its tones, its sidebands, its stretches, and what it causes in the receiver."""

import copy
import itertools
import math
from collections.abc import Callable

import numpy as np

from .extent import BAND_GAP
from .pauses import Gap
from .spectra import Spectra
from .statistics import NoiseModel
from .track import HEADROOM, NO_SPECTRUM, Spectrum, Track

_NEAR = 24  # bins between the middles of tracks that are one if they come and go together
_ALIKE = 10.0  # of two powers
_SPUR = 30.0  # of a signal's power over that of a track which is taken for its product, if they come and go together
_BRIDGE = 3e4  # of two tracks' peaks over the valley between them, if they are the tones of one signal
_SPUR_FREE_RANGE = 3e4  # of a cheap receiver: what is this far under a signal may be made by it, anywhere in the band
_FAINT = 60.0  # the SNR under which such a product is not told from a signal
_LINE_BINS = 2 * BAND_GAP  # the width of a bare carrier, at most
_DROPOUT_WINDOWS = 12  # for which a steady line may vanish, when a strong signal sets in and the gain dips
_MAX_TONES = 8
_COMPARED_LINES = 512

_numbers = itertools.count()


class Signal:
    """A track, with those that have been joined to it. Times are lines, and frequencies are bins."""

    def __init__(self, track: Track, seen_to_begin: bool, may_be_older: bool) -> None:
        """It may be older if it was there from its interval's first line. Until then it passed for another's skirt."""
        self.track, self.seen_to_begin, self.may_be_older = track, seen_to_begin, may_be_older
        self.families: tuple[int, ...] = (next(_numbers),)  # shared by tones that take turns
        self.bridges: tuple[int, ...] = ()  # the families that there is power towards
        self._begins, self._ends, self._hidden = math.inf, -math.inf, 0.0
        self._energy: Spectrum = NO_SPECTRUM
        self._tones: tuple[tuple[int, int], ...] = ()  # the other bands that it may go on in
        self._products = track.low, track.high  # from the lowest to the highest

    @property
    def begins(self) -> float:
        return min(self._begins, self.track.begins)

    @property
    def ends(self) -> float:
        return max(self._ends, self.track.ends, self.track.begins + 1)

    @property
    def length(self) -> float:
        return self.ends - self.begins

    @property
    def energy(self) -> Spectrum:
        return self._energy.plus(self.track.energy) if len(self._energy.values) else self.track.energy

    @property
    def seen_lines(self) -> float:
        return max(1.0, self.ends - self.begins - self._hidden - self.track.hidden)

    @property
    def bands(self) -> tuple[tuple[int, int], ...]:
        return (self.track.low, self.track.high), *self._tones

    @property
    def middle(self) -> float:
        return (self.track.low + self.track.high) / 2

    @property
    def is_steady_line(self) -> bool:
        """Whether it is a bare carrier that has been on from the start, such as a spur of the receiver."""
        return not self.seen_to_begin and self.track.width <= _LINE_BINS

    def compare(self, others: list["Signal"], spectra: Spectra) -> None:
        """With a near one of like power on each side, while their spectra are at hand. `others` are on with it."""
        alike = [each for each in others if 1 / _SPUR < each.track.level / self.track.level < _SPUR]
        for side in (-1, 1):
            beside = (each for each in alike if (each.middle - self.middle) * side > 0)
            if other := max(beside, key=lambda each: each.track.level / abs(each.middle - self.middle), default=None):
                pair = sorted((self.track, other.track), key=lambda track: track.low)
                start = max(max(track.start for track in pair) + spectra.model.window_lines, spectra.first)
                stop = min(min(track.stop for track in pair) - spectra.model.window_lines, start + _COMPARED_LINES)
                if start < stop and _take_turns(pair, spectra, start, stop):
                    self.families += other.families[:1]
                elif start < stop and _is_bridged(pair, spectra, start, stop):
                    self.bridges += other.families[:1]

    def overlaps(self, first: float, last: float) -> bool:
        return (self.track.stop > first or self._ends > first) and (self.track.start < last or self._begins < last)

    def distance(self, other: "Signal") -> int:
        """Bins between the nearest bands."""
        return min(max(a - d, c - b) for a, b in self.bands for c, d in other.bands)

    def touches(self, other: "Signal") -> bool:
        return self.distance(other) <= max(BAND_GAP, min(self.track.width, other.track.width) // 16)

    def adjoins(self, other: "Signal") -> bool:
        """Whether their skirts meet."""
        own, others = self.energy, other.energy
        return max(own.low - others.high, others.low - own.high) <= BAND_GAP

    def spans(self, other: "Signal") -> bool:
        """Whether the other lies among its products, or is no further from its tones than they are apart."""
        middles = [(low + high) / 2 for low, high in self.bands]
        reach = max(_NEAR, max(middles) - min(middles))
        return (
            min(middles) - reach < other.middle < max(middles) + reach
            or self._products[0] < other.middle < self._products[1]
        )

    def join(self, other: "Signal", role: str) -> None:
        """An "earlier" stretch or a "tone" adds time and power, a "skirt" power, and a "product" neither."""
        self._products = min(self._products[0], other._products[0]), max(self._products[1], other._products[1])
        if role == "product":
            return
        own, added = self.energy, other.energy
        shared = min(self.ends, other.ends) - max(self.begins, other.begins)  # lines, which both have measured
        if shared > 0 and role == "earlier":
            track = self.track
            share = min(1.0, (other.ends - max(other.begins, track.begins)) / max(1.0, track.ends - track.begins))
            added = added.plus(track.energy._replace(values=-max(0.0, share) * track.energy.values))
        elif shared > 0:
            twice = own.over(added.low, added.high) * (shared / (self.ends - self.begins))
            twice = np.minimum(twice, added.values * (shared / (other.ends - other.begins)))
            added = added._replace(values=added.values - np.maximum(0, twice))
        self._energy = self._energy.plus(added)
        if role != "skirt":
            self.seen_to_begin = other.seen_to_begin if other.begins < self.begins else self.seen_to_begin
            self._begins, self._ends = min(self._begins, other.begins), max(self._ends, other.ends)
            self._hidden += (other.ends - other.begins - other.seen_lines) * (role == "earlier")
            self._tones = tuple(dict.fromkeys(other.bands[:1] + self._tones + other.bands))[:_MAX_TONES]
            self.families = tuple(dict.fromkeys(self.families + other.families))[-_MAX_TONES:]
            self.bridges = tuple(dict.fromkeys(self.bridges + other.bridges))[-_MAX_TONES:]


def _take_turns(pair: list[Track], spectra: Spectra, start: int, stop: int) -> bool:
    """Whether one gains the power that the other loses, too often for chance: the tones of FSK."""
    series = np.array([track.series(spectra, start, stop) for track in pair])
    series -= series.mean(axis=1, keepdims=True)
    (first, both), (_, second) = np.einsum("at,bt->ab", series, series).tolist()
    turns = np.count_nonzero(np.diff(series[0] > series[1]))
    return bool(both < -0.25 * (first + second) and both**2 * turns > 6 * first * second)


def _is_bridged(pair: list[Track], spectra: Spectra, start: int, stop: int) -> bool:
    """Keying between two tones leaves power between them. Neighbouring channels are wider than they are apart."""
    lower, upper = pair
    low, high = lower.high, upper.low
    if high - low < min(lower.high - lower.low, upper.high - upper.low) or high <= low:
        return False
    between = np.sort(spectra.total(start, stop, low, high))[(high - low) // 4] / (stop - start)
    peak = min(track.recent.values.max(initial=0) for track in (lower, upper))
    return bool(between > max(peak / _BRIDGE, 2 * spectra.deviation(start, stop - start, low, high)))


class Grouping:
    def __init__(self, model: NoiseModel, gap: Gap, patience: float = math.inf) -> None:
        """An ended signal waits at most `patience` lines for others that it may be part of."""
        self._window = model.window_lines
        self._size = model.size
        self._gaps = gap
        self._gap = gap.longest
        self._patience = patience
        self._blind = 2 * self._window + 8  # lines

    def settle(self, signals: list[Signal], horizon: float) -> list[Signal]:
        """Removes those that nothing after line `horizon` can add to. Returns the ones that are no part of others."""
        undecided = [each for each in signals if each.track.is_on]
        ready = [each for each in signals if horizon == math.inf or self._is_ready(each, undecided, horizon)]
        ready.sort(key=lambda each: each.ends)
        ready = [each for each in ready if not self._joined(each, signals, self._is_earlier)]
        ready.sort(key=lambda each: each.track.level)
        ready = [each for each in ready if not self._joined(each, signals, self._role)]
        settled = set(ready)
        signals[:] = [each for each in signals if each not in settled]
        return ready

    def _is_ready(self, signal: Signal, undecided: list[Signal], horizon: float) -> bool:
        if signal.track.is_on:
            return False
        due = signal.ends + self._reach(signal)
        if due >= horizon:
            return False
        if due + self._patience < horizon:
            return True
        return not any(signal.begins < other.ends < signal.ends + self._slack(other) for other in undecided)

    def _reach(self, signal: Signal) -> float:
        """Returns the lines after a signal's end within which another track may go on with it."""
        return self._gap + self._blind + (_DROPOUT_WINDOWS * self._window if signal.is_steady_line else 0)

    def preview(self, signals: list[Signal]) -> list[Signal]:
        """What they would be if all ended now."""
        return self.settle([copy.copy(each) for each in signals], math.inf)

    def _joined(
        self, part: Signal, signals: list[Signal], role_of: Callable[[Signal, Signal, list[Signal]], str]
    ) -> bool:
        first, last = part.begins - self._gap - self._window, part.ends + self._reach(part)
        near = [each for each in signals if each.overlaps(first, last) and each is not part]
        half = self._size / 2  # the two ends of the band are neighbours
        near.sort(key=lambda each: -each.track.level / (1 + half - abs(abs(each.middle - part.middle) - half)) ** 2)
        for host in near[:_MAX_TONES]:
            if role := role_of(part, host, near):
                host.join(part, role)
                signals.remove(part)
                return True
        return False

    def _slack(self, signal: Signal) -> float:
        return 1.5 * self._window + signal.track.vagueness

    def _is_earlier(self, part: Signal, host: Signal, _: list[Signal]) -> str:
        """A signal that has moved out of its band, as a chirp does, goes on as another track."""
        if host.track.begins <= part.begins + self._window / 2 or host.ends <= part.ends:
            return ""
        pause, ratio = host.track.begins - part.ends, part.track.level / host.track.level
        # A step of gain changes the noise by as much.
        if not any(1 / _ALIKE < ratio * scale < _ALIKE for scale in (1, host.track.gain / part.track.gain)):
            return ""
        # What lies within a window of a track is taken for its edge, so a fast chirp has moved on by then.
        swept = part.track.width * pause / (part.ends - part.track.begins)
        has_swept = pause <= self._blind and 0 < part.distance(host) <= BAND_GAP + swept
        is_as_wide = pause <= self._window or 1 / 3 < part.track.width / host.track.width < 3
        longest = self._gaps.for_width(min(part.track.width, host.track.width)) + 1
        if part.is_steady_line and part.track.snr < _FAINT:
            longest = max(longest, min(_DROPOUT_WINDOWS * self._window, part.length / 4))
        return "earlier" if has_swept or (pause <= longest and is_as_wide and part.touches(host)) else ""

    def _role(self, part: Signal, host: Signal, others: list[Signal]) -> str:
        """What the part is to the host, for `Signal.join`, or "" if it is another signal."""
        if not set(host.families).isdisjoint(part.families):
            return "tone"
        if not host.overlaps(part.begins - self._window, part.ends + self._window):
            return ""
        ratio, length, host_length = host.track.level / part.track.level, part.length, host.length
        if host.track.is_dc_spike(self._size) and length < host_length / 2 and ratio < _SPUR**2:
            return ""
        slack = min(self._slack(part), 1.5 * self._window + host_length)
        early, late = host.begins - part.begins, part.ends - host.ends
        is_inside = early < slack and late < slack
        if part.touches(host):
            if is_inside and (ratio * HEADROOM > 1 or host.track.peak * HEADROOM > part.track.peak):
                is_counted = any(low - 2 <= part.track.low and part.track.high <= high + 2 for low, high in host.bands)
                return "product" if is_counted else "tone" if ratio < _ALIKE else "skirt"
            if ratio > 1 and max(0, early) + max(0, late) < host_length / 2 + slack:
                return "product"  # such as its oscillator, which is on a little longer
        elif part.is_steady_line and host.is_steady_line:
            return ""  # being always on, they have shown nothing in common
        if not is_inside or ratio < 1 / _ALIKE:
            return ""
        if host.seen_to_begin and ratio > _SPUR_FREE_RANGE and part.track.snr < _FAINT:
            return "product"
        # A weak or near part may have missed a first or last pulse.
        is_vague = not part.track.stands_alone or part.distance(host) < _NEAR
        is_throughout = min(early * (not part.may_be_older), late) > -slack - is_vague * min(
            self._gap, host_length / 10
        )
        if is_throughout and (role := self._role_throughout(part, host, others)):
            return role
        if part.track.level < _ALIKE * host.track.spill * part.track.width and ratio >= _SPUR:
            return "product"
        distance = max(1, int(host.track.distance(part.track.low, part.track.high, self._size)))
        at_edge = min(abs(early), abs(late)) < slack
        density = part.track.peak / part.track.width
        if length < 2 * slack and (at_edge or part.adjoins(host)) and density < 4 * host.track.peak / distance**2:
            return "product"  # splatter
        return "skirt" if part.adjoins(host) and ratio >= _SPUR and host.spans(part) else ""

    def _role_throughout(self, part: Signal, host: Signal, others: list[Signal]) -> str:
        """For two that come and go together."""
        ratio, tracks = host.track.level / part.track.level, (part.track, host.track)
        if ratio >= 1 and min(each.low for each in tracks) + self._size - max(each.high for each in tracks) <= BAND_GAP:
            return "product"  # what lies at one end of the band shows at the other
        if ratio >= _SPUR:
            if part.adjoins(host):
                return "skirt"
            is_image = abs(part.middle + host.middle - self._size - 1) <= 2 + host.track.width / 4
            is_caused = is_image or host.track.is_clipped or not part.track.stands_alone
            if is_caused and (host.seen_to_begin or not host.track.is_on):
                return "product"
        if abs(part.middle - host.middle) < _NEAR:
            return "tone"
        if not (host.seen_to_begin or part.seen_to_begin):  # being always on, they have shown nothing in common
            return ""
        are_lines = max(each.width for each in tracks) < part.distance(host)
        is_bridged = {*host.bridges} & {*part.families} or {*part.bridges} & {*host.families}
        if is_bridged or part.distance(host) <= _NEAR / 2 or (are_lines and host.spans(part)):
            return "tone"
        is_carrier = ratio > 3 and host.track.width <= 2 * BAND_GAP
        return "tone" if is_carrier and any(self._mirrors(part, other, host) for other in [*others, host]) else ""

    def _mirrors(self, part: Signal, other: Signal, host: Signal) -> bool:
        """Whether the two are sidebands of the host, or it has the other one already."""
        if other is host:
            return any(abs((low + high) / 2 + part.middle - 2 * host.middle) <= 2 for low, high in host.bands[1:])
        is_alike = 0.8 < other.track.level / part.track.level < 1.25 and abs(other.begins - part.begins) < self._slack(
            part
        )
        return is_alike and abs(other.middle + part.middle - 2 * host.middle) <= 2
