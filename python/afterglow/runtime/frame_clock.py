"""When a real-time session's next update is due."""

import math
import time

_SATURATED_LOAD = 0.8  # of the worker's time
_SATURATED_FRAME_RATE = 33.0  # while the analysis holds up the stream, it comes before a smooth picture


class FrameClock:
    """Paces updates at the frame rate, or more slowly while the worker is saturated."""

    def __init__(self) -> None:
        self._ticked_at = 0.0
        self._idle_since = 0.0
        self._load = 0.0  # the share of about the last second in which the worker was busy

    def remaining(self, frame_rate: float) -> float:
        """Seconds until the next update is due."""
        return self._ticked_at + self._period(frame_rate) - time.monotonic()

    def tick(self, frame_rate: float) -> None:
        """Notes an update. One that is a little late does not delay the next, or the rate would fall short."""
        late = max(0.0, -self.remaining(frame_rate))
        self._ticked_at = time.monotonic() - min(late, self._period(frame_rate) / 2)

    def record_work(self, started: float) -> None:
        now = time.monotonic()
        self._load = min(1.0, self._load * math.exp(self._idle_since - now) + now - started)
        self._idle_since = now

    def _period(self, frame_rate: float) -> float:
        return 1 / (min(frame_rate, _SATURATED_FRAME_RATE) if self._load > _SATURATED_LOAD else frame_rate)
