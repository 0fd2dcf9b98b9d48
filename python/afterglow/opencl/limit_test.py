"""The host's side of kernels/limit_test.cl: a limit per bin goes in, and a result per spectrum comes out."""

import struct
from typing import Any

import numpy as np

from ..core.limits import LimitResults, LimitTest, MaxHold
from .layout import Batch, Layout
from .program import Program, named_errors

_BATCHES = 16  # between two reads of the results, each of which waits for the device
_MAX_RESULTS = 2**20


class DeviceLimitTest(LimitTest):
    """Its listener gets the result for every spectrum before the pipeline's `analyse` returns."""

    def __init__(self, program: Program, layout: Layout, partials: Any) -> None:
        self._program = program
        self._layout = layout
        self._capacity = min(_MAX_RESULTS, _BATCHES * layout.max_spectra)
        self.codes = program.empty(layout.bins)
        self.results = program.zeros(1 + self._capacity)
        self._highest = program.empty(layout.bins)
        self._hold = program.kernel("hold_highest", partials, self._highest)
        self._first = 0  # the spectrum of the first result that has not been delivered
        self._count = 0  # of those results
        self._held_spectra = 0
        super().__init__()

    @named_errors()
    def load_limits(self) -> None:
        if self.limits:
            codes = self.limits.armed_codes(slice(None))
            self._program.write(self.codes, codes.reshape(-1, self._layout.planes).T)

    def place(self, first: int, spectra: int) -> tuple[int, int]:
        """Makes room for the next batch, and returns its `first_result` and `ceiling`."""
        if not (self.limits and self.listener):
            return 0, 0
        if self._count + spectra > self._capacity:
            self.deliver()
        self._first = first - self._count
        self._count += spectra
        return 1 + first - self._first, self.limits.ceiling

    def hold(self, batch: Batch) -> None:
        """Adds the batch that has just been launched to the max hold, if one is needed."""
        if self.needs_max_hold:
            vectors = self._layout.bins // self._layout.lanes
            terms = struct.pack("2I", batch.chunks, self._held_spectra > 0)
            self._hold.launch((vectors, 1), self._layout.column_group, terms)
            self._held_spectra += batch.spectra

    @named_errors()
    def take_max_hold(self) -> MaxHold | None:
        spectra = self._held_spectra
        if not spectra:
            return None
        self._held_spectra = 0
        line = self._program.read(self._highest, np.empty((1, self._layout.bins), np.float32))
        return MaxHold(slice(0, self._layout.bins), self._layout.in_bin_order(line)[0], spectra)

    def deliver(self) -> None:
        count = self._count
        self._count = 0
        if not (count and self.listener):
            return
        words = None
        if self._program.read(self.results, np.empty(1, np.uint32))[0]:
            words = self._program.read(self.results, np.empty(1 + count, np.uint32))[1:]
            self._program.zero(self.results, 1 + count)
            if self._layout.planes > 1:
                plane, column = np.divmod(words & 0xFFFF, self._layout.columns)
                words = np.where(words >> 16, words >> 16 << 16 | column * self._layout.planes + plane, words)
        self.listener(LimitResults(self._first, count, words))
