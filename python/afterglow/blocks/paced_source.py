"""A source that plays arrays in real time."""

import time
from collections.abc import Iterator

import numpy as np
from gnuradio import gr

_MOST_LAG = 0.2  # seconds; after a longer stall the stream goes on from now, and does not race to catch up


class PacedSource(gr.sync_block):
    """Unlike a Throttle, it hands over each array whole, which keeps the calls into Python few."""

    def __init__(self, arrays: Iterator[np.ndarray], sample_rate: float) -> None:
        gr.sync_block.__init__(self, "afterglow_paced_source", None, [np.complex64])
        self._arrays, self._sample_rate = arrays, sample_rate
        self._rest: np.ndarray = np.empty(0, np.complex64)
        self._due = 0.0

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        if not len(self._rest):
            if (array := next(self._arrays, None)) is None:
                return -1  # WORK_DONE
            now = time.monotonic()
            self._due = (self._due if now - self._due < _MOST_LAG else now) + len(array) / self._sample_rate
            time.sleep(max(0.0, self._due - now))
            self._rest = array
        count = min(len(self._rest), len(output_items[0]))
        output_items[0][:count], self._rest = self._rest[:count], self._rest[count:]
        return count
