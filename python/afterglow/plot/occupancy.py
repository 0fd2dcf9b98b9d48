"""Draws a map of emitter against time, in which a cell's colour is the share of the time that the emitter was on."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.patches import Patch

from ..core.colours import WATERFALL_STOPS
from .axes import palette_for
from .page import Page
from .spectrogram import UNSEEN_COLOUR

_LEAST_SHARE = 1e-4  # of the scale, which is logarithmic: a sensor's packets and a busy link must both show
_FAINTEST = 0.3  # of the colour map, at which a cell still stands out from the page
_MAX_COLUMNS = 500  # so that each is wider than a dot
_ROW_INCHES = 0.17
_MIN_MAP_INCHES = 1.2
_LABEL_INCHES = 0.42  # under the map


def draw_occupancy(
    page: Page, shares: np.ndarray, edges: np.ndarray, names: Sequence[str], ticks: Mapping[float, str], time_label: str
) -> None:
    """Draws the map, with a row for each of `names`. `ticks` has the labels of some seconds.

    `shares` has the shape (emitters, intervals), with NaN for what was not watched. Where intervals must share a
    column, it has the highest of their shares, so that a rare emission still shows.
    """
    group = math.ceil(shares.shape[1] / _MAX_COLUMNS)  # intervals per column
    shares = np.fmax.reduceat(shares, np.arange(0, shares.shape[1], group), axis=1)
    edges = np.append(edges[:-1:group], edges[-1])
    rows = np.arange(len(names) + 1) - 0.5
    height = max(_MIN_MAP_INCHES, _ROW_INCHES * len(names)) + _LABEL_INCHES
    with page.axes(height, left=1.05, right=0.7) as (ax,):
        stops = list(zip(WATERFALL_STOPS, palette_for(ax).waterfall, strict=True))
        shades = LinearSegmentedColormap.from_list("waterfall", stops)(np.linspace(_FAINTEST, 1))
        colours = LinearSegmentedColormap.from_list("occupancy", shades)
        colours = colours.with_extremes(under=page.theme.paper, bad=UNSEEN_COLOUR)
        cells = np.where(shares == 0, _LEAST_SHARE / 2, shares.clip(_LEAST_SHARE))  # quiet lies under the scale
        mesh = ax.pcolormesh(edges, rows, cells, cmap=colours, norm=LogNorm(_LEAST_SHARE, 1), rasterized=True)
        ax.hlines(rows[1:-1], edges[0], edges[-1], color=page.theme.paper, linewidth=1.2)
        ax.set_yticks(range(len(names)), names)
        ax.set_xticks(list(ticks), list(ticks.values()))
        ax.set(xlim=edges[[0, -1]], ylim=rows[[-1, 0]], xlabel=time_label)
        scale = page.figure.colorbar(mesh, cax=ax.inset_axes((1.02, 0, 0.02, 1)))
        scale.set_ticks([1e-4, 1e-3, 1e-2, 0.1, 1], labels=["≤0.01%", "0.1%", "1%", "10%", "100%"])
        scale.minorticks_off()
        key = [
            Patch(facecolor=page.theme.paper, edgecolor=page.theme.faint, linewidth=0.6, label="Quiet"),
            Patch(color=UNSEEN_COLOUR, label="Not watched"),
        ]
        ax.legend(handles=key, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
