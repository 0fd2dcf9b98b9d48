"""Colours the density on a logarithmic scale that reaches from a single spectrum to all of them."""

import functools
import math

import numpy as np

from ...core.geometry import DENSITY_LEVELS, DIVISIONS, columns_of
from ...core.pixels import map_to_pixels
from ...core.update import Density
from .. import theme
from ..qt import QImage, QPainter, QRectF, pg
from ..ticks import signed
from ..viewport import Viewport

_FADE_OCTAVES = 4  # under a single spectrum's share, until it is black
_MIN_DEPTH = 10


def depth_of(density: Density) -> int:
    """Octaves from one fresh spectrum's share up to 1."""
    return max(_MIN_DEPTH, math.ceil(math.log2(max(1, density.weight))))


def _shade(octaves: np.ndarray | float, depth: int) -> np.ndarray:
    """The place among the colours, from 0 to 1, of the share 2 ** `octaves`."""
    return np.asarray(np.interp(octaves, (-depth - _FADE_OCTAVES, -depth, 0), (0, theme.SINGLE_SPECTRUM, 1)))


@functools.lru_cache(maxsize=256)
def _colour_table(name: str, look: theme.Theme, depth: int, low: float, high: float) -> list[int]:
    """For codes that run from the share 2 ** `low` to 2 ** `high`."""
    shades = _shade(np.linspace(low, high, 256, endpoint=False), depth)
    shades[0] = 0
    return theme.density_colours(name, look)[np.rint(255 * shades).astype(int)].tolist()


def _colours(density: Density, viewport: Viewport) -> list[int]:
    (low, high), (fraction, exponent) = density.code_range, math.frexp(density.weight or 1)
    step = (high - low) / 256
    whole = exponent - 1 + (2 * fraction - 1) // step * step  # the octave of the code that a share of 1 has
    return _colour_table(viewport.colours, viewport.theme, depth_of(density), low - whole, high - whole)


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
    band = viewport.band(*columns_of(settings), width)
    rows = map_to_pixels(DENSITY_LEVELS, top, bottom, height)
    columns = map_to_pixels(density.cells.shape[1], *band, width)
    if top > 0 or bottom < height or not columns:
        painter.fillRect(0, 0, width, height, viewport.theme.plot)
    if not (rows and columns):
        return

    codes = np.ascontiguousarray(columns.apply(rows.apply(density.codes, 0), 1))
    image = pg.functions.ndarray_to_qimage(codes, QImage.Format.Format_Indexed8)
    image.setColorTable(_colours(density, viewport))
    target = QRectF(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
    painter.drawImage(target, image.convertToFormat(QImage.Format.Format_RGB32))
