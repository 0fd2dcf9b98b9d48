"""Finds the bands of a cut that may be the signal's. Frequencies are in cycles a sample.

A cut's spectrum holds the signal, perhaps a neighbour, and noise, which ends at the skirts of the cut's filter. A
signal that fills the cut cannot be told from that noise by its spectrum. So there are several candidates.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from .arithmetic import power_of, smoothed, stretches

_MIN_BINS = 16
_MAX_BINS = 4096
_MIN_WINDOWS = 8  # that the samples are cut into, not counting overlap

_FLOOR_GROUPS = 64  # of bins, that the spectrum is reduced to, to find its floor
_FLOOR_SHARE = 0.1  # of the groups, that must lie at one level
_PASSBAND = 0.4  # of a cut's rate: at least this much, about its centre, has passed its filter
_STOPBAND = 10**-2.5  # of the lowest level there: anything weaker has been filtered away

_SIGMAS = 5  # by which a bin must exceed the floor
_MIN_RISE = 1.5  # times the floor, since a receiver's noise is not quite flat
_HUMP_BINS = 9  # over which a weak, wide signal is averaged
_LINE_BINS = 2  # to either side of a line, that the window spreads it over
_SPECK = 0.025  # of the power of the strongest stretch of bins: one with less is a spur
_ONE_SIDED = 0.25  # of the width of all that rises, by which a hump is off its centre
_DOMINANT = 0.7  # of the power over the floor, that a dominant hump has
_OCCUPIED = 0.99  # of the power, that a band holds


class Scope(Enum):
    """What a band holds."""

    RAISED = auto()  # all that rises above the noise
    STRONGEST = auto()  # the strongest hump of that, without its neighbours
    DOMINANT = auto()  # the same, where it has most of the power and the rest is to one side
    WHOLE = auto()  # all of the cut's power


class Band(NamedTuple):
    """A part of the cut's spectrum."""

    center: float
    width: float


class Spectrum(NamedTuple):
    """Power against frequency, from -0.5 up."""

    power: np.ndarray
    averages: float  # how many independent spectra it is worth


def spectrum_of(samples: np.ndarray, favours_bursts: bool = False) -> Spectrum:
    """The mean spectrum. If it `favours_bursts` it is the root mean square, which a long silence dilutes far less."""
    power_of_two = 2 ** int(np.log2(len(samples) / _MIN_WINDOWS))
    size = int(np.clip(power_of_two, _MIN_BINS, _MAX_BINS))
    windows = sliding_window_view(samples, size)[:: size // 2]
    taper = np.hanning(size + 1)[:-1].astype(np.float32)
    powers = power_of(fft.fft(windows * taper))
    # Windows that overlap are worth less than their count, and less still in a root mean square.
    if favours_bursts:
        return Spectrum(fft.fftshift(np.sqrt(np.mean(powers**2, axis=0))), 0.6 * len(windows))
    return Spectrum(fft.fftshift(powers.mean(axis=0)), 0.9 * len(windows))


def bands_of(spectrum: Spectrum) -> dict[Scope, Band]:
    """The candidates, the likeliest first. There is always the whole, unless the spectrum is empty."""
    if not spectrum.power.any():
        return {}
    bands = {}
    excess = _excess(spectrum)
    if excess.any():
        hump = _strongest_hump(excess)
        raised = _occupied(_without_specks(_with_carrier_capped(excess)))
        strongest = _occupied(hump)
        bands = {Scope.RAISED: raised, Scope.STRONGEST: strongest}
        # A signal's own sidebands lie to both sides of it. What is weaker and to one side is a neighbour.
        is_one_sided = abs(raised.center - strongest.center) > max(strongest.width / 2, _ONE_SIDED * raised.width)
        if is_one_sided and hump.sum() > _DOMINANT * excess.sum():
            bands = {Scope.DOMINANT: strongest, Scope.RAISED: raised}
    bands[Scope.WHOLE] = _occupied(_with_carrier_capped(spectrum.power))
    return bands


def _noise_floor(spectrum: Spectrum) -> float:
    """The lowest level at which the spectrum is flat, leaving aside what the cut's filter has removed."""
    count = min(_FLOOR_GROUPS, len(spectrum.power))
    groups = spectrum.power.reshape(count, -1).mean(axis=1)
    edge = round(count * (1 - _PASSBAND) / 2)
    levels = np.sort(groups[groups >= _STOPBAND * groups[edge:-edge].min()])
    # By what share a group of noise scatters. The window leaves every second bin independent.
    scatter = 1 / np.sqrt(spectrum.averages * max(1, len(spectrum.power) / count / 2))
    step = round(_FLOOR_SHARE * count)
    # The spectrum is flat where the sorted levels hardly rise over so many groups.
    is_flat = levels[step:] <= (1.2 + scatter) * levels[:-step]
    lowest = levels[is_flat.argmax()] if is_flat.any() else levels[0]
    is_noise = (levels >= lowest) & (levels <= (1.3 + 4 * scatter) * lowest)
    return float(np.median(levels[is_noise]))


def _excess(spectrum: Spectrum) -> np.ndarray:
    """The power over the floor in the bins that clearly have some, and 0 in the others."""
    floor = _noise_floor(spectrum)

    def threshold(averages: float) -> float:
        # The cube root of a mean of powers is close to normal (Wilson and Hilferty).
        return floor * max(_MIN_RISE, (1 + _SIGMAS / (3 * np.sqrt(averages))) ** 3)

    is_line = spectrum.power > threshold(spectrum.averages)
    is_hump = smoothed(spectrum.power, _HUMP_BINS) > threshold(spectrum.averages * _HUMP_BINS / 2)
    return np.asarray(np.maximum(spectrum.power - floor, 0) * (is_line | is_hump))


def _with_carrier_capped(power: np.ndarray) -> np.ndarray:
    """The spectrum with its highest line no stronger than all else, so that weak sidebands count toward the band."""
    peak = int(power.argmax())
    line = slice(max(0, peak - _LINE_BINS), peak + _LINE_BINS + 1)
    capped = power.astype(float)
    line_power = capped[line].sum()
    rest = capped.sum() - line_power
    if 0 < rest < line_power:
        capped[line] *= rest / line_power
    return capped


def _without_specks(excess: np.ndarray) -> np.ndarray:
    """The spectrum without the stretches of bins that have next to none of its power, such as a receiver's spurs."""
    stretch_numbers, _ = ndimage.label(excess > 0)
    powers = np.bincount(stretch_numbers, excess)
    return np.asarray(excess * (powers >= _SPECK * powers.max())[stretch_numbers])


def _strongest_hump(excess: np.ndarray) -> np.ndarray:
    """The spectrum of the unbroken stretch of bins that has the most power. It breaks 20 dB under its top."""
    level = smoothed(excess, len(excess) / _FLOOR_GROUPS / 2)
    starts, stops = stretches(level > level.max() / 100)
    sums = np.concatenate([[0], np.cumsum(excess, dtype=float)])
    best = np.argmax(sums[stops] - sums[starts])
    hump = np.zeros_like(excess)
    hump[starts[best] : stops[best]] = excess[starts[best] : stops[best]]
    return hump


def _occupied(power: np.ndarray) -> Band:
    """The band that holds 99% of the power."""
    shares = np.cumsum(power, dtype=float) / power.sum(dtype=float)
    first, last = np.searchsorted(shares, [(1 - _OCCUPIED) / 2, (1 + _OCCUPIED) / 2])
    return Band(float((first + last) / 2 / len(power) - 0.5), float((last - first + 1) / len(power)))
