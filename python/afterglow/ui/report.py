"""A frame as a picture for a report: the display without its controls."""

from ..frame_queue import FrameQueue, Update
from ..look import Look
from . import export
from .application import offscreen_application
from .controls import Fixed
from .widget import AnalyzerWidget


def report_png(update: Update, look: Look, title: str, size: tuple[int, int]) -> bytes:
    assert update.frame
    application, frames = offscreen_application(), FrameQueue()
    frames.put(update)
    widget = AnalyzerWidget(Fixed(update.frame.settings), frames, look, title)
    widget.desk.counts_from_start = True
    widget.toolbar.hide()
    widget.setFixedSize(*size)
    widget.show()
    application.processEvents()
    for index in range(1, widget.splitter.count()):
        widget.splitter.handle(index).hide()
    return export.as_png(widget.grab().toImage(), update.frame, title)
