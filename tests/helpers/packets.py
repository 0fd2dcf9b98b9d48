"""Packets with known symbols, for looking inside."""

import numpy as np
from support import noise, tone

RATE = 1e6
BAUD = 10e3
_SYMBOL = 100  # samples


def fsk(count, seed=0):
    """2FSK of ±20 kHz, and its bits as ±1."""
    bits = np.random.default_rng(seed).choice([-1, 1], count)
    shifts = np.convolve(np.repeat(bits, _SYMBOL), np.ones(21) / 21, "same")
    return 0.03 * np.exp(2j * np.pi * 20e3 * np.cumsum(shifts) / RATE), bits


def qpsk(count, seed=0):
    impulses = np.zeros(count * _SYMBOL, complex)
    impulses[_SYMBOL // 2 :: _SYMBOL] = 1j ** np.random.default_rng(seed).integers(4, size=count)
    pulse = np.sinc(np.arange(-4 * _SYMBOL, 4 * _SYMBOL + 1) / _SYMBOL) * np.hanning(8 * _SYMBOL + 1)
    return 0.03 * np.convolve(impulses, pulse, "same")


def in_noise(packet, offset, margin=10_000):
    """The packet at `offset` Hz, with that many samples of noise before and after it."""
    samples = noise(len(packet) + 2 * margin, -56)
    samples[margin:-margin] += packet * tone(len(packet), offset / RATE)
    return samples
