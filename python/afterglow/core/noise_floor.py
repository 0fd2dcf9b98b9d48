"""The noise at one place of a trace, apart from the signals around it. Powers are linear, and places are in bins."""

import functools
import math
from typing import NamedTuple

import numpy as np

from .windows import noise_bins, window_taps

_REACHES = 8, 4, 2, 1  # bins to each side that are averaged; the widest in which the floor is level
_MIN_BINS_PER_REACH = 32  # of the whole trace, so that a small FFT's reach stays local
_NEAR = 2  # bins, within which one must be clean
_ADJACENT = 1.5  # bins, within which all must be clean before a narrower reach is tried
_MIN_CLEAN = 4  # bins
_MIN_AVERAGED = 4  # a narrower reach times the spectra; fewer would give a figure that is mostly chance
_SIDE = 24  # bins to each side that give a rough floor
_MAX_RISE = 10.0  # of the true floor over the rough one
_MAX_TONES = 32
_MAX_LEAKAGE = 0.25  # of the noise, in a bin that is used; so much is known well enough to be subtracted
_MAX_SLOPE = 2.0  # from a bin to the next; more is a signal's edge
_MIN_SLOPE_DISTANCE = 7  # bins from a tone; nearer, the window smooths the slope of its phase noise, which reads high
_STEPS = 16  # of the window's response, per bin

# Standard deviations of noise from its middle.
_STANDS_OUT = 3.3  # by which a signal does; with fewer, leaving out peaks of the noise would bias it
_QUARTILE = -0.67
_LOWEST_QUARTILE = -1.7  # that a few bins have by chance


class Tones(NamedTuple):
    """Tones in a trace, which may lie between its bins."""

    places: np.ndarray
    powers: np.ndarray


