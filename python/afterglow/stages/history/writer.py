"""Keeps a history file up to date, on a thread of its own, so that the stream does not wait for the disk."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ...core.coverage import CoverageLog
from ...core.exiting import StandbyThread, drain_at_exit
from ...core.records import RecordKind
from ...core.rows import Rows
from .claim import ClaimedFile
from .recorder import Entries, Recorder
from .settings import HistoryFile

_COMMIT_SECONDS = 1.0
_EARLY_BYTES = 2**23  # that are written at once
_MAX_QUEUED_BYTES = 2**25  # after which the stream waits
_STALL_SECONDS = 60.0  # after that nobody waits for the disk

_log = logging.getLogger(__name__)


class HistoryWriter:
    """Queues what any thread gives it for the history file, and writes that in time. A failure ends the writing."""

    def __init__(self) -> None:
        self.problem = ""
        self._changed = threading.Condition()
        self._recorder: Recorder | None = None
        self._queue: list[Entries] = []
        self._queued_bytes = 0
        self._waiting_threads = 0
        self._is_writing = False
        self._thread: StandbyThread | None = None  # while there is a file

    @property
    def is_busy(self) -> bool:
        return self._is_writing or bool(self._queue)

    @contextmanager
    def changing_to(self, file: HistoryFile | None) -> Iterator[None]:
        """Claims that file, or raises ValueError. Unless the `with` block raises, the writer then changes to it."""
        old = self._recorder
        if old and file and old.file.path == file.path:
            if old.file != file:
                self.drain()
                old.claimed.check_limit(file)
            yield
            old.follow(file)
            return
        claimed = ClaimedFile(file) if file else None
        try:
            yield
        except BaseException:
            if claimed:
                claimed.give_up()
            raise
        self._change_to(Recorder(claimed, file) if claimed and file else None)

    def begin_run(self) -> None:
        with self._changed:
            if self._recorder:
                self._queue.append(Entries(begins_run=True))
                self._wake()

    def add_rows(self, group: Rows, utc_origin: float, is_real: bool) -> None:
        with self._changed:
            self._wait_for(lambda: self._queued_bytes < _MAX_QUEUED_BYTES)
            if self._recorder:
                self._queued_bytes += 2 * group.peak.nbytes
                entries = self._newest_entries()
                entries.rows.append((group, utc_origin))
                entries.is_real = is_real

    def add_records(self, kind: RecordKind, table: np.ndarray) -> None:
        with self._changed:
            if self._recorder:
                self._newest_entries().records.append((kind, table))

    def set_coverage(self, coverage: CoverageLog) -> None:
        with self._changed:
            if self._recorder:
                self._newest_entries().coverage = coverage

    def drain(self) -> None:
        with self._changed:
            waiting = set(map(id, self._queue))
            self._wait_for(lambda: not self._is_writing and waiting.isdisjoint(map(id, self._queue)))

    def fail(self, problem: str) -> None:
        with self._changed:
            self.problem = problem
            self._recorder = None
            self._queue = []
            self._queued_bytes = 0
            self._changed.notify_all()
        _log.error("%s", problem)

    def _change_to(self, new: Recorder | None) -> None:
        with self._changed:
            self.drain()
            if self._recorder and not self._is_writing:  # or else the thread that writes closes it
                self._recorder.claimed.close(is_complete=True)
            self._recorder = new
            if not new:
                self._thread = None
                return
            self._thread = self._thread or StandbyThread("afterglow history")
            drain_at_exit(self)
            self.problem = ""
            try:
                new.claimed.begin(new.file)
            except (sqlite3.Error, TypeError, ValueError) as error:  # a full disk, say
                self._give_up(new, error)
                new.claimed.close(is_complete=False)

    def _newest_entries(self) -> Entries:
        if not self._queue:
            self._queue.append(Entries())
            self._wake()
        elif self._queued_bytes >= _EARLY_BYTES:
            self._changed.notify_all()
        return self._queue[-1]

    def _wait_for(self, condition: Callable[[], bool]) -> None:
        if self._recorder and not condition():
            self._waiting_threads += 1
            self._changed.notify_all()
            try:
                if not self._changed.wait_for(lambda: not self._recorder or condition(), _STALL_SECONDS):
                    self._give_up(self._recorder, f"the disk has taken nothing in {_STALL_SECONDS:g} s")
            finally:
                self._waiting_threads -= 1

    def _give_up(self, recorder: Recorder, cause: object) -> None:
        self.fail(f"the history file {recorder.file.path} is no longer written: {cause}. The analysis goes on")

    def _wake(self) -> None:
        assert self._thread
        self._thread.submit(self._write_soon)

    def _write_soon(self) -> None:
        with self._changed:
            if not self._queue:  # an earlier call has taken it
                return
            self._changed.wait_for(lambda: self._waiting_threads or self._queued_bytes >= _EARLY_BYTES, _COMMIT_SECONDS)
            recorder = self._recorder
            queue = self._queue
            if not (recorder and queue):
                return
            self._queue = []
            self._queued_bytes = 0
            self._is_writing = True
        try:
            recorder.write(queue)
        except Exception as error:  # any would leave the stream waiting for this thread
            self._give_up(recorder, error)
        with self._changed:
            if recorder is not self._recorder:
                recorder.claimed.close(is_complete=True)
            self._is_writing = False
            self._changed.notify_all()
