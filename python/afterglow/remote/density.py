"""The density as it travels: in coarse steps, with neighbouring cells merged by peak, so that no hit is lost."""

import functools
from typing import Any

import numpy as np

from ..core.checks import require
from ..core.geometry import DENSITY_LEVELS, bin_count, column_count
from ..core.rounding import divide_up
from ..core.settings import Settings
from ..core.update import Density
from .messages import number, table, whole

# log2 of the spectra in a cell, from which each step from 1 up begins. Few spectra vary by chance, so those are wide.
_EDGES = np.concatenate([(-3.5, -1.5, 0.5, 2, 3, 4, 5), np.arange(6, 50, 0.5)])
_MIDDLES = np.append(-np.inf, np.interp(np.arange(len(_EDGES)) + 0.5, np.arange(len(_EDGES)), _EDGES))
_FIFTHS = 5  # in a step
_SLACK = 2  # fifths; a cell keeps its step until it is so far beyond it

MAX_DETAIL = 8  # the coarsest


def merging(detail: int) -> tuple[int, int]:
    """The levels and the columns that become one cell."""
    return 2 ** ((detail + 1) // 2), 2 ** (detail // 2)


def _shape(detail: int, columns: int) -> tuple[int, int]:
    """Returns the rows and the columns that travel. The last row is for off the scale."""
    tall, wide = merging(detail)
    return DENSITY_LEVELS // tall + 1, divide_up(columns, wide)


def _fifths(octaves: np.ndarray) -> np.ndarray:
    places = np.interp(octaves, np.append(_EDGES[0] - 2, _EDGES), np.arange(len(_EDGES) + 1))
    return (_FIFTHS * places).astype(np.int16)


@functools.cache
def _fifths_of_codes(low: int, high: int) -> np.ndarray:
    return _fifths(np.linspace(low, high, 256, endpoint=False))


def steps_of(density: Density, detail: int, before: np.ndarray | None) -> np.ndarray:
    """Returns the steps as int8, top row first. Cells stay as `before` where they can, since changes cost bits."""
    tall, wide = merging(detail)
    codes = _merged(density.codes.reshape(-1, tall, density.codes.shape[1]).max(axis=1), wide)
    outside = _fifths(np.log2(np.maximum(_merged(density.cells[-1:], wide), 1e-9)))
    fifths = np.concatenate([_fifths_of_codes(*density.code_range).take(codes), outside])
    steps = (fifths // _FIFTHS).astype(np.int8)
    if before is not None and before.shape == steps.shape:
        excess = fifths - before * np.int16(_FIFTHS)
        np.copyto(steps, before, where=(excess >= -_SLACK) & (excess < _FIFTHS + _SLACK) & (before > 0))
    return steps


def _merged(cells: np.ndarray, wide: int) -> np.ndarray:
    merged = cells[:, ::wide].copy()
    for shift in range(1, wide):
        more = cells[:, shift::wide]
        part = merged[:, : more.shape[1]]
        np.maximum(part, more, out=part)
    return merged


def unpacked_steps(packed: dict[str, Any], before: np.ndarray | None, settings: Settings) -> np.ndarray:
    rows, columns = _shape(whole(packed["detail"], MAX_DETAIL), column_count(bin_count(settings)))
    values = table(packed["changes" if "changes" in packed else "steps"], "i", columns)
    require(len(values) == rows, "a density", f"{rows} rows", len(values))
    return (values + before if "changes" in packed else values.cumsum(axis=1)).clip(0, len(_EDGES)).astype(np.int8)


def density_of(steps: np.ndarray, packed: dict[str, Any], settings: Settings) -> Density:
    """Returns the density for those steps, with each column adding up to the weight again."""
    tall, wide = merging(packed["detail"])
    weight = number(packed["weight"], 0, 2**50)
    code_range = (-14, 18) if weight < 2**17 else (-14, 50)
    columns = column_count(bin_count(settings))

    def spread(cells: np.ndarray) -> np.ndarray:
        return np.repeat(np.repeat(cells, wide, axis=1)[:, :columns], tall, axis=0)

    counts = np.exp2(_MIDDLES).astype(np.float32).take(steps)
    counts[-1, ~steps.any(axis=0)] = 1  # a column with no hits is all off the scale
    counts *= weight / (tall * counts[:-1].sum(axis=0) + counts[-1])
    codes = np.interp(_MIDDLES, code_range, (0, 256)).clip(0, 255).astype(np.uint8).take(steps[:-1])
    cells = spread(np.concatenate([counts[-2::-1], counts[-1:]]))[: DENSITY_LEVELS + 1]
    return Density(cells, spread(codes), code_range, settings)
