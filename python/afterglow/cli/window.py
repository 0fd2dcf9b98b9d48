"""Shows any source in the program's window. Importing this loads Qt."""

from ..ui.application import NO_DISPLAY, has_display
from ..ui.main_window import Window
from . import signals
from .shown_source import ShownSource

_MAX_SECONDS = 2e6  # a Qt timer counts milliseconds in 31 bits


def show(shown: ShownSource, advice: str | None, time_limit: float | None = None) -> Window:
    """Returns the window once it has been closed. With no display it raises the `advice`, or else is offscreen."""
    if shown.source:
        time_limit = shown.source.time_limit or time_limit
    if time_limit and time_limit > _MAX_SECONDS:
        raise ValueError(f"--duration must be above 0 and at most {_MAX_SECONDS:.0f} seconds, not {time_limit:g}")
    if advice and not has_display():
        raise ValueError(f"{NO_DISPLAY}; {advice}")
    window = Window(shown.first_link(), shown.open, time_limit, shown.first_folder())
    with signals.on_first_signal(window.close):
        window.run(shown.start, shown.stop)
    if not shown.sum_up():
        raise SystemExit(1)  # the cause has been logged
    return window
