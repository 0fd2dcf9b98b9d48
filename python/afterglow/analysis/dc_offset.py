"""Measures a radio's DC offset. docs/contributing/compensation.md has the reasons.

A "window" here is the count of samples in one spectrum. The Blackman window over a probe is called its taper.
"""

import functools
from collections import deque
from typing import NamedTuple

import numpy as np

from .probes import PART, ProbePart, Probes

_WINDOWS_PER_PROBE = 8  # in a full-length probe, so that its noise lies 10 dB under that of a spectrum's middle bin
_MAX_FIRST_PROBE = 2**22  # samples; limited because a band's batcher holds them back until the offset is known
# The longest pause is the longer of these two. Each probe keeps the compute device waiting for about a millisecond.
_PAUSE_PER_PROBE = 1024  # in lengths of the longest probe
_PAUSE_SECONDS = 1.0
_REMEMBERED_PROBES = 8
# A reading is a step in the offset if its squared deviation exceeds the sum of two allowances, which these set.
_STEP_VARIANCES = 25.0  # times the expected variance. Noise deviates that far once in some thousand probes.
_MIN_STEP_SHARE = 0.003  # of the offset's amplitude. A smaller change, if missed, is 50 dB below the offset.
_NEAR_BINS = 64  # a probe's noise is measured in at least this many bins of its spectrum, around the centre
_BLACKMAN_MEAN = 0.42  # the taper's mean value, and so its gain at DC
_MIN_POWER = 1e-20  # keeps the weight of a silent probe finite


class _Reading(NamedTuple):
    """What one probe has shown."""

    mean: complex  # of the probe's samples, under the taper
    weight: float  # low if a burst lay across the centre, or a carrier on it


class OffsetMeter:
    """Follows the DC offset of one tuning: the part of the probes' means that is the same in all of them."""

    probes: Probes

    def __init__(self, window: int, sample_rate: float) -> None:
        self._sample_rate = sample_rate
        self.offset: complex | None = None  # None until the first probe has ended
        self._readings: deque[_Reading] = deque(maxlen=_REMEMBERED_PROBES)
        # The probe under way, with an array for each part: tapered, and then decimated by adding neighbouring samples.
        self._sums: list[np.ndarray] = []
        self._window = 0
        self.set_window(window)

    def set_window(self, window: int) -> None:
        """Fits the probes to spectra of `window` samples. A new size restarts the probes, but keeps the readings."""
        if window == self._window:
            return
        self._window = window
        longest = max(PART, _WINDOWS_PER_PROBE * window)
        max_pause = max(_PAUSE_PER_PROBE * longest, round(_PAUSE_SECONDS * self._sample_rate))
        self.probes = Probes(min(window, _MAX_FIRST_PROBE), longest, max_pause)

    def add(self, part: ProbePart) -> None:
        """Takes the next part of a probe, and updates `offset` if the part ends it."""
        length = part.probe_length
        samples_per_sum = min(PART, length // _NEAR_BINS)
        if part.first == 0:
            self._sums = []
        with np.errstate(all="ignore"):
            tapered = part.samples * _taper(length, part.first)
            self._sums.append(tapered.reshape(-1, samples_per_sum).sum(axis=1))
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
        expected_variance = variance * usual_weight / reading.weight
        return abs(reading.mean - mean) ** 2 > _STEP_VARIANCES * expected_variance + abs(_MIN_STEP_SHARE * mean) ** 2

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
        variance = sum(abs(each.mean - mean) ** 2 * each.weight / total for each in self._readings)
        return mean, variance


def _reading_of(sums: np.ndarray, length: int) -> _Reading:
    """The reading of a probe of `length` samples, from the sums of its tapered samples."""
    amplitudes = np.fft.fft(sums) / (_BLACKMAN_MEAN * length)  # of the bins around the centre
    mean = complex(amplitudes[0])
    bin_noise = float(np.sort(abs(amplitudes))[len(sums) // 2]) ** 2  # the median power, which tones hardly move
    # The probe's power, roughly, if the whole band were as noisy as the bins around the centre.
    power = max(_MIN_POWER, abs(mean) ** 2 + length * bin_noise)
    # A carrier on the centre adds its power times its weight to the readings' variance. Dividing by the power once
    # would leave that product the same for any carrier. Dividing by the square makes it small for a strong one.
    return _Reading(mean, weight=length / power**2)


@functools.lru_cache(maxsize=64)
def _taper(probe_length: int, first: int) -> np.ndarray:
    """The part of a probe's Blackman window that begins at index `first`.

    The main lobe ends 3 bins from the centre. So even a probe of one spectrum's length does not take a tone that far
    out for an offset.
    """
    places = np.arange(min(PART, probe_length), dtype=np.float32)
    cosine = np.cos(places * np.float32(2 * np.pi / probe_length) + np.float32(2 * np.pi * first / probe_length))
    # This is the usual 0.42 - 0.5 cos(x) + 0.08 cos(2x), with cos(2x) written as 2 cos²(x) - 1.
    return 0.34 + cosine * (0.16 * cosine - 0.5)
