"""The sum of all commands so far."""

from dataclasses import replace
from typing import NamedTuple

from ..core.commands import Clear, Command, Configure, Remark, Reset
from ..core.settings import restarts
from .stages import SessionSettings

Target = tuple[str | None, int]  # the device and the FFT size that a pipeline is built for


class Request(NamedTuple):
    """Commands are counted and not queued, so any number of them is carried out in one step."""

    settings: SessionSettings
    restarts: int = 0
    clears: int = 0
    resets: int = 0
    remark: str = ""

    @property
    def target(self) -> Target:
        return self.settings.device, self.settings.fft_size

    def after(self, command: Command) -> "Request":
        """Raises ValueError for a bad setting. If the command changes nothing, it is this very request."""
        match command:
            case Configure(changes) if (new := replace(self.settings, **changes)) != self.settings:
                return self._replace(settings=new, restarts=self.restarts + restarts(self.settings, new))
            case Clear():
                return self._replace(clears=self.clears + 1)
            case Reset():
                return self._replace(resets=self.resets + 1)
            case Remark(text) if text != self.remark:
                return self._replace(remark=text)
        return self
