"""All that joins a display to an analysis. It needs no Qt, so it can collect updates before there is a widget."""

import queue
from dataclasses import replace

from ..core.commands import Command, Configure, Control
from ..core.settings import Settings
from .config import DisplayConfig
from .frame_queue import FrameQueue


class DisplayLink:
    """Updates arrive in `frames`, and commands go to `control`. The rest is how the display starts out."""

    def __init__(
        self, control: Control, config: DisplayConfig | None = None, title: str = "", single_shot: bool = False
    ) -> None:
        self.control, self.config, self.title, self.single_shot = control, config or DisplayConfig(), title, single_shot
        self.frames = FrameQueue()
        self.frames.hold_next_event(single_shot)
        # From any thread: an action's name, or a point of the widget whose frequency is to be picked.
        self.actions: queue.SimpleQueue[str | tuple[int, int]] = queue.SimpleQueue()


class StaticControl:
    """For updates with no analysis behind them. Settings change only the scale that they are drawn on."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def apply(self, command: Command) -> None:
        if isinstance(command, Configure):
            self.settings = replace(self.settings, **command.changes)
