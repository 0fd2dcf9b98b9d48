"""The host's side of kernels/convert.cl: a chain of passes, whose samples stay on the device."""

import itertools
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl

from ..core.batcher import Run
from ..core.conversion import Conversion
from ..core.samples import SAMPLE_TYPES
from .clipping import ClipCounter
from .layout import Layout, Loaded
from .program import Program, named_errors

_MAX_LOAD = 2**22  # samples
_GATHERED = 2**20  # outputs of the first pass, before the others run; on a GPU launches cost more than they do
_HALVINGS = 3  # per pass
_LAST_TAPS = 128

Loader = Callable[[Run, int, int, Callable[[Loaded, Run], None], int], None]  # the pipeline's
Consumer = Callable[[Loaded, int, int, int], None]  # the samples, the first window's place and number, and how many


class _Fifo:
    """Samples that wait on the device until they fill a window. Windows start `hop` apart."""

    def __init__(self, program: Program, window: int, hop: int, max_added: int) -> None:
        """`max_added` is from one `take` to the next."""
        self.window, self.hop, self._program = window, hop, program
        self._limit = 2 * window + max_added // 4  # past it, what is moved to the front cannot overlap itself
        self.buffer = program.empty(2 * (self._limit + max_added + 1))
        self.restart(0)

    def restart(self, window: int) -> None:
        self.next_window, self._start, self._end, self.added = window, 0, 0, 0

    def add(self, count: int) -> int:
        """Returns where they are to be written."""
        if self._end > self._limit and not self.added:
            if held := self._end - self._start:
                place = dict(src_offset=8 * self._start, byte_count=8 * held)
                cl.enqueue_copy(self._program.queue, self.buffer, self.buffer, **place)
            self._start, self._end = 0, held
        self._end, self.added = self._end + count, self.added + count
        return self._end - count

    def take(self) -> tuple[int, int, int]:
        """The place and the number of the first full window, and how many there are."""
        start, first = self._start, self.next_window
        count = max(0, (self._end - start - self.window) // self.hop + 1)
        self._start, self.next_window, self.added = start + count * self.hop, first + count, 0
        return start, first, count


class _Pass:
    def __init__(self, program: Program, layout: Layout, filters: list[np.ndarray], step: int, clipped: Any) -> None:
        self.hop = 2 ** len(filters)
        self.window = 1 + sum(len(taps) - 1 << index for index, taps in enumerate(filters))
        self._layout, self._step = layout, step
        self._lengths = [*map(len, filters), 0, 0][:_HALVINGS]
        phases = np.arange(layout.convert_span, dtype=np.uint64) * np.uint64(step)  # which wraps at a whole turn
        turns = np.exp(2j * np.pi * 2.0**-64 * phases).astype(np.complex64)
        taps = np.array([np.pad(each, (0, _LAST_TAPS - len(each))) for each in filters], np.float32)
        self._kernel = program.kernel("convert", program.constant(turns), program.constant(taps), clipped)

    def launch(self, loaded: Loaded, position: int, outputs: int, sample_type: int, target: _Fifo) -> None:
        """`position` is the first input's number, for the oscillator."""
        oscillator, places = (position * self._step % 2**64, self._step), (loaded.head_length, loaded.body_offset)
        packed = struct.pack("2Q8I", *oscillator, outputs, sample_type, *places, target.add(outputs), *self._lengths)
        tiles = -(-outputs * self.hop // self._layout.convert_tile)
        group, buffers = self._layout.group if self._layout.lanes == 1 else 1, (loaded.head, loaded.body, target.buffer)
        loaded.last_read = self._kernel.launch((tiles * group,), (group,), packed, *buffers, after=loaded.arrival)


class DownConverter:
    """A `core.batcher.Converter`. It hands its outputs to `consume`, as windows that start `hop` apart."""

    @named_errors()
    def __init__(
        self,
        program: Program,
        layout: Layout,
        clipping: ClipCounter,
        load: Loader,
        conversion: Conversion,
        position: int,
        window: int,
        hop: int,
        consume: Consumer,
    ) -> None:
        """`position` is the first input's in the stream."""
        filters = conversion.filters
        self._passes = [
            _Pass(program, layout, filters[first : first + _HALVINGS], 0 if first else conversion.step, clipping.buffer)
            for first in range(0, len(filters), _HALVINGS)
        ]
        self.first_window, self.first_hop = self._passes[0].window, self._passes[0].hop
        self.window, self.hop = conversion.inputs_for(window), hop * conversion.decimation
        self._load, self._position, self._consume, self._clipping = load, position, consume, clipping
        self._gathered = min(_GATHERED, _MAX_LOAD) * (layout.lanes == 1)
        self._fifos, added = [], _MAX_LOAD + self._gathered * self.first_hop
        windows = [*((each.window, each.hop) for each in self._passes[1:]), (window, hop)]
        for each, (size, step) in zip(self._passes, windows, strict=True):
            added = added // each.hop + 1
            self._fifos.append(_Fifo(program, size, step, added))

    @property
    def next_window(self) -> int:
        return self._fifos[-1].next_window

    def restart(self, window: int) -> None:
        for fifo in reversed(self._fifos):
            fifo.restart(window)
            window *= fifo.hop

    def convert(self, run: Run) -> None:
        self._run_end = run.first + run.spectra
        self._load(run, self.first_window, self.first_hop, self._convert_loaded, _MAX_LOAD)

    def _convert_loaded(self, loaded: Loaded, run: Run) -> None:
        position, sample_type = self._position + run.first * self.first_hop, SAMPLE_TYPES.index(run.body.dtype)
        if sample_type:
            self._clipping.make_room(run.spectra * self.first_hop)
        self._passes[0].launch(loaded, position, run.spectra, sample_type, self._fifos[0])
        if self._fifos[0].added < self._gathered and run.first + run.spectra < self._run_end:
            return
        for each, (source, target) in zip(self._passes[1:], itertools.pairwise(self._fifos), strict=True):
            start, _, count = source.take()
            if not count:
                return
            each.launch(Loaded(source.buffer, source.buffer, body_offset=8 * start), 0, count, 0, target)
        start, first, count = (last := self._fifos[-1]).take()
        if count:
            self._consume(Loaded(last.buffer, last.buffer), start, first, count)
