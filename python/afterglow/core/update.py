"""What comes out of a session: plain, immutable data, which any number of subscribers share."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .drawing import DrawnPlot
from .settings import Settings
from .waterfall import Waterfall

TRACES = ("average", "live", "peak", "max_hold", "min_hold")  # in the order of kernels/traces.cl


class Parts(enum.Flag):
    """The parts of an update that are read from the device, and so are made only on request."""

    NONE = 0
    TRACES = enum.auto()
    DENSITY = enum.auto()
    WATERFALL = enum.auto()
    ALL = TRACES | DENSITY | WATERFALL


class Traces(NamedTuple):
    levels: np.ndarray  # dBFS + `level_offset`, shape (traces, bins), in the order of TRACES
    spectra: int  # valid ones
    invalid_spectra: int
    skipped_samples: int
    clipped_samples: int
    epoch: int  # changes whenever the traces are cleared


@dataclass(frozen=True, eq=False)
class Density:
    cells: np.ndarray  # faded spectra, shape (levels + 1, columns); the last row is for off the scale
    codes: np.ndarray  # for pictures: uint8 of shape (levels, columns), top row first, nearly linear in log2(cell)
    code_range: tuple[int, int]  # log2 of the cells at code 0, which stands for any fewer too, and at code 256
    settings: Settings  # which give its scale and its band

    @cached_property
    def weight(self) -> float:
        """Faded spectra in all. Every column adds up to it."""
        return float(self.cells[:, 0].sum(dtype=float))


@dataclass(frozen=True, eq=False)
class Update:
    """The state of an analysis at one moment. Without a working device it has no parts, and `problem` says why."""

    settings: Settings
    device: str = ""
    hop: int = 0  # samples from one spectrum to the next
    position: int = 0  # the next sample's number
    contiguous_samples: int = 0  # since the last gap or restart
    unanalysed_samples: int = 0  # since the last reset: they came, but no spectrum holds them
    time: float = 0.0  # seconds of signal, at `position`
    utc_origin: float | None = None  # Unix time at signal time 0, if the source told a date
    is_real: bool = False  # whether every sample in the traces was real, which mirrors the spectrum
    traces: Traces | None = None
    density: Density | None = None
    waterfall: Waterfall = field(default_factory=Waterfall)
    reports: Mapping[str, Any] = field(default_factory=dict)  # each stage's, by its keyword
    problem: str = ""  # the last failure
    building: int = 0  # the FFT size whose kernels are being compiled
    remark: str = ""
    plot: DrawnPlot | None = None  # for a display that has asked for one
    is_whole: bool = True  # if not, only the plot and the waterfall are new, and all else is as in the last whole one


class Annotation(NamedTuple):
    """A labelled box, from a recording's metadata."""

    start: float  # seconds
    stop: float
    low: float  # Hz
    high: float
    text: str


Subscriber = Callable[[Update], None]
