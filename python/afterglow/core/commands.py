"""What a session can be told to do. Commands are plain data, so they may come from anywhere."""

import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from .checks import is_number
from .settings import Settings, checked_band, restarts
from .update import Subscriber


@dataclass(frozen=True)
class Configure:
    changes: dict[str, Any]  # by keyword


@dataclass(frozen=True)
class Clear:
    """Forgets traces, density and counts. The waterfall and the time go on."""


@dataclass(frozen=True)
class Reset:
    """Forgets all samples and results."""


@dataclass(frozen=True)
class Remark:
    text: str  # which updates then carry, for the status line


@dataclass(frozen=True)
class ZoomBand:
    """Asks for a second analysis, of that band of one input. Its updates come as the report "zoom"."""

    band: tuple[float, float] | None
    input: int = 0


Command = Configure | Clear | Reset | Remark | ZoomBand
Target = tuple[str | None, int] | None  # the device and the FFT size that a pipeline is built for, if one is needed


class Control(Protocol):
    """The side of a session that a display uses."""

    @property
    def settings(self) -> Settings: ...

    def apply(self, command: Command) -> None: ...

    def subscribe(self, subscriber: Subscriber, *, paused: bool = False) -> None: ...


def target_of(settings: Settings) -> Target:
    """Ready-made spectra need no device."""
    return None if settings.spectrum_rate else (settings.device, settings.fft_size)


def _changed(settings: Settings, changes: dict[str, Any]) -> Settings:
    """A size that is asked for ends the rule of a resolution bandwidth."""
    if changes.keys() == {"center_frequency"} and is_number(center := changes["center_frequency"], -1e15, 1e15):
        object.__setattr__(
            retuned := copy.copy(settings), "center_frequency", float(center)
        )  # nothing else depends on it
        return retuned
    if "fft_size" in changes:
        changes = {"resolution_bandwidth": None} | changes
    return replace(settings, **changes)


class Request(NamedTuple):
    """The sum of all commands so far. They are counted and not queued, so any number is carried out in one step."""

    settings: Settings
    restarts: int = 0
    clears: int = 0
    resets: int = 0
    remark: str = ""
    zoom_band: tuple[float, float] | None = None

    @property
    def target(self) -> Target:
        return target_of(self.settings)

    def differs_beyond_settings(self, other: "Request") -> bool:
        return self._replace(settings=other.settings) != other

    def after(self, command: Command) -> "Request":
        """Raises ValueError for a bad setting. If the command changes nothing, it is this very request."""
        match command:
            case Configure(changes) if (new := _changed(self.settings, changes)) != self.settings:
                return self._replace(settings=new, restarts=self.restarts + restarts(self.settings, new))
            case Clear():
                return self._replace(clears=self.clears + 1)
            case Reset():
                return self._replace(resets=self.resets + 1)
            case Remark(text) if text != self.remark:
                return self._replace(remark=text)
            case ZoomBand(band) if band != self.zoom_band:
                return self._replace(zoom_band=band and checked_band(band, self.settings.sample_rate))
        return self
