"""What the emission detector asks of the spectra that a device keeps for it.

A line is a power per bin: one spectrum, or the mean of several.
"""

from typing import NamedTuple, Protocol

import numpy as np

BLOCKS = 16  # per interval
MIN_LINES = 64
TILE = 16  # bins
WIDTHS = 1, 4, 16, 64, 256  # bins, of the cells that are tested


class BoxLimits(NamedTuple):
    """One or more boxes of an interval's spectra, none of which is empty."""

    start: np.ndarray  # lines
    stop: np.ndarray
    low: np.ndarray  # bins
    high: np.ndarray


class Interval(Protocol):
    """Consecutive spectra, in linear power. An invalid one is all zero, and so are those past `filled`."""

    length: int  # spectra that it has room for
    filled: int  # spectra that it holds
    numbers: np.ndarray  # of the spectra, in the stream
    blocks: np.ndarray  # means over equal parts of the length, shape (BLOCKS, bins)
    shares: np.ndarray  # of each block's spectra that are valid
    is_quiet: bool  # whether it has no candidates by the arguments of a recent search, which had none itself

    @property
    def levels(self) -> list[int]:
        """How many lines each level has: the spectra, then their means by 16 and by 256, while there are four."""

    def candidates(self, floor: np.ndarray, gains: np.ndarray, thresholds: np.ndarray) -> np.ndarray | None:
        """The words of kernels/detect.cl, shape (rows, tiles), or None if all are zero.

        A row is four lines, of each level in turn. Its noise is `floor` times its gain.
        `thresholds` are multiples of that, shape (levels, 2, widths): for cells of one line, and of four.
        """

    def sums_across(self, boxes: BoxLimits) -> np.ndarray:
        """The sum over a box's bins for each of its lines, and then the same for the next box."""

    def sums_along(self, boxes: BoxLimits, weights: np.ndarray) -> np.ndarray:
        """The sum over a box's lines for each of its bins, box after box. `weights` has one for each line of each."""


class IntervalStore(Protocol):
    """Gathers spectra into intervals, and hands each to a listener."""

    def finish(self) -> None:
        """Hands over the interval that is being filled, however short it is."""
