"""The panel's tab for the inspector, which is made only once there is something to look into."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from .. import qt
from ..state import DisplayState

if TYPE_CHECKING:
    from .inspector import Inspector

_SIZE = 560, 320  # pixels


class InspectorTab(qt.QWidget):
    """Holds the inspector, whose modules load scipy, which would delay every window's first picture."""

    def __init__(self, state: DisplayState, perform: Callable[[str], None]) -> None:
        super().__init__()
        self._state = state
        self._perform = perform
        self.inspector: Inspector | None = None

    def sizeHint(self) -> qt.QSize:
        return qt.QSize(*_SIZE)

    def resizeEvent(self, event: qt.QResizeEvent) -> None:
        if self.inspector:  # with no layout, so that it takes whatever room there is and never scrolls
            self.inspector.setGeometry(self.rect())

    def present(self) -> None:
        if not self.inspector:
            from .inspector import Inspector

            self.inspector = Inspector(self._state, self._perform)
            self.inspector.setParent(self)
            self.inspector.setGeometry(self.rect())
            self.inspector.show()
        self.inspector.present()
