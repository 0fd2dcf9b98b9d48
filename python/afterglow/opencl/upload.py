"""Gets samples onto a card: through pinned memory, on a queue of their own, while kernels run."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from ..core.batcher import Run
from ..core.parallel_copy import ParallelCopy
from .layout import Loaded
from .program import Program

_AHEAD = 2  # loads being copied while an earlier one is sent
_SLOTS = _AHEAD + 3  # the others: one being filled, one on its way, one being read


@dataclass
class _Slot:
    """Room for one load, on the host and on the card."""

    pinned: np.ndarray  # bytes
    on_card: cl.Buffer
    upload: cl.Event | None = None  # kept, because pyopencl waits for a transfer when its event is dropped
    last_read: cl.Event | None = None  # after which the slot is free


class _Filling(NamedTuple):
    """A load that is being copied into a slot's pinned memory."""

    slot: _Slot
    data: np.ndarray  # the part of the pinned memory that it fills
    copy: ParallelCopy


class Uploader:
    """Sends runs to a card, through a ring of slots of `max_bytes` each."""

    def __init__(self, program: Program, max_bytes: int) -> None:
        self._program = program
        self._queue = program.new_queue()
        self._slots = deque(self._new_slot(max_bytes) for _ in range(_SLOTS))

    def _new_slot(self, size: int) -> _Slot:
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.ALLOC_HOST_PTR
        host = cl.Buffer(self._program.context, flags, size)
        pinned, _ = cl.enqueue_map_buffer(self._queue, host, cl.map_flags.WRITE, 0, (size,), np.uint8)
        return _Slot(pinned, self._program.empty(size // 4))

    def upload_each(self, runs: Iterable[Run]) -> Iterator[Loaded]:
        """Gives each run's samples in one buffer on the card, which is used again after the `last_read` set on it."""
        for slot, data, copy in self._fill_ahead(runs):
            copy.wait()
            slot.upload = cl.enqueue_copy(self._queue, slot.on_card, data, is_blocking=False)
            self._queue.flush()
            loaded = Loaded(slot.on_card, slot.on_card, arrival=self._program.record("upload", slot.upload))
            yield loaded
            slot.last_read = loaded.last_read
            self._program.queue.flush()

    def _fill_ahead(self, runs: Iterable[Run]) -> Iterator[_Filling]:
        """Gives each run once the copying of the next ones has begun, so that the copying threads never fall asleep."""
        under_way: deque[_Filling] = deque()
        for run in runs:
            under_way.append(self._fill(run))
            if len(under_way) > _AHEAD:
                yield under_way.popleft()
        yield from under_way

    def _fill(self, run: Run) -> _Filling:
        head = run.head[: run.head_length].ravel().view(np.uint8)
        body = run.body.ravel().view(np.uint8)
        self._slots.rotate()
        slot = self._slots[0]
        if slot.last_read:
            slot.last_read.wait()
        data = slot.pinned[: len(head) + len(body)]
        data[: len(head)] = head
        return _Filling(slot, data, ParallelCopy(data[len(head) :], body))
