"""What the display may ask of the analysis behind it."""

from typing import Any, Protocol

from ..settings import Settings


class Controls(Protocol):
    """No call may wait for the analysis."""

    @property
    def settings(self) -> Settings: ...

    def change(self, **changes: Any) -> None: ...

    def clear(self) -> None: ...
