"""The port `burst`, which sends each emission's samples as a PDU, and lets only so many wait at a receiver."""

import itertools
import threading
import time
from collections import deque
from typing import Any, NamedTuple

import pmt

from ..stages.burst_cutter import Burst
from .complex_vector import complex_vector
from .ports import OutputPorts
from .sent_message import SentMessage

BURST = pmt.intern("burst")
MAX_QUEUED_BYTES = 2**27  # at one receiver. GNU Radio itself sets no bound for a block with a message handler

_MAX_QUEUED_BURSTS = 4096  # from 8192 on, GNU Radio drops messages for a block with no handler, and counts none
_STALL_SECONDS = 5.0  # in which a receiver takes nothing, as when its flowgraph has been stopped
_POLL_SECONDS = 0.005


class _Queued(NamedTuple):
    bursts: int
    size: int  # bytes

    @property
    def is_full(self) -> bool:
        return self.bursts >= _MAX_QUEUED_BURSTS or self.size >= MAX_QUEUED_BYTES


class BurstPort:
    """The port for one run of a flowgraph. All inputs share it."""

    def __init__(self, ports: OutputPorts) -> None:
        self._ports = ports
        self._lock = threading.Lock()
        self._sizes: deque[int] = deque(maxlen=_MAX_QUEUED_BURSTS)  # bytes of the bursts that were sent, newest first
        self._has_hidden_receiver = ports.has_hidden_receiver(BURST)
        self._held: list[SentMessage] = []  # which stand for the queues of hidden receivers
        self._is_stalled = False

    def has_room(self, may_wait: bool) -> bool:
        """Whether every receiver has room. If it `may_wait`, it does so for as long as they make progress."""
        queued = self._queued()
        progress_at = time.monotonic()
        while queued.is_full:
            if self._is_stalled or not may_wait:
                return False
            time.sleep(_POLL_SECONDS)
            before = queued
            queued = self._queued()
            if queued.bursts < before.bursts:
                progress_at = time.monotonic()
            self._is_stalled = time.monotonic() - progress_at > _STALL_SECONDS
        self._is_stalled = False
        return True

    def send(self, burst: Burst, label: dict[str, int]) -> None:
        about: dict[str, Any] = label | burst.emission._asdict()
        about |= {"sample_rate": burst.sample_rate, "center_frequency": burst.center_frequency}
        about |= {"time": burst.time, "lost": burst.lost}
        message = pmt.cons(pmt.to_pmt(about), complex_vector(burst.samples))
        with self._lock:  # until it is sent, or another input would take it for one that has been let go
            self._sizes.appendleft(burst.samples.nbytes)
            if self._has_hidden_receiver:
                self._held.append(SentMessage(message, burst.samples.nbytes))
            self._ports.send(BURST, message)

    def _queued(self) -> _Queued:
        """What waits at the slowest receiver. At a hidden one, that is every burst that has not been let go."""
        seen = self._ports.most_queued(BURST)
        with self._lock:
            self._held = [message for message in self._held if message.is_held]
            held_bytes = sum(message.size for message in self._held)
            seen_bytes = sum(itertools.islice(self._sizes, seen))
            return _Queued(max(seen, len(self._held)), max(seen_bytes, held_bytes))


class InputBursts:
    """The `BurstReceiver` of one input, which labels its bursts."""

    def __init__(self, port: BurstPort, label: dict[str, int]) -> None:
        self._port = port
        self._label = label

    def has_room(self, may_wait: bool) -> bool:
        return self._port.has_room(may_wait)

    def send(self, burst: Burst) -> None:
        self._port.send(burst, self._label)
