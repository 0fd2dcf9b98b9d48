"""The analyser on its own, with no flowgraph and no display."""

import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .engine import Engine
from .frame import Frame
from .opencl import open_pipeline
from .settings import Settings
from .triggers.event import Event


class Analyzer:
    """Transforms every sample that it is fed. The keywords are in docs/api.md.

    >>> with Analyzer(sample_rate=2e6, center_frequency=100e6) as analyzer:
    ...     analyzer.feed(samples)
    ...     frame = analyzer.frame()
    """

    def __init__(self, sample_rate: float, **settings: Any) -> None:
        self._settings = Settings(sample_rate=sample_rate, **settings)
        pipeline = open_pipeline(self._settings.device, self._settings.fft_size)
        self._engine: Engine | None = Engine(self._settings, pipeline)
        self._outlet = self._engine.outlet
        self._last_frame: Frame | None = None
        self._lock = threading.Lock()

    @property
    def settings(self) -> Settings:
        return self._settings

    def feed(self, samples: ArrayLike) -> None:
        """Takes complex or real samples, any number of them. The caller may reuse the array at once."""
        array = np.asarray(samples)
        if array.ndim != 1 or array.dtype.kind not in "cfiu":
            raise ValueError(
                f"samples must be a one-dimensional array of numbers, not {array.dtype} of shape {array.shape}"
            )
        with self._lock:
            self._open_engine().feed(array)

    def frame(self) -> Frame:
        """The results for all that was fed. After closing, the last results."""
        with self._lock:
            return self._last_frame or self._open_engine().frame()

    def events(self) -> list[Event]:
        """The trigger's events since the last call, oldest first, with their captures on disk. Also after closing."""
        with self._lock:
            if self._engine:
                self._engine.flush()
        return self._outlet.collect()

    def reset(self) -> None:
        """Forgets all samples and results: the next sample is the first, at time 0."""
        with self._lock:
            self._open_engine().reset()

    def close(self) -> None:
        """Ends the stream, finishes its captures and frees the device's memory."""
        with self._lock:
            engine, self._engine = self._engine, None
            if engine:
                engine.end_stream()
                self._outlet.drain()
                self._last_frame = engine.frame()

    def __enter__(self) -> "Analyzer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open_engine(self) -> Engine:
        if self._engine is None:
            raise ValueError("the analyzer is closed")
        return self._engine
