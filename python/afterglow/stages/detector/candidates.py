"""The cells that the device has found over their thresholds, and which of them known signals account for."""

from typing import NamedTuple

import numpy as np

from ...core.interval import BLOCKS, TILE, WIDTHS, Interval
from .floor import NoiseFloor
from .spectra import Spectra
from .track import Track

_STRONG = 4.0  # times a threshold's height over the noise; such a cell needs no longer one to be measured from
_OWN = 2.0  # times its mean spectrum, that a known signal counts for
_SPLATTER = 0.5  # a sudden edge leaves less than this share of a signal's power, over the squared distance in bins


class Cell(NamedTuple):
    start: int  # lines
    stop: int
    low: int  # bins
    high: int
    excess: float  # per bin, over the noise
    needed: float  # the same of its threshold


class Candidates:
    """In the order in which they should be followed up: strong ones before what they may have caused."""

    def __init__(
        self, spectra: Spectra, interval: Interval, floor: NoiseFloor, thresholds: np.ndarray, known: list[Track]
    ) -> None:
        """`known` tracks span the interval. They count as noise, so that they hide nothing else in their tiles."""
        assert floor.shape is not None
        first, background = spectra.first, floor.raised_shape.copy()
        for track in known:
            scale = _OWN * max(1.0, track.peak / track.level) / track.gain
            background[track.recent.low : track.recent.high] += scale * np.maximum(0, track.recent.values)
        rows = [count // 4 for count in interval.levels]
        # A step of gain lies somewhere within a block, so its neighbours take the higher side.
        gains = np.maximum(floor.gains[:BLOCKS], floor.gains[1 : BLOCKS + 1])
        gains[1:] = np.maximum(gains[1:], floor.gains[: BLOCKS - 1])
        per_row = [np.repeat(gains, -(-count // BLOCKS)).reshape(count, -1).max(axis=1) for count in rows]
        words = interval.candidates(background, gains := np.concatenate(per_row), thresholds)
        self.is_left = np.zeros(0, bool)
        if words is None:
            return
        row, tile = np.divmod(np.flatnonzero(words), words.shape[1])
        found = words[row, tile]
        is_long, kind = np.divmod(found & 15, len(WIDTHS))
        width = np.take(np.clip(WIDTHS, TILE, len(floor.shape)), kind)
        level = np.cumsum(rows).searchsorted(row, "right")
        power, threshold = found.view(np.float32), thresholds[level, is_long, kind]
        score, noise = (power - 1) / (threshold - 1), gains[row] * floor.raised_shape.take(tile * TILE + TILE // 2)
        strength = np.log((power - 1) * noise * np.minimum(np.take(WIDTHS, kind), TILE))
        rank = np.where(score > _STRONG, 1000 * (4 - level) + strength, score)
        order = np.flatnonzero(tile * TILE % width == 0)  # a wide cell is marked in each of its tiles
        order = order[np.argsort(-rank[order], kind="stable")]

        lines = 4 * 16 ** level[order]
        self._starts = first + (row[order] - np.cumsum([0, *rows])[level[order]]) * lines
        self._stops, self._lows = np.minimum(self._starts + lines, first + interval.filled), tile[order] * TILE
        self._highs, self._lines = self._lows + width[order], lines // np.where(is_long[order], 1, 4)
        self._powers, self._thresholds, self._noises = power[order], threshold[order], noise[order]
        self.is_left = np.ones(len(order), bool)

    def pop(self) -> Cell | None:
        if not (len(self.is_left) and self.is_left[index := int(self.is_left.argmax())]):
            return None
        self.is_left[index], noise = False, float(self._noises[index])
        start, stop, low, high = (int(each[index]) for each in (self._starts, self._stops, self._lows, self._highs))
        excess, needed = ((float(each[index]) - 1) * noise for each in (self._powers, self._thresholds))
        return Cell(start, stop, low, high, excess, needed)

    def tiles(self) -> np.ndarray:
        """The first bin of each that has some left."""
        return np.unique(self._lows[self.is_left]) if len(self.is_left) else np.empty(0, int)

    def drop(self, cell: Cell, low: int, high: int) -> None:
        """Those in the cell's row that touch these bins, and are not much stronger."""
        row = np.flatnonzero((self._starts == cell.start) & (self._stops == cell.stop))
        is_weak = (self._powers[row] - 1) * self._noises[row] < 10 * cell.excess
        self.is_left[row[is_weak & (self._lows[row] < high) & (self._highs[row] > low)]] = False

    def drop_own(self, track: Track, spectra: Spectra) -> None:
        """Those in its band, unless a stronger signal lies there, and those that its skirts or its edges explain."""
        if not len(self.is_left):
            return
        window = spectra.model.window_lines
        first, end = track.start - window, track.stop + window if track.stop < track.followed else spectra.end
        near = np.flatnonzero(self.is_left & (self._starts < end) & (self._stops > first))
        if not len(near):
            return
        starts, stops, lows, highs = self._starts[near], self._stops[near], self._lows[near], self._highs[near]
        distances = np.maximum(track.distance(lows, highs, spectra.size) + 1, 0)
        is_own = distances == 0

        recent, skirts = track.recent, np.zeros(spectra.size)
        skirts[recent.low : recent.high] = recent.values
        np.maximum.accumulate(skirts[: track.low], out=skirts[: track.low])
        np.maximum.accumulate(skirts[track.high :][::-1], out=skirts[track.high :][::-1])
        noises = self._noises[near]
        raised = 1 + 2 * np.maximum(0, skirts[np.where(lows >= track.high, lows, highs - 1)]) / noises
        at_edge = (starts < track.start + window) | (stops > track.stop - window) & (track.stop < track.followed)
        splatter = at_edge * _SPLATTER * track.peak / (distances + 2) ** 2 * np.minimum(1, window / self._lines[near])
        is_own |= self._powers[near] < (np.sqrt(self._thresholds[near] * raised) + np.sqrt(splatter / noises)) ** 2
        for origin, is_covered in track.covered:
            counts = np.concatenate(([0], is_covered.cumsum()))
            inside = counts.take(stops - origin, mode="clip") - counts.take(starts - origin, mode="clip")
            is_own &= (inside == 0) | (stops - starts > 4)
        self.is_left[near[is_own]] = False
