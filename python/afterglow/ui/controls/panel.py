"""The side panel, whose tabs hold everything that is read as text, and the splitter between it and the plots."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .. import qt
from ..state import DisplayState
from .action_buttons import ActionButtons

_MIN_WINDOW_FOR_BESIDE = 1100  # pixels; half of a narrower window would not hold the table of emitters
_MIN_WIDTH = 320  # pixels, beside the plots
_SHARE_UNDER = 0.26  # of the window's height, that the panel takes at most unless the user drags it
_HANDLE = 6  # pixels
_NO_LIMIT = 2**24 - 1  # pixels: the largest size that Qt allows a widget


class Tab(NamedTuple):
    """One tab of the panel.

    `content` is a widget with a method `present()`, which is called a few times a second while the tab is on show and
    never otherwise. Its `sizeHint()`, or its `heightForWidth()`, says how much room it needs.
    """

    title: str
    content: Any
    # The panel opens on the tab when this turns true, and leaves it when it turns false. It must be cheap.
    # With None the tab always has content, and shows only when it is asked for.
    has_content: Callable[[DisplayState], object] | None = None
    hint: str = ""  # says how to fill the tab, while it has no content
    hint_actions: tuple[str, ...] = ()  # names in ACTIONS, which get a button under the hint
    interrupts: bool = True  # whether new content brings it in front of another tab that is on show
    is_plot: bool = False  # whether it gets more height under the other plots than a table does


class _Page(qt.QWidget):
    """A tab's content, or its hint while it has none."""

    def __init__(self, tab: Tab, state: DisplayState, perform: Callable[[str], None]) -> None:
        super().__init__()
        self.tab = tab
        self.had_content = tab.has_content is None  # when the panel last looked
        self._hint = qt.QWidget()
        words = qt.QLabel(tab.hint)
        words.setObjectName("hint")
        words.setWordWrap(True)
        hint_column = qt.QVBoxLayout(self._hint)
        hint_column.setContentsMargins(8, 6, 8, 6)
        hint_column.addWidget(words)
        hint_column.addWidget(ActionButtons(state, perform, tab.hint_actions))
        hint_column.addStretch()

        is_scrolling = isinstance(tab.content, qt.QAbstractScrollArea)
        self._body = tab.content if is_scrolling else _scrolled(tab.content)
        column = qt.QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self._hint)
        column.addWidget(self._body)

    def present(self) -> None:
        self._hint.setHidden(self.had_content)
        self._body.setVisible(self.had_content)
        if self.had_content:
            self.tab.content.present()

    def width_needed(self) -> int:
        return self.tab.content.sizeHint().width() if self.had_content else 0

    def height_needed(self, width: int) -> int:
        shown = self.tab.content if self.had_content else self._hint
        return shown.heightForWidth(width) if shown.hasHeightForWidth() else shown.sizeHint().height()


