"""The sheet that lists the keys and what the mouse does."""

import html
import math

from ..qt import QLabel, Qt, QWidget
from .actions import key_list

_COLUMNS = 2


class KeyHelp(QLabel):
    """A popup over the middle of the display, which any key or click closes."""

    def __init__(self, display: QWidget) -> None:
        super().__init__(_table(), display)
        self.setWindowFlags(Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.adjustSize()
        self.move(display.mapToGlobal(display.rect().center()) - self.rect().center())

    def keyPressEvent(self, event: object) -> None:
        self.close()

    def mousePressEvent(self, event: object) -> None:
        self.close()


def _table() -> str:
    """The keys as an HTML table, which is read down each column."""
    cells = [f"<th align=right>  {html.escape(key)}  </th><td>{html.escape(text)}</td>" for key, text in key_list()]
    height = math.ceil(len(cells) / _COLUMNS)
    rows = "".join(f"<tr>{''.join(cells[row::height])}</tr>" for row in range(height))
    return f"<table cellspacing=0 cellpadding=1 style='white-space:pre'>{rows}</table>"
