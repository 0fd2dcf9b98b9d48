"""Gets samples onto a card: through pinned memory, on a queue of their own, while kernels run."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl

from ..core.parallel_copy import ParallelCopy
from .program import Program

_AHEAD = 2  # loads being copied while an earlier one is sent
_SLOTS = _AHEAD + 3  # the others: one being filled, one on its way, one being read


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
