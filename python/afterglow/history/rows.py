"""Rows of peak and mean, and how they merge. Levels are 16-bit codes, so that a day fits in memory."""

import functools
import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..core.settings import FFT_SIZES, FLOOR, Settings, band_edges, column_count, columns_of, stream_rate

CODES_PER_DB = 160  # kernels/merge.cl makes the codes
FLOOR_CODE, MAX_CODE = 16, 65519  # a code of 0 is for a column that was not analysed
MAX_OVERHANG = 0.2  # of a cell's width, by which a merged row may outlast it
ROUNDING = 1e-4  # of a row or a cell; times that are closer count as the same

_ZERO_DB = FLOOR_CODE - FLOOR * CODES_PER_DB
_CODES_PER_E = CODES_PER_DB * 10 / np.log(10)


class Band(NamedTuple):
    """What was analysed, and how."""

    center: float  # Hz
    span: float  # Hz
    fft_size: int  # a sweep's bins, which fill their columns
    window: str
    hop: int  # samples at the rate of the span

    @classmethod
    def of(cls, settings: Settings, hop: int) -> "Band":
        center, span, bins = columns_of(settings)
        return cls(center, span, bins, settings.window, max(1, round(hop * span / stream_rate(settings))))

    @property
    def keywords(self) -> dict[str, Any]:
        """Of an analysis that has the same bins."""
        found = dict(window=self.window, band=None, resolution_bandwidth=None, spectrum_rate=None, sweep_offset=0)
        if self.fft_size in FFT_SIZES:
            return found | dict(center_frequency=self.center, sample_rate=self.span, fft_size=self.fft_size, sweep=None)
        sweep = self.center - self.span / 2, self.center + self.span / 2 - self.span / self.fft_size / 2
        return found | dict(sample_rate=self.span / self.fft_size * 1024, fft_size=1024, sweep=sweep)

    @property
    def low(self) -> float:
        """Hz, at the first column's lower edge."""
        return band_edges(self.center, self.span, self.fft_size)[0]


