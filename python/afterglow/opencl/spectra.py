"""The host's side of kernels/summarise.cl: spectra that are kept on the device, and reduced there for a panorama."""

import struct
from collections.abc import Callable

import numpy as np
import pyopencl as cl

from ..core.geometry import DENSITY_LEVELS, MAX_COLUMNS
from ..core.interval import TILE
from ..core.summary import Summary, Terms
from ..core.update import TRACES
from .layout import Layout, round_up
from .program import Program, named_errors

MAX_KEPT_BINS = 2**20  # at a time; it bounds their memory
_MIN_KEPT_SPECTRA = 16


class KeptSpectra:
    """Keeps one batch's spectra, and tells a listener of them.

    A pipeline fills it as it fills the detector's `Intervals`: by `room`, `place`, `buffer` and `advance`.
    """

    def __init__(self, program: Program, layout: Layout, listener: Callable[[int, int], None]) -> None:
        """`listener` gets the first spectrum's number and their count, and may then call `read` or `start_summary`."""
        self._program = program
        self._layout = layout
        self._listener = listener
        self.room = max(_MIN_KEPT_SPECTRA, MAX_KEPT_BINS // layout.bins)  # spectra
        self.buffer = program.empty(self.room * (layout.bins + TILE))
        self._first = 0
        self._count = 0
        # The results are the traces and then the density. A tuning may straddle columns, and whole vectors are written.
        self._trace_floats = len(TRACES) * layout.line
        max_columns = min(layout.bins, MAX_COLUMNS) + 2 * layout.lanes
        self._results = program.empty(self._trace_floats + max_columns * (DENSITY_LEVELS + 1))
        self._summarise = program.kernel("summarise", self.buffer, self._results)

    def place(self, first: int, spectra: int) -> tuple[int, int]:
        """Notes the next batch, and returns its `first_kept` and `kept_stride`: all its spectra are kept."""
        self._first = first
        self._count = spectra
        return 0, 1

    def advance(self) -> None:
        """Tells the listener of the batch that has just been queued."""
        self._listener(self._first, self._count)

    def read(self) -> np.ndarray:
        """The batch's power, as float32 of shape (spectra, bins). An invalid spectrum is all zero."""
        bins = self._layout.bins
        lines = self._program.read(self.buffer, np.empty((self._count, bins + TILE), np.float32))
        return lines[:, :bins]

    def start_summary(self, terms: Terms) -> Callable[[], Summary]:
        """Queues the batch's summary, and returns a function that waits for it."""
        layout = self._layout
        group = 1 if layout.is_cpu_shape else layout.group
        jobs = 2 * (layout.bins // layout.lanes + 1)  # traces and density take turns; the count bin is one more
        self._summarise.launch((round_up(jobs, group),), (group,), self._packed(terms))
        results = np.empty(self._trace_floats + terms.columns * (DENSITY_LEVELS + 1), np.float32)
        arrival = cl.enqueue_copy(self._program.queue, results, self._results, is_blocking=False)
        self._program.queue.flush()

        def wait() -> Summary:
            with named_errors():
                arrival.wait()
            traces = results[: self._trace_floats].reshape(len(TRACES), -1)
            density = results[self._trace_floats :].reshape(terms.columns, -1)
            count, live_weight = traces[:2, layout.bins].tolist()  # the count bin of the two traces that are sums
            return Summary(traces[:, terms.bins], count, live_weight, density)

        return wait

    def _packed(self, terms: Terms) -> bytes:
        """The kernel's argument `summary`."""
        return struct.pack(
            "6I4f",
            self._count,
            terms.bins.start,
            terms.bins.stop,
            terms.lead,
            terms.width,
            terms.columns,
            terms.live_rate,
            terms.fade_rate,
            terms.level_scale,
            terms.level_bias,
        )
