"""Says which constellation a row of symbols comes from, by how likely each makes them.

Raising the symbols to the power of a constellation's symmetry takes the data off, and leaves a line that gives the
carrier. With that taken out, each constellation is fitted with the noise that suits it best. Two that have no points
compete too: a ring, and a cloud of noise.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from .arithmetic import autocorrelation, power_of, shifted, smoothed, strongest_frequency
from .clock import carries_data, is_symbol_clock

_MIN_LEAD = 7.0  # the natural log of how much likelier the best must be than any of another name
_SEARCH_COST = 4.0  # the same, that searching for the carrier gains from noise alone
_MIN_LEAD_PER_SYMBOL = 0.02  # among many symbols, a lead may come from a flaw that no model has
_DOUBT = 2.0  # times the lead is needed if the clock may be noise, and as much less noise
_MAX_DOUBTFUL_NOISE = 0.1  # at a wrong clock BPSK may have little more
_MAX_NEIGHBOUR_LIKENESS = 0.55  # the correlation of successive symbols; at three times the rate it is 0.67
_REPEAT_LIKENESS = 0.75  # the correlation of a frame with its repeat
_MIN_FRAME = 4  # symbols
_MAX_ELONGATION = 2.0  # of a cluster's variance
_MAX_SPILL = 0.04  # of the power, that neighbouring symbols may add to that
_TRACKING_SYMBOLS = (49, 257)  # over which the carrier's phase is averaged: one follows drift, and one has less noise
_NOISE_ROUNDS = 4  # of weighing the points for each symbol, and estimating the noise from that
_MAX_EXPONENT = 12  # of a symbol's density, so that no one stray symbol decides
_MAX_OFFSET = 0.06  # cycles a symbol, from the centre of the spectrum to the carrier
_MAX_NOISE = {"BPSK": 0.45, "QPSK": 0.22, "8PSK": 0.08, "QAM": 0.09}  # of the power: beyond it the points merge


class _Constellation(NamedTuple):
    """The points of one modulation, with a mean power of 1."""

    modulation: str
    symmetry: int  # turning it by this part of a turn leaves it the same
    points: np.ndarray


class Fit(NamedTuple):
    """Symbols, seen as those of one modulation."""

    modulation: str
    frequency: float  # of the carrier, in cycles a symbol
    points: np.ndarray  # the symbols, with the carrier taken out
    likelihood: float  # its natural log
    noise: float  # as a share of the power


def _circle(count: int, turn: float = 0.0) -> np.ndarray:
    return np.exp(2j * np.pi * (np.arange(count) + turn) / count)


def _square(side: int) -> np.ndarray:
    levels = np.arange(1 - side, side, 2)
    points = (levels[:, None] + 1j * levels).ravel()
    return np.asarray(points / np.sqrt(np.mean(power_of(points))))


_CONSTELLATIONS = (
    _Constellation("BPSK", 2, _circle(2)),
    _Constellation("QPSK", 4, _circle(4, turn=0.5)),
    _Constellation("8PSK", 8, _circle(8)),
    _Constellation("QAM", 4, _square(4)),
    _Constellation("QAM", 4, _square(8)),
)


def best_constellation(symbols: np.ndarray, is_doubtful: bool) -> Fit | None:
    """The fit of the symbols, which have a mean power of 1, or None unless one modulation is clearly the likeliest.

    If the clock or the band `is_doubtful`, the fit has to prove those too.
    """
    symbols = symbols.astype(np.complex64)
    likeness = autocorrelation(symbols)
    if likeness[1] > _MAX_NEIGHBOUR_LIKENESS:
        return None
    fits = [_fitted(symbols, constellation) for constellation in _CONSTELLATIONS]
    best = max(fits, key=lambda fit: fit.likelihood)
    rivals = [fit.likelihood for fit in fits if fit.modulation != best.modulation]
    lead = best.likelihood - max(*rivals, _shapeless_likelihood(symbols) + _SEARCH_COST)
    doubt = _DOUBT if is_doubtful else 1
    min_lead = max(_MIN_LEAD / _new_share(likeness, len(symbols)), _MIN_LEAD_PER_SYMBOL * len(symbols))
    if lead < doubt * min_lead:
        return None
    max_noise = min(_MAX_NOISE[best.modulation] / doubt, _MAX_DOUBTFUL_NOISE if is_doubtful else 1)
    if best.noise > max_noise or not _has_round_clusters(best):
        return None
    if not (carries_data(best.points) and is_symbol_clock(best.points)):
        return None
    return _with_true_carrier(best)


def _fitted(symbols: np.ndarray, constellation: _Constellation) -> Fit:
    """The symbols as those of one constellation, with the carrier's frequency and phase that suit it."""
    modulation, symmetry, points = constellation
    # Of QAM it is the corners that show the carrier. Of PSK, a high power of the amplitude would only add noise.
    weights = power_of(symbols) ** 2 if modulation == "QAM" else power_of(symbols)
    sign = np.sign(np.sum(points**symmetry).real)  # which gives the points themselves a phase of 0
    stripped = weights * np.exp(1j * symmetry * np.angle(symbols)) * sign  # of the data
    frequency = strongest_frequency(stripped) / symmetry
    stripped = shifted(stripped, frequency * symmetry)
    centred = shifted(symbols, frequency)

    fits = []
    # QAM's corners are too rare for the shorter average.
    lengths = _TRACKING_SYMBOLS[1:] if modulation == "QAM" else _TRACKING_SYMBOLS
    for length in lengths:
        # Each symbol's phase comes from its neighbours alone, or noise would seem to fit.
        around = length * smoothed(stripped, length) - stripped if length < len(symbols) else stripped.sum() - stripped
        turned = centred * np.exp(-1j * np.unwrap(np.angle(around)) / symmetry)
        fits.append(Fit(modulation, frequency, turned, *_likelihood(turned, points)))
    return max(fits, key=lambda fit: fit.likelihood)


