"""Asks a flowgraph's window for the room that the display needs."""

from . import qt

_SCREEN_SHARE = 0.9  # that the window may take, since its frame and a task bar need room too


def make_room(display: qt.QWidget) -> None:
    """Enlarges the window until the display has its `sizeHint`, if a scroll area has squeezed it.

    Companion puts all widgets in such an area, which asks for about 600 by 400 pixels whatever it holds. A window that
    has been given a size, as a flowgraph's is by its last run, keeps that.
    """
    window = display.window()
    if not (window and _is_scrolled(display)) or window.testAttribute(qt.Qt.WidgetAttribute.WA_Resized):
        return
    screen = window.screen()
    assert screen
    missing = (display.sizeHint() - display.size()).expandedTo(qt.QSize(0, 0))
    largest = screen.availableSize() * _SCREEN_SHARE
    window.resize((window.size() + missing).boundedTo(largest).expandedTo(window.size()))
    # Qt now takes the window for sized by its program, which would deny a second display its room.
    window.setAttribute(qt.Qt.WidgetAttribute.WA_Resized, False)


def _is_scrolled(widget: qt.QWidget) -> bool:
    parent = widget.parentWidget()
    return parent is not None and (isinstance(parent, qt.QScrollArea) or _is_scrolled(parent))
