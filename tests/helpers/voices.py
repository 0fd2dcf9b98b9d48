"""Transmitters of a known sound, and measurements of what is heard."""

import wave

import numpy as np

AUDIO_RATE = 48_000


def modulated(mode, rate, seconds, pitch=1000.0, offset=0.0):
    """A carrier at `offset` Hz with a tone of that pitch on it. In CW the pitch is the receiver's, 700 Hz."""
    times = np.arange(round(rate * seconds)) / rate
    angles = 2 * np.pi * pitch * times
    baseband = {
        "am": lambda: 1 + 0.5 * np.cos(angles),
        "fm": lambda: np.exp(1j * 2.5e3 / pitch * np.sin(angles)),
        "wfm": lambda: np.exp(1j * 37.5e3 / pitch * np.sin(angles)),
        "usb": lambda: np.exp(1j * angles),
        "lsb": lambda: np.exp(-1j * angles),
        "cw": lambda: np.ones(len(times)),
    }[mode]()
    return (0.05 * baseband * np.exp(2j * np.pi * offset * times)).astype(np.complex64)


def tone_in(sound, pitch):
    """The amplitude of the tone of that pitch, and the dB by which it exceeds all else."""
    phasor = np.exp(2j * np.pi * pitch * np.arange(len(sound)) / AUDIO_RATE)
    parts = np.column_stack([phasor.real, phasor.imag])
    weights, *_ = np.linalg.lstsq(parts, sound, rcond=None)
    fitted = parts @ weights
    return np.hypot(*weights), 10 * np.log10(np.mean(fitted**2) / np.mean((sound - fitted) ** 2))


def share_between(sound, low, high):
    """The share of a sound's power that lies between those Hz."""
    powers = np.abs(np.fft.rfft(sound)) ** 2
    frequencies = np.fft.rfftfreq(len(sound), 1 / AUDIO_RATE)
    return powers[(low <= frequencies) & (frequencies <= high)].sum() / powers.sum()


def read_wav(path):
    with wave.open(str(path)) as file:
        assert (file.getnchannels(), file.getsampwidth(), file.getframerate()) == (1, 2, AUDIO_RATE)
        return np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32767
