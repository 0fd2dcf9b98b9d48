"""Where emissions leave the analysis."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from ..core.records import RecordLog
from .emission import Emission

MAX_EMISSIONS = 100_000  # that wait to be collected

_log = logging.getLogger(__name__)


class EmissionOutput:
    """One thread puts; any may collect."""

    def __init__(self, collected: bool) -> None:
        self.listener: Callable[[Emission], None] | None = None
        self.log, self.lost = RecordLog(len(Emission._fields)), 0
        self._collected, self._lock = collected, threading.Lock()
        self._ready: deque[Emission] = deque(maxlen=MAX_EMISSIONS)

    def put(self, emissions: list[Emission]) -> None:
        self.log.add(emissions)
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
