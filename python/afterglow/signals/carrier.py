"""The evidence for a bare carrier and for AM.

Seen from a carrier, AM's sidebands are in phase with it, and FM's at right angles. Noise and neighbours are as much
the one as the other. So the difference between the two shows sidebands that are well under the noise.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from .arithmetic import middle_of, power_of, shifted, smoothed, strongest_frequency
from .finding import Finding
from .isolation import OVERSAMPLING, Signal
from .sound import is_sound

_MAX_SAMPLES = 2**15
_TRACKED_PARTS = 12  # the carrier's phase is followed over this part of the time, so that it may drift
_MIN_CARRIER_SHARE = 0.5  # of the power in the band
_MIN_CARRIER_SNR = 100.0  # in one bin of the whole burst's spectrum; noise reaches 15
_MIN_BARE_SNR = 5000.0  # the same, for a carrier to be called bare: with less, speech would hide in the noise

_SURE_SIGMAS = 5.0  # by which the sidebands of one phase exceed those of the other, if they are surely there
_DOUBTFUL_SIGMAS = 3.8  # and if they may be
_NOISE_BINS = 33  # over which the noise is averaged
_RATIO_PER_SIGMA = 6.0  # of a line to the noise; the noise is itself uncertain, so chance reaches far

# The power of sidebands over that of the carrier.
_MAX_HUM = 0.001
_MAX_PHASE_NOISE = 0.01
_MIN_AM = 0.002  # that of a tone at a depth of 6%
_MAX_AM = 0.58  # a tone at full depth has 0.5, and on-off keying 1
_MIN_AMPLITUDE_SHARE = 0.12  # of the power of noise, that shows in the amplitude; it is 0.2 to 0.5
_MIN_SKEW = -0.7  # of AM's waveform: a carrier with short gaps is further under


class _Excess(NamedTuple):
    """By how much the sidebands of one phase exceed those of the other, in the band where that is clearest."""

    power: float  # as a share of the carrier's
    sigmas: float
    bins: slice  # that band

    def is_possibly_over(self, power: float) -> bool:
        return self.sigmas > _DOUBTFUL_SIGMAS and self.power > power


class _Sidebands(NamedTuple):
    """What lies around a carrier."""

    spectrum: np.ndarray  # of those in phase
    in_phase: _Excess
    quadrature: _Excess


def carrier_or_am(signal: Signal) -> Finding | None:
    """A line that has most of the power: with no sidebands a carrier, and with sound in phase with it, AM."""
    if not signal.is_lasting:
        return None
    samples = signal.samples[middle_of(signal.burst, _MAX_SAMPLES)]
    frequency = strongest_frequency(samples)
    amplitude = np.mean(np.abs(_tracked(shifted(samples, frequency))))
    share = float(amplitude**2 / np.mean(power_of(samples)))
    snr = share / max(1 - share, 1e-9) * len(samples) / OVERSAMPLING  # the rest is spread over the band's bins
    if share < _MIN_CARRIER_SHARE or snr < _MIN_CARRIER_SNR:
        return None

    # Sidebands that are too weak to show in the spectrum lie outside of the signal's band.
    # So the band is widened as far as the burst's samples, and those of the whole signal, stay few enough.
    widening = min(_MAX_SAMPLES / len(samples), 4 * _MAX_SAMPLES / len(signal.samples))
    wide = signal.widened(max(1, widening), frequency)
    remainder = (signal.band.center + frequency / signal.step - wide.band.center) * wide.step  # under one bin
    centred = shifted(wide.samples[middle_of(wide.burst, _MAX_SAMPLES)], remainder)
    sidebands = _sidebands_of(centred)
    if _is_am(sidebands):
        return Finding("AM", frequency)
    if sidebands.in_phase.is_possibly_over(_MAX_HUM) or sidebands.quadrature.is_possibly_over(_MAX_PHASE_NOISE):
        return None
    return Finding("carrier", frequency) if snr > _MIN_BARE_SNR and not _has_wide_swings(centred) else None


def _tracked(centred: np.ndarray) -> np.ndarray:
    """The carrier of samples that have it near 0 Hz, with its slow changes of phase and level."""
    length = len(centred) / _TRACKED_PARTS
    return smoothed(smoothed(centred, length), length)


def _has_wide_swings(centred: np.ndarray) -> bool:
    """Whether what is not the carrier leaves the amplitude alone. FM's loud moments have sidebands of both phases."""
    carrier = _tracked(centred)
    rest = np.mean(power_of(centred - carrier))
    is_much = rest > _MAX_PHASE_NOISE * np.mean(power_of(carrier))
    return bool(is_much and np.var(np.abs(centred)) < _MIN_AMPLITUDE_SHARE * rest)


