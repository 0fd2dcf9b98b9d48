"""Tunes to the signal in a band of the past, and demodulates it a cut at a time. It needs no Qt."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..past.interface import Past
from ..signals.audio import Demodulator
from ..signals.audio_modes import Dial, Squelch, mode_for
from ..signals.description import UNKNOWN
from .box import Box

_EXAMINED_SECONDS = 1.0
_MAX_EXAMINED_SAMPLES = 2**23  # of the stream
_EXAMINED_WIDTHS = 1.5  # of the band, so that there is noise beside the signal
_MIN_CUT_WIDTH = 12e3  # Hz; a narrower cut's filters would reach further than _LIVE_MARGIN
_PIECE_SECONDS = 0.25
_UNSTEADY = "AM", "OOK", "BPSK", "QPSK", "8PSK", "QAM", "OFDM"  # whose envelope FM's squelch may take for noise

_LIVE_MARGIN = 0.01  # seconds of the newest samples that are left for the next cut, since a cut's filters reach ahead
_LIVE_PIECE_SECONDS = 0.1  # at least; each cut has a fixed cost
_MAX_BEHIND = 1.5  # seconds, past which live sound jumps to now
_TUNING_SECONDS = 1.0  # from one look at a live signal to the next, until it is known
_MAX_TUNINGS = 10


class Piece(NamedTuple):
    """The sound of one cut."""

    sound: np.ndarray
    follows: bool  # whether it goes on from the last, with no gap and no other tuning


class Receiver:
    """The receiver of one band. `mode` and `squelch` may be set from any thread."""

    def __init__(self, past: Past, band: tuple[float, float], sample_rate: float) -> None:
        self.band = band  # Hz
        self.mode: str | None = None  # None lets the description choose
        self.squelch: Squelch = None
        self.description = UNKNOWN
        self.position = -math.inf  # seconds, after the last cut
        self._past = past
        self._tuned_at: list[float] = []  # the second of each look at the live signal
        self._examined_seconds = min(_EXAMINED_SECONDS, _MAX_EXAMINED_SAMPLES / sample_rate)
        self._demodulator: Demodulator | None = None
        self._tuning: tuple[object, ...] = ()  # that the demodulator was made for

    @property
    def heard_mode(self) -> str:
        return self.mode or mode_for(self.description, *self.band)

    @property
    def dial(self) -> Dial:
        low, high = self.band
        carrier = self.description.frequency
        return Dial.for_signal(self.heard_mode, low, high, (low + high) / 2 if carrier is None else carrier)

    @property
    def power(self) -> float:
        """The channel's, in dBFS."""
        return self._demodulator.power if self._demodulator else -math.inf

    def tune(self, moment: float) -> None:
        """Looks for the signal in the samples around that second. It stays as it is tuned if nothing can be told."""
        low, high = self.band
        room = max(_EXAMINED_WIDTHS * (high - low), _MIN_CUT_WIDTH) - (high - low)
        around = Box(moment, moment, low, high).widened(self._examined_seconds, room / 2)
        part = Box(*self._past.kept_part(*around))
        surplus = max(0, part.stop - part.start - self._examined_seconds)
        cut = self._past.cut(*part.widened(-surplus / 2, 0), held=True)
        description = cut.describe()
        if description.frequency is not None and low <= description.frequency <= high:
            self.description = description

    def piece(self, start: float, stop: float) -> Piece:
        """The sound of as much of that time as is kept. Raises ValueError if none is."""
        mode = self.heard_mode
        dial = self.dial
        reach = max(dial.width, _MIN_CUT_WIDTH) / 2
        cut = self._past.cut(*self._past.kept_part(start, stop, dial.carrier - reach, dial.carrier + reach), held=True)
        tuning = mode, dial, cut.sample_rate, cut.center_frequency
        follows = tuning == self._tuning and abs(cut.time - self.position) < 0.5 / cut.sample_rate
        if not (follows and self._demodulator):
            self._demodulator = Demodulator(mode, cut.sample_rate, dial.carrier - cut.center_frequency, dial.width)
            self._tuning = tuning
        would_mute_it = self.squelch == "auto" and self.description.modulation in _UNSTEADY
        self._demodulator.squelch = None if would_mute_it else self.squelch
        self.position = cut.time + len(cut.samples) / cut.sample_rate
        return Piece(self._demodulator.process(cut.samples), follows)

    def newest_sample(self) -> float:
        """The second of a stream's newest sample in the band, which may be later than its newest row's."""
        _, newest_row = self._past.extent()
        return Box(*self._past.kept_part(newest_row - _LIVE_PIECE_SECONDS, math.inf, *self.band)).stop

    def live_piece(self, clock: Callable[[], float]) -> Piece | None:
        """The sound since the last piece, once there is enough. `clock` gives the second that is now."""
        self._tune_if_due(clock())
        now = clock() - _LIVE_MARGIN
        behind = now - self.position
        if not -_LIVE_MARGIN <= behind <= _MAX_BEHIND:  # as at first, or after a seek
            return self.piece(now - _LIVE_PIECE_SECONDS, now)
        return self.piece(self.position, now) if behind >= _LIVE_PIECE_SECONDS else None

    def _tune_if_due(self, now: float) -> None:
        """Looks again for a while, since a station may be off or silent at first."""
        is_known = self.description.modulation not in (None, "carrier")
        is_due = not self._tuned_at or abs(now - self._tuned_at[-1]) > _TUNING_SECONDS
        if is_due and not is_known and len(self._tuned_at) < _MAX_TUNINGS:
            self._tuned_at.append(now)
            with suppress(ValueError):  # its samples are not there yet, or have gone
                self.tune(now)

    def pieces(self, start: float, stop: float) -> Iterator[Piece]:
        """Tunes, and yields the sound of the longest part of that time that is kept. Raises ValueError."""
        start, stop, _, _ = self._past.kept_part(start, stop, *self.band)
        self.tune((start + stop) / 2)
        while start < stop:
            end = stop if stop - start < 2 * _PIECE_SECONDS else start + _PIECE_SECONDS
            yield self.piece(start, end)
            start = stop if end == stop else self.position
        assert self._demodulator
        yield Piece(self._demodulator.process(is_last=True), follows=True)
