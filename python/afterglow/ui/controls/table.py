"""What the tables under the waterfall share."""

from typing import Any

from ..qt import QAbstractItemView, QAbstractTableModel, QFrame, QModelIndex, QSize, Qt, QTableView


class TableModel(QAbstractTableModel):
    """Subclasses give `rows` and `cells`."""

    rows = 0

    def __init__(self, headings: list[str]) -> None:
        super().__init__()
        self.headings = headings

    def cells(self, row: int) -> list[str]:
        raise NotImplementedError

    def rowCount(self, parent: Any = None) -> int:
        return self.rows

    def columnCount(self, parent: Any = None) -> int:
        return len(self.headings)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return int(Qt.AlignmentFlag.AlignRight) | int(Qt.AlignmentFlag.AlignVCenter)
        return self.cells(index.row())[index.column()] if role == Qt.ItemDataRole.DisplayRole else None

    def headerData(self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self.data(QModelIndex(), role)
        is_heading = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.headings[section] if is_heading else None


class Table(QTableView):
    def __init__(self, model: TableModel, widest: list[str]) -> None:
        """`widest` has a text for each column."""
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
        metrics = self.fontMetrics()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(metrics.height() + 2)
        for column, widest in enumerate(self._widest):
            self.setColumnWidth(column, metrics.horizontalAdvance(widest + "00"))

    def minimumSizeHint(self) -> QSize:
        return QSize(160, 2 * self.fontMetrics().height() + 8)
