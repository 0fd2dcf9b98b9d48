"""Rows of peak and mean, and slices of time through them. Levels are 16-bit codes, so that a day fits in memory."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..core.correction import Correction
from ..core.settings import FFT_SIZES, FLOOR, Settings, band_edges, column_count, columns_of, stream_rate

CODES_PER_DB = 160  # kernels/merge.cl makes the codes
FLOOR_CODE, MAX_CODE = 16, 65519  # a code of 0 is for a column that was not analysed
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
    level_offset: float = 0.0  # dB, which the codes lack
    correction: bytes | None = b""  # its packed points, which the codes hold already; None if it is not known

    @classmethod
    def of(cls, settings: Settings, hop: int) -> "Band":
        center, span, bins = columns_of(settings)
        hop = max(1, round(hop * span / stream_rate(settings)))
        correction = settings.correction.packed if settings.correction else b""
        return cls(center, span, bins, settings.window, hop, settings.level_offset, correction)

    @property
    def uncalibrated(self) -> "Band":
        """The same bins, with no offset and no correction."""
        return self._replace(level_offset=0.0, correction=b"")

    @property
    def calibration(self) -> dict[str, Any]:
        """The keywords of its offset and its correction."""
        return dict(level_offset=self.level_offset, correction=Correction.unpacked(self.correction or b"") or None)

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

    @property
    def column_width(self) -> float:
        """Hz."""
        return self.span / column_count(self.fft_size)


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

    def copy(self) -> "Block":
        """The same rows in arrays of their own, which keep no larger ones alive."""
        return Block(self.band, *(array.copy() for array in self[1:]))

    def seconds_within(self, start: float, stop: float) -> float:
        """The seconds of valid spectra in that time. A row that reaches out of it counts in proportion."""
        inside = np.minimum(self.stops, stop) - np.maximum(self.starts, start)
        return float(self.weights @ (inside.clip(0) / (self.stops - self.starts)))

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
    return list(map(_concatenated, bands.values()))


def _concatenated(blocks: list[Block]) -> Block:
    first = blocks[0]
    if len(blocks) == 1 and first.peak.base is None and first.mean.base is None:
        return first
    _, *fields = zip(*blocks, strict=True)
    whole = Block(first.band, *map(np.concatenate, fields))
    is_in_order = (whole.starts[1:] >= whole.starts[:-1]).all()
    return whole if is_in_order else whole.part(whole.starts.argsort(kind="stable"))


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