def _scrolled(content: qt.QWidget) -> qt.QScrollArea:
    area = qt.QScrollArea()
    area.setFrameShape(qt.QFrame.Shape.NoFrame)
    area.setFocusPolicy(qt.Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
    area.setHorizontalScrollBarPolicy(qt.Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidgetResizable(True)
    area.setWidget(content)
    return area


class Panel(qt.QWidget):
    """The tabs. `DisplayState.tab` names the one on show, and is empty while the panel is closed."""

    def __init__(self, state: DisplayState, perform: Callable[[str], None]) -> None:
        super().__init__()
        self._state = state
        self._perform = perform
        self._pages: dict[str, _Page] = {}
        self.is_folded = False  # whether the window has no room for it

        self.tab_bar = qt.QTabBar()
        self.tab_bar.setDrawBase(False)
        self.tab_bar.setExpanding(False)
        self.tab_bar.setFocusPolicy(qt.Qt.FocusPolicy.NoFocus)
        self.tab_bar.tabBarClicked.connect(self._on_tab_clicked)
        self.close_button = qt.QToolButton()
        self.close_button.setObjectName("flat")
        self.close_button.setText("\N{MULTIPLICATION SIGN}")
        self.close_button.setToolTip("Close the panel")
        self.close_button.setFocusPolicy(qt.Qt.FocusPolicy.NoFocus)
        self.close_button.clicked.connect(lambda: state.show_tab(""))
        self._heading = qt.QHBoxLayout()
        self._heading.setContentsMargins(2, 0, 6, 2)
        self._heading.addWidget(self.tab_bar, stretch=1)
        self._heading.addWidget(self.close_button)

        self._stack = qt.QStackedWidget()
        column = qt.QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(self._heading)
        column.addWidget(self._stack, stretch=1)
        self.hide()

    def add(self, name: str, tab: Tab) -> None:
        """Adds a tab after the others. `state.show_tab(name)` shows it."""
        page = _Page(tab, self._state, self._perform)
        self._pages[name] = page
        self._stack.addWidget(page)
        self.tab_bar.addTab(tab.title)

    def follow_contents(self) -> bool:
        """Goes to a tab that has gained content, and leaves one that has lost it. Returns whether any tab has."""
        state = self._state
        has_changed = False
        for name, page in self._pages.items():
            has_content = page.tab.has_content is None or bool(page.tab.has_content(state))
            if has_content == page.had_content:
                continue
            has_changed = True
            page.had_content = has_content
            if has_content and (page.tab.interrupts or not state.tab):
                state.tab = name
            elif not has_content and state.tab == name:
                state.tab = self._first_with_content()
        return has_changed

    def present(self) -> None:
        """Shows the chosen tab, and brings it up to date."""
        page = self._pages.get(self._state.tab)
        self.setVisible(page is not None and not self.is_folded)
        if page and not self.is_folded:
            self._stack.setCurrentWidget(page)
            self.tab_bar.setCurrentIndex(self._stack.currentIndex())
            page.present()

    @property
    def shows_plot(self) -> bool:
        return self._pages[self._state.tab].tab.is_plot

    def align_tabs(self, is_beside: bool) -> None:
        """Beside the plots the tabs keep to the window's edge, so they stay under the pointer if the panel widens."""
        flags = qt.Qt.AlignmentFlag
        self._heading.setAlignment(self.tab_bar, flags.AlignRight if is_beside else flags.AlignLeft)

    def width_needed(self) -> int:
        page = self._pages[self._state.tab]
        return max(_MIN_WIDTH, self._heading.sizeHint().width(), page.width_needed())

    def height_needed(self, width: int) -> int:
        return self._heading.sizeHint().height() + self._pages[self._state.tab].height_needed(width)

    def minimumSizeHint(self) -> qt.QSize:
        return qt.QSize(_MIN_WIDTH // 2, self._heading.sizeHint().height())

    def _first_with_content(self) -> str:
        """The name of the first tab that has gained content. It is empty if there is none."""
        return next((name for name, page in self._pages.items() if page.tab.has_content and page.had_content), "")

    def _on_tab_clicked(self, index: int) -> None:
        if index >= 0:  # it is -1 beside the tabs
            self._state.show_tab(list(self._pages)[index])


class PanelSplitter(qt.QSplitter):
    """Puts the panel beside the plots in a wide window, and under them in a narrow one.

    The panel gets the room that its tab needs, or what the user has dragged it to. The plots keep half of the window.
    """

    def __init__(self, state: DisplayState, plots: qt.QWidget, panel: Panel) -> None:
        super().__init__()
        self._state = state
        self._panel = panel
        self._fitted_for: tuple[str, bool] | None = None  # the tab, and whether it was beside the plots
        self._wanted = 0  # pixels of the panel, along the splitter
        self._is_dragged = False  # whether the user has set those
        self.setHandleWidth(_HANDLE)
        self.setChildrenCollapsible(False)
        self.addWidget(plots)
        self.addWidget(panel)
        self.setStretchFactor(0, 1)
        self.splitterMoved.connect(self._on_dragged)

    def fit(self) -> None:
        """Places and sizes the panel. It only grows while one tab shows, so that the plots do not jump about."""
        panel = self._panel
        display = self.parentWidget()
        if panel.isHidden() or not display:
            self._fitted_for = None
            return
        is_beside = display.width() >= _MIN_WINDOW_FOR_BESIDE
        tab = "" if is_beside else self._state.tab  # beside the plots, the tabs share one width
        if self._fitted_for != (tab, is_beside):
            self._fitted_for = tab, is_beside
            panel.align_tabs(is_beside)
            self._wanted = 0
            self._is_dragged = False
            self.setOrientation(qt.Qt.Orientation.Horizontal if is_beside else qt.Qt.Orientation.Vertical)

        if is_beside:
            room = self.width() - _HANDLE
            limit = max(0, room - display.width() // 2)
            panel.setMaximumSize(limit, _NO_LIMIT)
            needed = panel.width_needed()
        else:
            room = self.height() - _HANDLE
            limit = max(0, room - round(display.height() / 2))
            panel.setMaximumSize(_NO_LIMIT, limit)
            needed = panel.height_needed(self.width())
            if not panel.shows_plot:
                needed = min(needed, round(_SHARE_UNDER * display.height()))
        if not self._is_dragged:
            self._wanted = max(self._wanted, needed)
        size = min(self._wanted, limit)
        if self.sizes() != [room - size, size]:
            self.setSizes([room - size, size])

    def resizeEvent(self, event: qt.QResizeEvent) -> None:
        super().resizeEvent(event)
        if not self._is_dragged:
            self._wanted = 0
        self.fit()

    def _on_dragged(self) -> None:
        _, self._wanted = self.sizes()
        self._is_dragged = True
