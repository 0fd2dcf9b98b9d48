"""Carries updates from the analysis to the display. It never blocks the analysis, and never drops a burst."""

import threading
from dataclasses import replace

import numpy as np

from ..core.drawing import PlotRequest
from ..core.report import records_of
from ..core.update import TRACES, Update
from ..core.waterfall import to_dbfs


class FrameQueue:
    """Holds one update. A newer one merges with it, so the queue is bounded however far the display lags."""

    def __init__(self) -> None:
        self.plot_request = PlotRequest()  # the way back: what the display wants the updates to carry
        self._lock = threading.Lock()
        self._latest: Update | None = None
        self._held: Update | None = None
        self._holding = False
        self._events = 0

    def hold_next_event(self, wanted: bool) -> None:
        """While wanted, the first update with a new event is set aside, so that later ones cannot scroll it away."""
        with self._lock:
            self._holding = wanted
            if not wanted:
                self._held = None

    def put(self, update: Update) -> None:
        with self._lock:
            if self._latest:
                update = _merged(self._latest, update)
            self._latest = update
            self.plot_request.is_last_unseen = True
            if update.traces and update.is_whole:
                before = self._events
                self._events = records_of(update, "events").count
                if self._holding and self._events > before and not self._held:
                    self._held = update

    def get(self) -> tuple[Update | None, bool]:
        """The next update, if there is one, and whether it was held for its event."""
        with self._lock:
            held = self._held
            if held:
                self._held = None
                return held, True
            update = self._latest
            self._latest = None
            self.plot_request.is_last_unseen = False
            return update, False


def _merged(older: Update, newer: Update) -> Update:
    """Returns the newer update with the older one's peaks, which may have faded. It lacks nothing else of that one."""
    if not (older.traces and newer.traces and older.traces.epoch == newer.traces.epoch):
        return newer
    if not newer.is_whole:  # its plot has the peaks already, and the older traces may hold merged ones
        return replace(newer, traces=older.traces)
    peak = TRACES.index("peak")
    older_peak = older.traces.levels[peak] - np.float32(older.settings.level_offset)  # dBFS
    if older.plot:
        older_peak = np.maximum(older_peak, to_dbfs(older.plot.peak))
    levels = newer.traces.levels.copy()
    levels[peak] = np.maximum(levels[peak], older_peak + np.float32(newer.settings.level_offset))
    return replace(newer, traces=newer.traces._replace(levels=levels))
