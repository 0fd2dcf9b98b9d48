"""What a stage is, and the list of them. No other part of the runtime names one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from .. import opencl
from ..core.batcher import Grid
from ..core.samples import SampleBlock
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

    @property
    def output(self) -> Output: ...

    def configure(self, grid: Grid, next_spectrum: int, pipeline: "opencl.Pipeline", restarted: bool) -> None:
        """After every change of settings. A restart brings a new grid, and perhaps a new pipeline."""

    def before_block(self, block: SampleBlock) -> None:
        """Its samples are one of SAMPLE_TYPES, and valid until `after_block`."""

    def after_block(self) -> None: ...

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
class SessionSettings(TriggerSettings):
    """Every keyword: those of the analysis, and each stage's by inheritance."""


def new_stages(collected: bool) -> Stages:
    """Unless events are `collected`, none are kept for that."""
    return {"trigger": TriggerStage(collected)}
