"""The evidence for FSK: the envelope is constant, and the frequency jumps between a few tones."""

import numpy as np

from .arithmetic import frequency_of, middle_of, power_of, values_at
from .eye import alignment_of, clocks_of, open_eyes
from .finding import Finding
from .isolation import OVERSAMPLING, Signal
from .runs import runs_in

_MAX_SAMPLES = 2**14  # thousands of symbols, or hundreds if the shift is wide
_MAX_KURTOSIS = {2: 1.45, 4: 1.2}  # by the tones: a constant envelope has that at 5 dB and 10 dB of SNR
_MIN_ALIGNMENT = 0.45  # of the jumps with the clock's edges, as `alignment_of` has it
_GOOD_ALIGNMENT = 0.75  # with less, the runs are believed before the clock
_MIN_TONE_LEVEL = 0.45  # of the weakest tone's power, over the strongest's
_MAX_DEVIATION = 0.4  # of the band's width, up to which it is measured well
_WIDENING = 1.5  # of the band, to measure a greater one
_MIN_INDEX = 0.15  # the distance between the outer tones over the symbol rate
_MIN_BAND_SHARE = 0.45  # of the signal's band, that the tones and the rate must explain


def fsk(signal: Signal) -> Finding | None:
    """2FSK or 4FSK: the frequency has an open eye, or two flat levels."""
    found = _tones(signal)
    if not (found and found.deviation and found.deviation * OVERSAMPLING > _MAX_DEVIATION):
        return found
    # Steady tones have so much of the power that the band may end at them, which draws them together.
    wide = signal.widened(_WIDENING)
    again = _tones(wide)
    if again and again.deviation and again.modulation == found.modulation:
        return found._replace(deviation=again.deviation * signal.step / wide.step)
    return found


def _tones(signal: Signal) -> Finding | None:
    """FSK as it shows in this very band: by an eye of two tones, by one of four, or else by runs."""
    if signal.kurtosis > _MAX_KURTOSIS[2]:
        return None
    part = middle_of(signal.burst, _MAX_SAMPLES)
    frequency = frequency_of(signal.samples[part])
    power = power_of(signal.samples[part])
    clocks = clocks_of(frequency)
    for tones, max_kurtosis in _MAX_KURTOSIS.items():
        if signal.kurtosis > max_kurtosis:
            continue
        for eye in open_eyes(frequency, clocks, tones, _MIN_ALIGNMENT):
            powers = values_at(power, eye.ticks[eye.data])
            if not (_explains_band(eye.swing, eye.period) and _are_equally_strong(powers, eye.symbols)):
                continue
            clocked = Finding(f"{tones}FSK", eye.center, eye.period, eye.swing, part.start + eye.ticks)
            # A teleprinter's characters give a clock that nearly fits. Its runs have the true rate.
            is_loose = tones == 2 and alignment_of(frequency, eye) < _GOOD_ALIGNMENT
            from_runs = _flat_tones(frequency, power, part.start) if is_loose else None
            return from_runs or clocked
    return _flat_tones(frequency, power, part.start)


def _flat_tones(frequency: np.ndarray, power: np.ndarray, first: int) -> Finding | None:
    """Two tones with sharp jumps between them, which need no clock. `first` is the number of the first sample."""
    runs = runs_in(frequency)
    if runs is None:
        return None
    deviation = (runs.levels.high - runs.levels.low) / 2
    if not (_explains_band(deviation, runs.element) and _are_equally_strong(power, runs.is_high)):
        return None
    ticks = None if runs.ticks is None else first + runs.ticks
    return Finding("2FSK", runs.levels.middle, runs.element, deviation, ticks)


def _explains_band(deviation: float, period: float) -> bool:
    """Whether FSK with these figures is about as wide as the signal (Carson's rule). If not, it is a side effect."""
    width = 2 * deviation + 1 / period
    return 2 * deviation * period > _MIN_INDEX and width * OVERSAMPLING > _MIN_BAND_SHARE


def _are_equally_strong(powers: np.ndarray, tones: np.ndarray) -> bool:
    """Whether each tone has about the same power. PSK's frequency has spikes too, but only where it is weak."""
    means = [powers[tones == tone].mean() for tone in np.unique(tones)]
    return bool(min(means) > _MIN_TONE_LEVEL * max(means))
