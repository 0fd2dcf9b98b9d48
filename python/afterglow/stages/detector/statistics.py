"""How noise fills a cell of neighbouring spectra and bins. docs/contributing/detector.md has the derivation."""

import functools
import math

import numpy as np

from ...core.interval import WIDTHS
from ...core.windows import window_taps

CLEAR = 8.0  # standard deviations, at which a signal stands clear of the noise

_MAX_CHANCE = 1e-4  # of a false alarm in one cell
_FLOOR_TOLERANCE = 0.1  # of the noise; a real floor is never known better, however long it is watched
_WIDEST = 512  # bins, beyond which cells count as independent


class NoiseModel:
    """For white Gaussian noise of power 1 in each bin, with spectra `hop` samples apart."""

    def __init__(self, window: str, size: int, hop: int) -> None:
        taps = window_taps(window, size)
        self.size, self.window_lines = size, -(-size // hop)  # spectra that share a sample
        shifts = range(0, size, hop)
        products = np.array([taps * np.append(taps[shift:], np.zeros(shift)) for shift in shifts])
        # Of the amplitudes of two bins, by their distance in spectra and in bins.
        self._correlations = abs(np.fft.fft(products))[:, : min(size, _WIDEST)] / products[0].sum()
        self._squares = np.pad(taps**2 * size / products[0].sum(), (0, -size % hop)).reshape(-1, hop)
        # Values in a long row that are worth one independent value.
        self.time_correlation, self.bin_correlation = (
            self._pairs(*cell, 2).sum() for cell in ((size, 1), (1, size // 2))
        )
        self._time_sums = _running_sums(self._pairs(size, 1, 2)[:, 0])
        self._bin_sums = _running_sums(self._pairs(1, size // 2, 2)[0])
        self.variance = functools.lru_cache(4096)(self._variance)
        self.threshold = functools.lru_cache(64)(self._threshold)
        self.quantile = functools.lru_cache(64)(self._quantile)
        self.thresholds = functools.lru_cache(16)(self._thresholds)

    def _pairs(self, lines: int, bins: int, power: int) -> np.ndarray:
        """The correlations within a cell, with each distance counted for both signs."""
        terms = self._correlations[:lines, :bins] ** power
        terms[1:] *= 2
        terms[:, 1:] *= 2
        return terms

    def _variance(self, lines: int, bins: int) -> float:
        """Of a cell's mean power."""
        terms = self._pairs(lines, bins, 2)
        along, across = (1 - np.arange(count) / whole for count, whole in zip(terms.shape, (lines, bins), strict=True))
        return float(np.einsum("l,lb,b->", along, terms, across)) / (lines * bins)

    def variances(self, lines: np.ndarray | int, bins: np.ndarray | int) -> np.ndarray:
        """Returns about the `variance` of many cells, taking time and frequency to be independent."""
        return np.asarray(_mean_variance(self._time_sums, lines) * _mean_variance(self._bin_sums, bins))

    def _threshold(self, lines: int, bins: int, chance: float) -> float:
        """Noise takes a cell's mean power over it with at most that chance."""
        return self._quantile(lines, bins, min(chance, _MAX_CHANCE))

    def _quantile(self, lines: int, bins: int, chance: float) -> float:
        """A bound on the mean power that noise gives a cell with that chance, which is well under a half."""
        variance = self.variance(lines, bins)
        # The mean is a weighted sum of independent exponential variables. These are bounds on the greatest weight.
        bounds = self._pairs(lines, bins, 1).sum(), self._squares.sum(axis=0).max()
        weight = min(math.sqrt(variance), float(min(bounds)) / (lines * bins))
        shape = variance / weight**2
        return 1 + weight * (_gamma_quantile(shape, chance) - shape)

    def _thresholds(self, levels: int, chance: float) -> np.ndarray:
        """Shape (levels, 2, widths), for a `chance` per spectrum that each kind of cell has to itself."""
        cells = [(4**step, min(width, self.size)) for step in range(2 * levels) for width in WIDTHS]
        found = [self._threshold(lines, bins, chance * lines * bins / self.size) for lines, bins in cells]
        return np.reshape(found, (levels, 2, -1))


def _running_sums(correlations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the sums of squared correlations up to each distance, and the same weighted by the distance."""
    return correlations.cumsum(), (correlations * np.arange(len(correlations))).cumsum()


def _mean_variance(sums: tuple[np.ndarray, np.ndarray], counts: np.ndarray | int) -> np.ndarray:
    """Returns the variance of a mean of so many neighbours in one direction."""
    plain, weighted = sums
    farthest = np.minimum(counts, len(plain)).astype(int) - 1
    return np.asarray((plain[farthest] - weighted[farthest] / counts) / counts)


def threshold_for(variance: np.ndarray, sigmas: float) -> np.ndarray:
    """Returns the mean power that is as rare in noise as so many standard deviations of a normal variable.

    The cube root of a mean power is nearly normal.
    """
    return np.asarray((1 - variance / 9 + sigmas * np.sqrt(variance) / 3) ** 3)


def with_margin(threshold: np.ndarray | float, floor_error: float) -> np.ndarray | float:
    """For a floor that is known to that share of itself, as a standard deviation."""
    return threshold * (1 + threshold * floor_error**2 / 2) + _FLOOR_TOLERANCE + 3 * floor_error


def _gamma_quantile(shape: float, chance: float) -> float:
    """Where x^shape exp(-x) / (gamma(shape) (x - shape + 1)), which bounds the upper tail, falls to `chance`."""
    x, target = shape + 3 * math.sqrt(shape), math.log(chance) + math.lgamma(shape)
    for _ in range(20):  # Newton's method
        x -= (shape * math.log(x) - x - math.log(x - shape + 1) - target) / (shape / x - 1 - 1 / (x - shape + 1))
    return x


noise_model = functools.lru_cache(4)(NoiseModel)
