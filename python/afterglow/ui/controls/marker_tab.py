"""The panel's tab for markers, the marked band and the box."""

from collections.abc import Callable

from .. import qt
from ..state import DisplayState
from .action_buttons import ActionButtons
from .readouts import Readouts

_BOX_ACTIONS = "inspect", "save_box", "zoom_to_box", "label_box"


class MarkerTab(qt.QWidget):
    """The readouts, and under them the buttons for a box."""

    def __init__(self, state: DisplayState, readouts: Readouts, perform: Callable[[str], None]) -> None:
        super().__init__()
        self._state = state
        self.box_buttons = ActionButtons(state, perform, _BOX_ACTIONS)
        self.box_buttons.setContentsMargins(8, 2, 8, 2)
        column = qt.QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(readouts)
        column.addWidget(self.box_buttons)
        column.addStretch()

    def present(self) -> None:
        """The readouts are not presented here: the widget does that whichever tab shows, for the status line."""
        self.box_buttons.setVisible(self._state.lookback.box is not None)
