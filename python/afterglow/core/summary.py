"""What a panorama needs to know of some spectra. kernels/summarise.cl works out the same on a device."""

from typing import NamedTuple

import numpy as np

from .geometry import DENSITY_LEVELS
from .rounding import divide_up

_FEW_SPECTRA = 16  # up to which listing their cells is less work than a whole density


class Terms(NamedTuple):
    """How spectra are summarised: which of their bins, with what weights, and on which scale."""

    bins: slice  # of the spectra
    lead: int  # bins that the first column has below `bins`
    width: int  # bins per column of the density
    live_rate: float  # the live trace's weight halves so many times with each spectrum of age
    fade_rate: float  # the same for the weights of the peak trace and the density
    level_scale: float  # density level = level_scale * log2(power) + level_bias
    level_bias: float

    @property
    def columns(self) -> int:
        return divide_up(self.lead + self.bins.stop - self.bins.start, self.width)


class Summary(NamedTuple):
    """Sums over one tuning's valid spectra. Weights fade with age, and the newest spectrum has weight 1."""

    traces: np.ndarray  # power, shape (traces, bins), in the order of TRACES; average and live are undivided sums
    counts: np.ndarray | float  # of valid spectra: one per bin, or one number for all bins
    live_weights: np.ndarray | float  # the sum of the live trace's weights, shaped like `counts`
    # The density's weights, shape (columns, levels + 1). If there are `cells`, it has just the weight of each of those.
    density: np.ndarray
    cells: np.ndarray | None = None  # flat indices into a whole density, shape (spectra, columns)


def column_peaks(power: np.ndarray, lead: int, width: int) -> np.ndarray:
    """The strongest of each `width` bins along the second axis. The first column lacks `lead` of its bins."""
    if width == 1:
        return power
    first_bins = np.arange(-lead, power.shape[1], width).clip(0)
    return np.maximum.reduceat(power, first_bins, axis=1)


def summary_of(spectra: np.ndarray, terms: Terms) -> Summary:
    """Summarises power of shape (spectra, bins), oldest first. A power of 0 stands for a bin that is not known."""
    power = spectra[:, terms.bins]
    is_known = power > 0
    ages = np.arange(len(spectra) - 1, -1, -1, dtype=np.float32)
    live = np.exp2(-terms.live_rate * ages)
    fading = np.exp2(-terms.fade_rate * ages)

    total = np.einsum("sb->b", power)
    live_total = np.einsum("s,sb->b", live, power)
    peak = (power * fading[:, None]).max(axis=0)
    max_hold = power.max(axis=0)
    min_hold = power.min(axis=0, where=is_known, initial=np.inf)
    traces = np.stack([total, live_total, peak, max_hold, min_hold])
    counts = is_known.sum(axis=0)
    live_weights = np.einsum("s,sb->b", live, is_known)

    peaks = column_peaks(power, terms.lead, terms.width)
    cells = _density_levels(peaks, terms) + np.arange(terms.columns) * (DENSITY_LEVELS + 1)
    weights = np.where(peaks > 0, fading[:, None], np.float32(0))
    if len(power) <= _FEW_SPECTRA:
        return Summary(traces, counts, live_weights, weights, cells)
    density = np.bincount(cells.ravel(), weights.ravel(), terms.columns * (DENSITY_LEVELS + 1))
    return Summary(traces, counts, live_weights, density.reshape(terms.columns, -1))


def _density_levels(power: np.ndarray, terms: Terms) -> np.ndarray:
    """The density's level for each power. One that is off the scale, on either side, gets DENSITY_LEVELS."""
    with np.errstate(divide="ignore"):
        # 0.5 rounds, and 1 more leaves 0 for what is under the scale.
        places = np.log(power) * np.float32(terms.level_scale / np.log(2)) + np.float32(terms.level_bias + 1.5)
    # Taking the 1 away again wraps that 0 around to 65535, so one minimum then deals with both ends of the scale.
    levels = places.clip(0, DENSITY_LEVELS + 1).astype(np.uint16) - np.uint16(1)
    return np.minimum(levels, DENSITY_LEVELS)
