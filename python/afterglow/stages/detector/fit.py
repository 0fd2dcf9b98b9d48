"""Fits a box to a cell's signal: its band from the mean of its lines, and its lines from that band, in turn."""

import math
from typing import NamedTuple

import numpy as np

from .candidates import Cell
from .extent import CLEAR, Cusum, band_around
from .pauses import Gap
from .spectra import Spectra
from .track import HEADROOM, NO_SPECTRUM, Spectrum, Track, with_edges

_FITS = 4  # at most
_ON_TOP = 4.0  # of a signal's power per bin over that of one which it may lie on
_BLOCKED = -1e30


class _Lines(NamedTuple):
    """The arguments of `Track.take`."""

    first: int
    series: np.ndarray
    scores: np.ndarray
    start: int
    stop: int
    cusum: Cusum


def fit_track(
    spectra: Spectra, cell: Cell, excess: np.ndarray, known: list[Track], gap: Gap, is_steady: bool
) -> Track | None:
    """`excess` is the mean spectrum of the cell's lines, and is overwritten. `known` tracks are on then."""
    start, stop, low, high, level, _ = cell
    under, blocked = _surroundings(cell, excess, known)
    track, origin, window = None, 0, spectra.model.window_lines
    for _ in range(_FITS):
        if len(under.values):
            excess -= under.over(origin, origin + len(excess))
        for other in blocked:
            excess[max(0, other.low - origin) : max(0, other.high - origin)] = _BLOCKED
        top, deviation = (
            float(excess[low - origin : high - origin].max()),
            spectra.deviation(start, stop - start, low, high),
        )
        if not track and top < cell.needed / 4:
            return None
        first, end = band_around(excess, low - origin, high - origin, level, deviation, spectra.model.bin_correlation)
        is_same = max(abs(first + origin - low), abs(end + origin - high)) <= 1 + (high - low) // 8
        if track and (is_same or excess[first:end].max() > HEADROOM * top):  # the latter is another signal
            break
        low, high = first + origin, end + origin
        track = Track(low, high, 0, 0, spectra.gain(start), under)
        if not (lines := _fit_lines(spectra, track, cell, gap, is_steady)):
            return None
        start, stop, own = lines.first + lines.start, lines.first + lines.stop, slice(lines.start, lines.stop)
        if is_steady and stop - start < 0.7 * (cell.stop - cell.start):
            return None
        if is_steady and not origin and track.level > HEADROOM * excess[first:end].sum():  # the skirts of bursts
            return None
        if is_steady and top > 3 * CLEAR * deviation:  # its spectrum is free of all that comes and goes, so it is best
            break
        is_used = None if lines.scores[own].all() else ~with_edges(lines.scores == 0, window, own)[own]
        origin, end = track.region(spectra.size, 48 + 2 * track.width)
        excess = spectra.means(start, stop, origin, end, is_used, band := slice(low - origin, high - origin))[1]
        if excess[band].sum() <= 0:
            return None
        level = _level(excess[band], 2)
    assert track and lines
    if len(under.values) and level < _median(under.over(track.low, track.high)) / 2:  # which itself has varied
        return None
    track.take(spectra, *lines)
    return track


def _surroundings(cell: Cell, excess: np.ndarray, known: list[Track]) -> tuple[Spectrum, list[Track]]:
    """The spectrum of the signals that it may lie on, and the others, whose bands it cannot have."""
    under, blocked = NO_SPECTRUM, []
    top = float(excess[peak := cell.low + int(excess[cell.low : cell.high].argmax())])
    for other in known:
        own = np.maximum(0, other.recent.over(other.low, other.high))
        # A chirp gathers all its power in a few bins at a time, and adds none.
        is_own = other.low <= peak < other.high and excess[other.low : other.high].sum() < other.level + top / 2
        if is_own or (_ON_TOP * own.max() > top and not other.is_dc_spike(len(excess))):
            blocked.append(other)
        elif other.start <= cell.start and other.followed >= cell.stop and (other.is_on or other.stop >= cell.stop):
            under = under.plus(Spectrum(other.low, own))
    return under, blocked


def _fit_lines(spectra: Spectra, track: Track, cell: Cell, gap: Gap, is_steady: bool) -> _Lines | None:
    """Looks further and further around the cell, until it has seen both ends. It also sets the track's level."""
    reach, deviation = max(128, 2 * round(gap.longest), cell.stop - cell.start), track.deviation(spectra, cell.start)
    while True:
        first, end = max(spectra.first, cell.start - reach), min(spectra.end, cell.stop + reach)
        series, own = track.series(spectra, first, end), slice(cell.start - first, cell.stop - first)
        track.level, track.peak = _first_level(series, own, deviation, spectra.model.window_lines, is_steady)
        if track.level < deviation * (0.5 if is_steady else 0.01):
            return None
        cusum, scores = track.scores(spectra, first, series, gap)
        tested = own.start, min(cell.stop, spectra.tested_end) - first
        if scores[slice(*tested)].max() <= 0:
            return None
        start, stop, is_open, track.fall = cusum.around(series, scores, *tested)
        if not ((is_open and first > spectra.first) or (track.fall < math.inf and end < spectra.end)):
            return _Lines(first, series, scores, start, stop, cusum)
        reach *= 4


def _first_level(
    series: np.ndarray, cell: slice, deviation: float, window: int, is_steady: bool
) -> tuple[float, float]:
    """The level and the peak of what lies in the cell's part of a series."""
    is_valid = ~np.isnan(series)
    valid, own = series[is_valid], series[cell][is_valid[cell]]
    if not len(own):
        return 0.0, 0.0
    if is_steady and len(valid) > 16:
        usual = _median(valid[len(valid) % 16 :].reshape(16, -1).mean(axis=1))
    else:
        usual = _median(valid) + deviation / 4  # the median of noise is under its mean
    if is_strong := (peak := float(own.max())) > CLEAR * deviation:  # the cell may hold no more than its edge
        peak = float(np.fmax.reduce(series[max(0, cell.start - window) : cell.stop + window]))
    if is_steady or (deviation < usual < 2 * own.mean() and peak < CLEAR * (deviation + usual / 2)):
        return usual, 3 * usual
    return peak if is_strong else _level(own, window), peak


def _median(values: np.ndarray) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _level(series: np.ndarray, window: int) -> float:
    """The mean of the run of values that stands out most. That of all would take a burst for a long, weak signal."""
    sums = np.concatenate(([0], series.cumsum()))
    best = float(sums[-1]) / len(series)
    height = best * math.sqrt(len(series) + window)
    for lines in (len(series) >> shift for shift in range(1, len(series).bit_length() - 2)):
        mean = float((sums[lines:] - sums[:-lines]).max()) / lines
        if mean * math.sqrt(lines + window) > 1.1 * height:
            best, height = mean, mean * math.sqrt(lines + window)
    return best
