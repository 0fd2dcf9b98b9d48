"""The settings of a session. They are apart from the stages' code, so that a command can list its flags without it."""

import os
from dataclasses import dataclass

from ..formats.mask_csv import load_mask
from ..remote.settings import ServeSettings
from ..stages.detector.settings import DetectorSettings
from ..stages.history.settings import HistorySettings
from ..stages.trigger.settings import TriggerSettings


@dataclass(frozen=True, kw_only=True)
class SessionSettings(TriggerSettings, HistorySettings, DetectorSettings, ServeSettings):
    """Every keyword: those of the analysis, and each stage's by inheritance. A correction may be a file's path."""

    def __post_init__(self) -> None:
        path: object = self.correction
        if isinstance(path, str | os.PathLike):
            object.__setattr__(self, "correction", load_mask(path, "correction") if path else None)
        super().__post_init__()