def _likelihood(symbols: np.ndarray, points: np.ndarray) -> tuple[float, float]:
    """The log likelihood of the symbols as those points in noise, and the noise's share that makes it greatest."""
    symbols = symbols.astype(np.complex64)
    points = points.astype(np.complex64)[:, None]
    noise = float(np.mean(power_of(symbols - points).min(axis=0)))
    noise += noise if len(points) > 8 else 0  # among close points, the nearest is often not the one that was sent
    for _ in range(_NOISE_ROUNDS):
        variance = float(np.clip(noise, 1e-3, 0.95))
        distances = power_of(symbols - points * np.float32(np.sqrt(1 - variance)))
        densities = np.exp(-np.minimum(distances / variance, _MAX_EXPONENT))
        totals = densities.sum(axis=0)
        noise = float(np.mean((densities * distances).sum(axis=0) / totals))
    return float(np.sum(np.log(totals / (len(points) * np.pi * variance)))), noise


def _shapeless_likelihood(symbols: np.ndarray) -> float:
    """The greatest log likelihood of the symbols as a ring with any phase in noise, or as noise alone (Rice's law)."""
    amplitudes = np.abs(symbols)
    noises = np.geomspace(1e-3, 1, 16)[:, None]
    radii = np.sqrt(1 - noises)
    exponents = np.minimum((amplitudes - radii) ** 2 / noises, _MAX_EXPONENT)
    logs = np.log(special.i0e(2 * amplitudes * radii / noises) / (np.pi * noises)) - exponents
    return float(logs.sum(axis=1).max())


def _new_share(likeness: np.ndarray, count: int) -> float:
    """The share of symbols with this autocorrelation that are new evidence. A frame that is repeated counts once."""
    overlap = 1 - np.arange(len(likeness)) / count
    repeats = np.flatnonzero((likeness > _REPEAT_LIKENESS * overlap)[_MIN_FRAME:])
    return (repeats[0] + _MIN_FRAME) / count if len(repeats) else 1.0


def _has_round_clusters(fit: Fit) -> bool:
    """Whether BPSK scatters along its axis hardly more than across it. It lies on that axis at any clock."""
    along = np.var(np.abs(fit.points.real))
    return fit.modulation != "BPSK" or bool(along < _MAX_ELONGATION * np.var(fit.points.imag) + _MAX_SPILL)


def _with_true_carrier(fit: Fit) -> Fit | None:
    """The fit, if its carrier lies at the centre of the spectrum.

    π/4-QPSK turns by an eighth at each symbol, which looks like a carrier that is off by as much.
    """
    if abs(fit.frequency) < _MAX_OFFSET or fit.modulation == "8PSK":
        return fit
    if fit.modulation == "QPSK":
        turn = np.copysign(1 / 8, fit.frequency)
        return fit._replace(frequency=fit.frequency - turn, points=shifted(fit.points, -turn))
    return fit if abs(fit.frequency) < 3 * _MAX_OFFSET else None
