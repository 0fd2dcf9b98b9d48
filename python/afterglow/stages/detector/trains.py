"""Joins the pulses of a slowly keyed packet into one emission, for `gap="auto"`.

Pieces of like frequency and power that follow each other closely make a train. A stretch of a train is a packet if it
passes every one of PACKET_RULES. Otherwise its pieces stay emissions of their own.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.emission import Emission

MAX_DELAY = 0.5  # seconds that a piece may wait to become part of a packet

_MAX_PAUSE_PULSES = 10  # codes pause for up to about 8 of their shortest pulses, and for longer between frames
_MAX_PAUSE = 0.1  # seconds
_MAX_POWER_STEP = 10.0  # dB from piece to piece; the window lowers a short pulse, and pauses lower a group of them
_MAX_PLAIN_PRODUCT = 3.0  # of a bare pulse's length and bandwidth
_MAX_PLAIN_BINS = 4.5  # the window makes a tone about 3 bins wide
_MIN_PULSES = 5
_MAX_KINDS_OF_PAUSE = 3  # for a zero, for a one, and for the start of a frame
_JITTER = 0.1  # of a length or a pause, besides half a window
_MAX_PIECES = 2048  # of a train, which bounds its memory


class Piece(NamedTuple):
    """A signal as the finder has followed it, which may yet be joined to others or split."""

    emission: Emission
    bandwidth: float  # Hz, of a flat spectrum whose power is as concentrated; splatter adds little to it
    raw_power: float  # linear, with no offset or correction
    window: float  # seconds

    @property
    def length(self) -> float:
        return self.emission.stop - self.emission.start

    @property
    def is_plain(self) -> bool:
        """Whether it carries nothing within itself: it is no wider than its length or the window makes it."""
        return self.bandwidth * self.length < _MAX_PLAIN_PRODUCT or self.bandwidth * self.window < _MAX_PLAIN_BINS


class Unfinished(NamedTuple):
    """The signals that the finder has yet to hand over."""

    horizon: float  # seconds, before which no other can begin
    starts: np.ndarray  # seconds
    lows: np.ndarray  # Hz
    highs: np.ndarray


def _pauses(pieces: list[Piece]) -> np.ndarray:
    times = np.array([piece.emission[:2] for piece in pieces])
    return np.asarray(times[1:, 0] - times[:-1, 1])


def _kinds(seconds: np.ndarray, window: float) -> int:
    """Returns how many distinct values there are among these times."""
    count = 0
    reached = -math.inf
    for value in np.sort(seconds).tolist():
        if value > reached:
            count += 1
            reached = value * (1 + _JITTER) + window / 2
    return count


def _has_many_pulses(pieces: list[Piece]) -> bool:
    """A few bursts close together are a call and its answer, or a packet and its repeats."""
    return len(pieces) >= _MIN_PULSES


def _keeps_a_clock(pieces: list[Piece]) -> bool:
    """A code has a few kinds of pause and uses them again and again. Unrelated bursts have pauses of any length."""
    kinds = _kinds(_pauses(pieces), pieces[0].window)
    return kinds <= min(_MAX_KINDS_OF_PAUSE, (len(pieces) - 1) / 3)


def _carries_data(pieces: list[Piece]) -> bool:
    """Equal pulses at equal pauses say nothing. They are a beacon's or a radar's, and each is an emission."""
    window = pieces[0].window
    return _kinds(_pauses(pieces), window) > 1 or _kinds(np.array([piece.length for piece in pieces]), window) > 1


PACKET_RULES: tuple[Callable[[list[Piece]], bool], ...] = (_has_many_pulses, _keeps_a_clock, _carries_data)


def _longest_pause(pulse: float) -> float:
    return min(_MAX_PAUSE_PULSES * pulse, _MAX_PAUSE)


def _grouped(train: list[Piece]) -> list[list[Piece]]:
    """Returns the pieces of each emission in a train."""
    plain_lengths = [piece.length for piece in train if piece.is_plain]
    if len(train) == 1 or not plain_lengths:
        return [[piece] for piece in train]
    shortest = float(np.quantile(plain_lengths, 0.25))
    breaks = (np.flatnonzero(_pauses(train) > _longest_pause(shortest)) + 1).tolist()
    groups = []
    for first, end in zip([0, *breaks], [*breaks, len(train)], strict=True):
        stretch = train[first:end]
        if all(rule(stretch) for rule in PACKET_RULES):
            groups.append(stretch)
        else:
            groups += [[piece] for piece in stretch]
    return groups


def _joined(pieces: list[Piece]) -> Emission:
    """Returns the emission that the pieces make. Its band and its centre are their means, weighted by energy."""
    if len(pieces) == 1:
        return pieces[0].emission
    starts, stops, lows, highs, frequencies, powers, snrs = np.array([piece.emission for piece in pieces]).T
    energies = (stops - starts) * 10 ** ((powers - powers.max()) / 10)
    low, high, frequency = np.average([lows, highs, frequencies], axis=1, weights=energies).tolist()
    power = powers.max() + 10 * np.log10(energies.sum() / (stops[-1] - starts[0]))
    noise_density = np.median(powers - snrs - 10 * np.log10(highs - lows))  # dB in 1 Hz
    snr = power - noise_density - 10 * math.log10(high - low)
    return Emission(float(starts[0]), float(stops[-1]), low, high, frequency, float(power), float(snr))


def _follows(piece: Piece, last: Piece) -> bool:
    """Whether a piece may be the next of the train that ends with `last`."""
    new = piece.emission
    old = last.emission
    if abs(new.frequency - old.frequency) > max(piece.bandwidth, last.bandwidth):
        return False
    is_soon = 0 < new.start - old.stop <= _longest_pause(min(piece.length, last.length))
    return is_soon and abs(new.power - old.power) <= _MAX_POWER_STEP


class Trains:
    """Holds pieces back until it is clear whether they are part of a packet."""

    def __init__(self) -> None:
        self._trains: list[list[Piece]] = []

    def __bool__(self) -> bool:
        return bool(self._trains)

    def add(self, pieces: list[Piece]) -> None:
        for piece in sorted(pieces):
            train = next((each for each in self._trains if each[0].is_plain and _follows(piece, each[-1])), None)
            if train:
                train.append(piece)
            else:
                self._trains.append([piece])

    def take(self, unfinished: Unfinished | None) -> list[Emission]:
        """Returns the emissions that nothing more can join. With no `unfinished` signals, those are all."""
        done = []
        waiting = []
        for train in self._trains:
            can_grow = train[0].is_plain and len(train) < _MAX_PIECES
            if not unfinished or not can_grow or _has_ended(train[-1], unfinished):
                done += _grouped(train)
            elif train[0].emission.stop < unfinished.horizon - MAX_DELAY:
                *earlier, last = _grouped(train)
                done += earlier
                waiting.append(last)
            else:
                waiting.append(train)
        self._trains = waiting
        return [_joined(pieces) for pieces in done]


def _has_ended(last: Piece, unfinished: Unfinished) -> bool:
    """Whether no piece can follow this one any more."""
    stop = last.emission.stop
    latest_start = stop + _longest_pause(last.length)
    if latest_start > unfinished.horizon:
        return False
    if stop < unfinished.horizon - MAX_DELAY:
        return True
    is_in_time = (unfinished.starts > stop) & (unfinished.starts <= latest_start)
    is_in_band = (unfinished.lows < last.emission.high) & (unfinished.highs > last.emission.low)
    return not (is_in_time & is_in_band).any()
