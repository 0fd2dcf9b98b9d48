"""The evidence for a chirp: the frequency moves at one steady slope nearly all of the time, as in LoRa and radar."""

import numpy as np

from .arithmetic import (
    autocorrelation,
    frequency_of,
    middle_of,
    peak_position,
    power_of,
    shifted,
    smoothed,
    strongest_frequency,
)
from .finding import Finding
from .isolation import OVERSAMPLING, Signal

_MAX_SAMPLES = 2**15
_MAX_KURTOSIS = 1.6  # a constant envelope has that at 2 dB of SNR
_MIN_LAG = 4  # samples over which the bend of the phase is measured
_LAG_STEP = 1.5  # from each lag that is tried to the next
_BENDS = (0.6, 2.6)  # radians: the least that is measured well, and the most that is safe from wrapping round
_BEST_BEND = 1.6  # the furthest from both
_TOLERANCE = 0.2  # of the bend, within which it counts as steady
_MIN_STEADY_SHARE = 0.6  # of the time. Of a sine's slope it is 0.3
_MIN_TIME_BANDWIDTH = 20  # of a sweep: with less, FM by a tone is much the same
_MIN_SWEPT_SHARE = 0.35  # of the band
_MAX_LINE_SHARE = 0.25  # of the power; sweeps that repeat spread it over _MIN_TIME_BANDWIDTH lines or more
_MIN_SINGLE_SWEEP = 0.1  # of the cut's rate: one sweep that is narrower is a carrier that drifts
_MAX_CHIPS_ERROR = 0.15  # of the count that the band gives
_MIN_REPEAT = 0.1  # the autocorrelation one sweep later; LoRa has it from its preamble


def chirp(signal: Signal) -> Finding | None:
    """A chirp: the phase bends by the same angle everywhere, and by four times that over twice the time."""
    if signal.kurtosis > _MAX_KURTOSIS:
        return None
    samples = signal.samples[middle_of(signal.burst, _MAX_SAMPLES)]
    slope = _steady_slope(samples)
    if slope is None:
        return None
    sweep = 1 / OVERSAMPLING / slope  # samples in which it crosses the band
    if sweep < _MIN_TIME_BANDWIDTH * OVERSAMPLING:
        return None
    # At some lags a fast tone bends the phase alike too, but then the frequency does not move slowly across the band.
    slow_frequency = smoothed(frequency_of(samples), sweep / 8)
    slow_swing = np.std(slow_frequency) * np.sqrt(12)  # the width of an even spread with that scatter
    if slow_swing * OVERSAMPLING < _MIN_SWEPT_SHARE:
        return None
    if _strongest_line_share(samples) > _MAX_LINE_SHARE:
        return None
    if len(samples) < 2 * sweep:
        return Finding("chirp") if signal.band.width > _MIN_SINGLE_SWEEP else None
    return Finding("chirp", period=_period_near(samples, sweep) or _period_of_shifted_sweeps(slope))


def _strongest_line_share(samples: np.ndarray) -> float:
    """The share of the power that is at one frequency. A few tones have much there, and may bend alike by chance."""
    line = shifted(samples, strongest_frequency(samples)).mean()
    return float(abs(line) ** 2 / power_of(samples).mean())


def _steady_slope(samples: np.ndarray) -> float | None:
    """The slope of the frequency, up or down, in cycles a sample for each sample. None if it is not steady."""
    lag = _MIN_LAG
    while 8 * lag < len(samples):
        bends = _bends(samples, lag)
        bend = float(np.median(bends))
        is_steady = np.mean(np.abs(bends - bend) < _TOLERANCE * bend) > _MIN_STEADY_SHARE
        if is_steady and _BENDS[0] < bend < _BENDS[1]:
            # A steady slope's bend goes with the square of the lag.
            shorter = round(0.7 * lag)
            expected = bend * (shorter / lag) ** 2
            if abs(np.median(_bends(samples, shorter)) - expected) < _TOLERANCE * expected:
                best_lag = max(lag, min(int(lag * np.sqrt(_BEST_BEND / bend)), len(samples) // 8))
                return float(np.median(_bends(samples, best_lag))) / (2 * np.pi * best_lag**2)
        lag = round(lag * _LAG_STEP)
        if lag**2 > 2 * _BENDS[1] * len(samples):  # so slow a slope would not cross the band
            break
    return None


def _bends(samples: np.ndarray, lag: int) -> np.ndarray:
    """The size of the phase's second difference over `lag` samples, at some hundreds of times. It is 2π·slope·lag²."""
    some = samples[: 512 * lag]
    turns = some[lag:] * some[:-lag].conj()
    second = turns[lag:] * turns[:-lag].conj()
    return np.asarray(np.abs(np.angle(second[: len(second) // lag * lag].reshape(-1, lag).sum(axis=1))))


def _period_near(samples: np.ndarray, sweep: float) -> float | None:
    """The lag of about one sweep after which the signal repeats, or None if it does not."""
    likeness = autocorrelation(samples)
    first = int(0.6 * sweep)
    nearby = likeness[first : int(1.2 * sweep)]
    if len(nearby) < 0.5 * sweep:
        return None
    peak = int(nearby.argmax())
    others = np.delete(nearby, np.s_[max(0, peak - 2 * OVERSAMPLING) : peak + 2 * OVERSAMPLING])
    if nearby[peak] < max(_MIN_REPEAT, 2 * others.max(initial=0)):
        return None
    return first + peak_position(nearby, peak)


def _period_of_shifted_sweeps(slope: float) -> float | None:
    """The period of sweeps that carry data by where they start, and so do not repeat.

    Such a sweep's length times its width is a power of two. The band gives the width well enough to tell which.
    """
    time_bandwidth = 1 / OVERSAMPLING**2 / slope
    chips = 2 ** np.rint(np.log2(time_bandwidth))
    return float(np.sqrt(chips / slope)) if abs(time_bandwidth / chips - 1) < _MAX_CHIPS_ERROR else None
