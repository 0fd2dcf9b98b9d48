"""Measures a radio's DC offset. docs/contributing/compensation.md has the reasons."""

import functools
from collections import deque
from typing import NamedTuple

import numpy as np

from .probes import PART, ProbePart, Probes

_WINDOWS_PER_PROBE = 8  # so that a probe's noise lies 10 dB under that of a spectrum's middle bin
_MAX_FIRST_PROBE = 2**22  # samples, which a band's batcher holds back until the offset is known
# A pause may last for the longer of these two. Each probe holds the device up for about a millisecond.
_PAUSE_PER_PROBE = 1024  # in lengths of the longest probe
_PAUSE_SECONDS = 1.0
_REMEMBERED_PROBES = 8
_STEP = 25.0  # a deviation's square over the variance, which noise gives once in some thousand probes
_SLIGHT = 0.003  # of the offset; a change by less leaves it 50 dB down
_NEAR_BINS = 64  # of a probe, around the centre, which give its noise
_BLACKMAN_MEAN = 0.42
_SILENCE = 1e-20  # power


class _Reading(NamedTuple):
    """What one probe has shown."""

    mean: complex
    weight: float  # low if a burst lay across the centre, or a carrier on it


class OffsetMeter:
    """Follows the DC offset of one tuning: the part of the probes' means that is the same in all of them."""

    probes: Probes

    def __init__(self, window: int, sample_rate: float) -> None:
        self._sample_rate = sample_rate
        self.offset: complex | None = None  # until the first probe has ended
        self._readings: deque[_Reading] = deque(maxlen=_REMEMBERED_PROBES)
        self._sums: list[np.ndarray] = []  # of the probe under way: tapered, and decimated by adding neighbours
        self._window = 0
        self.set_window(window)

    def set_window(self, window: int) -> None:
        """Fits the probes to spectra of `window` samples. If that is new they begin again, with the next spectrum."""
        if window == self._window:
            return
        self._window = window
        longest = max(PART, _WINDOWS_PER_PROBE * window)
        max_pause = max(_PAUSE_PER_PROBE * longest, round(_PAUSE_SECONDS * self._sample_rate))
        self.probes = Probes(min(window, _MAX_FIRST_PROBE), longest, max_pause)

    def add(self, part: ProbePart) -> None:
        length = part.probe_length
        if not part.first:
            self._sums = []
        with np.errstate(all="ignore"):
            tapered = part.samples * _taper(length, part.first)
            self._sums.append(tapered.reshape(-1, min(PART, length // _NEAR_BINS)).sum(axis=1))
        if not part.ends_probe:
            return
        sums = np.concatenate(self._sums, dtype=complex)
        if np.isfinite(sums).all():
            reading = _reading_of(sums, length)
            if self._is_step(reading):
                self.probes.hurry()
            self._readings.append(reading)
        self.offset = self._steady_part()

    def _is_step(self, reading: _Reading) -> bool:
        """Whether a reading lies far outside the earlier ones' scatter, as after a change of gain."""
        if len(self._readings) < _REMEMBERED_PROBES:
            return False
        mean, variance = self._statistics()
        usual_weight = sum(each.weight for each in self._readings) / len(self._readings)
        expected = variance * usual_weight / reading.weight
        return abs(reading.mean - mean) ** 2 > _STEP * expected + abs(_SLIGHT * mean) ** 2

    def _steady_part(self) -> complex:
        """The readings' mean, shrunk by their scatter, so that neither noise nor a carrier near the centre counts."""
        mean, variance = self._statistics()
        if variance >= abs(mean) ** 2:
            return 0j
        return mean * (1 - variance / abs(mean) ** 2)

    def _statistics(self) -> tuple[complex, float]:
        """The readings' weighted mean and variance. Both are 0 if there are none."""
        total = sum(each.weight for each in self._readings)
        mean = sum(each.mean * each.weight / total for each in self._readings)
        return mean, sum(abs(each.mean - mean) ** 2 * each.weight / total for each in self._readings)


def _reading_of(sums: np.ndarray, length: int) -> _Reading:
    """The reading of a probe of `length` samples, from the sums of its tapered samples."""
    amplitudes = np.fft.fft(sums) / (_BLACKMAN_MEAN * length)  # of the bins around the centre
    mean = complex(amplitudes[0])
    noise = float(np.sort(abs(amplitudes))[len(sums) // 2]) ** 2  # the median, which passes over tones
    power = max(_SILENCE, abs(mean) ** 2 + length * noise)
    # Over the power itself, a carrier's weight would fall no faster than its share of the scatter grows.
    return _Reading(mean, weight=length / power**2)


@functools.lru_cache(maxsize=64)
def _taper(probe_length: int, first: int) -> np.ndarray:
    """One part of a Blackman window. Its first null is 3 bins out, so a tone there is no offset even in one window."""
    places = np.arange(min(PART, probe_length), dtype=np.float32)
    cosine = np.cos(places * np.float32(2 * np.pi / probe_length) + np.float32(2 * np.pi * first / probe_length))
    return 0.34 + cosine * (0.16 * cosine - 0.5)
