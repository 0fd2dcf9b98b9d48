"""Finds the signals that are on throughout an interval. They are the background against which bursts are found."""

import math
from typing import NamedTuple

import numpy as np

from ...core.interval import BLOCKS
from .bands import Bands, bands_in
from .parts import HEADROOM, Parts, Spells, Timed, parts_in
from .pauses import Gap
from .scales import CARRIER
from .spectra import Spectra, band_sums
from .statistics import with_margin
from .tables import Curves, Spans, overlapping

_MIN_SEGMENT_LINES = 16
_NOISE_RANGE = 5.0  # standard deviations from the quietest segment of an interval's noise to the loudest
_DRIFT = 3  # bins beside its core that a steady signal may visit
_STRONG = 10.0  # of a bin over the noise
_MIN_ON = 0.95  # of the interval, for a steady signal


class Steady(NamedTuple):
    """Signals that are on throughout an interval."""

    parts: Parts
    means: Curves  # each part's spectrum

    def plus(self, other: "Steady | None") -> "Steady":
        return Steady(self.parts.plus(other.parts), self.means.plus(other.means)) if other else self


def steady_spectrum(spectra: Spectra) -> np.ndarray:
    """Returns each bin's mean power in units of the gain, less the noise and whatever comes and goes.

    That is the mean over those segments of the interval which are no further over the quietest than noise can be.
    """
    interval = spectra.interval
    merged = math.ceil(_MIN_SEGMENT_LINES / spectra.block_lines)
    is_usual = ~spectra.is_gain_unusual if interval.shares[~spectra.is_gain_unusual].any() else np.ones(BLOCKS, bool)
    shares = (interval.shares * is_usual).reshape(-1, merged).sum(axis=1)
    weights = (is_usual / spectra.block_gains).astype(np.float32).reshape(-1, merged)
    segments = np.einsum("sk,skb->sb", weights, interval.blocks.reshape(len(shares), merged, -1))
    is_valid = shares > shares.max() / 2
    segments = segments[is_valid] / shares[is_valid, None].astype(np.float32)
    deviation = math.sqrt(spectra.model.variance(max(1, round(shares.max() * spectra.block_lines)), 1))
    is_quiet = segments <= segments.min(axis=0) * np.float32(math.exp(_NOISE_RANGE * deviation))
    return np.asarray((segments * is_quiet).sum(axis=0) / is_quiet.sum(axis=0) - spectra.shape)


def steady_signals(
    spectra: Spectra, spectrum: np.ndarray, expected: Parts | None, gap: Gap, chance: float, most: int
) -> tuple[Steady | None, np.ndarray]:
    """Returns the signals in a `steady_spectrum`, and the `expected` ones that are still on although it lacks them.

    With them comes the spectrum of all, in units of the gain. `chance` is that of a false alarm per bin.
    There may be one more than `most`, to show that some are left out.
    """
    found = _from_spectrum(spectra, spectrum, gap, chance, most)
    if expected:
        expected = _one_per_band(expected)
    if expected and found:
        expected = expected[_are_like(expected, found.parts).sum(axis=1) == 0]
    followed = _followed(spectra, expected, gap) if expected else None
    steady = found.plus(followed) if found else followed
    under = np.zeros(spectra.model.size)
    if not steady:
        return None, under
    parts, means = steady
    np.maximum.at(under, means.spans.places, means.values / spectra.usual_gain)
    is_own = means.spans.holds(parts.low - parts.skirt_reach, parts.high + parts.skirt_reach)
    return Steady(parts, Curves(means.spans, means.values * is_own)), under


def _one_per_band(parts: Parts) -> Parts:
    """Returns the latest of any parts that share bins. Each would be found again, and so they would multiply."""
    parts = parts[np.lexsort((-parts.power, -parts.stop))]
    rows, others = overlapping(parts.low, parts.high)
    return parts[np.bincount(rows[others < rows], minlength=len(parts)) == 0]


def _are_like(expected: Parts, found: Parts) -> np.ndarray:
    """Whether each found part may be the expected one, and not another that covers it, shape (expected, found)."""
    overlap = (expected.low[:, None] < found.high) & (expected.high[:, None] > found.low)
    has_widened = expected.is_spur[:, None] & (found.width > CARRIER)
    return np.asarray(overlap & ~has_widened & (found.density < HEADROOM * expected.density[:, None]))


