"""What a panorama needs to know of some spectra. kernels/summarise.cl works out the same on a device."""

from typing import NamedTuple

import numpy as np

from .settings import DENSITY_LEVELS

_FEW_SPECTRA = 16


class Terms(NamedTuple):
    bins: slice  # of the spectra
    lead: int  # bins of the first column that lie before those
    width: int  # bins per column
    live_rate: float  # halvings of weight from one spectrum to the one before
    fade_rate: float
    level_scale: float  # density level = level_scale * log2(power) + level_bias
    level_bias: float

    @property
    def columns(self) -> int:
        return -(-(self.lead + self.bins.stop - self.bins.start) // self.width)


class Summary(NamedTuple):
    """Of the valid ones, with weights of 1 for the last of all."""

    traces: np.ndarray  # power, shape (traces, bins), in the order of TRACES; the first two are sums
    counts: np.ndarray | float  # of spectra, per bin or for all
    live_weights: np.ndarray | float
    density: np.ndarray  # weights, shape (columns, levels + 1), or else of the `cells` of that
    cells: np.ndarray | None = None  # flat indices, shape (spectra, columns)


def column_peaks(power: np.ndarray, lead: int, width: int) -> np.ndarray:
    """The strongest of each `width` bins along the second axis. The first column lacks `lead` of its bins."""
    return power if width == 1 else np.maximum.reduceat(power, np.arange(-lead, power.shape[1], width).clip(0), axis=1)


def summary_of(spectra: np.ndarray, terms: Terms) -> Summary:
    """A power of 0 stands for none."""
    power, ages = spectra[:, terms.bins], np.arange(len(spectra) - 1, -1, -1, dtype=np.float32)
    live, fading, known = np.exp2(-terms.live_rate * ages), np.exp2(-terms.fade_rate * ages), power > 0
    sums = np.einsum("sb->b", power), np.einsum("s,sb->b", live, power)
    holds = (power * fading[:, None]).max(axis=0), power.max(axis=0), power.min(axis=0, where=known, initial=np.inf)
    totals = np.stack([*sums, *holds]), known.sum(axis=0), np.einsum("s,sb->b", live, known)

    peaks = column_peaks(power, terms.lead, terms.width)
    with np.errstate(divide="ignore"):
        places = np.log(peaks) * np.float32(terms.level_scale / np.log(2)) + np.float32(terms.level_bias + 1.5)
    # Those under the scale wrap, so both its sides end up in the last level.
    levels = np.minimum(places.clip(0, DENSITY_LEVELS + 1).astype(np.uint16) - np.uint16(1), DENSITY_LEVELS)
    cells, weights = levels + np.arange(terms.columns) * (DENSITY_LEVELS + 1), fading[:, None] * (peaks > 0)
    if len(power) <= _FEW_SPECTRA:
        return Summary(*totals, weights, cells)
    density = np.bincount(cells.ravel(), weights.ravel(), terms.columns * (DENSITY_LEVELS + 1))
    return Summary(*totals, density.reshape(terms.columns, -1))
