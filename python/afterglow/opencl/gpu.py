"""The host's side of kernels/gpu.cl: `transform` makes 16-bit codes of level, and `accumulate` reduces those."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from ..core.batcher import Run
from ..core.geometry import column_count
from ..core.interval import TILE
from ..core.rounding import divide_up
from .devices import Device, power_of_two_within
from .layout import MAX_COUNTED, SHARED_KERNELS, Batch, Layout, Loaded, Outputs, round_up, twiddles
from .program import Program
from .upload import Uploader

MAX_LOAD_BYTES = 2**24  # small, so that one load is sent while the one before is analysed


class _Radices(NamedTuple):
    """The radix of each pass of a transform."""

    points: int  # the first pass's, which is also a work-item's share of the points
    second: int
    third: int  # 1 if two passes are enough


# By the points of a transform.
_RADICES = {
    64: _Radices(8, 8, 1),
    128: _Radices(16, 8, 1),
    256: _Radices(16, 16, 1),
    512: _Radices(32, 16, 1),
    1024: _Radices(32, 32, 1),
    2048: _Radices(16, 16, 8),
    4096: _Radices(16, 16, 16),
    8192: _Radices(32, 32, 8),
}
_GROUP = 64  # work-items, unless a kernel has a reason for more
_PLAIN_KERNELS = "weigh", "count_clipping", "test_limits", "keep", "correct", "convert", "summarise"  # which have none

# The transform. A spectrum that is too long for one is made in parts.
_EXCHANGE_BYTES_PER_POINT = 5  # of local memory: a float, and the gaps between work-items
_MAX_UNSPLIT_SIZE = 16384  # a longer spectrum goes through `split`, after which short parts are faster
_SPLIT_LENGTH = 4096
_SPLIT_PARTS = range(4, 33)  # fewer cost less without a pass through memory, and more overflow the registers

# `accumulate`.
_ACCUMULATE_GROUP = 256  # work-items
_ACCUMULATE_GROUPS_PER_UNIT = 2  # that run at once
_MAX_STRIP = 32  # columns
_STRIP_BYTES_PER_COLUMN = 1100  # of local memory: a count per level, with some to spare
_AHEAD = 16  # loads under way at once; one at a time would leave memory idle
_MIN_CHUNK = 32  # spectra; a shorter one would write about as much as it reads

# The size of a batch.
_BATCH_BINS_PER_UNIT = 2**20  # enough that launches cost little, yet a few milliseconds even on a small device
_MIN_BATCH_UNITS = 4
_MAX_BATCH_UNITS = 128  # which bounds the memory
_SPLIT_BATCH_DIVISOR = 4  # a split spectrum takes that many times the memory of its codes

# The down-converter's tile, in samples.
_LARGE_TILE = 2048  # takes 33 KiB of local memory
_SMALL_TILE = 512  # takes 15 KiB
_MEMORY_FOR_LARGE_TILE = 40_000  # bytes

_CLIPPING_SHARE = 256  # samples per work-item of `count_clipping`
_LIMIT_SHARE = 8  # bins per work-item of `test_limits`, whose codes one load brings


def _transform_length(device: Device, fft_size: int) -> int:
    """The points of the longest transform whose team fits a work-group, and whose exchange fits local memory."""
    longest = fft_size if fft_size <= _MAX_UNSPLIT_SIZE else _SPLIT_LENGTH
    return max(
        length
        for length, radices in _RADICES.items()
        if length <= longest
        and length // radices.points <= device.max_group
        and length * _EXCHANGE_BYTES_PER_POINT <= device.local_memory
    )


def _max_spectra(device: Device, fft_size: int, is_split: bool) -> int:
    """The most spectra in a batch."""
    units = min(_MAX_BATCH_UNITS, device.compute_units)
    if is_split:
        units //= _SPLIT_BATCH_DIVISOR
    bins = max(_MIN_BATCH_UNITS, units) * _BATCH_BINS_PER_UNIT
    return min(bins // fft_size, MAX_COUNTED)


def _max_chunks(device: Device, fft_size: int, strip: int, depth: int) -> int:
    """The most chunks that keep all work-groups of `accumulate` on the device at once. A few more double the time."""
    columns = column_count(fft_size)
    planes = fft_size // columns
    strips = columns // strip + 1  # one more for the count bin
    groups_per_strip = max(1, device.compute_units * _ACCUMULATE_GROUPS_PER_UNIT // strips)
    return max(1, groups_per_strip * depth // planes)


class GpuShape:
    """Turns samples into `Outputs` on a GPU. `CpuShape` describes the attributes and methods."""

    def __init__(self, device: Device, fft_size: int) -> None:
        group = min(_GROUP, device.max_group)

        # A team of work-items transforms one part of one spectrum.
        self._length = _transform_length(device, fft_size)
        self._parts = fft_size // self._length
        self._is_split = self._parts in _SPLIT_PARTS
        radices = _RADICES[self._length]
        self._team = self._length // radices.points  # work-items
        self._teams = max(1, group // self._team)  # per work-group

        # A work-group of `accumulate` is a strip wide, with two columns to a work-item, and `_depth` chunks deep.
        strip = min(_MAX_STRIP, power_of_two_within(device.local_memory // _STRIP_BYTES_PER_COLUMN))
        self._depth = min(_ACCUMULATE_GROUP, device.max_group) // (strip // 2)

        self.layout = Layout(
            bins=fft_size,
            lanes=1,
            strip=strip,
            group=group,
            tables=1,
            max_spectra=_max_spectra(device, fft_size, self._is_split),
            max_chunks=_max_chunks(device, fft_size, strip, self._depth),
            convert_tile=_LARGE_TILE if device.local_memory >= _MEMORY_FOR_LARGE_TILE else _SMALL_TILE,
        )
        self.constants = self.layout.constants(
            LENGTH=self._length,
            SPLIT=int(self._is_split),
            POINTS=radices.points,
            RADIX_2=radices.second,
            RADIX_3=radices.third,
            MAX_POINTS=max(radices.points, self._parts) if self._is_split else radices.points,
            TEAMS=self._teams,
            AHEAD=_AHEAD,
            DEPTH=self._depth,
        )
        self.groups = dict.fromkeys(_PLAIN_KERNELS + SHARED_KERNELS, group)
        self.groups["transform"] = self._team * self._teams
        self.groups["accumulate"] = self._depth * strip // 2
        if self._is_split:
            self.groups["split"] = group
        self.load_bytes = MAX_LOAD_BYTES

    def allocate(self, program: Program, outputs: Outputs) -> None:
        layout = self.layout
        self._program = program
        self._uploader = Uploader(program, self.load_bytes)
        self._window = program.empty(layout.bins)
        # Both have room for idle teams, and for loads ahead, to run past the last spectrum.
        weights = program.empty(4 * (layout.max_spectra + _AHEAD))
        codes = program.empty((layout.max_spectra + max(self._teams, _AHEAD)) * layout.bins // 2)
        part_factors = program.constant(self._part_factors())
        pass_factors = program.constant(self._pass_factors())
        self._weigh = program.kernel("weigh", weights)
        self._transform = program.kernel("transform", self._window, part_factors, pass_factors, codes, weights)
        self._accumulate = program.kernel(
            "accumulate", codes, weights, outputs.partials, outputs.segments, outputs.counts
        )
        self._test_limits = program.kernel(
            "test_limits", codes, weights, outputs.partials, outputs.limits, outputs.results
        )
        self._keep = program.kernel("keep", codes, weights)
        self._correct = program.kernel("correct", codes, outputs.gains)
        self._count_clipping = program.kernel("count_clipping", outputs.clipped)
        if self._is_split:
            self._split_samples = program.empty(2 * layout.max_spectra * layout.bins)
            self._split = program.kernel("split", self._window, part_factors, self._split_samples)

    def _part_factors(self) -> np.ndarray:
        """The factors that cut a spectrum into parts, as complex64 of shape (parts, length + parts)."""
        per_point = twiddles(self._parts, self._length)
        per_stretch = np.fft.fft(np.eye(self._parts)).astype(np.complex64)
        return np.hstack([per_point, per_stretch])

    def _pass_factors(self) -> np.ndarray:
        """The twiddles of a transform's second pass and then its third, as flat complex64."""
        points, second, third = _RADICES[self._length]
        return np.concatenate([twiddles(second, points).ravel(), twiddles(third, points * second).ravel()])

    def set_window(self, taps: np.ndarray) -> None:
        self._program.write(self._window, taps)

    def chunk_for(self, spectra: int) -> int:
        even_share = divide_up(spectra, self.layout.max_chunks)
        return max(_MIN_CHUNK, round_up(even_share, _AHEAD))

    def load_each(self, runs: Iterable[Run]) -> Iterator[Loaded]:
        return self._uploader.upload_each(runs)

    def launch(self, loaded: Loaded, batch: Batch, kept: cl.Buffer | None) -> int:
        packed = batch.packed()
        self._launch_transform(loaded, batch, packed)
        if kept:
            group = self.layout.group
            kept_line = round_up(self.layout.bins + TILE, group)
            self._keep.launch((kept_line, batch.spectra), (group, 1), packed, kept)
        if not batch.row_spectra:  # the spectra are only kept
            return 0
        self._launch_reduction(batch, packed)
        return 1

    def _launch_transform(self, loaded: Loaded, batch: Batch, packed: bytes) -> None:
        """Queues the kernels that read samples, and leave each spectrum's weight and codes."""
        group = self.layout.group
        source = loaded.body
        self._weigh.launch((round_up(batch.spectra, group),), (group,), packed, after=loaded.arrival)
        if batch.sample_type:  # integers; floats do not clip
            counters = divide_up(batch.spectra * batch.hop, _CLIPPING_SHARE)
            self._count_clipping.launch((round_up(counters, group),), (group,), packed, source)
        if self._is_split:
            self._split.launch((self._length, batch.spectra), (group, 1), packed, source)
            source = self._split_samples
        teams = round_up(batch.spectra * self._parts, self._teams)
        loaded.last_read = self._transform.launch((teams * self._team,), (self._teams * self._team,), packed, source)

    def _launch_reduction(self, batch: Batch, packed: bytes) -> None:
        """Queues the kernels that turn codes into `Outputs`."""
        layout = self.layout
        if batch.is_corrected:
            self._correct.launch((layout.bins, batch.spectra), (layout.group, 1))
        across = (layout.columns + layout.strip) // 2  # one more strip for the count bin
        down = round_up(batch.chunks * layout.planes, self._depth)
        self._accumulate.launch((across, down), (layout.strip // 2, self._depth), packed)
        if batch.first_result:  # a limit test is armed
            testers = layout.bins // _LIMIT_SHARE
            self._test_limits.launch((testers, batch.chunks), (min(testers, layout.group), 1), packed)
