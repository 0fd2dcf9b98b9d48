"""The table of the trigger's events, newest first."""

import math
from typing import Any

from ...core.quantities import utc_datetime
from ...core.settings import bin_width, level_unit
from ...core.update import Update
from ...triggers.event import TriggerReport, trigger_report
from ..qt import QAbstractItemView, QAbstractTableModel, QFrame, QModelIndex, QSize, Qt, QTableView
from ..state import DisplayState
from ..ticks import hertz, signed

_COLUMNS = {"Event": "9999999", "Time": "999999.999999 s", "Frequency": "99999.999999 MHz", "Level": "-100.00 dBFS"}
_COLUMNS["UTC"] = "2000-00-00 00:00:00.000000"


class _EventModel(QAbstractTableModel):
    def __init__(self, update: Update) -> None:
        super().__init__()
        self._update, self.report, self._rows = update, TriggerReport(), 0

    def set_update(self, update: Update) -> None:
        """New rows go in on top, so that a list which is being read can stay where it is."""
        report = trigger_report(update)
        added = min(max(0, report.events - self.report.events), len(report.recent))
        if (kept := min(self._rows, len(report.recent) - added)) < self._rows:
            self.beginRemoveRows(QModelIndex(), kept, self._rows - 1)
            self._rows = kept
            self.endRemoveRows()
        self._update, self.report = update, report
        if added := len(report.recent) - kept:
            self.beginInsertRows(QModelIndex(), 0, added - 1)
            self._rows += added
            self.endInsertRows()

    def cells(self, row: int) -> list[str]:
        origin = self._update.utc_origin
        event, settings = self.report.recent[-1 - row], self._update.settings
        digits = min(9, max(0, math.ceil(-math.log10(self._update.hop / settings.sample_rate))))
        moment = None if origin is None else utc_datetime(origin + event.time)
        return [
            str(self.report.events - row),
            f"{event.time:.{digits}f} s",
            hertz(event.frequency, bin_width(settings)),
            signed(f"{event.level:.2f} {level_unit(settings.level_offset)}"),
            f"{moment:%Y-%m-%d %H:%M:%S.%f}" if moment else "",
        ]

    def rowCount(self, parent: Any = None) -> int:
        return self._rows

    def columnCount(self, parent: Any = None) -> int:
        return len(_COLUMNS)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return int(Qt.AlignmentFlag.AlignRight) | int(Qt.AlignmentFlag.AlignVCenter)
        return self.cells(index.row())[index.column()] if role == Qt.ItemDataRole.DisplayRole else None

    def headerData(self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self.data(QModelIndex(), role)
        is_heading = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return list(_COLUMNS)[section] if is_heading else None


class EventList(QTableView):
    def __init__(self, state: DisplayState) -> None:
        super().__init__()
        self._state, self.events = state, _EventModel(state.update)
        self.setModel(self.events)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        self.clicked.connect(self._go_to)

    def _go_to(self, index: QModelIndex) -> None:
        self._state.lookback.go_to(self.events.report.recent[-1 - index.row()].time)

    def showEvent(self, event: object) -> None:
        metrics = self.fontMetrics()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(metrics.height() + 2)
        for column, widest in enumerate(_COLUMNS.values()):
            self.setColumnWidth(column, metrics.horizontalAdvance(widest + "00"))

    def minimumSizeHint(self) -> QSize:
        return QSize(160, 2 * self.fontMetrics().height() + 8)

    def present(self) -> None:
        bar, newest = self.verticalScrollBar(), self.events.report.events
        place = bar.value()
        self.events.set_update(live := self._state.lookback.live)
        self.setColumnHidden(len(_COLUMNS) - 1, live.utc_origin is None)
        if place:
            self.updateGeometries()
            bar.setValue(place + self.events.report.events - newest)
