"""A stage's report: its part of an update, which also says how it reaches viewers and comes back from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from .records import RecordKind, Records
from .update import Update

R = TypeVar("R", bound="Report")


class Table(NamedTuple):
    """The shape of an array of a report. It travels whole, and only a few times a second."""

    columns: int  # of float64
    # While it has no more rows than this, it also travels with every new record, which may have changed it.
    prompt_rows: int = -1


LEVELS = Table(columns=0)  # no table of rows, but dB for each bin, or None


@dataclass(frozen=True, eq=False)
class Report:
    """The base of every report: plain data, with a default for each field.

    A report declares what travels in its class variables. The names that it gives there share one picture with those
    of all other stages, and stay the same from one release to the next.
    """

    keyword: ClassVar[str]  # that switches the stage on, and under which an update has the report
    kind: ClassVar[RecordKind | None] = None  # of the records in `log`
    figures: ClassVar[Mapping[str, str]] = {}  # the numbers, flags and texts that travel: each field's name there
    tables: ClassVar[Mapping[str, Table]] = {}  # the arrays that travel, by their fields

    log: Records | None = field(default=None, kw_only=True)
    problem: str = field(default="", kw_only=True)  # what keeps the stage from its work

    @classmethod
    def of(cls: type[R], update: Update) -> R:
        """Returns an update's report of this type, or an empty one."""
        return update.reports.get(cls.keyword) or cls()

    @classmethod
    def from_file(cls: type[R], log: Records, coverage: np.ndarray) -> R:
        """Returns the report for a history file's records. `coverage` is what was watched while they were found."""
        return cls().with_log(log)

    def with_log(self: R, log: Records) -> R:
        """Returns the report with these records, and with all that follows from them."""
        return replace(self, log=log)

    def table(self, name: str, sent_records: int) -> np.ndarray | None:
        """Returns one of `tables`, for a viewer that has been sent the records before that number."""
        return getattr(self, name)

    def with_table(self: R, name: str, table: np.ndarray | None) -> R:
        """Returns the report with one of `tables`, as `table` gave it."""
        return replace(self, **{name: table})  # type: ignore[arg-type]


class _NoRecords(Records):
    """The records of a stage that an update lacks. Every column of them is empty."""

    def column(self, name: str) -> np.ndarray:
        return np.empty(0)


_NO_RECORDS = _NoRecords(np.empty((0, 0)), kind=RecordKind("", "", None, ()))


def records_of(update: Update, name: str) -> Records:
    """Returns an update's records of the kind with that name, such as "events". There may be none."""
    for report in update.reports.values():
        if isinstance(report, Report) and report.log and report.log.kind.name == name:
            return report.log
    return _NO_RECORDS


def problems_of(update: Update) -> list[str]:
    """Returns the problems of the stages that are on. One whose keyword a viewer is not told counts as on."""
    reports = (report for report in update.reports.values() if isinstance(report, Report))
    return [report.problem for report in reports if report.problem and getattr(update.settings, report.keyword, True)]
