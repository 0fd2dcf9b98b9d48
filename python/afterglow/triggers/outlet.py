"""Where events leave the analysis: in order, and each only once its capture is on disk."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from ..recordings.capture import CapReached, Capture, Folder
from .event import Event, Triggered

MOST_EVENTS = 100_000  # that wait to be collected, and that wait for the disk
_MOST_BYTES = 2**27  # that wait for the disk, unless they are one capture
_STALL_SECONDS = 60.0  # for one capture; after that nobody waits for the disk

_log = logging.getLogger(__name__)


class Outlet:
    """One thread puts; any may collect. A thread of its own writes, and runs only while there is work."""

    def __init__(self, announce: Callable[[Event], None] | None = None, collected: bool = True) -> None:
        """`announce` gets each event as it leaves. Unless they are `collected`, that is all."""
        self.found = 0  # events, some of which may not have been put yet
        self._announce, self._collected = announce, collected
        self._changed = threading.Condition()
        self._ready: deque[Event] = deque()
        self._queue: deque[tuple[Event, Capture | None]] = deque()  # the first is being written
        self._queued_bytes = self._left = 0  # the second counts what has left the queue
        self._stalled_at = -1  # the value of `_left` at which a wait was last given up
        self._folder: Folder | None = None
        self._captures = self._lost_captures = self._lost_events = 0
        self._problem = ""
        self._logged: set[str] = set()

    def report(self, recent: Iterable[Event] = ()) -> Triggered:
        counts = self.found, self._captures, self._lost_captures, self._lost_events
        return Triggered(tuple(recent), *counts, problem=self._problem)

    def folder(self, directory: str | Path, max_captures: int | None, max_bytes: int | None) -> Folder:
        """The same one as long as its place and caps are, so that they count on through other changes."""
        if not (self._folder and self._folder.terms == (Path(directory), max_captures, max_bytes)):
            self._folder, self._problem = Folder(Path(directory), max_captures, max_bytes), ""
            self._logged = set()
        return self._folder

    def has_room(self, folder: Folder, size: int, wait: bool) -> bool:
        """For a capture of `size` bytes. If not, it counts as lost."""
        with self._changed:
            try:
                folder.check_caps(size)
            except CapReached as error:
                self._lose(str(error), logging.WARNING)
                return False
            if self._wait_for(lambda: not self._queued_bytes or self._queued_bytes + size <= _MOST_BYTES, wait):
                return True
            self._lose(f"captures are being lost, because {folder.path} cannot keep up", logging.WARNING)
            return False

    def put(self, event: Event, capture: Capture | None, wait: bool) -> None:
        with self._changed:
            if not (capture or self._queue):
                self._hand_out(event)
            elif not self._wait_for(lambda: len(self._queue) < MOST_EVENTS, wait):
                self._lost_captures += capture is not None
                self._lose_event()
            else:
                self._queue.append((event, capture))
                self._queued_bytes += capture.size if capture else 0
                if len(self._queue) == 1:
                    self._start_writing()

    def drain(self) -> None:
        """Waits for the events that have been put so far."""
        with self._changed:
            last = self._left + len(self._queue)
            self._wait_for(lambda: self._left >= last, True)

    def collect(self) -> list[Event]:
        self.drain()
        with self._changed:
            events, self._ready = list(self._ready), deque()
        return events

    def _wait_for(self, condition: Callable[[], bool], wait: bool) -> bool:
        """As long as the disk makes progress."""
        while wait and not condition() and self._stalled_at != self._left:
            if not self._changed.wait(_STALL_SECONDS):
                self._stalled_at = self._left
                self._complain(f"the disk has not taken a capture in {_STALL_SECONDS:g} s", logging.ERROR)
        return condition()

    def _start_writing(self) -> None:
        try:
            # Not a daemon, so that a program which ends finishes its captures.
            threading.Thread(target=self._write_all, name="afterglow captures", daemon=False).start()
        except RuntimeError:  # Python 3.12 starts no thread once the program is ending
            self._write_all()

    def _write_all(self) -> None:
        while True:
            (event, capture), path, failure = self._queue[0], None, None
            try:
                path = capture.write() if capture else None
            except Exception as error:  # any would leave the flowgraph waiting for this thread
                failure = error
            with self._changed:
                if capture:
                    self._account_for(capture, failure)
                self._hand_out(event._replace(path=path))
                self._queue.popleft()
                self._left += 1
                self._changed.notify_all()
                if not self._queue:
                    return

    def _account_for(self, capture: Capture, failure: Exception | None) -> None:
        self._queued_bytes -= capture.size
        if failure is None:
            self._captures += 1
            self._problem = ""
        elif isinstance(failure, CapReached):
            self._lose(str(failure), logging.WARNING)
        else:
            cause = getattr(failure, "strerror", None) or repr(failure)
            self._lose(f"cannot write captures to {capture.folder.path}: {cause}", logging.ERROR)

    def _hand_out(self, event: Event) -> None:
        if self._collected:
            self._ready.append(event)
            if len(self._ready) > MOST_EVENTS:
                self._ready.popleft()
                self._lose_event()
        if self._announce:
            self._announce(event)

    def _lose_event(self) -> None:
        if not self._lost_events:
            _log.warning("over %d events are waiting; those that are dropped count in lost_events", MOST_EVENTS)
        self._lost_events += 1

    def _lose(self, problem: str, level: int) -> None:
        self._lost_captures += 1
        self._complain(problem, level)

    def _complain(self, problem: str, level: int) -> None:
        self._problem = problem
        if problem not in self._logged:
            self._logged.add(problem)
            _log.log(level, "%s", problem)
