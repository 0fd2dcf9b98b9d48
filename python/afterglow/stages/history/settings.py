"""The keywords of the history. docs/history.md describes them."""

import functools
import math
import os
from dataclasses import dataclass
from pathlib import Path

from ...core.checks import checked_path, is_number, require
from ...core.settings import Settings, refuse_without_samples

MAX_REWIND = 3600.0  # seconds
MIN_FILE_BYTES = 100_000
MIN_HISTORY_MEMORY = 1_000_000  # bytes
_SAMPLE_BYTES = 8  # the most; a stream's type is not known before its first sample


@dataclass(frozen=True)
class HistoryFile:
    """Where the history is written: a row of peak and mean every `interval` seconds, and the trigger's events."""

    path: str | Path
    interval: float = 1.0
    max_bytes: int | None = None

    def __post_init__(self) -> None:
        path, size = checked_path(self.path, "path", "a file's"), self.max_bytes
        require(is_number(self.interval, 0.001, 86400), "interval", "from 0.001 to 86400 s", self.interval)
        is_size = size is None or (is_number(size, MIN_FILE_BYTES, 2**62) and size % 1 == 0)
        require(is_size, "max_bytes", f"None or a whole number from {MIN_FILE_BYTES:,} up", size)
        object.__setattr__(self, "path", path)
        object.__setattr__(self, "interval", float(self.interval))
        object.__setattr__(self, "max_bytes", size and int(size))


@functools.cache
def _memory_bytes() -> float:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf


@dataclass(frozen=True, kw_only=True)
class HistorySettings(Settings):
    rewind: float = 0.0
    history_memory: int = 256 * 2**20  # bytes
    history_file: HistoryFile | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(is_number(self.rewind, 0, MAX_REWIND), "rewind", f"a number from 0 to {MAX_REWIND:g} s", self.rewind)
        object.__setattr__(self, "rewind", float(self.rewind))
        refuse_without_samples(self, "rewind", self.rewind)
        longest = _memory_bytes() / _SAMPLE_BYTES / self.sample_rate
        fits = f"at most {longest:.4g} s at a sample_rate of {self.sample_rate:g}, which fills this machine's memory"
        require(self.rewind <= longest, "rewind", fits, self.rewind)
        size = self.history_memory
        is_size = is_number(size, MIN_HISTORY_MEMORY, 2**62) and size % 1 == 0
        require(is_size, "history_memory", f"a whole number of bytes from {MIN_HISTORY_MEMORY:,} up", size)
        object.__setattr__(self, "history_memory", int(size))
        file: object = self.history_file
        if isinstance(file, str | os.PathLike):
            object.__setattr__(self, "history_file", HistoryFile(Path(file)) if file else None)
        else:
            require(isinstance(file, HistoryFile | None), "history_file", "a HistoryFile, a path or None", file)


def rewind_of(settings: Settings) -> float:
    return settings.rewind if isinstance(settings, HistorySettings) else 0.0


def memory_of(settings: Settings) -> float:
    """The bytes that the history of one input may take."""
    return settings.history_memory / settings.inputs if isinstance(settings, HistorySettings) else math.inf
