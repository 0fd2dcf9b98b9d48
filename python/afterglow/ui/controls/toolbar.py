"""The toolbar: the menus, the values that are always on show, and the buttons."""

from .. import qt
from ..state import DisplayState
from .actions import ACTIONS, NO_MENU, TIPS
from .values import ValueField

_MENUS = "File", "View", "Measure", "Trigger", "Setup"
# The fields, each with the widest text that it must hold. A compact toolbar has only the first ones.
_FIELDS = {
    "center": "2440.123456 MHz",
    "span": "61.444 MHz",
    "resolution": "19.6 kHz",
    "reference_level": "-100.5 dBFS",
    "db_per_div": "10 dB/div",
}
_COMPACT_FIELDS = "center", "span", "resolution"
_RECORD = "\N{BLACK CIRCLE} Record"
_STOP = "\N{BLACK SQUARE} Stop"
_SPACING = 4  # pixels
_MARGINS = 8, 6, 8, 4  # left, top, right and bottom
_COMPACT_MARGINS = 2, 2, 2, 0


def _group() -> qt.QWidget:
    """An empty row of controls."""
    group = qt.QWidget()
    row = qt.QHBoxLayout(group)
    row.setContentsMargins(0, 0, 0, 0)
    row.setSpacing(_SPACING)
    return group


