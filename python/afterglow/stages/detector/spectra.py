"""The interval under test with its noise floor, and the sums over boxes that everything is measured from."""

import numpy as np

from ...core.interval import BLOCKS, BoxLimits, Interval
from .floor import NoiseFloor
from .statistics import NoiseModel
from .tables import Curves, Spans

_GAIN_STEP = 2.0  # by which a block's gain must differ from the usual one, for it to tell nothing of a steady signal


class Spectra:
    """An interval and its floor.

    Lines count from the interval's first. The noise in a bin is `shape` times the gain of its line.
    """

    def __init__(self, tested: Interval, ahead: Interval | None, floor: NoiseFloor, model: NoiseModel) -> None:
        assert floor.shape is not None
        self.interval = tested
        self.model = model
        self.shape = floor.shape
        self.searched_shape = floor.raised_shape
        self.floor_error = floor.error
        self.least_power = floor.least_power
        self.lines = tested.filled
        self.lines_with_next = tested.filled + (ahead.filled if ahead else 0)
        self.block_lines = tested.length // BLOCKS
        self.block_gains = floor.gains[:BLOCKS]
        self.gains = self.block_gains.repeat(self.block_lines)
        valid_gains = np.sort(self.block_gains[tested.shares > 0])
        self.usual_gain = float(valid_gains[len(valid_gains) // 2])
        # A step of gain lies somewhere within a block, so that block's neighbours may have some of either side.
        around = np.concatenate([floor.gains[:1], floor.gains[: BLOCKS + 1]])
        around = np.stack([around[:-2], around[1:-1], around[2:]])
        self.highest_gains = around.max(axis=0)
        self.lowest_gains = around.min(axis=0)
        self.is_gain_unusual = abs(np.log(around / self.usual_gain)).max(axis=0) > np.log(_GAIN_STEP)  # per block
        self._ahead = ahead

    def series(self, lines: Spans, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
        """Returns the power in each box's bins, line by line. It is 0 in an invalid line.

        A box begins in this interval, and may go on into the next.
        """
        own = self.interval.sums_across(BoxLimits(lines.starts, np.minimum(lines.stops, self.lines), lows, highs))
        goes_on = lines.stops > self.lines
        if not (self._ahead and goes_on.any()):
            return own.astype(float)
        ends = lines.stops[goes_on] - self.lines
        is_own = lines.places < self.lines
        power = np.empty(len(is_own))
        power[is_own] = own
        power[~is_own] = self._ahead.sums_across(BoxLimits(np.zeros_like(ends), ends, lows[goes_on], highs[goes_on]))
        return power

    def means(self, weights: Curves, bins: Spans, background: np.ndarray) -> np.ndarray:
        """Returns each box's mean spectrum less the background, over the lines whose weight is 1."""
        lines = weights.spans
        used = weights.values
        sums = self.interval.sums_along(BoxLimits(lines.starts, lines.stops, bins.starts, bins.stops), used)
        noise = bins.each(lines.sum(used * self.gains[lines.places])) * background[bins.places]
        return np.asarray((sums - noise) / bins.each(np.maximum(lines.sum(used), 1)))


def band_sums(spectrum: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    bins = Spans(lows, highs)
    return bins.sum(spectrum[bins.places])
