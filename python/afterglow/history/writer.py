"""Keeps a history file up to date, on a thread of its own, so that the stream does not wait for the disk."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from .recorder import Record, Recorder
from .rows import Block
from .settings import HistoryFile

_COMMIT_SECONDS = 0.5
_EARLY_BYTES = 2**23  # that are written at once
_MAX_QUEUED_BYTES = 2**26  # after which the stream waits
_STALL_SECONDS = 60.0  # after that nobody waits for the disk

_log = logging.getLogger(__name__)


class _Run:
    """What waits to be written of one run."""

    def __init__(self, is_new: bool) -> None:
        self.is_new = is_new
        self.rows: list[tuple[Block, float, float]] = []
        self.records: list[Record] = []


class HistoryWriter:
    """Any thread may use it. Its own runs only while there is work. After a failure it writes no more."""

    listener: Callable[[Any], None] | None = None  # it has no events of its own

    def __init__(self) -> None:
        self.problem = ""
        self._changed = threading.Condition()
        self._recorder: Recorder | None = None
        self._queue: list[_Run] = []
        self._queued_bytes = self._waiting = 0  # the second counts threads
        self._is_writing = self._has_no_thread = False

    def open(self, file: HistoryFile | None) -> None:
        """Changes to that file, or to none. Raises ValueError, and then goes on with the old one."""
        with self._changed:
            if (old := self._recorder) and old.file == file:
                return
            self.drain()
            if old and file and old.file.path == file.path:
                old.file = file
                return
            self._recorder = Recorder(file) if file else None
            self.problem = "" if file else self.problem
            if old and not self._is_writing:
                old.close()

    def begin_run(self) -> None:
        with self._changed:
            if self._recorder:
                self._queue.append(_Run(is_new=True))
                self._wake()

    def add_rows(self, block: Block, level_offset: float, utc_origin: float) -> None:
        with self._changed:
            self._wait_for(lambda: self._queued_bytes < _MAX_QUEUED_BYTES)
            if self._recorder:
                self._queued_bytes += 2 * block.peak.nbytes
                self._last_run().rows.append((block, level_offset, utc_origin))

    def add_records(self, table: str, records: list[tuple[float, ...]]) -> None:
        with self._changed:
            if self._recorder:
                self._last_run().records += [(table, record) for record in records]

    def drain(self) -> None:
        with self._changed:
            runs = list(self._queue)
            if self._has_no_thread:
                self._write_soon()
            self._wait_for(lambda: not (self._is_writing or any(run in self._queue for run in runs)))

    def collect(self) -> list[Any]:
        return []

    def fail(self, problem: str) -> None:
        with self._changed:
            self.problem, self._recorder, self._queue, self._queued_bytes = problem, None, [], 0
            self._changed.notify_all()
        _log.error("%s", problem)

    def _last_run(self) -> _Run:
        if not self._queue:
            self._queue.append(_Run(is_new=False))
            self._wake()
        elif self._queued_bytes >= _EARLY_BYTES:
            self._changed.notify_all()
        return self._queue[-1]

    def _wait_for(self, condition: Callable[[], bool]) -> None:
        if self._recorder and not condition():
            self._waiting += 1
            self._changed.notify_all()
            try:
                if not self._changed.wait_for(lambda: not self._recorder or condition(), _STALL_SECONDS):
                    self._give_up(self._recorder, f"the disk has taken nothing in {_STALL_SECONDS:g} s")
            finally:
                self._waiting -= 1

    def _give_up(self, recorder: Recorder, cause: object) -> None:
        self.fail(f"the history file {recorder.file.path} is no longer written: {cause}. The analysis goes on")

    def _wake(self) -> None:
        try:  # not a daemon, so that a program which ends finishes its file
            threading.Thread(target=self._write_soon, name="afterglow history", daemon=False).start()
        except RuntimeError:  # Python 3.12 starts no thread once the program is ending, so `drain` does the work
            self._has_no_thread = True

    def _write_soon(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._queued_bytes >= _EARLY_BYTES, _COMMIT_SECONDS)
            self._changed.wait_for(lambda: not self._is_writing)
            if not ((recorder := self._recorder) and self._queue):
                return
            runs, self._queue, self._queued_bytes, self._is_writing = self._queue, [], 0, True
        try:
            with recorder.transaction():
                for run in runs:
                    if run.is_new:
                        recorder.begin_run()
                    recorder.write(run.rows, run.records)
        except Exception as error:  # any would leave the stream waiting for this thread
            self._give_up(recorder, error)
        with self._changed:
            if recorder is not self._recorder:
                recorder.close()
            self._is_writing = False
            self._changed.notify_all()
