"""The interval under test with its noise floor, and the sums over boxes that everything is measured from."""

import numpy as np

from ...core.interval import BLOCKS, Interval
from .floor import NoiseFloor
from .statistics import NoiseModel
from .tables import Curves, Spans

_GAIN_STEP = 2.0  # by which a block's gain must differ from the usual one, for it to tell nothing of a steady signal


class Spectra:
    """Lines count from the interval's first. The noise in a bin is `shape` times the gain of its line."""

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
        self.is_gain_unusual = abs(np.log(around / self.usual_gain)).max(axis=0) > np.log(_GAIN_STEP)  # per block
        self._ahead = ahead

    def series(self, lines: Spans, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
        """Returns the power in each box's bins, line by line. It is 0 in an invalid line."""
        boxes = zip(lines.starts.tolist(), lines.stops.tolist(), lows.tolist(), highs.tolist(), strict=True)
        return np.concatenate([np.einsum("tb->t", self._box(*box)) for box in boxes], dtype=float)

    def means(self, weights: Curves, bins: Spans, background: np.ndarray) -> np.ndarray:
        """Returns each box's mean spectrum less the background, over the lines whose weight is 1."""
        lines = weights.spans
        used = weights.values.astype(np.float32)
        columns = lines.offsets, lines.starts, lines.stops, bins.starts, bins.stops
        sums = [
            np.einsum("t,tb->b", used[offset : offset + stop - start], self.interval.spectra(start, stop, low, high))
            for offset, start, stop, low, high in zip(*(each.tolist() for each in columns), strict=True)
        ]
        noise = bins.each(lines.sum(used * self.gains[lines.places])) * background[bins.places]
        return np.asarray((np.concatenate(sums) - noise) / bins.each(np.maximum(lines.sum(used), 1)))

    def _box(self, start: int, stop: int, low: int, high: int) -> np.ndarray:
        """Returns those spectra. They may begin in this interval and go on into the next."""
        if stop <= self.lines:
            return self.interval.spectra(start, stop, low, high)
        assert self._ahead
        own = self.interval.spectra(start, self.lines, low, high)
        return np.concatenate([own, self._ahead.spectra(0, stop - self.lines, low, high)])


def band_sums(spectrum: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    bins = Spans(lows, highs)
    return bins.sum(spectrum[bins.places])
