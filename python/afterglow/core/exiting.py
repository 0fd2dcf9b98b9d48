"""The program's exit: steps that a signal must not cut short, and threads that finish their writing during it.

Python 3.12 starts no thread once the exit has begun, and yet that is when a running flowgraph is stopped and its last
captures are written. So background work goes to a `StandbyThread`, which is started beforehand.
"""

import atexit
import logging
import queue
import signal
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Protocol

from . import unfinished

_log = logging.getLogger(__name__)


@contextmanager
def signals_calling(handler: Callable[[int, Any], object]) -> Iterator[None]:
    """Lets `handler` take SIGINT and SIGTERM for the `with` block, which must be on the main thread."""
    with ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM):
            before = signal.signal(number, handler)
            restore.callback(signal.signal, number, before or signal.SIG_DFL)
        yield


def at_exit(step: Callable[[], None]) -> Callable[[], None]:
    """Registers a step for the exit, and ignores signals during it.

    A script's handler would raise into `step`, and the threads that it was to end would crash.
    """
    atexit.register(signals_calling(lambda *_: None)(step))
    return step


class StandbyThread:
    """A thread that runs jobs in their order, and sleeps in between. It ends once this object has been dropped."""

    def __init__(self, name: str) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        threading.Thread(target=_run_jobs, args=(self._jobs,), name=name, daemon=True).start()
        weakref.finalize(self, self._jobs.put, None).atexit = False

    def submit(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)


def _run_jobs(jobs: "queue.SimpleQueue[Callable[[], None] | None]") -> None:
    for job in iter(jobs.get, None):
        try:
            job()
        except Exception:  # later jobs must still be run
            _log.exception("work in the background has failed")
        del job  # or the sleeping thread would keep the job's owner alive


class Writer(Protocol):
    """Something that writes files on a `StandbyThread`."""

    @property
    def is_busy(self) -> bool:
        """Whether anything is still to be written."""

    def drain(self) -> None:
        """Waits until everything so far is written, for as long as the disk makes progress."""


_writers: "weakref.WeakSet[Writer]" = weakref.WeakSet()


def drain_at_exit(writer: Writer) -> None:
    """Makes the program's exit wait for a writer."""
    _writers.add(writer)


@atexit.register  # before every step that stops a stream, so that it runs after them
def finish_writing() -> bool:
    """Waits for all writers, and returns whether that finished any work. A signal or a dead disk abandons the rest."""
    busy = [writer for writer in _writers if writer.is_busy]
    if not busy:
        return False
    with suppress(KeyboardInterrupt), signals_calling(signal.default_int_handler):
        for writer in busy:
            writer.drain()
    if not any(writer.is_busy for writer in busy):
        return True
    _writers.clear()
    unfinished.abandon()
    return False
