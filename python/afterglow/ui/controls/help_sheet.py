"""The help: the first things to know, and then every gesture, key and menu item by task. It can be searched."""

import html
from typing import NamedTuple

from .. import qt
from ..state import DisplayState
from ..theme import DARK
from .actions import ACTIONS, NO_MENU, TIPS, Action

_MAX_SIZE = 720, 760  # pixels
_MARGIN = 16  # pixels of the display that stay in sight around the sheet
_FIRST_GROUP = "To begin with"


class Entry(NamedTuple):
    """One row of the help."""

    group: str
    gesture: str  # a key, or what to do with the mouse; empty for what is only in a menu
    text: str
    place: str = ""  # its menu, such as "Measure > Reference"


# The gesture, what it does, and the action that must apply to the source for the row to show.
_FIRST_ROWS = (
    ("Ctrl+O", "Open a recording, or drop one on the window", "open"),
    ("Wheel, drag", "Zoom and pan in frequency. With Ctrl, the wheel zooms the waterfall in time", None),
    ("R", "Fit the scale and the colours to the signal", None),
    ("Space", "Freeze the picture, or play a recording", None),
    ("Right click", "See what can be done with a signal: measure it, zoom to it, save its samples", None),
    ("F7", "Find the strongest burst in view, and measure its length", None),
    ("M", "Add a marker, which reads frequency and level", None),
    ("Shift + drag", "Mark a band, and read its power", None),
    ("6", "Find and list everything that transmits", None),
    ("Ctrl+R", "Record the samples, beginning with the last seconds that are kept", "record"),
)
_MOUSE = (
    Entry("Frequency", "Wheel", "Zoom. Over a value in the toolbar, change it"),
    Entry("Frequency", "Drag", "Pan"),
    Entry("Frequency", "Double click", "Tune the radio there, or send that frequency from the block"),
    Entry("Time", "Ctrl + wheel", "Zoom the waterfall in time"),
    Entry("Time", "Shift + wheel", "Scroll the waterfall in time"),
    Entry("Bursts", "Right drag", "Draw a box on the waterfall, to read its length, width and power"),
    Entry("Markers", "Ctrl + click", "Add a marker there"),
    Entry("Markers", "Drag", "Move a marker"),
    Entry("Bands", "Shift + drag", "Mark a band"),
    Entry("Masks", "Drag", "Move the mask, or one of its points"),
    Entry("Masks", "Right click", "Remove a point of the mask"),
)


def entries(state: DisplayState) -> list[Entry]:
    """The rows of the help, each group's together. The choices of a submenu are one row."""
    first = [Entry(_FIRST_GROUP, gesture, text) for gesture, text, name in _FIRST_ROWS if _applies(name, state)]
    groups: dict[str, list[Entry]] = {action.group: [] for action in ACTIONS.values()}
    for entry in _MOUSE:
        groups[entry.group].append(entry)
    for name, action in ACTIONS.items():
        if action.menu != NO_MENU and action.text and action.applies(state):
            _add_action(groups[action.group], name, action)
    return first + [entry for group in groups.values() for entry in group]


def _applies(name: str | None, state: DisplayState) -> bool:
    return name is None or ACTIONS[name].applies(state)


def _add_action(group: list[Entry], name: str, action: Action) -> None:
    """Adds an action's row. The items of a submenu that have no key share one, such as "Window: Hann, Kaiser"."""
    menu, _, submenu = action.menu.rpartition("/")
    if action.key or not menu:
        group.append(Entry(action.group, action.key, TIPS.get(name, action.text), action.menu.replace("/", " > ")))
    elif group and group[-1].text.startswith(f"{submenu}: "):
        group[-1] = group[-1]._replace(text=f"{group[-1].text}, {action.text}")
    else:
        group.append(Entry(action.group, "", f"{submenu}: {action.text}", menu.replace("/", " > ")))


def _page(found: list[Entry]) -> str:
    """The entries as an HTML table, with a heading over each group."""
    if not found:
        return "<p>Nothing has all of those words.</p>"
    rows = []
    group = None
    for entry in found:
        if entry.group != group:
            group = entry.group
            heading = f"color:{DARK.band.name()}; padding-top:10px"
            rows.append(f"<tr><td colspan=3 style='{heading}'>{html.escape(group)}</td></tr>")
        cells = f"<td width=96 style='color:{DARK.title.name()}'>{html.escape(entry.gesture)}</td>"
        cells += f"<td colspan={1 if entry.place else 2}>{html.escape(entry.text)}</td>"
        if entry.place:
            cells += f"<td align=right style='color:{DARK.faint_text.name()}'>{html.escape(entry.place)}</td>"
        rows.append(f"<tr>{cells}</tr>")
    return f"<table width=100% cellspacing=0 cellpadding=2>{''.join(rows)}</table>"


class HelpSheet(qt.QFrame):
    """A popup within the display. Typing searches it, and Esc or a click beside it closes it."""

    def __init__(self, state: DisplayState, display: qt.QWidget) -> None:
        super().__init__(display, qt.Qt.WindowType.Popup)
        self.setAttribute(qt.Qt.WidgetAttribute.WA_DeleteOnClose)
        self._entries = entries(state)
        self.search = qt.QLineEdit()
        self.search.setPlaceholderText("Type to search. Esc closes")
        self.search.textChanged.connect(self._show_matches)
        self.page = qt.QTextBrowser()
        self.page.setFrameShape(qt.QFrame.Shape.NoFrame)
        self.page.setFocusPolicy(qt.Qt.FocusPolicy.NoFocus)
        column = qt.QVBoxLayout(self)
        column.addWidget(self.search)
        column.addWidget(self.page)
        if state.lookback.live.device:
            device = qt.QLabel(f"Analysing on {state.lookback.live.device}")
            device.setObjectName("hint")
            device.setTextFormat(qt.Qt.TextFormat.PlainText)
            device.setWordWrap(True)
            column.addWidget(device)

        max_width, max_height = _MAX_SIZE
        self.resize(min(max_width, display.width() - 2 * _MARGIN), min(max_height, display.height() - 2 * _MARGIN))
        self.move(display.mapToGlobal(display.rect().center()) - self.rect().center())
        self._show_matches("")
        self.search.setFocus()

    def _show_matches(self, query: str) -> None:
        words = query.lower().split()
        found = [entry for entry in self._entries if all(word in " ".join(entry).lower() for word in words)]
        self.page.setHtml(_page(found))

    def keyPressEvent(self, event: qt.QKeyEvent) -> None:
        """Takes the keys that the search field has no use for: Esc closes, and the others scroll."""
        if event.key() == qt.Qt.Key.Key_Escape:
            self.close()
        else:
            self.page.keyPressEvent(event)
