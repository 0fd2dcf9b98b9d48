"""Turns the regions of an interval into parts, and measures the spectra of those that are kept."""

import numpy as np

from ...core.interval import TILE
from .bands import Bands, bands_in
from .pairs import is_within
from .parts import HEADROOM, Parts, Spells, Timed, parts_in
from .pauses import Gap
from .regions import Regions
from .scales import ALIKE, BRIEF, NEAR, WIDER
from .spectra import Spectra
from .statistics import CLEAR
from .tables import Curves, Groups, Spans, best_of_each, overlapping

_SMOOTH = 16.0  # independent values in a mean, for it to have no valley by chance


def burst_parts(spectra: Spectra, regions: Regions, under: np.ndarray, gap: Gap) -> tuple[Parts, Timed] | None:
    """Cuts each region into bands at the valleys of its spectrum, and each band into parts at its pauses.

    `under` is the spectrum of the steady signals, in units of the gain.
    """
    model = spectra.model
    lines = Spans(regions.start, regions.stop)
    margin = NEAR + regions.cell_width.astype(int)
    bins = Spans(np.maximum(regions.low - margin, 0), np.minimum(regions.high + margin, model.size))
    background = spectra.shape + under
    means = spectra.means(Curves(lines, np.ones(len(lines.places), bool)), bins, background)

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
    # A region's peak is scaled by its tile's lowest background. A steady carrier raises that of its own bins, so a
    # burst on it would exceed its own ceiling.
    tile_background = background.reshape(-1, TILE).min(axis=1)
    peaks = own.peak * background[bands.top] / tile_background[bands.top // TILE]
    spells = Spells(own.start, own.stop, HEADROOM * peaks * tiles)
    parts, timed = parts_in(spectra, *_channels(bands, spells, gap, model.window_lines), under, gap)
    return (parts, timed) if len(parts) else None


def _channels(bands: Bands, spells: Spells, gap: Gap, window: int) -> tuple[Bands, Spells]:
    """Makes one of like bands whose spells follow within the gap, so that a keyed signal is timed as a whole.

    The band with the most energy stands for the others.
    """
    width = bands.high - bands.low
    length = spells.stop - spells.start
    ones, others = overlapping(spells.start, spells.stop + gap.for_width(width) + window)
    is_possible = (width[ones] >= width[others]) & (bands.spectrum[ones] != bands.spectrum[others])
    wider = ones[is_possible]
    narrower = others[is_possible]
    double_middle = bands.low + bands.high
    is_centred = abs(double_middle[wider] - double_middle[narrower]) <= width[narrower]
    covers = (bands.low[wider] <= bands.low[narrower]) & (bands.high[wider] >= bands.high[narrower])
    is_click = length[wider] <= BRIEF * window  # and so wider than the signal that makes it
    is_same = np.where(is_click, is_centred | covers, is_centred & (width[wider] < WIDER * width[narrower]))
    is_same &= is_within(bands.power[wider] / bands.power[narrower], ALIKE)
    if not is_same.any():
        return bands, spells
    groups = Groups.linked(len(bands), wider[is_same], narrower[is_same])
    joined = Spells(groups.min(spells.start), groups.max(spells.stop), groups.max(spells.ceiling))
    return bands[best_of_each(groups.labels, -bands.power * length)], joined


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
