"""Says whether what modulates a carrier is sound. Keying that was too weak to be read must not pass for AM or FM."""

import numpy as np
from scipy import fft

from .arithmetic import central, kurtosis, power_of, smoothed
from .clock import Clock, clocks_in
from .eye import clocks_of

_TONES = 6
_MIN_TONE_SHARE = 0.8  # of the power, that is in so many lines
_LINE_BINS = 5
_MAX_LINE_SHARE = 0.3  # of the bins up to the highest tone: a few symbols fit into a few bins too
_MIN_CYCLES = 4  # of a tone
_LOW_PART = 0.08  # of the band that holds 90% of the power: under about 150 Hz of speech
_MIN_LOW_BINS = 6
_MAX_LOW_LEVEL = 0.012  # of the band's mean level; the frequency of a keyed phase has 0.02
_MIN_KURTOSIS = 2.4  # two levels have 1 to 1.5, four have about 2, noise has 3, and speech more
_KURTOSIS_CHANCE = 3.0  # over the root of the count of independent values: what a few of them may add to that
_MAX_CLOCK_SAMPLES = 2**14
_SURE_CLOCK = 22.0  # the strength of its line; noise reaches about 12
_POSSIBLE_CLOCK = 12.0
_PILOT_STRENGTH = 40.0  # of a steady tone's line
_MIN_SPREAD_VALUES = 70  # independent ones, for the kurtosis to mean anything
_MIN_CLEAN_VALUES = 140  # and for a clock to show


def is_sound(waveform: np.ndarray, is_clean: bool = False) -> bool:
    """Whether a waveform with no mean is a few tones, has no low frequencies, or is spread widely and has no clock.

    If it `is_clean`, keying would have been read. Then it need not be spread widely, if it has no hint of a clock.
    """
    power = _spectrum_of(waveform)
    if not power[_MIN_CYCLES:].any():
        return False
    if _is_tones(power) or _is_band_pass(power):
        return True
    independent = 2 * power.sum() ** 2 / np.sum(smoothed(power, 9) ** 2)
    is_spread = kurtosis(waveform) > _MIN_KURTOSIS + _KURTOSIS_CHANCE / np.sqrt(independent)
    if independent < (_MIN_SPREAD_VALUES if is_spread else _MIN_CLEAN_VALUES) or not (is_spread or is_clean):
        return False
    part = central(waveform, _MAX_CLOCK_SAMPLES)
    clocks = clocks_of(part)
    if not clocks or clocks[0].strength < (_SURE_CLOCK if is_spread else _POSSIBLE_CLOCK):
        return True
    tones = [tone for tone in clocks_in(part, 2, len(part)) if tone.strength > _PILOT_STRENGTH]
    return is_spread and any(_is_harmonic(clocks[0], tone, len(part)) for tone in tones)


def _is_harmonic(clock: Clock, tone: Clock, length: int) -> bool:
    """Whether a steady tone in the sound accounts for a clock, as the pilot of stereo does for its subcarriers'."""
    multiple = round(tone.period / clock.period)
    return abs(length / clock.period - multiple * length / tone.period) < 1


def is_surely_sound(waveform: np.ndarray) -> bool:
    """Whether the spectrum alone shows that a waveform is sound, which clicks of noise cannot feign."""
    power = _spectrum_of(waveform)
    return bool(power[_MIN_CYCLES:].any()) and (_is_tones(power) or _is_band_pass(power))


def _spectrum_of(waveform: np.ndarray) -> np.ndarray:
    size = fft.next_fast_len(len(waveform), real=True)
    return power_of(fft.rfft(waveform * np.hanning(len(waveform)), size))


def _is_tones(power: np.ndarray) -> bool:
    """Whether most of a spectrum's power is in a few lines, which are narrow for their frequency."""
    rest = power.copy()
    highest = 0
    for tones in range(1, _TONES + 1):
        peak = _MIN_CYCLES + int(rest[_MIN_CYCLES:].argmax())
        rest[peak - _LINE_BINS // 2 : peak + _LINE_BINS // 2 + 1] = 0
        highest = max(highest, peak)
        if rest.sum() < (1 - _MIN_TONE_SHARE) * power.sum():
            return tones * _LINE_BINS < _MAX_LINE_SHARE * highest
    return False


def _is_band_pass(power: np.ndarray) -> bool:
    """Whether a spectrum is empty at its low end. That of random symbols is at its highest there."""
    sums = np.cumsum(power)
    band = power[_MIN_CYCLES : np.searchsorted(sums, 0.9 * sums[-1])]
    low = band[: int(_LOW_PART * len(band))]
    return len(low) >= _MIN_LOW_BINS and bool(low.mean() < _MAX_LOW_LEVEL * band.mean())
