"""Colours the density on a logarithmic scale that reaches from a single spectrum to all of them."""

import functools
import math

import numpy as np

from ...core.drawing import FADE_OCTAVES, MIN_DEPTH
from ...core.update import Density
from .. import theme
from ..ticks import signed
from ..viewport import Viewport

_HALF_UP = 0.501  # rounds a shade as kernels/draw.cl does


def depth_of(density: Density) -> int:
    """Octaves from one fresh spectrum's share up to 1."""
    return max(MIN_DEPTH, math.ceil(math.log2(max(1, density.weight))))


def _shade(octaves: np.ndarray | float, depth: int) -> np.ndarray:
    """The place among the colours, from 0 to 1, of the share 2 ** `octaves`."""
    return np.asarray(np.interp(octaves, (-depth - FADE_OCTAVES, -depth, 0), (0, theme.SINGLE_SPECTRUM, 1)))


@functools.lru_cache(maxsize=256)
def _colour_table(name: str, look: theme.Theme, depth: int, low: float, high: float) -> list[int]:
    """For codes that run from the share 2 ** `low` to 2 ** `high`."""
    shades = _shade(np.linspace(low, high, 256, endpoint=False), depth)
    shades[0] = 0
    return theme.density_colours(name, look)[(255 * shades + _HALF_UP).astype(int)].tolist()


def colour_table(density: Density, viewport: Viewport) -> list[int]:
    """The colour of each of the density's codes."""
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
