"""Counts the integer samples that are at full scale."""

import numpy as np

from .program import Program, named_errors


class ClipCounter:
    """A count of clipped samples: 32 bits on the device, which are added to a total on the host before they overflow.

    Each spectrum adds the clipped samples of its first hop, so that overlap counts none twice.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self.buffer = program.zeros(1)
        self._total = 0
        self._samples_since_read = 0  # clipped or not, so the device's count is no higher

    def make_room(self, samples: int) -> None:
        """Call before a kernel looks at that many more samples."""
        if self._samples_since_read + samples >= 2**32:
            self.read()
        self._samples_since_read += samples

    def clear(self) -> None:
        if self._samples_since_read:
            self._program.zero(self.buffer)
        self._total = 0
        self._samples_since_read = 0

    @named_errors()
    def read(self) -> int:
        """The clipped samples since the last `clear`."""
        if self._samples_since_read:
            count = int(self._program.read(self.buffer, np.empty(1, np.uint32))[0])
            if count:
                self._total += count
                self._program.zero(self.buffer)
            self._samples_since_read = 0
        return self._total
