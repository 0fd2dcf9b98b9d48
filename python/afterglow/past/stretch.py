"""A stretch of the past as an update, which the display shows and measures like any other."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.geometry import (
    DENSITY_LEVELS,
    bin_count,
    bins_per_column,
    column_count,
    columns_of,
    stream_rate,
    window_samples,
)
from ..core.rows import RowHeader, Rows, count_rows, extent_of, within
from ..core.settings import FFT_SIZES, LIMITS, Settings, band_of, plain
from ..core.update import TRACES, Density, Traces, Update
from ..core.waterfall import Waterfall, new_epoch
from .merging import coarsened
from .spectrogram import SLICES, Canvas, Raster

_MIXED = "The correction changed within this stretch; each row has that of its own time"
_UNKNOWN = "It is not known whether these levels were corrected"
_ANY_CODE_RANGE = -14, 18  # of a density with nothing in it


class Stretch(NamedTuple):
    """An answer to a display that looks back."""

    update: Update  # its live trace is the mean, and its peak trace the max hold
    is_exact: bool  # whether it comes from samples; rows give no density, no min hold, and columns in place of bins
    covered: float  # seconds, from the start of its first row to the end of its last
    is_complete: bool = True  # if not, rows are still to come


def stretch_of(
    groups: list[Rows], start: float, stop: float, settings: Settings, utc_origin: float | None, exact: Update | None
) -> Stretch:
    """A stretch in the band that was analysed for longest. Traces and density come from `exact` if that is given."""
    groups = within(groups, start, stop)
    span = LIMITS["waterfall_span"].nearest(stop - start)
    header = _main_header(groups) or RowHeader.of(settings, window_samples(settings))
    settings = plain(settings, waterfall_span=span, **_keywords_for(header, settings), **header.calibration)

    merged = coarsened(groups, span / SLICES)
    shown = [part for group in merged for part in _unbroken(group, settings.waterfall_detector, span / SLICES)]
    shown.sort(key=lambda group: group.stop)
    waterfall = Waterfall(tuple(shown), count_rows(shown), start, new_epoch(), stop)
    if exact and exact.traces and exact.density:
        traces = exact.traces._replace(epoch=new_epoch())
        density = exact.density
    else:
        traces = _traces(_with_bins_of(merged, header) or _with_bins_of(groups, header), start, stop, settings)
        density = no_density(settings)
    update = Update(
        settings,
        hop=max(1, round(header.hop * stream_rate(settings) / header.span)),
        time=stop,
        utc_origin=utc_origin,
        traces=traces,
        density=density,
        waterfall=waterfall,
        remark=_remark(groups),
    )
    first, last = extent_of(groups) if groups else (start, start)
    return Stretch(update, exact is not None, last - first)


def _keywords_for(header: RowHeader, settings: Settings) -> dict[str, Any]:
    """What gives the settings the header's bins. If they have its band already, the kind of analysis stays."""
    center, span, _ = columns_of(settings)
    if header.band != (center, span):
        return header.keywords
    size_sets_bins = bin_count(settings) == settings.fft_size and header.fft_size in FFT_SIZES
    size = header.fft_size if size_sets_bins else settings.fft_size
    return {"band": band_of(settings), "resolution_bandwidth": None, "window": header.window, "fft_size": size}


def _main_header(groups: list[Rows]) -> RowHeader | None:
    """The bins that were analysed for longest, with the calibration that they had for longest."""
    by_bins: Counter[RowHeader] = Counter()
    by_header: Counter[RowHeader] = Counter()
    for group in groups:
        seconds = group.weights.sum()
        by_bins[group.header.uncalibrated] += seconds
        by_header[group.header] += seconds
    return max(by_header, key=lambda header: (by_bins[header.uncalibrated], by_header[header]), default=None)


def _with_bins_of(groups: list[Rows], header: RowHeader) -> list[Rows]:
    """The groups that have those bins, however they were calibrated."""
    bins = header.uncalibrated
    return [group for group in groups if group.header.uncalibrated == bins]


def _remark(groups: list[Rows]) -> str:
    corrections = {group.header.correction for group in groups}
    if None in corrections:
        return _UNKNOWN
    return _MIXED if len(corrections) > 1 else ""


def _unbroken(group: Rows, detector: str, slice_seconds: float) -> Iterator[Rows]:
    """A group for a waterfall: parted at each gap that is long enough to see, and with the shorter gaps closed."""
    gaps = np.flatnonzero(group.starts[1:] - group.stops[:-1] > slice_seconds / 2) + 1
    for first, end in itertools.pairwise([0, *gaps.tolist(), len(group)]):
        part = group.part(slice(first, end))
        yield replace(part, stops=np.append(part.starts[1:], part.stop), detector=detector)


def _traces(groups: list[Rows], start: float, stop: float, settings: Settings) -> Traces:
    """The mean and the peak of groups that all have the same bins."""
    count = bin_count(settings)
    levels = np.full((len(TRACES), count), np.nan, np.float32)
    if not groups:
        return Traces(levels, 0, 0, 0, 0, new_epoch())
    header = groups[0].header
    for detector, names in (("average", ("average", "live")), ("peak", ("peak", "max_hold"))):
        canvas = Canvas(Raster.of(header, start, stop, 1, None, None, detector))
        for group in groups:
            canvas.add(group)
        (columns,) = canvas.spectrogram(settings.level_offset).levels
        levels[[TRACES.index(name) for name in names]] = np.repeat(columns, bins_per_column(count))[:count]
    seconds = sum(group.seconds_within(start, stop) for group in groups)
    return Traces(levels, max(1, round(seconds * header.span / header.hop)), 0, 0, 0, new_epoch())


def no_density(settings: Settings) -> Density:
    cells, codes = _empty_cells(column_count(bin_count(settings)))
    return Density(cells, codes, _ANY_CODE_RANGE, settings)


@functools.cache
def _empty_cells(columns: int) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros((DENSITY_LEVELS + 1, columns), np.float32), np.zeros((DENSITY_LEVELS, columns), np.uint8)
