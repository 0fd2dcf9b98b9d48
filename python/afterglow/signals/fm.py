"""The evidence for FM: the envelope is constant, and the frequency moves further than noise explains, as sound does."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from .arithmetic import kurtosis, middle_of, power_of, smoothed
from .finding import Finding
from .isolation import OVERSAMPLING, Signal
from .sound import is_sound, is_surely_sound

_MAX_SAMPLES = 2**15
_MAX_KURTOSIS = 1.16  # a constant envelope has that at 10.5 dB of SNR, below which FM breaks up into clicks
_MAX_ECHO_KURTOSIS = 1.3  # an echo that is 8 dB down adds so much
_MAX_ADDED_KURTOSIS = 0.12  # by the noise of a wider band
_MIN_SWING = 0.15  # radians, the root mean square of the phase: less is a carrier's phase noise
_DRIFT_PARTS = 12  # what is slower than this part of the time is drift
_MOMENT = 8 * OVERSAMPLING  # samples
_MOMENT_MARGIN = 3.0  # of a moment's swing over its noise, both of which scatter in so few samples
_MAX_MOMENT_NOISE = 0.2  # with more, the amplitude passes near 0, where any phase turns
_MIN_SWINGING_MOMENTS = 5
_MIN_SWINGING_SHARE = 0.12  # of the moments; a repeater that is silent for three quarters of the time has 0.2
# For a frequency to be kept, its power over that of the noise: in a few bins, or in many.
_MIN_LINE_SNR = 4.0
_MIN_SOUND_SNR = 1.6
_TONE_KURTOSIS = 2.2  # tones have less, and are often at their peak, where the noise then adds to it
_MAX_CLEAN_KURTOSIS = 1.04  # of the envelope: at 17 dB of SNR, keying would have opened its eye
_PEAK_PERCENTILE = 99.9
_MAX_PEAK = 0.33  # of the band's width. Peaks are rare and have little power, so the band may have cut them off
_WIDENING = 1.6
_WIDENINGS = 3
_MAX_NOISE = 0.1  # of the peak: with more noise in the sound, the deviation cannot be told


class _Sound(NamedTuple):
    """A signal's frequency, in cycles a sample of the cut."""

    center: float
    waveform: np.ndarray  # about the centre, without the frequencies that hold only noise
    peak: float
    noise: float  # the root mean square of what is left of it


def fm(signal: Signal) -> Finding | None:
    """FM: the phase swings, and the frequency is sound. The more the envelope varies, the surer that must be."""
    if signal.kurtosis > _MAX_ECHO_KURTOSIS or not signal.is_lasting:
        return None
    samples = signal.samples[middle_of(signal.burst, _MAX_SAMPLES)]
    if not (_has_swing(samples) and _keeps_swinging(samples)):
        return None
    sound = _sound_of(signal)
    if signal.kurtosis > _MAX_KURTOSIS and not is_surely_sound(sound.waveform):
        return None
    if not is_sound(sound.waveform, is_clean=signal.kurtosis < _MAX_CLEAN_KURTOSIS):
        return None
    peak = _peak_deviation(signal, sound) if signal.kurtosis <= _MAX_KURTOSIS else None  # clicks would be the peak
    return Finding("FM", sound.center * signal.step, deviation=None if peak is None else peak * signal.step)


def _has_swing(samples: np.ndarray) -> bool:
    """Whether the phase moves more than noise explains. Noise moves the logarithm of the amplitude just as much."""
    steps = np.angle(samples[1:] * samples[:-1].conj())
    phase = np.cumsum(steps - steps.mean(), dtype=float)
    log_amplitude = np.log(np.maximum(np.abs(samples), 1e-9))
    swing, noise = (np.var(each - smoothed(each, len(each) / _DRIFT_PARTS)) for each in (phase, log_amplitude))
    return bool(swing > _MIN_SWING**2 + 2 * noise)


def _keeps_swinging(samples: np.ndarray) -> bool:
    """Whether the phase moves in many moments. A carrier's jumps in a few, where samples were lost or are 0."""
    moments = len(samples) // _MOMENT
    if moments < _MIN_SWINGING_MOMENTS:
        return False
    rows = samples[: moments * _MOMENT].reshape(moments, _MOMENT)
    steps = np.angle(rows[:, 1:] * rows[:, :-1].conj())
    frequency = np.median(steps.mean(axis=1))  # which jumps do not move
    swing = np.cumsum(steps - frequency, axis=1).var(axis=1)
    noise = np.log(np.maximum(np.abs(rows), 1e-9)).var(axis=1)
    is_swinging = swing > _MIN_SWING**2 + _MOMENT_MARGIN * np.maximum(noise, np.median(noise))
    is_swinging &= noise < _MAX_MOMENT_NOISE
    return bool(is_swinging.sum() >= max(_MIN_SWINGING_MOMENTS, _MIN_SWINGING_SHARE * moments))


def _sound_of(signal: Signal) -> _Sound:
    """Demodulates the burst, and filters out the frequencies at which there is only noise."""
    samples = signal.samples[middle_of(signal.burst, _MAX_SAMPLES)]
    turns = samples[1:] * samples[:-1].conj()
    frequency = np.angle(turns) / (2 * np.pi * signal.step)
    center = float(frequency.mean())
    # What the amplitude does is a sample of the noise.
    noise = np.diff(np.log(np.maximum(np.abs(samples), 1e-9))) / (2 * np.pi * signal.step)

    size = fft.next_fast_len(len(frequency), real=True)
    spectrum, noise_spectrum = fft.rfft([frequency - center, noise], size)
    width = max(15, size / 512)
    noise_power = power_of(noise_spectrum)
    power = power_of(spectrum)
    # The power over that of the noise, in a few bins about each and in many.
    near = smoothed(power, width) / smoothed(noise_power + 1e-30, width)
    broad = smoothed(power, 8 * width) / smoothed(noise_power + 1e-30, 8 * width)
    is_kept = (near > _MIN_LINE_SNR) | ((broad > _MIN_SOUND_SNR) & (near > 1))
    # All below the strongest frequency is kept too: there is little noise down there, and keying would show.
    is_kept[: np.argmax(power * is_kept)] = True
    waveform = fft.irfft(spectrum * is_kept, size)[: len(frequency)]
    noise_left = np.sqrt(2 * noise_power[is_kept].sum() / (size * len(frequency)))
    peak = np.percentile(np.abs(waveform), _PEAK_PERCENTILE)
    if peak and kurtosis(waveform) < _TONE_KURTOSIS:
        peak -= 1.5 * noise_left
    return _Sound(center, waveform, float(peak), float(noise_left))


def _peak_deviation(signal: Signal, sound: _Sound) -> float | None:
    """The peak, in a band that is wide enough to let it through. None if noise hides it."""
    max_kurtosis = signal.kurtosis + _MAX_ADDED_KURTOSIS
    for _ in range(_WIDENINGS):
        if sound.peak < _MAX_PEAK * signal.band.width or signal.band.width == 1:
            break
        wider = signal.widened(_WIDENING)
        if wider.kurtosis > max_kurtosis:
            break
        signal = wider
        sound = _sound_of(signal)
    is_told = sound.noise < _MAX_NOISE * sound.peak and sound.peak < signal.band.width / 2
    return sound.peak if is_told else None
