"""Where events leave the analysis: in order, and each only once its capture is on disk."""

import atexit
import logging
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from ...core import unfinished
from ...core.exiting import signals_calling
from ...formats.capture import CapReached, Capture, CaptureDirectory
from .event import Event, TriggerReport

MAX_EVENTS = 100_000  # that wait to be collected, and that wait for the disk
_MAX_QUEUED_BYTES = 2**27  # that wait for the disk, unless they are one capture
_STALL_SECONDS = 60.0  # for one capture; after that nobody waits for the disk

_log = logging.getLogger(__name__)
_writing: set["EventWriter"] = set()  # those with a queue


class EventWriter:
    """One thread puts; any may collect. A thread of its own writes, and runs only while there is work."""

    def __init__(self, collected: bool) -> None:
        self.found = 0  # events, some of which may not have been put yet
        self.listener: Callable[[Event], None] | None = None
        self._collected = collected  # if not, only the listener gets events
        self._changed = threading.Condition()
        self._ready: deque[Event] = deque()
        self._queue: deque[tuple[Event, Capture | None]] = deque()  # the first is being written
        self._queued_bytes = self._written = 0  # the second counts events
        self._stalled_at = -1  # the value of `_written` at which a wait was last given up
        self._folder: CaptureDirectory | None = None
        self._captures = self._lost_captures = self._lost_events = self._capped_captures = self._emitted = 0
        self._problem = ""
        self._logged: set[str] = set()

    def report(self, recent: Iterable[Event] = ()) -> TriggerReport:
        counts = self.found, self._captures, self._lost_captures, self._lost_events, self._capped_captures
        return TriggerReport(tuple(recent), *counts, problem=self._problem)

    def folder(self, directory: str | Path, max_captures: int | None, max_bytes: int | None) -> CaptureDirectory:
        """The same one as long as its place and caps are, so that they count on through other changes."""
        if not (self._folder and self._folder.key == (Path(directory), max_captures, max_bytes)):
            self._folder, self._problem = CaptureDirectory(Path(directory), max_captures, max_bytes), ""
            self._logged = set()
        return self._folder

    def has_room(self, folder: CaptureDirectory, size: int, wait: bool) -> bool:
        """For a capture of `size` bytes. If not, it counts as lost."""
        with self._changed:
            try:
                folder.check_caps(size)
            except CapReached as error:
                self._capped_captures += 1
                self._lose_capture(str(error), logging.WARNING)
                return False
            if self._wait_for(lambda: not self._queued_bytes or self._queued_bytes + size <= _MAX_QUEUED_BYTES, wait):
                return True
            self._lose_capture(f"captures are being lost, because {folder.path} cannot keep up", logging.WARNING)
            return False

    def put(self, event: Event, capture: Capture | None, wait: bool) -> None:
        with self._changed:
            if not (capture or self._queue):
                self._emit(event)
            elif not self._wait_for(lambda: len(self._queue) < MAX_EVENTS, wait):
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
            last = self._written + len(self._queue)
            self._wait_for(lambda: self._written >= last, True)

    def collect(self) -> list[Event]:
        self.drain()
        with self._changed:
            events, self._ready = list(self._ready), deque()
        return events

    def _wait_for(self, condition: Callable[[], bool], wait: bool) -> bool:
        """As long as the disk makes progress."""
        while wait and not condition() and self._stalled_at != self._written:
            if not self._changed.wait(_STALL_SECONDS):
                self._stalled_at = self._written
                self._log_once(f"the disk has not taken a capture in {_STALL_SECONDS:g} s", logging.ERROR)
        return condition()

    def _start_writing(self) -> None:
        _writing.add(self)
        try:
            # Not a daemon, so that a program which ends finishes its captures.
            threading.Thread(target=self._write_all, name="afterglow captures", daemon=False).start()
        except RuntimeError:  # Python 3.12 starts no thread once the program is ending
            self._write_all()

    def _write_all(self) -> None:
        with unfinished.if_abandoned(self._log_unwritten):
            while self._write_next():
                pass

    def _write_next(self) -> bool:
        """Returns whether more are queued."""
        (event, capture), path, failure = self._queue[0], None, None
        try:
            path = capture.write() if capture else None
        except Exception as error:  # any would leave the flowgraph waiting for this thread
            failure = error
        with self._changed:
            if capture:
                self._account_for(capture, failure)
            self._emit(event._replace(path=path))
            self._queue.popleft()
            self._written += 1
            self._changed.notify_all()
            if not self._queue:
                _writing.discard(self)
            return bool(self._queue)

    def _log_unwritten(self) -> None:
        if count := self.found - self._emitted:
            _log.error("the program is ending before the disk is done; events lost, with their captures: %d", count)

    def _account_for(self, capture: Capture, failure: Exception | None) -> None:
        self._queued_bytes -= capture.size
        if failure is None:
            self._captures += 1
            self._problem = ""
        elif isinstance(failure, CapReached):
            self._capped_captures += 1
            self._lose_capture(str(failure), logging.WARNING)
        else:
            cause = getattr(failure, "strerror", None) or repr(failure)
            self._lose_capture(f"cannot write captures to {capture.folder.path}: {cause}", logging.ERROR)

    def _emit(self, event: Event) -> None:
        self._emitted += 1
        if self._collected:
            self._ready.append(event)
            if len(self._ready) > MAX_EVENTS:
                self._ready.popleft()
                self._lose_event()
        if listener := self.listener:
            listener(event)

    def _lose_event(self) -> None:
        if not self._lost_events:
            _log.warning("over %d events are waiting; those that are dropped count in lost_events", MAX_EVENTS)
        self._lost_events += 1

    def _lose_capture(self, problem: str, level: int) -> None:
        self._lost_captures += 1
        self._log_once(problem, level)

    def _log_once(self, problem: str, level: int) -> None:
        self._problem = problem
        if problem not in self._logged:
            self._logged.add(problem)
            _log.log(level, "%s", problem)


@atexit.register
def finish_writing() -> bool:
    """For the program's exit. A signal or a dead disk abandons what is left. Returns whether captures were finished."""
    if not (writers := _writing.copy()):
        return False
    with suppress(KeyboardInterrupt), signals_calling(signal.default_int_handler):
        for writer in writers:
            writer.drain()
    if not _writing:
        return True
    _writing.clear()
    unfinished.abandon()
    return False
