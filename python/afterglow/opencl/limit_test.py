"""The host's side of kernels/limit_test.cl: a limit per bin goes in, and a result per spectrum comes out."""

import struct

import numpy as np
import pyopencl as cl

from ..core.limits import LimitResults, LimitTest, MaxHold
from .layout import Batch, Layout
from .program import Program, named_errors

_BATCHES = 16  # between two reads of the results, each of which waits for the device
_MAX_RESULTS = 2**20  # which bounds their memory


class DeviceLimitTest(LimitTest):
    """The limit test of spectra that stay on the device.

    The listener gets the result for every spectrum before the pipeline's `analyse` returns.
    """

    def __init__(self, program: Program, layout: Layout, partials: cl.Buffer) -> None:
        self._program = program
        self._layout = layout
        self._capacity = min(_MAX_RESULTS, _BATCHES * layout.max_spectra)
        self.codes = program.empty(layout.bins)  # each bin's limit
        self.results = program.zeros(1 + self._capacity)  # the first word says whether any other is not 0
        self._highest = program.empty(layout.bins)  # the max hold
        self._hold = program.kernel("hold_highest", partials, self._highest)
        self._undelivered = 0  # results
        self._first_undelivered = 0  # the number of their first spectrum
        self._held_spectra = 0  # in the max hold
        super().__init__()

    @named_errors()
    def load_limits(self) -> None:
        if self.limits:
            codes = self.limits.armed_codes(slice(None))
            self._program.write(self.codes, self._layout.in_line_order(codes))

    def place(self, first: int, spectra: int) -> tuple[int, int]:
        """Makes room for the next batch, and returns its `first_result` and `ceiling`. Both are 0 with no test."""
        if not (self.limits and self.listener):
            return 0, 0
        if self._undelivered + spectra > self._capacity:
            self.deliver()
        first_result = 1 + self._undelivered
        self._first_undelivered = first - self._undelivered
        self._undelivered += spectra
        return first_result, self.limits.ceiling

    def hold(self, batch: Batch) -> None:
        """Adds the batch that has just been launched to the max hold, if one is needed."""
        if self.needs_max_hold:
            vectors = self._layout.bins // self._layout.lanes
            continues = self._held_spectra > 0
            self._hold.launch((vectors, 1), self._layout.column_group, struct.pack("2I", batch.chunks, continues))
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
        count = self._undelivered
        self._undelivered = 0
        if count and self.listener:
            self.listener(LimitResults(self._first_undelivered, count, self._take_words(count)))

    def _take_words(self, count: int) -> np.ndarray | None:
        """Reads that many results, and zeroes them on the device. None if all are 0, which is quick to tell."""
        has_any = self._program.read(self.results, np.empty(1, np.uint32))[0]
        if not has_any:
            return None
        words = self._program.read(self.results, np.empty(1 + count, np.uint32))[1:]
        self._program.zero(self.results, 1 + count)
        if self._layout.planes == 1:
            return words
        # The low half of a violation's word is a place in a line, and the listener needs a bin.
        excess = words >> 16
        plane, column = np.divmod(words & 0xFFFF, self._layout.columns)
        bins = column * self._layout.planes + plane
        return np.where(excess > 0, (excess << 16) | bins, words)
