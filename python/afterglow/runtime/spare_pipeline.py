"""The pipeline with which questions about the past are answered."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from .. import opencl
from ..core.sample_ring import SamplesGone


class SparePipeline:
    """Keeps one pipeline from a question to the next. A question that comes while it is in use opens another."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[tuple[str | None, int], opencl.Pipeline] = {}  # one at most

    @contextmanager
    def borrowed(self, device: str | None, fft_size: int) -> Iterator["opencl.Pipeline"]:
        target = device, fft_size
        with self._lock:
            pipeline = self._kept.pop(target, None)
            self._kept = {}  # one for another size goes before its successor is made
        pipeline = pipeline or opencl.open_pipeline(*target)
        try:
            yield pipeline
        except (CancelledError, SamplesGone):  # these come between two batches, unlike a failure or an interrupt
            self._kept = {target: pipeline}
            raise
        self._kept = {target: pipeline}

    def free(self) -> None:
        self._kept = {}
