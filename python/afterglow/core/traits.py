"""What a display must know of its source. The defaults are those of a stream in this process."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from .update import Annotation


class Traits(NamedTuple):
    """The ways in which sources differ for a display."""

    has_samples: bool = True  # a history file has none
    has_now: bool = True  # a file has no present to follow
    can_sum_bins: bool = True  # a log's cannot be summed if coarser ranges are repeated on its finest step
    is_remote: bool = False  # a sensor is
    is_read_only: Callable[[], bool] = lambda: False  # as a sensor is whose viewers may only look
    counts_from_start: bool = False  # whether time axes show a recording's own time, and not age
    shows_clock: bool = False  # whether time axes show UTC at first
    is_shown_whole: bool = False  # whether the waterfall holds all of it, and nothing fades
    first_view: tuple[float, float] | None = None  # the seconds of its past that a window opens on


class Labeller(Protocol):
    """The side of a recording that takes a user's labels."""

    @property
    def destination(self) -> str:
        """A sentence on where a label goes."""

    def label(self, box: Annotation) -> Path:
        """Saves the box with its text, and returns the metadata's path. Raises OSError or ValueError."""
