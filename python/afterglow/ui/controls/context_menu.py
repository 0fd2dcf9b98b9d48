"""The menu of a right click on a plot."""

from collections.abc import Callable

from .. import qt
from ..state import DisplayState
from .actions import ACTIONS


def open_context_menu(state: DisplayState, display: qt.QWidget, perform: Callable[[str], None], at: qt.QPoint) -> None:
    """Opens the menu of the actions that are offered for `state.click`, at a point of the screen."""
    menu = qt.QMenu(display)
    menu.setAttribute(qt.Qt.WidgetAttribute.WA_DeleteOnClose)
    group = None
    for name, action in ACTIONS.items():
        if not (action.applies(state) and action.offered(state)):
            continue
        if action.group != group:  # Qt draws no separator above the first item
            group = action.group
            menu.addSeparator()
        item = menu.addAction(f"{action.text}\t{action.key}")
        item.setObjectName(name)
    menu.triggered.connect(lambda item: perform(item.objectName()))
    menu.popup(at)
