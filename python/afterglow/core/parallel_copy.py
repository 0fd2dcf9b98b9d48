"""Copies large arrays on several threads, since one alone leaves most of the memory's bandwidth unused."""

import functools
import os
import queue
import threading
from typing import Any

import numpy as np

from .rounding import divide_up

_COPY_THREADS = min(12, max(2, (os.cpu_count() or 1) * 3 // 4))
_SHARES = min(8, _COPY_THREADS)  # of one copy; more would spend longer waking than copying
_MIN_SHARE = 2**19  # bytes that are worth waking a thread for


@functools.cache
def _copy_jobs() -> "queue.SimpleQueue[Any]":
    """The queue of the copying threads. They are daemons, so they serve a flowgraph that outlives `main`."""
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()

    # A function of its own, so that a waiting thread holds on to no array.
    def serve(target: np.ndarray, source: np.ndarray, done: "queue.SimpleQueue[None]") -> None:
        target[:] = source
        done.put(None)

    def serve_forever() -> None:
        while True:
            serve(*jobs.get())

    for _ in range(_COPY_THREADS):
        threading.Thread(target=serve_forever, name="afterglow copy", daemon=True).start()
    return jobs


class ParallelCopy:
    """A copy of one array of bytes into another, which is under way until `wait` returns."""

    def __init__(self, target: np.ndarray, source: np.ndarray) -> None:
        self._done: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._starts = range(0)  # of the shares that other threads copy
        if len(source) <= _MIN_SHARE:
            target[:] = source
            return
        share = max(_MIN_SHARE, divide_up(len(source), _SHARES))
        self._starts = range(0, len(source), share)
        for start in self._starts:
            _copy_jobs().put((target[start : start + share], source[start : start + share], self._done))

    def wait(self) -> None:
        for _ in self._starts:
            self._done.get()
