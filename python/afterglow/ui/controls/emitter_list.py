"""The table of emitters. A click on a heading sorts it, and one on a row goes to that emitter's last emission."""

import time

from ...core.coverage import NO_COVERAGE
from ...core.settings import Settings
from ..emission_state import Entry
from ..emitter_text import COLUMNS, cells_of
from ..qt import QModelIndex, Qt
from ..state import DisplayState
from ..ticks import signed
from .table import Table, TableModel

_WIDEST = ["99999.9999 MHz", "0999 kHz", "-100.0 dBFS", "9,999,999", "00999 ms", "0999.9 ms", "0.00999%"]
_REFRESH_SECONDS = 0.5  # rows that move faster cannot be clicked
_MAX_LOAD = 0.1  # of the time, for grouping


class _EmitterModel(TableModel):
    """Emitters as sorted rows of text."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(list(COLUMNS))
        self.entries: list[Entry] = []  # each with its emissions, by their start
        self.coverage = NO_COVERAGE
        self._settings = settings
        self._key = "frequency"  # by which they are sorted
        self._descends = False

    def set_entries(self, entries: list[Entry], settings: Settings) -> None:
        """Shows other emitters. The view stays where it has been scrolled to."""
        entries = sorted(entries, key=lambda entry: getattr(entry[0], self._key) or 0, reverse=self._descends)
        if len(entries) < self.rows:
            self.beginRemoveRows(QModelIndex(), len(entries), self.rows - 1)
            self.rows = len(entries)
            self.endRemoveRows()
        self.entries = entries
        self._settings = settings
        if len(entries) > self.rows:
            self.beginInsertRows(QModelIndex(), self.rows, len(entries) - 1)
            self.rows = len(entries)
            self.endInsertRows()
        if self.rows:
            self.dataChanged.emit(self.index(0, 0), self.index(self.rows - 1, len(COLUMNS) - 1))

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._key = list(COLUMNS.values())[column]
        self._descends = order == Qt.SortOrder.DescendingOrder
        arrow = "▾" if self._descends else "▴"
        self.headings = [f"{arrow} {text}" if key == self._key else text for text, key in COLUMNS.items()]
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(COLUMNS) - 1)
        self.set_entries(self.entries, self._settings)

    def cells(self, row: int) -> list[str]:
        emitter, table = self.entries[row]
        return list(map(signed, cells_of(emitter, table, self.coverage, self._settings)))


class EmitterList(Table):
    """The table of emitters, which groups them anew only as often as there is time for."""

    def __init__(self, state: DisplayState) -> None:
        emitters = _EmitterModel(state.settings)
        super().__init__(emitters, _WIDEST)
        self._state = state
        self.emitters = emitters
        self._shown: tuple[object, ...] = ()
        self._due = 0.0
        self.setSortingEnabled(True)
        self.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setSortIndicatorShown(False)  # Qt's would cover the heading
        self.clicked.connect(self._go_to)

    def _go_to(self, index: QModelIndex) -> None:
        _, table = self.emitters.entries[index.row()]
        self._state.emissions.go_to(table[-1])

    def present(self) -> None:
        report = self._state.emissions.report
        began = time.monotonic()
        watched = report.coverage[:, 4].sum()  # seconds; duties fall as they grow
        shown = report.found, len(report.recent), report.active, watched, self._state.settings
        if shown != self._shown and began >= self._due:
            self._shown = shown
            table = self._state.emissions.table()
            entries = [(emitter, table[rows]) for emitter, rows in self._state.emissions.emitters(table)]
            self.emitters.coverage = report.coverage
            self.emitters.set_entries(entries, self._state.settings)
            pause = _REFRESH_SECONDS if entries else 0
            self._due = began + max(pause, (time.monotonic() - began) / _MAX_LOAD)
