"""A row of buttons for actions, in a tab of the panel."""

from collections.abc import Callable, Iterable

from .. import qt
from ..state import DisplayState
from .actions import ACTIONS


class ActionButtons(qt.QWidget):
    """A button for each of the named actions that applies to the display's source."""

    def __init__(self, state: DisplayState, perform: Callable[[str], None], names: Iterable[str]) -> None:
        super().__init__()
        self.buttons: dict[str, qt.QToolButton] = {}
        row = qt.QHBoxLayout(self)
        row.setContentsMargins(0, 2, 0, 2)
        row.setSpacing(4)
        for name in names:
            action = ACTIONS[name]
            if not action.applies(state):
                continue
            button = qt.QToolButton()
            button.setText(action.text)
            button.setToolTip(f"Key: {action.key}" if action.key else "")
            button.setFocusPolicy(qt.Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
            button.clicked.connect(lambda _=False, name=name: perform(name))  # Qt may pass whether it is checked
            self.buttons[name] = button
            row.addWidget(button)
        row.addStretch()
