"""What a stage is."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

from .batcher import Grid
from .commands import Request
from .sample_ring import KeptSamples
from .samples import SampleBlock
from .settings import Settings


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


class Stage:
    """Follows the stream beside the traces, on the engine's thread. It outlives pipelines and resets.

    Each method does nothing unless a stage has its own.
    """

    needs_rows = False  # after every block, and not only when an update is made or the device's ring is full

    @functools.cached_property
    def output(self) -> Output:
        return _NoOutput()

    def changing_to(self, settings: Settings) -> AbstractContextManager[None]:
        """Takes what its keyword needs, at first and whenever that changes, on the caller's thread.

        A ValueError on entering refuses the settings. If the `with` block raises, the stage stays as it was.
        """
        return nullcontext()

    def resume(self, settings: Settings) -> None:
        """Takes it again whenever the stream starts, where nothing may be raised."""

    def close(self) -> None:
        """Lets go of what it took, after the stream has stopped."""

    def apply(self, request: Request) -> None:
        """At first, and after every command."""

    def configure(self, grid: Grid, next_spectrum: int, pipeline: Any, restarted: bool) -> None:
        """After every change of settings. A restart brings a new grid, and perhaps a new pipeline."""

    def before_block(self, block: SampleBlock) -> None:
        """Its samples are one of SAMPLE_TYPES, and valid until `after_block`."""

    def after_block(self) -> None:
        """The array is about to go."""

    def add_rows(self, block: Any) -> None:
        """A block of the history. The last one may be unfinished. If so, it comes again."""

    def skip_to(self, position: int) -> None:
        """After a gap. If its length is unknown, the position has not moved."""

    def settle_until(self, time: float) -> None:
        """No event may begin before this second of signal."""

    def finish(self) -> None:
        """Hands out what was waiting for more samples. The device may have failed, or the stream may go on."""

    def reset(self) -> None:
        """The next sample is the first."""

    def kept(self) -> KeptSamples | None:
        """Past samples, from which a new band can be filled."""
        return None

    def report(self) -> Any:
        """Plain data, for updates."""


Stages = dict[str, Stage]  # by the keyword that switches each on, if it has one
