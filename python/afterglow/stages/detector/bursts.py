"""Turns the regions of an interval into parts, and measures the spectra of those that are kept."""

import numpy as np

from ...core.interval import TILE
from .bands import FLANK, bands_in
from .parts import HEADROOM, Parts, Spells, Timed, parts_in
from .pauses import Gap
from .regions import Regions
from .spectra import Spectra
from .statistics import CLEAR
from .tables import Curves, Spans

_SMOOTH = 16.0  # independent values in a mean, for it to have no valley by chance


def burst_parts(spectra: Spectra, regions: Regions, under: np.ndarray, gap: Gap) -> tuple[Parts, Timed] | None:
    """Cuts each region into bands at the valleys of its spectrum, and each band into parts at its pauses.

    `under` is the spectrum of the steady signals, in units of the gain.
    """
    model = spectra.model
    lines = Spans(regions.start, regions.stop)
    margin = FLANK + regions.cell_width.astype(int)
    bins = Spans(np.maximum(regions.low - margin, 0), np.minimum(regions.high + margin, model.size))
    means = spectra.means(Curves(lines, np.ones(len(lines.places), bool)), bins, spectra.shape + under)

    # A spectrum is smoothed as far as it has to be, and over no more than two of the cells that found it.
    needed = model.variances(lines.counts, 1) * np.maximum(_SMOOTH, (2 * CLEAR / regions.contrast) ** 2)
    reach = (np.minimum(needed * model.bin_correlation, 2 * regions.cell_width - 1) // 2).astype(int)
    spread = bins.each(np.sqrt(model.variances(lines.counts, 2 * reach + 1)))
    # A steady signal is not known to better than a share of itself.
    deviations = spectra.searched_shape[bins.places] * (1 + spread) + (under / 4 - spectra.shape)[bins.places]
    gains = spectra.gains[(regions.start + regions.stop) // 2]
    bands = bands_in(Curves(bins, means), bins.each(gains) * deviations, reach)

    is_own = (bands.top >= regions.low[bands.spectrum]) & (bands.top < regions.high[bands.spectrum])
    bands = bands[is_own & (bands.power > 0)]
    if not len(bands):
        return None
    own = regions[bands.spectrum]
    tiles = (bands.high - bands.low) / TILE + 1
    spells = Spells(own.start, own.stop, HEADROOM * own.peak * tiles)
    parts, timed = parts_in(spectra, bands, spells, under, gap)
    return (parts, timed) if len(parts) else None


def burst_spectra(spectra: Spectra, parts: Parts, timed: Timed, under: np.ndarray, room: Spans) -> Curves:
    """Returns each part's mean spectrum from its start to its stop, with its skirts as far as it has `room`."""
    reach = parts.skirt_reach
    bins = Spans(np.maximum(parts.low - reach, room.starts), np.minimum(parts.high + reach, room.stops))
    means = spectra.means(timed.is_used, bins, spectra.shape + under)
    lines = timed.is_used.spans.counts
    deviations = bins.each(parts.noise * np.sqrt(spectra.model.variances(lines, 1)))
    steady = spectra.usual_gain * under[bins.places]
    is_own = bins.holds(parts.low - 1, parts.high + 1) | (means > 3 * deviations + steady)
    return Curves(bins, np.where(is_own, means, 0) * bins.each(lines / np.maximum(parts.stop - parts.start, 1)))
