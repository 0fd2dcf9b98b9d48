"""The noise at one place of a trace, apart from the signals around it. Powers are linear, and places are in bins."""

import functools
import math

import numpy as np

from .windows import noise_bins, window_taps

_REACHES = 8, 4, 2, 1  # bins to each side that are averaged; the widest in which the floor is level
_NEAR = 2  # bins, within which one must be clean
_MIN_CLEAN = 4  # bins
_SIDE = 24  # bins to each side that give a rough floor
_MAX_RISE = 10.0  # of the true floor over the rough one
_MAX_TONES = 32
_MAX_LEAKAGE = 0.25  # of the noise, in a bin that is used; so much is known well enough to be subtracted
_MAX_SLOPE = 2.0  # from a bin to the next; more is a signal's edge
_DEVIATIONS = 3.3  # by which a signal stands out; with fewer, leaving out peaks of the noise would bias it
_STEPS = 16  # of the window's response, per bin


def noise_floor(
    powers: np.ndarray, place: float, maxima: tuple[np.ndarray, np.ndarray], window: str, spectra: float
) -> float | None:
    """The power per bin at `place`, or None if signals hide it.

    `maxima` are the places and powers of the local maxima. `spectra` is how many independent ones were averaged.
    """
    size = len(powers)
    widest = min(_REACHES[0], size // 32)
    bins = np.arange(max(0, math.floor(place) - widest), min(size, math.ceil(place) + widest + 1))
    tones = _tones(powers, place, maxima, window, spectra)
    leakage = _response(window, size, bins[:, None] - tones[0]) @ tones[1]
    rest, distances = powers[bins] - leakage, abs(bins - place)
    # Noise's strongest bin is at most this far over its lower quartile.
    spread = _quantile(_DEVIATIONS, spectra) / _quantile(-1.7, spectra)

    clean, ceiling = rest > 0, _floors(powers, np.array([round(place)]), spectra)[0] * _MAX_RISE
    while (distances[clean] <= _NEAR).any() and clean.sum() >= min(len(bins), _MIN_CLEAN):
        # On a slope, a bin has more noise than the mean. Both may still hold a signal, hence the ceiling.
        level = np.minimum(np.maximum(rest[clean].mean(), rest / _quantile(_DEVIATIONS, spectra)), ceiling)
        if not (leaky := clean & (leakage > _MAX_LEAKAGE * level)).any():
            break
        clean &= ~leaky
    else:
        return None
    if not bins[clean][0] <= place <= bins[clean][-1] and clean.sum() < widest - 1:
        return None  # too few on one side to show a slope

    for reach in (reach for reach in _REACHES if reach <= widest):
        weights = np.clip(reach + 1 - distances, 0, 1) * clean
        # Fewer bins follow a slope, but only if they lie on both sides and hold enough spectra.
        if reach < widest and not (clean[distances < 1.5].all() and reach * spectra >= 4):
            break
        used = rest[weights > 0]
        if used.max() <= np.percentile(used, 25) * spread * (_MAX_SLOPE**2 if reach == 1 else 1):
            floor = float(np.average(rest, weights=weights))
            spill = _spill(powers, place, tones, window, floor * spread)
            return floor - spill if spill < _MAX_LEAKAGE * (floor - spill) else None
    return None


def _quantile(deviations: float, spectra: float) -> float:
    """Of a noise bin's power, over its mean. That is chi-squared, so its cube root is nearly normal."""
    return (1 - 1 / (9 * spectra) + deviations / (3 * math.sqrt(spectra))) ** 3


def _floors(powers: np.ndarray, bins: np.ndarray, spectra: float) -> np.ndarray:
    """A rough floor at each bin: the lower quartile of its higher side, so that no slope or step stands out."""
    sides = powers.take(bins[:, None, None] + np.outer([-1, 1], np.arange(1, _SIDE + 1)), mode="wrap")
    return np.sort(sides)[..., _SIDE // 4].max(axis=1) / _quantile(-0.67, spectra)


def _tones(
    powers: np.ndarray, place: float, maxima: tuple[np.ndarray, np.ndarray], window: str, spectra: float
) -> tuple[np.ndarray, np.ndarray]:
    """Places and powers, less noise, of the maxima that stand out, among those that could leak most to `place`."""
    places, heights = maxima
    distances = np.maximum(0, _distance(places - place, len(powers)) - _REACHES[0]).astype(int)
    chosen = np.argsort(-heights * _envelope(window, len(powers))[distances])[:_MAX_TONES]
    places, heights = places[chosen], heights[chosen]
    bins = np.rint(places).astype(int)
    floors = _floors(powers, bins, spectra)
    is_tone = powers.take(bins, mode="wrap") > floors * _quantile(_DEVIATIONS, spectra)
    return places[is_tone], (heights - floors)[is_tone]


def _spill(powers: np.ndarray, place: float, tones: tuple[np.ndarray, np.ndarray], window: str, least: float) -> float:
    """The power that leaks to `place` from all other signals: bins over `least` that no tone accounts for."""
    size, strong = len(powers), np.flatnonzero(powers > least)
    strong = strong[_distance(strong - place, size) >= _NEAR]
    others = strong[powers[strong] > 2 * _response(window, size, strong[:, None] - tones[0]) @ tones[1]]
    gains = _envelope(window, size)[np.rint(_distance(others - place, size)).astype(int)] / 2  # a lobe's mean
    return float(gains @ powers[others]) / noise_bins(window, size)


def _distance(offsets: np.ndarray, size: int) -> np.ndarray:
    """The band's two ends are neighbours."""
    return abs((offsets + size / 2) % size - size / 2)


@functools.lru_cache(4)
def _amplitudes(window: str, size: int) -> np.ndarray:
    return abs(np.fft.rfft(window_taps(window, size), size * _STEPS))


def _response(window: str, size: int, offsets: np.ndarray) -> np.ndarray:
    """The share of a tone's power in bins this far from it."""
    amplitudes, steps = _amplitudes(window, size), _distance(offsets, size) * _STEPS
    below = np.minimum(steps.astype(int), len(amplitudes) - 2)
    return (amplitudes[below] + (steps - below) * (amplitudes[below + 1] - amplitudes[below])) ** 2


@functools.lru_cache(4)
def _envelope(window: str, size: int) -> np.ndarray:
    """The most of that share from each whole distance to the next."""
    return np.maximum.reduceat(_amplitudes(window, size), np.arange(size // 2 + 1) * _STEPS) ** 2
