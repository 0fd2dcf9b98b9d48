"""The host's side of kernels/detect.cl: spectra stay on the device for three intervals, and are tested there."""

import itertools
import struct
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl

from ..core.interval import BLOCKS, MIN_LINES, TILE, Interval
from .layout import Layout
from .program import Program, named_errors


class DeviceInterval:
    """Its public methods but `start`, `wait` and `release` are described at `core.interval.Interval`."""

    def __init__(self, program: Program, beside: Program, layout: Layout, length: int) -> None:
        """What the host asks of it goes to the queue `beside`, and need not wait for the next interval's spectra."""
        self._program, self._beside, self._group = program, beside, layout.group
        self._bins, self._pitch, self._tiles = layout.bins, layout.bins + TILE, layout.bins // TILE
        self.length, self.filled, self.numbers, self.is_quiet = length, 0, np.empty(0, np.int64), False
        self.quiet_parameters: np.ndarray | None = None  # of its latest search, if that found nothing
        self.buffer = program.empty((sum(self.levels) + BLOCKS) * self._pitch)
        self._parameters = program.empty(layout.bins + length)  # more than the rows and the thresholds take
        self._words = program.empty(1 + sum(self.levels) // 4 * self._tiles)
        self._integrate = program.kernel("integrate", self.buffer)
        buffers = self.buffer, self._parameters, self._words
        self._detect = {each: each.kernel("detect", *buffers) for each in (program, beside)}
        self._detect_and_integrate = program.kernel("detect_and_integrate", *buffers)
        self._written: np.ndarray | None = None  # what `_parameters` holds
        self._copies: list[Any] = []  # under way
        self._shares_memory, self._mapped = layout.lanes > 1, None

    @property
    def levels(self) -> list[int]:
        return [count for count in (self.length, self.length // 16, self.length // 256) if count >= 4]

    def start(self, length: int, filled: int, parameters: np.ndarray | None) -> None:
        """Queues the means. It repeats a search with those `parameters`, which in a quiet band spares a new one."""
        self.length, self.filled, self.quiet_parameters = length, filled, parameters
        program, size, levels = self._program, 4 * self._pitch, self.levels
        if filled < length:
            cl.enqueue_fill_buffer(program.queue, self.buffer, np.uint32(0), filled * size, (length - filled) * size)
        starts, coarsest = [0, *itertools.accumulate(levels)], sum(count >= BLOCKS for count in levels) - 1
        steps = [*zip((0, 1), (1, 2), levels[1:], strict=False), (coarsest, -1, BLOCKS)]
        if parameters is not None:
            self._prepare_search(program, parameters)
        if is_fused := parameters is not None and self._shares_memory:
            self._detect_and_integrate.launch((length // 16,), (1,), self._rows(0))
        group = min(self._group, self._tiles, 16)
        for source, target, count in steps[is_fused:]:
            numbers = (struct.pack("I", n) for n in (starts[source], starts[target], levels[source] // count))
            self._integrate.launch((self._tiles + group, count), (group, 1), *numbers)
        self._found = np.ones(1, np.uint32)
        if parameters is not None:
            self._search(program, length // 4 * is_fused)
            self._copies.append(cl.enqueue_copy(program.queue, self._found, self._words, is_blocking=False))
        means = np.empty((BLOCKS, self._pitch), np.float32)
        place = dict(src_offset=starts[-1] * size, is_blocking=False)
        self._copies.append(cl.enqueue_copy(program.queue, means, self.buffer, **place))
        self.blocks, self.shares = means[:, : self._bins], means[:, self._bins]
        program.queue.flush()

    def wait(self) -> None:
        while self._copies:
            self._copies.pop().wait()
        self.is_quiet = not self._found[0]
        self.quiet_parameters = self.quiet_parameters if self.is_quiet else None

    @named_errors()
    def candidates(self, floor: np.ndarray, gains: np.ndarray, thresholds: np.ndarray) -> np.ndarray | None:
        beside, rows = self._beside, sum(self.levels) // 4
        parameters = np.concatenate([1 / floor, 1 / gains, thresholds.ravel()], dtype=np.float32)
        self._prepare_search(beside, parameters)
        self._search(beside, 0)
        if not beside.read(self._words, np.empty(1, np.uint32))[0]:
            self.quiet_parameters = parameters
            return None
        self.quiet_parameters = None
        return beside.read(self._words, np.empty(1 + rows * self._tiles, np.uint32))[1:].reshape(rows, -1)

    def spectra(self, first: int, end: int, low: int, high: int) -> np.ndarray:
        if self._mapped is not None:
            return self._mapped[first:end, low:high]
        with named_errors():
            queue, shape = self._beside.queue, (self.length, self._pitch)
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
            mapped.base.release(self._beside.queue).wait()

    def _prepare_search(self, program: Program, parameters: np.ndarray) -> None:
        if parameters is not self._written:
            self._written = parameters
            self._copies.append(cl.enqueue_copy(program.queue, self._parameters, parameters, is_blocking=False))
        program.zero(self._words, 1)

    def _rows(self, first: int) -> bytes:
        levels = self.levels
        return struct.pack("4I", first, levels[0] // 4, sum(levels[:2]) // 4, sum(levels) // 4)

    def _search(self, program: Program, first_row: int) -> None:
        items = (sum(self.levels) // 4 - first_row) * max(1, self._tiles // 16)
        self._detect[program].launch((-(-items // self._group) * self._group,), (self._group,), self._rows(first_row))


class Intervals:
    """Fills intervals with every `stride`th spectrum, one while the host works on the two before. Gaps are closed."""

    def __init__(
        self, program: Program, layout: Layout, length: int, stride: int, listener: Callable[[Interval], None]
    ) -> None:
        """`listener` gets each interval once it is full. That and the one before are valid until it returns."""
        with named_errors():
            beside = program.with_new_queue()
            self._ring = deque(DeviceInterval(program, beside, layout, length) for _ in range(3))  # the next first
        self.length, self.stride, self.listener = length, stride, listener
        self._count = 0  # spectra towards this interval
        self._is_first = True
        self._full: DeviceInterval | None = None  # that is yet to be delivered

    @property
    def buffer(self) -> Any:
        return self._ring[0].buffer

    @property
    def room(self) -> int:
        return self.length * self.stride - self._count

    def place(self, first: int, spectra: int) -> tuple[int, int]:
        """The next batch's `first_kept` and `kept_stride`."""
        interval = self._ring[0]
        if not self._count:
            interval.release()
            interval.numbers = np.empty(self.length, np.int64)
        lines = np.arange(-(-self._count // self.stride), -(-(self._count + spectra) // self.stride))
        interval.numbers[lines] = first - self._count + lines * self.stride
        self._count += spectra
        return self._count - spectra, self.stride

    def advance(self) -> None:
        """After each batch is queued. The device works on that while the listener has the interval before."""
        started = None if self.room else self._start(self.length)
        self.deliver()
        self._full = started

    def deliver(self) -> None:
        """The one that is full, if any."""
        interval, self._full = self._full, None
        if interval:
            with named_errors():
                interval.wait()
            self.listener(interval)

    def finish(self) -> None:
        """The last need not be full. If it is the first too, it is made no longer than it has to be."""
        self.deliver()
        if filled := -(-self._count // self.stride):
            self._full = self._start(max(MIN_LINES, 1 << (filled - 1).bit_length()) if self._is_first else self.length)
            self.deliver()
        self._is_first = True

    @named_errors()
    def _start(self, length: int) -> DeviceInterval:
        """It repeats the search of the interval that it replaces: the latest whose test is sure to be over."""
        interval, filled = self._ring[0], -(-self._count // self.stride)
        is_alike = interval.length == length and not self._is_first
        interval.start(length, filled, interval.quiet_parameters if is_alike else None)
        self._ring.rotate(-1)
        self._count, self._is_first = 0, False
        return interval
