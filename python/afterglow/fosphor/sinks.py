"""gr-fosphor's sinks, with its names and methods, on gr-afterglow's Qt sink."""

import enum
import os
from typing import Any

import numpy as np

from ..blocks.qt_sink import QtSink
from ..blocks.sink import new_session
from ..opencl import wanted_device
from ..ui.config import DisplayConfig
from ..ui.link import DisplayLink
from .rate import RateEstimator
from .reader import OverlapReader

_ASSUMED_RATE = 1e6  # Hz, until a script tells the span or the clock does
_UNKNOWN_SPANS = 0, 1  # what scripts pass when they do not know

# gr-fosphor's actions in the order of their values, and our names for them.
_ACTIONS = {
    "DB_PER_DIV_UP": "coarser",
    "DB_PER_DIV_DOWN": "finer",
    "REF_UP": "lower",
    "REF_DOWN": "raise",
    "ZOOM_TOGGLE": "zoom_pane",
    "ZOOM_WIDTH_UP": "pane_wider",
    "ZOOM_WIDTH_DOWN": "pane_narrower",
    "ZOOM_CENTER_UP": "pane_right",
    "ZOOM_CENTER_DOWN": "pane_left",
    "RATIO_UP": "more_spectrum",
    "RATIO_DOWN": "more_waterfall",
    "FREEZE_TOGGLE": "freeze",
}


def _device() -> str | None:
    """The device that gr-fosphor's variable names, unless gr-afterglow's own names one."""
    return None if wanted_device(None) else os.environ.get("FOSPHOR_CL_DEV")


class base_sink_c(QtSink):
    """What gr-fosphor's two sinks share: the setters, and the actions that stand for keys and clicks."""

    ui_action = enum.IntEnum("ui_action", list(_ACTIONS), start=0)  # type: ignore[misc]
    mouse_action = enum.IntEnum("mouse_action", ["CLICK"], start=0)
    vars().update(**ui_action.__members__, **mouse_action.__members__)  # each is an attribute too

    def __init__(self, parent: Any = None, title: str = "") -> None:
        session = new_session(_ASSUMED_RATE, device=_device())
        link = DisplayLink(session, DisplayConfig(), title, past=session.past, record_report=session.record_report)
        self._actions = link.actions
        self._estimator = RateEstimator(session)
        super().__init__(OverlapReader(session, self._estimator), np.complex64, link, parent)

    def set_frequency_range(self, center: float, span: float) -> None:
        self.set_frequency_span(span)
        self.set_frequency_center(center)

    def set_frequency_center(self, center: float) -> None:
        self.set_center_frequency(center)

    set_baseband_freq = set_frequency_center

    def set_frequency_span(self, span: float) -> None:
        if span not in _UNKNOWN_SPANS:
            self.set_sample_rate(span)

    def set_sample_rate(self, value: float) -> None:
        super().set_sample_rate(value)
        self._estimator.stop()

    def set_fft_window(self, win: Any) -> None:
        self.set_window(win)

    def execute_ui_action(self, action: int) -> None:
        """Does what a key does. Any thread may call it, and the action waits if there is no display yet."""
        self._actions.put(_ACTIONS[self.ui_action(action).name])

    def execute_mouse_action(self, action: int, x: int, y: int) -> None:
        """Sends the frequency at that place of the widget, as a double click does."""
        self.mouse_action(action)  # refuses all but CLICK
        self._actions.put((int(x), int(y)))

    def start(self) -> bool:
        self._estimator.restart()
        return super().start()


class qt_sink_c(base_sink_c):
    """The sink whose widget a script places in its own window."""

    def __init__(self, parent: Any = None) -> None:
        super().__init__(parent)

    def qwidget(self) -> int:
        """The widget's address, for `sip.wrapinstance`."""
        from ..ui import qt  # only now, so that a script may load its own Qt binding first
        from . import window

        window.application()
        return int(qt.address_of(self.widget()))

    pyqwidget = qwidget

    def exec_(self) -> None:
        """Runs Qt's event loop."""
        from . import window

        window.application().exec()


class glfw_sink_c(base_sink_c):
    """The sink that opens a window of its own, when the flowgraph first starts."""

    def __init__(self) -> None:
        super().__init__(title="fosphor")
        from . import window  # here, since an exception in `start` would hang the flowgraph

        self._open_window = window.open_alone
        self._has_started = False

    def start(self) -> bool:
        if not self._has_started:
            self._has_started = True
            self._open_window(self.widget)
        return super().start()
