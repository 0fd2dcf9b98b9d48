"""Joins the pulses of a slowly keyed packet into one emission, for `gap="auto"`.

Pieces of like frequency and power that follow each other closely make a train. A stretch of a train is a packet if it
passes every one of PACKET_RULES. Otherwise its pieces stay emissions of their own.
"""

import math
from collections.abc import Callable

import numpy as np

from .figures import Pieces
from .scales import LASTING, PULSED
from .tables import Groups, best_of_each, overlapping

MAX_DELAY = 0.5  # seconds that a piece may wait to become part of a packet

_MAX_PAUSE_PULSES = 10  # codes pause for up to about 8 of their shortest pulses, and for longer between frames
_MAX_PAUSE = 0.03  # seconds, for which every lone pulse is reported later
_MAX_POWER_STEP = 10.0  # dB from piece to piece; the window lowers a short pulse, and pauses lower a group of them
_MAX_CARRIER_PRODUCT = 3.0  # of a bare pulse's length and bandwidth
_MAX_CARRIER_BINS = 4.5  # the window makes a tone about 3 bins wide
_MIN_PULSES = 5
_MAX_KINDS_OF_PAUSE = 3  # for a zero, for a one, and for the start of a frame
_JITTER = 0.1  # of a length or a pause, besides half a window
_MAX_WAITING = 2048  # pieces; with more, all trains end


def _pauses(train: Pieces) -> np.ndarray:
    return np.asarray(train.start[1:] - train.stop[:-1])


def _kinds(seconds: np.ndarray, window: float) -> int:
    """Returns how many distinct values there are among these times."""
    count = 0
    reached = -math.inf
    for value in np.sort(seconds).tolist():
        if value > reached:
            count += 1
            reached = value * (1 + _JITTER) + window / 2
    return count


def _has_many_pulses(train: Pieces, window: float) -> bool:
    """A few bursts close together are a call and its answer, or a packet and its repeats."""
    return len(train) >= _MIN_PULSES


def _keeps_a_clock(train: Pieces, window: float) -> bool:
    """A code has a few kinds of pause and uses them again and again. Unrelated bursts have pauses of any length."""
    return _kinds(_pauses(train), window) <= min(_MAX_KINDS_OF_PAUSE, (len(train) - 1) / 3)


def _carries_data(train: Pieces, window: float) -> bool:
    """Equal pulses at equal pauses say nothing. They are a beacon's or a radar's, and each is an emission."""
    return _kinds(_pauses(train), window) > 1 or _kinds(train.length, window) > 1


PACKET_RULES: tuple[Callable[[Pieces, float], bool], ...] = (_has_many_pulses, _keeps_a_clock, _carries_data)


def _longest_pause(pulses: np.ndarray) -> np.ndarray:
    return np.asarray(np.minimum(_MAX_PAUSE_PULSES * pulses, _MAX_PAUSE))


