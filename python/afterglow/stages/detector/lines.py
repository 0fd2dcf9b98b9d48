"""Fetches single spectra of an interval."""

import numpy as np

from ...core.interval import BoxLimits, Interval


def spectra_at(interval: Interval, lines: np.ndarray) -> np.ndarray:
    """Returns the spectra of those lines, shape (lines, bins)."""
    size = interval.blocks.shape[1]
    boxes = BoxLimits(lines, lines + 1, np.zeros_like(lines), np.full_like(lines, size))
    return interval.sums_along(boxes, np.ones(len(lines))).reshape(-1, size)
