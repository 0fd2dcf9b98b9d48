"""The air that a scenario receives, and the types of sample that a radio makes of it."""

import math
import random
from typing import NamedTuple

import numpy as np

MIDDLE = 100e6  # Hz
NOISE = -42  # dBFS over the whole stream, which is enough to dither 8-bit samples
PASSBAND = 0.48  # of the sample rate, to either side of the centre; the radio lets nothing else through
SECONDS = 120
OFFSET = 0.02  # all in I, so that it makes no step when samples become real
IMBALANCE = 0.006 + 0.008j  # -40 dBc, so that no image is a strong signal before it has been learnt

# Type: full scale and zero, as in docs/reference/numbers.md.
INTEGERS = {"int16": (32768, 0), "int8": (128, 0), "uint8": (128, 127.4)}
SAMPLE_TYPES = ("complex64", "complex128", "float32", "float64", *INTEGERS)


class Signal(NamedTuple):
    frequency: float  # Hz
    level: float  # dBFS
    start: float = -math.inf  # seconds
    stop: float = math.inf


class Scene:
    """Noise, steady carriers and one burst at a time. Every tuning and sample rate receives the same signals."""

    def __init__(self, seed):
        rng = random.Random(f"scene {seed}")
        self._seed = seed
        self.carriers = [Signal(_frequency(rng), rng.uniform(-35, -22)) for _ in range(rng.randint(0, 4))]
        self.bursts = []
        time = 0
        while time < SECONDS:
            start = time + rng.uniform(0.03, 0.3)
            time = start + rng.choice((0.002, 0.02, 0.1)) * rng.uniform(0.5, 1.5)
            self.bursts.append(Signal(_frequency(rng), rng.uniform(-24, -12), start, time))

    def signals(self, start, stop, center, rate):
        """The signals that a tuning receives at some time from `start` to `stop` seconds."""
        on_air = (each for each in self.carriers + self.bursts if each.start < stop and each.stop > start)
        return [each for each in on_air if abs(each.frequency - center) < PASSBAND * rate]

    def samples(self, start, count, center, rate):
        """Complex128 samples from `start` seconds on."""
        rng = np.random.default_rng([self._seed, round(start * 1e9)])
        samples = rng.standard_normal(2 * count).view(complex) * 10 ** (NOISE / 20) / math.sqrt(2)
        times = start + np.arange(count) / rate
        for signal in self.signals(start, start + count / rate, center, rate):
            on = slice(*times.searchsorted([signal.start, signal.stop]))
            samples[on] += 10 ** (signal.level / 20) * np.exp(2j * np.pi * (signal.frequency - center) * times[on])
        return samples


def _frequency(rng):
    return MIDDLE + rng.gauss(0, 35e3)


def with_faults(samples, has_offset, has_imbalance):
    """The samples of a cheap radio. A scenario has each fault while the keyword that mends it is on."""
    if has_imbalance:
        samples = samples + IMBALANCE * samples.conj()
    return samples + OFFSET if has_offset else samples


def digitised(samples, sample_type):
    """The array that a radio of this type delivers, and the complex64 values that it stands for."""
    if sample_type in INTEGERS:
        scale, zero = INTEGERS[sample_type]
        pairs = np.round(samples.view(float).reshape(-1, 2) * scale + zero).astype(sample_type)
        values = (pairs.astype(np.float32) - np.float32(zero)) / np.float32(scale)
        return pairs, values.view(np.complex64).ravel()
    array = (samples if sample_type.startswith("complex") else samples.real).astype(sample_type)
    return array, array.astype(np.complex64)
