"""Tells by the computer's clock how many samples a driver still holds, and how many it has lost.

The lag is the time since the start, less the length of the samples that have come. A backlog and a loss both raise it.
But a backlog shrinks as soon as the computer has time, and grows while it has none, whereas a loss stays as it is.
So a lag that has been steady for a while holds no backlog. That lag is the baseline, and a rise of it is a loss.
"""

import math
from collections import deque

# Time is cut into windows, and a window's *floor* is the least lag in it. The lag is steady if successive floors agree.
_WINDOWS = 3  # whose floors are compared
_MIN_WINDOW_SECONDS = 0.25
_WINDOW_BUFFERS = 2  # that a window lasts at least, since the lag is least just after a buffer has come
# The floors may differ by this share of a window. So a constant loss of up to a tenth of the samples is still counted.
_STEADY_SHARE = 0.2

# A driver whose queue is not known is taken to hold the longer of these two.
_MAX_QUEUE_SECONDS = 2.0
_MAX_QUEUE_BUFFERS = 16

_MAX_DELAY_SECONDS = 1.0  # lag at the start beyond this is put down to a slow start, and not to the driver's delay
_MAX_DRIFT = 200e-6  # of the radio's crystal against the computer's
# A loss is counted once it exceeds a buffer by this much. Less may be the scheduler's doing, and is left to add up.
_MIN_LOSS_SECONDS = 0.05


class LagMeter:
    """Measures one stream's lag. `now` is in seconds of a monotonic clock; `delivered` counts the driver's samples."""

    def __init__(self, rate: float, buffer: int, queue: int | None, now: float) -> None:
        """`buffer` is the samples that the driver hands over at once. `queue` is the most that it holds, if known."""
        self.losses = 0
        self.lost_seconds = 0.0
        self._buffer = buffer
        self._queue = queue
        self._first_rate = rate  # at which the delay was measured
        # Seconds by which the driver may delay every sample; None until measured. One with a known queue has no delay.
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
        self._least = math.inf  # the least lag of the present window so far
        self._window_start = now

    @property
    def delay(self) -> float:
        """The samples by which the driver may delay the whole stream. It is a bound, as a slow start looks the same."""
        if not (self._delay and self._has_baseline):
            return 0.0  # until there is a baseline, the backlog includes it
        # The delay may be a fixed time or a fixed number of samples. After a change of rate, the longer is taken.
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
        is_steady = max(self._floors) - floor <= _STEADY_SHARE * window
        if floor < self._baseline or is_steady:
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
        """Takes `lag` as the lag with no backlog. The first gives the driver's delay, and later rises are losses."""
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
