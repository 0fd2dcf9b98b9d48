"""What a stage is, and what it is told about the spectra."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from .batcher import Grid
from .interval import Interval, IntervalStore
from .limits import LimitTest
from .samples import SampleBlock


class Output(Protocol):
    """Where a stage's events leave the analysis. Any thread may use it."""

    listener: Callable[[Any], None] | None  # gets each event, on any thread

    def drain(self) -> None:
        """Waits until the events so far are out."""

    def collect(self) -> list[Any]:
        """Those since the last call."""


class _NoOutput:
    listener: Callable[[Any], None] | None = None

    def drain(self) -> None:
        pass

    def collect(self) -> list[Any]:
        return []


class SpectrumAccess(Protocol):
    """The two ways in which a stage gets at every spectrum, which may never leave the device."""

    @property
    def limit_test(self) -> LimitTest: ...

    def keep_spectra(
        self, length: int, stride: int, listener: Callable[[Interval], None] | None
    ) -> IntervalStore | None:
        """Hands `listener` every `stride`th spectrum, in intervals of that length. With no listener, none are kept."""


class Setup(NamedTuple):
    """How spectra are made from here on."""

    grid: Grid
    next_spectrum: int  # its number on the grid
    restarted: bool  # whether the results so far are void, as after a change of the FFT size
    spectra: SpectrumAccess
    bins: slice  # of the frame, that the spectra fill
    is_visit: bool = False  # whether they are of one step of a sweep, and other steps fill the other bins
    shift: float = 0.0  # Hz, by which a step's samples are moved up to lie on the frame's bins


class Stage:
    """Follows the stream beside the traces, on the engine's thread. It outlives pipelines and resets.

    Each method does nothing unless a stage has its own.
    """

    @functools.cached_property
    def output(self) -> Output:
        return _NoOutput()

    def configure(self, setup: Setup) -> None:
        """Is called after every command, and whenever a new grid of spectra is laid."""

    def before_block(self, block: SampleBlock) -> None:
        """Gets the next samples before they are analysed. They are one of SAMPLE_TYPES, valid until `after_block`."""

    def after_block(self) -> None:
        """Is called once they have been analysed, just before their array goes."""

    def skip_to(self, position: int) -> None:
        """Is called after a gap. If its length is unknown, the position has not moved."""

    def settle_until(self, time: float) -> None:
        """Says that nothing may be reported before this second of signal."""

    def finish(self) -> None:
        """Hands out what was waiting for more samples. The device may have failed, or the stream may go on."""

    def reset(self) -> None:
        """Forgets the stream: the next sample is the first."""

    def report(self) -> Any:
        """The stage's part of an update, as plain data."""


Stages = dict[str, Stage]  # by the keyword that switches each on, if it has one
