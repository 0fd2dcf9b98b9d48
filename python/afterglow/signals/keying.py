"""The evidence for keying of the frequency or of the amplitude: that it takes a few levels, and jumps between them."""

import numpy as np

from .arithmetic import middle_of, power_of, smoothed, strongest_frequency
from .eye import clocks_of, open_eyes
from .finding import Finding
from .isolation import OVERSAMPLING, Signal
from .runs import runs_in

_MAX_SAMPLES = 2**14  # of an eye: thousands of symbols, or hundreds if the shift is wide
_MAX_FSK_KURTOSIS = {2: 1.45, 4: 1.2}  # by the tones: a constant envelope has that at 5 dB and 10 dB of SNR
_MIN_INDEX = 0.15  # the distance between the outer tones over the symbol rate
_MIN_BAND_SHARE = 0.4
_MAX_OFF_LEVEL = 0.4  # of the amplitude when on
_MAX_PULSE_SWEEP = 1.5  # cycles over the shortest element, by which the frequency may scatter during the pulses


def frequency_of(samples: np.ndarray) -> np.ndarray:
    """The instantaneous frequency in cycles a sample. Weak samples count less, which tames the clicks of noise."""
    turns = samples[2:] * samples[:-2].conj()
    frequency = np.angle(smoothed(turns, 3)) / (4 * np.pi)
    limit = 0.75 / OVERSAMPLING
    return np.pad(np.clip(frequency, -limit, limit), 1, mode="edge")


def frequency_keying(signal: Signal) -> Finding | None:
    """2FSK or 4FSK: the envelope is constant, and the frequency has an open eye or two flat levels."""
    if signal.kurtosis > _MAX_FSK_KURTOSIS[2]:
        return None
    part = middle_of(signal.burst, _MAX_SAMPLES)
    frequency = frequency_of(signal.samples[part])
    clocks = clocks_of(frequency)
    for tones, max_kurtosis in _MAX_FSK_KURTOSIS.items():
        for eye in open_eyes(frequency, clocks, tones) if signal.kurtosis <= max_kurtosis else ():
            if _explains_band(eye.swing, eye.period):
                return Finding(f"{tones}FSK", eye.center, eye.period, eye.swing, part.start + eye.ticks)

    runs = runs_in(frequency)
    if runs is None:
        return None
    low = float(np.median(frequency[~runs.is_high]))
    high = float(np.median(frequency[runs.is_high]))
    if not _explains_band((high - low) / 2, runs.element):
        return None
    ticks = None if runs.ticks is None else part.start + runs.ticks
    return Finding("2FSK", (low + high) / 2, runs.element, (high - low) / 2, ticks)


def on_off_keying(signal: Signal) -> Finding | None:
    """OOK: the amplitude has two flat levels or an open eye, the lower level is faint, and the pulses are plain."""
    amplitude = np.abs(signal.samples)
    runs = runs_in(amplitude)
    if runs and runs.levels.low < _MAX_OFF_LEVEL * runs.levels.high:
        if not _has_plain_pulses(signal.samples, runs.is_high, runs.element):
            return None
        return Finding("OOK", _carrier(signal), runs.element, ticks=runs.ticks, extent=runs.extent)

    # Pulses that are shaped or filtered have no flat tops.
    part = middle_of(signal.span, _MAX_SAMPLES)
    eye = next(open_eyes(amplitude[part], clocks_of(amplitude[part]), levels=2), None)
    if eye is None or eye.center - eye.swing > _MAX_OFF_LEVEL * (eye.center + eye.swing):
        return None
    if not _has_plain_pulses(signal.samples[part], amplitude[part] > eye.center, eye.period):
        return None
    return Finding("OOK", _carrier(signal), eye.period, ticks=part.start + eye.ticks, extent=signal.span)


def _explains_band(deviation: float, period: float) -> bool:
    """Whether FSK with these figures is about as wide as the signal (Carson's rule). If not, it is a side effect."""
    width = 2 * deviation + 1 / period
    return 2 * deviation * period > _MIN_INDEX and width * OVERSAMPLING > _MIN_BAND_SHARE


def _carrier(signal: Signal) -> float:
    samples = signal.samples[middle_of(signal.span, _MAX_SAMPLES)]
    return strongest_frequency(samples)


def _has_plain_pulses(samples: np.ndarray, is_on: np.ndarray, element: float) -> bool:
    """Whether the pulses are a bare carrier, unlike packets that come in time slots or a radar's chirps."""
    frequency = smoothed(frequency_of(samples), element / 16)[is_on]
    weights = power_of(samples[is_on])
    scatter = np.average(np.abs(frequency - np.average(frequency, weights=weights)), weights=weights)
    return bool(scatter * element < _MAX_PULSE_SWEEP)
