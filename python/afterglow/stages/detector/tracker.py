"""Adds each interval's parts to their signals, and carries those that may go on to the next interval.

A signal is open while a later part may still go on from one of its parts. After that it has ended, and is judged by the
`signal_rules`. It is complete once no major member of its family is open, and is then handed out.
"""

from typing import NamedTuple

import numpy as np

from .clock import Clock
from .converter import Clipping
from .pairs import Scene
from .parts import Parts
from .pauses import Gap
from .pool import Pool, Verdict
from .scales import BRIEF, SPUR
from .search import MAX_SIGNALS, Found
from .signals import Signals
from .tables import Groups

# How long a hidden signal stays open
_HIDDEN_SECONDS = 0.7  # so that a signal which has ended under another is reported within a second
_HIDDEN_INTERVALS = 4  # if these last longer
_NEAR_NOISE_FACTOR = 4  # a signal near the noise is easily lost, and gets so many times as long


class _Open(NamedTuple):
    """The signals that may yet go on, and the last parts of each. A part's `signal` is a row of the signals."""

    signals: Signals
    parts: Parts


class Tracker:
    """Follows signals from interval to interval. Its lines count from the start of the stream."""

    def __init__(self, window: int, size: int, length: int, lines_per_second: float) -> None:
        """The FFT's `window` and an interval's `length` are in lines, and a line has `size` bins."""
        self._length = length
        self._longest_hidden = max(_HIDDEN_SECONDS * lines_per_second, _HIDDEN_INTERVALS * length)  # lines
        self._scene = Scene(window, size, 0, 0)
        self._open: _Open | None = None
        self._reported: Signals | None = None  # the latest complete ones, whose fainter products may end after them

    def __bool__(self) -> bool:
        """Whether any signal is open."""
        return self._open is not None

    @property
    def starts(self) -> np.ndarray | None:
        """The seconds at which the open signals began."""
        return self._open.signals.start_time if self._open else None

    @property
    def steady_parts(self) -> Parts | None:
        """The last parts of the steady signals that may go on."""
        return self._open.parts[self._open.parts.is_steady] if self._open else None

    def so_far(self) -> Signals | None:
        """Returns the open signals, as they would be listed if they ended now."""
        if not self._open:
            return None
        signals = self._open.signals
        is_dropped, families = signals.judged(np.ones(len(signals), bool), self._reported, self._scene)
        return signals.joined(families.groups, families.is_minor)[~families.groups.max(is_dropped)]

    def add(self, found: Found, clock: Clock, clipping: Clipping, gap: Gap) -> int:
        """Adds the parts of the interval that `clock` is at. Returns how many of them go on from no other."""
        self._scene = self._scene._replace(first=clock.first, end=clock.end)
        signal_count = len(self._open.signals) if self._open else 0
        old_count = len(self._open.parts) if self._open else 0
        parts = found.parts.delayed(clock.first)  # their lines counted from the interval's first
        parts.signal = signal_count + np.arange(len(parts))  # each is alone, until the pool links them
        parts = self._open.parts.plus(parts) if self._open else parts
        verdict = Pool(parts, old_count, found.spectra, self._scene, gap).judge()

        # Each new part that is kept becomes a signal of its own, and then the linked signals are joined.
        new = old_count + np.flatnonzero(verdict.is_kept[old_count:])
        parts.signal[new] = signal_count + np.arange(len(new))
        signals = self._open.signals if self._open else None
        if len(new):
            means = found.means(new - old_count, verdict.room.starts[new], verdict.room.stops[new])
            starts = _counted_starts(parts, verdict, gap)[new]
            added = Signals.of(parts[new], starts, means, clock, clipping, self._scene.window)
            signals = signals.plus(added) if signals else added
        if signals:
            self._open = _joined(signals, parts, verdict)
        return len(new) - len(verdict.sequels)

    def pass_over(self, clock: Clock, is_invalid: np.ndarray) -> None:
        """Notes an interval that has no parts. Signals may have gone on in its invalid blocks."""
        self._scene = self._scene._replace(first=clock.first, end=clock.end)
        if self._open:
            block_lines = self._length // len(is_invalid)
            self._open.parts.latest = self._open.parts.latest_after(is_invalid, block_lines, self._scene)

    def take_ended(self, gap: Gap) -> Signals | None:
        """Returns the signals that are complete, since no later interval can go on with them."""
        if not self._open:
            return None
        parts = self._open.parts
        end = self._scene.end
        # A weak spur that is missing is taken to be hidden, whatever the cause, through the next interval too.
        comes_back = parts.is_spur & (parts.density < SPUR * parts.noise)
        parts.latest[comes_back] = np.maximum(parts.latest[comes_back], end + self._length)
        longest_pause = gap.for_signal(parts.width, parts.vagueness, parts.may_fade) + BRIEF * self._scene.window
        longest_hidden = np.where(parts.is_near_noise, _NEAR_NOISE_FACTOR, 1) * self._longest_hidden
        is_waiting = (parts.latest + longest_pause > end) & (parts.latest - parts.stop < longest_hidden)
        # The newest are kept, as many as one interval can have steady signals and regions.
        is_waiting[np.argsort(-parts.stop)[2 * MAX_SIGNALS :]] = False
        return None if is_waiting.all() else self._take_all_but(self._open.signals, parts[is_waiting])

    def take_all(self) -> Signals | None:
        """Ends all open signals, and returns them."""
        signals = self.so_far()
        self._open = None
        self._reported = None
        return signals

    def _take_all_but(self, signals: Signals, waiting: Parts) -> Signals | None:
        """Judges the signals that have no `waiting` part. Returns those that are complete, and keeps the others."""
        has_ended = np.bincount(waiting.signal, minlength=len(signals)) == 0
        if not has_ended.any():
            self._open = _Open(signals, waiting)
            return None
        is_dropped, families = signals.judged(has_ended, self._reported, self._scene)
        groups = families.groups
        signals = signals.joined(groups, families.is_minor)  # now a row for each family
        is_open = groups.max(~has_ended & ~families.is_minor)
        complete = signals[~is_open & ~groups.max(is_dropped)]

        waiting = waiting[~families.is_minor[waiting.signal]]
        open_rows = is_open.cumsum() - 1  # each family's row among the open ones
        waiting.signal = open_rows[groups.labels[waiting.signal]]
        self._open = _Open(signals[is_open], waiting) if is_open.any() else None
        self._remember(complete)
        return complete

    def _remember(self, complete: Signals) -> None:
        """Keeps the reported signals that an open one may yet turn out to belong to."""
        reported = self._reported.plus(complete) if self._reported else complete
        horizon = np.inf  # the earliest line at which an open signal needs to know its hosts
        if self._open:
            signals = self._open.signals
            earliest_stops = signals.stop - signals.edge_error
            # A smear needs all the packets since its start. Any other signal needs only those at its end.
            horizon = np.where(signals.may_be_smear, signals.start, earliest_stops).min()
        # A signal's products outlast it by no more than its own length.
        is_recent = reported.stop + reported.length > horizon
        self._reported = reported[np.flatnonzero(is_recent)[-MAX_SIGNALS:]]


