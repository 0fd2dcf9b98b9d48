"""The analyser on its own, with no flowgraph and no display."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .engine import Engine
from .frame import Frame
from .opencl import DeviceError, open_pipeline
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
        self._lock = threading.RLock()
        self._failure = ""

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
        with self._using() as engine:
            engine.feed(array)

    def frame(self) -> Frame:
        """The results for all that was fed. After closing, the last results."""
        with self._lock:
            if self._last_frame:
                return self._last_frame
            with self._using() as engine:
                return engine.frame()

    def events(self) -> list[Event]:
        """The trigger's events since the last call, oldest first, with their captures on disk. Also after closing."""
        with self._lock:
            if self._engine:
                with self._using() as engine:
                    engine.flush()
        return self._outlet.collect()

    def reset(self) -> None:
        """Forgets all samples and results: the next sample is the first, at time 0."""
        with self._using() as engine:
            engine.reset()

    def close(self) -> None:
        """Ends the stream, finishes its captures and frees the device's memory."""
        with self._lock:
            if self._engine:
                with self._using() as engine:
                    engine.end_stream()
                    self._outlet.drain()
                    self._last_frame, self._engine = engine.frame(), None
        self._outlet.drain()

    def __enter__(self) -> "Analyzer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _using(self) -> Iterator[Engine]:
        """After a failure some spectra may have counted and others not, so there are no more results."""
        with self._lock:
            if not (engine := self._engine):
                raise DeviceError(self._failure) if self._failure else ValueError("the analyzer is closed")
            try:
                yield engine
            except DeviceError as error:
                self._engine, self._failure = None, f"the analysis has stopped after a failure: {error}"
                engine.finish_events()
                raise
