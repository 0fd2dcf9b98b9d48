"""Makes kept rows fewer and smaller. However far they merge, the peak of every burst keeps its level."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from ..core.pixels import map_to_pixels
from .rows import CODES_PER_DB, MAX_CODE, ROUNDING, Band, Block, joined, sliced

MAX_OVERHANG = 0.2  # of a cell's width, by which a merged row may outlast it

_BANDS_PER_SPAN = 4  # more centres than this within one span are taken for a drift
_MAX_CALIBRATIONS = 8  # level offsets, and corrections, that rows which merge together keep apart
_OFFSET_RANGE = 50.0  # dB; the codes have room for so much over any real signal
_MIN_COLUMNS = 64
_MAX_COLUMN_WIDTH = 2.0**50  # Hz; one tile of such columns holds every frequency


def cell_of(time: np.ndarray | float, width: float) -> np.ndarray:
    """The number of the cell that a time lies in. Cells are `width` seconds long, and counted from time 0."""
    return np.floor(np.asarray(time) / width + ROUNDING)


def coarsened(blocks: Iterable[Block], width: float) -> list[Block]:
    """Merges the rows of each band that start in the same cell of `width` seconds."""
    alike = _on_few_centers(_with_few_corrections(_with_few_offsets(list(blocks))))
    return [_merged_by_cell(block, width) for block in joined(alike)]


def narrowed(blocks: Iterable[Block], column_width: float) -> Iterator[Block]:
    """Merges neighbouring columns by peak, until each is at least `column_width` Hz wide.

    A band that would be left with few columns goes onto fixed tiles of the frequency axis, which bands share.
    """
    for block in blocks:
        band = block.band
        if band.column_width >= column_width:
            yield block
            continue
        columns = 2 ** math.floor(math.log2(band.span / column_width))
        if columns >= _MIN_COLUMNS:
            yield from _moved(block, _band_from(band, band.low, band.span, columns))
            continue
        span = _MIN_COLUMNS * column_width
        for tile in range(math.floor(band.low / span), math.ceil((band.low + band.span) / span)):
            yield from _moved(block, _band_from(band._replace(hop=_MIN_COLUMNS), tile * span, span, _MIN_COLUMNS))


def next_column_width(blocks: Iterable[Block], column_width: float) -> float | None:
    """The next power of two, in Hz, at which `narrowed` changes any of these blocks. None if there is none."""
    narrowest = min((block.band.column_width for block in blocks), default=math.inf)
    if max(narrowest, column_width) >= _MAX_COLUMN_WIDTH:
        return None
    return float(2.0 ** (math.floor(math.log2(max(narrowest, column_width))) + 1))


def _merged_by_cell(block: Block, width: float) -> Block:
    if len(block.starts) == 1:
        return block
    cells = cell_of(block.starts, width)
    stops = np.maximum.accumulate(block.stops)
    overhangs = stops > (cells + 1 + MAX_OVERHANG) * width
    is_first = (np.diff(cells, prepend=-np.inf) > 0) | overhangs
    is_first[1:] &= block.starts[1:] >= stops[:-1] - ROUNDING * width  # rows that overlap cannot be told apart
    if is_first.all():
        return block
    firsts = np.flatnonzero(is_first)
    lasts = np.append(firsts[1:], len(stops)) - 1
    return sliced(block, block.starts[firsts], stops[lasts])[1]


def _band_from(band: Band, low: float, span: float, columns: int) -> Band:
    """`band` with other columns, the first of which begins at `low` Hz."""
    return band._replace(center=low + span / 2 + span / columns / 2, span=span, fft_size=columns)


def _moved(block: Block, band: Band) -> Iterator[Block]:
    """The part of a block that lies in `band`, if there is one, on that band's columns."""
    left = round((block.band.low - band.low) / band.column_width, 6)
    right = left + max(1e-6, round(block.band.span / band.column_width, 6))
    columns = map_to_pixels(block.peak.shape[1], left, right, band.fft_size, per_pixel=True)
    if columns:
        padding = (0, 0), (int(columns.start), band.fft_size - int(columns.stop))
        peak = np.pad(columns.apply(block.peak, 1), padding)
        mean = np.pad(columns.apply(block.mean, 1), padding)
        yield block._replace(band=band, peak=peak, mean=mean)


def _with_few_offsets(blocks: list[Block]) -> list[Block]:
    """An offset that follows a radio's gain has values without number, so the codes take in their differences."""
    offsets = {block.band.level_offset for block in blocks}
    if len(offsets) <= _MAX_CALIBRATIONS:
        return blocks
    lowest = {offset // _OFFSET_RANGE: offset for offset in sorted(offsets, reverse=True)}
    return [_relative_to(block, lowest[block.band.level_offset // _OFFSET_RANGE]) for block in blocks]


def _relative_to(block: Block, level_offset: float) -> Block:
    """The same levels, as codes for an offset that is not above the block's own."""
    rise = round((block.band.level_offset - level_offset) * CODES_PER_DB)

    def raised(codes: np.ndarray) -> np.ndarray:
        return np.where(codes > 0, np.minimum(codes, MAX_CODE - rise) + np.uint16(rise), np.uint16(0))

    band = block.band._replace(level_offset=level_offset)
    return block._replace(band=band, peak=raised(block.peak), mean=raised(block.mean))


def _with_few_corrections(blocks: list[Block]) -> list[Block]:
    """The levels hold their corrections already, so only the knowledge of which they had goes."""
    if len({block.band.correction for block in blocks}) <= _MAX_CALIBRATIONS:
        return blocks
    return [block._replace(band=block.band._replace(correction=None)) for block in blocks]


def _on_few_centers(blocks: list[Block]) -> list[Block]:
    """A centre that keeps drifting gives bands without number, so those go onto fixed tiles of the frequency axis."""
    bands = {block.band for block in blocks}
    tiles = {(band.center // band.span, *band[1:]) for band in bands}
    if len(bands) <= _BANDS_PER_SPAN * len(tiles):
        return blocks
    return list(itertools.chain.from_iterable(map(_on_tiles, blocks)))


def _on_tiles(block: Block) -> Iterator[Block]:
    """Tiles are centred on the multiples of the span. A level moves by half a column at most, and only once."""
    band = block.band
    columns = block.peak.shape[1]
    tile, shift = divmod(round(band.center / band.span * columns), columns)
    peak = np.pad(block.peak, ((0, 0), (shift, columns - shift)))
    mean = np.pad(block.mean, ((0, 0), (shift, columns - shift)))
    for index in range(2 if shift else 1):
        half = slice(index * columns, (index + 1) * columns)
        center = (tile + index) * band.span
        yield block._replace(band=band._replace(center=center), peak=peak[:, half], mean=mean[:, half])
