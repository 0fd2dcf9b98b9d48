"""Turns the candidates of one interval into new tracks."""

import math

import numpy as np

from ..core.interval import BLOCKS, TILE
from .candidates import Candidates, Cell
from .extent import CLEAR
from .spectra import Spectra
from .track import BAND_GAP, HEADROOM, NO_SPECTRUM, Spectrum, Track, band_around, with_edges

_FITS = 4  # of a band to its lines and of the lines to the band, at most
_VALLEY = 10.0  # by which the spectrum must dip between a candidate and a stronger signal, or it is splatter
# Bins from a signal, where means are taken in search of that dip. Splatter is the smoother, the further out.
_STEPS = np.append([0, 5, 10, 15], 20 * 1.25 ** np.arange(40)).astype(int)
_OVERLOAD = 300.0  # of a signal's power over that in a bin which it may have raised from afar
_ON_TOP = 4.0  # of a signal's power per bin over that of one which it may lie on
_BLOCKED = -1e30


class Search:
    def __init__(self, spectra: Spectra, candidates: Candidates, tracks: list[Track], gap: float) -> None:
        """`tracks` are those that are known, and get the new ones. `gap` is in lines."""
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
        if not len(tiles):
            return
        first, steady = spectra.first, spectra.steady()
        left, lines = steady.copy(), max(1, (spectra.tested_end - first) // BLOCKS)
        for track in self._concurrent(first, spectra.tested_end):
            _remove(left, track)
        for tile in tiles[np.argsort(-steady.reshape(-1, TILE).max(axis=1)[tiles // TILE], kind="stable")].tolist():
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
        raised = float(np.sort(excess.reshape(16, -1).mean(axis=1))[4])
        cause.spill = max(cause.spill, raised)
        return cell.excess < 3 * raised + cell.needed * (
            1 + raised / self._spectra.noise(cell.start, cell.low, cell.high)
        )

    def _new_track(self, cell: Cell, excess: np.ndarray, is_steady: bool = False) -> Track | None:
        """Fits a box to the cell's signal: its band from the mean of its lines, and its lines from that band."""
        spectra, (start, stop, low, high, level, _) = self._spectra, cell
        known, under, blocked = self._concurrent(start, stop), NO_SPECTRUM, []
        top = float(excess[peak := low + int(excess[low:high].argmax())])
        for other in known:
            own = np.maximum(0, other.recent.over(other.low, other.high))
            # A chirp gathers all its power in a few bins at a time, and adds none.
            is_own = other.low <= peak < other.high and excess[other.low : other.high].sum() < other.level + top / 2
            if is_own or (_ON_TOP * own.max() > top and not other.is_dc_spike(spectra.size)):
                blocked.append(slice(other.low, other.high))
            elif other.start <= start and other.followed >= stop and (other.is_on or other.stop >= stop):
                under = under.plus(Spectrum(other.low, own))

        track, origin = None, 0
        for _ in range(_FITS):
            if len(under.values):
                excess -= under.over(origin, origin + len(excess))
            for bins in blocked:
                excess[max(0, bins.start - origin) : max(0, bins.stop - origin)] = _BLOCKED
            if not track and excess[low:high].max() < cell.needed / 4:
                return None
            deviation = spectra.deviation(start, stop - start, low, high)
            band = band_around(excess, low - origin, high - origin, level, deviation, spectra.model.bin_correlation)
            if track and max(abs(band[0] + origin - low), abs(band[1] + origin - high)) <= 1 + (high - low) // 8:
                break
            if track and excess[slice(*band)].max() > HEADROOM * excess[low - origin : high - origin].max():
                break  # that is another signal, which is on for a part of the time
            low, high = band[0] + origin, band[1] + origin
            track = Track(low, high, 0, 0, spectra.gain(start), under)
            if not (fit := self._fit_lines(track, cell, is_steady)):
                return None
            first, _, scores, begin, end, _ = fit
            start, stop, (origin, last) = first + begin, first + end, track.region(spectra.size, 48 + 2 * track.width)
            if is_steady and stop - start < 0.7 * (cell.stop - cell.start):
                return None
            window, is_hidden = spectra.model.window_lines, scores == 0
            is_used = (
                ~with_edges(is_hidden, window, slice(begin, end))[begin:end] if is_hidden[begin:end].any() else None
            )
            excess = spectra.means(start, stop, origin, last, is_used, slice(low - origin, high - origin))[1]
            if (own := excess[low - origin : high - origin]).sum() <= 0:
                return None
            level = _level(own, 2)
        assert track and fit
        if len(under.values) and level < _median(under.over(track.low, track.high)) / 2:  # which itself has varied
            return None
        track.take(spectra, *fit)
        self._tracks.append(track)
        self._candidates.drop_own(track, spectra)
        return track

    def _fit_lines(self, track: Track, cell: Cell, is_steady: bool) -> tuple | None:
        """Sets its level, and returns the arguments of `Track.take`."""
        spectra, reach = self._spectra, max(128, 2 * round(self._gap), cell.stop - cell.start)
        window = spectra.model.window_lines
        while True:
            first, end = max(spectra.first, cell.start - reach), min(spectra.end, cell.stop + reach)
            series = track.series(spectra, first, end)
            own = series[cell.start - first : cell.stop - first]
            if not len(own := own[~np.isnan(own)]):
                return None
            deviation = track.deviation(spectra, cell.start)
            valid, peak = series[~np.isnan(series)], float(own.max())
            parts = valid[len(valid) % 16 :].reshape(16, -1).mean(axis=1) if is_steady and len(valid) > 16 else valid
            usual = _median(parts) + deviation / 4 * (parts is valid)  # the median of noise is under its mean
            if peak > CLEAR * deviation:  # the cell may hold no more than its edge
                peak = float(np.fmax.reduce(series[max(0, cell.start - first - window) : cell.stop - first + window]))
            if is_steady or (deviation < usual < 2 * own.mean() and peak < CLEAR * (deviation + usual / 2)):
                track.level, track.peak = usual, 3 * usual
            else:
                track.level = peak if peak > CLEAR * deviation else _level(own, window)
                track.peak = peak
            if track.level < deviation * (0.5 if is_steady else 0.01):
                return None
            cusum, scores = track.scores(spectra, first, series, self._gap)
            anchors = cell.start - first, min(cell.stop, spectra.tested_end) - first
            if not (scores[slice(*anchors)] > 0).any():
                return None
            start, stop, is_open, track.fall = cusum.around(series, scores, *anchors)
            if not ((is_open and first > spectra.first) or (track.fall < math.inf and end < spectra.end)):
                return first, series, scores, start, stop, cusum
            reach *= 4


def _median(values: np.ndarray) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _level(series: np.ndarray, window: int) -> float:
    """The mean of the run of values that stands out most. That of all would take a burst for a long, weak signal."""
    sums = np.concatenate(([0], series.cumsum()))
    best = float(sums[-1]) / len(series)
    height = best * math.sqrt(len(series) + window)
    for lines in (len(series) >> shift for shift in range(1, len(series).bit_length() - 2)):
        mean = float((sums[lines:] - sums[:-lines]).max()) / lines
        if mean * math.sqrt(lines + window) > 1.1 * height:
            best, height = mean, mean * math.sqrt(lines + window)
    return best


def _remove(excess: np.ndarray, track: Track) -> None:
    """Its band and its skirts."""
    excess[track.recent.low : track.recent.high] -= 4 * np.maximum(0, track.recent.values)
    excess[max(0, track.low - 2) : track.high + 2] = 0
