"""Demodulates a stream, or a cut, into sound."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import scipy.signal

from ..core.samples import NO_SAMPLES
from .audio_modes import AUDIO_RATE, Detector, Mode, Squelch, mode_named
from .channel_filter import ChannelFilter
from .resampler import Resampler

_PIECE = 2**18  # samples at a time, so that a long cut needs little memory besides its own
_MAX_SKIRT_SHARE = 0.1  # of the stream's rate, which is what a cut leaves beside its band
_SILENCE = 1e-20  # an amplitude that stands in for 0
_FLOOR = 1e-25  # that a filter decays to; denormal numbers would slow down all that follows

_LOUDNESS = 0.5  # of full scale: the peak of a signal that is fully modulated
_AUDIO_LOW = 30.0  # Hz; what lies below is a carrier's level, or its offset in frequency
_MEAN_SECONDS = 0.03  # over which the automatic gain averages the amplitude
_SLOW_RECOVERY = 12.0  # dB a second, by which it rises after that mean has fallen, as between words
_FAST_RECOVERY = 200.0  # and after a mere crack of static

_POWER_SECONDS = 0.005  # over which the squelch averages
_HYSTERESIS = 3.0  # dB under its level, at which the squelch closes again
# The mean amplitude squared over the mean power, at which FM's automatic squelch closes and opens. Noise has 0.79, a
# carrier 1, and one that is 5 dB over the noise 0.9.
_STEADINESS = 0.85, 0.9
_GATE_SECONDS = 0.002  # in which it opens and closes, which is slow enough not to click


class _Filter:
    """A recursive filter that goes on from one call to the next."""

    def __init__(self, sections: np.ndarray) -> None:
        self._sections = sections
        self._state = np.zeros((len(sections), 2))

    @classmethod
    def smoothing(cls, seconds: float, sample_rate: float) -> "_Filter":
        """A low-pass filter of one pole, with that time constant."""
        pole = math.exp(-1 / (seconds * sample_rate))
        return cls(np.array([[1 - pole, 0, 0, 1, -pole, 0]]))

    def process(self, values: np.ndarray) -> np.ndarray:
        if not len(values):
            return values
        filtered, self._state = scipy.signal.sosfilt(self._sections, values + _FLOOR, zi=self._state)
        return filtered.astype(np.float32)


class _PeakFollower:
    """Gives for each sample the greatest amplitude so far, where older ones count for less."""

    def __init__(self, db_per_second: float, sample_rate: float) -> None:
        self._fading = db_per_second * math.log(10) / 20 / sample_rate  # nepers a sample
        self._log_peak = math.log(_SILENCE)

    def process(self, amplitudes: np.ndarray) -> np.ndarray:
        logs = np.append(self._log_peak, np.log(np.maximum(amplitudes, _SILENCE)))
        faded = self._fading * np.arange(len(logs))
        log_peaks = np.maximum.accumulate(logs + faded) - faded
        self._log_peak = float(log_peaks[-1])
        return np.exp(log_peaks[1:]).astype(np.float32)


class _AutomaticGain:
    """Brings a channel's mean amplitude to a given one, and keeps its peaks under 1."""

    def __init__(self, mean: float, sample_rate: float) -> None:
        self._mean = mean
        self._average = _Filter.smoothing(_MEAN_SECONDS, sample_rate)
        self._slow = _PeakFollower(_SLOW_RECOVERY, sample_rate)
        self._fast = _PeakFollower(_FAST_RECOVERY, sample_rate)

    def process(self, channel: np.ndarray) -> np.ndarray:
        amplitudes = np.abs(channel)
        means = self._average.process(amplitudes)
        return channel / np.maximum(self._slow.process(means) / self._mean, self._fast.process(amplitudes))


class _Gate:
    """Measures a channel's power, and mutes it as a `Squelch` says."""

    def __init__(self, sample_rate: float, is_fm: bool) -> None:
        self.power = -math.inf  # dBFS, at the last sample
        self._is_fm = is_fm
        self._mean_amplitude = _Filter.smoothing(_POWER_SECONDS, sample_rate)
        self._mean_power = _Filter.smoothing(_POWER_SECONDS, sample_rate)
        self._ramp = _Filter.smoothing(_GATE_SECONDS, sample_rate)
        self._is_open = False

    def gains(self, channel: np.ndarray, squelch: Squelch) -> np.ndarray:
        """A gain from 0 to 1 for each sample."""
        amplitudes = np.abs(channel)
        powers = np.maximum(self._mean_power.process(amplitudes**2), _SILENCE)
        steadiness = self._mean_amplitude.process(amplitudes) ** 2 / powers
        levels = 10 * np.log10(powers)
        self.power = float(levels[-1]) if len(levels) else self.power
        if squelch == "auto" and self._is_fm:
            is_open = self._with_hysteresis(steadiness, *_STEADINESS)
        else:
            level = -math.inf if squelch is None or squelch == "auto" else squelch
            is_open = self._with_hysteresis(levels, level - _HYSTERESIS, level)
        return self._ramp.process(is_open.astype(np.float32))

    def _with_hysteresis(self, values: np.ndarray, closing: float, opening: float) -> np.ndarray:
        """Whether it is open at each value. Between the thresholds it stays as the last value outside has left it."""
        is_open = np.append(self._is_open, values >= opening)
        is_decided = np.append(True, (values >= opening) | (values < closing))
        is_open = is_open[np.maximum.accumulate(np.arange(len(is_open)) * is_decided)]
        self._is_open = bool(is_open[-1])
        return is_open[1:]


