"""Joins short blocks of samples into longer ones, since each block costs an engine as much as thousands of samples."""

import numpy as np

from ..core.samples import NO_SAMPLES, SAMPLE_TYPES, SampleBlock

_SHORT_SAMPLES = 2**14  # longer blocks cost more to copy than to pass on
_MAX_SAMPLES = 2**17  # enough for the batcher to take them in place
_MAX_SECONDS = 0.02  # of signal, by which captures and the history file may come later


class Gatherer:
    """Holds copies of consecutive short blocks, which have one type and nothing to say beside their samples."""

    def __init__(self) -> None:
        self._buffer = NO_SAMPLES
        self._count = 0  # of samples in the buffer

    def add(self, block: SampleBlock, sample_rate: float) -> bool:
        """Keeps the block if it is short, has no metadata and fits in. Returns whether it did."""
        samples = block.samples
        end = self._count + len(samples)
        room = min(_MAX_SAMPLES, _MAX_SECONDS * sample_rate)
        if len(samples) > _SHORT_SAMPLES or end > room or block.has_metadata:
            return False
        is_same_type = samples.dtype == self._buffer.dtype and samples.shape[1:] == self._buffer.shape[1:]
        if not (is_same_type and len(self._buffer)):
            if self._count or not _needs_no_conversion(samples):
                return False
            self._buffer = np.empty((_MAX_SAMPLES, *samples.shape[1:]), samples.dtype)
        self._buffer[self._count : end] = samples
        self._count = end
        return True

    def take(self) -> np.ndarray:
        """Gives up the samples that it holds. Their array is good until the next `add`."""
        samples = self._buffer[: self._count]
        self._count = 0
        return samples


def _needs_no_conversion(samples: np.ndarray) -> bool:
    """Whether they are complex64, or pairs of integers that a device takes."""
    if samples.ndim == 1:
        return bool(samples.dtype == SAMPLE_TYPES[0])
    return samples.dtype in SAMPLE_TYPES[1:]
