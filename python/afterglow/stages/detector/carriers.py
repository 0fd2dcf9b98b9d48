"""Finds carriers that are too weak to show within one interval, in the mean of the latest ones."""

from collections import deque

import numpy as np

from ...core.interval import BLOCKS, Interval
from .floor import NoiseFloor
from .spectra import Spectra
from .statistics import with_margin
from .track import Spectrum, Track

LONGEST = 1024  # lines, of any cell
_SIDE = 6  # bins from a carrier to those that it must stand out from


class WeakCarriers:
    def __init__(self, length: int) -> None:
        """For intervals of that length, if it is under LONGEST."""
        self._length = length
        self._means: deque[np.ndarray] = deque(maxlen=LONGEST // length)  # over the noise, less 1
        self._blocks: deque[np.ndarray] = deque(maxlen=LONGEST // length)  # of the same intervals, over the noise

    def find(
        self, spectra: Spectra, tested: Interval, floor: NoiseFloor, known: list[Track], chance: float
    ) -> list[Track]:
        """`chance` is that of a false alarm, per line."""
        self._blocks.append(tested.blocks / floor.gains[:BLOCKS, None].astype(np.float32))
        self._means.append(mean := self._blocks[-1].mean(axis=0) / spectra.shape - tested.shares.mean())
        for track in known:
            low, high = min(track.low, track.recent.low or track.low), max(track.high, track.recent.high)
            if track.stop + spectra.model.window_lines > spectra.first:
                mean[max(0, low - 2) : high + 2] = 0
        lines = len(self._means) * self._length
        threshold = with_margin(spectra.model.threshold(lines, 1, chance * self._length / spectra.size), floor.error)
        excess, tracks = np.mean(self._means, axis=0), []
        while excess[index := int(excess.argmax())] > threshold - 1:
            sides = max(0.0, *excess.take([index - _SIDE, index + _SIDE], mode="clip"))
            low, high = max(0, index - 1), min(spectra.size, index + 2)
            is_free = not any(t.low - 3 < high and t.high + 3 > low and t.followed > spectra.first for t in known)
            if is_free and excess[index] > threshold - 1 + 2 * sides and self._is_steady(index, spectra):
                tracks.append(self._track(spectra, low, excess[low:high] * spectra.noise(spectra.first, low, high)))
                for each in self._means:
                    each[max(0, index - _SIDE) : index + _SIDE] = 0
            excess[max(0, index - _SIDE) : index + _SIDE] = 0
        return tracks

    def _is_steady(self, index: int, spectra: Spectra) -> bool:
        """Whether that bin varies from block to block no more than noise does. The splatter of bursts varies more."""
        power = np.concatenate([each[:, index] for each in self._blocks], dtype=float) / spectra.shape[index]
        excess = power.mean() - 1
        expected = (1 + 2 * excess) * spectra.model.variance(self._length // BLOCKS, 1)
        return bool(power.var() < 1.5 * expected and power.reshape(4, -1).mean(axis=1).min() > 1 + excess / 4)

    def _track(self, spectra: Spectra, low: int, power: np.ndarray) -> Track:
        start, stop = spectra.first - (len(self._means) - 1) * self._length, spectra.tested_end
        level = max(power.sum(), power.max())
        track = Track(
            low, low + len(power), level, level, spectra.gain(stop - 1), start=start, stop=stop, followed=stop
        )
        track.begins, track.ends, track.vagueness, track.measured = start, stop, stop - start, stop - start
        track.energy, track.recent = Spectrum(low, power * (stop - start)), Spectrum(low, power)
        track.noise = spectra.noise(spectra.first, track.low, track.high)
        return track
