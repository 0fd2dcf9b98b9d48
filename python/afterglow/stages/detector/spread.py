"""Measures how much rougher the noise is than white Gaussian noise, and raises the thresholds to match."""

import numpy as np

from ...core.interval import BLOCKS, WIDTHS, Interval
from .floor import NoiseFloor
from .lines import spectra_at
from .statistics import NoiseModel

_LINES = 16  # of each block that are looked at, at most
_MEMORY = 8  # measurements
_MIN_QUIET_BLOCKS = 6
_SIGNAL = 4.0  # times a threshold; a block with a cell so strong holds a signal, and tells nothing of the noise
_MEDIAN_CHANCE = 0.7  # cells in a block that are expected over the median of its highest, which is about ln 2
_CHANCE_RATIO = 1.15  # that white Gaussian noise reaches in a quarter of its blocks
_MAX_FACTOR = 4.0  # so that a band full of weak signals is not taken for rough noise


class Spread:
    """The highest cell of each width in a block of noise, as a multiple of what white Gaussian noise gives."""

    def __init__(self, model: NoiseModel) -> None:
        self._model = model
        self._factors = np.ones((3, 1, len(WIDTHS)))  # of the thresholds' heights, for each level and width
        self._ratios: np.ndarray = np.empty((0, len(WIDTHS)))  # of heights over the floor, for each recent block

    def measure(self, interval: Interval, floor: NoiseFloor, thresholds: np.ndarray) -> None:
        """Adds the blocks of an interval that hold no strong signal. `thresholds` are those of single lines."""
        size = self._model.size
        block_lines = interval.length // BLOCKS
        lines = min(block_lines, _LINES)
        blocks = np.flatnonzero(interval.shares > 0.99)
        if len(blocks) < _MIN_QUIET_BLOCKS:
            return
        gains = floor.gains[blocks, None].astype(np.float32)
        # Steady signals count as floor.
        usual = np.maximum(floor.raised_shape, np.median(interval.blocks[blocks] / gains, axis=0)).astype(np.float32)
        cells = spectra_at(interval, (blocks[:, None] * block_lines + np.arange(lines)).ravel()).reshape(
            -1, lines, size
        )
        cells /= (gains * usual)[:, None]

        highest = []
        expected = []
        for width in np.minimum(WIDTHS, size).tolist():
            merged = cells.shape[2] * width // size
            cells = np.einsum("btcm->btc", cells.reshape(len(blocks), lines, -1, merged)) / merged
            highest.append(cells.max(axis=(1, 2)))
            expected.append(self._model.quantile(1, width, _MEDIAN_CHANCE / cells[0].size))
        heights = np.transpose(highest)
        is_quiet = (heights < _SIGNAL * thresholds).all(axis=1)
        ratios = (heights[is_quiet] - 1) / (np.array(expected) - 1)
        self._ratios = np.vstack([self._ratios, ratios])[-_MEMORY * BLOCKS :]
        if len(self._ratios) >= _MIN_QUIET_BLOCKS:
            # A rough block counts for the shortest cells, and the usual one for those that even out what is rare.
            rough, usual = np.quantile(self._ratios, [0.75, 0.5], axis=0)
            # A threshold lies about three times as far out in the tail as a block's highest cell, with more excess.
            factors = np.maximum(np.stack([rough, usual, usual]) / _CHANCE_RATIO, 1) ** 3
            self._factors = np.minimum(factors, _MAX_FACTOR)[:, None]

    def raised(self, thresholds: np.ndarray) -> np.ndarray:
        """Returns thresholds for this noise, from those for white Gaussian noise. Shape (levels, 2, widths)."""
        return np.asarray(1 + (thresholds - 1) * self._factors[: len(thresholds)])
