"""The pipeline with which questions about the past are answered."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from .. import opencl
from ..core.commands import Target
from ..core.sample_ring import SamplesGone


class SparePipeline:
    """Keeps one pipeline from a question to the next. A question that comes while it is in use opens another."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Target, opencl.Pipeline] = {}  # one at most
        self._only: Target = None  # the one target whose pipeline is kept, if there is one

    def keep_only(self, target: Target) -> None:
        """From now on keeps no pipeline for another target. A live stream's samples of other sizes soon pass."""
        with self._lock:
            self._only = target
            if target not in self._kept:
                self._kept = {}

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
            self._keep(target, pipeline)
            raise
        self._keep(target, pipeline)

    def free(self) -> None:
        self._kept = {}

    def _keep(self, target: Target, pipeline: "opencl.Pipeline") -> None:
        with self._lock:
            if self._only in (None, target):
                self._kept = {target: pipeline}
