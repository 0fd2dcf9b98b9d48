"""The count of clipped samples on the device, which has 32 bits."""

import numpy as np

from .program import Program, named_errors


class ClipCounter:
    """Each spectrum adds the clipped samples of its first hop, so that overlap counts none twice."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.buffer = program.zeros(1)
        self._total = self._unread = 0  # the second counts all samples, clipped or not

    def make_room(self, samples: int) -> None:
        if self._unread + samples >= 2**32:
            self.read()
        self._unread += samples

    def clear(self) -> None:
        if self._unread:
            self._program.zero(self.buffer)
        self._total = self._unread = 0

    @named_errors()
    def read(self) -> int:
        if self._unread and (count := int(self._program.read(self.buffer, np.empty(1, np.uint32))[0])):
            self._total += count
            self._program.zero(self.buffer)
        self._unread = 0
        return self._total
