"""The host's side of kernels/convert.cl: the down-converter, whose samples stay on the device.

Its filters each halve the rate. One launch runs a cascade of up to three of them, and each cascade's outputs wait
in a FIFO until they fill a window of the next cascade, or a spectrum.
"""

import itertools
import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from ..core.batcher import Run
from ..core.compensation import NO_COMPENSATION, Compensation
from ..core.conversion import Conversion
from ..core.rounding import divide_up
from .clipping import ClipCounter
from .layout import FLOATS, Layout, Loaded, packed_compensation, sample_type_of
from .loader import Loader
from .program import Program, named_errors

_MAX_LOAD = 2**22  # samples
_GPU_GATHERED = 2**20  # outputs of the first cascade before the others run, whose launches cost more than their work
_FILTERS_PER_CASCADE = 3
_MAX_TAPS = 128  # of a filter; the kernel's LAST_TAPS
_SAMPLE_BYTES = 8  # of a complex64


class Windows(NamedTuple):
    """Full windows of complex64 samples on the device, which start a hop apart."""

    buffer: cl.Buffer
    start: int  # the place of the first window's first sample in the buffer
    first: int  # the first window's number in the stream
    length: int  # windows

    @property
    def start_byte(self) -> int:
        return _SAMPLE_BYTES * self.start


