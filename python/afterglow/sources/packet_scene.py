"""A quiet scene for the demo, small enough to save: a remote control and a sensor send packets at steady periods."""

import itertools
from collections.abc import Iterator

import numpy as np

SAMPLE_RATE = 250e3
CENTER_FREQUENCY = 433.92e6

_BLOCK_SECONDS = 0.25  # each block has one packet of the remote control
_NOISE_LEVEL = -53  # dBFS in all, which is about -80 in a bin at 1024 points
_SYMBOL_SAMPLES = 125  # 2000 symbols a second
_RAMP_SAMPLES = 41  # over which a symbol changes, which keeps a packet narrow

# Frequencies are Hz from the centre, levels dBFS while on, and starts seconds into a block.
_REMOTE_FREQUENCY = -50e3
_REMOTE_DEVIATION = 2e3
_REMOTE_LEVEL = -20
_REMOTE_START = 0.1
_REMOTE_SYMBOLS = 40
_SENSOR_FREQUENCY = 70e3
_SENSOR_LEVEL = -40
_SENSOR_START = 0.2
_SENSOR_BITS = 32
_BLOCKS_PER_SENSOR_PACKET = 3


def arrays(seed: int = 1) -> Iterator[np.ndarray]:
    """The scene, a block at a time, for ever."""
    random = np.random.default_rng(seed)
    length = round(_BLOCK_SECONDS * SAMPLE_RATE)
    for index in itertools.count():
        block = random.standard_normal(2 * length).view(complex) * 10 ** (_NOISE_LEVEL / 20) / np.sqrt(2)
        _add(block, _REMOTE_START, _REMOTE_LEVEL, _remote_packet(random))
        if index % _BLOCKS_PER_SENSOR_PACKET == 0:
            _add(block, _SENSOR_START, _SENSOR_LEVEL, _sensor_packet(random))
        yield block.astype(np.complex64)


def _remote_packet(random: np.random.Generator) -> np.ndarray:
    """Frequency-shift keying."""
    frequencies = _REMOTE_FREQUENCY + _REMOTE_DEVIATION * _shaped(random.choice([-1, 1], _REMOTE_SYMBOLS))
    envelope = _shaped(np.ones(_REMOTE_SYMBOLS))
    return envelope * np.exp(2j * np.pi * np.cumsum(frequencies) / SAMPLE_RATE)


def _sensor_packet(random: np.random.Generator) -> np.ndarray:
    """On-off keying in Manchester code, so that no pause is longer than two symbols."""
    bits = random.integers(2, size=_SENSOR_BITS)
    bits[0] = 1  # so that it is on in its first symbol
    bits[-1] = 0  # and in its last
    envelope = _shaped(np.column_stack([bits, 1 - bits]).ravel())
    return envelope * np.exp(2j * np.pi * _SENSOR_FREQUENCY * np.arange(len(envelope)) / SAMPLE_RATE)


def _shaped(symbols: np.ndarray) -> np.ndarray:
    """A value for each sample, which goes smoothly from 0 through the symbols and back."""
    ramp = np.hanning(_RAMP_SAMPLES)
    return np.convolve(np.repeat(symbols, _SYMBOL_SAMPLES), ramp / ramp.sum())


def _add(block: np.ndarray, start: float, level: float, packet: np.ndarray) -> None:
    first = round(start * SAMPLE_RATE) - _RAMP_SAMPLES // 2
    block[first : first + len(packet)] += 10 ** (level / 20) * packet
