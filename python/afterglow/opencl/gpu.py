"""The host's side of kernels/gpu.cl."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..core.batcher import Run
from ..core.interval import TILE
from ..core.settings import column_count
from .devices import Device, power_of_two_within
from .layout import MAX_COUNTED, SHARED_KERNELS, Batch, Layout, Loaded, Outputs, twiddles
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
    8192: (32, 32, 8),
}
_GROUP = 64  # work-items, unless a kernel has a reason for more
_ACCUMULATE_GROUP = 256
_ACCUMULATE_GROUPS_PER_UNIT = 2
_AHEAD = 16
_MIN_CHUNK = 32  # spectra; a shorter one would write about as much as it reads
_SPLIT_PARTS = range(4, 33)  # fewer cost less without a pass through memory, and more overflow the registers
_CLIPPING_SHARE = 256  # samples per work-item
_LOAD_BYTES = 2**24
_BATCH_BINS_PER_UNIT = 2**20  # enough that launches cost little, yet a few milliseconds even on a small device


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _transform_length(device: Device, fft_size: int) -> int:
    """The longest whose team fits a work-group, and whose exchange fits local memory."""
    longest = fft_size if fft_size <= 16384 else 4096  # after `split`, shorter parts are faster
    return max(
        length
        for length, (points, *_) in _RADICES.items()
        if length <= min(longest, points * device.max_group) and 5 * length <= device.local_memory
    )


class GpuShape:
    def __init__(self, device: Device, fft_size: int) -> None:
        columns, group = column_count(fft_size), min(_GROUP, device.max_group)
        self._length = length = _transform_length(device, fft_size)
        self._parts = fft_size // length
        self._splits = self._parts in _SPLIT_PARTS
        points, second, third = _RADICES[length]
        self._team = length // points
        self._teams = max(1, group // self._team)

        # A strip takes a little over 1 KiB per column.
        strip = min(32, power_of_two_within(device.local_memory // 1100))
        self._depth = min(_ACCUMULATE_GROUP, device.max_group) // (strip // 2)
        # As many chunks as keep all work-groups on the device at once: a few more would double the time.
        groups_per_strip = max(1, device.compute_units * _ACCUMULATE_GROUPS_PER_UNIT // (columns // strip + 1))
        chunks = max(1, groups_per_strip * self._depth // (fft_size // columns))

        units = min(128, device.compute_units) // (4 if self._splits else 1)  # a split spectrum takes far more memory
        bins = max(4, units) * _BATCH_BINS_PER_UNIT
        tile = 2048 if device.local_memory >= 40_000 else 512  # which take 33 KiB, or 15
        self.layout = Layout(fft_size, 1, strip, group, 1, min(bins // fft_size, MAX_COUNTED), chunks, tile)
        transform = dict(LENGTH=length, SPLIT=int(self._splits), POINTS=points, RADIX_2=second, RADIX_3=third)
        transform |= dict(MAX_POINTS=max(points, self._parts * self._splits), TEAMS=self._teams)
        self.constants = self.layout.constants(**transform, AHEAD=_AHEAD, DEPTH=self._depth)
        plain = [
            "weigh",
            "count_clipping",
            "test_limits",
            "keep",
            "correct",
            "convert",
            "summarise",
            *SHARED_KERNELS,
        ] + ["split"] * self._splits
        self.groups = dict.fromkeys(plain, group)
        self.groups |= {"transform": self._team * self._teams, "accumulate": self._depth * strip // 2}
        self.load_bytes = _LOAD_BYTES

    def allocate(self, program: Program, outputs: Outputs) -> None:
        layout, parts = self.layout, self._parts
        points, second, third = _RADICES[self._length]
        self._program = program
        self._uploader = Uploader(program, self.load_bytes)
        self._window = program.empty(layout.bins)
        weights = program.empty(4 * (layout.max_spectra + _AHEAD))
        codes = program.empty((layout.max_spectra + max(self._teams, _AHEAD)) * layout.bins // 2)
        passes = np.concatenate([twiddles(second, points).ravel(), twiddles(third, points * second).ravel()])
        turns = np.fft.fft(np.eye(parts)).astype(np.complex64)
        factors = program.constant(np.hstack([twiddles(parts, self._length), turns]))
        self._weigh = program.kernel("weigh", weights)
        self._transform = program.kernel("transform", self._window, factors, program.constant(passes), codes, weights)
        self._accumulate = program.kernel("accumulate", codes, weights, *outputs[:3])
        self._limit_test = program.kernel("test_limits", codes, weights, outputs.partials, *outputs[4:6])
        self._keep = program.kernel("keep", codes, weights)
        self._correct = program.kernel("correct", codes, outputs.gains)
        self._count_clipping = program.kernel("count_clipping", outputs.clipped)
        if self._splits:
            self._split_samples = program.empty(2 * layout.max_spectra * layout.bins)
            self._split = program.kernel("split", self._window, factors, self._split_samples)

    def set_window(self, taps: np.ndarray) -> None:
        self._program.write(self._window, taps)

    def chunk_for(self, spectra: int) -> int:
        return max(_MIN_CHUNK, _round_up(-(-spectra // self.layout.max_chunks), _AHEAD))

    def load_each(self, runs: Iterable[Run]) -> Iterator[Loaded]:
        for buffer, arrival in self._uploader.upload_each((run.head[: run.head_length], run.body) for run in runs):
            yield (loaded := Loaded(buffer, buffer, arrival=arrival))
            self._uploader.release(after=loaded.last_read)

    def launch(self, loaded: Loaded, batch: Batch, interval: Any) -> int:
        layout, group, packed = self.layout, self.layout.group, batch.packed()
        source = loaded.body
        self._weigh.launch((_round_up(batch.spectra, group),), (group,), packed, after=loaded.arrival)
        if batch.sample_type:
            counters = _round_up(-(-batch.spectra * batch.hop // _CLIPPING_SHARE), group)
            self._count_clipping.launch((counters,), (group,), packed, source)
        if self._splits:
            self._split.launch((self._length, batch.spectra), (group, 1), packed, source)
            source = self._split_samples
        teams = _round_up(batch.spectra * self._parts, self._teams)
        loaded.last_read = self._transform.launch((teams * self._team,), (self._teams * self._team,), packed, source)
        if interval:
            self._keep.launch((_round_up(layout.bins + TILE, group), batch.spectra), (group, 1), packed, interval)
        if not batch.row_spectra:
            return 0
        if batch.is_corrected:
            self._correct.launch((layout.bins, batch.spectra), (group, 1))
        items = (layout.columns + layout.strip) // 2, _round_up(batch.chunks * layout.planes, self._depth)
        self._accumulate.launch(items, (layout.strip // 2, self._depth), packed)
        if batch.first_result:
            across = layout.bins // 8
            self._limit_test.launch((across, batch.chunks), (min(across, group), 1), packed)
        return 1
