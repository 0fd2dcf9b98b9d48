"""The trigger's report."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from ...core.coverage import level_offsets
from ...core.event import EVENTS, Event
from ...core.records import Records
from ...core.report import Report, Table

RECENT_EVENTS = 1000  # that the display lists of a stream

# A row has an event's number, counted from 0, and the level offset in dB of that event and those up to the next row's.
NO_OFFSETS: np.ndarray = np.empty((0, 2))


@dataclass(frozen=True, eq=False)
class TriggerReport(Report):
    """The trigger's part of an update. Counts are for the analyser's whole life.

    Its `problem` says why the trigger cannot fire, or why the last capture was lost.
    """

    keyword = "trigger"
    kind = EVENTS
    figures: ClassVar[Mapping[str, str]] = {
        "captures": "captures",
        "lost_captures": "lost_captures",
        "violated": "violated",
        "problem": "trigger_problem",
    }
    tables: ClassVar[Mapping[str, Table]] = {"event_offsets": Table(2, prompt_rows=RECENT_EVENTS)}

    recent: tuple[Event, ...] = ()  # oldest first, with no paths: the display does not wait for the disk
    events: int = 0
    captures: int = 0
    lost_captures: int = 0
    lost_events: int = 0  # that made way for newer ones, because nobody collected them
    capped_captures: int = 0  # of the lost ones, those that a cap left out
    tested_spectra: int = 0  # valid ones, in a band where the trigger can fire
    out_of_band_spectra: int = 0  # the other valid ones
    invalid_spectra: int = 0
    violated: bool = False  # whether a signal that has fired is still over the limit
    event_offsets: np.ndarray = field(default_factory=lambda: NO_OFFSETS)  # of the recent events

    @classmethod
    def from_file(cls, log: Records, coverage: np.ndarray) -> "TriggerReport":
        times = log.table[:, EVENTS.columns.index("time")]
        offsets = level_offsets(coverage, np.nextafter(times, np.inf))
        event_offsets = np.column_stack([np.arange(log.oldest, log.count), offsets]) if len(coverage) else NO_OFFSETS
        return cls(tuple(EVENTS.listed(log.table)), log.count, event_offsets=event_offsets, log=log)

    def level_offset_of(self, number: int) -> float | None:
        """The level offset that a recent event was measured with, or None if that is not known."""
        numbers, offsets = self.event_offsets.T
        row = numbers.searchsorted(number, "right") - 1
        return float(offsets[row]) if row >= 0 else None

    def with_log(self, log: Records) -> "TriggerReport":
        recent = tuple(EVENTS.listed(log.of_run[-RECENT_EVENTS:]))
        return replace(self, recent=recent, events=log.count, log=log)


trigger_report = TriggerReport.of
