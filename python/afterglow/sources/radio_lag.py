"""Tells by the computer's clock how many samples a driver still holds, and how many it has lost.

The lag is the time since the start, less the length of the samples that have come. A backlog and a loss both raise it.
But a backlog shrinks as soon as the computer has time, and grows while it has none, whereas a loss stays as it is.
So a lag that has been steady for a while holds no backlog. That lag is the baseline, and a rise of it is a loss.
"""

import math
from collections import deque

# The lag is steady if its least values in some successive windows are nearly the same.
_WINDOWS = 3
_MIN_WINDOW_SECONDS = 0.25
_WINDOW_BUFFERS = 2  # at least, since the lag is least just after a buffer has come
_STEADY_SHARE = 0.2  # of a window, by which they may differ; so a steady loss of up to a tenth is seen as one

_MAX_QUEUE_SECONDS = 2.0  # that a driver is taken to hold, if that is not known
_MAX_QUEUE_BUFFERS = 16  # or this, if it is more
_MAX_DELAY_SECONDS = 1.0  # a longer lag at the start is a slow start
_MAX_DRIFT = 200e-6  # of the radio's crystal against the computer's
_MIN_LOSS_SECONDS = 0.05  # on top of a buffer; less may be the scheduler's doing, and is counted once it has added up


class LagMeter:
    """Follows one stream. `now` is in seconds of a monotonic clock, and `delivered` counts the driver's samples."""

    def __init__(self, rate: float, buffer: int, queue: int | None, now: float) -> None:
        """`buffer` and `queue` are the samples that the driver hands over at once, and the most that it holds."""
        self.losses = 0
        self.lost_seconds = 0.0
        self._buffer = buffer
        self._queue = queue
        self._first_rate = rate
        # Seconds by which the driver may delay every sample, once that has been measured.
        self._delay: float | None = 0.0 if queue else None
        self._begin(rate, now, first=0)

    def _begin(self, rate: float, now: float, first: float) -> None:
        """Counts from the sample that the radio takes now, whose number will be `first`."""
        self._rate = rate
        self._start = now
        self._first = first
        self._baseline = 0.0
        self._has_baseline = False
        self._uncounted = 0.0  # seconds by which the baseline has risen since the last loss, less the drift
        self._floors: deque[float] = deque(maxlen=_WINDOWS)  # the least lag of each recent window
        self._least = math.inf  # the same, of the present one
        self._window_start = now

    @property
    def delay(self) -> float:
        """The samples by which the driver may delay all of them. That looks the same as a slow start."""
        if not (self._delay and self._has_baseline):
            return 0.0  # until there is a baseline, the backlog includes it
        # It may be a fixed time or a fixed number of samples.
        return min(self._delay * max(self._rate, self._first_rate), _MAX_DELAY_SECONDS * self._rate)

    def backlog(self, now: float, delivered: int) -> float:
        """The samples that the radio has taken and the driver has not delivered. Just after a loss it is too many."""
        seconds = min(max(0.0, self._lag(now, delivered) - self._baseline), self._queue_seconds)
        return seconds * self._rate

    def change_rate(self, rate: float, now: float, delivered: int) -> None:
        """Starts afresh, since a driver may pause or drop its queue for a new rate, which is no loss to count."""
        self._begin(rate, now, first=delivered + self.backlog(now, delivered) + self.delay)

    def note(self, now: float, delivered: int) -> None:
        """Takes a reading. Call it often, but not while the driver has to wait for room."""
        lag = self._lag(now, delivered)
        self._least = min(self._least, lag)
        window = max(_MIN_WINDOW_SECONDS, _WINDOW_BUFFERS * self._buffer / self._rate)
        if now - self._window_start < window:
            return
        self._floors.append(self._least)
        self._uncounted = max(0.0, self._uncounted - _MAX_DRIFT * (now - self._window_start))
        self._least = math.inf
        self._window_start = now
        if len(self._floors) < _WINDOWS:
            return
        floor = min(self._floors)
        if floor < self._baseline or max(self._floors) - floor <= _STEADY_SHARE * window:
            self._move_baseline(floor)
        elif floor - self._baseline > self._queue_seconds:  # more than the driver can hold
            self._move_baseline(floor - self._queue_seconds)

    def _lag(self, now: float, delivered: int) -> float:
        return now - self._start - (delivered - self._first) / self._rate

    @property
    def _queue_seconds(self) -> float:
        if self._queue:
            return self._queue / self._rate
        return max(_MAX_QUEUE_SECONDS, _MAX_QUEUE_BUFFERS * self._buffer / self._rate)

    def _move_baseline(self, lag: float) -> None:
        if self._has_baseline:
            self._uncounted = max(0.0, self._uncounted + lag - self._baseline)
        if self._delay is None:
            self._delay = max(0.0, lag)
            self._first_rate = self._rate
        self._baseline = lag
        self._has_baseline = True
        if self._uncounted > _MIN_LOSS_SECONDS + self._buffer / self._rate:
            self.losses += 1
            self.lost_seconds += self._uncounted
            self._uncounted = 0.0
