"""A carrier's phase noise, from the phase of its samples. Densities are two-sided and per Hz, so they are L(f).

The carrier is filtered until nothing else moves its envelope much, and its phase then gives one periodogram of the
whole cut. A receiver's noise moves the amplitude as much as the phase, so the amplitude's periodogram tells its floor.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.checks import is_number, require
from ..core.windows import window_taps
from ..past.cut import Cut

# Why a figure cannot be told.
NO_CARRIER = "no steady carrier"
TOO_SHORT = "too few seconds of carrier"
OUTSIDE = "outside the clear band"
UNDER_FLOOR = "under the receiver's floor"

_MIN_SAMPLES = 256  # that are left after the halvings
_SPECTRUM_POINTS = 1024  # of the coarse spectrum, in which the carrier is found
_MAX_SPECTRA = 256  # that show the carrier and the receiver's passband
_MAX_RIPPLE = 0.15  # of a steady envelope, rms; with more, the phase slips by whole turns
_MIN_ENVELOPE = 0.2  # of its mean
_TRIMMED = 0.01  # of the samples at each end, where filters settle
_HALVED_FLAT = 0.37  # of the rate after a halving, to each side, in which its filter is flat
_MAX_MISS = 4  # coarse bins; a steady carrier that lies further from the wanted frequency is another one
_RECENTRED_BELOW = 16  # coarse bins; in a narrower band, an error of half a bin would push the carrier aside
_DRIFT_PIECES = 64  # of the cut, to whose mean frequencies the drift is fitted
_DRIFT_DEGREE = 2  # of the polynomial in time that is taken out of the frequency
_TAPERED = 0.2  # of the cut, half at each end

# The receiver's filter begins where the spectrum falls faster than any carrier's skirt. Distances are of the rate.
_CLIFF_FALL = 100.0  # the factor by which the power falls
_CLIFF_WIDTH = 0.04  # the distance within which it does so
_CLIFF_NEAREST = 0.08  # the distance from the carrier at which the search begins
_MEDIAN_BINS = 21  # of the filter that takes the lines out of the spectrum first

# The bins around an offset that are averaged. Their number gives the standard error: 4.6 dB over its root.
_MIN_BINS = 85
_WANTED_BINS = 1000
_MIN_RATIO = 1.15  # from the offset to each end of those bins
_MAX_RATIO = 2.0
_LINE_RISE = 13.0  # over the noise, which one bin in 400,000 reaches by chance
_LINE_BINS = 8  # to each side of a line, that are left out with it
_SLOPES = -6.0, 3.0  # the powers of the offset that a density may follow
_MIN_OVER_FLOOR = 1.0  # times the floor, that must be left once the floor is taken out
_ALIKE = 1.6  # a ratio of phase to amplitude noise within which both may be the receiver's
_TINY = 1e-30  # a density that stands for none


class PhaseNoise(NamedTuple):
    """The phase noise at one offset."""

    offset: float  # Hz
    level: float | None  # dBc/Hz
    floor: float | None  # dBc/Hz, of the receiver; it has been taken out of the level
    problem: str | None  # why there is no level


def phase_noise(cut: Cut, offsets: Iterable[float]) -> list[float | None]:
    """The strongest carrier's single-sideband phase noise in dBc/Hz, at each offset in Hz. Its drift is taken out.

    A level is None if the cut is too short or too narrow for its offset, or if the receiver's floor hides it.
    """
    return [each.level for each in phase_noise_readings(cut, offsets)]


def phase_noise_readings(cut: Cut, offsets: Iterable[float], frequency: float | None = None) -> list[PhaseNoise]:
    """The phase noise at each offset, with its floor or its problem. A `frequency` in Hz chooses the carrier."""
    offsets = list(offsets)
    for offset in offsets:
        require(is_number(offset) and offset > 0, "an offset", "above 0 Hz", offset)
    carrier = _steady_carrier(cut, frequency)
    if not carrier:
        return [PhaseNoise(float(offset), None, None, NO_CARRIER) for offset in offsets]
    spectra = _NoiseSpectra(carrier)
    return [spectra.reading(float(offset)) for offset in offsets]


class _Carrier(NamedTuple):
    """A carrier with a steady envelope."""

    steps: np.ndarray  # radians, from each sample to the next
    envelope: np.ndarray  # over its mean, less 1
    rate: float  # Hz
    reach: float  # Hz to each side, in which its sidebands are whole

    @property
    def frequency(self) -> float:
        """Its mean Hz from the centre of its samples."""
        return float(self.steps.mean() / (2 * np.pi) * self.rate)


def _steady_carrier(cut: Cut, frequency: float | None) -> _Carrier | None:
    """Halves the band around the carrier until noise, other signals and a real signal's mirror image are gone."""
    from scipy.signal import resample_poly  # here, since importing it would slow every launch

    samples = cut.samples
    if len(samples) < _SPECTRUM_POINTS or not np.isfinite(samples).all():
        return None
    if not samples.imag.any():
        samples = samples - samples.mean()  # the DC of real samples is no carrier
    spectrum = _spectrum(samples)
    rate = cut.sample_rate
    coarse_bin = rate / _SPECTRUM_POINTS  # Hz
    # The carrier's frequency, in turns per sample.
    turns = spectrum.argmax() / _SPECTRUM_POINTS if frequency is None else (frequency - cut.center_frequency) / rate
    reach = rate * _passband(np.roll(spectrum, -round(turns * _SPECTRUM_POINTS)))
    samples = samples * np.exp(-2j * np.pi * turns * np.arange(len(samples)))
    while len(samples) >= _MIN_SAMPLES:
        carrier = _carrier_if_steady(samples, rate, reach)
        if carrier and (frequency is None or abs(carrier.frequency) < _MAX_MISS * coarse_bin):
            return carrier
        samples = resample_poly(samples, 1, 2, window=("kaiser", 8))
        rate /= 2
        step = np.angle(np.sum(samples[:-1].conj() * samples[1:]))  # radians a sample: the carrier's offset
        if rate < _RECENTRED_BELOW * coarse_bin:
            samples *= np.exp(-1j * step * np.arange(len(samples)))
        reach = min(reach, rate * (_HALVED_FLAT - abs(step) / (2 * np.pi)))
    return None


