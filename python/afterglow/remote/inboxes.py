"""A viewer's events and emissions, which wait to be collected, also through a restart of the sensor."""

import numpy as np

from ..core.records import RecordLog
from ..stages.detector.coverage import CoverageLog
from ..stages.detector.emission import Emission, emission_report, listed, with_coverage
from ..stages.trigger.event import Event, events_of
from .link import Link


class _Inbox:
    """The rows of one of the decoder's logs. Its user holds the link's lock."""

    def __init__(self, name: str, link: Link) -> None:
        self._name = name
        self._link = link
        self._source = link.decoder.logs[name]
        self._log = RecordLog(self._source.records.table.shape[1])
        self._copied = 0  # records of the source
        self._collected = 0
        self._missed = 0

    @property
    def lost(self) -> int:
        return self._missed + max(0, self._log.records.oldest - self._collected)

    def fill(self) -> None:
        """Copies what has arrived."""
        source = self._link.decoder.logs[self._name]
        if source is not self._source:
            self._source = source
            self._copied = 0
        records = source.records
        if records.count != self._copied:
            self._missed += max(0, records.oldest - self._copied)
            self._log.add(records.since(self._copied))
            self._copied = records.count

    def _take(self) -> np.ndarray:
        found = self._log.records.since(self._collected)
        self._missed = self.lost
        self._collected = self._log.records.count
        return found


class EventInbox(_Inbox):
    def __init__(self, link: Link) -> None:
        super().__init__("events", link)

    def collect(self) -> list[Event]:
        with self._link.changed:
            return events_of(self._take())


class EmissionInbox(_Inbox):
    """Emissions of the sensor's present run are told what was watched, so that their emitters have a duty."""

    def __init__(self, link: Link) -> None:
        super().__init__("emissions", link)
        self._run = 0, 0  # the sensor's restarts, and the number of the first emission since its last reset
        self._coverage = CoverageLog()
        self._lost_before = 0  # at the last collection

    def collect(self) -> list[Emission]:
        with self._link.changed:
            emissions = listed(self._take())
            records = self._source.records
            run = self._link.restarts, records.run_start
            if run != self._run:
                self._run = run
                self._coverage = CoverageLog()
            assert self._link.update
            self._coverage.table = emission_report(self._link.update).coverage
            earlier = max(0, len(emissions) - len(records.of_run))  # those of other runs
            self._tell_coverage(emissions[earlier:])
        return sorted(emissions)

    def _tell_coverage(self, emissions: list[Emission]) -> None:
        if not emissions:
            self._coverage.extend_span()
            return
        span = self._coverage.next_span()
        if self.lost > self._lost_before:  # the time of those that were lost must not count
            span.start = emissions[0].stop
        self._lost_before = self.lost
        with_coverage(emissions, span)
