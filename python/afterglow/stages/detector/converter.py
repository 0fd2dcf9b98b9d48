"""What the receiver's converter adds: the noise of its last bit, and clipping, the only sign of being overdriven."""

import numpy as np

from ...core.samples import SampleBlock

_CELL_SAMPLES = 256


def rounding_noise(samples: np.ndarray) -> float:
    """Returns the power that rounding I and Q to these samples' type adds, for a full scale of 1."""
    if samples.dtype.kind not in "iu":
        return 0.0
    step = 2.0 ** (1 - 8 * samples.itemsize)
    return 2 * step**2 / 12


class Clipping:
    """The stretches of the stream that hold a clipped sample, until the finder has passed them."""

    def __init__(self) -> None:
        self._cells: np.ndarray = np.empty(0, np.int64)  # ascending

    def add(self, block: SampleBlock) -> None:
        samples = block.samples
        if samples.ndim == 2 and samples.dtype.kind in "iu":
            parts = samples.ravel()
            low = np.iinfo(samples.dtype).min
            high = np.iinfo(samples.dtype).max
            limits = np.array([low, high], samples.dtype)
        elif block.float_limits and samples.dtype == np.complex64:
            parts = samples.view(np.float32)
            limits = np.array(block.float_limits, np.float32)
        else:
            return
        if limits[0] < parts.min() and parts.max() < limits[1]:
            return
        positions = (block.position or 0) + np.flatnonzero((parts <= limits[0]) | (parts >= limits[1])) // 2
        cells = positions // _CELL_SAMPLES
        self._cells = np.append(self._cells, cells[np.diff(cells, prepend=-1) > 0])

    def is_between(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Whether it clipped between each two of those positions."""
        first = self._cells.searchsorted(starts // _CELL_SAMPLES)
        return np.asarray(first < self._cells.searchsorted(stops // _CELL_SAMPLES, "right"))

    def forget_before(self, position: float) -> None:
        self._cells = self._cells[self._cells.searchsorted(position // _CELL_SAMPLES) :]

    def __bool__(self) -> bool:
        return bool(len(self._cells))
