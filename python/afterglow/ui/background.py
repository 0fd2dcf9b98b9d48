"""Work that the window must not wait for."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")
Job = Callable[[Callable[[], bool]], Iterable[T]]  # it is given a test for whether it is still wanted


class Background(Generic[T]):
    """Runs the newest job on a thread, and keeps its newest result for the GUI's thread to collect."""

    def __init__(self, runs_all: bool = False) -> None:
        """With `runs_all` no job takes the place of one that waits. That is for jobs that save something."""
        self.is_busy = False
        self._lock = threading.Lock()
        self._waiting: deque[Job[T]] = deque(maxlen=None if runs_all else 1)
        self._result: T | Exception | None = None
        self._generation = 0

    def submit(self, job: Job[T]) -> None:
        """Lets a job wait its turn. The one under way may still give a result, so pictures follow a turning wheel."""
        with self._lock:
            was_busy = self.is_busy
            self._waiting.append(job)
            self.is_busy = True
        if not was_busy:  # not a daemon, since a program must not end while a thread is inside the driver
            threading.Thread(target=self._serve, name="afterglow past", daemon=False).start()

    def cancel(self) -> None:
        with self._lock:
            self._waiting.clear()
            self._result = None
            self._generation += 1

    def collect(self) -> T | None:
        """Returns the newest result once, or raises what the job raised."""
        with self._lock:
            result = self._result
            self._result = None
        if isinstance(result, Exception):
            raise result
        return result

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self.is_busy = False
                    return
                job = self._waiting.popleft()
                generation = self._generation
            self._run(job, generation)

    def _run(self, job: Job[T], generation: int) -> None:
        def is_cancelled() -> bool:
            return bool(self._waiting) or generation != self._generation or not threading.main_thread().is_alive()

        def keep(result: T | Exception) -> None:
            with self._lock:
                if generation == self._generation:
                    self._result = result

        try:
            for result in job(is_cancelled):
                keep(result)
        except Exception as error:
            keep(error)
