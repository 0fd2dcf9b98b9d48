"""The density on the device: integer counts that gather over batches, folded into fading cells when needed."""

import math
import struct

import numpy as np

from ..core.settings import DENSITY_LEVELS
from .layout import FULL_COUNT, MAX_COUNTED, Layout, fade
from .program import Program, named_errors


def _code_range(max_weight: float) -> tuple[int, int]:
    """As fine as can be, from well under one spectrum up to all of them."""
    top = max(18, math.ceil(math.log2(max_weight + 1)) + 1)
    return (top - 32, top) if top <= 27 else (-14, 50)


class Density:
    """Folding visits every cell, so it waits until a frame is read or the counts run out of range.

    Until then all counts share one scale: a spectrum adds FULL_COUNT, faded from its own time to a
    horizon. The horizon is at most one halving ahead, so fresh spectra keep all but a bit of their precision.
    Spectra are given by their index in the stream.
    """

    def __init__(self, program: Program, layout: Layout) -> None:
        self._program = program
        self._layout = layout
        self.counts = program.zeros(layout.tables * layout.table_cells)
        self._cells = program.empty(layout.table_cells + DENSITY_LEVELS * layout.columns // 4)  # and their codes
        self._residues = program.empty(layout.table_cells)
        self._fold = program.kernel("fold_density", self.counts, self._cells, self._residues)
        self._rate = 0.0  # halvings per spectrum
        self._tables = 0  # that hold counts
        self._counted_to = self._horizon = 0
        self._folded_to: int | None = None  # None while the cells hold nothing of use
        self._max_weight = 0.0  # faded spectra, of which some may be invalid
        self._code_range = _code_range(0)

    def set_rate(self, halvings_per_spectrum: float) -> None:
        if halvings_per_spectrum != self._rate:
            self._fold_counts()
            self._rate = halvings_per_spectrum

    def lead_for(self, last: int, spectra: int) -> float:
        """Makes room for a batch that ends with spectrum `last`. Returns the batch's `density_lead`."""
        if not self._tables or last > self._horizon:
            self._fold_counts()
            room = MAX_COUNTED - spectra
            self._horizon = last + (room if self._rate * room <= 1 else int(1 / self._rate))
        self._max_weight = self._max_weight * fade(max(0, last - self._counted_to) * self._rate)[0] + spectra
        self._counted_to = last
        return (self._horizon - last) * self._rate

    def note_tables(self, tables: int) -> None:
        self._tables = max(self._tables, tables)

    def clear(self) -> None:
        self._fold_counts()
        self._folded_to, self._max_weight = None, 0.0

    @named_errors()
    def start_read(self) -> tuple[np.ndarray, np.ndarray, tuple[int, int]]:
        """The `cells`, `codes` and `code_range` of an update's density. They hold once the program has waited."""
        self._fold_counts()
        if self._folded_to is None:
            data = np.zeros(self._cells.size, np.uint8)
        else:
            data = self._program.start_read(self._cells, np.empty(self._cells.size, np.uint8))
        size, shape = 4 * self._layout.table_cells, (-1, self._layout.columns)
        return data[:size].view(np.float32).reshape(shape), data[size:].reshape(shape), self._code_range

    def _fold_counts(self) -> None:
        if not self._tables:
            return
        if self._folded_to is None:
            self._program.zero(self._cells)
            self._program.zero(self._residues)
            self._folded_to = self._counted_to
        vectors = self._layout.columns // self._layout.lanes
        faded = struct.pack("2f", *fade((self._counted_to - self._folded_to) * self._rate))
        scale = struct.pack("f", 2 ** ((self._horizon - self._counted_to) * self._rate) / FULL_COUNT)
        low, high = self._code_range = _code_range(self._max_weight)
        per_octave = 256 // (high - low)
        coding = struct.pack("2I", 24 - per_octave.bit_length(), (127 + low) * per_octave)
        items, group = (vectors, DENSITY_LEVELS + 1), self._layout.column_group
        self._fold.launch(items, group, faded, scale, struct.pack("I", self._tables), coding)
        self._folded_to = self._counted_to
        self._tables = 0
