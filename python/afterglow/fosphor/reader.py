"""Feeds the input of a gr-fosphor sink to its session, with each sample once."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pmt

from ..blocks.tags import Tag, TagReader
from ..runtime.session import Session
from .overlap import OVERLAP_KEY, MovedTag
from .rate import RateEstimator


class OverlapReader(TagReader):
    """Takes the repeated samples out of what an `overlap_cc` made. Any other stream passes as it is."""

    def __init__(self, session: Session, estimator: RateEstimator) -> None:
        """`estimator` is told how many samples are new, before the session gets them."""
        super().__init__(session)
        self._estimator = estimator
        self._length = 1  # of a window
        self._hop = 1  # how many samples at a window's end are new
        self._into_window = 0  # the next sample's place

    @property
    def keys(self) -> list[Any]:
        return [OVERLAP_KEY, *super().keys]

    @property
    def is_rate_known(self) -> bool:
        return not self._estimator.is_running

    def read(self, samples: np.ndarray, tags: Sequence[Tag], first: int, *others: np.ndarray) -> int:
        count = self._follow_overlap(tags, first, len(samples))
        new_samples = samples[:count]
        tags = [tag for tag in tags if tag.offset < first + count]
        if self._hop != self._length:
            is_new = self._which_are_new(count)
            new_samples = new_samples[is_new]
            tags = [MovedTag.of(tag, first + int(np.count_nonzero(is_new[: tag.offset - first]))) for tag in tags]
        self._into_window = (self._into_window + count) % self._length
        self._estimator.count(len(new_samples))
        done = 0
        while done < len(new_samples):
            done += super().read(new_samples[done:], tags, first + done)
        return count

    def _follow_overlap(self, tags: Sequence[Tag], first: int, count: int) -> int:
        """Takes up an overlap tag on the first of `count` samples. Returns how many come before the next such tag."""
        for tag in tags:
            if not pmt.eq(tag.key, OVERLAP_KEY):
                continue
            if tag.offset == first:
                self._length, self._hop = pmt.to_python(tag.value)
                self._into_window = 0
            else:
                count = min(count, tag.offset - first)
        return count

    def _which_are_new(self, count: int) -> np.ndarray:
        """A boolean for each of the next `count` samples."""
        in_a_window = np.arange(self._length) >= self._length - self._hop
        from_here = np.roll(in_a_window, -self._into_window)
        return np.tile(from_here, math.ceil(count / self._length))[:count]
