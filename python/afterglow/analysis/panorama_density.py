"""A density whose columns each have spectra of their own."""

import math

import numpy as np

from ..core.geometry import DENSITY_LEVELS, density_levels
from ..core.settings import Settings
from ..core.summary import Summary
from ..core.update import Density

_ROWS = DENSITY_LEVELS + 1  # the last is for off the scale
_CODE_RANGE = -14, 18
_MAX_GROWTH = 30.0  # e-foldings


class ColumnDensity:
    """New spectra count for more and more, which is cheaper than fading every cell."""

    def __init__(self, columns: int) -> None:
        self._counts = np.zeros((columns, _ROWS), np.float32)
        self._origins, self._latest = np.zeros((2, columns))  # seconds: when a spectrum weighed 1, and the last one
        self._is_stale, self._weights, self._whole = np.ones(columns, bool), np.zeros(columns), 0.0
        self._cells = np.zeros((_ROWS, columns), np.float32)
        self._codes = np.zeros((DENSITY_LEVELS, columns), np.uint8)
        self.scale, self._persistence = (0.0, 0.0), math.inf

    def configure(self, settings: Settings) -> None:
        levels = density_levels(settings) - settings.level_offset
        step = (levels[-1] - levels[0]) / (len(levels) - 1)
        if (scale := (10 * math.log10(2) / step, -levels[0] / step)) != self.scale:
            self.scale = scale
            self.clear(slice(None))
        if settings.persistence != self._persistence:
            self._fade_to(slice(None), self._latest)
            self._persistence = settings.persistence

    def clear(self, columns: slice) -> None:
        self._counts[columns], self._is_stale[columns] = 0, True

    def add(self, first: int, summary: Summary, time: float) -> None:
        """From that column on."""
        weights, cells = summary.density, summary.cells
        columns = slice(first, first + (len(weights) if cells is None else cells.shape[1]))
        if (time - self._origins[columns].min()) / self._persistence > _MAX_GROWTH:
            self._fade_to(columns, time)
        growth = np.exp((time - self._origins[columns]) / self._persistence, dtype=np.float32)
        if cells is None:
            self._counts[columns] += np.multiply(weights, growth[:, None], out=weights)
        else:
            for row, weight in zip(cells, weights * growth, strict=True):
                self._counts[columns].ravel()[row] += weight
        self._latest[columns], self._is_stale[columns] = time, True

    def read(self, settings: Settings) -> Density:
        """Every column is scaled to the same weight, which is that of the best seen."""
        stale = np.flatnonzero(self._is_stale)
        fading = np.exp((self._origins - self._latest)[stale] / self._persistence)
        self._weights[stale] = self._counts[stale].sum(axis=1) * fading
        if (whole := 2.0 ** min(17, math.ceil(math.log2(max(1, self._weights.max()))))) != self._whole:
            self._whole, stale = whole, np.arange(len(self._weights))
        if len(stale):
            span = slice(stale[0], stale[-1] + 1)
            counts = self._counts[span]
            sums = counts.sum(axis=1, keepdims=True)
            cells = counts * (whole / np.where(sums > 0, sums, np.inf))
            cells[sums[:, 0] == 0, -1] = whole
            codes = (cells[:, -2::-1].view(np.int32) >> 20) - 8 * (127 + _CODE_RANGE[0])  # nearly log2, in eighths
            self._cells, self._codes, self._is_stale[:] = self._cells.copy(), self._codes.copy(), False
            self._cells[:, span], self._codes[:, span] = cells.T, codes.clip(0, 255).astype(np.uint8).T
        return Density(self._cells, self._codes, _CODE_RANGE, settings)

    def _fade_to(self, columns: slice, time: np.ndarray | float) -> None:
        fading = np.exp(-np.maximum(time - self._origins[columns], 0) / self._persistence, dtype=np.float32)
        self._counts[columns] *= fading[:, None]
        self._origins[columns] = time