def _from_spectrum(spectra: Spectra, spectrum: np.ndarray, gap: Gap, chance: float, most: int) -> Steady | None:
    model = spectra.model
    lines = max(1, round(float(spectra.interval.shares.sum()) * spectra.block_lines))
    threshold = with_margin(model.threshold(lines, 1, chance), spectra.floor_error)
    is_over = spectrum + spectra.shape > threshold * spectra.searched_shape
    if not is_over.any():
        return None
    gain = spectra.usual_gain
    deviations = spectra.searched_shape * (1 + math.sqrt(model.variance(lines, 1))) - spectra.shape
    whole = Curves(Spans(np.array([0]), np.array([model.size])), gain * spectrum)
    bands = bands_in(whole, gain * deviations, np.zeros(1, int))
    bands = bands[is_over[bands.top]]
    bands = bands[_is_distinct(bands, spectra, spectrum)]
    if not len(bands):
        return None
    bands = bands[np.sort(np.argsort(-bands.power)[: most + 1])]
    parts, timed = _throughout(spectra, bands, gap, lines * np.mean(~spectra.is_gain_unusual) / 2)
    if not len(parts):
        return None
    own = bands[timed.band]
    bins = Spans(np.maximum(own.skirt_low - 1, 0), np.minimum(own.skirt_high + 1, model.size))
    values = gain * spectrum[bins.places]
    # The quietest segments keep the skirts free of other signals, but hold too little of a core that varies.
    cores = Spans(np.maximum(own.low - _DRIFT, bins.starts), np.minimum(own.high + _DRIFT, bins.stops))
    values[bins.holds(cores.starts, cores.stops)] = spectra.means(timed.is_used, cores, spectra.shape)
    return Steady(parts, Curves(bins, values))


def _is_distinct(bands: Bands, spectra: Spectra, spectrum: np.ndarray) -> np.ndarray:
    """Whether each is strong or has its bins to itself. A faint one beside a burst may be the burst's own trace."""
    blocks = spectra.interval.blocks
    plain = blocks.sum(axis=0) / (spectra.interval.shares @ spectra.block_gains) - spectra.shape
    lows = np.maximum(bands.low - _DRIFT, 0)
    highs = np.minimum(bands.high + _DRIFT, len(spectrum))
    is_alone = band_sums(plain, lows, highs) < 2 * band_sums(np.maximum(spectrum, 0), lows, highs)
    return np.asarray(is_alone | (spectrum[bands.top] > _STRONG * spectra.shape[bands.top]))


def _followed(spectra: Spectra, expected: Parts, gap: Gap) -> Steady | None:
    """Looks for signals in their known bands. That finds one that is faint, or seen only between stronger ones."""
    low = expected.low
    high = expected.high
    bands = Bands(np.zeros(len(low), int), low, low, high, low, high, expected.power, expected.pedestal)
    parts, timed = _throughout(spectra, bands, gap, 0)
    if not len(parts):
        return None
    bins = Spans(np.maximum(parts.low - 1, 0), np.minimum(parts.high + 1, spectra.model.size))
    return Steady(parts, Curves(bins, spectra.means(timed.is_used, bins, spectra.shape)))


def _throughout(spectra: Spectra, bands: Bands, gap: Gap, min_seen: float) -> tuple[Parts, Timed]:
    """Returns the parts of the bands that are always on or hidden, and seen in more than `min_seen` lines.

    Other bands, such as those of dense bursts, are left to the search.
    """
    spells = Spells(np.zeros(len(bands), int), np.full(len(bands), spectra.lines), HEADROOM * bands.power)
    parts, timed = parts_in(spectra, bands, spells, None, gap)
    spanned = np.bincount(timed.band, parts.latest - parts.earliest, len(bands))
    seen = np.bincount(timed.band, timed.is_used.spans.sum(timed.is_used.values), len(bands))
    is_kept = ((spanned > _MIN_ON * spectra.lines) & (seen > min_seen))[timed.band]
    return parts[is_kept], timed[is_kept]
