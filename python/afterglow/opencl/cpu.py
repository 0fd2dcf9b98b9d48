"""The host's side of kernels/cpu.cl: one kernel with a work-item per core, which reads the samples in place."""

import struct
from collections.abc import Iterable, Iterator

import numpy as np
import pyopencl as cl
from numpy.lib.stride_tricks import as_strided

from ..core.batcher import Run
from .devices import Device
from .layout import ALIGNMENT, SHARED_KERNELS, Batch, Layout, Loaded, Outputs, twiddles
from .program import Program

MAX_LOAD_BYTES = 2**29  # keeps the kernel's indices within 32 bits, and buffers within any driver's limit

# Vectors per spectrum: the radix of each pass.
_RADICES = {
    8: (8,),
    16: (4, 4),
    32: (4, 8),
    64: (8, 8),
    128: (8, 16),
    256: (8, 8, 4),
    512: (8, 8, 8),
    1024: (8, 8, 16),
    2048: (4, 8, 8, 8),
    4096: (8, 8, 8, 8),
    8192: (8, 8, 8, 16),
}
_MAX_PASSES = 4
_SAMPLE_OF_8_LANES = [0, 1, 4, 5, 2, 3, 6, 7]  # the kernel's SAMPLE_OF; sixteen lanes hold their samples in order
_GROUP = 64  # work-items, for the kernels that both shapes run
_CHUNK_BINS = 2**17  # a chunk's lines should stay in the core's own cache, and each chunk passes over all counts
_MIN_CHUNK = 16  # spectra
_MAX_CHUNK = 256
_BATCH_BINS = 2**22  # enough that a launch costs little
_MIN_CHUNKS_PER_CORE = 4  # in a full batch, so that the cores finish at about the same time
_MAX_COPIED_BYTES = 2**19  # of samples; more would take longer to copy than to wait for
_CONVERT_TILE = 8192  # samples, which stay in a core's cache


def _lanes_for(device: Device, fft_size: int) -> int:
    """The floats in a vector. The last pass takes tiles of lanes x lanes points, which a spectrum must fill."""
    return 16 if device.vector_width >= 16 and fft_size >= 16 * 16 else 8


