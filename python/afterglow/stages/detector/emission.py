"""The detector's report."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from ...core.coverage import COLUMNS, NO_COVERAGE, between, merged
from ...core.emission import EMISSIONS, NO_EMISSIONS, Emission, listed, table_of
from ...core.records import MAX_RECORDS, Records
from ...core.report import LEVELS, Report, Table
from .emitters import Emitter, grouped

_MAX_SENT_ACTIVE = 1000  # emissions; more than a viewer can draw
_SENT_COVERAGE_ROWS = 16  # unless there are more tunings, which would fill a thin link if they went with every emission


@dataclass(frozen=True, eq=False)
class EmissionReport(Report):
    """The detector's part of an update. Counts are for the analyser's whole life."""

    keyword = "detector"
    kind = EMISSIONS
    figures: ClassVar[Mapping[str, str]] = {"overloads": "overloads"}
    tables: ClassVar[Mapping[str, Table]] = {
        "active": Table(len(EMISSIONS.columns), _MAX_SENT_ACTIVE),  # one that has ended must not stay among them
        "coverage": Table(len(COLUMNS), _SENT_COVERAGE_ROWS),
        "noise_floor": LEVELS,
    }

    recent: np.ndarray = field(default_factory=lambda: NO_EMISSIONS)  # an emission per row, in the order of their ends
    active: tuple[Emission, ...] = ()
    noise_floor: np.ndarray | None = None  # dB per bin
    found: int = 0
    lost: int = 0  # that made way for newer ones, because nobody collected them
    overloads: int = 0  # intervals with more signals than can be followed
    progress: float = 1.0  # the share of a recording that has been searched
    coverage: np.ndarray = field(default_factory=lambda: NO_COVERAGE)  # what was watched since the last reset

    @classmethod
    def from_file(cls, log: Records, coverage: np.ndarray) -> "EmissionReport":
        return cls(coverage=coverage).with_log(log)

    def with_log(self, log: Records) -> "EmissionReport":
        return replace(self, recent=log.of_run, found=log.count, log=log)

    def with_active(self) -> np.ndarray:
        """Returns the emissions that have ended and those that are on, one per row."""
        return np.concatenate([self.recent, table_of(self.active)]) if self.active else self.recent

    def emitters(self, table: np.ndarray) -> list[tuple[Emitter, np.ndarray]]:
        """Returns each emitter with its rows of the table that `with_active` gave."""
        # Only that time counts whose emissions are all in the table: old ones are dropped, and the newest come late.
        start = self.recent[0, 1] if len(self.recent) >= MAX_RECORDS else -math.inf
        stop = table[:, 1].max() if self.active else math.inf
        return grouped(table, between(self.coverage, start, stop))

    def table(self, name: str, sent_records: int) -> np.ndarray | None:
        if name == "active":
            return table_of(self.active[:_MAX_SENT_ACTIVE])
        if name == "coverage":
            return merged(self._coverage_before(sent_records), _SENT_COVERAGE_ROWS)
        return super().table(name, sent_records)

    def with_table(self, name: str, table: np.ndarray | None) -> "EmissionReport":
        if name == "active" and table is not None:
            return replace(self, active=tuple(listed(table)))
        return super().with_table(name, table)

    def _coverage_before(self, number: int) -> np.ndarray:
        """Returns what was watched before that emission ended. Any more would lower the duty of those before it."""
        if not self.log or number >= self.log.count:
            return self.coverage
        if number < self.log.run_start:
            return NO_COVERAGE
        (emission,) = listed(self.log.since(number)[:1])
        return between(self.coverage, -math.inf, emission.stop)


emission_report = EmissionReport.of
