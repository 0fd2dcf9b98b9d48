"""Gathers the cells that the device has found over their thresholds into connected regions."""

from dataclasses import dataclass

import numpy as np

from ...core.interval import BLOCKS, TILE, WIDTHS, Interval
from .humps import humps
from .scales import ALIKE, CORE
from .tables import Groups, Table

# The device searches the lines themselves (level 0), their means by 16 (level 1), and their means by 256 (level 2).
# It reports the best cell in each row of 4 such lines and each tile of 16 bins.
_ROW_LINES = 4
_MEAN_LINES = 16  # from one level to the next
_HOLE_TILES = 3  # that may be empty within a faint wide signal
_SURE_SCORE = 4.0  # times its threshold, from which a cell is no chance peak of something fainter


@dataclass
class Regions(Table):
    """Boxes around connected cells. Times are lines of the interval, and frequencies are bins."""

    start: np.ndarray
    stop: np.ndarray
    low: np.ndarray
    high: np.ndarray
    peak: np.ndarray  # the most power over the background in one tile
    cell_width: np.ndarray  # bins, of the cells that found most of it
    contrast: np.ndarray  # of those cells' power over the background


@dataclass
class _Cells(Table):
    """The best cell of each row and tile that has one, in that order."""

    row: np.ndarray  # counted through all levels
    tile: np.ndarray
    level: np.ndarray
    width: np.ndarray  # bins
    contrast: np.ndarray  # its power over the background, as a share of that
    score: np.ndarray  # the same, as a multiple of what it needed
    power: np.ndarray  # over the background, in its tile


