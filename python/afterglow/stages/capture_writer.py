"""Writes captures on a thread of its own, so that the stream does not wait for the disk, and counts the lost ones."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..core import unfinished
from ..core.exiting import StandbyThread, drain_at_exit
from ..formats.capture import CapReached, Capture, CaptureDirectory

MAX_QUEUED_BYTES = 2**27  # that wait for the disk, unless they are one capture
STALL_SECONDS = 60.0  # for one capture; after that nobody waits for the disk

_MAX_QUEUED_CAPTURES = 100_000  # for tiny ones, which take more memory than their samples do

_log = logging.getLogger(__name__)

OnDone = Callable[[Path | None], None]  # gets a capture's path, or None if it was lost


class _Queued(NamedTuple):
    """A capture that waits for the disk."""

    folder: CaptureDirectory
    capture: Capture
    on_done: OnDone


class CaptureWriter:
    """A bounded queue in front of the disk. One thread puts captures in; any may wait for them."""

    def __init__(self) -> None:
        self.wanted = 0  # captures, some of which may not have been put yet
        self.written = 0
        self.lost = 0
        self.capped = 0  # of the lost ones, those that a cap left out
        self.problem = ""  # why the last capture was lost, if it was
        self._changed = threading.Condition()
        self._queue: deque[_Queued] = deque()  # the first is being written
        self._queued_bytes = 0
        self._done = 0  # captures that have left the queue
        self._stalled_at = -1  # the value of `_done` at which a wait was last given up
        self._logged: set[str] = set()  # problems
        self._thread: StandbyThread | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._queue)

    def open(self) -> None:
        """Starts the thread. Call it once captures are asked for, since the program may be ending by the first."""
        with self._changed:
            if not self._thread:
                self._thread = StandbyThread("afterglow captures")
                drain_at_exit(self)

    def close(self) -> None:
        """Lets the thread end once it has written what is queued."""
        self._thread = None

    def forget_problems(self) -> None:
        """Lets a new folder have problems of its own, each of which is logged once."""
        self.problem = ""
        self._logged = set()

    def has_room(self, folder: CaptureDirectory, size: int, may_wait: bool) -> bool:
        """Whether a capture of `size` bytes can be put. If not, it counts as lost."""

        def fits() -> bool:
            is_full = self._queued_bytes + size > MAX_QUEUED_BYTES or len(self._queue) >= _MAX_QUEUED_CAPTURES
            return not (self._queue and is_full)

        with self._changed:
            try:
                folder.check_caps(size)
            except CapReached as error:
                self._count_failure(folder, error)
                return False
            if may_wait:
                self._wait_for(fits)
            if fits():
                return True
            self.lose(f"captures are being lost, because {folder.path} cannot keep up")
            return False

    def put(self, folder: CaptureDirectory, capture: Capture, on_done: OnDone) -> None:
        """Queues a capture for which there is room. `on_done` is called on the writer's thread."""
        with self._changed:
            self.open()
            assert self._thread
            self._queue.append(_Queued(folder, capture, on_done))
            self._queued_bytes += capture.size
            self._thread.submit(self._write_next)

    def lose(self, problem: str, level: int = logging.WARNING) -> None:
        """Counts a capture as lost."""
        with self._changed:
            self.lost += 1
            self._log_once(problem, level)

    def drain(self) -> None:
        """Waits for the captures that have been put so far."""
        with self._changed:
            last = self._done + len(self._queue)
            self._wait_for(lambda: self._done >= last)

    def _wait_for(self, condition: Callable[[], bool]) -> None:
        """Waits for as long as the disk makes progress."""
        while not condition() and self._stalled_at != self._done:
            if not self._changed.wait(STALL_SECONDS):
                self._stalled_at = self._done
                self._log_once(f"the disk has not taken a capture in {STALL_SECONDS:g} s", logging.ERROR)

    def _write_next(self) -> None:
        folder, capture, on_done = self._queue[0]
        try:
            with unfinished.if_abandoned(self._log_unwritten):
                on_done(self._write(folder, capture))
        finally:
            with self._changed:
                self._queue.popleft()
                self._queued_bytes -= capture.size
                self._done += 1
                self._changed.notify_all()

    def _write(self, folder: CaptureDirectory, capture: Capture) -> Path | None:
        try:
            path = folder.write(capture)
        except Exception as error:  # whatever it is, the capture's record must still go out
            self._count_failure(folder, error)
            return None
        self.written += 1
        self.problem = ""
        return path

    def _count_failure(self, folder: CaptureDirectory, error: Exception) -> None:
        with self._changed:
            if isinstance(error, CapReached):
                self.lose(str(error))
                self.capped += 1
            else:
                cause = getattr(error, "strerror", None) or repr(error)
                self.lose(f"cannot write captures to {folder.path}: {cause}", logging.ERROR)

    def _log_unwritten(self) -> None:
        count = self.wanted - self.written - self.lost
        if count:
            _log.error("the program is ending before the disk is done; events lost, with their captures: %d", count)

    def _log_once(self, problem: str, level: int) -> None:
        self.problem = problem
        if problem not in self._logged:
            self._logged.add(problem)
            _log.log(level, "%s", problem)
