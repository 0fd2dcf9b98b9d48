"""How far a signal reaches, in time or in frequency: Page's cumulative sum test."""

import math
from typing import NamedTuple

import numpy as np

CLEAR = 10.0  # standard deviations, which noise does not reach
BAND_GAP = 4  # bins, that may be empty within one band
_SMOOTHING = np.full(5, 0.2)
_DEPTH = 0.01  # of a strong signal's level, under which it is off
_EVIDENCE = 24.0  # natural logarithm of the odds against ending a weak signal that is still on


class Cusum(NamedTuple):
    """Each value scores its excess over `threshold`. The signal ends where the sum is highest, once it has fallen."""

    threshold: float
    clear: float  # a value that is signal whatever came before
    limit: float  # of the fall

    @classmethod
    def of(cls, level: float, deviation: float, correlation: float, gap: float) -> "Cusum":
        """For noise of that `deviation`, with one independent value in `correlation`. It bridges `gap` values."""
        threshold = max(_DEPTH * level, min(level / 3, math.sqrt(level * deviation)))
        limit = threshold * gap + _EVIDENCE * deviation**2 * correlation / (level - threshold)
        clear = (CLEAR + math.log1p(gap)) * deviation  # noise has each value of the gap to try
        return cls(threshold, max(threshold, clear), limit)

    def scores(self, values: np.ndarray) -> np.ndarray:
        return np.where(values > self.clear, 2 * self.limit, values - self.threshold)

    def follow(self, scores: np.ndarray, fall: float = 0.0) -> tuple[int, float]:
        """How many more values the signal covers, and the fall after the last score, which is infinite at its end."""
        sums = np.concatenate(([fall], scores)).cumsum()
        sums[0] = 2 * fall
        falls = np.maximum.accumulate(sums) - sums
        end = int((falls > self.limit).argmax())
        return int(sums[: end or None].argmax()), math.inf if end else float(falls[-1])

    def around(self, values: np.ndarray, scores: np.ndarray, first: int, end: int) -> tuple[int, int, bool, float]:
        """The start and stop of the signal that is strongest between those, whether it may start earlier, the fall."""
        own = scores[first:end]
        anchor = first + int(np.where(own > 0, values[first:end], -np.inf).argmax())
        if not values[anchor] > self.clear:
            anchor = first + int(((sums := own.cumsum()) - np.minimum.accumulate(sums - own)).argmax())
        (before, earlier), (after, fall) = self.follow(scores[:anchor][::-1]), self.follow(scores[anchor + 1 :])
        return anchor - before, anchor + 1 + after, earlier < math.inf, fall


def band_around(
    excess: np.ndarray, low: int, high: int, level: float, deviation: float, spread: float
) -> tuple[int, int]:
    """The bins of the signal that is strongest between those. `level` stands in for its peak if that is in noise."""
    top = float(excess[low:high].max())
    cusum = Cusum.of(top if top > CLEAR * deviation else level, deviation, spread, BAND_GAP + 0.5)
    return cusum.around(excess, cusum.scores(excess), low, high)[:2]


def skirt(outwards: np.ndarray, deviation: float) -> int:
    """How many bins beside a signal's band are its own: down to the noise, or to the valley before another signal."""
    if len(outwards) < 5:
        return len(outwards)
    lowest, valley = math.inf, 0
    for index, power in enumerate(np.correlate(outwards, _SMOOTHING, "same").tolist()):
        if power < 1.5 * deviation:
            return index
        if power < lowest:
            lowest, valley = power, index
        elif power > 4 * (lowest + deviation):
            return valley
    return len(outwards)
