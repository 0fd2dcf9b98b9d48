"""The public methods that `Analyzer` and every sink have in common."""

from pathlib import Path
from typing import Any

from ..core.checks import is_number, require
from ..core.commands import Configure, Reset
from ..core.declaration import Setting, declared
from ..core.emission import Emission
from ..core.event import Event
from ..core.settings import Settings, refuse_without_samples
from ..frame import Frame, frame_of
from ..past.cut import Cut
from ..past.spectrogram import Spectrogram
from ..stages.record.settings import record_of
from .session import Session
from .settings import SessionSettings


class Adapter:
    """A session's public methods, with a `set_<keyword>(value)` for every setting. Any thread may call them."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def settings(self) -> Settings:
        return self._session.settings

    def frame(self, input: int = 0) -> Frame:
        """The results for every sample so far, also after the stream has ended."""
        return frame_of(self._input(input).update())

    def events(self, input: int = 0) -> list[Event]:
        """The trigger's events since the last call, oldest first, with their captures on disk."""
        return self._input(input).collect("trigger")

    def emissions(self, input: int = 0) -> list[Emission]:
        """The emissions that have ended since the last call, by their start. The end of the stream ends them all."""
        return self._input(input).collect("detector")

    def spectrogram(
        self,
        start: float,
        stop: float,
        rows: int = 1000,
        *,
        low: float | None = None,
        high: float | None = None,
        detector: str = "peak",
        input: int = 0,
    ) -> Spectrogram:
        """Any part of the whole run, from `start` to `stop` seconds, as `rows` equal slices."""
        return self._input(input).past.spectrogram(self.settings, start, stop, rows, low, high, detector)

    def cut(
        self, start: float, stop: float, low: float | None = None, high: float | None = None, *, input: int = 0
    ) -> Cut:
        """The samples from `start` up to `stop` seconds, within `rewind`. `low` and `high` Hz limit their band."""
        refuse_without_samples(self.settings, "cut", True)
        return self._input(input).past.cut(start, stop, low, high)

    def set_record(self, value: str | Path | None) -> None:
        """Changes `record` from the next sample on. A recording that this ends is whole on disk when it returns."""
        was_recording = record_of(self.settings) is not None
        self._session.apply(Configure({"record": value}))
        if was_recording:
            self._session.drain_recording()

    def reset(self) -> None:
        """Forgets all samples and results: the next sample is the first, at time 0."""
        self._session.apply(Reset())

    def _input(self, number: int) -> Session:
        sessions = self._session.inputs
        require(is_number(number) and number in range(len(sessions)), "input", f"from 0 to {len(sessions) - 1}", number)
        return sessions[int(number)]


def _add_setter(setting: Setting) -> None:
    keyword = setting.name

    def setter(self: Adapter, value: Any) -> None:
        self._session.apply(Configure({keyword: value}))

    setter.__name__ = f"set_{keyword}"
    setter.__qualname__ = setter.__name__
    setter.__doc__ = f"Changes `{keyword}` from the next sample on. {setting.help}"
    setattr(Adapter, setter.__name__, setter)


for _setting in declared(SessionSettings).values():
    if not hasattr(Adapter, f"set_{_setting.name}"):
        _add_setter(_setting)
