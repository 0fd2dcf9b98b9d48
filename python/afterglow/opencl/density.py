"""The density on the device: integer counts that gather over batches, folded into fading cells when needed."""

import math
import struct
from typing import NamedTuple

import numpy as np

from ..core.geometry import DENSITY_LEVELS
from .layout import FULL_COUNT, MAX_COUNTED, Layout, fade
from .program import Program, named_errors

# A cell's 8-bit code is the logarithm of its weight. The codes cover the weights between two powers of two.
CODES = 256
_FINE_OCTAVES = 32
_MIN_FINE_TOP = 18  # so that the range does not move while there are few spectra
_MAX_FINE_TOP = 27  # above it, the fine range would end too near one spectrum to show it fade
_COARSE_RANGE = -14, 50

_MANTISSA_BITS = 23  # of a float32
_EXPONENT_BIAS = 127


class DensityRead(NamedTuple):
    """The arrays of an update's density. They hold their values once the program has waited."""

    cells: np.ndarray  # float32 weights in spectra, shape (levels + 1, columns); the last row is off the scale
    codes: np.ndarray  # uint8, shape (levels, columns), top row first
    code_range: tuple[int, int]  # log2 of the weights at the two ends of the codes


def _code_range(max_weight: float) -> tuple[int, int]:
    """The finest range of codes that reaches from well under one spectrum up to `max_weight` spectra."""
    top = max(_MIN_FINE_TOP, math.ceil(math.log2(max_weight + 1)) + 1)
    return (top - _FINE_OCTAVES, top) if top <= _MAX_FINE_TOP else _COARSE_RANGE


def _packed_coding(low: int, high: int) -> bytes:
    """The kernel's Coding for a range. A code is a float's exponent and first mantissa bits, less those of 2^low."""
    codes_per_octave = CODES // (high - low)
    kept_mantissa_bits = codes_per_octave.bit_length() - 1
    return struct.pack("2I", _MANTISSA_BITS - kept_mantissa_bits, (_EXPONENT_BIAS + low) * codes_per_octave)


class Density:
    """How often each column has been at each level, with older spectra faded.

    Kernels add each spectrum to tables of integer `counts`. Folding moves those into the cells, which fade.
    It visits every cell, so it waits until a frame is read or the counts run out of range.

    Until then all counts share one scale: a spectrum adds FULL_COUNT, faded from its own time to a
    horizon. The horizon is at most one halving ahead, so fresh spectra keep all but a bit of their precision.
    Times are the numbers of spectra in the stream.
    """

    def __init__(self, program: Program, layout: Layout) -> None:
        self._program = program
        self._layout = layout
        self.counts = program.zeros(layout.tables * layout.table_cells)
        self.cells = program.empty(layout.table_cells + DENSITY_LEVELS * layout.columns // 4)  # and their codes
        self._residues = program.empty(layout.table_cells)  # what rounding has taken from the cells
        self._fold = program.kernel("fold_density", self.counts, self.cells, self._residues)
        self._rate = 0.0  # halvings per spectrum
        self._used_tables = 0  # that hold counts
        self._horizon = 0
        self._counted_to = 0  # the last spectrum in the counts
        self._folded_to: int | None = None  # the last one in the cells; None while they hold nothing of use
        self._max_weight = 0.0  # faded spectra, of which some may be invalid
        self._code_range = _code_range(0)

    def set_rate(self, halvings_per_spectrum: float) -> None:
        """Sets how fast spectra fade from now on."""
        if halvings_per_spectrum != self._rate:
            self._fold_counts()
            self._rate = halvings_per_spectrum

    def lead_for(self, last: int, spectra: int) -> float:
        """Makes room for a batch that ends with spectrum `last`. Returns the batch's `density_lead`."""
        if not self._used_tables or last > self._horizon:
            self._fold_counts()
            room = MAX_COUNTED - spectra
            if room * self._rate > 1:
                room = int(1 / self._rate)  # one halving
            self._horizon = last + room
        elapsed = max(0, last - self._counted_to)
        self._max_weight = self._max_weight * fade(elapsed * self._rate).keep + spectra
        self._counted_to = last
        return (self._horizon - last) * self._rate

    def note_tables(self, tables: int) -> None:
        """Notes that a batch has counted in the first so many tables."""
        self._used_tables = max(self._used_tables, tables)

    def clear(self) -> None:
        self._fold_counts()  # which zeroes the counts
        self._folded_to = None
        self._max_weight = 0.0

    def fold(self) -> tuple[int, int] | None:
        """Brings the cells and their codes up to date. Returns the range of the codes, or None with no spectra."""
        self._fold_counts()
        return None if self._folded_to is None else self._code_range

    @named_errors()
    def start_read(self) -> DensityRead:
        """Folds, and queues a read of the cells and their codes."""
        if self.fold():
            data = self._program.start_read(self.cells, np.empty(self.cells.size, np.uint8))
        else:
            data = np.zeros(self.cells.size, np.uint8)
        cell_bytes = 4 * self._layout.table_cells
        cells = data[:cell_bytes].view(np.float32).reshape(-1, self._layout.columns)
        codes = data[cell_bytes:].reshape(-1, self._layout.columns)
        return DensityRead(cells, codes, self._code_range)

    def _fold_counts(self) -> None:
        if not self._used_tables:
            return
        if self._folded_to is None:
            self._program.zero(self.cells)
            self._program.zero(self._residues)
            self._folded_to = self._counted_to
        layout = self._layout
        since_last_fold = fade((self._counted_to - self._folded_to) * self._rate)
        spectra_per_count = 2 ** ((self._horizon - self._counted_to) * self._rate) / FULL_COUNT
        self._code_range = _code_range(self._max_weight)
        self._fold.launch(
            (layout.columns // layout.lanes, DENSITY_LEVELS + 1),
            layout.column_group,
            struct.pack("2f", *since_last_fold),
            struct.pack("f", spectra_per_count),
            struct.pack("I", self._used_tables),
            _packed_coding(*self._code_range),
        )
        self._folded_to = self._counted_to
        self._used_tables = 0