class _Layout:
    """Where the rows of each level lie in the device's words."""

    def __init__(self, interval: Interval) -> None:
        self.rows = np.array(interval.levels) // _ROW_LINES
        self.firsts = self.rows.cumsum() - self.rows
        self.shape = int(self.rows.sum()), interval.blocks.shape[1] // TILE

    def image(self, cells: _Cells, values: np.ndarray, fill: int) -> np.ndarray:
        """Returns the values by row and tile. One more row and column of `fill` lie beyond both ends."""
        image = np.full((self.shape[0] + 1, self.shape[1] + 1), fill, values.dtype)
        image[cells.row, cells.tile] = values
        return image

    def moved(self, cells: _Cells, rows: int) -> np.ndarray:
        """Returns the row that lies so many after each cell's, or -1 if its level has none."""
        place = cells.row + rows - self.firsts[cells.level]
        return np.where((place >= 0) & (place < self.rows[cells.level]), cells.row + rows, -1)

    def above(self, cells: _Cells, level: int) -> np.ndarray:
        """Returns the row of a coarser level that holds each cell, or -1 for a cell that is as coarse."""
        merged = _MEAN_LINES ** np.maximum(0, level - cells.level)
        return np.where(cells.level < level, self.firsts[level] + (cells.row - self.firsts[cells.level]) // merged, -1)


def regions_in(interval: Interval, background: np.ndarray, gains: np.ndarray, thresholds: np.ndarray) -> Regions | None:
    """Searches an interval on the device. A bin's `background` is multiplied by the gain of its block."""
    layout = _Layout(interval)
    row_gains = np.concatenate([_per_row(gains, rows) for rows in layout.rows.tolist()])
    words = interval.candidates(background, row_gains, thresholds)
    if words is None:
        return None
    cells = _decoded(words, layout, background.reshape(-1, TILE).min(axis=1), row_gains, thresholds)
    cells = cells[_is_core(cells, layout) & _needs_its_length(cells, layout)]
    return _boxes(cells, _connected(cells, layout), layout, interval.filled) if len(cells) else None


def _per_row(gains: np.ndarray, rows: int) -> np.ndarray:
    return np.asarray(gains.repeat(max(1, rows // BLOCKS)).reshape(rows, -1).max(axis=1))


def _decoded(
    words: np.ndarray, layout: _Layout, tile_noise: np.ndarray, row_gains: np.ndarray, thresholds: np.ndarray
) -> _Cells:
    """Returns the cells that the words of kernels/detect.cl describe."""
    row, tile = np.divmod(np.flatnonzero(words), words.shape[1])
    found = words[row, tile]
    is_long, kind = np.divmod(found & 15, len(WIDTHS))
    level = layout.firsts.searchsorted(row, "right") - 1
    width = np.take(WIDTHS, kind)
    contrast = found.view(np.float32).astype(float) - 1
    score = contrast / (thresholds[level, is_long, kind] - 1)
    power = contrast * row_gains[row] * tile_noise[tile] * np.minimum(width, TILE)
    return _Cells(row, tile, level, width, contrast, score, power)


def _is_core(cells: _Cells, layout: _Layout) -> np.ndarray:
    """Whether each cell is no mere skirt or edge of a stronger one. Splatter would connect every signal to all."""
    row_humps = humps(cells.row * (layout.shape[1] + 1) + cells.tile, cells.power)
    is_skirt = CORE * cells.power < row_humps.each(row_humps.max(cells.power))
    is_carrier = (cells.width < TILE) & (cells.score > _SURE_SCORE)
    image = layout.image(cells, cells.power, 0)
    beside = np.maximum(image[layout.moved(cells, -1), cells.tile], image[layout.moved(cells, 1), cells.tile])
    is_edge = CORE * cells.power < beside
    return (is_carrier | ~is_skirt) & ~is_edge


def _needs_its_length(cells: _Cells, layout: _Layout) -> np.ndarray:
    """Whether each is more than the blur of distinct shorter cells, within it or in the tiles beside."""
    explained = np.zeros(len(cells))
    columns = layout.shape[1] + 1
    size = (layout.shape[0] + 1) * columns
    for level in range(1, len(layout.rows)):
        finer = cells[(cells.level < level) & (cells.score > _SURE_SCORE)]
        share = finer.power / _MEAN_LINES ** (level - finer.level)
        # Where a row's best cell is one of its four lines, it has up to four times the row's mean.
        sums = _ROW_LINES * np.bincount(layout.above(finer, level) * columns + finer.tile, share, size)
        own = cells.row * columns + cells.tile
        explained += sums[own - 1] + sums[own] + sums[own + 1]
    return np.asarray(explained < cells.power)


def _connected(cells: _Cells, layout: _Layout) -> Groups:
    """Connects each cell to those of like power that it touches or lies in."""
    numbers = np.arange(len(cells))
    image = layout.image(cells, numbers, -1)
    next_row = layout.moved(cells, 1)
    touched = [image[cells.row, cells.tile + 1], *(image[next_row, cells.tile + step] for step in (-1, 0, 1))]
    # The device marks no wide cell where a narrower one is over its threshold, so a faint wide signal has holes.
    is_hazy = (cells.score < _SURE_SCORE) & (cells.width >= TILE)
    beyond = (np.minimum(cells.tile + step, layout.shape[1]) for step in range(2, _HOLE_TILES + 2))
    touched += [np.where(is_hazy, image[cells.row, tile], -1) for tile in beyond]
    holding = [image[layout.above(cells, level), cells.tile] for level in range(1, len(layout.rows))]
    neighbours = np.stack(touched + holding, axis=1)
    firsts, columns = np.nonzero(neighbours >= 0)
    seconds = neighbours[firsts, columns]
    ratio = cells.power[firsts] / cells.power[seconds]
    is_alike = (ratio < ALIKE) & (ratio > 1 / ALIKE)
    return Groups.linked(len(cells), firsts[is_alike], seconds[is_alike])


def _boxes(cells: _Cells, groups: Groups, layout: _Layout, filled: int) -> Regions:
    lines = _ROW_LINES * _MEAN_LINES**cells.level
    start = (cells.row - layout.firsts[cells.level]) * lines
    energy = cells.power * lines
    return Regions(
        start=groups.min(start),
        stop=np.minimum(groups.max(start + lines), filled),
        low=groups.min(cells.tile) * TILE,
        high=(groups.max(cells.tile) + 1) * TILE,
        peak=groups.max(cells.power),
        cell_width=np.exp(groups.mean(np.log(cells.width), energy)),
        contrast=np.exp(groups.mean(np.log(cells.contrast), energy)),
    )
