"""The host's side of kernels/draw.cl, which draws the plot of the spectrum where its data is."""

import math
import struct
import weakref
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from ..core.colours import SINGLE_SPECTRUM
from ..core.drawing import FADE_OCTAVES, MIN_DEPTH, DrawnPlot, PlotLayout
from ..core.pixels import PixelMap
from ..core.update import TRACES
from .density import CODES, Density
from .layout import ALIGNMENT, Layout, round_up
from .program import Program
from .totals import Totals


class _Canvas(NamedTuple):
    """The pixels of a plot and then its peak trace, on the host. A CPU draws straight into that memory."""

    words: np.ndarray  # uint32
    buffer: cl.Buffer  # which stands for them


class _LastPlot(NamedTuple):
    """The plot before, whose canvas is not drawn on while this holds it."""

    drawn: DrawnPlot
    buffer: cl.Buffer


def _cell_ranges(cells: PixelMap) -> np.ndarray:
    """The first and the last cell of each value, as int32 of shape (values, 2)."""
    return np.stack([cells.cells[0], cells.cells[-1]], axis=1).astype(np.int32)


def _pixel_ranges(cells: PixelMap, pixels: int) -> np.ndarray:
    """The first and the last cell of each pixel. Where no cell lies, the first is the greater."""
    ranges = np.tile(np.array([1, 0], np.int32), (pixels, 1))
    ranges[int(cells.start) : int(cells.stop)] = _cell_ranges(cells)
    return ranges


def _description(plot: PlotLayout, owned_columns: int) -> np.ndarray:
    """The kernel's Plot."""
    points = len(plot.bins.centres)
    pixels_per_db = plot.height / (plot.top - plot.bottom)
    packed = struct.pack(
        "5iI2i8f",
        plot.width,
        plot.height,
        owned_columns,
        len(plot.verticals),
        len(plot.horizontals),
        plot.grid_colour,
        len(plot.traces),
        points,
        plot.bins.centres[0],
        (plot.bins.stop - plot.bins.start) / points,
        -10 * math.log10(2) * pixels_per_db,
        (plot.top - plot.settings.level_offset) * pixels_per_db,
        plot.thickness,
        MIN_DEPTH,
        FADE_OCTAVES,
        SINGLE_SPECTRUM,
    )
    return np.frombuffer(packed, np.uint32)


class Plotter:
    """Draws plots of one layout, from a pipeline's density and traces."""

    def __init__(self, program: Program, layout: Layout, density: Density, totals: Totals, plot: PlotLayout) -> None:
        self.plot = plot
        self._program = program
        self._density = density
        self._totals = totals
        self._free: list[_Canvas] = []  # whose plots nobody holds any more
        self._last: _LastPlot | None = None
        self._bins = layout.bins
        # A plot takes a core under a millisecond, and waking further cores would cost as much.
        owned_columns = plot.width if layout.is_cpu_shape else 1
        self._group = 1 if layout.is_cpu_shape else layout.group
        self._items = round_up(plot.width // owned_columns, self._group)

        traces = [(TRACES.index(name), colour) for name, colour in plot.traces]
        self._draw = program.kernel(
            "draw",
            program.constant(_description(plot, owned_columns)),
            density.cells,
            totals.buffer,
            program.constant(plot.density_colours),
            program.constant(_pixel_ranges(plot.levels, plot.height)),
            program.constant(_pixel_ranges(plot.columns, plot.width)),
            program.constant(np.array(plot.verticals + plot.horizontals, np.int32)),
            program.constant(np.array(traces or [(0, 0)], np.uint32)),  # a buffer cannot be empty
            program.constant(_cell_ranges(plot.bins)),
        )

    def forget_last(self) -> None:
        """Keeps the last plot's peaks out of the next, as is right after the traces have been cleared."""
        self._last = None

    def start(self, is_last_unseen: bool) -> DrawnPlot | None:
        """Queues a plot, whose arrays are valid once the program has waited. With no spectra there is none.

        If the last plot was never shown, this one's peak trace is nowhere lower than that one's.
        """
        code_range = self._density.fold()
        if not (code_range and self._totals.spectra):
            return None
        low, high = code_range
        unseen = self._last if is_last_unseen else None
        frame_state = struct.pack("3fI", self._totals.spectra, low, (high - low) / CODES, unseen is not None)
        last_buffer = unseen.buffer if unseen else self._totals.buffer  # a stand-in, which is not read
        canvas = self._free.pop() if self._free else self._new_canvas()
        self._draw.launch((self._items,), (self._group,), frame_state, canvas.buffer, last_buffer)
        self._program.start_read(canvas.buffer, canvas.words)

        pixels = canvas.words[: -self._bins].reshape(self.plot.height, self.plot.width)
        drawn = DrawnPlot(self.plot, pixels, peak=canvas.words[-self._bins :].view(np.float32))
        weakref.finalize(drawn, self._free.append, canvas)  # fresh memory would cost more than the drawing
        self._last = _LastPlot(drawn, canvas.buffer)
        return drawn

    def _new_canvas(self) -> _Canvas:
        size = 4 * (self.plot.width * self.plot.height + self._bins)  # bytes
        memory = np.empty(size + ALIGNMENT, np.uint8)
        start = -memory.ctypes.data % ALIGNMENT
        words = memory[start : start + size].view(np.uint32)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
        return _Canvas(words, cl.Buffer(self._program.context, flags, hostbuf=words))
