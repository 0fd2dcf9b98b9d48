"""What a session can be told to do. Commands are plain data, so they may come from anywhere."""

import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from .checks import is_number
from .drawing import PlotRequest
from .settings import LIMITS, Settings, checked_band, restarts
from .update import Subscriber


@dataclass(frozen=True)
class Configure:
    """Changes settings, all at the same sample."""

    changes: dict[str, Any]  # by keyword
    with_rewind: bool = False  # whether a new `record` begins with the samples that `rewind` holds


@dataclass(frozen=True)
class Clear:
    """Forgets traces, density and counts. The waterfall and the time go on."""


@dataclass(frozen=True)
class Reset:
    """Forgets all samples and results."""


@dataclass(frozen=True)
class Remark:
    """Sets the text that updates carry for the status line."""

    text: str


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

    def subscribe(self, subscriber: Subscriber, *, paused: bool = False, plot: PlotRequest | None = None) -> None: ...


def target_of(settings: Settings) -> Target:
    """Returns what a pipeline must be built for. Ready-made spectra need none."""
    return None if settings.spectrum_rate else (settings.device, settings.fft_size)


def _changed(settings: Settings, changes: dict[str, Any]) -> Settings:
    """Returns the settings after those changes, or raises ValueError."""
    allowed = LIMITS["center_frequency"]
    is_retune_only = changes.keys() == {"center_frequency"}
    if is_retune_only and is_number(changes["center_frequency"], allowed.minimum, allowed.maximum):
        # A sweep retunes often, and no other setting depends on the centre, so their checks are spared.
        retuned = copy.copy(settings)
        object.__setattr__(retuned, "center_frequency", float(changes["center_frequency"]))
        return retuned
    if "fft_size" in changes:  # a size that is asked for ends the rule of a resolution bandwidth
        changes = {"resolution_bandwidth": None} | changes
    return replace(settings, **changes)


class Request(NamedTuple):
    """The sum of all commands so far. Commands are counted, not queued, so any number is carried out in one step."""

    settings: Settings
    restarts: int = 0  # how many changes of the settings have made the earlier spectra meaningless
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
        """Returns the request after a command: this very one, if nothing changes. Raises ValueError for a bad one."""
        match command:
            case Configure(changes):
                return self._with_settings(_changed(self.settings, changes))
            case Clear():
                return self._replace(clears=self.clears + 1)
            case Reset():
                return self._replace(resets=self.resets + 1)
            case Remark(text) if text != self.remark:
                return self._replace(remark=text)
            case ZoomBand(band) if band != self.zoom_band:
                checked = checked_band(band, self.settings.sample_rate) if band else None
                return self._replace(zoom_band=checked)
        return self

    def _with_settings(self, settings: Settings) -> "Request":
        if settings == self.settings:
            return self
        if restarts(self.settings, settings):
            return self._replace(settings=settings, restarts=self.restarts + 1)
        return self._replace(settings=settings)
