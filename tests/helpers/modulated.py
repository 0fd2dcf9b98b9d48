"""Seeded random signals of every kind, with their true descriptions. The sample rate is 1.

A *maker* takes a random generator, a count of symbols and the samples a symbol, and returns a `Sent`. `drawn` passes
one through a channel and a receiver.
"""

from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
from gnuradio.afterglow.signals.description import Description
from scipy import fft, ndimage, signal

OCCUPIED = 0.99  # of the power: the band in which the SNR is measured
MAX_SAMPLES = 200_000  # of one signal
IMPAIRMENTS = ("multipath", "drift", "fading", "clipping", "dc", "neighbour", "repeats", "preamble")


class Sent(NamedTuple):
    samples: np.ndarray
    truth: Description
    width: float | None = (
        None  # of its band, if not what holds 99% of its power: that of square pulses is their main lobe
    )
    rate_tolerance: float = 0.01


class Data:
    """Draws symbols. With `repeats` they are one short frame over and over. A `preamble` alternates."""

    def __init__(self, rng, repeats=False, preamble=False):
        self.rng = rng
        self._repeats = repeats
        self._preamble = preamble

    def symbols(self, count, alphabet):
        symbols = self.rng.integers(alphabet, size=count)
        if self._repeats:
            symbols = np.resize(symbols[: self.rng.integers(40, 100)], count)
        if self._preamble:
            length = int(count * self.rng.uniform(0.2, 0.6))
            symbols[:length] = np.resize([0, alphabet - 1], length)
        return symbols


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def resampled(samples, ratio):
    """The samples at about `ratio` times their rate, and the exact ratio."""
    exact = Fraction(ratio).limit_denominator(60)
    return signal.resample_poly(samples, exact.numerator, exact.denominator, window=("kaiser", 8)), float(exact)


def root_raised_cosine(frequencies, roll_off):
    """The response at frequencies in cycles a symbol."""
    return np.cos(np.pi / 2 * np.clip((np.abs(frequencies) - 0.5) / roll_off + 0.5, 0, 1))


def shaped(symbols, period, roll_off):
    """Root-raised-cosine pulses, `period` samples apart, and the exact period."""
    padded = np.pad(symbols, 4)
    length = round(len(padded) * period)
    bins = np.rint(fft.fftfreq(length) * length).astype(int)
    spectrum = fft.fft(padded)[bins % len(padded)] * root_raised_cosine(bins / len(padded), roll_off)
    exact = length / len(padded)
    return fft.ifft(spectrum) * exact, exact


def held(symbols, period):
    """Square pulses. A sample that straddles an edge has a share of both symbols."""
    edges = np.arange(int(len(symbols) * period) + 1) / period
    return np.diff(np.interp(edges, np.arange(len(symbols) + 1), np.cumsum(np.pad(symbols, (1, 0))))) * period


def swept(frequency):
    return np.exp(2j * np.pi * np.cumsum(frequency))


def sound(rng, length, highest):
    """Tones, noise or something like speech, up to a frequency. Its peak is 1."""
    time = np.arange(length)
    kind = rng.choice(["tones", "noise", "speech"])
    if kind == "tones":
        tones = highest * rng.uniform([0.9, 0.2], [1, 0.7])[: rng.integers(1, 3)]
        waveform = sum(np.cos(2 * np.pi * (tone * time + rng.random())) for tone in tones)
    else:
        frequencies = fft.rfftfreq(length) / highest
        response = ((frequencies > 0.08) & (frequencies < 1)) / (1 + (frequencies / rng.uniform(0.3, 2)) ** 2)
        source = rng.standard_normal(length)
        if kind == "speech":  # a pitch that wavers, in syllables
            pitch = highest * rng.uniform(0.04, 0.08) * (1 + 0.15 * np.sin(2 * np.pi * time * highest / 170))
            source = np.diff(np.floor(np.cumsum(pitch)), prepend=0) + 0.3 * np.sqrt(pitch) * source
            source *= 0.15 + np.sin(np.pi * time * highest / rng.uniform(100, 400)) ** 2
        waveform = fft.irfft(fft.rfft(source) * response, length)
        if kind == "speech":  # through a transmitter's limiter and the filter after it
            limited = np.tanh(waveform / waveform.std() / 3)
            waveform = fft.irfft(fft.rfft(limited) * (response > 0), length)
    return np.clip(waveform / np.percentile(np.abs(waveform), 99.9), -1, 1)


def carrier(data, count, period):
    return Sent(np.ones(int(count * period), complex), Description("carrier"), 1 / period)


def am(data, count, period):
    highest = 0.5 / period
    samples = 1 + data.rng.uniform(0.5, 1) * sound(data.rng, int(4 * count * period), highest)
    return Sent(samples.astype(complex), Description("AM"), 2 * highest)


def fm(data, count, period):
    index = log_uniform(data.rng, 0.7, 5)
    highest = min(0.5 / period, 0.3 / (1 + index))
    frequency = index * highest * sound(data.rng, int(2 * count / highest), highest)
    return Sent(swept(frequency), Description("FM", deviation=index * highest))


