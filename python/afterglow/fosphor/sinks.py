"""gr-fosphor's sinks."""

import enum
import functools
import os
from typing import Any

import numpy as np

from ..blocks.qt_sink import QtSink
from ..blocks.sink import new_session
from ..opencl import wanted_device
from ..ui.config import DisplayConfig
from ..ui.link import DisplayLink
from .overlap import OverlapReader
from .rate import RateEstimator

_ASSUMED_RATE = 1e6  # Hz, until a script tells the span or the clock does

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


class base_sink_c(QtSink):
    ui_action = enum.IntEnum("ui_action", list(_ACTIONS), start=0)  # type: ignore[misc]
    mouse_action = enum.IntEnum("mouse_action", ["CLICK"], start=0)
    vars().update(**ui_action.__members__, **mouse_action.__members__)  # each is an attribute too

    def __init__(self, parent: Any = None, title: str = "") -> None:
        session = new_session(_ASSUMED_RATE, device=None if wanted_device(None) else os.environ.get("FOSPHOR_CL_DEV"))
        link = DisplayLink(session, DisplayConfig(), title, past=session.archive)
        self._actions, self._estimator = link.actions, RateEstimator(session)
        super().__init__(OverlapReader(session, self._estimator), np.complex64, link, parent)

    def set_frequency_range(self, center: float, span: float) -> None:
        self.set_frequency_span(span)
        self.set_frequency_center(center)

    def set_frequency_center(self, center: float) -> None:
        self.set_center_frequency(center)

    set_baseband_freq = set_frequency_center

    def set_frequency_span(self, span: float) -> None:
        if span not in (0, 1):  # what scripts pass when they do not know
            self.set_sample_rate(span)

    def set_sample_rate(self, value: float) -> None:
        super().set_sample_rate(value)
        self._estimator.stop()

    def set_fft_window(self, win: Any) -> None:
        self.set_window(win)

    def execute_ui_action(self, action: int) -> None:
        """From any thread. An action waits for the display if there is none yet."""
        self._actions.put(_ACTIONS[self.ui_action(action).name])

    def execute_mouse_action(self, action: int, x: int, y: int) -> None:
        """A click sends the frequency at that place of the widget, as a double click does."""
        self.mouse_action(action)
        self._actions.put((int(x), int(y)))

    def start(self) -> bool:
        self._estimator.restart()
        return super().start()


class qt_sink_c(base_sink_c):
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
        from . import window

        window.application().exec()


class glfw_sink_c(base_sink_c):
    """Opens a window of its own when the flowgraph starts."""

    def __init__(self) -> None:
        super().__init__(title="fosphor")
        from . import window  # here, since an exception in `start` would hang the flowgraph

        self._open_window = functools.cache(window.open_alone)  # once, however often it starts

    def start(self) -> bool:
        self._open_window(self.widget)
        return super().start()
