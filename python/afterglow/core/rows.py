"""Rows of peak and mean levels: the one form in which the waterfall, the history and its file keep the past.

Levels are 16-bit codes, so that a day fits in memory. A *group* is one `Rows`: any number of rows with one header.
"""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .correction import Correction
from .geometry import FLOOR, band_edges, column_count, columns_of, stream_rate
from .settings import FFT_SIZES, Settings
from .windows import noise_bins

CODES_PER_DB = 160  # kernels/merge.cl makes the codes
FLOOR_CODE = 16  # a code of 0 is for a column that was not analysed
MAX_CODE = 65519
ROUNDING = 1e-4  # of a row or a cell; times that are closer count as the same
# To work on at once. Arrays of so many 8-byte values stay in a cache, and are too small for core/heaps.py to have
# fresh pages made for each.
CELLS_IN_CACHE = 60 * 1024

_ZERO_DB_CODE = FLOOR_CODE - FLOOR * CODES_PER_DB
_CODES_PER_E = CODES_PER_DB * 10 / np.log(10)
_SWEEP_FFT_SIZE = 1024  # any would do, to describe a sweep of which only the bins are known


class RowHeader(NamedTuple):
    """The band that rows cover, and the analysis and the calibration that they were measured with."""

    center: float  # Hz
    span: float  # Hz
    fft_size: int  # or a sweep's bins, with as many more as fill their columns
    window: str
    hop: int  # samples at the rate of the span
    level_offset: float = 0.0  # dB, which the codes lack
    correction: bytes | None = b""  # its packed points, which the codes hold already; None if it is not known

    @classmethod
    def of(cls, settings: Settings, hop: int) -> "RowHeader":
        """The header of rows that are made with these settings, and with `hop` samples of the stream."""
        center, span, bins = columns_of(settings)
        hop = max(1, round(hop * span / stream_rate(settings)))
        correction = settings.net_correction.packed if settings.net_correction else b""
        return cls(center, span, bins, settings.window, hop, settings.level_offset, correction)

    @property
    def band(self) -> tuple[float, float]:
        """The centre and the span, in Hz."""
        return self.center, self.span

    @property
    def low(self) -> float:
        """The first column's lower edge, in Hz."""
        low, _ = band_edges(self.center, self.span, self.fft_size)
        return low

    @property
    def columns(self) -> int:
        return column_count(self.fft_size)

    @property
    def column_width(self) -> float:
        """Hz from one column to the next."""
        return self.span / self.columns

    @property
    def noise_bins(self) -> float:
        """The window's noise bandwidth, in bins."""
        return noise_bins(self.window, self.fft_size)

    @property
    def uncalibrated(self) -> "RowHeader":
        """A header with the same bins, but no offset and no correction."""
        return self._replace(level_offset=0.0, correction=b"")

    @property
    def calibration(self) -> dict[str, Any]:
        """The keywords of the offset and the correction."""
        correction = Correction.unpacked(self.correction or b"") or None  # which holds any response too
        return dict(level_offset=self.level_offset, correction=correction, response=None)

    @property
    def keywords(self) -> dict[str, Any]:
        """The keywords of an analysis that has the same bins. A number of bins that no FFT has takes a sweep."""
        common = dict(window=self.window, band=None, resolution_bandwidth=None, spectrum_rate=None, sweep_offset=0)
        if self.fft_size in FFT_SIZES:
            return dict(common, center_frequency=self.center, sample_rate=self.span, fft_size=self.fft_size, sweep=None)
        bin_width = self.span / self.fft_size
        sweep = self.center - self.span / 2, self.center + self.span / 2 - bin_width / 2
        return dict(common, sample_rate=bin_width * _SWEEP_FFT_SIZE, fft_size=_SWEEP_FFT_SIZE, sweep=sweep)


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows with one header, oldest first. They never change once made, so any number of readers share them."""

    header: RowHeader
    starts: np.ndarray  # seconds
    stops: np.ndarray  # the last one is early while its row is unfinished
    weights: np.ndarray  # seconds of valid spectra
    peak: np.ndarray  # uint16 codes, shape (rows, columns)
    mean: np.ndarray
    detector: str = "peak"  # which of the two a waterfall shows: "peak" or "average"
    has_both: bool = True  # a sensor sends only the codes that are shown, which then stand for both

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def start(self) -> float:
        return float(self.starts[0])

    @property
    def stop(self) -> float:
        return float(self.stops[-1])

    @property
    def times(self) -> np.ndarray:
        return self.starts

    @property
    def level_offset(self) -> float:
        return self.header.level_offset

    @property
    def shown(self) -> np.ndarray:
        """The codes that a waterfall shows."""
        return self.mean if self.detector == "average" else self.peak

    @property
    def levels(self) -> np.ndarray:
        """The shown codes in dBFS, without the offset."""
        return read_only(levels_of(self.shown))

    def part(self, index: slice | np.ndarray) -> "Rows":
        """Some of the rows. A slice copies nothing."""
        return Rows(
            self.header,
            self.starts[index],
            self.stops[index],
            self.weights[index],
            self.peak[index],
            self.mean[index],
            self.detector,
            self.has_both,
        )

    def copy(self) -> "Rows":
        """The same rows in arrays of their own, which keep no larger ones alive."""
        return self.part(np.arange(len(self)))

    def shifted(self, seconds: float) -> "Rows":
        return replace(self, starts=self.starts + seconds, stops=self.stops + seconds)

    def with_header(self, **changes: Any) -> "Rows":
        return replace(self, header=self.header._replace(**changes))

    def seconds_within(self, start: float, stop: float) -> float:
        """The seconds of valid spectra in that time. A row that reaches out of it counts in proportion."""
        inside = np.minimum(self.stops, stop) - np.maximum(self.starts, start)
        return float(np.sum(self.weights * inside.clip(0) / (self.stops - self.starts)))

    def touching(self, starts: np.ndarray | float, stops: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Returns the first row that touches each stretch of time, and the end of the rows that do."""
        margins = ROUNDING * (self.stops - self.starts)
        row_starts = np.maximum.accumulate(self.starts + margins)
        row_stops = np.maximum.accumulate(self.stops - margins)
        return row_stops.searchsorted(starts, "right"), row_starts.searchsorted(stops)


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


