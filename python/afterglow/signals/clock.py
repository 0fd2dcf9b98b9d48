"""Finds candidates for a symbol clock: the lines in the spectrum of something that peaks once in each symbol.

A line is only a candidate. Repeated frames make lines that are as strong, so whoever asks reads the symbols at each
clock, and believes the one at which they make sense.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import fft

from .arithmetic import highest_peaks, peak_position, power_of, smoothed

MIN_SYMBOLS = 24

_PADDING = 2  # bins of the spectrum for each independent one
_OWN_BINS = 2 * _PADDING  # to either side of a line, that are not its background
_BACKGROUND = 0.25  # of a line's frequency, to either side
_MIN_STRENGTH = 4.0  # of a line, over its background
_CLOCKS_PER_SPECTRUM = 4
_SIDE_LOBE_MARGIN = 3.0  # over the power that is expected of one, since neither line's top lies on a bin
_PREDICTOR_ORDER = 8  # symbols; it foretells four tones
_MIN_SURPRISE = 0.2  # of the power. Random data has 1, and a tone has the share of the noise
_PREAMBLE_SYMBOLS = 21  # over which a change is looked for
_PREAMBLE_CHANGE = 0.2  # of that of random data: what noise may make of none
_MIN_STEP_SHARE = 0.2  # of the power of the steps at every nth beat, that those at the other beats must have


class Clock(NamedTuple):
    """A regular beat. Times are in samples."""

    period: float
    peak: float  # the time of one beat
    strength: float  # its line's power over the mean of the spectrum around it

    def beats(self, length: int, delay: float = 0.0) -> np.ndarray:
        """The times, `delay` periods after each beat, that lie at least half a period inside `length` samples."""
        first = (self.peak + (delay - 0.5) * self.period) % self.period + self.period / 2
        return np.arange(first, length - self.period / 2, self.period)


def clocks_in(values: np.ndarray, shortest: float, longest: float, step: int = 1) -> list[Clock]:
    """The strongest lines with a period from `shortest` to `longest`. There is one of `values` every `step` samples."""
    size = fft.next_fast_len(_PADDING * len(values), real=True)
    spectrum = fft.rfft(values - values.mean(), size)
    power = power_of(spectrum)
    lowest = max(int(size * step / longest), _PADDING * MIN_SYMBOLS)
    highest = min(int(size * step / shortest) + 1, len(power) - 1)
    if highest <= lowest:
        return []

    # A bin's strength is its power over the mean of those from `below` to `above`, leaving out its line's own.
    bins = np.arange(lowest, highest)
    sums = np.concatenate([[0], np.cumsum(power, dtype=float)])
    below = (bins * (1 - _BACKGROUND)).astype(int)
    above = np.minimum((bins * (1 + _BACKGROUND)).astype(int), len(power))
    own_end = np.minimum(bins + _OWN_BINS + 1, above)
    around = sums[bins - _OWN_BINS] - sums[below] + sums[above] - sums[own_end]
    count = bins - _OWN_BINS - below + above - own_end
    strengths = power[bins] * count / (around + np.finfo(np.float32).tiny)

    clocks = []
    middle = (len(values) - 1) / 2  # here the line's phase does not depend on the error of its frequency
    magnitudes = np.sqrt(power)
    peaks = highest_peaks(strengths, _CLOCKS_PER_SPECTRUM)
    for index in peaks:
        line = int(bins[index])
        if strengths[index] > _MIN_STRENGTH and not _is_side_lobe(line, bins[peaks], power):
            period = size / peak_position(magnitudes, line)
            turns = np.angle(spectrum[line]) / (2 * np.pi) + line * middle / size  # the line's phase at the middle
            peak = middle - turns % 1 * period
            clocks.append(Clock(step * period, step * peak, float(strengths[index])))
    return clocks


def _is_side_lobe(line: int, lines: np.ndarray, power: np.ndarray) -> bool:
    """Whether a line is only what one of the others leaks. Read at that clock, two steady tones would look keyed."""
    others = lines[lines != line]
    distances = (others - line) / _PADDING  # in independent bins
    leakage = power[others] / (np.pi * distances) ** 2
    return bool((power[line] < _SIDE_LOBE_MARGIN * leakage).any())


def strongest_clocks(clocks: Iterable[Clock], length: int, count: int) -> list[Clock]:
    """The strongest `count`, leaving out any that stays within a beat of a stronger one for `length` samples."""
    kept: list[Clock] = []
    for clock in sorted(clocks, key=lambda each: -each.strength):
        if all(abs(length / clock.period - length / other.period) > 1 for other in kept):
            kept.append(clock)
    return kept[:count]


def carries_data(symbols: np.ndarray) -> bool:
    """Whether the symbols are hard to foretell from those before them. Tones and short patterns are easy."""
    order = min(_PREDICTOR_ORDER, len(symbols) // 8)
    rows = np.lib.stride_tricks.sliding_window_view(symbols - symbols.mean(), order + 1)
    products = np.einsum("si,sj->ij", rows.conj(), rows, dtype=complex)
    power = products[-1, -1].real
    if not power > 0:
        return False
    # What the best linear predictor leaves is the square of the last element of the Cholesky factor.
    surprise = np.linalg.cholesky(products / power + 1e-5 * np.eye(order + 1))[-1, -1].real ** 2
    return bool(surprise > _MIN_SURPRISE)


def is_symbol_clock(symbols: np.ndarray) -> bool:
    """Whether the symbols come one to a beat. At a multiple of the true rate, only every nth beat brings a change."""
    steps = power_of(np.diff(symbols))
    for multiple in (2, 3, 5):
        rounds = len(steps) // multiple
        by_place = steps[: rounds * multiple].reshape(rounds, multiple).mean(axis=0)
        others = np.sort(by_place)[:-1]  # all places in the round but that with the greatest steps
        if np.median(others) <= _MIN_STEP_SHARE * by_place.max():
            return False
    return True


def without_preamble(symbols: np.ndarray) -> slice:
    """The symbols less those at either end that alternate or stay the same, which would outweigh the data."""
    # In a preamble of either kind, each symbol is the same as the last but one.
    earlier = symbols[:-2]
    later = symbols[2:]
    if np.iscomplexobj(symbols):  # whose carrier may be turning
        likeness = np.abs(smoothed(later * earlier.conj(), _PREAMBLE_SYMBOLS))
        is_data = likeness < (1 - _PREAMBLE_CHANGE) * smoothed(power_of(later), _PREAMBLE_SYMBOLS)
    else:
        change = smoothed((later - earlier) ** 2 / 2, _PREAMBLE_SYMBOLS)
        is_data = change > _PREAMBLE_CHANGE * np.var(symbols)
    data = np.flatnonzero(is_data)
    if len(data) < 2 * MIN_SYMBOLS:
        return slice(0, len(symbols))
    return slice(int(data[0]), int(data[-1]) + 3)  # each comparison spans three symbols
