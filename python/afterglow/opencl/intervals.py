"""The host's side of kernels/detect.cl: spectra stay on the device for two intervals, and are tested there."""

import itertools
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl

from ..core.interval import BLOCKS, MIN_LINES, TILE, Interval
from .layout import Layout
from .program import Program, named_errors


@dataclass
class _Search:
    """The last one, which an interval repeats as soon as it is complete. In a quiet band that saves a wait."""

    parameters: Any
    quiet_length: int = 0  # of its interval, if it found nothing


class DeviceInterval:
    """Its methods are described at `core.interval.Interval`."""

    def __init__(self, program: Program, layout: Layout, length: int, search: _Search) -> None:
        self._search, self.is_quiet = search, False
        self._program, self._bins, self._pitch, self._group = program, layout.bins, layout.bins + TILE, layout.group
        self.length, self.filled, self.numbers = length, 0, np.empty(0, np.int64)
        self.buffer = program.empty((sum(self.levels) + BLOCKS) * self._pitch)
        self._integrate, self._detect = program.kernel("integrate", self.buffer), program.kernel("detect")
        self._detect_and_integrate = program.kernel("detect_and_integrate")
        rows, self._tiles = sum(self.levels) // 4, layout.bins // TILE
        self._words = program.empty(1 + rows * self._tiles)
        self._shares_memory, self._mapped = layout.lanes > 1, None

    @property
    def levels(self) -> list[int]:
        return [count for count in (self.length, self.length // 16, self.length // 256) if count >= 4]

    @named_errors()
    def complete(self, length: int, filled: int) -> None:
        self.length, self.filled, program, size = length, filled, self._program, 4 * self._pitch
        if filled < length:
            cl.enqueue_fill_buffer(program.queue, self.buffer, np.uint32(0), filled * size, (length - filled) * size)
        levels, repeats = self.levels, self._search.quiet_length == length
        starts, coarsest = [0, *itertools.accumulate(levels)], sum(count >= BLOCKS for count in levels) - 1
        steps = [*zip((0, 1), (1, 2), levels[1:], strict=False), (coarsest, -1, BLOCKS)]
        if repeats:
            program.zero(self._words, 1)
        if is_fused := repeats and self._shares_memory:
            self._detect_and_integrate.launch((length // 16,), (1,), *self._search_arguments(0))
        group = min(self._group, self._tiles, 16)
        for source, target, count in steps[is_fused:]:
            numbers = (struct.pack("I", n) for n in (starts[source], starts[target], levels[source] // count))
            self._integrate.launch((self._tiles + group, count), (group, 1), *numbers)
        means = program.start_read(self.buffer, np.empty((BLOCKS, self._pitch), np.float32), starts[-1] * size)
        self.blocks, self.shares = means[:, : self._bins], means[:, self._bins]
        found = self._start_search(length // 4 * is_fused) if repeats else None
        program.wait()
        self.is_quiet = found is not None and not found[0]

    def _search_arguments(self, first_row: int) -> tuple[Any, ...]:
        levels = self.levels
        rows = struct.pack("4I", first_row, levels[0] // 4, sum(levels[:2]) // 4, sum(levels) // 4)
        return rows, self.buffer, self._search.parameters, self._words

    def _start_search(self, first_row: int) -> np.ndarray:
        """After the next wait, the array says whether there are candidates."""
        items = (sum(self.levels) // 4 - first_row) * max(1, self._tiles // 16)
        self._detect.launch(
            (-(-items // self._group) * self._group,), (self._group,), *self._search_arguments(first_row)
        )
        return self._program.start_read(self._words, np.empty(1, np.uint32))

    @named_errors()
    def candidates(self, floor: np.ndarray, gains: np.ndarray, thresholds: np.ndarray) -> np.ndarray | None:
        program, rows = self._program, sum(self.levels) // 4
        parameters = np.concatenate([1 / floor, 1 / gains, thresholds.ravel()], dtype=np.float32)
        program.write(self._search.parameters, parameters)
        program.zero(self._words, 1)
        found = self._start_search(0)
        program.wait()
        self._search.quiet_length = 0 if found[0] else self.length
        if not found[0]:
            return None
        return program.read(self._words, np.empty(1 + rows * self._tiles, np.uint32))[1:].reshape(rows, -1)

    def spectra(self, first: int, end: int, low: int, high: int) -> np.ndarray:
        if self._mapped is not None:
            return self._mapped[first:end, low:high]
        with named_errors():
            queue, shape = self._program.queue, (self.length, self._pitch)
            if self._shares_memory:
                self._mapped = cl.enqueue_map_buffer(queue, self.buffer, cl.map_flags.READ, 0, shape, np.float32)[0]
                return self.spectra(first, end, low, high)
            power = np.empty((end - first, high - low), np.float32)
            places = dict(buffer_origin=(4 * low, first), host_origin=(0, 0), region=(power[0].nbytes, end - first))
            cl.enqueue_copy(queue, power, self.buffer, **places, buffer_pitches=(4 * self._pitch,))
            return power

    def release(self) -> None:
        """Before it is filled again."""
        mapped: Any = self._mapped
        if mapped is not None:
            self._mapped = None
            mapped.base.release(self._program.queue)


class Intervals:
    """Fills two intervals in turn with every `stride`th spectrum. Nothing is left between those around a gap."""

    def __init__(
        self, program: Program, layout: Layout, length: int, stride: int, listener: Callable[[Interval], None]
    ) -> None:
        """`listener` gets each interval once it is full. That and the one before are valid until it returns."""
        with named_errors():
            search = _Search(program.empty(layout.bins + length))  # more than the rows and thresholds take
            self._pair = [DeviceInterval(program, layout, length, search) for _ in range(2)]
        self.length, self.stride, self.listener = length, stride, listener
        self._count = 0  # spectra towards this interval
        self._is_first = True

    @property
    def buffer(self) -> Any:
        return self._pair[0].buffer

    @property
    def room(self) -> int:
        return self.length * self.stride - self._count

    def place(self, first: int, spectra: int) -> tuple[int, int]:
        """The next batch's `first_kept` and `kept_stride`."""
        interval = self._pair[0]
        if not self._count:
            interval.release()
            interval.numbers = np.empty(self.length, np.int64)
        lines = np.arange(-(-self._count // self.stride), -(-(self._count + spectra) // self.stride))
        interval.numbers[lines] = first - self._count + lines * self.stride
        self._count += spectra
        return self._count - spectra, self.stride

    def deliver(self, is_last: bool = False) -> None:
        """Only the last need not be full. If it is the first too, it is made no longer than it has to be."""
        filled = -(-self._count // self.stride)
        length = max(MIN_LINES, 1 << (filled - 1).bit_length()) if self._is_first else self.length
        self._count, self._is_first = 0, is_last
        if filled:
            self._pair.reverse()
            self._pair[1].complete(length, filled)
            self.listener(self._pair[1])
