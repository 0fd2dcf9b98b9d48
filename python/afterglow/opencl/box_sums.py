"""The host's side of the kernels in kernels/detect.cl that add up many boxes of an interval's spectra at once."""

import struct

import numpy as np
import pyopencl as cl

from ..core.interval import TILE, BoxLimits
from .layout import round_up
from .program import Kernel, Program, named_errors

_FIRST_WORDS = 2**14  # of each buffer; they grow as they must


class BoxSums:
    """Serves the intervals of one stream. `core.interval.Interval` says what the sums are."""

    def __init__(self, program: Program, group: int) -> None:
        self._program = program
        self._group = group
        self._across = program.kernel("sum_across")
        self._along = program.kernel("sum_along")
        self._boxes = program.empty(_FIRST_WORDS)
        self._sums = program.empty(_FIRST_WORDS)

    def across(self, lines: cl.Buffer, boxes: BoxLimits) -> np.ndarray:
        items = boxes.stop - boxes.start
        return self._run(self._across, lines, boxes, items, np.empty(0, np.float32), 1)

    def along(self, lines: cl.Buffer, boxes: BoxLimits, weights: np.ndarray) -> np.ndarray:
        widths = boxes.high - boxes.low
        items = (widths + TILE - 1) // TILE
        sums = self._run(self._along, lines, boxes, items, weights.astype(np.float32), TILE)
        padding = TILE * items - widths
        return np.asarray(sums[np.arange(widths.sum()) + (padding.cumsum() - padding).repeat(widths)])

    @named_errors()
    def _run(
        self, kernel: Kernel, lines: cl.Buffer, boxes: BoxLimits, items: np.ndarray, weights: np.ndarray, per_item: int
    ) -> np.ndarray:
        """Each box takes so many work-items, and each of those gives `per_item` sums."""
        program = self._program
        lengths = boxes.stop - boxes.start
        table = np.array([*boxes, items.cumsum() - items, lengths.cumsum() - lengths], np.uint32).T
        words = np.concatenate([table.ravel(), weights.view(np.uint32)])
        count = int(items.sum())
        sums = np.empty(per_item * count, np.float32)
        if self._boxes.size < words.nbytes:
            self._boxes = program.empty(2 * len(words))
        if self._sums.size < sums.nbytes:
            self._sums = program.empty(2 * len(sums))
        written = cl.enqueue_copy(program.queue, self._boxes, words, is_blocking=False)
        arguments = struct.pack("I", len(table)), self._boxes, self._sums, lines
        kernel.launch((round_up(count, self._group),), (self._group,), *arguments)
        program.read(self._sums, sums)
        written.wait()
        return sums
