"""gr-fosphor's sinks."""

import enum
import os
import time
from typing import Any

import numpy as np

from ..blocks import qt_sink
from ..opencl import wanted_device
from . import window
from .overlap import Unoverlap

_ASSUMED_RATE = 1e6  # Hz, until a script tells the span or the clock does
_CLOCKED_SECONDS = 1.0


class base_sink_c(qt_sink.qt_sink_c):
    class ui_action(enum.IntEnum):
        DB_PER_DIV_UP = 0
        DB_PER_DIV_DOWN = 1
        REF_UP = 2
        REF_DOWN = 3
        ZOOM_TOGGLE = 4
        ZOOM_WIDTH_UP = 5
        ZOOM_WIDTH_DOWN = 6
        ZOOM_CENTER_UP = 7
        ZOOM_CENTER_DOWN = 8
        RATIO_UP = 9
        RATIO_DOWN = 10
        FREEZE_TOGGLE = 11

    class mouse_action(enum.IntEnum):
        CLICK = 0

    DB_PER_DIV_UP, DB_PER_DIV_DOWN, REF_UP, REF_DOWN, ZOOM_TOGGLE, ZOOM_WIDTH_UP = list(ui_action)[:6]
    ZOOM_WIDTH_DOWN, ZOOM_CENTER_UP, ZOOM_CENTER_DOWN, RATIO_UP, RATIO_DOWN, FREEZE_TOGGLE = list(ui_action)[6:]
    CLICK = mouse_action.CLICK

    def __init__(self, parent: Any = None, title: str = "") -> None:
        device = None if wanted_device(None) else os.environ.get("FOSPHOR_CL_DEV")
        super().__init__(_ASSUMED_RATE, parent=parent, title=title, device=device)
        self._remark = "No span was given"
        self._clocked: tuple[float, int] | None = None  # since when, and how many samples
        self._tolerance = 1.0
        self._unoverlap = Unoverlap()

    def set_frequency_range(self, center: float, span: float) -> None:
        self.set_frequency_span(span)
        self.set_frequency_center(center)

    def set_frequency_center(self, center: float) -> None:
        self.set_center_frequency(center)

    def set_frequency_span(self, span: float) -> None:
        if span not in (0, 1):  # what scripts pass when they do not know
            self.set_sample_rate(span)

    def set_sample_rate(self, value: float) -> None:
        super().set_sample_rate(value)
        self._remark = ""

    def set_baseband_freq(self, center: float) -> None:
        self.set_center_frequency(center)

    def set_follow_tags(self, value: bool) -> None:
        if value:
            raise ValueError("follow_tags must be False in gr-fosphor's sinks; afterglow.qt_sink_c follows tags")

    def set_fft_window(self, win: Any) -> None:
        self.set_window(win)

    def execute_ui_action(self, action: int) -> None:
        """From any thread. An action waits for the display if there is none yet."""
        self._requests.put(_COMMANDS[self.ui_action(action).name])

    def execute_mouse_action(self, action: int, x: int, y: int) -> None:
        """A click sends the frequency at that place of the widget, as a double click does."""
        self.mouse_action(action)
        self._requests.put((int(x), int(y)))

    def start(self) -> bool:
        self._clocked = None
        return super().start()

    def _consume(self, samples: np.ndarray) -> int:
        tags = self.get_tags_in_window(0, 0, len(samples))
        count, fresh = self._unoverlap.next_part(samples, tags, self.nitems_read(0))
        if self._remark:
            self._clock(len(fresh))
        while len(fresh):
            fresh = fresh[self._take(fresh) :]
        return count

    def _clock(self, samples: int) -> None:
        """With no span given, the rate at which samples arrive stands in, so that fading and scrolling look right."""
        now = time.monotonic()
        since, count = (self._clocked[0], self._clocked[1] + samples) if self._clocked else (now, 0)
        self._clocked = since, count
        if now - since >= _CLOCKED_SECONDS and count:
            self._clocked = now, 0
            rate = float(f"{count / (now - since):.2g}")
            if not 1 / self._tolerance <= rate / self.settings.sample_rate <= self._tolerance:
                self._worker.change(sample_rate=rate)
                self._worker.reset()
            self._remark = "No span was given: it is estimated from the clock"
            self._tolerance = 2.0  # from now on, so that jitter does not keep resetting the picture


# Each action's name in ui/commands.py.
_COMMANDS = {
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


class qt_sink_c(base_sink_c):
    def __init__(self, parent: Any = None) -> None:
        super().__init__(parent)

    def qwidget(self) -> int:
        """The widget's address, for `sip.wrapinstance`."""
        return window.address_of(self.widget)

    pyqwidget = qwidget

    def exec_(self) -> None:
        window.application().exec()


class glfw_sink_c(base_sink_c):
    """Opens a window of its own when the flowgraph starts."""

    def __init__(self) -> None:
        super().__init__(title="fosphor")
        self._opened = False

    def start(self) -> bool:
        if not self._opened:
            self._opened = True
            window.open_alone(self.widget)
        return super().start()
