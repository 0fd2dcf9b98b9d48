"""The density on the device: integer counts that gather over batches, folded into fading cells when needed."""

import struct

import numpy as np

from ..core.settings import DENSITY_LEVELS
from .layout import FULL_COUNT, MAX_COUNTED, Layout, fade
from .program import Program, named_errors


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
        self._cells = program.empty(layout.table_cells)
        self._residues = program.empty(layout.table_cells)
        self._fold = program.kernel("fold_density", self.counts, self._cells, self._residues)
        self._rate = 0.0  # halvings per spectrum
        self._tables = 0  # that hold counts
        self._counted_to = self._horizon = 0
        self._folded_to: int | None = None  # None while the cells hold nothing of use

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
        self._counted_to = last
        return (self._horizon - last) * self._rate

    def note_tables(self, tables: int) -> None:
        self._tables = max(self._tables, tables)

    def clear(self) -> None:
        self._fold_counts()
        self._folded_to = None

    @named_errors()
    def read(self) -> np.ndarray:
        """Faded spectra per cell, float32 of shape (levels + 1, columns). The last row is for off the scale."""
        self._fold_counts()
        shape = DENSITY_LEVELS + 1, self._layout.columns
        if self._folded_to is None:
            return np.zeros(shape, np.float32)
        return self._program.read(self._cells, np.empty(shape, np.float32))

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
        items, group = (vectors, DENSITY_LEVELS + 1), (min(vectors, 64), 1)
        self._fold.launch(items, group, faded, scale, struct.pack("I", self._tables))
        self._folded_to = self._counted_to
        self._tables = 0
