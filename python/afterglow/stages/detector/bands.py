"""Finds the bands of the signals in mean spectra."""

from dataclasses import dataclass

import numpy as np

from .humps import humps
from .scales import CORE, NEAR
from .tables import Curves, Table

_FLANK_BINS = np.linspace(2, NEAR - 1, 7).astype(int)  # to each side of a band, in which its surroundings are measured
_LIT = 1.5  # standard deviations, under which a bin is empty
_PEAK = 3.5  # standard deviations that a hump must reach


@dataclass
class Bands(Table):
    """The humps of some spectra. Frequencies are bins."""

    spectrum: np.ndarray  # which one it lies in
    top: np.ndarray  # its highest bin
    low: np.ndarray  # of its core
    high: np.ndarray
    skirt_low: np.ndarray  # of the whole hump
    skirt_high: np.ndarray
    power: np.ndarray  # in its core
    pedestal: np.ndarray  # the power per bin on the emptier side of it


def bands_in(spectra: Curves, deviations: np.ndarray, reaches: np.ndarray) -> Bands:
    """Each spectrum is smoothed over its reach to each side, after which its noise has these `deviations` per bin."""
    bins = spectra.spans
    smooth = bins.smoothed(spectra.values, reaches)
    lit = np.flatnonzero(smooth > _LIT * deviations)
    levels = smooth[lit]
    found = humps(lit + bins.owners[lit], levels)
    peaks = found.max(levels)
    top = lit[found.first(levels == found.each(peaks))]
    # A faint hump is cut at half its height, and a strong one far lower.
    cuts = np.maximum(peaks / CORE, np.minimum(peaks / 2, _PEAK * deviations[top]))
    is_core = levels >= found.each(cuts)
    limits = found.first(is_core), found.last(is_core), found.starts, found.stops - 1

    is_clear = peaks > _PEAK * deviations[top]
    top = top[is_clear]
    first, last, first_lit, last_lit = (lit[each[is_clear]] for each in limits)
    sums = np.add.reduceat(np.append(spectra.values, 0), np.stack([first, last + 1], axis=1).ravel())[::2]
    places = bins.places
    pedestal = _pedestal(spectra, bins.owners[top], places[first], places[last])
    return Bands(
        spectrum=bins.owners[top],
        top=places[top],
        low=places[first],
        high=places[last] + 1,
        skirt_low=places[first_lit],
        skirt_high=places[last_lit] + 1,
        power=sums,
        pedestal=pedestal,
    )


def _pedestal(spectra: Curves, rows: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Returns the lower of the medians of each band's two flanks. It is 0 if both lie beyond the spectrum."""
    places = np.stack([first[:, None] - _FLANK_BINS, last[:, None] + _FLANK_BINS])
    rows = rows[:, None]
    is_inside = (places >= spectra.spans.starts[rows]) & (places < spectra.spans.stops[rows])
    flanks = np.where(is_inside, spectra.values[spectra.spans.index(rows, places)], np.inf)
    lower = np.sort(flanks)[..., len(_FLANK_BINS) // 2].min(axis=0)
    return np.where(lower < np.inf, np.maximum(lower, 0), 0)