def _attach(menu: qt.QMenu, button: qt.QToolButton) -> None:
    """Makes a button open a menu."""
    button.setPopupMode(qt.QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setMenu(menu)
    # An open menu has the pointer, so the button never hears that it has left, and would keep its outline.
    menu.aboutToHide.connect(lambda: button.setAttribute(qt.Qt.WidgetAttribute.WA_UnderMouse, False))


class Toolbar(qt.QWidget):
    """A button or a menu item for each action that applies, and the fields between them.

    Where one row is too short, the fields get a second. A compact toolbar has one button for all commands.
    """

    triggered = qt.Signal(str)  # a name in ACTIONS

    def __init__(self, state: DisplayState) -> None:
        super().__init__()
        self._state = state
        self.is_compact = False
        self._arranged: tuple[bool, bool] | None = None  # whether it is compact, and whether it has one row
        self._menu_group = _group()
        self._field_group = _group()
        self._button_group = _group()
        self._grid = qt.QGridLayout(self)
        self._grid.setSpacing(_SPACING)
        self._grid.addWidget(self._menu_group, 0, 0)
        self._grid.addWidget(self._button_group, 0, 2)
        self._grid.setColumnStretch(1, 1)
        self.setSizePolicy(qt.QSizePolicy.Policy.Ignored, qt.QSizePolicy.Policy.Fixed)  # or it could widen the window

        self.buttons: dict[str, qt.QToolButton] = {}  # by action or by menu
        self.menus: dict[str, qt.QMenu] = {}
        self.record_button: qt.QToolButton | None = None
        self.items: dict[str, qt.QAction] = {}
        self._last_groups: dict[str, str] = {}  # of each menu's last item
        for title in _MENUS:
            self._add_menu(title)
        if state.recording.is_possible:
            self._add_record_button()
        self._add_items()
        self.menu_button = self._all_commands()
        self._field_group.layout().addWidget(self.menu_button)
        self.fields = {name: ValueField(state, name, widest) for name, widest in _FIELDS.items()}
        for field in self.fields.values():
            self._field_group.layout().addWidget(field)
        self._arrange()

    def present(self) -> None:
        """Brings the buttons and the arrangement up to date."""
        for name in self.buttons.keys() & self.items.keys():
            self._tick(name)
        if self.record_button:
            is_on = self._state.recording.is_on
            self.record_button.setChecked(is_on)
            self.record_button.setText(_STOP if is_on else _RECORD)
        self._arrange()

    def present_values(self) -> None:
        for field in self.fields.values():
            field.present()

    def resizeEvent(self, event: object) -> None:
        self._arrange()

    def keyPressEvent(self, event: qt.QKeyEvent) -> None:
        """Return or Esc in a field gives the keys back to the display. No key gets past to its commands."""
        display = self.parentWidget()
        if display and event.key() in (qt.Qt.Key.Key_Return, qt.Qt.Key.Key_Enter, qt.Qt.Key.Key_Escape):
            display.setFocus()

    def _arrange(self) -> None:
        left, _, right, _ = _MARGINS
        parts = self._menu_group, self._button_group, *self.fields.values()
        needed = left + right + sum(part.sizeHint().width() + _SPACING for part in parts)
        has_one_row = self.is_compact or self.width() >= needed
        if self._arranged == (self.is_compact, has_one_row):
            return
        self._arranged = self.is_compact, has_one_row
        self._grid.setContentsMargins(*(_COMPACT_MARGINS if self.is_compact else _MARGINS))
        self._menu_group.setHidden(self.is_compact)
        self._button_group.setHidden(self.is_compact)
        self.menu_button.setVisible(self.is_compact)
        for name, field in self.fields.items():
            field.setVisible(name in _COMPACT_FIELDS or not self.is_compact)
        self._grid.removeWidget(self._field_group)
        flags = qt.Qt.AlignmentFlag
        if has_one_row:
            self._grid.addWidget(self._field_group, 0, 1, flags.AlignLeft if self.is_compact else flags.AlignHCenter)
        else:
            self._grid.addWidget(self._field_group, 1, 0, 1, 3, flags.AlignLeft)

    def _add_items(self) -> None:
        state = self._state
        for name, action in ACTIONS.items():
            if action.menu == NO_MENU or not action.applies(state):
                continue
            item = qt.QAction(action.text, self)
            self.items[name] = item
            item.setObjectName(name)
            item.setCheckable(action.checked is not None)
            item.triggered.connect(self._on_item)
            if action.menu:
                item.setText(f"{action.text}\t{action.key}")
                self._menu_for(action.menu, action.group).addAction(item)
            else:
                item.setToolTip(f"{TIPS[name]} ({action.key})")
                self._add_button(name, is_with_menus=name == "help").setDefaultAction(item)
        if len(state.inputs) > 1:
            for number, stream in enumerate(state.inputs):
                self.items[f"input={number}"].setText(stream.label.replace("&", "&&").replace("\t", " "))

    def _add_button(self, name: str, is_with_menus: bool) -> qt.QToolButton:
        button = qt.QToolButton()
        self.buttons[name] = button
        button.setFocusPolicy(qt.Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
        if is_with_menus:
            button.setObjectName("flat")
            self._menu_group.layout().addWidget(button)
        else:
            self._button_group.layout().addWidget(button)
        return button

    def _add_record_button(self) -> None:
        """Recording has an item in a menu, and this button too."""
        button = qt.QToolButton()
        self.record_button = button
        button.setObjectName("record")
        button.setText(_RECORD)
        button.setToolTip(f"{TIPS['record']} ({ACTIONS['record'].key})")
        button.setCheckable(True)
        button.setFocusPolicy(qt.Qt.FocusPolicy.NoFocus)
        button.clicked.connect(self._on_record)
        self._button_group.layout().addWidget(button)

    def _on_record(self) -> None:
        assert self.record_button
        self.record_button.setMinimumWidth(self.record_button.width())  # so that nothing moves with its text
        self.triggered.emit("record")
        self.present()  # Qt has ticked the button, even if the recording was refused

    def _add_menu(self, title: str) -> None:
        menu = qt.QMenu(title, self)
        menu.aboutToShow.connect(self._on_menu)
        self.menus[title] = menu
        button = self._add_button(title, is_with_menus=True)
        button.setText(title)
        _attach(menu, button)

    def _menu_for(self, path: str, group: str) -> qt.QMenu:
        """The menu at a path such as "Measure/Reference", ready for an item of that group. It is made if need be."""
        if path not in self.menus:
            parent, _, title = path.rpartition("/")
            self.menus[path] = qt.QMenu(title, self)
            self._menu_for(parent, group).addMenu(self.menus[path])
        menu = self.menus[path]
        if self._last_groups.setdefault(path, group) != group:
            self._last_groups[path] = group
            menu.addSeparator()
        return menu

    def _all_commands(self) -> qt.QToolButton:
        """The one small button of a compact toolbar."""
        menu = qt.QMenu(self)
        for name in self.buttons:
            if name in self.menus:
                menu.addMenu(self.menus[name])
            else:
                menu.addAction(self.items[name])
        button = qt.QToolButton()
        button.setText("≡")
        button.setToolTip("All commands")
        button.setFocusPolicy(qt.Qt.FocusPolicy.NoFocus)
        _attach(menu, button)
        return button

    def _tick(self, name: str) -> None:
        checked = ACTIONS[name].checked
        if checked:
            self.items[name].setChecked(bool(checked(self._state)))

    def _on_menu(self) -> None:
        """Brings the ticks up to date, just before a menu opens."""
        for name in self.items:
            self._tick(name)

    def _on_item(self) -> None:
        self.triggered.emit(self.sender().objectName())
