"""Fits what is sent to the link, by how long packets wait in its queues."""

import math
from collections import deque

from .messages import MAX_PACKET_BYTES

MIN_RATE = 2000.0  # bytes a second
OVERHEAD = 110  # bytes that the packet's header, ZeroMQ, CURVE, TCP and IP add

_FIRST_RATE = 16_000.0
_TARGET = 0.3  # seconds of queue, above which the link counts as full
_BACK_OFF = 0.9  # of the rate that the link has been seen to carry
_GAIN_PER_SECOND, _MAX_GAIN = 0.05, 0.7  # it rises more boldly the longer ago the link was full
_PACKET_SECONDS, _MIN_PACKET_BYTES = 0.05, 1400
_MAX_PACKETS = 200  # on their way


class Flow:
    """The rate rises while the queue is short and falls while it is long. Times are the caller's, in seconds.

    No more is on its way than the link can take in a round trip and the target, so a dead viewer stops the sending.
    """

    def __init__(self, max_rate: float) -> None:
        self.max_rate = self.rate = max_rate
        self._full_at = -math.inf
        self.begin_connection()

    def begin_connection(self) -> None:
        """The last may have broken because the link has become slower."""
        self.rate = min(self.rate, _FIRST_RATE)
        self._flying: deque[tuple[int, float, int]] = deque()  # each packet's bytes, its time, and all bytes then
        self._flying_bytes = self._acknowledged = 0
        self._acknowledged_at = -math.inf  # when that count last rose
        self._round_trip, self._free_at = math.inf, -math.inf  # the shortest so far; when the rate allows more

    @property
    def packet_bytes(self) -> int:
        return int(min(max(_MIN_PACKET_BYTES, self.rate * _PACKET_SECONDS), MAX_PACKET_BYTES))

    @property
    def is_idle(self) -> bool:
        return not self._flying

    @property
    def free_at(self) -> float:
        """When the next packet may go. It is infinite until the viewer has acknowledged more."""
        is_full = self._flying_bytes >= self.rate * self._window or len(self._flying) >= _MAX_PACKETS
        return math.inf if is_full else self._free_at

    def waited(self, now: float) -> float:
        """Seconds for which packets have been on their way, and none has been acknowledged."""
        if not self._flying:
            return 0.0
        _, sent_at, _ = self._flying[0]
        return now - max(sent_at, self._acknowledged_at)

    def send(self, size: int, now: float) -> None:
        self._flying_bytes += (size := size + OVERHEAD)
        self._flying.append((size, now, self._flying_bytes))
        self._free_at = max(self._free_at, now - 2 * _PACKET_SECONDS) + size / self.rate

    def acknowledge(self, packets: int, now: float, wanted: float) -> None:
        """`packets` have arrived on this connection in all. The rate does not rise above what is `wanted`."""
        if not 0 <= (count := packets - self._acknowledged) <= len(self._flying):
            raise ValueError(f"{packets} packets were acknowledged, which is not how many were sent")
        if not count:
            return
        self._acknowledged_at = now
        sizes, times, loads = zip(*(self._flying.popleft() for _ in range(count)), strict=True)
        self._acknowledged, self._flying_bytes, trip = packets, self._flying_bytes - sum(sizes), now - times[-1]
        # At the least rate there is no queue of ours, so a longer trip is the link's own.
        self._round_trip = trip if self.rate <= MIN_RATE else min(self._round_trip, trip)
        if (room := 1 - (trip - self._round_trip) / _TARGET) < 0:  # so the link was busy with those bytes all the way
            rate, self._full_at = max(self.rate / 2, min(self.rate, _BACK_OFF * loads[-1] / trip)), now
        else:
            gain = min(_GAIN_PER_SECOND * (now - self._full_at), _MAX_GAIN)
            rate = min(self.rate + gain * room * sum(sizes) / self._window, max(self.rate, wanted))
        self.rate = max(MIN_RATE, min(rate, self.max_rate))

    @property
    def _window(self) -> float:
        return _TARGET + (self._round_trip if self._round_trip < math.inf else 0)