class _Fifo:
    """Samples that wait on the device until they fill a window. Windows start `hop` apart."""

    def __init__(self, program: Program, window: int, hop: int, max_added: int) -> None:
        """`max_added` is the most samples that are added from one `take` to the next."""
        self.hop = hop
        self._window = window
        self._program = program
        # Once the samples end past this place they are moved to the front, and the copy cannot overlap itself.
        self._move_after = 2 * window + max_added // 4
        self.buffer = program.empty(2 * (self._move_after + max_added + 1))  # the kernel writes samples in pairs
        self.restart(0)

    def restart(self, window: int) -> None:
        """Forgets the samples. The next one to be added begins the window of that number."""
        self.next_window = window
        self.added = 0  # samples since the last `take`
        self._start = 0  # the place of the next window's first sample
        self._end = 0

    def add(self, count: int) -> int:
        """Makes room for that many samples, and returns the place where they are to be written."""
        if self._end > self._move_after and not self.added:
            self._move_to_front()
        place = self._end
        self._end += count
        self.added += count
        return place

    def take(self) -> Windows:
        """Takes out every full window. Their samples stay in the buffer until the next `add`."""
        count = max(0, (self._end - self._start - self._window) // self.hop + 1)
        windows = Windows(self.buffer, self._start, self.next_window, count)
        self._start += count * self.hop
        self.next_window += count
        self.added = 0
        return windows

    def _move_to_front(self) -> None:
        held = self._end - self._start
        if held:
            cl.enqueue_copy(
                self._program.queue,
                self.buffer,
                self.buffer,
                src_offset=_SAMPLE_BYTES * self._start,
                byte_count=_SAMPLE_BYTES * held,
            )
        self._start = 0
        self._end = held


class _Cascade:
    """An oscillator and up to three filters, which one launch runs. Each output is made of a window of inputs."""

    def __init__(
        self, program: Program, layout: Layout, filters: list[np.ndarray], step: int, clipped: cl.Buffer
    ) -> None:
        """`step` is the oscillator's, in 2^-64 turns per input. `clipped` counts the inputs at full scale."""
        self.hop = 2 ** len(filters)  # inputs
        self.window = 1 + sum((len(taps) - 1) * 2**index for index, taps in enumerate(filters))
        self._layout = layout
        self._step = step
        absent_filters = [0] * (_FILTERS_PER_CASCADE - len(filters))
        self._lengths = [len(taps) for taps in filters] + absent_filters
        phases = np.arange(layout.convert_span, dtype=np.uint64) * np.uint64(step)  # they wrap at a whole turn
        turns = np.exp(2j * np.pi * 2.0**-64 * phases).astype(np.complex64)
        padded = np.array([np.pad(taps, (0, _MAX_TAPS - len(taps))) for taps in filters], np.float32)
        self._kernel = program.kernel("convert", program.constant(turns), program.constant(padded), clipped)

    def launch(
        self,
        loaded: Loaded,
        outputs: int,
        target: _Fifo,
        position: int = 0,
        sample_type: int = FLOATS,
        compensation: Compensation = NO_COMPENSATION,
    ) -> None:
        """Queues so many outputs for `target`. `position` is the first input's number, for the oscillator."""
        layout = self._layout
        phase = position * self._step % 2**64
        place = target.add(outputs)
        packed = struct.pack(
            "2Q8I",
            phase,
            self._step,
            outputs,
            sample_type,
            loaded.head_length,
            loaded.body_offset,
            place,
            *self._lengths,
        )
        packed += packed_compensation(compensation)
        tiles = divide_up(outputs * self.hop, layout.convert_tile)
        group = 1 if layout.is_cpu_shape else layout.group
        loaded.last_read = self._kernel.launch(
            (tiles * group,), (group,), packed, loaded.head, loaded.body, target.buffer, after=loaded.arrival
        )


class DownConverter:
    """The `Converter` of core/batcher.py, on a device."""

    @named_errors()
    def __init__(
        self,
        program: Program,
        layout: Layout,
        clipping: ClipCounter,
        loader: Loader,
        *,
        conversion: Conversion,
        position: int,
        window: int,
        hop: int,
        consume: Callable[[Windows], None],
    ) -> None:
        """`position` is the first input's in the stream. `consume` gets windows of `window` outputs, `hop` apart."""
        self._clipping = clipping
        self._loader = loader
        self._position = position
        self._consume = consume
        self._min_gathered = 0 if layout.is_cpu_shape else min(_GPU_GATHERED, _MAX_LOAD)

        self._cascades: list[_Cascade] = []
        filters = conversion.filters
        for first in range(0, len(filters), _FILTERS_PER_CASCADE):
            step = conversion.step if first == 0 else 0  # only the first cascade shifts
            own_filters = filters[first : first + _FILTERS_PER_CASCADE]
            self._cascades.append(_Cascade(program, layout, own_filters, step, clipping.buffer))

        self.first_window = self._cascades[0].window
        self.first_hop = self._cascades[0].hop
        self.window = conversion.inputs_for(window)
        self.hop = hop * conversion.decimation

        # Each cascade fills a FIFO, whose windows are those of the next cascade, or at the end the consumer's.
        self._fifos: list[_Fifo] = []
        max_added = _MAX_LOAD + self._min_gathered * self.first_hop
        for cascade, following in itertools.zip_longest(self._cascades, self._cascades[1:]):
            max_added = max_added // cascade.hop + 1
            if following:
                self._fifos.append(_Fifo(program, following.window, following.hop, max_added))
            else:
                self._fifos.append(_Fifo(program, window, hop, max_added))

    @property
    def next_window(self) -> int:
        return self._fifos[-1].next_window

    def restart(self, window: int) -> None:
        for fifo in reversed(self._fifos):
            fifo.restart(window)
            window *= fifo.hop  # its first sample is the output of that window of the FIFO before

    def convert(self, run: Run) -> None:
        run_end = run.first + run.spectra

        def launch(loaded: Loaded, subrun: Run) -> None:
            self._launch_first_cascade(loaded, subrun)
            is_last_load = subrun.first + subrun.spectra == run_end
            if is_last_load or self._fifos[0].added >= self._min_gathered:
                self._drain()

        self._loader.load(run, self.first_window, self.first_hop, launch, _MAX_LOAD)

    def _launch_first_cascade(self, loaded: Loaded, run: Run) -> None:
        sample_type = sample_type_of(run)
        if sample_type != FLOATS:
            self._clipping.make_room(run.spectra * self.first_hop)
        position = self._position + run.first * self.first_hop
        self._cascades[0].launch(loaded, run.spectra, self._fifos[0], position, sample_type, run.compensation)

    def _drain(self) -> None:
        """Takes the first cascade's outputs through the others and to the consumer, as far as they fill windows."""
        for cascade, (source, target) in zip(self._cascades[1:], itertools.pairwise(self._fifos), strict=True):
            windows = source.take()
            if not windows.length:
                return
            loaded = Loaded(windows.buffer, windows.buffer, body_offset=windows.start_byte)
            cascade.launch(loaded, windows.length, target)
        windows = self._fifos[-1].take()
        if windows.length:
            self._consume(windows)
