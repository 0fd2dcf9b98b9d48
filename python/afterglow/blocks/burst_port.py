"""The port `burst`, which sends each emission's samples as a PDU, and lets only so many wait at a receiver."""

import itertools
import threading
import time
from collections import deque
from typing import Any

import pmt

from ..stages.burst_cutter import Burst
from .ports import OutputPorts

BURST = pmt.intern("burst")
MAX_QUEUED_BYTES = 2**27  # at one receiver. GNU Radio itself sets no bound for a block with a message handler

_MAX_QUEUED_BURSTS = 4096  # from 8192 on, GNU Radio drops messages for a block with no handler, and counts none
_STALL_SECONDS = 5.0  # in which a receiver takes nothing, as when its flowgraph has been stopped
_POLL_SECONDS = 0.005


class BurstPort:
    """The port for one run of a flowgraph. All inputs share it."""

    def __init__(self, ports: OutputPorts) -> None:
        self._ports = ports
        self._lock = threading.Lock()
        self._sizes: deque[int] = deque(maxlen=_MAX_QUEUED_BURSTS)  # bytes of the bursts that were sent, newest first
        self._is_stalled = False

    def has_room(self, may_wait: bool) -> bool:
        """Whether every receiver has room. If it `may_wait`, it does so for as long as they make progress."""
        queued = self._ports.most_queued(BURST)
        progress_at = time.monotonic()
        while self._is_too_many(queued):
            if self._is_stalled or not may_wait:
                return False
            time.sleep(_POLL_SECONDS)
            before = queued
            queued = self._ports.most_queued(BURST)
            if queued < before:
                progress_at = time.monotonic()
            self._is_stalled = time.monotonic() - progress_at > _STALL_SECONDS
        self._is_stalled = False
        return True

    def send(self, burst: Burst, label: dict[str, int]) -> None:
        about: dict[str, Any] = label | burst.emission._asdict()
        about |= {"sample_rate": burst.sample_rate, "center_frequency": burst.center_frequency}
        about |= {"time": burst.time, "lost": burst.lost}
        samples = pmt.init_c32vector(len(burst.samples), burst.samples)
        with self._lock:
            self._sizes.appendleft(burst.samples.nbytes)
        self._ports.send(BURST, pmt.cons(pmt.to_pmt(about), samples))

    def _is_too_many(self, queued: int) -> bool:
        with self._lock:
            return queued >= _MAX_QUEUED_BURSTS or sum(itertools.islice(self._sizes, queued)) >= MAX_QUEUED_BYTES


class InputBursts:
    """The `BurstReceiver` of one input, which labels its bursts."""

    def __init__(self, port: BurstPort, label: dict[str, int]) -> None:
        self._port = port
        self._label = label

    def has_room(self, may_wait: bool) -> bool:
        return self._port.has_room(may_wait)

    def send(self, burst: Burst) -> None:
        self._port.send(burst, self._label)
