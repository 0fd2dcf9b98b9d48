"""A history file as a past to look at, with nothing being analysed."""

from pathlib import Path
from typing import Any

from ..core.commands import Command, Request
from ..core.settings import Settings, nominal_hop
from ..core.update import Subscriber, Update
from ..emissions.emission import EmissionReport, table_of
from ..history.database import Database
from ..triggers.event import Event, TriggerReport
from .archive import Archive, KeptRows
from .stages import SessionSettings

_MAX_RECORDS = 100_000  # that are listed
_INTERVALS_IN_VIEW = 100  # around an event


class FileArchive(Archive):
    """It is also the display's `Control`, whose commands then change only the picture."""

    advice = "A history file holds no samples. To keep those of events, give a trigger a folder for captures"

    def __init__(self, path: Path, **keywords: Any) -> None:
        self._database = database = Database(path)
        if not (band := database.band):
            raise ValueError(f"{path} holds no rows yet")
        found = band.keywords
        found |= dict(overlap=max(0, 1 - band.hop / band.fft_size), level_offset=database.level_offset)
        found |= dict(waterfall_span=_INTERVALS_IN_VIEW * database.cell_width(0))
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
        database, settings = self._database, self.settings
        count, found = database.records("events", _MAX_RECORDS)
        events = tuple(Event(round(time * settings.sample_rate), time, hertz, level) for time, hertz, level in found)
        hop, origin = nominal_hop(settings), self.utc_origin(database.stop)
        reports: dict[str, object] = {"trigger": TriggerReport(events, count)}
        count, found = database.records("emissions", _MAX_RECORDS)
        reports["detector"] = EmissionReport(table_of(found), found=count)
        return Update(settings, hop=hop, utc_origin=origin, reports=reports)

    def rows(self) -> KeptRows:
        return self._database
