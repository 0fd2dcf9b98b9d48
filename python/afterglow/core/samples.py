"""What goes into a session: samples, with what is known of them."""

from typing import NamedTuple

import numpy as np

NO_SAMPLES = np.empty(0, np.complex64)


class SampleBlock(NamedTuple):
    """Every fact is about the first sample, or the next to come if there is none. None means as before."""

    samples: np.ndarray = NO_SAMPLES  # one-dimensional, of any numeric type
    position: int | None = None  # in the stream; the first after a reset sets where the count begins
    sample_rate: float | None = None  # Hz
    center_frequency: float | None = None  # Hz
    utc: float | None = None  # Unix time
    gap: int = 0  # samples that are known to be missing before it
    discontinuous: bool = False  # whether an unknown number is missing
    settling: float = 0.0  # seconds from here in which the signal is shown, but raises no event

    @property
    def has_metadata(self) -> bool:
        return self[1:] != _PLAIN[1:]

    @property
    def metadata(self) -> "SampleBlock":
        return self._replace(samples=NO_SAMPLES)


_PLAIN = SampleBlock()
