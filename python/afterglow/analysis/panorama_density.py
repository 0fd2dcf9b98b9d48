"""The density of a sweep, whose columns each have spectra of their own."""

import math

import numpy as np

from ..core.geometry import DENSITY_LEVELS, density_levels
from ..core.settings import Settings
from ..core.summary import Summary
from ..core.update import Density

_ROWS = DENSITY_LEVELS + 1  # the last is for levels off the scale
_CODE_RANGE = -14, 18  # log2 of the weights that the codes 0 and 256 stand for
_CODES_PER_OCTAVE = 8
_MAX_WEIGHT_LOG2 = 17  # of a whole column, which must have a code
_MAX_GROWTH = 30.0  # e-foldings of a new spectrum's weight, well within float32's range
_ALL = slice(None)


class ColumnDensity:
    """Counts levels per column. New spectra count for more and more, which is cheaper than fading every cell."""

    def __init__(self, columns: int) -> None:
        self.scale = 0.0, 0.0  # a power's row is scale[0] * log2(power) + scale[1]
        self._persistence = math.inf  # seconds
        self._counts = np.zeros((columns, _ROWS), np.float32)
        self._origins = np.zeros(columns)  # seconds, at which a spectrum of each column had the weight 1
        self._latest = np.zeros(columns)  # seconds, of each column's last spectrum
        # What the last `read` worked out, which holds for the columns that are not stale.
        self._is_stale = np.ones(columns, bool)
        self._sums = np.zeros(columns, np.float32)  # of each column's counts
        self._weights = np.zeros(columns)  # of all spectra of a column, if its last has the weight 1
        self._common_weight = 0.0  # to which every column is scaled
        self._cells = np.zeros((columns, _ROWS), np.float32)  # in the order of the counts
        self._codes = np.zeros((DENSITY_LEVELS, columns), np.uint8)

    def configure(self, settings: Settings) -> None:
        levels = density_levels(settings) - settings.level_offset
        step = (levels[-1] - levels[0]) / (len(levels) - 1)
        scale = 10 * math.log10(2) / step, -levels[0] / step
        if scale != self.scale:
            self.scale = scale
            self.clear(_ALL)
        if settings.persistence != self._persistence:
            self._fade_to(_ALL, self._latest)
            self._persistence = settings.persistence

    def clear(self, columns: slice) -> None:
        self._counts[columns] = 0
        self._is_stale[columns] = True

    def add(self, first_column: int, summary: Summary, time: float) -> None:
        """Counts the summary's spectra, the last of which is at `time` seconds."""
        weights = summary.density
        cells = summary.cells
        count = len(weights) if cells is None else cells.shape[1]
        columns = slice(first_column, first_column + count)
        if (time - self._origins[columns].min()) / self._persistence > _MAX_GROWTH:
            self._fade_to(columns, time)
        growth = np.exp((time - self._origins[columns]) / self._persistence, dtype=np.float32)
        if cells is None:
            self._counts[columns] += np.multiply(weights, growth[:, None], out=weights)
        else:
            for spectrum_cells, spectrum_weights in zip(cells, weights * growth, strict=True):
                self._counts[columns].ravel()[spectrum_cells] += spectrum_weights
        self._latest[columns] = time
        self._is_stale[columns] = True

    def read(self, settings: Settings) -> Density:
        """Returns the density with every column scaled to one weight: that of the best seen, up to a power of two."""
        changed = np.flatnonzero(self._is_stale)
        stale = slice(changed[0], changed[-1] + 1) if len(changed) else slice(0)
        self._sums[stale] = np.einsum("cl->c", self._counts[stale])  # several times as fast as `sum` on short rows
        fading = np.exp((self._origins - self._latest)[stale] / self._persistence)
        self._weights[stale] = self._sums[stale] * fading
        octaves = math.ceil(math.log2(max(1, self._weights.max())))
        common_weight = 2.0 ** min(_MAX_WEIGHT_LOG2, octaves)
        if common_weight != self._common_weight:
            self._common_weight = common_weight
            self._rescale(_ALL)
        elif len(changed):
            self._rescale(stale)
        return Density(self._cells.T, self._codes, _CODE_RANGE, settings)

    def _rescale(self, columns: slice) -> None:
        """Works out those columns' cells and codes, in new arrays, since earlier updates still hold the old ones."""
        sums = self._sums[columns]
        scales = np.float32(self._common_weight) / np.where(sums > 0, sums, np.float32(np.inf))
        self._cells = np.empty_like(self._cells) if len(sums) == len(self._sums) else self._cells.copy()
        cells = np.multiply(self._counts[columns], scales[:, None], out=self._cells[columns])
        cells[sums == 0, -1] = self._common_weight  # a column that was never seen is off the scale
        self._codes = self._codes.copy()
        self._codes[:, columns] = _codes_of(cells).T[-2::-1]  # highest first
        self._is_stale[:] = False

    def _fade_to(self, columns: slice, time: np.ndarray | float) -> None:
        """Scales those columns so that a spectrum at `time` has the weight 1."""
        fading = np.exp(-np.maximum(time - self._origins[columns], 0) / self._persistence, dtype=np.float32)
        self._counts[columns] *= fading[:, None]
        self._origins[columns] = time
        self._is_stale[columns] = True


def _codes_of(weights: np.ndarray) -> np.ndarray:
    """The 8-bit codes of float32 weights. A float's exponent and next three bits are nearly its log2, in eighths."""
    exponent_bias = 127
    lowest = _CODES_PER_OCTAVE * (exponent_bias + _CODE_RANGE[0])
    eighths = np.right_shift(weights.view(np.int32), 20, out=np.empty(weights.shape, np.int16), casting="unsafe")
    eighths -= lowest
    return np.maximum(eighths, 0, out=eighths).astype(np.uint8)  # no weight reaches the range's top
