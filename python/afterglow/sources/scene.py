"""The demo's radio scene: signals that a display which looks at one spectrum per frame would miss, and two to
listen to and to look into.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from .scene_voice import sentence

SAMPLE_RATE = 10e6
CENTER_FREQUENCY = 2440e6
BLOCK = 2**17  # samples, and the time that the hopper stays on a channel

# Frequencies are Hz from the centre. Levels are dBFS per bin at 1024 points.
HOP_CHANNELS = -4.0e6 + 0.45e6 * np.arange(7)
HOPPER_LEVEL = -20
HIDDEN_CARRIER = -2.62e6
HIDDEN_LEVEL = -70
BURST_FREQUENCY = 0.9e6
BURST_SAMPLES = 500
BLOCKS_PER_BURST = 90
VOICE_FREQUENCY = -0.75e6  # narrow FM
VOICE_DEVIATION = 4e3
VOICE_BLOCKS = 260  # for which it is on the air
BLOCKS_PER_VOICE = 320
PACKET_FREQUENCY = -4.5e6  # frequency-shift keying
PACKET_DEVIATION = 20e3
PACKET_SYMBOL_SAMPLES = 400  # 25,000 symbols a second
BLOCKS_PER_PACKET = 64
_VOICE_LEVEL = -48
_VOICE_STEP = 128  # samples from one of its own to the next, between which it is interpolated
_SPEECH_STEP = 8  # of those, for each one of the speech
_PACKET_LEVEL = -44
_PACKET_BLOCKS = 3
_PREAMBLE_SYMBOLS = 32
_NOISE_LEVEL = -88
_BINS_OF_NOISE = 1024 / 2.0044  # the band's power over one bin's, with the default window
_SWEEP = 2.5e6, 4.3e6, 1.7  # from, to, seconds
# Of a block. In a real-time program every array of half a MiB gets fresh pages, which cost more than the arithmetic.
_PIECES = 4


def _amplitude(level: float) -> float:
    return float(10 ** (level / 20))


def _channel(frequencies: np.ndarray, center: float, width: float, edge: float) -> np.ndarray:
    """A gain of 1 over `width`, with skirts that fall by 8.7 dB per `edge`."""
    return 1 / (1 + np.exp(np.minimum((np.abs(frequencies - center) - width / 2) / edge, 60)))


def _noise(random: np.random.Generator, length: int, gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Noise that repeats without a seam, and reads `gain` at each frequency. It has a block to spare at its end."""
    white = random.standard_normal(2 * length).view(complex) * np.sqrt(length * _BINS_OF_NOISE / 2)
    period = np.fft.ifft(white * gain(np.fft.fftfreq(length, 1 / SAMPLE_RATE))).astype(np.complex64)
    return np.concatenate([period, period[:BLOCK]])


def _steady_gain(frequencies: np.ndarray) -> np.ndarray:
    floor = _amplitude(_NOISE_LEVEL) * (0.5 + 0.5 * _channel(frequencies, 0, 9.3e6, 80e3))
    link = _amplitude(-52) * _channel(frequencies, 0.9e6, 1.5e6, 16e3)
    shoulders = _amplitude(-78) * _channel(frequencies, 0.9e6, 2.0e6, 150e3)
    return np.sqrt((floor**2 + link**2 + shoulders**2) / 2)  # each of two tables has half


def _tone(turns: np.ndarray, level: float) -> np.ndarray:
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    tone = np.empty(len(angle), np.complex64)
    tone.real = np.cos(angle)
    tone.imag = np.sin(angle)
    return tone * np.float32(_amplitude(level))


def _chirp(time: np.ndarray) -> np.ndarray:
    low, high, period = _SWEEP
    swept = time - period * np.floor(time / period)
    return _tone(swept * (low + (high - low) / period / 2 * swept), -38)


def _ramps(length: int, ramp: int) -> np.ndarray:
    """An envelope of that length, which takes `ramp` samples to rise from 0 to 1, and as many to fall."""
    rise = np.sin(np.pi / 2 * (np.arange(ramp) / ramp)) ** 4
    return np.concatenate([rise, np.ones(length - 2 * ramp), rise[::-1]], dtype=np.float32)


