"""All that joins a display to an analysis. It needs no Qt, so it can collect updates before there is a widget."""

import queue
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from ..core.commands import Control
from ..core.traits import Labeller, Traits
from ..core.tuning import RadioControl
from ..past.interface import Past
from ..stages.record.report import RecordReport
from .config import DisplayConfig
from .frame_queue import FrameQueue


class Playback(Protocol):
    """The side of a recording's player that a display uses. Places are numbers of samples in the file."""

    start: int
    stop: int | None  # None if the end is not known
    position: int
    can_seek: bool
    has_ended: bool
    speed: float  # times real time
    loops: bool
    paused: bool

    def seek(self, sample: int) -> None: ...

    def time_of(self, sample: int) -> float: ...

    def sample_at(self, seconds: float) -> int: ...


class SourceOpener(Protocol):
    """What lets the user put another source in a display's place."""

    def choose_file(self) -> None: ...

    def open_demo(self) -> None: ...


class Input(NamedTuple):
    """One of the streams that a display compares."""

    label: str
    control: Control
    past: Past | None
    frames: FrameQueue


class DisplayLink:
    """A display's connection to its source.

    Updates arrive in `frames`, commands go to `control`, and `past` is for looking back. The display is built from what
    its source can do: a `tuner` and a `player` each get their controls, and with a `record_report` it can be recorded.
    """

    def __init__(
        self,
        control: Control,
        config: DisplayConfig,
        title: str = "",
        single_shot: bool = False,
        past: Past | None = None,
        inputs: Sequence[Input] = (),
        traits: Traits | None = None,
        tuner: RadioControl | None = None,
        player: Playback | None = None,
        record_report: Callable[[], RecordReport] | None = None,
        labeller: Labeller | None = None,
        fits_scale: bool = False,
    ) -> None:
        """If several streams are compared, `inputs` lists them all. `control` then passes commands on to each.

        With `fits_scale` nobody has chosen the level axis, so the display may fit it.
        """
        self.labeller = labeller
        self.fits_scale = fits_scale
        self.opener: SourceOpener | None = None  # of the program's own window
        self.past = past
        self.traits = traits or Traits()
        self.tuner = tuner
        self.player = player
        self.record_report = record_report
        self.control = control
        self.config = config
        self.title = title
        self.single_shot = single_shot
        self.inputs = list(inputs) or [Input("", control, past, FrameQueue())]
        self.frames = self.inputs[0].frames
        self.watch(is_shown=False, single_shot=single_shot)
        # From any thread: an action's name, or a point of the widget whose frequency is to be picked.
        self.actions: queue.SimpleQueue[str | tuple[int, int]] = queue.SimpleQueue()

    def watch(self, is_shown: bool, single_shot: bool) -> None:
        """Starts or pauses the updates. A display that nobody sees gets none, unless it waits for a single shot."""
        for stream in self.inputs:
            stream.frames.hold_next_event(single_shot)
            stream.control.subscribe(
                stream.frames.put, paused=not (is_shown or single_shot), plot=stream.frames.plot_request
            )
