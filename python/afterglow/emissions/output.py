"""Where emissions leave the analysis."""

import logging
import threading
from collections import deque
from collections.abc import Callable

import numpy as np

from .emission import NO_EMISSIONS, Emission

MAX_EMISSIONS = 100_000  # that wait to be collected, and that the display can look back on

_log = logging.getLogger(__name__)


class EmissionOutput:
    """One thread puts; any may collect."""

    def __init__(self, collected: bool) -> None:
        self.listener: Callable[[Emission], None] | None = None
        self.found = self.lost = 0
        self._collected, self._lock = collected, threading.Lock()
        self._ready: deque[Emission] = deque(maxlen=MAX_EMISSIONS)
        self.forget()

    def forget(self) -> None:
        self.recent = self._table = NO_EMISSIONS  # rows of the table never change, so updates can share them

    def put(self, emissions: list[Emission]) -> None:
        count = len(self.recent)
        if count + len(emissions) > len(self._table):
            kept = self.recent[-MAX_EMISSIONS:]
            count, self._table = (
                len(kept),
                np.concatenate([kept, np.empty((len(kept) // 4 + len(emissions), kept.shape[1]))]),
            )
        self._table[count : count + len(emissions)] = emissions
        self.recent, self.found = self._table[: count + len(emissions)], self.found + len(emissions)
        if self._collected:
            with self._lock:
                lost = max(0, len(self._ready) + len(emissions) - MAX_EMISSIONS)
                self._ready.extend(emissions)
            if lost and not self.lost:
                _log.warning(
                    "over %d emissions are waiting; those that are dropped count in lost_emissions", MAX_EMISSIONS
                )
            self.lost += lost
        if listener := self.listener:
            for emission in emissions:
                listener(emission)

    def drain(self) -> None:
        """They are out as soon as they are put."""

    def collect(self) -> list[Emission]:
        with self._lock:
            emissions, self._ready = self._ready, deque(maxlen=MAX_EMISSIONS)
        return sorted(emissions)
