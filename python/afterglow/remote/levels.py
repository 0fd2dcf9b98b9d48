"""Traces and rows of levels as whole numbers that deflate well."""

import math
from typing import Any

import numpy as np

from ..core.geometry import FLOOR
from ..core.rows import CODES_PER_DB, FLOOR_CODE, MAX_CODE
from ..core.settings import LIMITS
from .messages import Array, number, table

TRACE_STEP = 3 / 32  # dB; rounding to it is wrong by under 0.05
ROW_STEP = 31 / 32  # dB; rounding to it is wrong by under 0.5

_TILE = 16  # columns
_SAMPLED_ROWS = 8  # from which a tile's typical code is taken
_MANY_ROWS = 64  # from which deflating only runs is worth its speed
_CODES_PER_ROW_STEP = round(ROW_STEP * CODES_PER_DB)  # which is a whole number
_MAX_STEPS = 2**14 - 1  # so that the difference of two fits in 16 bits


def codes_of(levels: np.ndarray, step: float, level_offset: float = 0.0) -> np.ndarray:
    """Steps above the floor. NaN becomes -1."""
    steps = (levels - np.float32(FLOOR + level_offset)) / np.float32(step)
    np.fmax(steps.clip(0, _MAX_STEPS), -1, out=steps)
    return np.rint(steps, out=steps).astype(np.int16)


def levels_of(codes: np.ndarray, step: float, level_offset: float = 0.0) -> np.ndarray:
    return codes.clip(0, _MAX_STEPS) * np.float32(step) + np.float32(FLOOR + level_offset)


def row_steps(codes: np.ndarray) -> np.ndarray:
    """The codes of `Rows` as the nearest steps of ROW_STEP above the floor."""
    rounded = np.minimum(codes, MAX_CODE - _CODES_PER_ROW_STEP) + np.uint16(_CODES_PER_ROW_STEP // 2 - FLOOR_CODE)
    return np.asarray(rounded // np.uint16(_CODES_PER_ROW_STEP)).view(np.int16)


def row_codes(steps: np.ndarray) -> np.ndarray:
    """The codes of `Rows` for steps of ROW_STEP above the floor."""
    highest = (MAX_CODE - FLOOR_CODE) // _CODES_PER_ROW_STEP
    return np.asarray(steps.clip(0, highest).astype(np.uint16) * np.uint16(_CODES_PER_ROW_STEP) + np.uint16(FLOOR_CODE))


def trace_codes(levels: np.ndarray, level_offset: float) -> np.ndarray:
    """Steps above the floor, and -1 for NaN.

    A stretch that was measured with a lower offset can lie under the floor. Its steps there count down from -2.
    """
    steps = np.rint((levels - np.float32(FLOOR + level_offset)) / np.float32(TRACE_STEP))
    steps[steps < 0] -= 1
    steps[np.isnan(steps)] = -1
    return steps.clip(-_MAX_STEPS, _MAX_STEPS, out=steps).astype(np.int16)


def trace_levels(codes: np.ndarray, level_offset: float) -> np.ndarray:
    """The levels of `trace_codes`, with the floor for NaN."""
    steps = codes.astype(np.float32)
    steps[codes < 0] += 1
    return steps * np.float32(TRACE_STEP) + np.float32(FLOOR + level_offset)


def checked_offset(level_offset: Any) -> float:
    allowed = LIMITS["level_offset"]
    return number(level_offset, allowed.minimum, allowed.maximum)


def packed_rows(codes: np.ndarray) -> list[Array]:
    """A typical code for each tile of columns, and each cell's difference from that."""
    rows, columns = codes.shape
    padded_columns = np.arange(math.ceil(columns / _TILE) * _TILE).clip(0, columns - 1)
    sample = codes[:: math.ceil(rows / _SAMPLED_ROWS), padded_columns]
    tiles = sample.reshape(len(sample), -1, _TILE).swapaxes(0, 1).reshape(-1, len(sample) * _TILE)
    middle = tiles.shape[1] // 2
    medians = np.partition(tiles, middle, axis=1)[:, middle]
    differences = codes - np.repeat(medians, _TILE)[:columns]
    only_runs = not differences[0].any() or rows > _MANY_ROWS
    return [Array(np.diff(medians, prepend=0)[None]), Array(differences, runs=only_runs)]


def unpacked_rows(packed: list[Any], columns: int) -> np.ndarray:
    steps, differences = packed
    medians = table(steps, "i", math.ceil(columns / _TILE))[0].cumsum(dtype=np.int16)
    return np.asarray(table(differences, "i", columns) + np.repeat(medians, _TILE)[:columns])
