"""What the display may ask of the analysis behind it."""

from dataclasses import replace
from typing import Any, Protocol

from ..settings import Settings


class Controls(Protocol):
    """No call may wait for the analysis."""

    @property
    def settings(self) -> Settings: ...

    def change(self, **changes: Any) -> None: ...

    def clear(self) -> None: ...


class Fixed:
    """Controls with no analysis behind them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def change(self, **changes: Any) -> None:
        self.settings = replace(self.settings, **changes)

    def clear(self) -> None:
        pass
