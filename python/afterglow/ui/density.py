"""Colours the density on a logarithmic scale that reaches from a single spectrum to all of them."""

import functools
import math

import numpy as np
from PyQt5.QtCore import QRectF
from PyQt5.QtGui import QImage, QPainter
from pyqtgraph.functions import ndarray_to_qimage

from ..frame import Frame
from ..settings import DENSITY_LEVELS, DIVISIONS
from . import theme
from .pixels import fit
from .ticks import signed
from .view import View

_FADE_OCTAVES = 4  # under a single spectrum's share, until it is black
_LEAST_DEPTH = 10


def depth_of(frame: Frame) -> int:
    """Octaves from one fresh spectrum's share up to 1."""
    return max(_LEAST_DEPTH, math.ceil(math.log2(max(1, frame._weight))))


def _shade(octaves: np.ndarray | float, depth: int) -> np.ndarray:
    """The place among the colours, from 0 to 1, of the share 2 ** `octaves`."""
    return np.asarray(np.interp(octaves, (-depth - _FADE_OCTAVES, -depth, 0), (0, theme.SINGLE_SPECTRUM, 1)))


@functools.cache
def _colour_table(name: str, depth: int, per_octave: int) -> list[int]:
    octaves = np.arange(256) / per_octave - depth - _FADE_OCTAVES
    return theme.density_colours(name)[np.rint(255 * _shade(octaves, depth)).astype(int)].tolist()


def _codes(frame: Frame, colours: str) -> tuple[np.ndarray, list[int]]:
    """A byte per cell, top row first, and the colour of each byte.

    A float's top bits are nearly its logarithm. Eight of them are taken, counted up from black.
    """
    depth = depth_of(frame)
    shift = 20 if depth + _FADE_OCTAVES < 31 else 21
    least = np.float32((frame._weight or 1) * 2.0 ** -(depth + _FADE_OCTAVES)).view(np.uint32)
    bits = np.maximum(frame._cells[:-1].view(np.uint32), least)
    bits >>= shift
    codes = bits[::-1].astype(np.uint8)
    codes -= np.uint8((int(least) >> shift) % 256)
    return codes, _colour_table(colours, depth, 2 ** (23 - shift))


def scale_labels(depth: int, most: int) -> list[tuple[float, str]]:
    """For the colour scale: a share of its height from the top, and the density there."""
    decades = int(depth * math.log10(2))
    names = ("100%", "10%", "1%", "0.1%")
    return [
        (1 - float(_shade(-n * math.log2(10), depth)), names[n] if n < len(names) else signed(f"1e-{n}"))
        for n in range(0, decades + 1, math.ceil((decades + 1) / max(1, 0.7 * most)))
    ]


def paint_density(painter: QPainter, frame: Frame, view: View, width: int, height: int) -> None:
    """Fills the whole plot."""
    settings = frame.settings
    scale = DIVISIONS * settings.db_per_div
    half_row = scale / (DENSITY_LEVELS - 1) / 2
    top = float(view.down(settings.reference_level + half_row)) * height
    bottom = float(view.down(settings.reference_level - scale - half_row)) * height
    band = view.band(settings.center_frequency, settings.sample_rate, settings.fft_size, width)
    rows, columns = fit(DENSITY_LEVELS, top, bottom, height), fit(frame._cells.shape[1], *band, width)
    if top > 0 or bottom < height or not columns:
        painter.fillRect(0, 0, width, height, theme.PLOT)
    if not (rows and columns):
        return

    codes, colours = _codes(frame, view.colours)
    codes = np.ascontiguousarray(columns.apply(rows.apply(codes, 0), 1))

    image = ndarray_to_qimage(codes, QImage.Format.Format_Indexed8)
    image.setColorTable(colours)
    target = QRectF(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
    painter.drawImage(target, image.convertToFormat(QImage.Format.Format_RGB32))
