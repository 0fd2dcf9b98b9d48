"""A frame as a picture for a report: the display without its controls."""

from ..core.update import Update
from ..frame import frame_of
from . import export
from .application import offscreen_application
from .config import DisplayConfig
from .link import DisplayLink, StaticControl
from .widget import AnalyzerWidget


def report_png(update: Update, config: DisplayConfig, title: str, size: tuple[int, int]) -> bytes:
    application, link = offscreen_application(), DisplayLink(StaticControl(update.settings), config, title)
    link.frames.put(update)
    widget = AnalyzerWidget(link)
    widget.state.counts_from_start = True
    widget.toolbar.hide()
    widget.setFixedSize(*size)
    widget.show()
    application.processEvents()
    for index in range(1, widget.splitter.count()):
        widget.splitter.handle(index).hide()
    return export.as_png(widget.grab().toImage(), frame_of(update), title)