def _radices_for(fft_size: int, lanes: int) -> tuple[int, ...]:
    if fft_size == 1024 and lanes == 8:
        return 4, 4, 8  # sixteen points overflow the registers of a processor with eight lanes
    return _RADICES[fft_size // lanes]


def _from_aligned_address(samples: np.ndarray) -> tuple[int, np.ndarray]:
    """How many bytes lie between the last aligned address and the samples, and the memory from there to their end.

    Those bytes share a page with the first sample, so they can be addressed. No kernel reads them.
    """
    offset = samples.ctypes.data % ALIGNMENT if len(samples) else 0
    backwards = as_strided(samples.ravel().view(np.uint8), shape=(offset + 1,), strides=(-1,))
    return offset, as_strided(backwards[offset:], shape=(offset + samples.nbytes,), strides=(1,))


class CpuShape:
    """Turns samples into `Outputs` on a CPU. `GpuShape` has the same attributes and methods.

    A shape is made in two steps. The constructor works out the `constants` that the program is built with,
    and `allocate` then makes the buffers and kernels.
    """

    def __init__(self, device: Device, fft_size: int) -> None:
        lanes = _lanes_for(device, fft_size)
        self._sample_of_lane = _SAMPLE_OF_8_LANES if lanes == 8 else list(range(lanes))
        self._radices = _radices_for(fft_size, lanes)
        self._chunk = min(_MAX_CHUNK, max(_MIN_CHUNK, _CHUNK_BINS // fft_size))
        chunks = max(_BATCH_BINS // (self._chunk * fft_size), _MIN_CHUNKS_PER_CORE * device.compute_units)
        self.layout = Layout(
            bins=fft_size,
            lanes=lanes,
            strip=lanes,
            group=min(_GROUP, device.max_group),
            tables=device.compute_units,
            max_spectra=chunks * self._chunk,
            max_chunks=chunks,
            convert_tile=_CONVERT_TILE,
        )
        unused_passes = (1,) * (_MAX_PASSES - len(self._radices))
        radices = {f"RADIX_{number}": radix for number, radix in enumerate(self._radices + unused_passes, 1)}
        self.constants = self.layout.constants(CHUNK=self._chunk, MAX_POINTS=max(lanes, *self._radices), **radices)
        self.groups = dict.fromkeys(SHARED_KERNELS, self.layout.group)  # the largest work-group, by kernel
        self.load_bytes = MAX_LOAD_BYTES  # the most in one run

    def allocate(self, program: Program, outputs: Outputs) -> None:
        """Makes the buffers and kernels."""
        layout = self.layout
        cores = layout.tables
        self._program = program
        self._last_copy: Loaded | None = None
        self._window = program.empty(layout.bins)
        # Cores take chunks by drawing tickets from a counter, which runs on from batch to batch.
        self._first_ticket = 0
        next_ticket = program.zeros(1)
        factors = program.constant(np.concatenate(list(self._twiddles())))
        work = program.empty(cores * 4 * layout.bins)  # two complex spectra each
        lines = program.empty(cores * self._chunk * layout.line)
        weights = program.empty(4 * layout.max_spectra)
        self._analyse = program.kernel("analyse", next_ticket, self._window, factors, work, lines, weights, *outputs)

    def _twiddles(self) -> Iterator[np.ndarray]:
        """Each pass's factors, as float32 in the order [vector of the stride][radix][real, imaginary][lane]."""
        points = self.layout.bins
        for radix in self._radices:
            points //= radix
            factors = twiddles(radix, points).reshape(radix, -1, self.layout.lanes).swapaxes(0, 1)
            yield np.stack([factors.real, factors.imag], axis=2)[..., self._sample_of_lane].ravel()

    def set_window(self, taps: np.ndarray) -> None:
        """Takes one float32 tap per bin, and stores them in the order that the first pass reads."""
        vectors = taps.reshape(self._radices[0], -1, self.layout.lanes).swapaxes(0, 1)
        self._program.write(self._window, vectors[..., self._sample_of_lane])

    def chunk_for(self, spectra: int) -> int:
        """The spectra per chunk, in a batch of that many."""
        return self._chunk

    def load_each(self, runs: Iterable[Run]) -> Iterator[Loaded]:
        """Gives each run's samples as `launch` takes them, and ends once the runs' arrays are no longer needed."""
        for run in runs:
            if not len(run.body) and run.head.nbytes <= _MAX_COPIED_BYTES:
                yield self._copied(run)
                continue
            offset, memory = _from_aligned_address(run.body)
            head = self._in_place(run.head)
            body = self._in_place(memory)
            # An empty buffer is not allowed, nor is None by every pyopencl. So the other stands in, and is not read.
            loaded = Loaded(head or body, body or head, run.head_length, offset)
            yield loaded
            loaded.last_read.wait()

    def _copied(self, run: Run) -> Loaded:
        """A copy of a run that is all head, as the samples before a frame are. The frame's kernels then follow the
        analysis with no wait in between.
        """
        if self._last_copy and self._last_copy.last_read:
            self._last_copy.last_read.wait()  # or copies could pile up in the queue
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        head = cl.Buffer(self._program.context, flags, hostbuf=run.head)
        self._last_copy = Loaded(head, head, run.head_length)
        return self._last_copy

    def _in_place(self, data: np.ndarray) -> cl.Buffer | None:
        """A buffer that is the array's own memory. None for an empty array."""
        if not len(data):
            return None
        return cl.Buffer(self._program.context, cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR, hostbuf=data)

    def launch(self, loaded: Loaded, batch: Batch, kept: cl.Buffer | None) -> int:
        """Queues the batch, and returns how many tables of counts it uses. Spectra are copied to `kept`, if given."""
        # A core that has little to do would cost more in its table of counts than it saves.
        busy_cores = batch.spectra * self.layout.bins // _CHUNK_BINS
        cores = max(1, min(self.layout.tables, busy_cores, batch.chunks))
        loaded.last_read = self._analyse.launch(
            (cores,),
            (1,),
            batch.packed(),
            struct.pack("I", self._first_ticket),
            struct.pack("I", loaded.head_length),
            struct.pack("I", loaded.body_offset),
            loaded.head,
            loaded.body,
            kept or self._window,  # a stand-in, which is not written
        )
        self._first_ticket = (self._first_ticket + batch.chunks + cores) % 2**32  # each core draws one too many
        return cores
