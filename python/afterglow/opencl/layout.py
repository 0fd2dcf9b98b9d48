"""What the host and kernels/common.cl agree on: sizes, the order of values, and a batch's description.

docs/architecture.md explains the words: batch, chunk, line, count bin, plane and strip.
"""

import functools
import math
import struct
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from ..core.batcher import Run
from ..core.compensation import NO_COMPENSATION, Compensation
from ..core.geometry import DENSITY_LEVELS, column_count
from ..core.rounding import divide_up
from ..core.samples import SAMPLE_TYPES

LINE_PAD = 32  # floats; holds the count bin, and keeps lines from lying a power of two apart
RING_ROWS = 2048  # a span has 1500 rows at most
FULL_COUNT = 2**12  # what a spectrum that has not faded adds to a density count
MAX_COUNTED = 2**32 // FULL_COUNT - 1  # spectra, before a density count could overflow
ALIGNMENT = 128  # bytes; Intel's driver copies host memory that starts anywhere else
FLOATS = 0  # the sample type of complex64; the others are integers, which may clip
SHARED_KERNELS = "merge", "fold_density", "draw", "hold_highest", "integrate", "detect"  # by both shapes

_CONVERT_REACH = 768  # samples, by which a cascade's filters and its last blocks reach past a tile
_MAX_SEGMENT_BINS = 2**21  # in all the rows of a batch; it bounds the memory for their segments


def round_up(count: int, multiple: int) -> int:
    """Rounds up to a multiple, as OpenCL asks of a launch's work-items."""
    return divide_up(count, multiple) * multiple


