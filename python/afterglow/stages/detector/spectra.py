"""The interval under test and the one after it, as power over the noise. Lines count on from interval to interval."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from ...core.interval import BLOCKS, Interval
from .floor import NoiseFloor
from .statistics import NoiseModel

_STRONGER = 4.0
_PARTS = 7  # of which a median is taken; a neighbour's two edges spoil four at worst


class Spectra:
    def __init__(self, first: int, tested: Interval, ahead: Interval | None, floor: NoiseFloor, model: NoiseModel):
        assert floor.shape is not None
        self.model, self.size, self.shape, self._error = model, model.size, floor.shape, floor.error
        self._intervals, self._length = [tested, ahead] if ahead else [tested], tested.length
        self.first, self.tested_end = first, first + tested.filled
        self.end = self.tested_end + (ahead.filled if ahead else 0)
        self._block, self._block_gains = tested.length // BLOCKS, floor.gains

    @functools.cached_property
    def _gains(self) -> np.ndarray:
        return np.repeat(self._block_gains, self._block)

    def gain(self, line: int) -> float:
        return float(self._block_gains[min(max(0, line - self.first) // self._block, 2 * BLOCKS - 1)])

    def gains(self, start: int, stop: int) -> np.ndarray:
        return self._gains[start - self.first : stop - self.first]

    def noise(self, line: int, low: int, high: int) -> float:
        """Per bin."""
        return self.gain(line) * float(self.shape[low:high].sum()) / (high - low)

    def deviation(self, line: int, lines: int, low: int, high: int) -> float:
        """Of the noise in one of those bins, in a mean of that many lines."""
        return self.noise(line, low, high) * math.hypot(math.sqrt(self.model.variance(lines, 1)), self._error)

    def series(self, start: int, stop: int, low: int, high: int) -> np.ndarray:
        """Each line's power in those bins, less the noise. NaN for an invalid one."""
        parts = [np.einsum("tb->t", each.spectra(a, b, low, high)) for each, a, b in self._parts(start, stop)]
        power = np.concatenate(parts, dtype=float)
        power[power == 0] = np.nan
        return power - self.gains(start, stop) * self.shape[low:high].sum()

    def total(self, start: int, stop: int, low: int, high: int, is_used: np.ndarray | None = None) -> np.ndarray:
        """Each bin's sum over those lines, or over the used ones, less the noise."""
        sums, done, gains = np.zeros(high - low), 0, self.gains(start, stop)
        for interval, first, end in self._parts(start, stop):
            if is_used is not None:
                weights = is_used[done : (done := done + end - first)].astype(np.float32)
                sums += np.einsum("t,tb->b", weights, interval.spectra(first, end, low, high))
                continue
            inner, outer = -(-first // self._block), end // self._block
            rests = [(first, inner * self._block), (outer * self._block, end)] if inner < outer else [(first, end)]
            if inner < outer:
                sums += interval.blocks[inner:outer, low:high].sum(axis=0) * self._block
            for rest in rests:
                if rest[0] < rest[1]:
                    sums += interval.spectra(*rest, low, high).sum(axis=0)
        return sums - (gains if is_used is None else gains[is_used]).sum() * self.shape[low:high]

    def means(
        self, start: int, stop: int, low: int, high: int, is_used: np.ndarray | None, band: slice
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's mean over those lines, and the same without what comes and goes beside a signal in that `band`.

        The second is a median over parts of the time. For a signal that itself comes and goes, it is the mean too.
        """
        lines = stop - start if is_used is None else int(is_used.sum())
        if lines < _PARTS * self.model.window_lines:
            return (mean := self.total(start, stop, low, high, is_used) / lines), mean
        first, end = -(-(start - self.first) // self._block), (stop - self.first) // self._block
        if is_used is None and end - first >= _PARTS:
            mean = self.total(start, stop, low, high) / lines
            parts = np.concatenate([each.blocks[:, low:high] for each in self._intervals])[first:end]
            parts, each = parts - self._block_gains[first:end, None] * self.shape[low:high], len(parts) // _PARTS
            parts = np.einsum("ptb->pb", parts[len(parts) % each :].reshape(-1, each, high - low)) / each
        else:
            power = np.concatenate([each.spectra(a, b, low, high) for each, a, b in self._parts(start, stop)])
            gains = self.gains(start, stop)
            power, gains = (power, gains) if is_used is None else (power[is_used], gains[is_used])
            rest, each = lines % _PARTS, lines // _PARTS
            sums = np.einsum("ptb->pb", power[rest:].reshape(_PARTS, each, -1))
            mean = (sums.sum(axis=0) + power[:rest].sum(axis=0) - gains.sum() * self.shape[low:high]) / lines
            parts = (sums - gains[rest:].reshape(_PARTS, -1).sum(axis=1)[:, None] * self.shape[low:high]) / each
        median = np.sort(parts, axis=0)[len(parts) // 2]
        if mean.max() > _STRONGER * mean[band].max() and median[band].sum() > 0:  # its skirts have spoilt the mean
            return median, median
        return mean, median if median[band].sum() > mean[band].sum() / 2 else mean

    @functools.cached_property
    def _full_blocks(self) -> tuple[np.ndarray, np.ndarray]:
        """Those with hardly an invalid line, all at the gain of the first, and the noise at that."""
        is_full = np.concatenate([each.shares for each in self._intervals]) > 0.9
        blocks = np.concatenate([each.blocks for each in self._intervals])[is_full]
        gains = self._block_gains[: len(is_full)][is_full]
        gain = gains[0] if len(gains) else 1.0
        return blocks * (gain / gains).astype(np.float32)[:, None], gain * self.shape

    def is_steady(self, lines: int) -> np.ndarray:
        """Whether each bin is well over the noise in three quarters of the blocks, which are that many lines long."""
        blocks, noise = self._full_blocks
        under = np.count_nonzero(blocks <= noise * (1 + 2 * math.sqrt(self.model.variance(lines, 1))), axis=0)
        return (under <= len(blocks) // 4) & (len(blocks) >= 4)

    def steady(self) -> np.ndarray:
        """Each bin's power over the noise that three quarters of the blocks reach."""
        blocks, noise = self._full_blocks
        return np.sort(blocks, axis=0)[len(blocks) // 4] - noise

    def _parts(self, start: int, stop: int) -> Iterator[tuple[Interval, int, int]]:
        for index, interval in enumerate(self._intervals):
            origin = self.first + index * self._length
            if (first := max(0, start - origin)) < (end := min(self._length, stop - origin)):
                yield interval, first, end
