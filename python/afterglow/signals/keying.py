"""The evidence for keying of the frequency or of the amplitude: that it takes a few levels, and jumps between them."""

import numpy as np

from .arithmetic import kurtosis, middle_of, power_of, shifted, smoothed, strongest_frequency
from .eye import clocks_of, open_eyes
from .finding import Finding
from .isolation import OVERSAMPLING, Signal
from .runs import runs_in

_MAX_SAMPLES = 2**14  # of an eye: thousands of symbols, or hundreds if the shift is wide
_MAX_FSK_KURTOSIS = {2: 1.45, 4: 1.2}  # by the tones: a constant envelope has that at 5 dB and 10 dB of SNR
_MIN_INDEX = 0.15  # the distance between the outer tones over the symbol rate
_MIN_BAND_SHARE = 0.45  # of the signal's band, that the tones and the rate explain
_MIN_FSK_ALIGNMENT = 0.45
_MIN_OOK_ALIGNMENT = 0.7  # more, since pulse widths often come near to a clock that is not theirs
_MIN_OOK_KURTOSIS = 1.1  # of a span that is on for 90% of the time
_OOK_WIDENING = 3  # the edges of pulses reach far beyond the band in which they rise above the noise
_COHERENT_CELLS = 32  # independent samples over which a carrier is averaged
_MIN_CARRIER_SHARE = 0.12  # of the power, that is then left. Noise leaves 0.03
_MAX_AMPLITUDE_KURTOSIS = 2.6  # two levels have under 2, and noise 3.2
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
        for eye in open_eyes(frequency, clocks, tones, _MIN_FSK_ALIGNMENT) if signal.kurtosis <= max_kurtosis else ():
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
    if kurtosis(signal.samples) < _MIN_OOK_KURTOSIS:
        return None
    part = middle_of(signal.span, _MAX_SAMPLES)
    carrier = strongest_frequency(signal.samples[part])
    return _pulses(signal, carrier) or _sharper_pulses(signal, carrier) or _shaped_pulses(signal, part, carrier)


def _pulses(signal: Signal, carrier: float) -> Finding | None:
    runs = runs_in(np.abs(signal.samples))
    if runs is None or runs.levels.low > _MAX_OFF_LEVEL * runs.levels.high:
        return None
    if not _has_plain_pulses(signal.samples, runs.is_high, runs.element):
        return None
    return Finding("OOK", carrier, runs.element, ticks=runs.ticks, extent=runs.extent)


def _sharper_pulses(signal: Signal, carrier: float) -> Finding | None:
    """The pulses in a wider band, in which their tops are flat."""
    part = signal.samples[middle_of(signal.span, _MAX_SAMPLES)]
    length = _COHERENT_CELLS * OVERSAMPLING
    carrier_share = np.mean(power_of(smoothed(shifted(part, carrier), length))) / np.mean(power_of(part))
    if carrier_share < _MIN_CARRIER_SHARE or signal.band.width > 1 / 1.5 or len(signal.samples) > 2 * _MAX_SAMPLES:
        return None
    wide = signal.widened(_OOK_WIDENING)
    found = _pulses(wide, 0)
    if not (found and found.period and found.extent):
        return None
    scale = wide.step / signal.step
    extent = slice(int(found.extent.start * scale), int(found.extent.stop * scale))
    ticks = None if found.ticks is None else found.ticks * scale
    return Finding("OOK", carrier, found.period * scale, ticks=ticks, extent=extent)


def _shaped_pulses(signal: Signal, part: slice, carrier: float) -> Finding | None:
    """Pulses with no flat tops, which must then have a clock."""
    samples = signal.samples[part]
    amplitude = np.abs(samples)
    if kurtosis(amplitude - amplitude.mean()) > _MAX_AMPLITUDE_KURTOSIS:
        return None
    eye = next(open_eyes(amplitude, clocks_of(amplitude), 2, _MIN_OOK_ALIGNMENT), None)
    if eye is None or eye.center - eye.swing > _MAX_OFF_LEVEL * (eye.center + eye.swing):
        return None
    if not _has_plain_pulses(samples, amplitude > eye.center, eye.period):
        return None
    return Finding("OOK", carrier, eye.period, ticks=part.start + eye.ticks, extent=signal.span)


def _explains_band(deviation: float, period: float) -> bool:
    """Whether FSK with these figures is about as wide as the signal (Carson's rule). If not, it is a side effect."""
    width = 2 * deviation + 1 / period
    return 2 * deviation * period > _MIN_INDEX and width * OVERSAMPLING > _MIN_BAND_SHARE


def _has_plain_pulses(samples: np.ndarray, is_on: np.ndarray, element: float) -> bool:
    """Whether the pulses are a bare carrier, unlike packets that come in time slots or a radar's chirps."""
    frequency = smoothed(frequency_of(samples), element / 16)[is_on]
    weights = power_of(samples[is_on])
    scatter = np.average(np.abs(frequency - np.average(frequency, weights=weights)), weights=weights)
    return bool(scatter * element < _MAX_PULSE_SWEEP)
