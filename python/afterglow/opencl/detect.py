"""The host's side of kernels/detect.cl: one interval of spectra on the device, its means, and the search in it.

An interval's buffer holds lines: its spectra, their means by 16 and by 256, and last the means of its blocks.
The first three are its levels. A search tests rows of four lines, and leaves a word for each row and tile.
"""

import itertools
import struct

import numpy as np
import pyopencl as cl

from ..core.interval import BLOCKS, TILE, BoxLimits
from .box_sums import BoxSums
from .layout import Layout, round_up
from .program import Program, named_errors

_LINES_PER_MEAN = 16  # from one level to the next
_LINES_PER_ROW = 4
_SEARCH_TILES = 16  # that a work-item of `detect` owns: the widest cell
_MAX_MEANS_GROUP = 16  # work-items; a line is one tile longer than its bins, so a whole group more is launched


class DeviceInterval:
    """A `core.interval.Interval`, which describes what the detector may ask of it.

    It is used over and over: a shape fills `buffer`, and `start` and `wait` make it ready.
    """

    blocks: np.ndarray
    shares: np.ndarray

    def __init__(self, program: Program, beside: Program, box_sums: BoxSums, layout: Layout, length: int) -> None:
        """`beside` has a second queue, so that the detector's questions need not wait for the next spectra."""
        self._program = program
        self._beside = beside
        self._box_sums = box_sums
        self._layout = layout
        self._line_floats = layout.bins + TILE  # the last tile is 1 for a valid spectrum
        self._tiles = layout.bins // TILE
        self.length = length
        self.filled = 0
        self.numbers = np.empty(0, np.int64)
        self.is_quiet = False
        self.quiet_parameters: np.ndarray | None = None  # of the latest search, if that found nothing

        self.buffer = program.empty((sum(self.levels) + BLOCKS) * self._line_floats)
        self._parameters = program.empty(layout.bins + length)  # more than the rows and the thresholds take
        self._words = program.empty(1 + self._rows * self._tiles)  # the first says whether any other is not 0
        self._integrate = program.kernel("integrate", self.buffer)
        searched = self.buffer, self._parameters, self._words
        self._detect = {each: each.kernel("detect", *searched) for each in (program, beside)}
        self._detect_and_integrate = program.kernel("detect_and_integrate", *searched)

        self._written_parameters: np.ndarray | None = None  # what `_parameters` holds
        self._has_candidates = np.ones(1, np.uint32)  # the first word, on the host; 1 if there was no search
        self._copies: list[cl.Event] = []  # under way

    @property
    def levels(self) -> list[int]:
        lines = self.length, self.length // _LINES_PER_MEAN, self.length // _LINES_PER_MEAN**2
        return [count for count in lines if count >= _LINES_PER_ROW]

    @property
    def _rows(self) -> int:
        return sum(self.levels) // _LINES_PER_ROW

    def start(self, length: int, filled: int, parameters: np.ndarray | None) -> None:
        """Queues the means, once `filled` of `length` spectra have been queued.

        With `parameters`, it also repeats the search that had them. In a quiet band that spares a new one.
        """
        self.length = length
        self.filled = filled
        self.quiet_parameters = parameters
        self._has_candidates = np.ones(1, np.uint32)
        self._zero_unfilled()
        if parameters is None:
            self._queue_means(from_level=0)
        else:
            self._queue_means_and_search(parameters)
        self._start_reading_blocks()
        self._program.queue.flush()

    def wait(self) -> None:
        """Waits for what `start` has queued."""
        while self._copies:
            self._copies.pop().wait()
        self.is_quiet = not self._has_candidates[0]
        if not self.is_quiet:
            self.quiet_parameters = None

    @named_errors()
    def candidates(self, floor: np.ndarray, gains: np.ndarray, thresholds: np.ndarray) -> np.ndarray | None:
        beside = self._beside
        parameters = np.concatenate([1 / floor, 1 / gains, thresholds.ravel()], dtype=np.float32)
        self._prepare_search(beside, parameters)
        self._queue_search(beside, first_row=0)
        has_candidates = beside.read(self._words, np.empty(1, np.uint32))[0]
        if not has_candidates:
            self.quiet_parameters = parameters
            return None
        self.quiet_parameters = None
        words = beside.read(self._words, np.empty(1 + self._rows * self._tiles, np.uint32))
        return words[1:].reshape(-1, self._tiles)

    def sums_across(self, boxes: BoxLimits) -> np.ndarray:
        return self._box_sums.across(self.buffer, boxes)

    def sums_along(self, boxes: BoxLimits, weights: np.ndarray) -> np.ndarray:
        return self._box_sums.along(self.buffer, boxes, weights)

    def _zero_unfilled(self) -> None:
        if self.filled < self.length:
            line_bytes = 4 * self._line_floats
            size = (self.length - self.filled) * line_bytes
            cl.enqueue_fill_buffer(self._program.queue, self.buffer, np.uint32(0), self.filled * line_bytes, size)

    def _queue_means_and_search(self, parameters: np.ndarray) -> None:
        program = self._program
        self._prepare_search(program, parameters)
        if self._layout.is_cpu_shape:
            # One kernel searches the spectra and takes their means, so that a CPU fetches them only once.
            self._detect_and_integrate.launch((self.length // _LINES_PER_MEAN,), (1,), self._packed_rows(0))
            self._queue_means(from_level=1)
            self._queue_search(program, first_row=self.length // _LINES_PER_ROW)
        else:
            self._queue_means(from_level=0)
            self._queue_search(program, first_row=0)
        self._copies.append(cl.enqueue_copy(program.queue, self._has_candidates, self._words, is_blocking=False))

    def _queue_means(self, from_level: int) -> None:
        """Queues the means of the levels after `from_level`, and then those of the blocks."""
        levels = self.levels
        *starts, blocks_start = itertools.accumulate(levels, initial=0)  # lines
        for level in range(from_level, len(levels) - 1):
            self._queue_mean(starts[level], levels[level], starts[level + 1], levels[level + 1])
        coarsest = max(level for level, lines in enumerate(levels) if lines >= BLOCKS)
        self._queue_mean(starts[coarsest], levels[coarsest], blocks_start, BLOCKS)

    def _queue_mean(self, source: int, source_lines: int, target: int, target_lines: int) -> None:
        """Averages the lines from `source` on into fewer, from `target` on."""
        group = min(self._layout.group, self._tiles, _MAX_MEANS_GROUP)
        self._integrate.launch(
            (self._tiles + group, target_lines),
            (group, 1),
            struct.pack("I", source),
            struct.pack("I", target),
            struct.pack("I", source_lines // target_lines),
        )

    def _start_reading_blocks(self) -> None:
        lines = np.empty((BLOCKS, self._line_floats), np.float32)
        offset = sum(self.levels) * 4 * self._line_floats  # bytes
        copy = cl.enqueue_copy(self._program.queue, lines, self.buffer, src_offset=offset, is_blocking=False)
        self._copies.append(copy)
        self.blocks = lines[:, : self._layout.bins]
        self.shares = lines[:, self._layout.bins]

    def _prepare_search(self, program: Program, parameters: np.ndarray) -> None:
        if parameters is not self._written_parameters:
            self._written_parameters = parameters
            self._copies.append(cl.enqueue_copy(program.queue, self._parameters, parameters, is_blocking=False))
        program.zero(self._words, 1)

    def _queue_search(self, program: Program, first_row: int) -> None:
        group = self._layout.group
        items = (self._rows - first_row) * max(1, self._tiles // _SEARCH_TILES)
        self._detect[program].launch((round_up(items, group),), (group,), self._packed_rows(first_row))

    def _packed_rows(self, first: int) -> bytes:
        """The kernels' argument `rows`: the first to test, where the second and third levels begin, and the end."""
        rows = [lines // _LINES_PER_ROW for lines in self.levels]
        return struct.pack("4I", first, rows[0], rows[0] + rows[1], sum(rows))
