"""Gathers a stream's spectra into intervals on the device, and hands each to the detector."""

from collections import deque
from collections.abc import Callable

import numpy as np
import pyopencl as cl

from ..core.interval import MIN_LINES, Interval
from ..core.rounding import divide_up
from .box_sums import BoxSums
from .detect import DeviceInterval
from .layout import Layout
from .program import Program, named_errors

_INTERVALS = 3  # the device fills one, while the detector works on the two before


class Intervals:
    """Fills intervals of `length` lines with every `stride`th spectrum. A gap in the stream leaves none in them."""

    def __init__(
        self, program: Program, layout: Layout, length: int, stride: int, listener: Callable[[Interval], None]
    ) -> None:
        """`listener` gets each interval once it is full. That and the one before are valid until it returns."""
        self.length = length
        self.stride = stride
        self.listener = listener
        with named_errors():
            beside = program.with_new_queue()
            box_sums = BoxSums(beside, layout.group)
            # The one that is being filled comes first.
            self._ring = deque(DeviceInterval(program, beside, box_sums, layout, length) for _ in range(_INTERVALS))
        self._offered = 0  # spectra towards the interval that is being filled, kept or not
        self._is_first = True  # whether that interval is the stream's first
        self._undelivered: DeviceInterval | None = None  # which is full

    @property
    def buffer(self) -> cl.Buffer:
        """Where the next batch's spectra go."""
        return self._ring[0].buffer

    @property
    def room(self) -> int:
        """The most spectra that the next batch may have."""
        return self.length * self.stride - self._offered

    @property
    def _filled(self) -> int:
        """The lines so far of the interval that is being filled."""
        return divide_up(self._offered, self.stride)

    def place(self, first: int, spectra: int) -> tuple[int, int]:
        """Notes the next batch, and returns its `first_kept` and `kept_stride`."""
        interval = self._ring[0]
        offered_before = self._offered
        if not offered_before:
            interval.numbers = np.empty(self.length, np.int64)
        first_line = self._filled
        self._offered += spectra
        lines = np.arange(first_line, self._filled)
        interval.numbers[lines] = first - offered_before + lines * self.stride
        return offered_before, self.stride

    def advance(self) -> None:
        """Call after each batch is queued. The device works on that while the listener has the interval before."""
        started = None if self.room else self._start(self.length)
        self.deliver()
        self._undelivered = started

    def deliver(self) -> None:
        """Hands the listener the interval that is full, if there is one."""
        interval = self._undelivered
        self._undelivered = None
        if interval:
            with named_errors():
                interval.wait()
            self.listener(interval)

    def finish(self) -> None:
        """Delivers the last interval too, which need not be full."""
        self.deliver()
        if self._filled:
            length = self.length
            if self._is_first:  # the stream's only one is no longer than it has to be: a power of two
                length = max(MIN_LINES, 1 << (self._filled - 1).bit_length())
            self._undelivered = self._start(length)
            self.deliver()
        self._is_first = True

    @named_errors()
    def _start(self, length: int) -> DeviceInterval:
        """Ends the filling of an interval, queues its means, and goes on to the next.

        The interval repeats its own last search, which is the latest one that the detector is sure to be done with.
        """
        interval = self._ring[0]
        can_repeat = interval.length == length and not self._is_first
        interval.start(length, self._filled, interval.quiet_parameters if can_repeat else None)
        self._ring.rotate(-1)
        self._offered = 0
        self._is_first = False
        return interval