def ook(data, count, period):
    rng = data.rng
    code = rng.choice(["plain", "shaped", "manchester", "widths", "positions"])
    bits = data.symbols({"plain": count, "shaped": count, "manchester": count // 2}.get(code, count // 3), 2)
    if code == "shaped":
        samples, period = shaped(bits, period, rng.uniform(0.3, 1))
        return Sent(samples, Description("OOK", 1 / period))
    if code == "plain":
        return Sent(held(bits, period) + 0j, Description("OOK", 1 / period), min(1, 2 / period))
    if code == "manchester":
        levels = held(np.column_stack([bits, 1 - bits]).ravel(), period)
    else:
        long = rng.uniform(2, 4)  # no multiple of the short element, so there is no common clock
        pairs = [(1, long), (long, 1)] if code == "widths" else [(1, long), (1, 2 * long)]
        edges = np.cumsum(np.array(pairs)[bits].ravel()) * period
        on_time = np.cumsum(np.diff(edges, prepend=0) * np.resize([1, 0], len(edges)))
        levels = np.diff(np.interp(np.arange(int(edges[-1])), np.pad(edges, (1, 0)), np.pad(on_time, (1, 0))))
    return Sent(levels + 0j, Description("OOK", 1 / period), min(1, 2 / period), rate_tolerance=0.1)


def fsk(data, count, period, tones):
    rng = data.rng
    index = rng.choice([0.5, log_uniform(rng, 0.3, 8)]) if tones == 2 else log_uniform(rng, 0.25, 1.5)
    outer = index * (tones - 1) / 2  # cycles a symbol
    period = max(period, 3 * outer + 1.2)
    levels = 2 * data.symbols(count, tones) / (tones - 1) - 1
    shape = rng.choice(["square", "gaussian"] if tones == 2 else ["square", "gaussian", "cosine"])
    fine = 8 if period < 8 else 1  # the phase is summed at a higher rate
    if shape == "cosine":
        frequency, exact = shaped(levels, fine * period, rng.uniform(0.2, 0.5))
        period = exact / fine
    else:
        frequency = held(levels, fine * period)
    if shape == "gaussian":
        bandwidth_time = rng.uniform(0.3 if tones == 2 else 0.5, 1)
        frequency = ndimage.gaussian_filter1d(frequency, 0.1325 / bandwidth_time * fine * period)
    samples = swept(frequency.real * outer / period / fine)[::fine]
    return Sent(samples, Description(f"{tones}FSK", 1 / period, outer / period))


def linear(data, count, period, modulation):
    rng = data.rng
    if modulation == "QAM":
        side = rng.choice([4, 8])
        symbols = data.symbols(count, side**2)
        points = 2 * (symbols // side) + 2j * (symbols % side) - (side - 1) * (1 + 1j)
    else:
        order = {"BPSK": 2, "QPSK": 4, "8PSK": 8}[modulation]
        symbols = data.symbols(count, order)
        points = np.exp(
            2j * np.pi * np.where(symbols == order - 1, order // 2, symbols + (symbols >= order // 2)) / order
        )
        if modulation == "QPSK" and rng.random() < 0.3:
            points = points * np.exp(0.25j * np.pi * np.arange(count))
    if rng.random() < 0.15 and period > 4:
        return Sent(held(points, period), Description(modulation, 1 / period), 2 / period)
    samples, period = shaped(points, period, rng.uniform(0.1, 1))
    return Sent(samples, Description(modulation, 1 / period))


def ofdm(data, count, period):
    """`period` is here the samples for each Hz of the band, since a symbol has at least as many as it has carriers."""
    rng = data.rng
    size = int(rng.choice([64, 128, 256, 512, 1024]))
    prefix = size // int(rng.choice([4, 8, 16]))
    used = int(size * rng.uniform(0.3, 0.42))
    ratio = min(period * 2 * used / size, MAX_SAMPLES / 20 / size)
    count = min(count, int(MAX_SAMPLES / ratio / size))
    grid = np.zeros((count, size), complex)
    grid[:, np.r_[1 : used + 1, -used:0]] = 1j ** rng.integers(4, size=(count, 2 * used))
    symbols = fft.ifft(grid)
    samples, ratio = resampled(np.hstack([symbols[:, -prefix:], symbols]).ravel(), ratio)
    return Sent(samples, Description("OFDM", 1 / (size + prefix) / ratio))


def chirp(data, count, period):
    """LoRa's shifted sweeps after a preamble, or a radar's, which are all alike. `period` is that of a chip."""
    rng = data.rng
    chips = 2 ** int(rng.integers(6, 11))
    period = min(period, MAX_SAMPLES / 12 / chips)
    count = min(count, int(MAX_SAMPLES / period / chips))
    shifts = rng.random(count) * (np.arange(count) >= 8) * rng.integers(2)
    time = np.arange(int(count * chips * period)) / (chips * period)
    frequency = ((time + shifts[time.astype(int)]) % 1 - 0.5) / period * rng.choice([-1, 1])
    return Sent(swept(frequency), Description("chirp", 1 / (chips * period)))


MAKERS = {
    "carrier": carrier,
    "AM": am,
    "FM": fm,
    "OOK": ook,
    "2FSK": partial(fsk, tones=2),
    "4FSK": partial(fsk, tones=4),
    **{name: partial(linear, modulation=name) for name in ("BPSK", "QPSK", "8PSK", "QAM")},
    "OFDM": ofdm,
    "chirp": chirp,
}


def occupied_width(samples):
    shares = np.cumsum(fft.fftshift(np.abs(fft.fft(samples, fft.next_fast_len(len(samples)))) ** 2))
    first, last = np.searchsorted(shares / shares[-1], [(1 - OCCUPIED) / 2, (1 + OCCUPIED) / 2])
    return (last - first + 1) / len(shares)


def noise(rng, length):
    """Complex, with a power of 1."""
    return rng.standard_normal(2 * length, np.float32).view(np.complex64) * np.float32(np.sqrt(0.5))


def drawn(maker, seed, snr=15.0, symbols=(300, 1000), impairment=None):
    """A signal as it is received: off centre, in noise of `snr` dB in its band, and with noise before and after it."""
    rng = np.random.default_rng(seed)
    data = Data(rng, repeats=impairment == "repeats", preamble=impairment == "preamble")
    sent = maker(data, int(rng.integers(symbols[0], symbols[1] + 1)), log_uniform(rng, 2, 200))
    samples = sent.samples[:MAX_SAMPLES]
    width = sent.width or occupied_width(samples)
    samples = _through_channel(rng, samples, width, impairment)
    samples = samples / np.sqrt(np.mean(np.abs(samples) ** 2))

    samples = np.pad(samples, (rng.random(2) * rng.choice([0, 0.6]) * len(samples)).astype(int))
    offset = rng.uniform(-1, 1) * max(0, 0.4 - 0.7 * width)
    time = np.arange(len(samples))
    samples = samples * np.exp(2j * np.pi * (offset * time + rng.random()))
    samples = samples + noise(rng, len(samples)) / np.sqrt(width * 10 ** (snr / 10))
    samples = _through_receiver(rng, samples, offset, width, impairment)
    return sent._replace(samples=samples.astype(np.complex64), truth=sent.truth._replace(frequency=offset), width=width)


def _through_channel(rng, samples, width, impairment):
    progress = np.linspace(0, 1, len(samples))
    if impairment == "multipath":  # an echo 10 to 20 dB down
        delay = max(1, round(rng.uniform(0.3, 2) / width))
        return samples + np.roll(samples, delay) * rng.uniform(0.1, 0.32) * np.exp(2j * np.pi * rng.random())
    if impairment == "drift":  # by up to 0.5% of the band
        return samples * swept((progress - 0.5) * width * rng.uniform(-0.005, 0.005))
    if impairment == "fading":  # by 5 dB
        return samples * (1 + 0.28 * np.sin(2 * np.pi * (progress * rng.uniform(0.3, 1.5) + rng.random())))
    return samples


def _through_receiver(rng, samples, offset, width, impairment):
    if impairment == "clipping":  # 8 bits, with full scale at 1 to 2 times the rms amplitude
        parts = samples.view(float) / (np.sqrt(np.mean(np.abs(samples) ** 2)) * rng.uniform(1, 2))
        return np.clip(np.rint(127 * parts), -127, 127).view(complex)
    if impairment == "dc":  # 10 to 25 dB under the signal
        return samples + 10 ** rng.uniform(-1.25, -0.5)
    place = offset - np.copysign(width * rng.uniform(1.5, 3), offset)
    if impairment == "neighbour" and abs(place) + width / 2 < 0.5:  # 6 to 15 dB under it
        other, _ = shaped(1j ** rng.integers(4, size=int(len(samples) * width * 0.7) + 2), 1 / (0.7 * width), 0.35)
        tuned = other[: len(samples)] * np.exp(2j * np.pi * place * np.arange(len(samples)))
        return samples + tuned * 10 ** rng.uniform(-0.75, -0.3)
    return samples


def verdict(said, sent):
    """ "right", "unknown" or "wrong". Any figure that is out of its tolerance is wrong, and a missing one unknown."""
    truth = sent.truth
    if said.modulation is None:
        return "unknown"
    if said.modulation != truth.modulation or abs(said.frequency - truth.frequency) > 0.1 * sent.width:
        return "wrong"
    figures = [(said.symbol_rate, truth.symbol_rate, sent.rate_tolerance), (said.deviation, truth.deviation, 0.15)]
    if any(told and (not true or abs(told / true - 1) > tolerance) for told, true, tolerance in figures):
        return "wrong"
    return "unknown" if any(true and not told for told, true, _ in figures) else "right"
