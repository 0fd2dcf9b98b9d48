"""A synthetic voice for the demo: syllables of vowels, with the tune of a sentence. It says nothing."""

import numpy as np

# The first three resonances of the mouth, in Hz, for a, e, i, o and u.
_FORMANTS = np.array([(730, 1100, 2450), (500, 1850, 2500), (300, 2250, 2900), (520, 850, 2400), (330, 850, 2250)])
_FORMANT_WIDTHS = np.array([90, 110, 150], np.float32)  # Hz
_FORMANT_GAINS = np.array([1, 0.5, 0.25], np.float32)
_PITCH = 150, 110  # Hz, at the sentence's start and at its end
_STRESS = 0.12  # of the pitch, by which a syllable may lie over or under that
_HARMONICS = 26
_SYLLABLE_SECONDS = 0.21
_PAUSE_EVERY = 5  # syllables


def sentence(count: int, sample_rate: float, random: np.random.Generator) -> np.ndarray:
    """That many samples of speech, from -1 to 1. The rate must be over 9 kS/s."""
    syllable_count = round(count / sample_rate / _SYLLABLE_SECONDS)
    places = np.linspace(0, syllable_count, count, endpoint=False)  # of each sample, in syllables

    def gliding(values: np.ndarray) -> np.ndarray:
        return np.interp(places, np.arange(syllable_count) + 0.5, values)

    stresses = 1 + _STRESS * random.uniform(-1, 1, syllable_count)
    pitch = np.linspace(*_PITCH, count) * gliding(stresses)
    vowels = _FORMANTS[random.integers(len(_FORMANTS), size=syllable_count)]
    formants = np.array([gliding(each) for each in vowels.T], np.float32)  # Hz, shape (3, count)
    angles = (2 * np.pi * (np.cumsum(pitch) / sample_rate % 1)).astype(np.float32)
    pitch = pitch.astype(np.float32)  # which is several times as quick

    speech = np.zeros(count)
    for harmonic in range(1, _HARMONICS + 1):
        detunings = (harmonic * pitch - formants) / _FORMANT_WIDTHS[:, np.newaxis]
        speech += np.einsum("f,fs->s", _FORMANT_GAINS, 1 / (1 + detunings**2)) * np.sin(harmonic * angles)
    is_spoken = places.astype(int) % _PAUSE_EVERY != _PAUSE_EVERY - 1
    speech *= is_spoken * np.sin(np.pi * places) ** 2
    return speech / np.abs(speech).max()