class Trains:
    """Holds pieces back until it is clear whether they are part of a packet."""

    def __init__(self, window: float) -> None:
        self._window = window  # seconds
        self._waiting: Pieces | None = None

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, pieces: Pieces) -> None:
        self._waiting = self._waiting.plus(pieces) if self._waiting else pieces

    def take(self, now: float, unfinished: np.ndarray | None) -> Pieces | None:
        """Returns the emissions that nothing more can join. Signals that began at `unfinished` have yet to be added."""
        if not self._waiting:
            return None
        pieces = self._waiting[self._waiting.start.argsort(kind="stable")]
        is_carrier = self._is_carrier(pieces)
        is_keyed = (pieces.roughness > PULSED) & (pieces.length > LASTING * self._window)
        is_pulse = is_carrier & ~is_keyed  # one pulse, and not several that `gap` has joined
        # Noise makes some pulses seem shorter than they are.
        longest_pauses = _longest_pause(pieces.length + self._window / 2)  # seconds, after each
        trains = _trains(pieces, longest_pauses)
        packets = np.arange(len(pieces))  # the first piece of the emission that each belongs to
        for train in np.flatnonzero((trains.counts >= _MIN_PULSES) & trains.max(is_pulse)).tolist():
            rows = trains.rows_of(train)
            packets[rows] = rows[self._packets(pieces[rows], is_pulse[rows])]

        # A frame may begin with keyed pieces, before its first lone pulse.
        can_grow = trains.max(is_carrier) & trains.max(_may_be_followed(pieces, longest_pauses, now, unfinished))
        is_recent = np.isin(packets, packets[pieces.stop > now - MAX_DELAY])
        is_waiting = can_grow[trains.labels] & is_recent & (len(pieces) < _MAX_WAITING)
        self._waiting = pieces[is_waiting]
        if is_waiting.all():
            return None
        return _joined(pieces[~is_waiting], Groups(np.unique(packets[~is_waiting], return_inverse=True)[1]))

    def _is_carrier(self, pieces: Pieces) -> np.ndarray:
        """Whether each is a carrier, keyed or not: it is no wider than its length or the window makes it."""
        is_short = pieces.bandwidth * pieces.length < _MAX_CARRIER_PRODUCT
        return np.asarray(is_short | (pieces.bandwidth * self._window < _MAX_CARRIER_BINS))

    def _packets(self, train: Pieces, is_pulse: np.ndarray) -> np.ndarray:
        """Returns, for each piece of a train, the first piece of its emission."""
        shortest = np.quantile(train.length[is_pulse], 0.25)
        firsts = np.arange(len(train))
        for rows in np.split(firsts.copy(), np.flatnonzero(_pauses(train) > _longest_pause(shortest)) + 1):
            stretch = train[rows]
            if all(rule(stretch, self._window) for rule in PACKET_RULES):
                firsts[rows] = rows[0]
        return firsts


def _trains(pieces: Pieces, longest_pauses: np.ndarray) -> Groups:
    """Links each piece to the nearest before it that has its frequency and about its power."""
    later, earlier = overlapping(pieces.start, pieces.stop + longest_pauses)
    pause = pieces.start[later] - pieces.stop[earlier]
    shift = abs(pieces.frequency[later] - pieces.frequency[earlier])
    is_near = (pause > 0) & (shift <= np.maximum(pieces.bandwidth[later], pieces.bandwidth[earlier]))
    later, earlier, pause = (each[is_near] for each in (later, earlier, pause))
    is_soon = pause <= np.minimum(longest_pauses[later], longest_pauses[earlier])
    possible = np.flatnonzero(is_soon & (abs(pieces.power[later] - pieces.power[earlier]) <= _MAX_POWER_STEP))
    best = possible[best_of_each(later[possible], pause[possible])]
    return Groups.linked(len(pieces), later[best], earlier[best])


def _may_be_followed(
    pieces: Pieces, longest_pauses: np.ndarray, now: float, unfinished: np.ndarray | None
) -> np.ndarray:
    """Whether a pulse that follows each piece may yet begin, or has begun."""
    latest_start = pieces.stop + longest_pauses
    starts = np.sort(unfinished) if unfinished is not None else np.empty(0)
    return np.asarray((latest_start > now) | (starts.searchsorted(pieces.stop) < starts.searchsorted(latest_start)))


def _joined(pieces: Pieces, packets: Groups) -> Pieces:
    """Returns the emissions that the pieces make. A packet's band and centre are their means, weighted by energy."""
    if len(packets.counts) == len(pieces):
        return pieces
    start = packets.min(pieces.start)
    stop = packets.max(pieces.stop)
    energy = pieces.length * 10 ** (pieces.power / 10)
    low, high, frequency, bandwidth = (
        packets.mean(each, energy) for each in (pieces.low, pieces.high, pieces.frequency, pieces.bandwidth)
    )
    power = 10 * np.log10(packets.sum(energy) / (stop - start))
    noise = packets.mean(pieces.power - pieces.snr - 10 * np.log10(pieces.high - pieces.low), energy)  # dB in 1 Hz
    snr = power - noise - 10 * np.log10(high - low)
    raw_power = packets.sum(pieces.raw_power * pieces.length) / (stop - start)
    joined = Pieces(start, stop, low, high, frequency, power, snr, bandwidth, raw_power, packets.max(pieces.roughness))
    # A lone piece keeps its figures to the last bit, whatever is handed out with it.
    is_packet = packets.counts > 1
    return joined[is_packet].plus(pieces[~is_packet[packets.labels]])
