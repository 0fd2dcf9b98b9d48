"""Finds the spectral lines of a trace, and the noise under them. Powers are linear, and places are in bins.

A line is a maximum that stands out of its local noise, and out of what the window leaks from stronger lines. Its power
is the sum of its bins less the noise, which also holds for one that wanders a little.

A *top* is the bin of a maximum, and its *rise* is the factor by which it exceeds the noise or the leakage under it.
"""

import functools
import math
from typing import Literal, NamedTuple

import numpy as np

from ..core.measurable import is_one_fft, is_window_known
from ..core.noise_floor import tone_response
from ..core.settings import Settings
from ..core.windows import noise_bins

# Bins from a tone to the end of its main lobe. The rectangular window's has some side lobes too, for their power.
_LOBES = {"rectangular": 3, "hann": 2, "hamming": 2, "blackman": 3, "kaiser": 3, "blackman-harris": 4, "flat-top": 5}
_OFFSETS = np.linspace(-1.5, 1.5, 601)  # bins from a maximum, at which its tone may lie; a flat top is that wide

_MIN_RISE = 2.0  # of a line's top over its noise, however well that is averaged; real floors have ripples
_FALSE_LINES = 1e-4  # the chance that noise alone makes a line somewhere in a trace
_MAX_DEPTH = 10**-12.5  # of the strongest bin; weaker lines may be the FFT's rounding
_ROUGH_AVERAGES = 24  # independent values that make the rough floor
_FINE_AVERAGES = 400  # independent values that make the noise under a line
_MAX_SMOOTHED = 49  # bins
_RAGGED_BINS = 25  # more than twice the widest line
_TOP_ERROR = 0.6  # bins from a line's highest bin to its tone, at most
_MIN_RAISED = 0.1  # of the noise, that a line adds to a bin which is then left out of the noise
_FOOT = 1.5  # times the noise, down to which a line's bins are summed
_SEAM_RISE = 4.0  # of a line's top over its foot, if a seam has cut its other side off

_LEAKAGE_RISE = 10.0  # of a line over the leakage that is expected under it
_PLACE_ERROR = 0.03  # bins, by which the measured place of a line may be off
# Leakage that keeps its phase to a line adds to its amplitude. Under a tapered window the error cancels in the sum of
# the bins. Under the rectangular one, the line must be this many times stronger to be off by under 0.2 dB.
_IN_STEP_RISE = 2000.0
_LEAKING_LINES = 8  # the strongest, whose leakage counts in what could be hidden


class Line(NamedTuple):
    """A tone in a trace."""

    place: float  # bins from the first, with a fraction
    power: float


class Lines(NamedTuple):
    """What a trace holds."""

    lines: list[Line]  # strongest first
    noise: np.ndarray  # in each bin: all but the lines, so wide signals too
    faintest: np.ndarray  # in each bin: the power from which a line there would have been found


class Averaging(NamedTuple):
    """How a trace was averaged."""

    spectra: float  # independent ones
    busy_spectra: np.ndarray  # the same for each bin, but only those that made its power; fewer under a burst
    hop: float  # from one spectrum to the next, as a share of the window


def find_lines(powers: np.ndarray, averaging: Averaging, settings: Settings) -> Lines:
    """The lines of a trace that was made with these settings."""
    window = _Window(settings)
    rough = np.maximum(_rough_floor(powers, averaging.spectra, window), _ragged_floor(powers, averaging, window))
    rises = _least_rises(averaging.busy_spectra)
    bins = np.arange(len(powers))
    before = powers.take(bins - 1, mode=window.ends)
    after = powers.take(bins + 1, mode=window.ends)
    is_top = (powers >= before) & (powers >= after) & (powers > _MAX_DEPTH * powers.max())
    # The rough floor tells which tops may be lines. The noise is estimated without those, and tests them again.
    tops = np.flatnonzero(is_top & (powers > rises * rough))
    noise = _noise_under(tops, powers, rough, averaging.spectra, window)
    tops = tops[powers[tops] > rises[tops] * noise[tops]]
    if window.is_known and not window.wraps:
        tops = tops[~_is_cut_slope(tops, powers, noise, window)]

    lines = _lines_over_leakage(tops, powers, noise, averaging, window)
    faintest = np.maximum((rises - 1) * np.maximum(rough, noise), _MAX_DEPTH * powers.max())
    for line in lines[:_LEAKING_LINES]:
        distances = bins - line.place
        hidden = window.worst_rise * line.power * window.leakage(distances)
        faintest = np.maximum(faintest, np.where(abs(distances) > window.lobe, hidden, 0))
    return Lines(lines, noise, faintest)


