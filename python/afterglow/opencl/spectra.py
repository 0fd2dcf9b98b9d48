"""The host's side of kernels/summarise.cl: spectra that are kept for a panorama."""

import struct
from collections.abc import Callable

import numpy as np
import pyopencl as cl

from ..core.interval import TILE
from ..core.settings import DENSITY_LEVELS
from ..core.summary import Summary, Terms
from ..core.update import TRACES
from .layout import Layout
from .program import Program, named_errors

_BINS = 2**20  # at a time


class KeptSpectra:
    """It takes the place of the detector's `Intervals` in a batch."""

    def __init__(self, program: Program, layout: Layout, listener: Callable[[int, int], None]) -> None:
        """`listener` gets the first one's number and their count, and may then call `read` or `start_summary`."""
        self.room, self._layout = max(16, _BINS // layout.bins), layout
        self._program, self._listener = program, listener
        self.buffer = program.empty(self.room * (layout.bins + TILE))
        self._traces = len(TRACES) * layout.line
        self._results = program.empty(self._traces + (min(layout.bins, 4096) + 2 * layout.lanes) * (DENSITY_LEVELS + 1))
        self._summarise = program.kernel("summarise", self.buffer, self._results)

    def place(self, first: int, spectra: int) -> tuple[int, int]:
        self._first, self._count = first, spectra
        return 0, 1

    def advance(self) -> None:
        self._listener(self._first, self._count)

    def read(self) -> np.ndarray:
        """Power of shape (spectra, bins), which is 0 for an invalid one."""
        bins = self._layout.bins
        return self._program.read(self.buffer, np.empty((self._count, bins + TILE), np.float32))[:, :bins]

    def start_summary(self, terms: Terms) -> Callable[[], Summary]:
        """Returns what waits for it."""
        layout, bins = self._layout, terms.bins
        numbers = self._count, bins.start, bins.stop, terms.lead, terms.width, terms.columns
        group, jobs = layout.group if layout.lanes == 1 else 1, 2 * (layout.bins // layout.lanes + 1)
        self._summarise.launch((-(-jobs // group) * group,), (group,), struct.pack("6I4f", *numbers, *terms[3:]))
        size = self._traces + terms.columns * (DENSITY_LEVELS + 1)
        results, end, queue = np.empty(size, np.float32), self._traces, self._program.queue
        arrival = cl.enqueue_copy(queue, results, self._results, is_blocking=False)
        queue.flush()

        def wait() -> Summary:
            with named_errors():
                arrival.wait()
            traces, density = results[:end].reshape(len(TRACES), -1), results[end:]
            count, weight = traces[:2, layout.bins].tolist()
            return Summary(traces[:, bins], count, weight, density.reshape(terms.columns, -1))

        return wait
