"""Colours the density on a logarithmic scale that reaches from a single spectrum to all of them."""

import functools
import math

import numpy as np
from PyQt5.QtCore import QRectF
from PyQt5.QtGui import QImage, QPainter
from pyqtgraph.functions import ndarray_to_qimage

from ..frame import Frame
from ..settings import DENSITY_LEVELS
from . import theme
from .pixels import fit
from .ticks import signed
from .view import View

# A float's bits are nearly its logarithm: shifted by 20, they count eighths of an octave.
_SHIFT = 20
_CODES_PER_OCTAVE = 8
_FADE_OCTAVES = 4  # under a single spectrum's share, until it is black
_LEAST_DEPTH = 10


def depth_of(frame: Frame) -> int:
    """Octaves from one fresh spectrum's share up to 1."""
    settings = frame.settings
    remembered = min(frame.spectra, settings.persistence * settings.sample_rate / frame.hop)
    return max(_LEAST_DEPTH, math.ceil(math.log2(max(1, remembered))))


def _shade(octaves: np.ndarray | float, depth: int) -> np.ndarray:
    """The place among the colours, from 0 to 1, of the share 2 ** `octaves`."""
    return np.asarray(np.interp(octaves, (-depth - _FADE_OCTAVES, -depth, 0), (0, theme.SINGLE_SPECTRUM, 1)))


@functools.cache
def _colour_table(depth: int) -> list[int]:
    octaves = np.arange(256) / _CODES_PER_OCTAVE - depth - _FADE_OCTAVES
    return theme.DENSITY[np.rint(255 * _shade(octaves, depth)).astype(int)].tolist()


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
    settings, levels = frame.settings, frame.levels
    half_row = (levels[1] - levels[0]) / 2
    top, bottom = (float(view.down(level)) * height for level in (levels[-1] + half_row, levels[0] - half_row))
    band = view.band(settings.center_frequency, settings.sample_rate, settings.fft_size, width)
    rows, columns = fit(DENSITY_LEVELS, top, bottom, height), fit(frame.density.shape[1], *band, width)
    if top > 0 or bottom < height or not columns:
        painter.fillRect(0, 0, width, height, theme.PLOT)
    if not (rows and columns):
        return

    depth = depth_of(frame)
    black = (127 - depth - _FADE_OCTAVES) * _CODES_PER_OCTAVE
    codes = np.empty(frame.density.shape, np.int16)
    np.right_shift(frame.density[::-1].view(np.int32), _SHIFT, out=codes, casting="unsafe")
    codes -= black
    codes = codes.clip(0, 255, out=codes).astype(np.uint8)
    codes = np.ascontiguousarray(columns.apply(rows.apply(codes, 0), 1))

    image = ndarray_to_qimage(codes, QImage.Format.Format_Indexed8)
    image.setColorTable(_colour_table(depth))
    target = QRectF(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
    painter.drawImage(target, image.convertToFormat(QImage.Format.Format_RGB32))
