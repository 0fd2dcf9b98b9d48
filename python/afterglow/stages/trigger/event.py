"""What triggers tell."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.records import Records
from ...core.update import Update

RECENT_EVENTS = 1000  # that the display lists


class Event(NamedTuple):
    """A trigger has fired. docs/triggers.md has the details."""

    sample: int  # the first of the spectrum that fired, counted from the start of the stream
    time: float  # seconds, of that sample
    frequency: float  # Hz, of the bin furthest over its limit
    level: float  # dB, of that bin
    path: Path | None = None  # the capture's .sigmf-meta


def events_of(table: np.ndarray) -> list[Event]:
    """From a row for each, which has no path."""
    return [Event(int(sample), *rest) for sample, *rest in table.tolist()]


class TriggerReport(NamedTuple):
    """The stage's part of an update. Counts are for the analyser's whole life."""

    recent: tuple[Event, ...] = ()  # oldest first, with no paths: the display does not wait for the disk
    events: int = 0
    captures: int = 0
    lost_captures: int = 0
    lost_events: int = 0
    capped_captures: int = 0  # of the lost ones, those that a cap left out
    tested_spectra: int = 0  # valid ones, in a band where the trigger can fire
    out_of_band_spectra: int = 0  # the other valid ones
    invalid_spectra: int = 0
    violated: bool = False  # whether a signal that has fired is still over the limit
    problem: str = ""  # why it cannot fire, or why the last capture was lost
    log: Records | None = None  # for viewers, who must miss none


def trigger_report(update: Update) -> TriggerReport:
    return update.reports.get("trigger") or TriggerReport()