class Block(NamedTuple):
    """Rows of one band, oldest first. They never change once made."""

    band: Band
    starts: np.ndarray  # seconds
    stops: np.ndarray
    weights: np.ndarray  # seconds of valid spectra
    peak: np.ndarray  # codes, shape (rows, columns)
    mean: np.ndarray

    def part(self, rows: slice | np.ndarray) -> "Block":
        return Block(self.band, *(array[rows] for array in self[1:]))

    def touching(self, lows: np.ndarray | float, highs: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """For each stretch of time, the first row that touches it and the end of those that do."""
        margins = ROUNDING * (self.stops - self.starts)
        starts, stops = (np.maximum.accumulate(times) for times in (self.starts + margins, self.stops - margins))
        return stops.searchsorted(lows, "right"), starts.searchsorted(highs)


def levels_of(codes: np.ndarray, level_offset: float = 0.0) -> np.ndarray:
    """float32 dB, with the floor where nothing was analysed."""
    levels = np.subtract(np.maximum(codes, FLOOR_CODE), np.float32(_ZERO_DB), dtype=np.float32)
    levels /= np.float32(CODES_PER_DB)
    return np.add(levels, np.float32(level_offset), out=levels) if level_offset else levels


@functools.cache
def _powers() -> np.ndarray:
    return np.append(0, np.exp((np.arange(1, 2**16) - _ZERO_DB) / _CODES_PER_E)).astype(np.float32)


def power_of(codes: np.ndarray) -> np.ndarray:
    return _powers().take(codes, mode="wrap")  # the mode skips a check of each index


def codes_of_mean(energy: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`energy` is power times weight."""
    with np.errstate(divide="ignore", invalid="ignore"):
        codes = np.log(energy / weights) * np.float32(_CODES_PER_E) + np.float32(_ZERO_DB + 0.5)
    return np.fmax(codes, FLOOR_CODE, out=codes).astype(np.uint16) * (weights > 0)


def count_rows(blocks: Iterable[Block]) -> int:
    return sum(len(block.starts) for block in blocks)


def extent_of(blocks: Iterable[Block]) -> tuple[float, float]:
    starts, stops = zip(*((block.starts[0], block.stops[-1]) for block in blocks), strict=True)
    return float(min(starts)), float(max(stops))


def within(blocks: Iterable[Block], start: float, stop: float) -> list[Block]:
    """The rows that touch that time."""
    near = (block for block in blocks if block.starts[0] < stop and block.stops[-1] > start)
    parts = (b.part(slice(*b.touching(start, stop))) if b.starts[0] < start or b.stops[-1] > stop else b for b in near)
    return [part for part in parts if len(part.starts)]


def joined(blocks: Iterable[Block]) -> list[Block]:
    """One block per band, with arrays of its own."""
    bands: dict[Band, list[Block]] = {}
    for block in blocks:
        bands.setdefault(block.band, []).append(block)
    whole = [Block(band, *map(np.concatenate, list(zip(*each, strict=True))[1:])) for band, each in bands.items()]
    return [b.part(b.starts.argsort(kind="stable")) if (b.starts[1:] < b.starts[:-1]).any() else b for b in whole]


def sliced(block: Block, lows: np.ndarray, highs: np.ndarray, detector: str = "") -> tuple[np.ndarray, Block]:
    """Which of the stretches from `lows` to `highs` the block touches, and a row for each of those.

    A row counts in a mean by its share of the stretch. Given a `detector`, that one's codes stand for both.
    """
    firsts, ends = block.touching(lows, highs)
    places = np.flatnonzero(firsts < ends)
    firsts, ends, lows, highs = firsts[places], ends[places], lows[places], highs[places]
    counts = ends - firsts
    offsets = np.cumsum(counts) - counts
    rows = np.arange(counts.sum()) + np.repeat(firsts - offsets, counts)  # of each stretch in turn
    starts, stops = block.starts[rows], block.stops[rows]
    inside = np.minimum(stops, np.repeat(highs, counts)) - np.maximum(starts, np.repeat(lows, counts))
    weights = block.weights[rows] * np.maximum(inside, 0) / (stops - starts)
    totals = np.add.reduceat(weights, offsets) if len(places) else weights

    several = np.flatnonzero(counts > 1)
    merged = list(zip(several.tolist(), firsts[several].tolist(), ends[several].tolist(), strict=True))
    results = []
    if detector != "average":
        results.append(peak := block.peak[firsts])
        for place, first, end in merged:
            np.maximum.reduce(block.peak[first:end], out=peak[place])
    if detector != "peak":
        results.append(mean := block.mean[firsts])
        shares = (weights / np.repeat(totals, counts)).astype(np.float32)
        is_whole = not merged or block.mean[firsts[0] : ends[-1]].min() > 0
        energy = np.empty((len(merged), mean.shape[1]), np.float32)
        covered = np.ones((len(merged), 1 if is_whole else mean.shape[1]), np.float32)
        for index, (place, first, end) in enumerate(merged):
            codes, share = block.mean[first:end], shares[offsets[place] :][: end - first]
            energy[index] = np.einsum("r,rc->c", share, power_of(codes))
            if not is_whole:
                covered[index] = np.einsum("r,rc->c", share, codes > 0)
        mean[several] = codes_of_mean(energy, covered)
    times = np.maximum(lows, block.starts[firsts]), np.minimum(highs, np.maximum.accumulate(block.stops)[ends - 1])
    return places, Block(block.band, *times, totals, results[0], results[-1])


def cell_of(time: np.ndarray | float, width: float) -> np.ndarray:
    return np.floor(np.asarray(time) / width + ROUNDING)


def coarsened(blocks: Iterable[Block], width: float) -> list[Block]:
    """Merges the rows of each band that start in the same cell of `width` seconds, counted from time 0."""
    results = []
    for block in _in_few_bands(joined(blocks)):
        cells, stops = cell_of(block.starts, width), np.maximum.accumulate(block.stops)
        overhangs = stops > (cells + 1 + MAX_OVERHANG) * width
        is_first = (np.diff(cells, prepend=-np.inf) > 0) | overhangs
        is_first[1:] &= block.starts[1:] >= stops[:-1] - ROUNDING * width  # rows that overlap cannot be told apart
        firsts = np.flatnonzero(is_first)
        lows, highs = block.starts[firsts], stops[np.append(firsts[1:], 0) - 1]
        results.append(block if is_first.all() else sliced(block, lows, highs)[1])
    return results


def _in_few_bands(blocks: list[Block]) -> list[Block]:
    """A centre that keeps drifting gives bands without number, so those go onto fixed tiles of the frequency axis."""
    tiles = {block.band._replace(center=block.band.center // block.band.span) for block in blocks}
    return joined(itertools.chain(*map(_on_tiles, blocks))) if len(blocks) > 4 * len(tiles) else blocks


def _on_tiles(block: Block) -> Iterable[Block]:
    """Tiles are centred on the multiples of the span. A level moves by half a column at most, and only once."""
    band, columns = block.band, column_count(block.band.fft_size)
    tile, shift = divmod(round(band.center / band.span * columns), columns)
    peak, mean = (np.pad(codes, ((0, 0), (shift, columns - shift))) for codes in (block.peak, block.mean))
    for index in range(2 if shift else 1):
        half = slice(index * columns, (index + 1) * columns)
        center = (tile + index) * band.span
        yield block._replace(band=band._replace(center=center), peak=peak[:, half], mean=mean[:, half])
