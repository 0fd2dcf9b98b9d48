"""Fits what is sent to the link, by how long packets wait in its queues."""

import math
from collections import deque
from typing import NamedTuple

from .messages import MAX_PACKET_BYTES

MIN_RATE = 2000.0  # bytes a second
OVERHEAD = 110  # bytes that the packet's header, ZeroMQ, CURVE, TCP and IP add

_FIRST_RATE = 16_000.0  # bytes a second, which nearly any link carries
_TARGET = 0.3  # seconds of queue, above which the link counts as full
_BACK_OFF = 0.9  # of the rate that the link has been seen to carry
_GAIN_PER_SECOND = 0.05  # the rate rises more boldly the longer ago the link was full
_MAX_GAIN = 0.7
_PACKET_SECONDS = 0.05  # of the rate, so that no packet holds up the next for long
_MIN_PACKET_BYTES = 1400  # about what one of the network's own holds
_MAX_PACKETS = 200  # on their way


class _Packet(NamedTuple):
    """A packet on its way."""

    size: int  # bytes
    sent_at: float
    load: int  # all bytes that were then on their way


class Flow:
    """The rate at which one viewer is sent bytes. Times are the caller's, in seconds.

    The rate rises while the link's queue is short and falls while it is long.
    No more is on its way than the link can take in a round trip and the target, so a dead viewer stops the sending.
    """

    def __init__(self, max_rate: float) -> None:
        self.max_rate = max_rate
        self.rate = max_rate
        self._full_at = -math.inf
        self.begin_connection()

    def begin_connection(self) -> None:
        """Starts slowly, since the last connection may have broken because the link has become slower."""
        self.rate = min(self.rate, _FIRST_RATE)
        self._flying: deque[_Packet] = deque()
        self._flying_bytes = 0
        self._acknowledged = 0  # packets
        self._acknowledged_at = -math.inf  # when that count last rose
        self._round_trip = math.inf  # the shortest so far
        self._free_at = -math.inf  # when the rate allows more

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
        return now - max(self._flying[0].sent_at, self._acknowledged_at)

    def send(self, size: int, now: float) -> None:
        size += OVERHEAD
        self._flying_bytes += size
        self._flying.append(_Packet(size, now, self._flying_bytes))
        self._free_at = max(self._free_at, now - 2 * _PACKET_SECONDS) + size / self.rate

    def acknowledge(self, packets: int, now: float, wanted: float) -> None:
        """Notes that `packets` have arrived on this connection in all. The rate does not rise above `wanted`."""
        count = packets - self._acknowledged
        if not 0 <= count <= len(self._flying):
            raise ValueError(f"{packets} packets were acknowledged, which is not how many were sent")
        if not count:
            return
        self._acknowledged_at = now
        arrived = [self._flying.popleft() for _ in range(count)]
        size = sum(packet.size for packet in arrived)
        trip = now - arrived[-1].sent_at
        self._acknowledged = packets
        self._flying_bytes -= size
        # At the least rate there is no queue of ours, so a longer trip is the link's own.
        self._round_trip = trip if self.rate <= MIN_RATE else min(self._round_trip, trip)
        room = 1 - (trip - self._round_trip) / _TARGET
        if room < 0:  # so the link was busy with those bytes all the way
            rate = max(self.rate / 2, min(self.rate, _BACK_OFF * arrived[-1].load / trip))
            self._full_at = now
        else:
            gain = min(_GAIN_PER_SECOND * (now - self._full_at), _MAX_GAIN)
            rate = min(self.rate + gain * room * size / self._window, max(self.rate, wanted))
        self.rate = max(MIN_RATE, min(rate, self.max_rate))

    @property
    def _window(self) -> float:
        return _TARGET + (self._round_trip if self._round_trip < math.inf else 0)
