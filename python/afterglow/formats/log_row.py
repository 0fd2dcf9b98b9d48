"""One row of a sweep log, whichever tool wrote it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class LogRow(NamedTuple):
    """The levels of one tuning."""

    time: float | None  # Unix time
    tuning: float  # Hz, as the log prints it, by which a row is known when it comes round again
    first: float  # Hz, at the first bin's centre
    step: float  # Hz
    bins: int
    levels: Callable[[], np.ndarray]  # gives float32, with NaN for none. It is called late, since parsing is slow.
    is_dated: bool = True  # False for 3/4/2024, where only the differences of `time` hold
