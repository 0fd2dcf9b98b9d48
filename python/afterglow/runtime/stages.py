"""What a stage is, and the list of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from .. import opencl
from ..core.batcher import Grid
from ..core.sample_ring import SampleRing
from ..core.samples import SampleBlock
from ..core.settings import Settings
from ..history.rows import Block
from ..history.settings import HistorySettings
from ..history.stage import HistoryStage
from ..triggers.settings import TriggerSettings
from ..triggers.stage import TriggerStage


class Output(Protocol):
    """Where a stage's events leave the analysis. Any thread may use it."""

    listener: Callable[[Any], None] | None  # gets each event, on any thread

    def drain(self) -> None:
        """Waits until the events so far are out."""

    def collect(self) -> list[Any]:
        """Those since the last call."""


class Stage(Protocol):
    """Follows the stream beside the traces, on the engine's thread. It outlives pipelines and resets."""

    needs_rows: bool  # after every block, and not only when an update is made or the device's ring is full

    @property
    def output(self) -> Output: ...

    def open(self, settings: Settings) -> None:
        """On the caller's thread, at first and before its keyword changes. A ValueError refuses the settings."""

    def resume(self, settings: Settings) -> None:
        """The same whenever the stream starts, where nothing may be raised."""

    def close(self) -> None:
        """Lets go of what `open` took, after the stream has stopped."""

    def configure(self, grid: Grid, next_spectrum: int, pipeline: "opencl.Pipeline", restarted: bool) -> None:
        """After every change of settings. A restart brings a new grid, and perhaps a new pipeline."""

    def before_block(self, block: SampleBlock) -> None:
        """Its samples are one of SAMPLE_TYPES, and valid until `after_block`."""

    def after_block(self) -> None: ...

    def add_rows(self, block: Block) -> None:
        """The last one may be unfinished. If so, it comes again."""

    def skip_to(self, position: int) -> None:
        """After a gap. If its length is unknown, the position has not moved."""

    def settle_until(self, time: float) -> None:
        """No event may begin before this second of signal."""

    def finish(self) -> None:
        """Hands out what was waiting for more samples. The device may have failed, or the stream may go on."""

    def reset(self) -> None: ...

    def report(self) -> Any:
        """Plain data, for updates."""


Stages = dict[str, Stage]  # by the keyword that switches each on


@dataclass(frozen=True, kw_only=True)
class SessionSettings(TriggerSettings, HistorySettings):
    """Every keyword: those of the analysis, and each stage's by inheritance."""


def new_stages(collected: bool) -> tuple[Stages, HistoryStage]:
    """All in the order of their turns, and the history among them. Unless events are `collected`, none are kept."""
    history = HistoryStage(SampleRing())
    return {"trigger": TriggerStage(collected, history.ring, history.add_events), "history_file": history}, history
