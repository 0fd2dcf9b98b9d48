"""The public methods that `Analyzer` and every sink have in common."""

from dataclasses import fields
from typing import Any

from ..core.commands import Configure, Reset
from ..core.settings import Settings
from ..emissions.emission import Emission
from ..frame import Frame, frame_of
from ..history.cut import Cut
from ..history.spectrogram import Spectrogram
from ..triggers.event import Event
from .session import Session
from .stages import SessionSettings


class Adapter:
    """There is also a `set_<keyword>(value)` for every keyword. Any thread may call any of them."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def settings(self) -> Settings:
        return self._session.settings

    def frame(self) -> Frame:
        """The results for every sample so far, also after the stream has ended."""
        return frame_of(self._session.update())

    def events(self) -> list[Event]:
        """The trigger's events since the last call, oldest first, with their captures on disk."""
        return self._session.collect("trigger")

    def emissions(self) -> list[Emission]:
        """Those that have ended since the last call, by their start. The end of the stream ends them all."""
        return self._session.collect("detector")

    def spectrogram(
        self,
        start: float,
        stop: float,
        rows: int = 1000,
        *,
        low: float | None = None,
        high: float | None = None,
        detector: str = "peak",
    ) -> Spectrogram:
        """Any part of the whole run, from `start` to `stop` seconds, as `rows` equal slices."""
        return self._session.archive.spectrogram(self.settings, start, stop, rows, low, high, detector)

    def cut(self, start: float, stop: float) -> Cut:
        """The samples from `start` up to `stop` seconds, which must lie within `rewind`."""
        return self._session.archive.cut(start, stop)

    def reset(self) -> None:
        """Forgets all samples and results: the next sample is the first, at time 0."""
        self._session.apply(Reset())


def _add_setter(keyword: str) -> None:
    def setter(self: Adapter, value: Any) -> None:
        self._session.apply(Configure({keyword: value}))

    setter.__name__ = setter.__qualname__ = f"set_{keyword}"
    setter.__doc__ = f"Changes `{keyword}` from the next sample on."
    setattr(Adapter, setter.__name__, setter)


for _field in fields(SessionSettings):
    _add_setter(_field.name)