def _voice(random: np.random.Generator) -> np.ndarray:
    """One transmission and the silence after it, at 0 Hz, with a sample for every _VOICE_STEP."""
    rate = SAMPLE_RATE / _VOICE_STEP
    count = VOICE_BLOCKS * BLOCK // _VOICE_STEP
    speech = sentence(count // _SPEECH_STEP, rate / _SPEECH_STEP, random)
    resampled = _SPEECH_STEP * np.fft.irfft(np.fft.rfft(speech), count)
    transmission = _tone(np.cumsum(VOICE_DEVIATION * resampled) / rate, _VOICE_LEVEL) * _ramps(count, 200)
    return np.pad(transmission, (0, BLOCKS_PER_VOICE * BLOCK // _VOICE_STEP - count + 1))


def _voice_block(voice: np.ndarray, index: int) -> np.ndarray:
    """The voice's part of a block. Two outer products are much quicker than an oscillator for every sample."""
    count = BLOCK // _VOICE_STEP
    own = voice[index % BLOCKS_PER_VOICE * count :][: count + 1]
    turns_per_sample = VOICE_FREQUENCY / SAMPLE_RATE
    coarse = _tone(turns_per_sample * (index * BLOCK + _VOICE_STEP * np.arange(count)), 0)
    fine = _tone(turns_per_sample * np.arange(_VOICE_STEP), 0)
    slope = np.arange(_VOICE_STEP, dtype=np.float32) / _VOICE_STEP
    return (np.outer(coarse * own[:-1], fine) + np.outer(coarse * np.diff(own), fine * slope)).ravel()


def _packet(random: np.random.Generator) -> np.ndarray:
    """A preamble and random bits, shape (_PACKET_BLOCKS, BLOCK)."""
    length = _PACKET_BLOCKS * BLOCK
    symbols = random.choice([-1, 1], length // PACKET_SYMBOL_SAMPLES + 2)
    symbols[:_PREAMBLE_SYMBOLS] = np.resize([1, -1], _PREAMBLE_SYMBOLS)
    glide = (1 - np.cos(np.linspace(0, np.pi, PACKET_SYMBOL_SAMPLES, endpoint=False))) / 2
    shifts = (symbols[:-1, np.newaxis] + np.outer(np.diff(symbols), glide)).ravel()[:length]
    turns = np.cumsum(PACKET_FREQUENCY + PACKET_DEVIATION * shifts) / SAMPLE_RATE
    return (_tone(turns, _PACKET_LEVEL) * _ramps(length, 1000)).reshape(_PACKET_BLOCKS, BLOCK)


def arrays(seed: int = 1) -> Iterator[np.ndarray]:
    """The scene, a block at a time, for ever."""
    random = np.random.default_rng(seed)
    # The sum of two tables of unlike lengths takes hours to repeat.
    steady = [_noise(random, length, _steady_gain) for length in (2**18, 3**7 * 125)]
    payload = _noise(random, 2**18, lambda frequencies: _channel(frequencies, 0, 0.26e6, 9e3))
    time = np.arange(BLOCK) / SAMPLE_RATE
    hop_ramps = _ramps(BLOCK, 4000)
    channels = [_tone(frequency * time, HOPPER_LEVEL) * hop_ramps for frequency in HOP_CHANNELS]
    burst_time = time[:BURST_SAMPLES] - time[BURST_SAMPLES // 2]
    burst = _tone(BURST_FREQUENCY * burst_time + 2.6e10 * burst_time**2, -6) * _ramps(BURST_SAMPLES, 130)
    voice = _voice(np.random.default_rng(seed))
    packet = _packet(np.random.default_rng(seed))

    for index in itertools.count():
        start = int(random.integers(len(payload) - BLOCK))
        block = payload[start : start + BLOCK] * channels[random.integers(len(channels))]
        for table in steady:
            start = index * BLOCK % (len(table) - BLOCK)
            block += table[start : start + BLOCK]
        for piece, piece_time in zip(np.split(block, _PIECES), np.split(time, _PIECES), strict=True):
            now = index * BLOCK / SAMPLE_RATE + piece_time
            piece += _tone(HIDDEN_CARRIER * now, HIDDEN_LEVEL)
            piece += _chirp(now)
        if index % BLOCKS_PER_BURST == BLOCKS_PER_BURST // 2:
            start = int(random.integers(BLOCK - BURST_SAMPLES))
            block[start : start + BURST_SAMPLES] += burst
        block += _voice_block(voice, index)
        packet_block = index % BLOCKS_PER_PACKET - BLOCKS_PER_PACKET // 4
        if 0 <= packet_block < _PACKET_BLOCKS:
            block += packet[packet_block]
        yield block