def _carrier_if_steady(samples: np.ndarray, rate: float, reach: float) -> _Carrier | None:
    """The samples as a carrier, or None if their envelope moves so much that their phase cannot be followed."""
    trimmed = math.ceil(_TRIMMED * len(samples))
    inner = samples[trimmed:-trimmed]
    envelope = abs(inner)
    mean = envelope.mean()
    if not (envelope.min() > _MIN_ENVELOPE * mean and envelope.std() < _MAX_RIPPLE * mean):
        return None
    steps = np.angle(inner[1:] * inner[:-1].conj())
    return _Carrier(steps, envelope[1:] / mean - 1, rate, reach)


def _spectrum(samples: np.ndarray) -> np.ndarray:
    """The mean power spectrum of pieces from all over the samples, in the FFT's order."""
    count = len(samples) // _SPECTRUM_POINTS
    pieces = samples[: count * _SPECTRUM_POINTS].reshape(count, -1)[:: math.ceil(count / _MAX_SPECTRA)]
    spectra = np.fft.fft(pieces * window_taps("blackman-harris", _SPECTRUM_POINTS))
    return np.asarray(np.mean(abs(spectra) ** 2, axis=0))


def _passband(spectrum: np.ndarray) -> float:
    """The share of the rate from the first bin to the nearest filter's edge, on either side. It is at most a half."""
    from scipy.ndimage import median_filter

    points = len(spectrum)
    smooth = median_filter(spectrum, _MEDIAN_BINS, mode="wrap")
    distances = np.arange(round(_CLIFF_NEAREST * points), points // 2)
    beyond = distances + round(_CLIFF_WIDTH * points)
    is_edge = (smooth[distances] > _CLIFF_FALL * smooth[beyond]) | (smooth[-distances] > _CLIFF_FALL * smooth[-beyond])
    return float(distances[is_edge].min(initial=points // 2) / points)


class _NoiseSpectra:
    """The periodograms of a carrier's phase and amplitude."""

    def __init__(self, carrier: _Carrier) -> None:
        from scipy import fft
        from scipy.signal.windows import tukey

        count = len(carrier.steps)
        taper = tukey(count, _TAPERED)
        points = fft.next_fast_len(count, real=True)
        scale = 1 / (carrier.rate * np.square(taper).sum())  # from a squared FFT to a density per Hz
        self._offsets = fft.rfftfreq(points, 1 / carrier.rate)[1:]
        self._bin_width = carrier.rate / count  # Hz, between bins that are independent
        self._reach = carrier.reach
        # The phase itself falls so steeply that it would leak. Its steps do not, and their gain is known.
        gains = (2 * np.sin(np.pi * self._offsets / carrier.rate)) ** 2
        self._phase = scale * abs(fft.rfft(taper * _without_drift(carrier.steps), points)[1:]) ** 2 / gains
        self._amplitude = scale * abs(fft.rfft(taper * carrier.envelope, points)[1:]) ** 2

    def reading(self, offset: float) -> PhaseNoise:
        """The phase noise at an offset in Hz, fitted to the bins around it."""
        if offset > self._reach:
            return PhaseNoise(offset, None, None, OUTSIDE)
        # The bins from offset / ratio to offset * ratio span 2 * offset * sinh(ln ratio) Hz.
        wanted_ratio = math.exp(math.asinh(_WANTED_BINS * self._bin_width / offset / 2))
        ratio = min(max(wanted_ratio, _MIN_RATIO), _MAX_RATIO)
        high = min(offset * ratio, self._reach)
        if high - offset / ratio < _MIN_BINS * self._bin_width:
            return PhaseNoise(offset, None, None, TOO_SHORT)
        bins = slice(*self._offsets.searchsorted([offset / ratio, high]))
        phase = _density(self._offsets[bins] / offset, self._phase[bins])
        amplitude = _density(self._offsets[bins] / offset, self._amplitude[bins])
        # Amplitude noise above the flat floor is the transmitter's own, unless the phase has just as much.
        floor = amplitude if 1 / _ALIKE < phase / amplitude < _ALIKE else self._flat_floor
        if phase - floor < _MIN_OVER_FLOOR * floor:
            return PhaseNoise(offset, None, _decibels(floor), UNDER_FLOOR)
        return PhaseNoise(offset, _decibels(phase - floor), _decibels(floor), None)

    @cached_property
    def _flat_floor(self) -> float:
        """The amplitude's density in the quietest quarter of the band. The median of noise is ln 2 of its mean."""
        quarters = np.array_split(self._amplitude[self._offsets <= self._reach], 4)
        return max(_TINY, min(float(np.median(quarter)) for quarter in quarters) / math.log(2))


def _without_drift(steps: np.ndarray) -> np.ndarray:
    """The steps less a polynomial. It is fitted to the means of pieces, which is quicker than to every step."""
    length = len(steps) // _DRIFT_PIECES
    means = steps[: _DRIFT_PIECES * length].reshape(_DRIFT_PIECES, length).mean(axis=1)
    middles = length * np.arange(_DRIFT_PIECES) + (length - 1) / 2
    drift = np.polynomial.Polynomial.fit(middles, means, _DRIFT_DEGREE)
    return np.asarray(steps - drift(np.arange(len(steps))))


def _density(ratios: np.ndarray, powers: np.ndarray) -> float:
    """The density at one offset, from the likeliest power law through a periodogram's bins, but for its lines.

    `ratios` are the bins' offsets over that one.
    """
    from scipy.optimize import minimize_scalar

    logs = np.log(ratios)
    powers = np.maximum(powers, _TINY)
    is_line = _near_lines(logs, powers)
    if not is_line.all():
        logs = logs[~is_line]
        powers = powers[~is_line]

    def level_for(slope: float) -> float:
        """The likeliest density at the offset, given the law's slope."""
        return float(np.mean(powers * np.exp(-slope * logs)))

    def misfit(slope: float) -> float:
        """The negative log-likelihood per bin, less a constant. A periodogram's bins are exponentially distributed."""
        return float(math.log(level_for(slope)) + slope * logs.mean())

    return level_for(minimize_scalar(misfit, bounds=_SLOPES).x)


def _near_lines(logs: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Which bins of a periodogram hold a line, or lie beside one. `logs` are the logarithms of their offsets."""
    from scipy.ndimage import maximum_filter1d

    # The medians of the two halves give a slope that lines do not move.
    lower, upper = np.array_split(np.arange(len(logs)), 2)
    rise = np.median(np.log(powers[upper])) - np.median(np.log(powers[lower]))
    run = np.median(logs[upper]) - np.median(logs[lower])
    flat = powers * np.exp(-np.clip(rise / run, *_SLOPES) * logs)
    is_line = flat > _LINE_RISE * np.median(flat) / math.log(2)  # the median of noise is ln 2 of its mean
    return np.asarray(maximum_filter1d(is_line, 2 * _LINE_BINS + 1))


def _decibels(density: float) -> float:
    return 10 * math.log10(density)
