"""Merges kept rows in time and in frequency. However far they merge, the peak of every burst keeps its level.

A *cell* is an interval of time, and a *tile* is a band of frequencies. Both lie on fixed grids, so that rows which
began at different times or tunings come to share them. Only rows with equal headers can merge.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..core.pixels import map_to_pixels
from ..core.rows import CODES_PER_DB, MAX_CODE, ROUNDING, RowHeader, Rows, joined, sliced

MAX_OVERHANG = 0.2  # of a cell's width, by which a merged row may outlast it

_BANDS_PER_SPAN = 4  # more centres than this within one span are taken for a drift
_MAX_CALIBRATIONS = 8  # up to so many level offsets, and so many corrections, are kept apart when rows merge
_OFFSET_RANGE = 50.0  # dB; offsets within this range can share one, since the codes have that much headroom
_MIN_COLUMNS = 64
_MAX_COLUMN_WIDTH = 2.0**50  # Hz; one tile of such columns holds every frequency


def cell_of(time: np.ndarray | float, width: float) -> np.ndarray:
    """The number of the cell that a time lies in. Cells are `width` seconds long, and counted from time 0."""
    return np.floor(np.asarray(time) / width + ROUNDING)


def coarsened(groups: Iterable[Rows], width: float) -> list[Rows]:
    """Merges the rows of each header that start in the same cell of `width` seconds."""
    alike = _on_few_centers(_with_few_corrections(_with_few_offsets(list(groups))))
    return [_merged_by_cell(group, width) for group in joined(alike)]


def narrowed(groups: Iterable[Rows], column_width: float) -> Iterator[Rows]:
    """Merges neighbouring columns by peak, so that there are fewer, each at least `column_width` Hz wide.

    A band that would be left with few columns goes onto fixed tiles of the frequency axis, which bands share.
    """
    for group in groups:
        header = group.header
        if header.column_width >= column_width:
            yield group
            continue
        columns = 2 ** math.floor(math.log2(header.span / column_width))
        if columns >= _MIN_COLUMNS:
            yield from _moved(group, _header_from(header, header.low, header.span, columns))
            continue
        span = _MIN_COLUMNS * column_width
        for tile in range(math.floor(header.low / span), math.ceil((header.low + header.span) / span)):
            yield from _moved(group, _header_from(header._replace(hop=_MIN_COLUMNS), tile * span, span, _MIN_COLUMNS))


def are_coarser(groups: Iterable[Rows], seconds: float) -> bool:
    """Whether some row lasts longer than `seconds` and holds several spectra, so that its samples would show more."""
    for group in groups:
        spectrum_seconds = group.header.hop / group.header.span
        if (group.stops - group.starts).max() > max(seconds * (1 + ROUNDING), 1.5 * spectrum_seconds):
            return True
    return False


def split_at(groups: Iterable[Rows], time: float) -> tuple[list[Rows], list[Rows]]:
    """The rows that reach across that time, and the others."""
    across = []
    others = []
    for group in groups:
        first, end = group.touching(time, time)
        if first < end:
            across.append(group.part(slice(first, end)))
            others += [part for part in (group.part(slice(first)), group.part(slice(end, None))) if len(part)]
        else:
            others.append(group)
    return across, others


def next_column_width(groups: Iterable[Rows], column_width: float) -> float | None:
    """The next power of two, in Hz, at which `narrowed` changes any of these groups. None if there is none."""
    narrowest = min((group.header.column_width for group in groups), default=math.inf)
    if max(narrowest, column_width) >= _MAX_COLUMN_WIDTH:
        return None
    return float(2.0 ** (math.floor(math.log2(max(narrowest, column_width))) + 1))


def _merged_by_cell(group: Rows, width: float) -> Rows:
    """Merges a group's rows that start in one cell. A row that reaches too far past its cell's end is kept apart."""
    if len(group) == 1:
        return group
    cells = cell_of(group.starts, width)
    stops = np.maximum.accumulate(group.stops)
    overhangs = stops > (cells + 1 + MAX_OVERHANG) * width
    is_first = (np.diff(cells, prepend=-np.inf) > 0) | overhangs
    is_first[1:] &= group.starts[1:] >= stops[:-1] - ROUNDING * width  # rows that overlap cannot be told apart
    if is_first.all():
        return group
    firsts = np.flatnonzero(is_first)
    lasts = np.append(firsts[1:], len(stops)) - 1
    _, merged_rows = sliced(group, group.starts[firsts], stops[lasts])
    return merged_rows


def _header_from(header: RowHeader, low: float, span: float, columns: int) -> RowHeader:
    """A header with other columns, the first of which begins at `low` Hz."""
    return header._replace(center=low + span / 2 + span / columns / 2, span=span, fft_size=columns)


def _moved(group: Rows, header: RowHeader) -> Iterator[Rows]:
    """The part of a group that lies in the header's band, if there is one, on that band's columns."""
    # The group's edges, in the header's columns. The rounding keeps a float's error from spilling into another column.
    left = round((group.header.low - header.low) / header.column_width, 6)
    right = left + max(1e-6, round(group.header.span / header.column_width, 6))
    columns = map_to_pixels(group.peak.shape[1], left, right, header.fft_size, per_pixel=True)
    if columns:
        padding = (0, 0), (int(columns.start), header.fft_size - int(columns.stop))
        peak = np.pad(columns.apply(group.peak, 1), padding)
        mean = np.pad(columns.apply(group.mean, 1), padding)
        yield replace(group, header=header, peak=peak, mean=mean)


def _with_few_offsets(groups: list[Rows]) -> list[Rows]:
    """Brings the groups onto a few level offsets, if they have many, as when the offset follows a radio's gain.

    Each group takes the lowest offset in its _OFFSET_RANGE, and the difference is added to its codes.
    """
    offsets = {group.header.level_offset for group in groups}
    if len(offsets) <= _MAX_CALIBRATIONS:
        return groups
    lowest = {offset // _OFFSET_RANGE: offset for offset in sorted(offsets, reverse=True)}
    return [_relative_to(group, lowest[group.header.level_offset // _OFFSET_RANGE]) for group in groups]


def _relative_to(group: Rows, level_offset: float) -> Rows:
    """The group's levels, as codes for an offset that is not above the group's own."""
    rise = round((group.header.level_offset - level_offset) * CODES_PER_DB)

    def raised(codes: np.ndarray) -> np.ndarray:
        return np.where(codes > 0, np.minimum(codes, MAX_CODE - rise) + np.uint16(rise), np.uint16(0))

    header = group.header._replace(level_offset=level_offset)
    return replace(group, header=header, peak=raised(group.peak), mean=raised(group.mean))


def _with_few_corrections(groups: list[Rows]) -> list[Rows]:
    """Marks the groups' corrections as unknown, if they have many. The levels include them, and do not change."""
    if len({group.header.correction for group in groups}) <= _MAX_CALIBRATIONS:
        return groups
    return [group.with_header(correction=None) for group in groups]


def _on_few_centers(groups: list[Rows]) -> list[Rows]:
    """Moves the groups onto fixed tiles, if they have many centres close together, as a drifting tuning gives."""
    headers = {group.header for group in groups}
    tiles = {header._replace(center=header.center // header.span) for header in headers}
    if len(headers) <= _BANDS_PER_SPAN * len(tiles):
        return groups
    return list(itertools.chain.from_iterable(map(_on_tiles, groups)))


def _on_tiles(group: Rows) -> Iterator[Rows]:
    """The group on tiles, which are centred on multiples of the span. A level moves once, by half a column at most."""
    header = group.header
    columns = group.peak.shape[1]
    tile, shift = divmod(round(header.center / header.span * columns), columns)
    peak = np.pad(group.peak, ((0, 0), (shift, columns - shift)))
    mean = np.pad(group.mean, ((0, 0), (shift, columns - shift)))
    for index in range(2 if shift else 1):
        half = slice(index * columns, (index + 1) * columns)
        center = (tile + index) * header.span
        yield replace(group, header=header._replace(center=center), peak=peak[:, half], mean=mean[:, half])
