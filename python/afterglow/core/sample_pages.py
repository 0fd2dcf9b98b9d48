"""The memory of the ring of samples. It is in pages, so that a large ring can grow and shrink in place."""

from collections.abc import Iterator

import numpy as np

from .parallel_copy import ParallelCopy
from .rounding import divide_up
from .samples import widened

_MAX_PAGE_LENGTH = 2**20  # samples


class SamplePages:
    """The newest `capacity` samples of a stream, by their position in it. One thread writes, and any may read.

    A reader needs no lock. It copies first and then checks: the copy is valid if it starts at `intact_from` or later.
    The pages take up to two more than `capacity` fills.
    """

    def __init__(self, like: np.ndarray, capacity: int) -> None:
        """The samples are of the same type as `like`."""
        self.capacity = capacity
        self.intact_from = 0  # the oldest valid position; raised before anything is overwritten or freed
        self._page_length = _page_length_for(capacity)
        self._pages: dict[int, np.ndarray] = {}  # by number, which is position // page length; oldest first
        # A page of zeros that takes no memory. It stands in for one that was freed, and has the samples' type.
        self.blank = np.broadcast_to(np.zeros((), like.dtype), (self._page_length, *like.shape[1:]))

    def can_hold(self, like: np.ndarray, capacity: int) -> bool:
        """Whether these pages can be resized in place for that type and capacity."""
        return self.blank.dtype == like.dtype and self._page_length == _page_length_for(capacity)

    def resize(self, capacity: int, end: int) -> None:
        """Takes on that capacity, and frees the pages that are too old for it. `end` is after the newest sample."""
        self.capacity = capacity
        self.intact_from = max(self.intact_from, end - capacity)
        self._pages = {number: page for number, page in self._pages.items() if not self._is_stale(number)}

    def parts(self, start: int, end: int) -> list[np.ndarray]:
        """Views of the samples between those positions, one for each page. Check `intact_from` afterwards."""
        return [self._pages.get(number, self.blank)[within] for number, within in self._places(start, end)]

    def make_room(self, start: int, end: int) -> list[np.ndarray]:
        """Views like those of `parts`, to write into. They must be the newest samples, and `capacity` at most."""
        self.intact_from = max(self.intact_from, end - self.capacity)
        for number, _ in self._places(start, end):
            if number not in self._pages:
                self._pages[number] = self._reused_or_new_page()
        return self.parts(start, end)

    def write(self, start: int, samples: np.ndarray) -> None:
        """Writes the newest samples. Those of another type are widened, so the pages must then be complex64."""
        samples = samples if samples.dtype == self.blank.dtype else widened(samples)
        for target in self.make_room(start, start + len(samples)):
            source = samples[: len(target)]
            samples = samples[len(target) :]
            ParallelCopy(target.ravel().view(np.uint8), source.ravel().view(np.uint8)).wait()

    def _places(self, start: int, end: int) -> Iterator[tuple[int, slice]]:
        """The number of each page between those positions, and which of its samples lie there."""
        if start >= end:
            return
        for number in range(start // self._page_length, divide_up(end, self._page_length)):
            first = number * self._page_length
            yield number, slice(max(0, start - first), end - first)

    def _reused_or_new_page(self) -> np.ndarray:
        """Takes the oldest page if it is stale, since fresh memory is slow to write to. Otherwise makes one."""
        oldest = next(iter(self._pages), None)
        if oldest is not None and self._is_stale(oldest):
            return self._pages.pop(oldest)
        return np.empty(self.blank.shape, self.blank.dtype)

    def _is_stale(self, number: int) -> bool:
        return (number + 1) * self._page_length <= self.intact_from


def _page_length_for(capacity: int) -> int:
    return min(capacity, _MAX_PAGE_LENGTH)
