"""What the host and kernels/common.cl agree on: sizes, the order of values, and a batch's description."""

import math
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.settings import DENSITY_LEVELS, column_count

LINE_PAD = 32  # floats; holds the count bin, and keeps lines from lying a power of two apart
RING_ROWS = 2048  # a span has 1500 rows at most
FULL_COUNT = 2**12
MAX_COUNTED = 2**32 // FULL_COUNT - 1  # spectra, before a density count could overflow
SHARED_KERNELS = "merge", "fold_density", "hold_highest", "integrate", "detect"  # by both shapes

_CONVERT_REACH = 768  # samples, by which a pass's filters and its last blocks reach past a tile


@dataclass(frozen=True)
class Layout:
    """How a shape arranges its work, for one FFT size on one device."""

    bins: int
    lanes: int
    strip: int
    group: int  # work-items, for kernels that share nothing within a work-group
    tables: int  # of density counts
    max_spectra: int  # per batch
    max_chunks: int  # per batch
    convert_tile: int  # the down-converter's inputs per work-group

    @property
    def convert_span(self) -> int:
        return self.convert_tile + _CONVERT_REACH

    @property
    def columns(self) -> int:
        return column_count(self.bins)

    @property
    def planes(self) -> int:
        return self.bins // self.columns

    @property
    def column_group(self) -> tuple[int, int]:
        """The work-group of kernels whose work-items each own a vector of columns."""
        return min(self.columns // self.lanes, self.group), 1

    @property
    def line(self) -> int:
        return self.bins + LINE_PAD

    @property
    def table_cells(self) -> int:
        return (DENSITY_LEVELS + 1) * self.columns

    @property
    def max_rows(self) -> int:
        """Per batch; it bounds the memory for segments."""
        return min(RING_ROWS // 2, 2**21 // self.bins)

    def constants(self, **others: int) -> dict[str, int]:
        sizes = dict(BINS=self.bins, COLUMNS=self.columns, LEVELS=DENSITY_LEVELS, LANES=self.lanes, STRIP=self.strip)
        sizes |= dict(CONVERT_TILE=self.convert_tile, CONVERT_SPAN=self.convert_span)
        return dict(**sizes, GROUP=self.group, LINE_PAD=LINE_PAD, RING_ROWS=RING_ROWS, FULL_COUNT=FULL_COUNT, **others)

    def in_bin_order(self, lines: np.ndarray) -> np.ndarray:
        """Shape (lines, line) to (lines, bins)."""
        planes = lines[:, : self.bins].reshape(len(lines), self.planes, self.columns)
        return planes.transpose(0, 2, 1).reshape(len(lines), self.bins)


@dataclass
class Loaded:
    """A run's samples as a device can read them."""

    head: Any
    body: Any
    head_length: int = 0  # samples; on a GPU the body holds them all
    body_offset: int = 0  # bytes
    arrival: Any = None  # the event after which they may be read
    last_read: Any = None  # and the one after which they may go


class Outputs(NamedTuple):
    """The buffers that a shape fills with each batch, and those of each bin's limit and correction."""

    partials: Any
    segments: Any
    counts: Any
    clipped: Any
    limits: Any
    results: Any
    gains: Any


def fade(halvings: float) -> tuple[float, float]:
    """The kernels' Fade: what is kept, and what is lost."""
    return 2.0**-halvings, -math.expm1(-halvings * math.log(2))


class Batch(NamedTuple):
    """The kernels' Batch, which describes the fields."""

    spectra: int
    sample_type: int
    start: int
    hop: int
    is_corrected: bool
    chunk: int
    row_spectra: int
    row_phase: int
    row_continues: bool
    row_slot: int
    row_is_mean: bool
    first_result: int
    ceiling: int
    first_kept: int
    kept_stride: int
    live_rate: float
    fade_rate: float
    density_lead: float
    level_scale: float
    level_bias: float
    live_fade: tuple[float, float]
    peak_fade: tuple[float, float]

    @property
    def chunks(self) -> int:
        return -(-self.spectra // self.chunk)

    @property
    def rows(self) -> int:
        return (self.spectra - 1 + self.row_phase) // self.row_spectra + 1

    def packed(self) -> bytes:
        return struct.pack("15I9f", *self[:-2], *self.live_fade, *self.peak_fade)


def twiddles(rows: int, columns: int) -> np.ndarray:
    """exp(-2 pi i row column / (rows columns)), complex64 of shape (rows, columns)."""
    return np.exp(-2j * np.pi * np.outer(np.arange(rows), np.arange(columns)) / (rows * columns)).astype(np.complex64)
