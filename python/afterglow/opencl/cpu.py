"""The host's side of kernels/cpu.cl."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.lib.stride_tricks import as_strided

from ..core.batcher import Run
from .devices import Device
from .layout import SHARED_KERNELS, Batch, Layout, Loaded, Outputs, twiddles
from .program import Program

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
_CHUNK_BINS = 2**17  # a chunk's lines should stay in the core's own cache, and each chunk passes over all counts
_BATCH_BINS = 2**22
_CONVERT_TILE = 8192
_LOAD_BYTES = 2**29  # keeps the kernel's indices within 32 bits, and buffers within any driver's limit
_ALIGNMENT = 128  # bytes; Intel's driver copies host memory that starts anywhere else


def _from_aligned_address(samples: np.ndarray) -> tuple[int, np.ndarray]:
    """How many bytes lie between the last aligned address and the samples, and the memory from there to their end.

    Those bytes share a page with the first sample, so they can be addressed. No kernel reads them.
    """
    offset = samples.ctypes.data % _ALIGNMENT if len(samples) else 0
    backwards = as_strided(samples.ravel().view(np.uint8), (offset + 1,), (-1,))
    return offset, as_strided(backwards[offset:], (offset + samples.nbytes,), (1,))


class CpuShape:
    """Turns samples into `Outputs`. `GpuShape` has the same methods."""

    def __init__(self, device: Device, fft_size: int) -> None:
        # The last pass takes tiles of lanes x lanes points.
        lanes = 16 if device.vector_width >= 16 and fft_size >= 256 else 8
        self._lane_order = [0, 1, 4, 5, 2, 3, 6, 7] if lanes == 8 else range(lanes)  # the kernel's SAMPLE_OF
        # Sixteen points overflow the registers of a processor with eight lanes.
        self._radices = (4, 4, 8) if (fft_size, lanes) == (1024, 8) else _RADICES[fft_size // lanes]
        self._chunk = min(256, max(16, _CHUNK_BINS // fft_size))
        chunks = max(_BATCH_BINS // (self._chunk * fft_size), 4 * device.compute_units)
        sizes = chunks * self._chunk, chunks, _CONVERT_TILE
        self.layout = Layout(fft_size, lanes, lanes, min(64, device.max_group), device.compute_units, *sizes)
        radices = {f"RADIX_{n}": radix for n, radix in enumerate((*self._radices, 1, 1, 1)[:4], 1)}
        self.constants = self.layout.constants(CHUNK=self._chunk, MAX_POINTS=max(lanes, *self._radices), **radices)
        self.groups = dict.fromkeys(SHARED_KERNELS, self.layout.group)  # the most work-items, by kernel
        self.load_bytes = _LOAD_BYTES  # the most in one run

    def allocate(self, program: Program, outputs: Outputs) -> None:
        layout = self.layout
        self._program = program
        self._ticket = 0
        self._window = program.empty(layout.bins)
        ticket, factors = program.zeros(1), program.constant(np.concatenate(list(self._twiddles())))
        work, lines = (program.empty(layout.tables * size) for size in (4 * layout.bins, self._chunk * layout.line))
        weights = program.empty(4 * layout.max_spectra)
        self._analyse = program.kernel("analyse", ticket, self._window, factors, work, lines, weights, *outputs)

    def _twiddles(self) -> Iterator[np.ndarray]:
        """For each pass, float32 in the order [vector of the stride][radix][real, imaginary][lane]."""
        points = self.layout.bins
        for radix in self._radices:
            points //= radix
            factors = twiddles(radix, points).reshape(radix, -1, self.layout.lanes).swapaxes(0, 1)
            yield np.stack([factors.real, factors.imag], axis=2)[..., self._lane_order].ravel()

    def set_window(self, taps: np.ndarray) -> None:
        taps = taps.reshape(self._radices[0], -1, self.layout.lanes).swapaxes(0, 1)
        self._program.write(self._window, taps[..., self._lane_order])

    def chunk_for(self, spectra: int) -> int:
        return self._chunk

    def load_each(self, runs: Iterable[Run]) -> Iterator[Loaded]:
        """Gives each run's samples as `launch` takes them, and ends once the runs' arrays are no longer needed."""
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR  # the device's memory is the host's
        context = self._program.context
        for run in runs:
            offset, memory = _from_aligned_address(run.body)
            head, body = (cl.Buffer(context, flags, hostbuf=data) if len(data) else None for data in (run.head, memory))
            # An empty buffer is not allowed, nor is None by every pyopencl. The stand-in is never read.
            yield (loaded := Loaded(head or body, body or head, run.head_length, offset))
            loaded.last_read.wait()

    def launch(self, loaded: Loaded, batch: Batch, interval: Any) -> int:
        """Queues the batch, and returns how many tables of counts it uses. `interval` is the detector's, or None."""
        # A core that has little to do would cost more in its table of counts than it saves.
        cores = max(1, min(self.layout.tables, batch.spectra * self.layout.bins // _CHUNK_BINS, batch.chunks))
        numbers = (struct.pack("I", each) for each in (self._ticket, loaded.head_length, loaded.body_offset))
        buffers = loaded.head, loaded.body, interval or self._window  # a stand-in
        loaded.last_read = self._analyse.launch((cores,), (1,), batch.packed(), *numbers, *buffers)
        self._ticket = (self._ticket + batch.chunks + cores) % 2**32  # each core draws one too many
        return cores