def _is_cut_slope(tops: np.ndarray, powers: np.ndarray, noise: np.ndarray, window: "_Window") -> np.ndarray:
    """Whether each top is only where a slope, such as a burst's splatter, ends at the seam between a sweep's steps.

    It then falls faster than any tone on one side, and hardly at all on the other.
    """
    # A tone lies up to half a bin from its top, so its farther neighbour is 1 to 1.5 bins from it.
    top_shares = tone_response(window.name, window.size, np.array([0, 0.5]))
    neighbour_shares = tone_response(window.name, window.size, np.array([1, 1.5]))
    least_share = (neighbour_shares / top_shares).min()
    excess = powers[tops] - noise[tops]
    is_cut = np.zeros(len(tops), bool)
    for side in (-1, 1):
        neighbour_excess = powers.take(tops + side, mode="clip") - noise[tops]
        is_cliff = neighbour_excess < least_share * excess / 2
        other_foot = powers.take(tops - side * window.lobe, mode="clip")
        is_cut |= is_cliff & (powers[tops] < _SEAM_RISE * other_foot)
    return is_cut


def _lines_over_leakage(
    tops: np.ndarray, powers: np.ndarray, noise: np.ndarray, averaging: Averaging, window: "_Window"
) -> list[Line]:
    """The lines at these tops, strongest first, but for those that may be side lobes of stronger ones."""
    # Of the first `count` lines that are accepted. Arrays keep a comb of thousands of lines quick.
    places = np.empty(len(tops))
    strengths = np.empty(len(tops))
    count = 0
    for top in tops[np.argsort(-powers[tops], kind="stable")].tolist():
        line = _measured(top, powers, noise, window)
        if line.power > 0 and line.power > window.least_power(line, places[:count], strengths[:count], averaging):
            places[count], strengths[count] = line
            count += 1
    lines = map(Line, places[:count].tolist(), strengths[:count].tolist())
    return sorted(lines, key=lambda line: -line.power)


class _Window:
    """The shape that the analysis gives to a tone."""

    def __init__(self, settings: Settings) -> None:
        self.is_known = is_window_known(settings)
        self.name = settings.window
        self.size = settings.fft_size
        self.lobe = _LOBES[self.name]  # bins, to each side
        self.noise_bins = noise_bins(self.name, self.size)
        self.wraps = is_one_fft(settings)  # whether the last bin is a neighbour of the first
        self.ends: Literal["wrap", "clip"] = "wrap" if self.wraps else "clip"  # numpy's mode for bins beyond the ends
        self.worst_rise = _IN_STEP_RISE if self.name == "rectangular" else _LEAKAGE_RISE

    def leakage(self, distances: np.ndarray) -> np.ndarray:
        """The most that a tone of power 1 puts into bins at these distances, each give or take _PLACE_ERROR."""
        if not self.is_known:
            return np.zeros(len(distances))
        extremes = np.add.outer([-_PLACE_ERROR, _PLACE_ERROR], distances)
        shares = tone_response(self.name, self.size, extremes).max(axis=0)
        is_in_reach = self.wraps | (abs(distances) < self.size / 2)  # in a sweep, a tone leaks only within its own FFT
        return np.asarray(shares * is_in_reach)

    def least_power(self, line: Line, places: np.ndarray, powers: np.ndarray, averaging: Averaging) -> float:
        """The power that a line must exceed, beside stronger ones that have these places and powers.

        Each of those adds its leakage times a rise. That is _LEAKAGE_RISE if the two lines beat from one spectrum to
        the next, so that averaging adds their powers. It grows to `worst_rise` as they stay in step.
        """
        below = self.leakage(math.floor(line.place) - places)
        above = self.leakage(math.ceil(line.place) - places)
        leakage = powers * np.maximum(below, above)
        place_errors = _PLACE_ERROR + 2 * np.sqrt(leakage / line.power)  # leakage that is in step also moves a line
        turns = (line.place - places) * averaging.hop  # by which two drift apart from one spectrum to the next
        beat = np.maximum(abs(turns - np.rint(turns)) - place_errors * averaging.hop, 1e-9)  # turns, at least
        in_step = np.minimum(1, 1 / (2 * averaging.spectra * beat))  # the share of their product that averaging leaves
        return float(leakage @ np.maximum(_LEAKAGE_RISE, self.worst_rise * in_step**2))


