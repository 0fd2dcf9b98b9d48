"""Small steps of signal processing that several families of evidence share. Frequencies are in cycles a sample."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

_MAX_FREQUENCY = 0.19  # the filter of a `Signal` passes nothing beyond it


class Levels(NamedTuple):
    """Values sorted into a lower and an upper class."""

    low: float  # the mean of the lower class
    high: float

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2


def power_of(samples: np.ndarray) -> np.ndarray:
    return np.asarray(samples.real**2 + samples.imag**2)


def smoothed(values: np.ndarray, length: float) -> np.ndarray:
    """The moving mean. Its length is rounded to an odd number, so that nothing is delayed."""
    odd_length = 2 * int(length / 2) + 1
    return np.asarray(ndimage.uniform_filter1d(values, odd_length)) if odd_length > 1 else values


def shifted(samples: np.ndarray, frequency: float) -> np.ndarray:
    """The samples, with that frequency moved to 0."""
    turns = frequency * np.arange(len(samples))
    angles = (-2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return np.asarray(samples * (np.cos(angles) + 1j * np.sin(angles)))


def frequency_of(samples: np.ndarray) -> np.ndarray:
    """The instantaneous frequency of a `Signal`'s samples. Weak ones count less, which tames the clicks of noise."""
    turns = samples[2:] * samples[:-2].conj()
    frequency = np.angle(smoothed(turns, 3)) / (4 * np.pi)
    return np.pad(np.clip(frequency, -_MAX_FREQUENCY, _MAX_FREQUENCY), 1, mode="edge")


def values_at(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Values between the samples, on straight lines. That is close enough at four samples a cycle or more."""
    inside = np.clip(positions, 0, len(values) - 1)
    before = np.minimum(inside.astype(int), len(values) - 2)
    return np.asarray(values[before] + (inside - before) * (values[before + 1] - values[before]))


def peak_position(values: np.ndarray, index: int) -> float:
    """Where the parabola through a peak and its two neighbours has its top. The values wrap round."""
    before, peak, after = values.take([index - 1, index, index + 1], mode="wrap")
    bend = before - 2 * peak + after
    return index + float(np.clip(0.5 * (before - after) / bend, -0.5, 0.5)) if bend < 0 else index


def highest_peaks(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the highest local maxima, the highest first."""
    inner = values[1:-1]
    peaks = 1 + np.flatnonzero((inner > values[:-2]) & (inner >= values[2:]))
    return peaks[np.argsort(-values[peaks])[:count]]


def strongest_frequency(samples: np.ndarray) -> float:
    """The frequency of the highest line of complex samples."""
    size = fft.next_fast_len(2 * len(samples))
    magnitudes = np.abs(fft.fft(samples, size))
    frequency = peak_position(magnitudes, int(magnitudes.argmax())) / size
    return (frequency + 0.5) % 1 - 0.5


def autocorrelation(samples: np.ndarray) -> np.ndarray:
    """The magnitude of the autocorrelation at each lag up to half of the length. It is 1 at lag 0."""
    size = fft.next_fast_len(3 * len(samples) // 2)
    sums = np.abs(fft.ifft(power_of(fft.fft(samples, size)))[: len(samples) // 2])
    return np.asarray(sums / sums[0])


def kurtosis(values: np.ndarray) -> float:
    """The mean fourth power over the squared mean power.

    Of complex samples it is 1 for a constant envelope, and 2 for noise. Of real values with no mean it is 1 for a
    square wave, 1.5 for a sine and 3 for noise.
    """
    power = power_of(values)
    return float(np.mean(power**2) / np.mean(power) ** 2)


def two_levels(values: np.ndarray) -> Levels:
    """Splits values where the two classes are furthest apart for their size (Otsu's method)."""
    ordered = np.sort(values[:: 1 + len(values) // 4096]).astype(float)
    sums = np.cumsum(ordered)
    below = np.arange(1, len(ordered))
    above = len(ordered) - below
    lows = sums[:-1] / below
    highs = (sums[-1] - sums[:-1]) / above
    best = np.argmax(below * above * (highs - lows) ** 2)
    return Levels(float(lows[best]), float(highs[best]))


def stretches(is_set: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first index of each stretch of true values, and the index after its last."""
    edges = np.flatnonzero(np.diff(is_set, prepend=False, append=False))
    return edges[::2], edges[1::2]


def middle_of(part: slice, length: int) -> slice:
    """At most `length` from the middle of a slice."""
    start = max(part.start, (part.start + part.stop - length) // 2)
    return slice(start, min(part.stop, start + length))


def central(values: np.ndarray, count: int) -> np.ndarray:
    """At most `count` values from the middle."""
    return values[middle_of(slice(0, len(values)), count)]
