"""The visible controls."""

from ...core.settings import LIMITS
from ..qt import (
    QAction,
    QDoubleSpinBox,
    QHBoxLayout,
    QKeyEvent,
    QMenu,
    QSize,
    QSizePolicy,
    Qt,
    QToolButton,
    QWidget,
    Signal,
)
from ..state import DisplayState
from .actions import ACTIONS, NO_MENU, TIPS
from .bar import keep_return

_WIDE_CHARACTERS = 94  # the width of all the buttons with their arrows


class Toolbar(QWidget):
    """The scale's two fields, and a button or a menu item for each action that applies."""

    triggered = Signal(str)  # a name in ACTIONS

    def __init__(self, state: DisplayState) -> None:
        super().__init__()
        self._state = state
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(8, 6, 8, 4)
        self._row.setSpacing(4)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)  # or a wide font widens the window
        self.spins = {
            "reference_level": self._spin("reference_level", "Ref ", "", "The top of the scale (Up, Down)"),
            "db_per_div": self._spin("db_per_div", "", " dB/div", "The height of a division (Left, Right)"),
        }
        self.buttons: dict[str, QToolButton] = {}  # by action or by menu
        self.menus: dict[str, QMenu] = {}
        self.items: dict[str, QAction] = {}
        for name, action in ACTIONS.items():
            if action.menu == NO_MENU or not action.applies(state):
                continue
            item = QAction(action.text, self)
            self.items[name] = item
            item.setObjectName(name)
            item.setCheckable(action.checked is not None)
            item.triggered.connect(self._on_item)
            if action.menu:
                item.setText(f"{action.text}\t{action.key}")
                self._menu(action.menu).addAction(item)
            else:
                item.setToolTip(f"{TIPS[name]} ({action.key})")
                self._button(name).setDefaultAction(item)
            if name == "freeze":  # the last of the controls on the left
                self._row.addStretch()
        if len(state.inputs) > 1:
            for number, stream in enumerate(state.inputs):
                self.items[f"input={number}"].setText(stream.label.replace("&", "&&").replace("\t", " "))

    def folded(self, parent: QWidget) -> QToolButton:
        """One small button with all its commands."""
        button = QToolButton(parent)
        menu = QMenu(parent)
        for name in self.buttons:
            if name in self.menus:
                menu.addMenu(self.menus[name])
            else:
                menu.addAction(self.items[name])
        button.setText("≡")
        button.setToolTip("All commands")
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        button.setMenu(menu)
        return button

    def present(self) -> None:
        scale = self._state.scale
        for keyword, spin in self.spins.items():
            if spin.value() != scale[keyword]:
                spin.blockSignals(True)
                spin.setValue(scale[keyword])
                spin.blockSignals(False)
        self.spins["reference_level"].setSingleStep(scale["db_per_div"])
        self.items["freeze"].setChecked(self._state.frozen)

    def resizeEvent(self, event: object) -> None:
        """Leaves out the menus' arrows in a toolbar so narrow that their names would be cut."""
        is_wide = self.width() > _WIDE_CHARACTERS * self.fontMetrics().horizontalAdvance("0")
        for title in self.menus.keys() & self.buttons.keys():
            self.buttons[title].setText(f"{title} ▾" if is_wide else title)

    def _on_menu(self) -> None:
        """Brings the ticks up to date, just before a menu opens."""
        for name, item in self.items.items():
            checked = ACTIONS[name].checked
            if checked:
                item.setChecked(bool(checked(self._state)))

    def _on_item(self) -> None:
        self.triggered.emit(self.sender().objectName())

    def _on_spin(self, value: float) -> None:
        self._state.set_scale(**{self.sender().objectName(): value})

    def _button(self, name: str) -> QToolButton:
        button = QToolButton()
        self.buttons[name] = button
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
        self._row.addWidget(button)
        return button

    def _menu(self, path: str) -> QMenu:
        """The menu at a path such as "Measure/Emissions". It is made when it is first asked for."""
        if path not in self.menus:
            parent, _, title = path.rpartition("/")
            menu = QMenu(title, self)
            self.menus[path] = menu
            if parent:
                self._menu(parent).addMenu(menu)
            else:
                menu.aboutToShow.connect(self._on_menu)
                button = self._button(title)
                button.setText(title)
                button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
                button.setMenu(menu)
        return self.menus[path]

    def _spin(self, keyword: str, prefix: str, suffix: str, tip: str) -> QDoubleSpinBox:
        spin = _PlainSpinBox()
        spin.setObjectName(keyword)
        spin.setKeyboardTracking(False)
        spin.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        spin.setAlignment(Qt.AlignmentFlag.AlignCenter)
        spin.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        allowed = LIMITS[keyword]
        spin.setRange(allowed.minimum, allowed.maximum)
        spin.setPrefix(prefix)
        spin.setSuffix(suffix)
        spin.setToolTip(f"{tip}. Type a value or turn the wheel")
        spin.valueChanged.connect(self._on_spin)
        self._row.addWidget(spin)
        return spin


class _PlainSpinBox(QDoubleSpinBox):
    """A narrow field that shows no more digits than its value has."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        keep_return(event)

    def minimumSizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance("Ref -100.5"), self.sizeHint().height())

    def textFromValue(self, value: float) -> str:
        return self.locale().toString(value, "g", 6).replace(self.locale().groupSeparator(), "")
