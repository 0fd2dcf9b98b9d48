"""Adds up the parts of each signal, and carries those that may go on from one interval to the next."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .clock import Clock
from .converter import Clipping
from .parts import Parts
from .pauses import Gap
from .pool import Links, Past, Pool, Verdict
from .rules import BRIEF
from .search import Found
from .tables import Curves, Groups, Spans, Table

_MAX_HIDDEN_INTERVALS = 32
_EFFECT_INTERVALS = 8  # for which a faint effect may be lost in the noise
_MAX_WAITING = 2000  # parts; beyond that the oldest are taken to have ended


@dataclass
class Signals(Table):
    """All that has been measured of each signal so far."""

    start: np.ndarray  # lines
    stop: np.ndarray
    start_time: np.ndarray  # seconds
    stop_time: np.ndarray
    noise: np.ndarray  # per bin
    weight: np.ndarray  # about its energy, for means
    shift: np.ndarray  # the bins between tones of it that take turns, or 0
    energy: Curves  # per bin, summed over its lines

    def joined(self, groups: Groups) -> "Signals":
        return Signals(
            start=groups.min(self.start),
            stop=groups.max(self.stop),
            start_time=groups.min(self.start_time),
            stop_time=groups.max(self.stop_time),
            noise=groups.mean(self.noise, self.weight),
            weight=groups.sum(self.weight),
            shift=groups.max(self.shift),
            energy=self.energy.summed(groups),
        )


class _Open(NamedTuple):
    """The signals that may yet go on, and the last parts of each."""

    signals: Signals
    parts: Parts
    owners: np.ndarray  # each part's signal


class Tracker:
    """Follows signals from interval to interval. Its lines count from the start of the stream."""

    def __init__(self, window: int, size: int) -> None:
        self._window = window  # lines
        self._last_effects = np.full(size, -np.inf)  # the line at which a part was last dropped from each bin
        self._open: _Open | None = None

    def __bool__(self) -> bool:
        return self._open is not None

    @property
    def open(self) -> Signals | None:
        return self._open.signals if self._open else None

    @property
    def steady_parts(self) -> Parts | None:
        """The last parts of the steady signals that may go on."""
        return self._open.parts[self._open.parts.is_steady] if self._open else None

    def add(self, found: Found, clock: Clock, clipping: Clipping, gap: Gap) -> int:
        """Adds the parts of the interval that `clock` is at. Returns how many of them go on from no other."""
        parts = found.parts.delayed(clock.first)
        since = parts.start
        shifts = np.zeros(len(parts))
        signals = None
        owners = np.empty(0, int)
        if self._open:
            signals, waiting, owners = self._open
            parts = waiting.plus(parts)
            since = np.concatenate([signals.start[owners], since])
            shifts = np.concatenate([signals.shift[owners], shifts])
        old = len(owners)
        is_clipped = clipping.is_between(clock.positions(parts.start), clock.positions(parts.stop, -1))
        lately = clock.first - _EFFECT_INTERVALS * found.spectra.lines
        follows_effect = self._last_effects[parts.middle.astype(int)] > lately
        past = Past(since, shifts, is_clipped, follows_effect)
        verdict = Pool(parts, old, found.spectra, clock.first, gap).judge(past)
        self._last_effects[Spans(parts.low[~verdict.is_kept], parts.high[~verdict.is_kept]).places] = clock.first

        # Each new part becomes a signal of its own, and then the linked signals are joined.
        new = old + np.flatnonzero(verdict.is_kept[old:])
        owners = np.concatenate([owners, np.zeros(len(found.parts), int)])
        owners[new] = (len(signals) if signals else 0) + np.arange(len(new))
        if len(new):
            means = found.means(new - old, verdict.lowest[new], verdict.highest[new])
            lengths = _counted_lengths(parts, verdict.sequels, gap)[new]
            added = _signals_of(parts[new], means, lengths, verdict.shift[new], clock)
            signals = signals.plus(added) if signals else added
        if signals:
            self._join(signals, parts, owners, verdict)
        return len(new) - len(verdict.sequels.parts)

    def take_ended(self, end: int, length: int, gap: Gap) -> Signals | None:
        """Returns the signals that nothing after line `end` can go on with. An interval has `length` lines."""
        if not self._open:
            return None
        signals, parts, owners = self._open
        # A faint spur comes back, whatever has hidden it.
        is_spur = parts.may_be_spur & parts.is_faint
        parts.latest[is_spur] = np.maximum(parts.latest[is_spur], end + length)
        longest = gap.for_signal(parts.width, parts.vagueness, parts.is_steady)
        is_waiting = parts.latest + longest + BRIEF * self._window > end
        is_waiting &= parts.latest - parts.stop < _MAX_HIDDEN_INTERVALS * length
        is_waiting[np.argsort(-parts.stop)[_MAX_WAITING:]] = False
        if is_waiting.all():
            return None
        self._keep(signals, parts[is_waiting], owners[is_waiting])
        has_ended = np.bincount(owners[is_waiting], minlength=len(signals)) == 0
        return signals[has_ended] if has_ended.any() else None

    def take_all(self) -> Signals | None:
        self._last_effects[:] = -np.inf
        signals = self.open
        self._open = None
        return signals

    def wait_through(self, is_unseen: np.ndarray, first: int, block_lines: int) -> None:
        """Lets signals wait through the blocks in which nothing can be seen, of an interval that begins at `first`."""
        if self._open:
            self._open.parts.wait_through(is_unseen, first, block_lines, self._window)

    def _join(self, signals: Signals, parts: Parts, owners: np.ndarray, verdict: Verdict) -> None:
        """Joins the signals whose parts are linked, and keeps the last parts of each."""
        ends = (owners[np.concatenate(rows)] for rows in zip(verdict.sequels, verdict.components, strict=True))
        groups = Groups.linked(len(signals), *ends)
        is_last = verdict.is_kept.copy()
        is_last[verdict.sequels.hosts] = False
        parts.lead[:] = 0
        # A spur stays one, although it has been seen only between bursts.
        parts.is_steady |= verdict.is_spur
        parts.may_be_spur = verdict.is_spur
        self._keep(signals.joined(groups), parts[is_last], groups.labels[owners[is_last]])

    def _keep(self, signals: Signals, parts: Parts, owners: np.ndarray) -> None:
        """Keeps those parts, and the signals that have one."""
        has_part = np.bincount(owners, minlength=len(signals)) > 0
        if has_part.all():
            self._open = _Open(signals, parts, owners)
        else:
            self._open = _Open(signals[has_part], parts, (has_part.cumsum() - 1)[owners]) if len(parts) else None


def _counted_lengths(parts: Parts, sequels: Links, gap: Gap) -> np.ndarray:
    """Returns the lines that each part's mean stands for. A signal that was only hidden is taken to have been on."""
    later, earlier = sequels
    starts = parts.start - parts.lead
    pauses = parts.start[later] - parts.stop[earlier]
    was_off = (pauses >= 0) & (pauses <= gap.for_width(parts.width[later]))
    was_off &= parts.latest[earlier] - parts.stop[earlier] < pauses / 2
    starts[later] = np.where(was_off, starts[later], parts.stop[earlier])
    return np.asarray(np.maximum(parts.stop - starts, 1))


def _signals_of(parts: Parts, means: Curves, lengths: np.ndarray, shift: np.ndarray, clock: Clock) -> Signals:
    start = parts.start - parts.lead
    return Signals(
        start=start,
        stop=parts.stop,
        start_time=clock.start_times(start),
        stop_time=clock.stop_times(parts.stop),
        noise=parts.noise,
        weight=parts.power * lengths,
        shift=shift,
        energy=Curves(means.spans, means.values * means.spans.each(lengths)),
    )
