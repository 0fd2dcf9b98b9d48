"""What every analysis offers the engine, and where its results go."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from ..core.batcher import Grid
from ..core.commands import Request
from ..core.drawing import DrawnPlot, PlotLayout
from ..core.rows import Rows
from ..core.sample_ring import KeptSamples
from ..core.samples import SampleBlock
from ..core.stage import Setup, Stages
from ..core.update import Density, Parts, Traces
from ..core.waterfall import Waterfall
from .sweep_report import SweepPass


@dataclass
class Consumers:
    """Everything that follows a stream beside its traces. It outlives engines and analyses."""

    stages: Stages = field(default_factory=dict)
    on_request: Callable[[Request], None] = lambda request: None  # after every command
    on_rows: Callable[[Rows], None] = lambda rows: None  # the last row may be unfinished, and then comes again
    on_pass: Callable[[SweepPass], None] | None = None
    needs_rows: Callable[[], bool] = lambda: False  # after every block, and not only for an update
    kept_samples: Callable[[], KeptSamples | None] = lambda: None  # from which a new band can be filled

    def configure(self, setup: Setup) -> None:
        for stage in self.stages.values():
            stage.configure(setup)


class Analysis(Protocol):
    """Turns a stream into traces, a density and rows, from one restart to the next. Call `configure` first."""

    waterfall: Waterfall

    @property
    def samples(self) -> int:
        """How many it has been given, skipped ones included."""

    @property
    def analysed_samples(self) -> int:
        """How many of them lie in at least one spectrum."""

    def configure(self, grid: Grid, restarted: bool) -> None:
        """Takes on settings that need no restart, and tells the stages how spectra are now made."""

    def feed(self, block: SampleBlock) -> None:
        """Takes samples of one of SAMPLE_TYPES, or ready-made spectra. It is done with the array on return."""

    def skip(self, count: int) -> None:
        """Passes over a gap, which no spectrum spans."""

    def clear(self) -> None:
        """Forgets traces, density and counts."""

    def flush(self) -> None:
        """Analyses every spectrum that is complete."""

    def read_rows(self) -> None:
        """Flushes, adds the rows so far to the waterfall, and hands them to the consumers."""

    def finish(self) -> None:
        """Reads the rows, and hands out what was waiting for more samples."""

    def read(self, parts: Parts) -> tuple[Traces | None, Density | None]:
        """The results so far. The traces lack what only the engine counts."""

    def draw(self, layout: PlotLayout, is_last_unseen: bool) -> DrawnPlot | None:
        """Has the device draw the results so far, and reads the rows. None if it has no results to draw."""

    def reports(self) -> dict[str, object]:
        """What it adds to the stages' reports."""