def noise_floor(powers: np.ndarray, place: float, maxima: Tones, window: str, spectra: float) -> float | None:
    """The power per bin at `place`, or None if signals hide it.

    `maxima` are the trace's local maxima. `spectra` is how many independent ones were averaged.
    """
    size = len(powers)
    widest = min(_REACHES[0], size // _MIN_BINS_PER_REACH)
    bins = np.arange(max(0, math.floor(place) - widest), min(size, math.ceil(place) + widest + 1))
    distances = abs(bins - place)
    tones = _tones(powers, place, maxima, window, spectra)
    leakage = _leakage(tones, bins, window, size)
    noise = powers[bins] - leakage

    ceiling = _rough_floors(powers, np.array([round(place)]), spectra)[0] * _MAX_RISE
    is_clean = _clean_bins(noise, leakage, distances, ceiling, spectra)
    if is_clean is None:
        return None
    is_between_clean_bins = bins[is_clean][0] <= place <= bins[is_clean][-1]
    if not is_between_clean_bins and is_clean.sum() < widest - 1:
        return None  # too few on one side to show a slope

    # Noise's strongest bin is at most this far over its lower quartile.
    spread = _quantile(_STANDS_OUT, spectra) / _quantile(_LOWEST_QUARTILE, spectra)
    is_beside_tone = bool((_distance(tones.places - place, size) < _MIN_SLOPE_DISTANCE - 0.5).any())
    slope = 1 if is_beside_tone else _MAX_SLOPE
    floor = _level_mean(noise, is_clean, distances, widest, spread, slope, spectra)
    if floor is None:
        return None
    spill = _spill(powers, place, tones, window, floor * spread)
    return floor - spill if spill < _MAX_LEAKAGE * (floor - spill) else None


def _clean_bins(
    noise: np.ndarray, leakage: np.ndarray, distances: np.ndarray, ceiling: float, spectra: float
) -> np.ndarray | None:
    """Which bins have little leakage beside their noise. None if too few do, or none that is near."""
    is_clean = noise > 0
    while (distances[is_clean] <= _NEAR).any() and is_clean.sum() >= min(len(noise), _MIN_CLEAN):
        # On a slope, a bin has more noise than the mean. Both may still hold a signal, hence the ceiling.
        level = np.maximum(noise[is_clean].mean(), noise / _quantile(_STANDS_OUT, spectra))
        is_leaky = is_clean & (leakage > _MAX_LEAKAGE * np.minimum(level, ceiling))
        if not is_leaky.any():
            return is_clean
        is_clean &= ~is_leaky
    return None


def _level_mean(
    noise: np.ndarray,
    is_clean: np.ndarray,
    distances: np.ndarray,
    widest: int,
    spread: float,
    slope: float,
    spectra: float,
) -> float | None:
    """The mean of the clean bins within the widest reach in which they are level. None if there is no such reach.

    In the narrowest reach, power may rise by the factor `slope` from one bin to the next.
    """
    for reach in _REACHES:
        if reach > widest:
            continue
        # Fewer bins follow a slope, but only if they lie on both sides and hold enough spectra.
        if reach < widest and not (is_clean[distances < _ADJACENT].all() and reach * spectra >= _MIN_AVERAGED):
            return None
        weights = np.where(is_clean, np.clip(reach + 1 - distances, 0, 1), 0)
        used = noise[weights > 0]
        rise = slope**2 if reach == 1 else 1
        if used.max() <= np.percentile(used, 25) * spread * rise:
            return float(np.average(noise, weights=weights))
    return None


def _quantile(deviations: float, spectra: float) -> float:
    """A noise bin's power that lies so many standard deviations from the middle, as a multiple of its mean.

    The power is chi-squared, so its cube root is nearly normal.
    """
    return (1 - 1 / (9 * spectra) + deviations / (3 * math.sqrt(spectra))) ** 3


def _rough_floors(powers: np.ndarray, bins: np.ndarray, spectra: float) -> np.ndarray:
    """A rough floor at each bin: the lower quartile of its higher side, so that no slope or step stands out."""
    offsets = np.outer([-1, 1], np.arange(1, _SIDE + 1))
    sides = powers.take(bins[:, None, None] + offsets, mode="wrap")  # shape (bins, 2, _SIDE)
    quartiles = np.sort(sides)[..., _SIDE // 4]
    return quartiles.max(axis=1) / _quantile(_QUARTILE, spectra)


def _tones(powers: np.ndarray, place: float, maxima: Tones, window: str, spectra: float) -> Tones:
    """The maxima that stand out, less the noise under them, among those that could leak most to `place`."""
    distances = np.maximum(0, _distance(maxima.places - place, len(powers)) - _REACHES[0]).astype(int)
    most_leakage = maxima.powers * _envelope(window, len(powers))[distances]
    chosen = np.argsort(-most_leakage)[:_MAX_TONES]
    places = maxima.places[chosen]
    bins = np.rint(places).astype(int)
    floors = _rough_floors(powers, bins, spectra)
    is_tone = powers.take(bins, mode="wrap") > floors * _quantile(_STANDS_OUT, spectra)
    return Tones(places[is_tone], (maxima.powers[chosen] - floors)[is_tone])


def _leakage(tones: Tones, bins: np.ndarray, window: str, size: int) -> np.ndarray:
    """The power that the tones put into each of these bins."""
    return np.einsum("bt,t->b", tone_response(window, size, bins[:, None] - tones.places), tones.powers)


def _spill(powers: np.ndarray, place: float, tones: Tones, window: str, least: float) -> float:
    """The power that leaks to `place` from all other signals: bins over `least` that no tone accounts for."""
    size = len(powers)
    strong = np.flatnonzero(powers > least)
    strong = strong[_distance(strong - place, size) >= _NEAR]
    others = strong[powers[strong] > 2 * _leakage(tones, strong, window, size)]
    distances = np.rint(_distance(others - place, size)).astype(int)
    gains = _envelope(window, size)[distances] / 2  # a lobe's mean is half its top
    return float(np.sum(gains * powers[others])) / noise_bins(window, size)


def _distance(offsets: np.ndarray, size: int) -> np.ndarray:
    """The bins that these offsets span the short way round, since the band's two ends are neighbours."""
    return abs((offsets + size / 2) % size - size / 2)


@functools.lru_cache(4)
def _amplitudes(window: str, size: int) -> np.ndarray:
    """The window's response to a tone, at _STEPS places per bin from the tone on."""
    return abs(np.fft.rfft(window_taps(window, size), size * _STEPS))


def tone_response(window: str, size: int, offsets: np.ndarray) -> np.ndarray:
    """The share of a tone's power in bins this far from it."""
    amplitudes = _amplitudes(window, size)
    steps = _distance(offsets, size) * _STEPS
    below = np.minimum(steps.astype(int), len(amplitudes) - 2)
    return (amplitudes[below] + (steps - below) * (amplitudes[below + 1] - amplitudes[below])) ** 2


@functools.lru_cache(4)
def _envelope(window: str, size: int) -> np.ndarray:
    """The greatest share of a tone's power from each whole distance to the next."""
    return np.maximum.reduceat(_amplitudes(window, size), np.arange(size // 2 + 1) * _STEPS) ** 2
