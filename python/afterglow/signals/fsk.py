"""The evidence for FSK: the envelope is constant, and the frequency jumps between a few tones."""

from .arithmetic import frequency_of, middle_of
from .eye import clocks_of, open_eyes
from .finding import Finding
from .isolation import OVERSAMPLING, Signal
from .runs import runs_in

_MAX_SAMPLES = 2**14  # thousands of symbols, or hundreds if the shift is wide
_MAX_KURTOSIS = {2: 1.45, 4: 1.2}  # by the tones: a constant envelope has that at 5 dB and 10 dB of SNR
_MIN_ALIGNMENT = 0.45
_MIN_INDEX = 0.15  # the distance between the outer tones over the symbol rate
_MIN_BAND_SHARE = 0.45  # of the signal's band, that the tones and the rate must explain


def fsk(signal: Signal) -> Finding | None:
    """2FSK or 4FSK: the frequency has an open eye, or two flat levels."""
    if signal.kurtosis > _MAX_KURTOSIS[2]:
        return None
    part = middle_of(signal.burst, _MAX_SAMPLES)
    frequency = frequency_of(signal.samples[part])
    clocks = clocks_of(frequency)
    for tones in (count for count, most in _MAX_KURTOSIS.items() if signal.kurtosis <= most):
        for eye in open_eyes(frequency, clocks, tones, _MIN_ALIGNMENT):
            if _explains_band(eye.swing, eye.period):
                return Finding(f"{tones}FSK", eye.center, eye.period, eye.swing, part.start + eye.ticks)

    runs = runs_in(frequency)
    if runs is None:
        return None
    deviation = (runs.levels.high - runs.levels.low) / 2
    if not _explains_band(deviation, runs.element):
        return None
    ticks = None if runs.ticks is None else part.start + runs.ticks
    return Finding("2FSK", runs.levels.middle, runs.element, deviation, ticks)


def _explains_band(deviation: float, period: float) -> bool:
    """Whether FSK with these figures is about as wide as the signal (Carson's rule). If not, it is a side effect."""
    width = 2 * deviation + 1 / period
    return 2 * deviation * period > _MIN_INDEX and width * OVERSAMPLING > _MIN_BAND_SHARE
