"""The visible controls."""

from PyQt5.QtCore import QSize, Qt, pyqtSignal
from PyQt5.QtWidgets import QAction, QDoubleSpinBox, QHBoxLayout, QMenu, QSizePolicy, QToolButton, QWidget

from ..settings import LIMITS
from .commands import COMMANDS, TIPS
from .desk import Desk

_ROOMY_CHARACTERS = 94


class Toolbar(QWidget):
    commanded = pyqtSignal(str)  # a name in COMMANDS

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(8, 6, 8, 4)
        self._row.setSpacing(4)
        self.setSizePolicy(
            QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed
        )  # a wide font must not widen the window
        self.spins = {
            "reference_level": self._spin("reference_level", "Ref ", "", "The top of the scale (Up, Down)"),
            "db_per_div": self._spin("db_per_div", "", " dB/div", "The height of a division (Left, Right)"),
        }
        self.buttons: dict[str, QToolButton] = {}  # by command or by menu
        self.menus: dict[str, QMenu] = {}
        self.items: dict[str, QAction] = {}
        for name, command in COMMANDS.items():
            if command.menu == "-":
                continue
            item = self.items[name] = QAction(command.text, self)
            item.setObjectName(name)
            item.setCheckable(command.checked is not None)
            item.triggered.connect(self._on_item)
            if command.menu:
                item.setText(f"{command.text}\t{command.key}")
                self._menu(command.menu).addAction(item)
            else:
                item.setToolTip(f"{TIPS[name]} ({command.key})")
                self._button(name).setDefaultAction(item)
            if name == "freeze":
                self._row.addStretch()

    def present(self) -> None:
        settings = self._desk.controls.settings
        for keyword, spin in self.spins.items():
            if spin.value() != getattr(settings, keyword):
                spin.blockSignals(True)
                spin.setValue(getattr(settings, keyword))
                spin.blockSignals(False)
        self.spins["reference_level"].setSingleStep(settings.db_per_div)
        self._tick(["freeze"])

    def resizeEvent(self, event: object) -> None:
        """The menus' arrows go before their names would be cut."""
        roomy = self.width() > _ROOMY_CHARACTERS * self.fontMetrics().horizontalAdvance("0")
        for title in self.menus.keys() & self.buttons.keys():
            self.buttons[title].setText(title + " ▾" * roomy)

    def _tick(self, names: list[str]) -> None:
        for name in names:
            if checked := COMMANDS[name].checked:
                self.items[name].setChecked(bool(checked(self._desk)))

    def _on_menu(self) -> None:
        self._tick(list(self.items))

    def _on_item(self) -> None:
        self.commanded.emit(self.sender().objectName())

    def _on_spin(self, value: float) -> None:
        self._desk.change(**{self.sender().objectName(): value})

    def _button(self, name: str) -> QToolButton:
        button = self.buttons[name] = QToolButton()
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
        self._row.addWidget(button)
        return button

    def _menu(self, path: str) -> QMenu:
        if path not in self.menus:
            parent, _, title = path.rpartition("/")
            menu = self.menus[path] = QMenu(title, self)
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
        spin.setRange(*LIMITS[keyword][:2])
        spin.setPrefix(prefix)
        spin.setSuffix(suffix)
        spin.setToolTip(f"{tip}. Type a value or turn the wheel")
        spin.valueChanged.connect(self._on_spin)
        self._row.addWidget(spin)
        return spin


class _PlainSpinBox(QDoubleSpinBox):
    def __init__(self) -> None:
        super().__init__()
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def minimumSizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance("Ref -100.5"), self.sizeHint().height())

    def textFromValue(self, value: float) -> str:
        return self.locale().toString(value, "g", 6).replace(self.locale().groupSeparator(), "")