@functools.lru_cache(4)
def _lobes(window: str, size: int) -> np.ndarray:
    """A tone's powers in the bins around a maximum, with a row for each of _OFFSETS."""
    reach = _LOBES[window]
    return tone_response(window, size, np.arange(-reach, reach + 1) - _OFFSETS[:, np.newaxis])


def _least_rises(spectra: np.ndarray) -> np.ndarray:
    """The factor over the noise that each bin reaches only with a line in it.

    `spectra` has each bin's number of independent spectra. The mean of so many powers of noise is gamma-distributed.
    """
    from scipy.special import gammainccinv  # here, since importing it would slow every launch

    chance_per_bin = _FALSE_LINES / len(spectra)
    counts = np.geomspace(1, 1000, 31)  # of spectra; the inverse is slow, so it is tabulated and then interpolated
    rises = gammainccinv(counts, chance_per_bin) / counts
    rises *= 1 + 2 / np.sqrt(np.maximum(counts, _ROUGH_AVERAGES))  # the noise itself is only estimated
    return np.maximum(_MIN_RISE, np.exp(np.interp(np.log(spectra), np.log(counts), np.log(rises))))


def _moving_sum(values: np.ndarray, bins: int, window: _Window) -> np.ndarray:
    """The sum of an odd number of bins around each. A cumulative sum would lose the noise beside a strong line."""
    padded = values.take(np.arange(-(bins // 2), len(values) + bins // 2), mode=window.ends)
    return np.convolve(padded, np.ones(bins), "valid")


def _bins_for(averages: int, spectra: float, window: _Window) -> int:
    """The odd number of neighbouring bins that hold so many independent values."""
    if spectra >= averages:
        return 1
    return min(math.ceil(averages * window.noise_bins / spectra), _MAX_SMOOTHED, window.size // 8) | 1


def _rough_floor(powers: np.ndarray, spectra: float, window: _Window) -> np.ndarray:
    """The trace with all that is as narrow as a line cut off. Slopes and steps stay, so neither stands out."""
    from scipy.ndimage import grey_opening

    bins = _bins_for(_ROUGH_AVERAGES, spectra, window)
    smooth = _moving_sum(powers, bins, window) / bins
    line_width = 2 * window.lobe + bins + 2  # bins, a little more than a line fills once it is smoothed
    return np.asarray(grey_opening(smooth, line_width, mode="wrap" if window.wraps else "nearest"))


def _ragged_floor(powers: np.ndarray, averaging: Averaging, window: _Window) -> np.ndarray:
    """The median around each bin that has had far fewer spectra than the trace, and 0 elsewhere.

    The other floors are smoothed too little there, as in a sweep's short visit, and sink into the noise's fades.
    """
    from scipy.ndimage import median_filter

    is_ragged = averaging.busy_spectra < min(_ROUGH_AVERAGES, averaging.spectra) / 2
    if not is_ragged.any():
        return np.zeros(len(powers))
    medians = median_filter(powers, _RAGGED_BINS, mode="wrap" if window.wraps else "reflect")
    return np.where(is_ragged, medians, 0)


def _noise_under(
    tops: np.ndarray, powers: np.ndarray, rough: np.ndarray, spectra: float, window: _Window
) -> np.ndarray:
    """The smoothed trace, with the lobes around these maxima bridged."""
    lobe = np.arange(-window.lobe, window.lobe + 1)
    heights = tone_response(window.name, window.size, (abs(lobe) - _TOP_ERROR).clip(0))  # of the top's, at most
    is_raised = np.outer(powers[tops] / rough[tops], heights) > _MIN_RAISED  # shape (tops, lobe)
    is_clear = np.ones(len(powers))  # 1 for a bin of noise and 0 for a line's, as weights
    is_clear.put(np.add.outer(tops, lobe)[is_raised], 0, mode=window.ends)
    clear = np.flatnonzero(is_clear)
    if not len(clear):
        return rough

    def means_over(bins: int) -> np.ndarray:
        """For each clear bin, the mean of the clear ones among so many around it."""
        sums = _moving_sum(powers * is_clear, bins, window)
        counts = _moving_sum(is_clear, bins, window)
        return np.asarray(sums[clear] / counts[clear])

    # A carrier's skirt falls with a power of the distance. Near the carrier it is too steep to be smoothed much, and
    # it is straight where both scales are logarithmic.
    distances = np.arange(len(powers)) - powers.argmax()
    bins = _bins_for(_FINE_AVERAGES, spectra, window)
    bins_near_carrier = (bins // 6) | 1  # odd
    is_far = abs(distances[clear]) > 3 * bins
    means = np.where(is_far, means_over(bins), means_over(bins_near_carrier))
    scale = np.arcsinh(distances)  # logarithmic to each side, and finite at the carrier
    return np.asarray(np.exp(np.interp(scale, scale[clear], np.log(means))))


def _measured(top: int, powers: np.ndarray, noise: np.ndarray, window: _Window) -> Line:
    """The line at a top: the place at which a tone's lobe fits its bins best, and the power that their sum gives."""
    if not window.is_known:
        return Line(top, powers[top] - noise[top])
    bins = top + np.arange(-window.lobe, window.lobe + 1)
    near = powers.take(bins, mode=window.ends)
    floor = noise.take(bins, mode=window.ends)
    own = _own_bins(near, floor)
    excess = (near - floor)[own]
    lobes = _lobes(window.name, window.size)[:, own]
    best = np.argmax(np.einsum("ob,b->o", lobes, excess) / np.linalg.norm(lobes, axis=1))  # least squares, any height
    # The tone's own leakage beside its lobe was taken for noise, and so is missing from each bin.
    beside = np.array([-1, 1]) * (window.lobe + 1) - _OFFSETS[best]
    missing = tone_response(window.name, window.size, beside).min()
    return Line(top + _OFFSETS[best], excess.sum() / (lobes[best] - missing).sum())


def _own_bins(near: np.ndarray, floor: np.ndarray) -> slice:
    """The bins around the middle one that are its line's: down to the noise, or to a valley before the next line."""

    def reach(side: np.ndarray, noise: np.ndarray) -> int:
        """How many bins beyond the top are the line's, and at least one. `side` has the powers from the top out."""
        is_over_noise = side > _FOOT * noise
        is_valley = np.append(side[1:], 0) >= _FOOT * side
        is_own = is_over_noise & ~is_valley & (side <= side[0])
        return max(1, int(np.append(is_own[1:], False).argmin()))

    middle = len(near) // 2
    below = reach(near[middle::-1], floor[middle::-1])
    above = reach(near[middle:], floor[middle:])
    return slice(middle - below, middle + above + 1)
