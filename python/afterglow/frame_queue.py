"""Carries frames from the analysis to the display, without ever blocking the one or dropping a burst for the other."""

import threading
from dataclasses import dataclass, replace

import numpy as np

from .frame import Frame


@dataclass(frozen=True)
class Update:
    """A frame, and what the display says about it."""

    frame: Frame | None = None  # None while there is no analysis
    device: str = ""
    notice: str = ""  # a failure, a build under way, or why there is nothing to see
    utc_origin: float | None = None  # Unix time at signal time 0, if a tag told it
    remark: str = ""  # for the status line
    caught: bool = False  # whether it is the one that `catch` waited for


class FrameQueue:
    """Holds one update. A newer one merges with it, so the queue is bounded however far the display lags."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: Update | None = None
        self._caught: Update | None = None
        self._catching = False
        self._events = 0

    def catch(self, wanted: bool) -> None:
        """While wanted, the first update with a new event is set aside, so that later ones cannot scroll it away."""
        with self._lock:
            self._catching, self._caught = wanted, self._caught if wanted else None

    def put(self, update: Update) -> None:
        with self._lock:
            if self._waiting and self._waiting.frame and update.frame:
                update = replace(update, frame=_merged(self._waiting.frame, update.frame))
            self._waiting = update
            if update.frame:
                before, self._events = self._events, update.frame._triggered.events
                if self._catching and self._events > before and not self._caught:
                    self._caught = replace(update, caught=True)

    def take(self) -> Update | None:
        with self._lock:
            update, self._caught = self._caught, None
            if update is None:
                update, self._waiting = self._waiting, None
        return update


def _merged(older: Frame, newer: Frame) -> Frame:
    """A frame has the holds and all rows of those before it. Only its peak trace may have let a burst fade."""
    if older._epoch is not newer._epoch:
        return newer
    shift = np.float32(newer.settings.level_offset - older.settings.level_offset)
    return replace(newer, peak=np.maximum(newer.peak, older.peak + shift))
