"""What a session can be told to do. Commands are plain data, so they may come from anywhere."""

from typing import Any, NamedTuple, Protocol

from .settings import Settings


class Configure(NamedTuple):
    """Changes settings, from the next sample on."""

    changes: dict[str, Any]  # by keyword


class Clear(NamedTuple):
    """Forgets traces, density and counts. The waterfall and the time go on."""


class Reset(NamedTuple):
    """Forgets all samples and results."""


class Remark(NamedTuple):
    """Sets the text that updates carry for the status line."""

    text: str


Command = Configure | Clear | Reset | Remark


class Control(Protocol):
    """The side of a session that a display uses. No call may wait for the analysis."""

    @property
    def settings(self) -> Settings: ...

    def apply(self, command: Command) -> None: ...
