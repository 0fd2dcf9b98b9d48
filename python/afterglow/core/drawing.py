"""The plot of the spectrum as a device draws it: what a display asks for, and the pixels that it gets."""

from dataclasses import dataclass

import numpy as np

from .pixels import PixelMap
from .settings import Settings

# The density's colours run on a logarithmic scale, from a single spectrum's share up to 1.
MIN_DEPTH = 10  # octaves on that scale, however few spectra there are
FADE_OCTAVES = 4  # under a single spectrum's share, until its colour is the plot's


@dataclass(frozen=True, eq=False, kw_only=True)
class PlotLayout:
    """Where everything lies in a plot, in the screen's own pixels. Colours are 0xAARRGGBB."""

    settings: Settings  # of the analysis that it fits: that very object, and no equal one
    width: int
    height: int
    top: float  # dB at the upper edge
    bottom: float
    levels: PixelMap  # of the density, from the top row, with a value per pixel
    columns: PixelMap  # of the density, with a value per pixel
    bins: PixelMap  # with a value per point of a trace
    density_colours: np.ndarray  # uint32, from no spectrum to all of them
    verticals: tuple[int, ...]  # the grid's columns of pixels
    horizontals: tuple[int, ...]  # its rows
    grid_colour: int
    traces: tuple[tuple[str, int], ...]  # each one's name and colour; the last lies on top
    thickness: int  # of a trace


@dataclass(frozen=True, eq=False)
class DrawnPlot:
    """A finished plot. Its pixels are used again once this object has gone, so hold on to it while reading them."""

    layout: PlotLayout
    pixels: np.ndarray  # uint32, shape (height, width)
    peak: np.ndarray  # the peak trace, for when the plot is never shown: linear power per bin, without the offset


@dataclass
class PlotRequest:
    """What a display wants drawn. It sets the layout, its frame queue sets the flag, and the analysis reads both."""

    layout: PlotLayout | None = None  # None while the display draws for itself
    is_last_unseen: bool = False  # whether the last update is still in the queue
