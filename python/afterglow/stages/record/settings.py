"""The keyword `record`."""
# ruff: noqa: RUF009  # `setting` returns a dataclass field, and not a default

from dataclasses import dataclass
from pathlib import Path

from ...core.declaration import Commands, Flag, OnBlock, Parameter, Tab, setting
from ...core.kinds import FilePath
from ...core.settings import Settings


@dataclass(frozen=True, kw_only=True)
class RecordSettings(Settings):
    """The keywords of the analysis, and where its samples are recorded."""

    record: str | Path | None = setting(
        None,
        FilePath("a new recording's path", "OUT.sigmf-meta"),
        "Records every sample to a SigMF pair, in its own type, with retunes and gaps.",
        "It never replaces a file.",
        flag=Flag(Commands.CHOSEN),
        parameter=Parameter(Tab.OUTPUT, "Record To", OnBlock.IF_SET, dtype="file_save"),
        needs_samples=True,
    )


def record_of(settings: Settings) -> Path | None:
    """The path that is recorded to on this machine, if there is one."""
    return Path(settings.record) if isinstance(settings, RecordSettings) and settings.record else None
