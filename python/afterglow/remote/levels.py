"""Traces and rows of levels as whole numbers that deflate well."""

import math
from typing import Any

import numpy as np

from ..core.settings import FLOOR, LIMITS
from .messages import Array, number, table

TRACE_STEP, ROW_STEP = 3 / 32, 31 / 32  # dB; rounding to them is wrong by under 0.05 and 0.5

_TILE = 16  # columns
_MAX_CODE = 2**14 - 1  # so that the difference of two fits in 16 bits


def codes_of(levels: np.ndarray, step: float, level_offset: float = 0.0) -> np.ndarray:
    """Steps above the floor. NaN becomes -1."""
    steps = (levels - np.float32(FLOOR + level_offset)) / np.float32(step)
    return np.rint(np.fmax(steps.clip(0, _MAX_CODE), -1, out=steps), out=steps).astype(np.int16)


def levels_of(codes: np.ndarray, step: float, level_offset: float = 0.0) -> np.ndarray:
    return codes.clip(0, _MAX_CODE) * np.float32(step) + np.float32(FLOOR + level_offset)


def trace_codes(levels: np.ndarray, level_offset: float) -> np.ndarray:
    """Steps above the floor, and -1 for NaN.

    A stretch that was measured with a lower offset can lie under the floor. Its steps there count down from -2.
    """
    steps = np.rint((levels - np.float32(FLOOR + level_offset)) / np.float32(TRACE_STEP))
    steps[steps < 0] -= 1
    steps[np.isnan(steps)] = -1
    return steps.clip(-_MAX_CODE, _MAX_CODE, out=steps).astype(np.int16)


def trace_levels(codes: np.ndarray, level_offset: float) -> np.ndarray:
    """The levels of `trace_codes`, with the floor for NaN."""
    steps = codes.astype(np.float32)
    steps[codes < 0] += 1
    return steps * np.float32(TRACE_STEP) + np.float32(FLOOR + level_offset)


def checked_offset(level_offset: Any) -> float:
    lowest, highest, _ = LIMITS["level_offset"]
    return number(level_offset, lowest, highest)


def packed_rows(codes: np.ndarray) -> list[Array]:
    """A typical code for each tile of columns, and each cell's difference from that."""
    rows, columns = codes.shape
    sample = codes[:: -(-rows // 8), np.arange(math.ceil(columns / _TILE) * _TILE).clip(0, columns - 1)]
    tiles = sample.reshape(len(sample), -1, _TILE).swapaxes(0, 1).reshape(-1, len(sample) * _TILE)
    medians = np.partition(tiles, middle := tiles.shape[1] // 2, axis=1)[:, middle]
    differences = codes - np.repeat(medians, _TILE)[:columns]
    return [Array(np.diff(medians, prepend=0)[None]), Array(differences, runs=not differences[0].any() or rows > 64)]


def unpacked_rows(packed: list[Any], columns: int) -> np.ndarray:
    steps, differences = packed
    medians = table(steps, "i", math.ceil(columns / _TILE))[0].cumsum(dtype=np.int16)
    return np.asarray(table(differences, "i", columns) + np.repeat(medians, _TILE)[:columns])