def _sidebands_of(centred: np.ndarray) -> _Sidebands:
    """The sidebands of a carrier near 0 Hz. Turned by the carrier's phase, those in phase with it are the real part."""
    carrier = _tracked(centred)
    level = np.maximum(np.abs(carrier), 1e-20)
    sidebands = (centred - carrier) * carrier.conj() / (level * level.mean())
    size = fft.next_fast_len(len(centred), real=True)
    spectra = fft.rfft([sidebands.real, sidebands.imag], size) * np.sqrt(2 / (size * len(centred)))
    spectra = spectra[:, : size // OVERSAMPLING // 2]  # the filter is flat up to here
    in_phase, quadrature = power_of(spectra).astype(float)
    return _Sidebands(spectra[0], _excess(in_phase, quadrature), _excess(quadrature, in_phase))


def _excess(power: np.ndarray, other: np.ndarray) -> _Excess:
    """By how much one spectrum exceeds another: over a band, or else in one line."""
    noise = (smoothed(other, _NOISE_BINS) + other) / 2 + 1e-20
    hump = _hump_excess(power, other, noise)
    line = _line_excess(power, other, noise)
    is_line_clearer = line.power > _MAX_HUM and hump.sigmas < min(_SURE_SIGMAS, line.sigmas)
    return line if is_line_clearer else hump


def _hump_excess(power: np.ndarray, other: np.ndarray, noise: np.ndarray) -> _Excess:
    """Compares the spectra from 0 up to each frequency in turn."""
    differences = np.cumsum(power - other)
    # If both were the same noise, the variance of their difference would be twice its square.
    variances = np.cumsum(noise * (noise + smoothed(power, _NOISE_BINS)))
    sigmas = differences / np.sqrt(variances)
    sigmas[: 2 * _TRACKED_PARTS] = 0  # too few bins to be normal, and mostly taken out with the carrier
    end = int(sigmas.argmax())
    return _Excess(float(differences[end]), float(sigmas[end]), slice(0, end + 1))


def _line_excess(power: np.ndarray, other: np.ndarray, noise: np.ndarray) -> _Excess:
    """Compares the spectra at the highest line of the first."""
    ratios = power / noise
    peak = int(ratios.argmax())
    bins = slice(max(0, peak - 2), peak + 3)
    # Of n bins of noise the highest has about ln n times their mean.
    sigmas = (ratios[peak] - np.log(len(power))) / _RATIO_PER_SIGMA
    return _Excess(float(np.sum(power[bins] - other[bins])), float(sigmas), bins)


def _is_am(sidebands: _Sidebands) -> bool:
    """Whether the sidebands are surely in phase, as strong as AM's, and sound."""
    excess = sidebands.in_phase
    if excess.sigmas < _SURE_SIGMAS or not _MIN_AM < excess.power < _MAX_AM:
        return False
    if sidebands.quadrature.is_possibly_over(max(_MAX_PHASE_NOISE, excess.power / 3)):
        return False
    kept = sidebands.spectrum[: excess.bins.stop].copy()
    kept[: excess.bins.start] = 0
    sound = fft.irfft(kept, fft.next_fast_len(2 * OVERSAMPLING * len(kept), real=True))
    skew = np.mean(sound * sound * sound) / np.mean(sound**2) ** 1.5
    return bool(skew > _MIN_SKEW) and is_sound(sound)