def _joined(signals: Signals, parts: Parts, verdict: Verdict) -> _Open:
    """Returns the signals after joining those whose parts are linked, with the last parts of each."""
    links = verdict.sequels, verdict.components
    guests = parts.signal[np.concatenate([each.guest.rows for each in links])]
    hosts = parts.signal[np.concatenate([each.host.rows for each in links])]
    groups = Groups.linked(len(signals), guests, hosts)
    is_minor = np.bincount(parts.signal[verdict.is_minor], minlength=len(signals)) > 0
    signals = signals.joined(groups, is_minor)

    is_last = verdict.is_kept & ~verdict.is_minor
    # A part stays last if it may be hidden beyond the end of its sequel, which is then a click of what hides it.
    sequels = verdict.sequels
    is_superseded = (sequels.guest.latest >= sequels.host.latest) | sequels.host.is_spur
    is_last[sequels.host.rows[is_superseded]] = False
    last = parts[is_last]
    last.signal = groups.labels[last.signal]
    last.since = signals.start[last.signal]
    last.shift = signals.shift[last.signal]
    last.is_spur = signals.is_spur[last.signal]
    last.is_steady |= last.is_spur  # although it may have been seen only between bursts
    return _Open(signals, last)


def _counted_starts(parts: Parts, verdict: Verdict, gap: Gap) -> np.ndarray:
    """Returns the line from which each part's mean counts. A signal that was only hidden is taken to have been on."""
    later = verdict.sequels.guest.rows
    earlier = verdict.sequels.host.rows
    pauses = parts.start[later] - parts.stop[earlier]
    was_off = (pauses >= 0) & (pauses <= gap.for_width(parts.width[later]))
    was_off &= parts.latest[earlier] - parts.stop[earlier] < pauses / 2  # most of the pause was in plain view
    was_hidden = (pauses > 0) & ~was_off

    starts = parts.since.copy()
    starts[later] = np.where(was_off, parts.start[later], parts.stop[earlier])
    # A signal that stays hidden can have many last parts, with a sequel to each. The time between counts only once.
    hidden = later[was_hidden]
    if len(hidden):
        starts[hidden] = np.clip(_previous_stops(parts, verdict)[hidden], starts[hidden], parts.start[hidden])
    return np.asarray(np.minimum(starts, parts.stop - 1))


def _previous_stops(parts: Parts, verdict: Verdict) -> np.ndarray:
    """Returns the stop of the part of the same signal that ends next before each, or 0 for its first."""
    chains = Groups.linked(len(parts), verdict.sequels.guest.rows, verdict.sequels.host.rows)
    signals = np.where(verdict.is_kept, chains.min(parts.signal)[chains.labels], -1)
    order = np.lexsort((parts.stop, signals))
    stops = np.zeros(len(parts))
    stops[order[1:]] = np.where(signals[order[1:]] == signals[order[:-1]], parts.stop[order[:-1]], 0)
    return stops
