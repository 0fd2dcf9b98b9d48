"""The trigger's report."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ...core.event import EVENTS, Event
from ...core.records import Records
from ...core.report import Report

RECENT_EVENTS = 1000  # that the display lists of a stream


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

    @classmethod
    def from_file(cls, log: Records, coverage: np.ndarray) -> "TriggerReport":
        return cls(tuple(EVENTS.listed(log.table)), log.count, log=log)

    def with_log(self, log: Records) -> "TriggerReport":
        recent = tuple(EVENTS.listed(log.of_run[-RECENT_EVENTS:]))
        return replace(self, recent=recent, events=log.count, log=log)


trigger_report = TriggerReport.of
