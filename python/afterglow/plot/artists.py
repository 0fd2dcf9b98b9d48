"""An image, a line and a box that lose no burst, however small they are drawn.

Matplotlib scales an image down by dropping or averaging cells. These artists keep all their data, and reduce it by
its maximum whenever they are drawn, so they also stay right after a zoom, and in a file of any resolution.
"""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.patheffects import AbstractPathEffect, Stroke
from matplotlib.transforms import IdentityTransform

Range = tuple[float, float]  # the lower and the upper end, in an axis's data

_SAFE_PIXELS = 2  # of a cell at an image's edge, so that one is left after clipping
_LINE_VALUES_PER_PIXEL = 2  # so that a line's strokes overlap, and a dense stretch looks solid
_BOX_MARGIN_POINTS = 2.5  # from a box to the middle of its outline
_BOX_EDGE_POINTS = 0.7


class _Groups(NamedTuple):
    """The cells in view along one axis, in groups that are each at least a pixel wide."""

    cells: slice
    starts: np.ndarray  # each group's first cell, counted from the first in view
    extent: Range  # of those cells' outer edges

    @classmethod
    def of(cls, count: int, extent: Range, view: Range, pixels: float) -> "_Groups":
        """Groups `count` equal cells that fill `extent`, for an axis that shows `view` on so many pixels."""
        cell_width = (extent[1] - extent[0]) / count
        view_start, view_end = sorted((limit - extent[0]) / cell_width for limit in view)  # in cells
        # One more on each side, so that a line runs out of the picture.
        first = int(np.clip(np.floor(view_start) - 1, 0, count - 1))
        end = int(np.clip(np.ceil(view_end) + 1, first + 1, count))
        covered_pixels = pixels * (end - first) / (view_end - view_start)
        groups = int(np.clip(covered_pixels - 1, 1, end - first))  # one fewer, since the ends are rounded to pixels
        starts = np.rint(np.arange(groups) * ((end - first) / groups)).astype(np.intp)
        return cls(slice(first, end), starts, (extent[0] + first * cell_width, extent[0] + end * cell_width))


class PeakImage(AxesImage):
    """An image in which each pixel shows the greatest of its cells. NaN stands for a cell with no value."""

    def __init__(self, ax: Axes, cells: np.ndarray, x_extent: Range, y_extent: Range, **style: Any) -> None:
        """`cells` has the shape (y, x), both ascending, and the extents are their outer edges."""
        super().__init__(ax, origin="lower", interpolation="nearest", **style)
        self._cells = cells
        self._x_extent = x_extent
        self._y_extent = y_extent
        self._fitted_to: tuple[Any, ...] = ()
        self._fit(magnification=1.0)
        self.set_clip_path(ax.patch)

    def make_image(self, renderer: Any, magnification: float = 1.0, unsampled: bool = False) -> Any:
        self._fit(magnification)
        return super().make_image(renderer, magnification, unsampled)

    def _fit(self, magnification: float) -> None:
        ax = self.axes
        width = ax.bbox.width * magnification
        height = ax.bbox.height * magnification
        view = ax.get_xlim(), ax.get_ylim(), width, height
        if view == self._fitted_to:
            return
        self._fitted_to = view
        rows = _Groups.of(self._cells.shape[0], self._y_extent, ax.get_ylim(), height)
        columns = _Groups.of(self._cells.shape[1], self._x_extent, ax.get_xlim(), width)
        peaks = np.fmax.reduceat(self._cells[rows.cells, columns.cells], columns.starts, axis=1)
        peaks = np.fmax.reduceat(peaks, rows.starts, axis=0)
        _protect_ends(peaks, height)
        _protect_ends(peaks.T, width)
        self.set_data(peaks)
        self.set_extent(columns.extent + rows.extent)


def _protect_ends(peaks: np.ndarray, pixels: float) -> None:
    """Lets the first and the last row show in their neighbours too, if they are so thin that they may be cut off.

    Matplotlib rounds an image's size up to whole pixels, and the axes then clip the outermost.
    """
    if len(peaks) > 2 and pixels < _SAFE_PIXELS * len(peaks):
        peaks[1] = np.fmax(peaks[0], peaks[1])
        peaks[-2] = np.fmax(peaks[-2], peaks[-1])


class EnvelopeLine(Line2D):
    """A line through evenly spaced values. Where many share a pixel, it runs through their least and their greatest."""

    def __init__(self, values: np.ndarray, extent: Range, **style: Any) -> None:
        """Each value lies in the middle of its share of `extent`. NaN leaves a gap."""
        super().__init__([], [], **style)
        self._values = values
        self._extent = extent
        self._fitted_to: tuple[Any, ...] = ()

    def add_to(self, ax: Axes) -> None:
        self._fit(ax)
        ax.add_line(self)

    def draw(self, renderer: Any) -> None:
        self._fit(self.axes)
        super().draw(renderer)

    def _fit(self, ax: Axes) -> None:
        view = ax.get_xlim(), ax.bbox.width
        if view == self._fitted_to:
            return
        self._fitted_to = view
        groups = _Groups.of(len(self._values), self._extent, ax.get_xlim(), ax.bbox.width * _LINE_VALUES_PER_PIXEL)
        values = self._values[groups.cells]
        edges = np.linspace(*groups.extent, len(groups.starts) + 1)
        middles = (edges[:-1] + edges[1:]) / 2
        if len(middles) == len(values):
            self.set_data(middles, values)
        else:
            least = np.fmin.reduceat(values, groups.starts)
            greatest = np.fmax.reduceat(values, groups.starts)
            self.set_data(np.repeat(middles, 2), np.column_stack([least, greatest]).ravel())


class AroundBox(AbstractPathEffect):
    """Draws a rectangle's outline a little outside it, so that the outline does not hide a thin signal.

    The line has a dark edge on both sides, so that it stands out from bright cells too.
    """

    def draw_path(self, renderer: Any, gc: Any, tpath: Path, affine: Any, rgbFace: Any = None) -> None:
        corners = affine.transform(tpath.vertices)
        margin = renderer.points_to_pixels(_BOX_MARGIN_POINTS)
        left, bottom = corners.min(axis=0) - margin
        right, top = corners.max(axis=0) + margin
        outline = Path([(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)], closed=True)
        edge = Stroke(linewidth=gc.get_linewidth() + 2 * _BOX_EDGE_POINTS, foreground="black")
        edge.draw_path(renderer, gc, outline, IdentityTransform(), None)
        renderer.draw_path(gc, outline, IdentityTransform(), rgbFace)
