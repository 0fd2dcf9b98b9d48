"""Joins short blocks of samples into longer ones, since each block costs an engine as much as thousands of samples."""

import numpy as np

from ..core.samples import NO_SAMPLES, SAMPLE_TYPES


class Gatherer:
    """Holds copies of consecutive blocks of samples, which have one type."""

    def __init__(self, max_samples: int) -> None:
        self._max_samples = max_samples
        self._buffer = NO_SAMPLES
        self._count = 0  # of samples in the buffer

    @property
    def samples(self) -> np.ndarray:
        """Those that it holds. The array is good until samples are added after a `clear`."""
        return self._buffer[: self._count]

    def add(self, samples: np.ndarray) -> bool:
        """Keeps the samples if they fit in, and a device takes them as they are. Returns whether it did."""
        end = self._count + len(samples)
        if end > self._max_samples:
            return False
        is_same_type = samples.dtype == self._buffer.dtype and samples.shape[1:] == self._buffer.shape[1:]
        if not (is_same_type and len(self._buffer)):
            if self._count or not _needs_no_conversion(samples):
                return False
            self._buffer = np.empty((self._max_samples, *samples.shape[1:]), samples.dtype)
        self._buffer[self._count : end] = samples
        self._count = end
        return True

    def clear(self) -> None:
        self._count = 0


def _needs_no_conversion(samples: np.ndarray) -> bool:
    """Whether they are complex64, or pairs of integers that a device takes."""
    if samples.ndim == 1:
        return bool(samples.dtype == SAMPLE_TYPES[0])
    return samples.dtype in SAMPLE_TYPES[1:]
