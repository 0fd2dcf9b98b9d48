"""The table of the trigger's events, newest first."""

import math
from datetime import datetime

from ...core.event import Event
from ...core.geometry import bin_width, level_unit, stream_rate
from ...core.quantities import utc_datetime
from ...core.update import Update
from ...stages.trigger import trigger_report
from ..qt import QModelIndex
from ..state import DisplayState
from ..ticks import hertz, signed
from .table import Table, TableModel

_COLUMNS = "Event", "Time", "Frequency", "Level", "UTC"


def _utc_text(moment: datetime, digits: int) -> str:
    """A date and a time, with so many decimals of a second."""
    decimals = f"{moment:%f}"[:digits]
    return f"{moment:%Y-%m-%d %H:%M:%S}.{decimals}".rstrip(".")


class _EventModel(TableModel):
    """The recent events of an update, as rows of text."""

    def __init__(self, update: Update) -> None:
        super().__init__(list(_COLUMNS))
        self._follow(update)
        self.recent: tuple[Event, ...] = ()  # oldest first
        self.count = 0  # of all events so far
        self.rows = 0

    def set_events(self, update: Update, recent: tuple[Event, ...], count: int) -> None:
        """Shows an update's events. New rows go in on top, so that a list which is being read can stay where it is."""
        added = min(max(0, count - self.count), len(recent))
        kept = min(self.rows, len(recent) - added)
        if kept < self.rows:
            self.beginRemoveRows(QModelIndex(), kept, self.rows - 1)
            self.rows = kept
            self.endRemoveRows()
        self._follow(update)
        self.recent = recent
        self.count = count
        self.forget_texts()
        added = len(recent) - kept
        if added:
            self.beginInsertRows(QModelIndex(), 0, added - 1)
            self.rows += added
            self.endInsertRows()

    def _follow(self, update: Update) -> None:
        """Notes what the texts need. The update itself is large, and would stay until the next event."""
        self._settings = update.settings
        self._hop = update.hop
        self._utc_origin = update.utc_origin
        self._report = trigger_report(update)

    def cells(self, row: int) -> list[str]:
        origin = self._utc_origin
        event = self.recent[-1 - row]
        settings = self._settings
        digits = min(9, max(0, math.ceil(-math.log10(self._hop / stream_rate(settings)))))
        moment = None if origin is None else utc_datetime(origin + event.time)
        number = self.count - row  # counted from 1
        unit = level_unit(settings, self._report.level_offset_of(number - 1))
        return [
            str(number),
            f"{event.time:.{digits}f} s",
            hertz(event.frequency, bin_width(settings)),
            signed(f"{event.level:.2f} {unit}"),
            _utc_text(moment, digits) if moment else "",
        ]


class EventList(Table):
    """The table of events. A click on a row goes to that event."""

    def __init__(self, state: DisplayState) -> None:
        events = _EventModel(state.update)
        super().__init__(events)
        self._state = state
        self.events = events
        self.clicked.connect(self._go_to)

    def _go_to(self, index: QModelIndex) -> None:
        self._state.lookback.go_to(self.events.recent[-1 - index.row()].time)

    def present(self) -> None:
        bar = self.verticalScrollBar()
        place = bar.value()
        newest = self.events.count
        live = self._state.lookback.live
        triggering = self._state.triggering
        self.setColumnHidden(_COLUMNS.index("UTC"), live.utc_origin is None)
        recent = triggering.events(live)
        count = triggering.event_count(live)
        if count == newest and recent == self.events.recent:
            return
        self.events.set_events(live, recent, count)
        self.fit_columns()
        if place:
            self.updateGeometries()
            bar.setValue(place + self.events.count - newest)
