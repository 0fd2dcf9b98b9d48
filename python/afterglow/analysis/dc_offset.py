"""Measures a radio's DC offset. docs/contributing/compensation.md has the reasons."""

import functools
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from .probes import PART, Part, Probes

_WINDOWS_PER_PROBE = 8  # so that a probe's noise lies 10 dB under that of a spectrum's middle bin
_MAX_FIRST_PROBE = 2**22  # samples, which a band's batcher holds back until the offset is known
_PAUSE_PER_PROBE = 512  # at most, in lengths of the longest probe. The host's work is then a few per cent on a GPU.
_REMEMBERED_PROBES = 8
_STEP = 25.0  # a deviation's square over the variance, which noise gives once in some thousand probes
_SLIGHT = 0.003  # of the offset; a change by less leaves it 50 dB down
_BLACKMAN_MEAN = 0.42
_SILENCE = 1e-20  # power


class _Reading(NamedTuple):
    """What one probe has shown."""

    mean: complex
    weight: float  # its length over its power, so that a probe which a burst falls on counts for little


class OffsetMeter:
    """Follows the DC offset of one tuning: the part of the probes' means that is the same in all of them."""

    probes: Probes

    def __init__(self, window: int) -> None:
        self.offset: complex | None = None  # until the first probe has ended
        self._readings: deque[_Reading] = deque(maxlen=_REMEMBERED_PROBES)
        self._sum = 0j  # of the tapered samples of the probe under way
        self._energy = 0.0
        self._window = 0
        self.set_window(window)

    def set_window(self, window: int) -> None:
        """Fits the probes to spectra of `window` samples. If that is new they begin again, with the next spectrum."""
        if window == self._window:
            return
        self._window = window
        longest = max(PART, _WINDOWS_PER_PROBE * window)
        self.probes = Probes(min(window, _MAX_FIRST_PROBE), longest, _PAUSE_PER_PROBE * longest)

    def add(self, part: Part) -> None:
        if not part.first:
            self._sum = 0j
            self._energy = 0.0
        with np.errstate(all="ignore"):
            self._sum += complex((part.samples * _taper(part.probe_length, part.first)).sum())
            self._energy += float(np.square(part.samples.view(np.float32)).sum())
        if not part.ends_probe:
            return
        length = part.probe_length
        if math.isfinite(self._energy):
            power = max(_SILENCE, self._energy / length)
            reading = _Reading(self._sum / (_BLACKMAN_MEAN * length), length / power)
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


@functools.lru_cache(maxsize=64)
def _taper(probe_length: int, first: int) -> np.ndarray:
    """One part of a Blackman window. Its first null is 3 bins out, so a tone there is no offset even in one window."""
    places = np.arange(min(PART, probe_length), dtype=np.float32)
    cosine = np.cos(places * np.float32(2 * np.pi / probe_length) + np.float32(2 * np.pi * first / probe_length))
    return 0.34 + cosine * (0.16 * cosine - 0.5)
