"""Transmitters with a known truth: lines, and phase noise that follows a law."""

import numpy as np
from gnuradio import afterglow

RATE = 1e6


def white(count, level, random):
    """Complex noise of that many dB over the whole band."""
    return 10 ** (level / 20) * np.sqrt(0.5) * random.standard_normal(2 * count).view(complex)


def wander(count, rate, law, random):
    """Real noise whose two-sided density is `law(offset)` dB per Hz. As a phase in radians, that is its L(f)."""
    offsets = np.fft.rfftfreq(2 * count, 1 / rate)[1:]  # twice as long, so that its two ends do not meet
    shape = np.append(0, np.sqrt(10 ** (law(offsets) / 10) * rate))
    return np.fft.irfft(np.fft.rfft(random.standard_normal(2 * count)) * shape)[:count]


def line(count, frequency, level, rate=RATE, phase=0.0):
    return 10 ** (level / 20) * np.exp(1j * (2 * np.pi * frequency / rate * np.arange(count) + phase))


def synthesiser(offsets):
    """dBc/Hz: flicker, then a loop's plateau, and then an oscillator's fall."""
    return 10 * np.log10(1e-3 / offsets**3 + 1e-9 / (1 + (offsets / 3e3) ** 2))


def frame_of(samples, rate=RATE, **keywords):
    with afterglow.Analyzer(rate, **keywords) as analyzer:
        analyzer.feed(samples.astype(np.complex64 if np.iscomplexobj(samples) else np.float32))
        return analyzer.frame()


def cut_of(samples, rate=RATE):
    return afterglow.Cut(samples.astype(np.complex64), rate, 0.0, 0.0)
