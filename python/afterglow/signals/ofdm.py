"""The evidence for OFDM: each symbol begins with a copy of its end, the cyclic prefix.

So the signal resembles itself one FFT length later, but only during the prefixes. They recur with the symbol's period.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from .arithmetic import autocorrelation, highest_peaks, middle_of, peak_position, power_of, smoothed, stretches
from .finding import Finding
from .isolation import OVERSAMPLING, Signal

_MAX_SAMPLES = 2**16
_STEP = OVERSAMPLING // 2  # two samples a cycle are enough here
_MIN_KURTOSIS = 1.28  # OFDM has that of noise, 2. With a DFT ahead of it, as in a phone's uplink, it has 1.35
_MAX_KURTOSIS = 3.0  # speech has more
_MIN_CARRIERS = 16
_MIN_SYMBOLS = 6
_PACKET_SYMBOLS = 32  # that are tried by themselves, if the whole burst keeps to no one timing
_LAGS = 4  # that are tried
_MIN_LAG_STRENGTH = 7.0  # of the squared autocorrelation, over its mean at the lags around
_PREFIX_SHARES = (1 / 40, 0.55)  # of the FFT's length, the least and the most
_HARMONICS = 4  # of the symbol rate, that are summed to find it
_MIN_LIKENESS = 0.35  # the correlation during the prefixes: the signal's share of the power, less what echoes spoil
_MAX_LIKENESS = 2.0  # of the products' median size. OFDM has up to 1.6, and pulses that repeat have more
_MAX_OTHER_LIKENESS = 0.25  # of that, during the rest of the symbols
_EDGE_LEVEL = 0.35  # of the spectrum's top
_MAX_WIDTH = 2.5  # times the signal's band: edges that are further apart are those of the noise
_MIN_SIGMAS = 6.0  # by which the likeness exceeds what chance gives
_MIN_AGREEMENT = 0.5  # of the phases in the prefixes: 1 if all are the same


class _Symbols(NamedTuple):
    """The timing of OFDM, in samples."""

    period: float
    ticks: np.ndarray  # the middle of each symbol


def ofdm(signal: Signal) -> Finding | None:
    """OFDM: the envelope varies like noise, and there is a cyclic prefix."""
    if not _MIN_KURTOSIS < signal.kurtosis < _MAX_KURTOSIS:
        return None
    # Symbols with few carriers in use may split one transmission into bursts.
    extents = [signal.burst] if signal.is_lasting else [signal.burst, signal.span]
    for extent in extents:
        part = middle_of(extent, _MAX_SAMPLES)
        symbols = _symbols_in(signal.samples[part][::_STEP])
        if symbols:
            ticks = part.start + _STEP * symbols.ticks
            return Finding("OFDM", _middle_frequency(signal), _STEP * symbols.period, ticks=ticks, extent=extent)
    return None


def _symbols_in(samples: np.ndarray) -> _Symbols | None:
    """The timing of the symbols, or None if no lag, taken as the FFT's length, shows a cyclic prefix."""
    likeness = autocorrelation(samples) ** 2
    for lag in _likely_lags(likeness, _MIN_CARRIERS * 2, len(samples) // (_MIN_SYMBOLS + 1)):
        products = samples[lag:] * samples[:-lag].conj() / np.mean(power_of(samples))
        # Packets that follow each other closely make one burst, but each has its own timing. So a part is tried too.
        for length in sorted({len(products), min(len(products), _PACKET_SYMBOLS * lag)}, reverse=True):
            some = middle_of(slice(0, len(products)), length)
            period = _period_of(products[some], lag)
            prefix_middle = _prefix_middle(products[some], lag, period)
            if prefix_middle is not None:
                first_tick = some.start + (prefix_middle + lag / 2) % period
                return _Symbols(period, np.arange(first_tick, some.stop, period))
    return None


def _likely_lags(likeness: np.ndarray, shortest: int, longest: int) -> list[int]:
    """The lags at which the squared autocorrelation stands out most."""
    if longest <= shortest:
        return []
    some = likeness[shortest:longest]
    strengths = some / (smoothed(some, 129) + 1e-12)
    peaks = [int(peak) for peak in highest_peaks(strengths, 4 * _LAGS) if strengths[peak] > _MIN_LAG_STRENGTH]
    peaks.sort(key=lambda peak: -some[peak])
    return [shortest + peak for peak in peaks[:_LAGS]]


def _period_of(products: np.ndarray, lag: int) -> float:
    """The period, a prefix longer than the lag, whose first harmonics are strongest in the products."""
    step = max(1, lag // (8 * _HARMONICS))
    coarse = products[: len(products) // step * step].reshape(-1, step).sum(axis=1)
    size = fft.next_fast_len(4 * _HARMONICS * len(coarse))
    power = power_of(fft.fft(coarse - coarse.mean(), size))
    least, most = _PREFIX_SHARES
    bins = np.arange(int(size * step / (lag * (1 + most))), int(size * step / (lag * (1 + least))) + 1)
    harmonics = np.outer(np.arange(1, _HARMONICS + 1), bins)
    sums = (power[harmonics] + power[-harmonics]).sum(axis=0)
    return size * step / (bins[0] + peak_position(sums, int(sums.argmax())))


def _prefix_middle(products: np.ndarray, lag: int, period: float) -> float | None:
    """Where in the period the prefix has its middle, or None unless the likeness is there and only there."""
    length = int(period)
    prefix = max(1, round(period - lag))
    starts = np.rint(np.arange(0, len(products) - length - prefix, period)).astype(int)
    sums = np.concatenate([[0], np.cumsum(products, dtype=complex)])
    # For each symbol, and each place in it at which the prefix may start: the mean over a prefix's length.
    means = ((sums[prefix:] - sums[:-prefix]) / prefix)[starts[:, None] + np.arange(length)]
    profile = np.abs(means.mean(axis=0))
    start = int(profile.argmax())
    likeness = profile[start]
    elsewhere = (start + np.arange(prefix, length - prefix + 1)) % length
    other_likeness = np.sqrt(np.mean(profile[elsewhere] ** 2))
    if likeness < _MIN_LIKENESS or other_likeness > _MAX_OTHER_LIKENESS * likeness:
        return None
    if likeness > _MAX_LIKENESS * np.median(np.abs(products)):
        return None
    chance = np.sqrt(np.mean(power_of(means[:, elsewhere])) / len(starts))
    # Most symbols must agree: one loud stretch that happens to repeat is no prefix.
    agreement = abs(np.mean(np.exp(1j * np.angle(means[:, start]))))
    return start + prefix / 2 if likeness > _MIN_SIGMAS * chance and agreement > _MIN_AGREEMENT else None


def _middle_frequency(signal: Signal) -> float:
    """The middle between the steep edges of the spectrum. The signal's band may be its top alone, or hold noise."""
    power = signal.spectrum.power
    band_bins = len(power) * signal.band.width
    level = smoothed(power, band_bins / 32)
    frequencies = np.arange(len(power)) / len(power) - 0.5
    in_band = level[np.abs(frequencies - signal.band.center) <= signal.band.width / 2]
    top = np.average(in_band, weights=in_band)
    is_over = level > level.min() + _EDGE_LEVEL * (top - level.min())
    is_raised = smoothed(is_over.astype(float), band_bins / 8) > 0.3  # which bridges the unused carriers at the centre
    starts, stops = stretches(is_raised)
    if not len(starts):
        return 0.0
    widest = np.argmax(stops - starts)
    low = frequencies[starts[widest]] - signal.band.center
    high = frequencies[stops[widest] - 1] - signal.band.center
    middle = (low + high) / 2
    is_likely = abs(middle) < signal.band.width / 2 and high - low < _MAX_WIDTH * signal.band.width
    return float(middle * signal.step) if is_likely else 0.0
