"""Signals with a known truth, for the emission detector. Frequencies are bins of 1024 from the centre."""

from typing import NamedTuple

import numpy as np
from gnuradio import afterglow
from scipy.fft import next_fast_len

RATE, SIZE = 2e6, 1024
BIN, WINDOW = RATE / SIZE, SIZE / RATE
NOISE_BINS = 2.0044  # of the default window
NOISE = 1e-6  # over the whole band
FLOOR = NOISE * NOISE_BINS / SIZE  # per bin
FLOORS = {
    "flat": None,
    "sloping": lambda place: 8 * place,
    "rolled off": lambda place: 3 * place - 30 * np.clip((abs(place) - 0.8) / 0.15, 0, 1) ** 2,
    "domed": lambda place: -6 * place**2 - 20 * place**16,
    "rippled": lambda place: np.cos(9 * place) - 10 * place**8,
}


class Truth(NamedTuple):
    start: float
    stop: float
    frequency: float  # Hz
    power: float  # dB


class Air:
    """Each `snr` is in dB, over the noise in the signal's own bins."""

    def __init__(self, seconds, seed=0, floor=None, noise=NOISE):
        """`floor` gives dB for places from -1 to 1 across the band."""
        self.random, self.truths, self.floor = np.random.default_rng(seed), [], floor
        self.samples = self.white(round(seconds * RATE)) * np.float32(np.sqrt(noise))
        if floor:
            gains = 10 ** (floor(2 * np.fft.fftfreq(len(self.samples))) / 20)
            self.samples = np.fft.ifft(np.fft.fft(self.samples) * gains).astype(np.complex64)

    def white(self, count):
        return self.random.standard_normal(2 * count, np.float32).view(np.complex64) * np.float32(np.sqrt(0.5))

    def add(self, start, seconds, place, power, make):
        """`make` gives that many samples around 0 Hz, of power 1 while they are on."""
        first = round(start * RATE)
        count = min(round(seconds * RATE), len(self.samples) - first)
        signal = (
            np.sqrt(power) * make(count) * np.exp(2j * np.pi * (place / SIZE * np.arange(count) + self.random.random()))
        )
        if self.floor:  # the receiver's filter shapes its splatter too
            padded = np.pad(signal, (0, next_fast_len(count + SIZE) - count))
            gains = 10 ** ((self.floor(2 * np.fft.fftfreq(len(padded))) - self.floor(2 * place / SIZE)) / 20)
            signal = np.fft.ifft(np.fft.fft(padded) * np.minimum(1, 2 * gains))[:count]
        self.samples[first : first + count] += signal
        level = 10 * np.log10(np.mean(abs(signal) ** 2))
        self.truths.append(Truth(first / RATE, (first + count) / RATE, place * BIN, level))
        return self

    def tone(self, start, seconds, place, snr):
        return self.add(start, seconds, place, FLOOR * 10 ** (snr / 10), np.ones)

    def wide(self, start, seconds, place, snr, bins):
        def make(count):
            is_inside = abs(np.fft.fftfreq(count)) < bins / SIZE / 2
            return np.fft.ifft(self.white(count) * is_inside) * count / np.sqrt(is_inside.sum())

        return self.add(start, seconds, place, NOISE * bins / SIZE * 10 ** (snr / 10), make)

    def symbols(self, count, baud):
        """0 or 1 for each sample. They begin with a preamble, and end with 1."""
        places = (np.arange(count) * baud / RATE).astype(int)
        bits = np.append([1, 0] * 4, self.random.integers(2, size=places[-1] + 1))
        bits[places[-1] - 1 :] = 1
        return bits[places]

    def keyed(self, kind, start, seconds, place, snr, baud, shift=0):
        """`snr` is that of a tone of the same power. `shift` is from one tone of FSK to the other."""
        make = {
            "ook": lambda count: self.symbols(count, baud),
            "psk": lambda count: 2 * self.symbols(count, baud) - 1,
            "fsk": lambda count: np.exp(2j * np.pi * np.cumsum(self.symbols(count, baud) - 0.5) * shift / SIZE),
            "am": lambda count: 1 + 0.8 * np.cos(2 * np.pi * baud / RATE * np.arange(count)),
            "fm": lambda count: np.exp(0.5j * shift * BIN / baud * np.sin(2 * np.pi * baud / RATE * np.arange(count))),
            "chirp": lambda count: np.exp(1j * np.pi * shift / SIZE * (np.arange(count) - count / 2) ** 2 / count),
        }
        return self.add(start, seconds, place, FLOOR * 10 ** (snr / 10), make[kind])

    def emissions(self, **detector):
        return found_in(self.samples, **detector)


def random_scene(seed):
    """Lanes 64 bins apart, each with a steady signal or with bursts of one kind."""
    air = Air(0.4, seed, list(FLOORS.values())[seed % len(FLOORS)])
    random = air.random
    for lane in random.permutation(np.arange(-352, 353, 64))[:8]:
        kind, place = random.choice(["tone", "wide", "fsk", "ook", "carrier", "link"]), lane + random.uniform(-3, 3)
        start, snr = random.uniform(0, 0.1), random.uniform(27, 45)
        if kind in ("carrier", "link"):
            air.tone(0, 1, place, snr) if kind == "carrier" else air.wide(0, 1, place, snr - 5, 20)
        while kind not in ("carrier", "link") and start < 0.33:
            seconds = 10 ** random.uniform(-2.4, -1.3)
            if kind == "tone":
                air.tone(start, seconds, place, snr)
            elif kind == "wide":
                air.wide(start, seconds, place, snr, 24)
            else:
                air.keyed(kind, start, seconds, place, snr, 5000, 12)
            start += seconds + random.uniform(0.01, 0.15)
    return air


def found_in(samples, rate=RATE, settings=None, **detector):
    with afterglow.Analyzer(rate, detector=afterglow.EmissionDetector(**detector), **settings or {}) as analyzer:
        analyzer.feed(samples)
    return analyzer.emissions()


def describe(emissions):
    lines = (
        f"{e.start:.5f}-{e.stop:.5f} s, bins {e.low / BIN:.1f} to {e.high / BIN:.1f}, {e.power:.1f} dB, SNR {e.snr:.1f}"
        for e in emissions[:12]
    )
    return "\n".join([f"{len(emissions)} emissions", *lines])


def check(air, emissions, seconds=WINDOW, decibels=1.0, bins=None):
    """They are the air's signals, one for one. The frequency lies within `bins`, or else within the band."""
    assert len(emissions) == len(air.truths), describe(emissions)
    for truth in air.truths:
        found = min(
            emissions,
            key=lambda e: (
                abs(e.frequency - truth.frequency) / BIN
                + abs(e.start - truth.start) / WINDOW / 10
                + abs(e.stop - truth.stop) / WINDOW / 10
            ),
        )
        is_placed = (
            abs(found.frequency - truth.frequency) <= bins * BIN if bins else found.low < truth.frequency < found.high
        )
        is_timed = max(abs(found.start - truth.start), abs(found.stop - truth.stop)) <= seconds
        is_level = abs(found.power - truth.power) <= decibels or truth.stop - truth.start < 3.99 * WINDOW
        assert is_placed and is_timed and is_level, f"{truth}\n{describe(emissions)}"
