"""A history file as a past to look at, with nothing being analysed."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ..core.commands import Command, Request
from ..core.settings import Settings, nominal_hop
from ..core.update import Subscriber, Update
from ..past.database import Database
from ..stages.detector.coverage import COLUMNS, between
from ..stages.detector.emission import EmissionReport, table_of
from ..stages.trigger.event import Event, TriggerReport
from .archive import Archive, KeptRows
from .stages import SessionSettings

_MAX_RECORDS = 100_000  # that are listed
_INTERVALS_IN_VIEW = 100  # around an event


class FileArchive(Archive):
    """It is also the display's `Control`, whose commands then change only the picture."""

    advice = "A history file holds no samples. To keep those of events, give a trigger a folder for captures"

    def __init__(self, path: Path, **keywords: Any) -> None:
        self._database = Database(path)
        with self._database.reading() as tables:
            band = tables.newest_header
            interval = tables.cell_width(0)
        if not band:
            raise ValueError(f"{path} holds no rows yet")
        found = band.keywords | band.calibration
        found |= dict(overlap=max(0, 1 - band.hop / band.fft_size), waterfall_span=_INTERVALS_IN_VIEW * interval)
        self._request = Request(SessionSettings(**found | keywords))

    @property
    def settings(self) -> Settings:
        return self._request.settings

    def apply(self, command: Command) -> None:
        self._request = self._request.after(command)

    def subscribe(self, subscriber: Subscriber, *, paused: bool = False) -> None:
        pass

    def update(self) -> Update:
        """It holds the events and the emissions, and no frame."""
        settings = self.settings
        with self._database.reading() as tables:
            event_count, event_rows = tables.records("events", _MAX_RECORDS)
            emission_count, emission_rows = tables.records("emissions", _MAX_RECORDS)
            _, visits = tables.records("coverage", _MAX_RECORDS)
            lacks_emissions = tables.dropped_records or emission_count > len(emission_rows)
            origin = tables.utc_origin(tables.stop)
            is_real = tables.is_real
        events = tuple(
            Event(round(time * settings.sample_rate), time, hertz, level) for time, hertz, level in event_rows
        )
        listed_from = emission_rows[0][0] if lacks_emissions and emission_rows else -math.inf
        coverage = between(np.array(visits).reshape(-1, len(COLUMNS)), listed_from, math.inf)
        reports = {
            "trigger": TriggerReport(events, event_count),
            "detector": EmissionReport(table_of(emission_rows), found=emission_count, coverage=coverage),
        }
        hop = nominal_hop(settings)
        remark = self._database.remark
        return Update(settings, hop=hop, utc_origin=origin, is_real=is_real, reports=reports, remark=remark)

    def rows(self) -> KeptRows:
        return self._database
