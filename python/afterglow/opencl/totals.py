"""The host's side of the kernel `merge`, which adds each batch to the traces' totals and to the waterfall's rows."""

import numpy as np
import pyopencl as cl

from ..core.update import TRACES
from .layout import Batch, Layout
from .program import Program

_AVERAGE = TRACES.index("average")
_LIVE = TRACES.index("live")
_MIN_HOLD = TRACES.index("min_hold")


class Totals:
    """The traces of all spectra since the last `clear`. Each total is a pair of floats, whose sum stays exact."""

    def __init__(self, program: Program, layout: Layout, ring: cl.Buffer) -> None:
        """`ring` takes the rows."""
        self._program = program
        self._layout = layout
        self._shape = 2, len(TRACES), layout.line
        self.buffer = program.empty(2 * len(TRACES) * layout.line)
        # What a shape leaves of each batch, as `Outputs` describes them.
        self.partials = program.empty(layout.max_chunks * len(TRACES) * layout.line)
        self.segments = program.empty((layout.max_chunks + layout.max_rows) * 2 * layout.line)
        # A batch reads the row that the one before left unfinished, and writes its own into the other buffer.
        self._open_rows = [program.empty(2 * layout.line), program.empty(2 * layout.line)]
        self._merge = program.kernel("merge", self.partials, self.segments, self.buffer, ring)
        self.spectra = 0  # valid or not
        self._newest = 0  # the number of the last spectrum that was placed

    def clear(self) -> None:
        self.spectra = 0

    def place(self, first: int, spectra: int) -> int:
        """Notes the next batch, and returns the hops from the last spectrum before it to its own last."""
        if not self.spectra:
            empty = np.zeros(self._shape, np.float32)
            empty[0, _MIN_HOLD] = np.inf
            self._program.write(self.buffer, empty)
            self._newest = first
        last = first + spectra - 1
        elapsed = last - self._newest
        self._newest = last
        self.spectra += spectra
        return elapsed

    def merge(self, batch: Batch) -> None:
        """Adds the batch that the shape has just been given."""
        layout = self._layout
        vectors = layout.columns // layout.lanes
        row_jobs = batch.rows if batch.has_row_each else 2 * batch.rows  # one for the peak, and one for the mean
        jobs = len(TRACES) * layout.planes + 1 + row_jobs  # the traces, the count bin and the rows
        self._merge.launch((vectors, jobs), layout.column_group, batch.packed(), *self._open_rows)
        self._open_rows.reverse()

    def read(self) -> tuple[np.ndarray, int, int]:
        """Linear power of shape (traces, bins) in the order of TRACES, and the counts of valid and invalid spectra."""
        layout = self._layout
        if not self.spectra:
            return np.zeros((len(TRACES), layout.bins), np.float32), 0, 0
        pairs = self._program.read(self.buffer, np.empty(self._shape, np.float32))
        count_bin = pairs[:, :, layout.bins].sum(axis=0, dtype=float).tolist()
        invalid = round(count_bin[_AVERAGE])
        valid = self.spectra - invalid
        power = layout.in_bin_order(np.add(pairs[0], pairs[1], out=pairs[0]))
        if valid:
            power[_AVERAGE] /= valid
            power[_LIVE] /= count_bin[_LIVE] or 1
        else:
            power[:] = 0
        return power, valid, invalid
