"""A stretch of the past as an update, which the display shows and measures like any other."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.settings import (
    DENSITY_LEVELS,
    LIMITS,
    Settings,
    band_of,
    bin_count,
    bins_per_column,
    column_count,
    columns_of,
    plain,
    stream_rate,
    window_samples,
)
from ..core.update import TRACES, Density, Traces, Update
from ..core.waterfall import Rows, Waterfall, new_epoch
from ..core.windows import noise_bins
from .merging import coarsened
from .rows import Band, Block, extent_of, levels_of, within
from .spectrogram import SLICES, Canvas, Raster

_MIXED = "The correction changed within this stretch; each row has that of its own time"
_UNKNOWN = "It is not known whether these levels were corrected"


class Stretch(NamedTuple):
    update: Update  # its live trace is the mean, and its peak trace the max hold
    is_exact: bool  # whether it comes from samples; rows give no density, no min hold, and columns in place of bins
    covered: float  # seconds, from the start of its first row to the end of its last
    is_complete: bool = True  # if not, rows are still to come


def stretch_of(
    blocks: list[Block], start: float, stop: float, settings: Settings, utc_origin: float | None, exact: Update | None
) -> Stretch:
    """Its band is the one that was analysed for longest. Traces and density come from `exact` if that is given."""
    blocks = within(blocks, start, stop)
    span = min(max(LIMITS["waterfall_span"][0], stop - start), 1e12)
    band = _main_band(blocks) or Band.of(settings, window_samples(settings))
    found = band.keywords
    if band[:2] == columns_of(settings)[:2]:  # so that a band, a sweep or ready-made spectra stay what they are
        size = band.fft_size if band.fft_size != columns_of(settings)[2] and not settings.sweep else settings.fft_size
        found = {"band": band_of(settings), "resolution_bandwidth": None, "window": band.window, "fft_size": size}
    settings = plain(settings, waterfall_span=span, **found, **band.calibration)

    merged = coarsened(blocks, span / SLICES)
    groups = sorted((rows for block in merged for rows in _groups(block, settings, span)), key=lambda rows: rows.end)
    waterfall = Waterfall(tuple(groups), sum(len(rows.times) for rows in groups), start, new_epoch(), stop)
    if exact and exact.traces and exact.density:
        traces = exact.traces._replace(epoch=new_epoch())
        density = exact.density
    else:
        traces = _traces(_in_band(merged, band) or _in_band(blocks, band), start, stop, settings)
        density = no_density(settings)
    hop = max(1, round(band.hop * stream_rate(settings) / band.span))
    update = Update(settings, hop=hop, time=stop, utc_origin=utc_origin, traces=traces, density=density)
    first, last = extent_of(blocks) if blocks else (start, start)
    return Stretch(replace(update, waterfall=waterfall, remark=_remark(blocks)), exact is not None, last - first)


def _main_band(blocks: list[Block]) -> Band | None:
    """The bins that were analysed for longest, with the calibration that they had for longest."""
    by_bins: Counter[Band] = Counter()
    by_band: Counter[Band] = Counter()
    for block in blocks:
        seconds = block.weights.sum()
        by_bins[block.band.uncalibrated] += seconds
        by_band[block.band] += seconds
    return max(by_band, key=lambda band: (by_bins[band.uncalibrated], by_band[band]), default=None)


def _in_band(blocks: list[Block], band: Band) -> list[Block]:
    """The blocks that have those bins, however they were calibrated."""
    bins = band.uncalibrated
    return [block for block in blocks if block.band.uncalibrated == bins]


def _remark(blocks: list[Block]) -> str:
    corrections = {block.band.correction for block in blocks}
    if None in corrections:
        return _UNKNOWN
    return _MIXED if len(corrections) > 1 else ""


def _groups(block: Block, settings: Settings, span: float) -> Iterator[Rows]:
    """Parted wherever a gap is long enough to see."""
    band, codes = block.band, block.mean if settings.waterfall_detector == "average" else block.peak
    gaps = np.flatnonzero(block.starts[1:] - block.stops[:-1] > span / SLICES / 2) + 1
    about, levels = (band.center, band.span, band.fft_size, noise_bins(band.window, band.fft_size)), levels_of(codes)
    for first, end in itertools.pairwise([0, *gaps.tolist(), len(codes)]):
        starts, stops = block.starts[first:end], block.stops[first:end]
        yield Rows(
            levels[first:end], starts, float((stops - starts).max()), float(stops[-1]), *about, band.level_offset
        )


def _traces(blocks: list[Block], start: float, stop: float, settings: Settings) -> Traces:
    """The mean and the peak of blocks that all have the same bins."""
    count = bin_count(settings)
    levels = np.full((len(TRACES), count), np.nan, np.float32)
    if not blocks:
        return Traces(levels, 0, 0, 0, 0, new_epoch())
    band = blocks[0].band
    for detector, names in (("average", ("average", "live")), ("peak", ("peak", "max_hold"))):
        canvas = Canvas(Raster.of(band, start, stop, 1, None, None, detector))
        for block in blocks:
            canvas.add(block)
        (columns,) = canvas.spectrogram(settings.level_offset).levels
        levels[[TRACES.index(name) for name in names]] = np.repeat(columns, bins_per_column(count))[:count]
    seconds = sum(block.seconds_within(start, stop) for block in blocks)
    return Traces(levels, max(1, round(seconds * band.span / band.hop)), 0, 0, 0, new_epoch())


def no_density(settings: Settings) -> Density:
    return Density(*_no_counts(bin_count(settings)), settings)


@functools.cache
def _no_counts(fft_size: int) -> tuple[np.ndarray, np.ndarray, tuple[int, int]]:
    columns = column_count(fft_size)
    return np.zeros((DENSITY_LEVELS + 1, columns), np.float32), np.zeros((DENSITY_LEVELS, columns), np.uint8), (-14, 18)
