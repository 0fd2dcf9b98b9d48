"""Turns the candidates of one interval into new tracks."""

import numpy as np

from ...core.interval import BLOCKS, TILE
from .candidates import Candidates, Cell
from .extent import BAND_GAP
from .fit import fit_track
from .pauses import Gap
from .spectra import Spectra
from .track import Track

_VALLEY = 10.0  # by which the spectrum must dip between a candidate and a stronger signal, or it is splatter
# Bins from a signal, where means are taken in search of that dip. Splatter is the smoother, the further out.
_STEPS = np.append([0, 5, 10, 15], 20 * 1.25 ** np.arange(40)).astype(int)
_OVERLOAD = 300.0  # of a signal's power over that in a bin which it may have raised from afar


class Search:
    def __init__(self, spectra: Spectra, candidates: Candidates, tracks: list[Track], gap: Gap) -> None:
        """`tracks` are those that are known, and get the new ones."""
        self._spectra, self._candidates, self._tracks, self._gap = spectra, candidates, tracks, gap

    def run(self, room: int, max_tries: int) -> bool:
        """Returns whether every candidate was dealt with. Steady signals come first, since others may lie on them."""
        self._find_steady(max_tracks := len(self._tracks) + room)
        for _ in range(max_tries):
            if len(self._tracks) >= max_tracks or not (cell := self._candidates.pop()):
                break
            self._follow_up(cell)
        return not self._candidates.is_left.any()

    def _find_steady(self, max_tracks: int) -> None:
        spectra, tiles = self._spectra, self._candidates.tiles()
        first, lines = spectra.first, max(1, (spectra.tested_end - spectra.first) // BLOCKS)
        if not len(tiles):
            return
        known, is_steady = self._concurrent(first, spectra.tested_end), spectra.is_steady(lines)
        for track in known:
            is_steady[max(0, track.low - 2) : track.high + 2] = False
        if not len(tiles := np.intersect1d(tiles, np.flatnonzero(is_steady) // TILE * TILE)):
            return
        left = (steady := spectra.steady()).copy()
        for track in known:
            _remove(left, track)
        tiles = tiles[np.argsort(-steady.reshape(-1, TILE).max(axis=1)[tiles // TILE], kind="stable")]
        for tile in 2 * tiles.tolist():  # a carrier may share one with its sideband
            low = tile + int(left[tile : tile + TILE].argmax())
            level, needed = float(left[low]), 2 * spectra.deviation(first, lines, low, low + 1)
            if level > needed and len(self._tracks) < max_tracks:
                cell = Cell(first, spectra.end, low, low + 1, level, needed)
                left[max(0, low - BAND_GAP) : low + BAND_GAP] = 0
                is_caused = self._splatter_of(cell, steady) or self._is_raised_floor(cell, steady)
                if not is_caused and (found := self._new_track(cell, steady.copy(), True)):
                    _remove(left, found)

    def _follow_up(self, cell: Cell) -> None:
        spectra = self._spectra
        excess = spectra.total(cell.start, cell.stop, 0, spectra.size) / (cell.stop - cell.start)
        if source := self._splatter_of(cell, excess):  # and so is the rest of its row on that side
            self._candidates.drop(cell, *((source.high, spectra.size) if cell.low >= source.high else (0, source.low)))
        elif self._is_raised_floor(cell, excess):
            return
        elif track := self._new_track(cell, excess.copy()):
            # A tile has one candidate only, so a sideband in the same tile has none.
            needed = max(4 * cell.needed, excess[track.low : track.high].max() / 100)
            _remove(excess, track)
            for low, high in ((track.low // TILE * TILE, track.low), (track.high, -(-track.high // TILE) * TILE)):
                beside = cell._replace(low=low, high=high)
                if excess[low:high].max(initial=0) > needed and not self._splatter_of(beside, excess):
                    self._new_track(beside, excess.copy())

    def _concurrent(self, start: int, stop: int) -> list[Track]:
        return [track for track in self._tracks if track.start < stop and track.stop > start]

    def _splatter_of(self, cell: Cell, excess: np.ndarray) -> Track | None:
        """A stronger signal from which no valley parts the cell."""
        window, own = self._spectra.model.window_lines, excess[cell.low : cell.high]
        level = max(float(own.sum()) / len(own), float(own.max()) / 4)
        for track in self._concurrent(cell.start - window, cell.stop + window):
            if (track.low < cell.high and track.high > cell.low) or track.is_dc_spike(len(excess)):
                continue
            is_above, middle = cell.low >= track.high, (cell.low + cell.high) // 2
            between = excess[track.high : middle] if is_above else excess[middle : track.low][::-1]
            if len(between) and excess[track.low : track.high].max() > 4 * level:
                edges = _STEPS[: max(1, _STEPS.searchsorted(0.85 * len(between)))]
                means = np.add.reduceat(between, edges) / np.diff(edges, append=len(between))
                if means.min() > level / _VALLEY:
                    return track
        return None

    def _is_raised_floor(self, cell: Cell, excess: np.ndarray) -> bool:
        """A signal that overloads the receiver raises the whole band. A cell must stand out from that."""
        cause = max(self._concurrent(cell.start, cell.stop), key=lambda track: track.level, default=None)
        if not (cause and cause.level > _OVERLOAD * cell.excess):
            return False
        spectra, raised = self._spectra, _lower_third(excess)
        if raised > (noise := spectra.noise(cell.start, cell.low, cell.high)) / 4 and not cause.spill:
            start, stop = max(cause.start, spectra.first), min(cause.stop, spectra.end)
            cause.spill = max(0.0, _lower_third(spectra.total(start, stop, 0, spectra.size)) / (stop - start))
        return cell.excess < 3 * raised + cell.needed * (1 + raised / noise)

    def _new_track(self, cell: Cell, excess: np.ndarray, is_steady: bool = False) -> Track | None:
        known = self._concurrent(cell.start, cell.stop)
        if track := fit_track(self._spectra, cell, excess, known, self._gap, is_steady):
            self._tracks.append(track)
            self._candidates.drop_own(track, self._spectra)
        return track


def _lower_third(spectrum: np.ndarray) -> float:
    return float(np.partition(spectrum, len(spectrum) // 3)[len(spectrum) // 3])


def _remove(excess: np.ndarray, track: Track) -> None:
    """Its band and its skirts."""
    excess[track.recent.low : track.recent.high] -= 4 * np.maximum(0, track.recent.values)
    excess[max(0, track.low - 2) : track.high + 2] = 0
