"""The public methods that `Analyzer` and every sink have in common."""

from collections.abc import Callable
from typing import Any

from ..core.commands import Configure, Reset
from ..frame import Frame, frame_of
from ..triggers.event import Event
from .session import Session
from .stages import SessionSettings


def _setter(keyword: str) -> Callable[["Adapter", Any], None]:
    def setter(self: "Adapter", value: Any) -> None:
        self._session.apply(Configure({keyword: value}))

    setter.__name__ = setter.__qualname__ = f"set_{keyword}"
    setter.__doc__ = f"Changes `{keyword}` from the next sample on."
    return setter


class Adapter:
    """Any thread may call these methods."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def settings(self) -> SessionSettings:
        return self._session.settings

    def frame(self) -> Frame:
        """The results for every sample so far, also after the stream has ended."""
        return frame_of(self._session.update())

    def events(self) -> list[Event]:
        """The trigger's events since the last call, oldest first, with their captures on disk."""
        return self._session.collect("trigger")

    def reset(self) -> None:
        """Forgets all samples and results: the next sample is the first, at time 0."""
        self._session.apply(Reset())

    set_sample_rate = _setter("sample_rate")
    set_center_frequency = _setter("center_frequency")
    set_fft_size = _setter("fft_size")
    set_overlap = _setter("overlap")
    set_window = _setter("window")
    set_reference_level = _setter("reference_level")
    set_db_per_div = _setter("db_per_div")
    set_level_offset = _setter("level_offset")
    set_persistence = _setter("persistence")
    set_average_time = _setter("average_time")
    set_waterfall_span = _setter("waterfall_span")
    set_waterfall_detector = _setter("waterfall_detector")
    set_device = _setter("device")
    set_frame_rate = _setter("frame_rate")
    set_on_overload = _setter("on_overload")
    set_follow_tags = _setter("follow_tags")
    set_trigger = _setter("trigger")
