"""What the tables under the waterfall share."""

from typing import Any

from ..qt import QAbstractItemView, QAbstractTableModel, QFrame, QModelIndex, QSize, Qt, QTableView

_ALIGNMENT = int(Qt.AlignmentFlag.AlignRight) | int(Qt.AlignmentFlag.AlignVCenter)
_PADDING = "00"  # a column is wider than its widest text by this


class TableModel(QAbstractTableModel):
    """A table of right-aligned texts. A subclass keeps the count of `rows`, and gives each one's `cells`."""

    rows = 0

    def __init__(self, headings: list[str]) -> None:
        super().__init__()
        self.headings = headings

    def cells(self, row: int) -> list[str]:
        """A row's text for each column."""
        raise NotImplementedError

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return self.rows

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.headings)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return _ALIGNMENT
        if role == Qt.ItemDataRole.DisplayRole:
            return self.cells(index.row())[index.column()]
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return _ALIGNMENT
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self.headings[section]
        return None


class Table(QTableView):
    """A compact view of a `TableModel`, with no selection and no focus."""

    def __init__(self, model: TableModel, widest: list[str]) -> None:
        """`widest` has the widest text that each column must hold."""
        super().__init__()
        self._widest = widest
        self.setModel(model)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()

    def showEvent(self, event: object) -> None:
        """Sizes rows and columns, now that the style sheet's font is known."""
        metrics = self.fontMetrics()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(metrics.height() + 2)
        for column, widest in enumerate(self._widest):
            self.setColumnWidth(column, metrics.horizontalAdvance(widest + _PADDING))

    def minimumSizeHint(self) -> QSize:
        return QSize(160, 2 * self.fontMetrics().height() + 8)
