"""The history's settings: immutable, and valid by construction."""
# ruff: noqa: RUF009  # `setting` returns a dataclass field, and not a default

import math
from dataclasses import dataclass
from pathlib import Path

from ...core.checks import refuse
from ...core.declaration import REQUIRED, Commands, Flag, Parameter, Tab, check_declared, setting
from ...core.kinds import BYTES, SECONDS, FilePath, Nested, Number, Whole
from ...core.machine import memory_bytes
from ...core.settings import Settings

_SAMPLE_BYTES = 8  # the most; a stream's type is not known before its first sample


@dataclass(frozen=True)
class HistoryFile:
    """Where the history is written: a row of peak and mean every `interval` seconds, with events and emissions."""

    path: str | Path = setting(
        REQUIRED,
        FilePath("a file's path", "FILE.afterglow"),
        "The history file to write, or to continue.",
        flag=Flag(name="history_file"),
        parameter=Parameter(dtype="file_save"),
    )
    interval: float = setting(
        1.0,
        Number(0.001, 86400, SECONDS),
        "The time of each row in the history file.",
        "A row is never shorter than the waterfall's rows.",
        flag=Flag(name="history_interval"),
        parameter=Parameter(label="History Interval (s)", id="history_interval"),
    )
    max_bytes: int | None = setting(
        None,
        Whole(100_000, unit=BYTES),
        "The size of the history file past which its oldest rows merge.",
        flag=Flag(name="history_max_bytes"),
        parameter=Parameter(label="History Max Bytes", id="history_max_bytes"),
    )

    def __post_init__(self) -> None:
        check_declared(self)


@dataclass(frozen=True, kw_only=True)
class MemorySettings(Settings):
    """The keywords of the analysis, and those that say how much of the past is in memory. Viewers see these too."""

    rewind: float = setting(
        0.0,
        Number(0, 3600, SECONDS),
        "The time for which samples are kept in memory.",
        "They serve to zoom in to single spectra, and to cut signals out. The run's levels are always kept.",
        flag=Flag(Commands.CHOSEN, default="up to 3"),
        parameter=Parameter(Tab.GENERAL),
        needs_samples=True,
    )
    history_memory: int = setting(
        256 * 2**20,
        Whole(1_000_000, unit=BYTES),
        "The most memory that the history's levels take.",
        "That is for all inputs and tunings together. Past it rows merge sooner, and no burst loses its level.",
        flag=Flag(Commands.CHOSEN),
        parameter=Parameter(Tab.ADVANCED, default="256 * 2**20"),
    )


@dataclass(frozen=True, kw_only=True)
class HistorySettings(MemorySettings):
    """The history's keywords on the machine that keeps it, whose memory must hold `rewind`."""

    history_file: HistoryFile | None = setting(
        None,
        Nested("a HistoryFile or a path", HistoryFile, from_text=True),
        "Writes the history to a file: rows of peak and mean, the trigger's events and the emissions.",
        flag=Flag(Commands.CHOSEN),
        parameter=Parameter(Tab.OUTPUT),
        local=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        longest = memory_bytes() / _SAMPLE_BYTES / self.sample_rate
        if self.rewind > longest:
            limit = f"at most {longest:.4g} s at a sample_rate of {self.sample_rate:g}"
            refuse("rewind", f"{limit}, which fills this machine's memory", self.rewind)


def rewind_of(settings: Settings) -> float:
    """The seconds of samples that are kept on this machine."""
    return settings.rewind if isinstance(settings, HistorySettings) else 0.0


def rewind_in_force(settings: Settings) -> float:
    """The seconds of samples that are kept, here or by the sensor whose settings these are."""
    return settings.rewind if isinstance(settings, MemorySettings) else 0.0


def memory_of(settings: Settings) -> float:
    """The bytes that the history of one input may take on this machine."""
    return settings.history_memory / settings.inputs if isinstance(settings, HistorySettings) else math.inf
