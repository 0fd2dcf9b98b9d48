"""What a stage is, and what it is told about the spectra."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

from .batcher import Grid
from .coverage import CoverageLog
from .interval import Interval, IntervalStore
from .limits import LimitTest
from .records import Cursor, RecordLog
from .report import Report
from .sample_ring import SampleRing
from .samples import SampleBlock
from .settings import Settings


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

    def expect(self, settings: Settings) -> None:
        """Is told of settings before they are taken on, and on the caller's thread, where a thread can be started."""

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

    def drain(self) -> None:
        """Waits until what the stage has written so far is on disk. Any thread may call it."""

    def free(self) -> None:
        """Lets go of device memory and threads, once the stream has ended for good."""


class StageContext(NamedTuple):
    """What a session gives each stage that finds things."""

    ring: SampleRing  # the newest samples, which a later stage puts in
    is_collected: bool  # whether anybody will collect the stage's records
    on_watched: Callable[[CoverageLog], None]  # takes the run's coverage to the history file, whenever it has grown


class FindingStage(Stage):
    """A stage that finds things, such as events or emissions, and adds a record of each to its log.

    Its report holds `log.records`, and its `reset` calls `log.begin_run`.
    """

    report_type: ClassVar[type[Report]]  # which names the stage and the kind of its records
    cursor_type: ClassVar[type[Cursor]] = Cursor

    def __init__(self, context: StageContext) -> None:
        assert self.report_type.kind
        self.log = RecordLog(self.report_type.kind)
        self.cursor = self.cursor_type(self.log) if context.is_collected else None  # of those who collect
        if self.cursor:
            self.log.listeners.append(self.cursor.warn_of_losses)

    @property
    def lost(self) -> int:
        """How many records made way for newer ones before they were collected."""
        return self.cursor.lost if self.cursor else 0


Stages = dict[str, Stage]  # by the keyword that switches each on, if it has one
