"""The sinks with a display."""

import queue
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pmt

from ..frame_queue import FrameQueue
from ..look import Look, load_view
from ..opencl import DeviceError
from .sink import FREQ, sink_c
from .updates import display_update

if TYPE_CHECKING:
    from PyQt5.QtWidgets import QWidget

    from ..ui.widget import Request


class qt_sink_c(sink_c):
    """`sink_c` with a display. `traces` are those that show at first, unless `view` names a saved view.

    It adds the message port `freq` out, which tells the frequency of a double click.
    """

    _NAME = "afterglow_qt_sink_c"

    def __init__(
        self,
        sample_rate: float,
        *,
        title: str = "",
        traces: Iterable[str] = ("live", "peak"),
        view: str | Path | None = None,
        single_shot: bool = False,
        parent: "QWidget | None" = None,
        **settings: Any,
    ) -> None:
        self._frames = FrameQueue()
        self._widget: QWidget | None = None
        self._title, self._parent, self._single_shot = str(title), parent, bool(single_shot)
        self._frames.catch(self._single_shot)
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()  # for the widget, from any thread
        self._remark = ""
        self._look = Look(traces=(traces,) if isinstance(traces, str) else tuple(traces))
        if view:
            self._look, scale = load_view(view)
            settings |= scale
        super().__init__(sample_rate, **settings)
        self.message_port_register_out(FREQ)

    def widget(self) -> "QWidget":
        """The display. It is made by the first call, which belongs on the GUI thread."""
        if self._widget is None:
            from ..ui.widget import AnalyzerWidget

            widget = AnalyzerWidget(
                self._worker, self._frames, self._look, self._title, self._requests, self._parent, self._single_shot
            )
            widget.frequency_picked.connect(self._send_frequency)
            self._widget = widget
        return self._widget

    def _open(self) -> None:
        try:
            super()._open()
        except DeviceError as error:  # a display is no reason for a whole flowgraph to fail
            self._worker.supervisor.report(str(error))
        self._publish()

    def _send_frequency(self, frequency: float) -> None:
        self.message_port_pub(FREQ, pmt.cons(FREQ, pmt.from_double(frequency)))

    def _publish(self) -> None:
        super()._publish()
        self._frames.put(display_update(self._worker.supervisor, self._remark))


class qt_sink_f(qt_sink_c):
    """`qt_sink_c` for a real stream, which is taken as complex with Q = 0."""

    _NAME = "afterglow_qt_sink_f"
    _SAMPLE = np.float32
