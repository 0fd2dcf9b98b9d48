"""The analyser on its own, with no flowgraph and no display."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .core.samples import SAMPLE_TYPES, SampleBlock
from .runtime.adapter import Adapter
from .runtime.session import Session
from .runtime.settings import SessionSettings


class Analyzer(Adapter):
    """Transforms every sample that it is fed. The keywords are in docs/reference/keywords.md.

    >>> with Analyzer(sample_rate=2e6, center_frequency=100e6) as analyzer:
    ...     analyzer.feed(samples)
    ...     frame = analyzer.frame()
    """

    def __init__(self, sample_rate: float, **settings: Any) -> None:
        if settings.get("inputs", 1) != 1:
            raise ValueError("inputs must be 1 for an Analyzer; make one for each stream, or use a sink")
        if settings.get("spectrum_rate") is not None:
            raise ValueError("spectrum_rate is for sink_vf and qt_sink_vf; an Analyzer takes samples")
        self._session = Session(SessionSettings(sample_rate=sample_rate, **settings)).open()
        super().__init__(self._session)

    def feed(self, samples: ArrayLike) -> None:
        """Takes complex or real samples, or I and Q as integers of shape (n, 2). The array is free again on return."""
        array = np.asarray(samples)
        is_pairs = array.shape[1:] == (2,) and array.dtype.newbyteorder("=") in SAMPLE_TYPES[1:]
        is_numbers = array.ndim == 1 and array.dtype.kind in "cfiu"
        if not (is_pairs or is_numbers):
            wanted = "a one-dimensional array of numbers, or int16, int8 or uint8 of shape (n, 2)"
            raise ValueError(f"samples must be {wanted}, not {array.dtype} of shape {array.shape}")
        self._session.feed(SampleBlock(array))

    def close(self) -> None:
        """Ends the stream, finishes its captures and frees the device's memory."""
        self._session.stop()

    def __enter__(self) -> "Analyzer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
