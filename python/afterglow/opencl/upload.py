"""Gets samples onto a card: through pinned memory, on a queue of their own, while kernels run."""

import functools
import os
import queue
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl

from .program import Program

_AHEAD = 2  # loads being copied while an earlier one is sent
_SLOTS = _AHEAD + 3  # the others: one being filled, one on its way, one being read
_COPY_THREADS = min(12, max(1, (os.cpu_count() or 1) * 3 // 4))
_SHARES = min(8, _COPY_THREADS)  # of one copy; more would spend longer waking than copying
_MIN_SHARE = 2**19  # bytes that are worth waking a thread for


@functools.cache
def _copy_jobs() -> "queue.SimpleQueue[Any]":
    """The queue of the copying threads. They are daemons, so they serve a flowgraph that outlives `main`."""
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()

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
    """A copy under way. One thread copies far more slowly than the link to the card carries."""

    def __init__(self, target: np.ndarray, source: np.ndarray) -> None:
        self._done: queue.SimpleQueue[None] = queue.SimpleQueue()
        share = max(_MIN_SHARE, -(-len(source) // _SHARES))
        self._starts = range(0, len(source) if len(source) > _MIN_SHARE else 0, share)
        for start in self._starts:
            _copy_jobs().put((target[start : start + share], source[start : start + share], self._done))
        if not self._starts:
            target[:] = source

    def wait(self) -> None:
        for _ in self._starts:
            self._done.get()


@dataclass
class _Slot:
    pinned: np.ndarray
    on_card: Any
    upload: Any = None  # kept, because pyopencl waits for a transfer when its event is dropped
    last_read: Any = None


class Uploader:
    def __init__(self, program: Program, max_bytes: int) -> None:
        self._program = program
        self._queue = program.new_queue()
        self._slots = deque(self._new_slot(max_bytes) for _ in range(_SLOTS))

    def _new_slot(self, size: int) -> _Slot:
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.ALLOC_HOST_PTR
        host = cl.Buffer(self._program.context, flags, size)
        pinned, _ = cl.enqueue_map_buffer(self._queue, host, cl.map_flags.WRITE, 0, (size,), np.uint8)
        return _Slot(pinned, self._program.empty(size // 4))

    def upload_each(self, pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> Iterator[tuple[Any, Any]]:
        """Sends each pair of arrays, joined. Gives their buffer and the event of their arrival, to be released.

        The next pairs are already being copied meanwhile, so the copying threads never fall asleep.
        """
        filling: deque[tuple[_Slot, np.ndarray, ParallelCopy]] = deque()
        for head, body in pairs:
            filling.append(self._fill(head.ravel().view(np.uint8), body.ravel().view(np.uint8)))
            if len(filling) > _AHEAD:
                yield self._send(*filling.popleft())
        while filling:
            yield self._send(*filling.popleft())

    def release(self, after: Any) -> None:
        """The last buffer given is free again once the event `after` is complete."""
        self._sent.last_read = after
        self._program.queue.flush()

    def _fill(self, head: np.ndarray, body: np.ndarray) -> tuple[_Slot, np.ndarray, ParallelCopy]:
        self._slots.rotate()
        slot = self._slots[0]
        if slot.last_read:
            slot.last_read.wait()
        joined = slot.pinned[: len(head) + len(body)]
        joined[: len(head)] = head
        return slot, joined, ParallelCopy(joined[len(head) :], body)

    def _send(self, slot: _Slot, joined: np.ndarray, copy: ParallelCopy) -> tuple[Any, Any]:
        copy.wait()
        slot.upload = cl.enqueue_copy(self._queue, slot.on_card, joined, is_blocking=False)
        self._queue.flush()
        self._sent = slot
        return slot.on_card, self._program.record("upload", slot.upload)
