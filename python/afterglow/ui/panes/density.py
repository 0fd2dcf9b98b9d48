"""Colours the density on a logarithmic scale that reaches from a single spectrum to all of them."""

import functools
import math

import numpy as np

from ...core.settings import DENSITY_LEVELS, DIVISIONS
from ...core.update import Density
from .. import theme
from ..qt import QImage, QPainter, QRectF, pg
from ..ticks import signed
from ..viewport import Viewport
from .pixels import map_to_pixels

_FADE_OCTAVES = 4  # under a single spectrum's share, until it is black
_MIN_DEPTH = 10


def depth_of(density: Density) -> int:
    """Octaves from one fresh spectrum's share up to 1."""
    return max(_MIN_DEPTH, math.ceil(math.log2(max(1, density.weight))))


def _shade(octaves: np.ndarray | float, depth: int) -> np.ndarray:
    """The place among the colours, from 0 to 1, of the share 2 ** `octaves`."""
    return np.asarray(np.interp(octaves, (-depth - _FADE_OCTAVES, -depth, 0), (0, theme.SINGLE_SPECTRUM, 1)))


@functools.cache
def _colour_table(name: str, depth: int, per_octave: int) -> list[int]:
    octaves = np.arange(256) / per_octave - depth - _FADE_OCTAVES
    return theme.density_colours(name)[np.rint(255 * _shade(octaves, depth)).astype(int)].tolist()


def _codes(density: Density, colours: str) -> tuple[np.ndarray, list[int]]:
    """A byte per cell, top row first, and the colour of each byte.

    A float's top bits are nearly its logarithm. Eight of them are taken, counted up from black.
    """
    depth = depth_of(density)
    shift = 20 if depth + _FADE_OCTAVES < 31 else 21
    black = np.float32((density.weight or 1) * 2.0 ** -(depth + _FADE_OCTAVES)).view(np.uint32)
    bits = np.maximum(density.cells[:-1].view(np.uint32), black)
    bits >>= shift
    codes = bits[::-1].astype(np.uint8)
    codes -= np.uint8((int(black) >> shift) % 256)
    return codes, _colour_table(colours, depth, 2 ** (23 - shift))


def scale_labels(depth: int, max_count: int) -> list[tuple[float, str]]:
    """For the colour scale: a share of its height from the top, and the density there."""
    decades = int(depth * math.log10(2))
    names = ("100%", "10%", "1%", "0.1%")
    return [
        (1 - float(_shade(-n * math.log2(10), depth)), names[n] if n < len(names) else signed(f"1e-{n}"))
        for n in range(0, decades + 1, math.ceil((decades + 1) / max(1, 0.7 * max_count)))
    ]


def paint_density(painter: QPainter, density: Density, viewport: Viewport, width: int, height: int) -> None:
    """Fills the whole plot."""
    settings = density.settings
    scale = DIVISIONS * settings.db_per_div
    half_row = scale / (DENSITY_LEVELS - 1) / 2
    top = float(viewport.down(settings.reference_level + half_row)) * height
    bottom = float(viewport.down(settings.reference_level - scale - half_row)) * height
    band = viewport.band(settings.center_frequency, settings.sample_rate, settings.fft_size, width)
    rows = map_to_pixels(DENSITY_LEVELS, top, bottom, height)
    columns = map_to_pixels(density.cells.shape[1], *band, width)
    if top > 0 or bottom < height or not columns:
        painter.fillRect(0, 0, width, height, theme.PLOT)
    if not (rows and columns):
        return

    codes, colours = _codes(density, viewport.colours)
    codes = np.ascontiguousarray(columns.apply(rows.apply(codes, 0), 1))

    image = pg.functions.ndarray_to_qimage(codes, QImage.Format.Format_Indexed8)
    image.setColorTable(colours)
    target = QRectF(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
    painter.drawImage(target, image.convertToFormat(QImage.Format.Format_RGB32))
