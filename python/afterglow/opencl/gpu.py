"""The host's side of kernels/gpu.cl."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..core.batcher import Run
from ..core.settings import column_count
from .devices import Device
from .layout import Batch, Layout, Outputs, twiddles
from .program import Program
from .upload import Uploader

# Points of a transform: the radix of each pass. The first is also a work-item's share of the points.
_RADICES = {
    64: (8, 8, 1),
    128: (16, 8, 1),
    256: (16, 16, 1),
    512: (32, 16, 1),
    1024: (32, 32, 1),
    2048: (16, 16, 8),
    4096: (16, 16, 16),
}
_TRANSFORM_GROUP = 64  # work-items, unless one transform needs more
_ACCUMULATE_GROUP = 256
_ACCUMULATE_GROUPS_PER_UNIT = 2
_AHEAD = 16
_MIN_CHUNK = 32  # spectra; a shorter one would write about as much as it reads
_WEIGH_GROUP = _LIMIT_TEST_GROUP = 64
_CLIPPING_SHARE = 256  # samples per work-item
_LOAD_BYTES = 2**24


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


class GpuShape:
    def __init__(self, device: Device, fft_size: int) -> None:
        columns = column_count(fft_size)
        planes = fft_size // columns
        self._radices = points, second, third = _RADICES[columns]
        self._team = columns // points
        self._teams = max(1, _TRANSFORM_GROUP // self._team)

        # A strip of 32 columns takes a little over 32 KiB.
        strip = 32 if device.local_memory >= 48 * 1024 else 16
        self._depth = _ACCUMULATE_GROUP // (strip // 2)
        # As many chunks as keep all work-groups on the device at once: a few more would double the time.
        groups_per_strip = max(1, device.compute_units * _ACCUMULATE_GROUPS_PER_UNIT // (columns // strip + 1))
        chunks = max(1, groups_per_strip * self._depth // planes)

        # Large enough that launches cost little, yet a few milliseconds even on a small device.
        # A split spectrum takes five times the memory.
        bins = min(2**26 if planes == 1 else 2**24, max(2**22, device.compute_units * 2**19))
        self.layout = Layout(fft_size, 1, strip, 1, min(bins // fft_size, 2**19), chunks)
        transform = dict(MAX_POINTS=max(points, planes), POINTS=points, RADIX_2=second, RADIX_3=third)
        self.constants = self.layout.constants(**transform, TEAMS=self._teams, AHEAD=_AHEAD, DEPTH=self._depth)
        self.load_bytes = _LOAD_BYTES

    def allocate(self, program: Program, outputs: Outputs) -> None:
        layout = self.layout
        points, second, third = self._radices
        self._program = program
        self._uploader = Uploader(program, self.load_bytes)
        self._window = program.empty(layout.bins)
        weights = program.empty(4 * (layout.max_spectra + _AHEAD))
        codes = program.empty((layout.max_spectra + max(self._teams, _AHEAD)) * layout.bins // 2)
        passes = np.concatenate([twiddles(second, points).ravel(), twiddles(third, points * second).ravel()])
        self._weigh = program.kernel("weigh", weights)
        self._transform = program.kernel("transform", self._window, program.constant(passes), codes, weights)
        self._accumulate = program.kernel("accumulate", codes, weights, *outputs[:3])
        self._limit_test = program.kernel("test_limits", codes, weights, outputs.partials, *outputs[4:])
        self._count_clipping = program.kernel("count_clipping", outputs.clipped)
        if layout.planes > 1:
            self._planes = program.empty(2 * layout.max_spectra * layout.bins)
            factors = program.constant(twiddles(layout.planes, layout.columns))
            self._split = program.kernel("split", self._window, factors, self._planes)

    def set_window(self, taps: np.ndarray) -> None:
        self._program.write(self._window, taps)

    def chunk_for(self, spectra: int) -> int:
        return max(_MIN_CHUNK, _round_up(-(-spectra // self.layout.max_chunks), _AHEAD))

    def load_each(self, runs: Iterable[Run]) -> Iterator[Any]:
        for loaded in self._uploader.upload_each((run.head[: run.head_length], run.body) for run in runs):
            yield loaded
            self._uploader.release(after=self._read)

    def launch(self, loaded: Any, batch: Batch) -> int:
        layout, packed = self.layout, batch.packed()
        source, uploaded = loaded
        self._weigh.launch((_round_up(batch.spectra, _WEIGH_GROUP),), (_WEIGH_GROUP,), packed, after=uploaded)
        if batch.sample_type:
            counters = _round_up(-(-batch.spectra * batch.hop // _CLIPPING_SHARE), _WEIGH_GROUP)
            self._count_clipping.launch((counters,), (_WEIGH_GROUP,), packed, source)
        if layout.planes > 1:
            self._split.launch((layout.columns, batch.spectra), (_TRANSFORM_GROUP, 1), packed, source)
            source = self._planes
        teams = _round_up(batch.spectra * layout.planes, self._teams)
        self._read = self._transform.launch((teams * self._team,), (self._teams * self._team,), packed, source)
        items = (layout.columns + layout.strip) // 2, _round_up(batch.chunks * layout.planes, self._depth)
        self._accumulate.launch(items, (layout.strip // 2, self._depth), packed)
        if batch.first_result:
            across = layout.bins // 8
            self._limit_test.launch((across, batch.chunks), (min(across, _LIMIT_TEST_GROUP), 1), packed)
        return 1