# Codes.


def levels_of(codes: np.ndarray, level_offset: float = 0.0) -> np.ndarray:
    """Codes as float32 dB, with the floor where nothing was analysed."""
    levels = np.subtract(np.maximum(codes, FLOOR_CODE), np.float32(_ZERO_DB_CODE), dtype=np.float32)
    levels /= np.float32(CODES_PER_DB)
    if level_offset:
        levels += np.float32(level_offset)
    return levels


def code_of_level(level: float) -> int:
    """The code nearest to a level in dBFS. It may lie outside of 16 bits."""
    return round(level * CODES_PER_DB + _ZERO_DB_CODE)


@functools.cache
def _power_by_code() -> np.ndarray:
    return np.append(0, np.exp((np.arange(1, 2**16) - _ZERO_DB_CODE) / _CODES_PER_E)).astype(np.float32)


def power_of(codes: np.ndarray) -> np.ndarray:
    """Codes as float32 linear power, with 0 where nothing was analysed."""
    return _power_by_code().take(codes, mode="wrap")  # the mode skips a check of each index


def codes_of_power(power: np.ndarray, is_analysed: np.ndarray) -> np.ndarray:
    """Linear power as codes. `is_analysed` broadcasts against it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        exact = np.log(power) * np.float32(_CODES_PER_E) + np.float32(_ZERO_DB_CODE + 0.5)
    codes = np.fmax(exact, FLOOR_CODE, out=exact).astype(np.uint16)
    return codes if is_analysed.all() else np.where(is_analysed, codes, np.uint16(0))


# Several groups.


def count_rows(groups: Iterable[Rows]) -> int:
    return sum(map(len, groups))


def extent_of(groups: list[Rows]) -> tuple[float, float]:
    """The seconds from the first start to the last stop."""
    return min(group.start for group in groups), max(group.stop for group in groups)


def within(groups: Iterable[Rows], start: float, stop: float) -> list[Rows]:
    """The rows that touch that time."""
    found = []
    for group in groups:
        if start <= group.start and group.stop <= stop:
            found.append(group)
        elif group.start < stop and group.stop > start:
            first, end = group.touching(start, stop)
            if first < end:
                found.append(group.part(slice(first, end)))
    return found


def joined(groups: Iterable[Rows]) -> list[Rows]:
    """One group per header, with arrays of its own."""
    by_header: dict[RowHeader, list[Rows]] = {}
    for group in groups:
        by_header.setdefault(group.header, []).append(group)
    return [concatenated(alike) for alike in by_header.values()]


def concatenated(groups: list[Rows]) -> Rows:
    """The rows of all groups in the order of their starts, with arrays of their own and the first group's header."""
    first = groups[0]
    if len(groups) == 1 and first.peak.base is None and first.mean.base is None:
        return first
    whole = replace(
        first,
        starts=np.concatenate([group.starts for group in groups]),
        stops=np.concatenate([group.stops for group in groups]),
        weights=np.concatenate([group.weights for group in groups]),
        peak=np.concatenate([group.peak for group in groups]),
        mean=np.concatenate([group.mean for group in groups]),
    )
    is_in_order = (whole.starts[1:] >= whole.starts[:-1]).all()
    return whole if is_in_order else whole.part(whole.starts.argsort(kind="stable"))


