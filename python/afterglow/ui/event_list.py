"""The table of the trigger's events, newest first."""

import math
from typing import Any

from PyQt5.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt
from PyQt5.QtWidgets import QAbstractItemView, QFrame, QTableView

from ..clock import utc_datetime
from ..frame_queue import Update
from ..settings import bin_width, level_unit
from ..triggers.event import Triggered
from .desk import Desk
from .ticks import hertz, signed

_COLUMNS = {"Event": "9999999", "Time": "999999.999999 s", "Frequency": "99999.999999 MHz", "Level": "-100.00 dBFS"}
_COLUMNS["UTC"] = "2000-00-00 00:00:00.000000"


class _Events(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self._update, self._triggered, self._rows = Update(), Triggered(), 0

    def take(self, update: Update) -> None:
        """New rows go in on top, so that a list which is being read can stay where it is."""
        triggered = update.frame._triggered if update.frame else Triggered()
        added = min(max(0, triggered.events - self._triggered.events), len(triggered.recent))
        if (kept := min(self._rows, len(triggered.recent) - added)) < self._rows:
            self.beginRemoveRows(QModelIndex(), kept, self._rows - 1)
            self._rows = kept
            self.endRemoveRows()
        self._update, self._triggered = update, triggered
        if added := len(triggered.recent) - kept:
            self.beginInsertRows(QModelIndex(), 0, added - 1)
            self._rows += added
            self.endInsertRows()

    def cells(self, row: int) -> list[str]:
        frame, origin = self._update.frame, self._update.utc_origin
        assert frame
        event, settings = self._triggered.recent[-1 - row], frame.settings
        digits = min(9, max(0, math.ceil(-math.log10(frame.hop / settings.sample_rate))))
        moment = None if origin is None else utc_datetime(origin + event.time)
        return [
            str(self._triggered.events - row),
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
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, self.events = desk, _Events()
        self.setModel(self.events)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()

    def showEvent(self, event: object) -> None:
        metrics = self.fontMetrics()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(metrics.height() + 2)
        for column, widest in enumerate(_COLUMNS.values()):
            self.setColumnWidth(column, metrics.horizontalAdvance(widest + "00"))

    def minimumSizeHint(self) -> QSize:
        return QSize(160, 2 * self.fontMetrics().height() + 8)

    def present(self) -> None:
        bar, newest = self.verticalScrollBar(), self.events._triggered.events
        place = bar.value()
        self.events.take(self._desk.update)
        self.setColumnHidden(len(_COLUMNS) - 1, self._desk.update.utc_origin is None)
        if place:
            self.updateGeometries()
            bar.setValue(place + self.events._triggered.events - newest)
