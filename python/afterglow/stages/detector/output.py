"""Where emissions leave the analysis."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from ...core.records import RecordLog
from .coverage import CoverageLog
from .emission import Emission, span_of, with_coverage

MAX_EMISSIONS = 100_000  # that wait to be collected

_log = logging.getLogger(__name__)


class EmissionOutput:
    """One thread puts; any may collect."""

    def __init__(self, collected: bool) -> None:
        self.listener: Callable[[Emission], None] | None = None
        self.log, self.lost = RecordLog(len(Emission._fields)), 0
        self.coverage = CoverageLog()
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

    def begin_run(self) -> None:
        """After a reset, with which time starts again."""
        self.log.begin_run()
        with self._lock:
            self._close_span()
            self.coverage = CoverageLog()

    def collect(self) -> list[Emission]:
        with self._lock:
            self._close_span()
            emissions = sorted(self._ready)
            self._ready.clear()
        return emissions

    def _close_span(self) -> None:
        """Tells the waiting emissions of this run what has been watched since the last ones were collected."""
        emissions = [each for each in self._ready if span_of(each) is None]
        if not emissions:
            self.coverage.extend_span()
            return
        span = self.coverage.next_span()
        if len(self._ready) == MAX_EMISSIONS:  # older ones may have been dropped, so their time must not count
            span.start = emissions[0].stop
        with_coverage(emissions, span)