# Merging time. The history, a thin link and the display's lines of pixels all do it with these two.


def merged_peaks(codes: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A row of the highest codes for each range of rows, so that no burst loses its level. No range may be empty."""
    peaks = codes[firsts]
    several = np.flatnonzero(ends - firsts > 1)
    for place, first, end in zip(several.tolist(), firsts[several].tolist(), ends[several].tolist(), strict=True):
        np.maximum.reduce(codes[first:end], out=peaks[place])
    return np.asarray(peaks)


def sliced(rows: Rows, starts: np.ndarray, stops: np.ndarray, detector: str = "") -> tuple[np.ndarray, Rows]:
    """Which of the slices of time from `starts` to `stops` the rows touch, and a merged row for each of those.

    A row counts in a mean by its share of the slice. Given a `detector`, that one's codes stand for both.
    """
    firsts, ends = rows.touching(starts, stops)
    touched = np.flatnonzero(firsts < ends)
    firsts = firsts[touched]
    ends = ends[touched]
    starts = starts[touched]
    stops = stops[touched]

    # The members are the rows of each slice in turn, so a row that touches several slices is there several times.
    counts = ends - firsts
    offsets = np.cumsum(counts) - counts  # of each slice's first member
    members = np.arange(counts.sum()) + np.repeat(firsts - offsets, counts)
    member_starts = rows.starts[members]
    member_stops = rows.stops[members]
    inside = np.minimum(member_stops, np.repeat(stops, counts)) - np.maximum(member_starts, np.repeat(starts, counts))
    member_weights = rows.weights[members] * np.maximum(inside, 0) / (member_stops - member_starts)
    weights = np.add.reduceat(member_weights, offsets) if len(touched) else member_weights

    if detector == "peak":
        peak = mean = merged_peaks(rows.peak, firsts, ends)
    else:
        shares = (member_weights / np.repeat(weights, counts)).astype(np.float32)
        mean = _merged_means(rows.mean, firsts, ends, shares, offsets)
        peak = mean if detector == "average" else merged_peaks(rows.peak, firsts, ends)
    starts = np.maximum(starts, rows.starts[firsts])
    stops = np.minimum(stops, np.maximum.accumulate(rows.stops)[ends - 1])
    return touched, Rows(rows.header, starts, stops, weights, peak, mean)


def _weighted_power(codes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The sum of the rows' linear power, each by its share."""
    at_once = max(1, CELLS_IN_CACHE // codes.shape[1])  # rows
    total: np.ndarray = np.einsum("r,rc->c", shares[:at_once], power_of(codes[:at_once]))
    for first in range(at_once, len(codes), at_once):
        rows = slice(first, first + at_once)
        total += np.einsum("r,rc->c", shares[rows], power_of(codes[rows]))
    return total


def _merged_means(
    codes: np.ndarray, firsts: np.ndarray, ends: np.ndarray, shares: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """A row of the mean power's codes for each range of rows. A range's `shares` begin at its offset."""
    means = codes[firsts]
    several = np.flatnonzero(ends - firsts > 1)
    if not len(several):
        return np.asarray(means)
    has_holes = codes[firsts[0] : ends[-1]].min() == 0
    power = np.empty((len(several), codes.shape[1]), np.float32)
    analysed = np.ones((len(several), codes.shape[1] if has_holes else 1), np.float32)  # the share of the time
    for index, place in enumerate(several.tolist()):
        own_codes = codes[firsts[place] : ends[place]]
        own_shares = shares[offsets[place] : offsets[place] + len(own_codes)]
        power[index] = _weighted_power(own_codes, own_shares)
        if has_holes:
            analysed[index] = np.einsum("r,rc->c", own_shares, own_codes > 0)
    is_analysed = analysed > 0
    np.divide(power, analysed, out=power, where=is_analysed)
    means[several] = codes_of_power(power, is_analysed)
    return np.asarray(means)
