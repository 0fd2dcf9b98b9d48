"""The table of emitters. A click on a heading sorts it, and one on a row goes to that emitter's last emission.

The transmitters come first. Then one row stands for the weak steady lines, and a click on it opens or folds them.
Lines that are too few to fold are sorted among the transmitters.
"""

import time
from typing import Any

import numpy as np

from ...core.coverage import NO_COVERAGE
from ...core.settings import Settings
from ...stages.detector import Emitter
from ...stages.detector.describer import BackgroundDescriber
from ..boxing import offer_inspector
from ..emitter_text import COLUMNS, DESCRIPTION_HEADING, Entry, Listing, cells_of, listing_of
from ..qt import QAbstractItemView, QModelIndex, Qt
from ..state import DisplayState
from ..ticks import signed
from .table import Table, TableModel

_REFRESH_SECONDS = 0.5  # rows that move faster cannot be clicked
_MAX_LOAD = 0.1  # of the time, for grouping
_KEYS = COLUMNS | {DESCRIPTION_HEADING: "description"}  # what each column is sorted by
_DESCRIPTION_COLUMN = len(COLUMNS)
_WORDS_ALIGNMENT = int(Qt.AlignmentFlag.AlignLeft) | int(Qt.AlignmentFlag.AlignVCenter)


class _EmitterModel(TableModel):
    """Emitters as sorted rows of text."""

    def __init__(self, settings: Settings, describer: BackgroundDescriber) -> None:
        super().__init__(list(_KEYS))
        self._describer = describer
        self.entries: list[Entry | None] = []  # one for each row; None is the row that stands for the lines
        self._listing = Listing([], [], "")
        self._coverage = NO_COVERAGE
        self._settings = settings
        self._key = "frequency"  # by which they are sorted
        self._descends = False
        self._is_open = False  # whether the lines have their own rows

    @property
    def fold_row(self) -> int | None:
        """The number of the row that stands for the lines, if there is one."""
        return len(self._listing.transmitters) if self._listing.fold_text else None

    def set_entries(self, entries: list[Entry], coverage: np.ndarray, settings: Settings) -> None:
        """Shows other emitters. The view stays where it has been scrolled to."""
        self._listing = listing_of(entries, coverage, settings)
        self._coverage = coverage
        self._settings = settings
        self._arrange()

    def toggle_lines(self) -> None:
        self._is_open = not self._is_open
        self._arrange()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._key = list(_KEYS.values())[column]
        self._descends = order == Qt.SortOrder.DescendingOrder
        arrow = "▾" if self._descends else "▴"
        self.headings = [f"{arrow} {text}" if key == self._key else text for text, key in _KEYS.items()]
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(_KEYS) - 1)
        self._arrange()

    def cells(self, row: int) -> list[str]:
        entry = self.entries[row]
        if entry is None:
            arrow = "▾" if self._is_open else "▸"
            return [signed(f" {arrow} {self._listing.fold_text}")] + [""] * (len(_KEYS) - 1)
        emitter, table = entry
        figures = map(signed, cells_of(emitter, table, self._coverage, self._settings))
        return [*figures, self._describer.text_of(emitter)]

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_words = index.row() == self.fold_row or index.column() == _DESCRIPTION_COLUMN
        if role == Qt.ItemDataRole.TextAlignmentRole and is_words:
            return _WORDS_ALIGNMENT
        return super().data(index, role)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole and section == _DESCRIPTION_COLUMN:
            return _WORDS_ALIGNMENT
        return super().headerData(section, orientation, role)

    def _sorted(self, entries: list[Entry]) -> list[Entry]:
        return sorted(entries, key=lambda entry: self._rank(entry[0]), reverse=self._descends)

    def _rank(self, emitter: Emitter) -> tuple[str, float]:
        if self._key == "description":
            description = self._describer.of(emitter)
            return description.modulation or "", description.symbol_rate or 0
        return "", getattr(emitter, self._key) or 0

    def _arrange(self) -> None:
        """Puts the rows in order, and tells the view."""
        listing = self._listing
        entries: list[Entry | None]
        if listing.fold_text:
            entries = [*self._sorted(listing.transmitters), None, *self._sorted(listing.shown_lines(self._is_open))]
        else:
            entries = [*self._sorted(listing.transmitters + listing.lines)]
        if len(entries) < self.rows:
            self.beginRemoveRows(QModelIndex(), len(entries), self.rows - 1)
            self.rows = len(entries)
            self.endRemoveRows()
        self.entries = entries
        self.forget_texts()
        if len(entries) > self.rows:
            self.beginInsertRows(QModelIndex(), self.rows, len(entries) - 1)
            self.rows = len(entries)
            self.endInsertRows()
        if self.rows:
            self.dataChanged.emit(self.index(0, 0), self.index(self.rows - 1, len(_KEYS) - 1))


class EmitterList(Table):
    """The table of emitters, which groups them anew only as often as there is time for."""

    def __init__(self, state: DisplayState) -> None:
        emitters = _EmitterModel(state.settings, state.emissions.describer)
        super().__init__(emitters)
        self._state = state
        self.emitters = emitters
        self._shown: tuple[object, ...] = ()
        self._due = 0.0
        self.indent_last_column()
        self.setSortingEnabled(True)
        self.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setSortIndicatorShown(False)  # Qt's would cover the heading
        self.clicked.connect(self._on_click)

    def _on_click(self, index: QModelIndex) -> None:
        entry = self.emitters.entries[index.row()]
        if entry is None:
            self.emitters.toggle_lines()
            self._span_fold_row()
            self.updateGeometries()
            self.scrollTo(index, QAbstractItemView.ScrollHint.PositionAtTop)  # or the lines might open out of sight
        else:
            _, table = entry
            self._state.emissions.go_to(table[-1])
            offer_inspector(self._state)

    def _span_fold_row(self) -> None:
        """Lets the row that stands for the lines take all the columns."""
        self.clearSpans()
        if self.emitters.fold_row is not None:
            self.setSpan(self.emitters.fold_row, 0, 1, len(_KEYS))
        self.fit_columns()

    def present(self) -> None:
        report = self._state.emissions.report
        began = time.monotonic()
        watched = report.coverage[:, 4].sum()  # seconds; duties fall as they grow
        described = self._state.emissions.describer.version
        shown = report.found, len(report.recent), report.active, watched, described, self._state.settings
        if shown != self._shown and began >= self._due:
            self._shown = shown
            table = self._state.emissions.table()
            entries = [(emitter, table[rows]) for emitter, rows in self._state.emissions.emitters(table)]
            self.emitters.set_entries(entries, report.coverage, self._state.settings)
            self._span_fold_row()
            pause = _REFRESH_SECONDS if entries else 0
            self._due = began + max(pause, (time.monotonic() - began) / _MAX_LOAD)
