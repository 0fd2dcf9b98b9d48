"""The list of stages."""

from dataclasses import dataclass

from ..core.sample_ring import SampleRing
from ..core.stage import Stage
from ..emissions.settings import DetectorSettings
from ..emissions.stage import EmissionStage
from ..history.settings import HistorySettings
from ..history.stage import HistoryStage
from ..triggers.settings import TriggerSettings
from ..triggers.stage import TriggerStage

Stages = dict[str, Stage]  # by the keyword that switches each on


@dataclass(frozen=True, kw_only=True)
class SessionSettings(TriggerSettings, HistorySettings, DetectorSettings):
    """Every keyword: those of the analysis, and each stage's by inheritance."""


def new_stages(collected: bool) -> tuple[Stages, HistoryStage]:
    """All in the order of their turns, and the history among them. Unless events are `collected`, none are kept."""
    history = HistoryStage(SampleRing())
    trigger = TriggerStage(collected, history.ring, history.add_events)
    return {
        "trigger": trigger,
        "detector": EmissionStage(collected, history.add_emissions),
        "history_file": history,
    }, history
