"""The cursor that hands out emissions together with what was watched, so that their emitters have a duty."""

from collections import deque

from ...core.coverage import CoverageLog, Span
from ...core.emission import Emission, with_coverage
from ...core.records import Cursor, RecordLog


class EmissionCursor(Cursor):
    """Each list that it hands out accounts for the time that was watched since the list before."""

    def __init__(self, log: RecordLog, first: int | None = None) -> None:
        super().__init__(log, first)
        self.coverage = CoverageLog()  # of the present run
        self._spans: deque[tuple[range, Span]] = deque()  # for the numbers of emissions that wait
        self._open_from = self.position  # the number of the first emission that has no span yet
        self._lost_before = 0  # when the last span was closed

    def take(self) -> list[Emission]:
        """Returns the emissions since the last call, by their start."""
        with self.log.lock:
            self.close_span()
            emissions = super().take()
            first = self.position - len(emissions)
            for numbers, span in self._spans:
                with_coverage(emissions[max(0, numbers.start - first) : max(0, numbers.stop - first)], span)
            self._spans.clear()
        return sorted(emissions)

    def begin_run(self, first: int, coverage: CoverageLog) -> None:
        """Gives the emissions from that number on a new coverage. Earlier ones that have no span get none."""
        with self.log.lock:
            self._open_from = max(self._open_from, first)
            self.coverage = coverage

    def close_span(self) -> None:
        """Settles what was watched for the emissions that wait."""
        with self.log.lock:
            records = self.log.records
            numbers = range(max(self._open_from, records.oldest), records.count)
            if not numbers:
                self.coverage.extend_span()
                return
            span = self.coverage.next_span()
            if self.lost > self._lost_before:  # the time of those that were lost must not count
                span.start = Emission(*records.since(numbers.start)[0].tolist()).stop
            self._lost_before = self.lost
            self._open_from = numbers.stop
            self._spans.append((numbers, span))
            while self._spans[0][0].stop <= records.oldest:
                self._spans.popleft()
