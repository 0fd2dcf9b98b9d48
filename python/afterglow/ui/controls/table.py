"""What the tables in the panel share."""

from typing import Any

from ..qt import QAbstractItemView, QAbstractTableModel, QFrame, QModelIndex, QSize, QStyledItemDelegate, Qt, QTableView
from ..theme import WORDS_INDENT

_ALIGNMENT = int(Qt.AlignmentFlag.AlignRight) | int(Qt.AlignmentFlag.AlignVCenter)
_PADDING = "00"  # a column is wider than its widest text by this
_MEASURED_ROWS = 40  # from the first in sight, whose texts decide the columns' widths
_SCROLL_BAR = 12  # pixels, with a margin


class TableModel(QAbstractTableModel):
    """A table of right-aligned texts. A subclass keeps the count of `rows`, and gives each one's `cells`.

    It calls `forget_texts` whenever the rows have changed.
    """

    rows = 0

    def __init__(self, headings: list[str]) -> None:
        super().__init__()
        self.headings = headings
        self._texts: dict[int, list[str]] = {}  # by row

    def cells(self, row: int) -> list[str]:
        """A row's text for each column."""
        raise NotImplementedError

    def texts(self, row: int) -> list[str]:
        """A row's `cells`, which are worked out once, since Qt asks for each cell at every repaint."""
        if row not in self._texts:
            self._texts[row] = self.cells(row)
        return self._texts[row]

    def forget_texts(self) -> None:
        self._texts.clear()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return self.rows

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.headings)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return _ALIGNMENT
        if role == Qt.ItemDataRole.DisplayRole:
            return self.texts(index.row())[index.column()]
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return _ALIGNMENT
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self.headings[section]
        return None


class _IndentedCells(QStyledItemDelegate):
    """Draws a column's cells further to the right."""

    def initStyleOption(self, option: Any, index: QModelIndex) -> None:
        super().initStyleOption(option, index)
        option.rect = option.rect.adjusted(WORDS_INDENT, 0, 0, 0)


class Table(QTableView):
    """A compact view of a `TableModel`, with no selection and no focus."""

    def __init__(self, model: TableModel) -> None:
        super().__init__()
        self._model = model
        self._widths = [0] * len(model.headings)  # pixels
        self._indents = [0] * len(model.headings)  # pixels
        self.setModel(model)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalScrollBar().valueChanged.connect(self.fit_columns)

    def indent_last_column(self) -> None:
        """Sets a last column of left-aligned words off from the figures before it."""
        self._indents[-1] = WORDS_INDENT
        self.setItemDelegateForColumn(len(self._indents) - 1, _IndentedCells(self))

    def fit_columns(self) -> None:
        """Widens the columns to hold their headings and the rows in sight. They never narrow, so they do not jitter."""
        metrics = self.fontMetrics()
        first = max(0, self.rowAt(0))
        rows = range(first, min(first + _MEASURED_ROWS, self._model.rows))
        measured = [self._model.headings, *(self._model.texts(row) for row in rows if self.columnSpan(row, 0) == 1)]
        for column, texts in enumerate(zip(*measured, strict=True)):
            width = self._indents[column] + max(metrics.horizontalAdvance(text + _PADDING) for text in texts)
            if width > self._widths[column]:
                self._widths[column] = width
                self.setColumnWidth(column, width)

    def showEvent(self, event: object) -> None:
        """Sizes rows and columns, now that the style sheet's font is known."""
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.fit_columns()

    def sizeHint(self) -> QSize:
        """The room that all columns and rows need. An empty table has room for one row."""
        header = self.horizontalHeader()
        rows = max(1, self._model.rows) * self.verticalHeader().defaultSectionSize()
        return QSize(header.length() + _SCROLL_BAR, header.sizeHint().height() + rows + 2)

    def minimumSizeHint(self) -> QSize:
        return QSize(160, 2 * self.fontMetrics().height() + 8)
