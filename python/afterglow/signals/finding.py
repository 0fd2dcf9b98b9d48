"""What a family of evidence reports. Times count the samples of the `Signal`, and frequencies are cycles a sample."""

from typing import NamedTuple

import numpy as np


class Finding(NamedTuple):
    """A modulation that a signal has been shown to have."""

    modulation: str
    frequency: float = 0.0  # of the carrier, or of the middle of the tones
    period: float | None = None  # of a symbol
    deviation: float | None = None
    ticks: np.ndarray | None = None  # the middle of each symbol that was read, counted from the first of `samples`
    constellation: np.ndarray | None = None  # a complex point per tick, with a mean power of 1
    extent: slice | None = None  # of `samples`, if the signal is more than its longest burst
