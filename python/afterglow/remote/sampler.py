"""Takes an analysis' updates for its viewers, on a thread of its own, and only while there are any."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from ..core.update import Parts, Update
from .host import Host
from .snapshot import Snapshot, density_grid, status_of

_MIN_FRAME_RATE = 5.0  # so that events reach viewers soon, whatever the display's rate
_MAX_FRAME_RATE = 30.0
_DENSITY_SECONDS = 0.15  # from one reading of the density to the next, since it is large and fades slowly


class Sampler:
    """Takes snapshots of one input. The analysis never waits for it, or for a viewer."""

    def __init__(self, host: Host, input: int, on_snapshot: Callable[[], None]) -> None:
        self.snapshot: Snapshot | None = None
        self._host = host
        self._input = input
        self._on_snapshot = on_snapshot
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._density_at = 0.0  # when the density was last read
        self._thread = threading.Thread(target=self._run, name="afterglow sampler", daemon=True)
        self._thread.start()

    def close(self, wait: bool = False) -> None:
        self._closed.set()
        if wait and self._thread is not threading.current_thread():
            self._thread.join()

    def sample(self) -> int:
        """Takes a snapshot of every sample and command so far, on any thread, and returns its serial."""
        with self._lock:
            update = self._update()
            past = self._host.past(self._input)
            radio = self._host.radio
            start, stop = past.extent()
            status = status_of(update)._replace(
                history_start=start, history_stop=stop, history_origin=past.utc_origin(stop)
            )
            snapshot = Snapshot(update, status, radio.report() if radio else None, self.snapshot)
            self.snapshot = snapshot
        self._on_snapshot()
        return snapshot.serial

    def _update(self) -> Update:
        before = self.snapshot and self.snapshot.update
        try:
            if before and before.density and time.monotonic() < self._density_at + _DENSITY_SECONDS:
                update = self._host.update(self._input, Parts.TRACES | Parts.WATERFALL)
                if density_grid(update) == density_grid(before):
                    return replace(update, density=before.density)
            self._density_at = time.monotonic()
            return self._host.update(self._input, Parts.ALL)
        except (RuntimeError, ValueError) as error:  # the device has failed, or an Analyzer was interrupted
            return replace(before or Update(self._host.settings), problem=str(error))

    def _run(self) -> None:
        due = time.monotonic()
        try:
            while not self._closed.wait(due - time.monotonic()):
                self.sample()
                period = 1 / min(max(_MIN_FRAME_RATE, self._host.settings.frame_rate), _MAX_FRAME_RATE)
                due = max(due + period, time.monotonic() + period / 4)
        except ReferenceError:  # the analyser has gone
            pass
