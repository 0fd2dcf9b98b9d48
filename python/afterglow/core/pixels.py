"""Fits cells of data to pixels or columns. Ordinary scaling would drop cells, and with them bursts."""

import functools
import math
from dataclasses import dataclass

import numpy as np

_MANY = 64  # cells per value, beyond which one call of reduceat beats a call for each


@dataclass(frozen=True, eq=False)
class PixelMap:
    """Shows cells along one axis. Each output value is the greatest of some cells."""

    cells: np.ndarray  # indices, shape (cells per value, values)
    start: float  # pixels; the values are spread evenly from here
    stop: float
    unmerged: slice | None = None  # the same cells, where each is a value of its own

    def apply(self, data: np.ndarray, axis: int, merge: np.ufunc = np.maximum) -> np.ndarray:
        """Returns `data` with the cells along `axis` merged into values. That may be a view of `data`."""
        earlier_axes = (slice(None),) * axis
        if self.unmerged:
            return data[(*earlier_axes, self.unmerged)]
        if len(self.cells) > _MANY:  # the cells of neighbouring values then follow each other
            first = self.cells[0, 0]
            end = self.cells[-1, -1] + 1
            shown = data[(*earlier_axes, slice(first, end))]
            return np.asarray(merge.reduceat(shown, self.cells[0] - first, axis))
        values = data.take(self.cells[0], axis, mode="clip")  # the mode skips a check of each index
        for more in self.cells[1:]:
            merge(values, data.take(more, axis, mode="clip"), out=values)
        return values

    @functools.cached_property
    def centres(self) -> np.ndarray:
        """Each value's place in pixels."""
        values = self.cells.shape[1]
        return self.start + (np.arange(values) + 0.5) * ((self.stop - self.start) / values)


@functools.lru_cache(maxsize=64)
def map_to_pixels(count: int, start: float, stop: float, pixels: int, per_pixel: bool = False) -> PixelMap | None:
    """Shows `count` cells that lie from `start` to `stop`, on pixels 0 to `pixels`. None if they are out of sight.

    Narrow cells are merged to a value per pixel. Wide ones stay a value each, unless `per_pixel`.
    """
    left = max(0, math.floor(start))
    right = min(pixels, math.ceil(stop))
    if left >= right or stop <= start:
        return None
    width = (stop - start) / count  # pixels, of a cell
    edges = (np.arange(left, right + 1) - start) / width  # of the pixels, in cells
    if width == 1 and start % 1 == 0:
        first = int(edges[0])
        end = int(edges[-1])
        return PixelMap(np.arange(first, end)[None], left, right, slice(first, end))
    if width <= 1:
        # A cell goes to the pixel that holds its centre.
        bounds = np.clip(np.ceil(edges - 0.5), 0, count).astype(np.intp)
        firsts = np.minimum(bounds[:-1], count - 1)
        lasts = np.maximum(firsts, bounds[1:] - 1)
        steps = np.arange((lasts - firsts).max() + 1)
        cells = np.minimum(firsts + steps[:, None], lasts)  # a pixel with fewer cells repeats its last
        return PixelMap(cells, left, right)
    if per_pixel:
        under_centres = (edges[:-1] + edges[1:]) // 2
        return PixelMap(np.clip(under_centres, 0, count - 1).astype(np.intp)[None], left, right)
    # One more on each side, so that a trace runs out of the picture.
    first = max(0, math.floor(edges[0]) - 1)
    end = min(count, math.ceil(edges[-1]) + 1)
    return PixelMap(np.arange(first, end)[None], start + first * width, start + end * width, slice(first, end))
