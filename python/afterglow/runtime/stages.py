"""The list of stages."""

import os
from dataclasses import dataclass

from ..core.sample_ring import SampleRing
from ..core.stage import Stage, Stages
from ..emissions.settings import DetectorSettings
from ..emissions.stage import EmissionStage
from ..formats.mask_csv import load_mask
from ..history.settings import HistorySettings
from ..history.stage import HistoryStage
from ..remote.settings import ServeSettings
from ..triggers.settings import TriggerSettings
from ..triggers.stage import TriggerStage
from .zoom import ZoomStage


@dataclass(frozen=True, kw_only=True)
class SessionSettings(TriggerSettings, HistorySettings, DetectorSettings, ServeSettings):
    """Every keyword: those of the analysis, and each stage's by inheritance."""

    def __post_init__(self) -> None:
        path: object = self.correction
        if isinstance(path, str | os.PathLike):
            object.__setattr__(self, "correction", load_mask(path, "correction") if path else None)
        super().__post_init__()


def new_stages(collected: bool) -> tuple[Stages, HistoryStage]:
    """All in the order of their turns, and the history among them. Unless events are `collected`, none are kept."""
    history = HistoryStage(SampleRing())
    trigger = TriggerStage(collected, history.ring, history.add_events)
    detector = EmissionStage(collected, history.add_emissions, history.add_coverage)
    stages: Stages = {"trigger": trigger, "detector": detector, "zoom": ZoomStage(history), "history_file": history}
    return stages | {"passes": Stage()}, history  # the last is only for a listener to a sweep
