"""A bounded queue of jobs for the disk, which a thread of its own works through."""

import logging
import threading
from collections.abc import Callable

from ...core.exiting import StandbyThread, drain_at_exit

MAX_QUEUED_BYTES = 2**28  # of samples: three seconds of floats at 10 MS/s
STALL_SECONDS = 60.0  # for one job; after that nobody waits for the disk

_JOB_BYTES = 1000  # roughly what a job takes beside its samples, so that tiny ones are bounded too

_log = logging.getLogger(__name__)


class DiskQueue:
    """Runs jobs in order on the recording's thread. One thread puts them in, and any may wait for them."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._thread = StandbyThread("afterglow record")
        self._queued_bytes = 0
        self._jobs_put = 0
        self._jobs_done = 0
        self._stalled_at = -1  # the value of `_jobs_done` at which a wait was last given up
        drain_at_exit(self)

    @property
    def is_busy(self) -> bool:
        return self._jobs_done < self._jobs_put

    def has_room(self, size: int, max_wait: float) -> bool:
        """Whether a job with `size` bytes of samples can be put, after at most `max_wait` seconds.

        An empty queue takes a job of any size. From STALL_SECONDS on, the wait lasts while the disk makes progress.
        """

        def fits() -> bool:
            return not self.is_busy or self._queued_bytes + size <= MAX_QUEUED_BYTES

        with self._changed:
            if max_wait < STALL_SECONDS:
                return self._changed.wait_for(fits, max(0, max_wait))
            self._wait_for(fits)
            return fits()

    def put(self, job: Callable[[], None], size: int = 0) -> None:
        """Queues a job that holds `size` bytes of samples. It never refuses, so ask `has_room` first."""
        with self._changed:
            self._jobs_put += 1
            self._queued_bytes += size + _JOB_BYTES
            self._thread.submit(lambda: self._run(job, size))

    def drain(self) -> None:
        """Waits for the jobs that have been put so far."""
        with self._changed:
            last = self._jobs_put
            self._wait_for(lambda: self._jobs_done >= last)

    def _wait_for(self, condition: Callable[[], bool]) -> None:
        """Waits for as long as the disk makes progress."""
        while not condition() and self._stalled_at != self._jobs_done:
            if not self._changed.wait(STALL_SECONDS):
                self._stalled_at = self._jobs_done
                _log.error("the disk has taken nothing of the recording in %g s", STALL_SECONDS)

    def _run(self, job: Callable[[], None], size: int) -> None:
        try:
            job()
        finally:
            with self._changed:
                self._jobs_done += 1
                self._queued_bytes -= size + _JOB_BYTES
                self._changed.notify_all()
