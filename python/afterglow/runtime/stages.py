"""The list of stages."""

import os
from dataclasses import dataclass

from ..analysis.interface import Consumers
from ..core.sample_ring import SampleRing
from ..formats.mask_csv import load_mask
from ..remote.settings import ServeSettings
from ..stages.detector.settings import DetectorSettings
from ..stages.detector.stage import EmissionStage
from ..stages.history.settings import HistorySettings
from ..stages.history.stage import HistoryStage
from ..stages.trigger.settings import TriggerSettings
from ..stages.trigger.stage import TriggerStage
from .zoom import ZoomStage


@dataclass(frozen=True, kw_only=True)
class SessionSettings(TriggerSettings, HistorySettings, DetectorSettings, ServeSettings):
    """Every keyword: those of the analysis, and each stage's by inheritance."""

    def __post_init__(self) -> None:
        path: object = self.correction
        if isinstance(path, str | os.PathLike):
            object.__setattr__(self, "correction", load_mask(path, "correction") if path else None)
        super().__post_init__()


def new_stages(collected: bool) -> tuple[Consumers, HistoryStage]:
    """All stages in the order of their turns, and the history among them. Unless `collected`, no events are kept."""
    history = HistoryStage(SampleRing())
    trigger = TriggerStage(collected, history.ring, history.add_events)
    detector = EmissionStage(collected, history.add_emissions, history.add_coverage)
    zoom = ZoomStage(history.kept)
    consumers = Consumers(
        stages={"trigger": trigger, "detector": detector, "zoom": zoom, "history_file": history},
        on_request=zoom.follow,
        on_rows=history.add_rows,
        needs_rows=lambda: history.needs_rows,
        kept_samples=history.kept,
    )
    return consumers, history