class Demodulator:
    """A receiver for one stream. Its sound lines up with the samples, and does not depend on how they are cut up."""

    def __init__(self, mode: str, sample_rate: float, carrier: float = 0.0, width: float = math.inf) -> None:
        """`carrier` is in Hz from the stream's centre. Only `width` Hz around it are heard, if the mode has more."""
        self._mode = mode_named(mode)
        self.squelch: Squelch = None
        skirt = min(self._mode.skirt, _MAX_SKIRT_SHARE * sample_rate)
        stream_edge = sample_rate / 2 - skirt
        low = max(carrier + self._mode.low, carrier - width / 2, -stream_edge)
        high = min(carrier + self._mode.high, carrier + width / 2, stream_edge)
        if low >= high:
            raise ValueError(f"samples at {sample_rate:g} S/s hold nothing of the channel for {mode}; take more band")
        decimation = 2 ** max(0, math.floor(math.log2(sample_rate / (high - low + 2 * skirt))))
        self._channel = ChannelFilter(sample_rate, (low + high) / 2, high - low, skirt, decimation)
        rate = self._channel.sample_rate
        self._beat = (low + high) / 2 - carrier + self._mode.pitch  # Hz, at which the channel's middle is heard
        self._beat_phase = 0.0  # turns
        self._sample_rate = sample_rate
        self._taken = 0  # samples
        self._given = 0  # samples of sound
        self._last_sample: np.ndarray = np.zeros(1, np.complex64)
        self._gain = _AutomaticGain(0.5 if self._mode.detector is Detector.ENVELOPE else 1.0, rate)
        self._gate = _Gate(rate, is_fm=self._mode.detector is Detector.DISCRIMINATOR)
        self._resampler = Resampler(rate / AUDIO_RATE)
        self._audio_filter = _Filter(_audio_sections(self._mode))

    @property
    def power(self) -> float:
        """The channel's power at the last sample, in dBFS."""
        return self._gate.power

    def process(self, samples: np.ndarray = NO_SAMPLES, is_last: bool = False) -> np.ndarray:
        """Returns the sound that these samples complete, as float32 from -1 to 1 at AUDIO_RATE."""
        channel = self._channel.process(samples, is_last)
        gains = self._gate.gains(channel, self.squelch)
        sound = self._resampler.process(self._detected(channel) * gains, is_last)
        if self._mode.detector is Detector.PRODUCT:
            sound = self._beaten(sound)
        self._taken += len(samples)
        sound = sound[: round(self._taken / self._sample_rate * AUDIO_RATE) - self._given]  # the filters round up
        self._given += len(sound)
        return np.clip(_LOUDNESS * self._audio_filter.process(sound), -1, 1)

    def _detected(self, channel: np.ndarray) -> np.ndarray:
        """The modulation, with a peak of 1 if it is full."""
        if self._mode.detector is Detector.DISCRIMINATOR:
            joined = np.concatenate([self._last_sample, channel])
            self._last_sample = joined[-1:]
            turns = np.diff(np.angle(joined)) / (2 * np.pi)
            return (turns - np.rint(turns)) * np.float32(self._channel.sample_rate / self._mode.deviation)
        levelled = self._gain.process(channel)
        if self._mode.detector is Detector.ENVELOPE:
            return 2 * np.abs(levelled) - 1
        return levelled

    def _beaten(self, channel: np.ndarray) -> np.ndarray:
        """The channel's real part, once it has been moved to where it is heard."""
        turns = self._beat_phase + self._beat / AUDIO_RATE * np.arange(len(channel) + 1)
        self._beat_phase = turns[-1] % 1
        return (channel * np.exp(2j * np.pi * turns[:-1])).real.astype(np.float32)


def _audio_sections(mode: Mode) -> np.ndarray:
    """The filters after the detector, at AUDIO_RATE. The low-pass one has a broadcast's pilot in its stopband."""
    high_pass = scipy.signal.butter(2, _AUDIO_LOW, "highpass", fs=AUDIO_RATE, output="sos")
    low_pass = scipy.signal.ellip(7, 0.1, 70, mode.audio_high, fs=AUDIO_RATE, output="sos")
    if not mode.de_emphasis:
        return np.concatenate([high_pass, low_pass])
    # A pole alone is 1.4 dB over the analogue filter at 15 kHz. With this zero they agree to 0.2 dB.
    zero = -0.13
    pole = math.exp(-1 / (mode.de_emphasis * AUDIO_RATE))
    gain = (1 - pole) / (1 - zero)
    return np.concatenate([high_pass, low_pass, [[gain, -zero * gain, 0, 1, -pole, 0]]])


def demodulated(demodulator: Demodulator, arrays: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Yields the whole sound of arrays that follow each other, piece by piece."""
    for samples in arrays:
        for first in range(0, len(samples), _PIECE):
            yield demodulator.process(samples[first : first + _PIECE])
    yield demodulator.process(is_last=True)


def audio_of(samples: np.ndarray, sample_rate: float, mode: str) -> np.ndarray:
    """The sound of a signal whose carrier is at the centre. It lasts as long as the samples do."""
    return np.concatenate(list(demodulated(Demodulator(mode, sample_rate), [samples])))