def sample_type_of(run: Run) -> int:
    """The number that kernels/samples.cl has for the type of a run's samples."""
    return SAMPLE_TYPES.index(run.body.dtype)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How a shape arranges its work, for one FFT size on one device."""

    bins: int
    lanes: int  # floats that a work-item computes at once: 1 on a GPU, 8 or 16 on a CPU
    strip: int  # columns
    group: int  # work-items, for kernels that share nothing within a work-group
    tables: int  # of density counts: one per core of a CPU, and one on a GPU
    max_spectra: int  # per batch
    max_chunks: int  # per batch
    convert_tile: int  # the down-converter's inputs per work-group

    @functools.cached_property
    def is_cpu_shape(self) -> bool:
        """Whether work-items compute on vectors, in memory that is the host's."""
        return self.lanes > 1

    @functools.cached_property
    def convert_span(self) -> int:
        """The inputs that the down-converter reads for one tile."""
        return self.convert_tile + _CONVERT_REACH

    @functools.cached_property
    def columns(self) -> int:
        """The width of the density and the waterfall."""
        return column_count(self.bins)

    @functools.cached_property
    def planes(self) -> int:
        """The bins that share a column."""
        return self.bins // self.columns

    @functools.cached_property
    def column_group(self) -> tuple[int, int]:
        """The work-group of kernels whose work-items each own a vector of columns."""
        return min(self.columns // self.lanes, self.group), 1

    @functools.cached_property
    def line(self) -> int:
        """The floats in a line."""
        return self.bins + LINE_PAD

    @functools.cached_property
    def table_cells(self) -> int:
        """The cells of a density, which has one more level for whatever is off the scale."""
        return (DENSITY_LEVELS + 1) * self.columns

    @functools.cached_property
    def max_rows(self) -> int:
        """The most waterfall rows in one batch."""
        return min(RING_ROWS // 2, _MAX_SEGMENT_BINS // self.bins)

    def constants(self, **others: int) -> dict[str, int]:
        """The kernels' build-time constants: those that both shapes have, and the `others` of one shape."""
        return dict(
            BINS=self.bins,
            COLUMNS=self.columns,
            LEVELS=DENSITY_LEVELS,
            LANES=self.lanes,
            STRIP=self.strip,
            CONVERT_TILE=self.convert_tile,
            CONVERT_SPAN=self.convert_span,
            GROUP=self.group,
            LINE_PAD=LINE_PAD,
            RING_ROWS=RING_ROWS,
            FULL_COUNT=FULL_COUNT,
            **others,
        )

    def in_bin_order(self, lines: np.ndarray) -> np.ndarray:
        """Puts lines, whose values lie plane by plane, into ascending frequency: (lines, line) to (lines, bins)."""
        planes = lines[:, : self.bins].reshape(len(lines), self.planes, self.columns)
        return planes.transpose(0, 2, 1).reshape(len(lines), self.bins)

    def in_line_order(self, values: np.ndarray) -> np.ndarray:
        """Puts one value per bin into the order of a line: (bins,) to (planes, columns)."""
        return values.reshape(self.columns, self.planes).T


@dataclass
class Loaded:
    """A run's samples as a device can read them: those of the head, and then those of the body."""

    head: cl.Buffer
    body: cl.Buffer
    head_length: int = 0  # samples; on a GPU the body holds them all
    body_offset: int = 0  # bytes before the body's first sample
    arrival: cl.Event = None  # after which the samples may be read; None if they are there already
    last_read: cl.Event = None  # after which they may go; whoever launches a kernel on them sets it


class Outputs(NamedTuple):
    """The buffers that a shape fills with each batch, and the two that it reads for each bin."""

    partials: cl.Buffer  # each chunk's traces
    segments: cl.Buffer  # each chunk's share of the waterfall's rows
    counts: cl.Buffer  # the density's tables
    clipped: cl.Buffer  # one count of samples
    limits: cl.Buffer  # read: the limit test's code for each bin
    results: cl.Buffer  # the limit test's word for each spectrum
    gains: cl.Buffer  # read: the correction's factor for each bin


class Fade(NamedTuple):
    """The shares of a value that some time leaves and takes. They add up to 1, and each is exact where it is small."""

    keep: float
    loss: float


def fade(halvings: float) -> Fade:
    """The fade after so many half-lives."""
    return Fade(2.0**-halvings, -math.expm1(-halvings * math.log(2)))


class Batch(NamedTuple):
    """The spectra of one launch, field for field as kernels/common.cl has and describes them.

    With the defaults, spectra are only transformed: they go into no trace, row, limit test or interval.
    """

    spectra: int
    sample_type: int
    start: int
    hop: int
    is_corrected: bool
    chunk: int
    row_spectra: int = 0
    row_phase: int = 0
    row_continues: bool = False
    row_slot: int = 0
    row_is_mean: bool = False
    first_result: int = 0
    ceiling: int = 0
    first_kept: int = 0
    kept_stride: int = 0
    live_rate: float = 0.0
    fade_rate: float = 0.0
    density_lead: float = 0.0
    level_scale: float = 0.0
    level_bias: float = 0.0
    live_fade: Fade = fade(0)
    peak_fade: Fade = fade(0)
    compensation: Compensation = NO_COMPENSATION

    @property
    def chunks(self) -> int:
        return divide_up(self.spectra, self.chunk)

    @property
    def rows(self) -> int:
        """How many waterfall rows the batch touches."""
        return divide_up(self.row_phase + self.spectra, self.row_spectra)

    @property
    def has_row_each(self) -> bool:
        """Whether each spectrum is a whole row, as kernels/common.cl decides it."""
        return self.row_spectra == 1 and self.spectra > 1

    def packed(self) -> bytes:
        """The batch as a kernel's argument."""
        numbers = self[:-3]  # all but the two fades and the compensation
        packed = struct.pack("15I9f", *numbers, *self.live_fade, *self.peak_fade)
        return packed + packed_compensation(self.compensation)


@functools.lru_cache(maxsize=8)
def packed_compensation(compensation: Compensation) -> bytes:
    """A compensation as kernels/common.cl has it."""
    return struct.pack("I5f", compensation.changes_samples, *compensation.coefficients())


def twiddles(rows: int, columns: int) -> np.ndarray:
    """An FFT's factors exp(-2 pi i row column / (rows columns)), as complex64 of shape (rows, columns)."""
    products = np.outer(np.arange(rows), np.arange(columns))
    return np.exp(-2j * np.pi * products / (rows * columns)).astype(np.complex64)
