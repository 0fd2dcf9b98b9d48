"""The host's side of kernels/limit_test.cl: a limit per bin goes in, and a result per spectrum comes out."""

from collections.abc import Callable

import numpy as np

from ..core.limits import LimitResults, Limits
from .layout import Layout
from .program import Program, named_errors

Listener = Callable[[LimitResults], None]

_BATCHES = 16  # between two reads of the results, each of which waits for the device
_MAX_RESULTS = 2**20


class LimitTest:
    def __init__(self, program: Program, layout: Layout) -> None:
        self._program, self._layout = program, layout
        self._capacity = min(_MAX_RESULTS, _BATCHES * layout.max_spectra)
        self.limits = program.empty(layout.bins)
        self.results = program.zeros(1 + self._capacity)
        self._listener: Listener | None = None
        self._ceiling = self._first = self._count = 0

    @named_errors()
    def arm(self, limits: Limits | None, listener: Listener | None = None) -> None:
        """From now on `listener` gets the result for every spectrum before the pipeline's `analyse` returns."""
        self._listener = listener if limits else None
        if limits:
            self._ceiling = limits.ceiling
            self._program.write(self.limits, limits.codes.reshape(-1, self._layout.planes).T)

    def place(self, first: int, spectra: int) -> tuple[int, int]:
        """Makes room for the next batch, and returns its `first_result` and `ceiling`."""
        if not self._listener:
            return 0, 0
        if self._count + spectra > self._capacity:
            self.deliver()
        self._first = first - self._count
        self._count += spectra
        return 1 + first - self._first, self._ceiling

    def deliver(self) -> None:
        count, self._count = self._count, 0
        if not (count and self._listener):
            return
        words = None
        if self._program.read(self.results, np.empty(1, np.uint32))[0]:
            words = self._program.read(self.results, np.empty(1 + count, np.uint32))[1:]
            self._program.zero(self.results, 1 + count)
            if self._layout.planes > 1:
                plane, column = np.divmod(words & 0xFFFF, self._layout.columns)
                words = np.where(words >> 16, words >> 16 << 16 | column * self._layout.planes + plane, words)
        self._listener(LimitResults(self._first, count, words))
