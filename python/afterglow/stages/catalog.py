"""The list of stages that find things. A stage that is named here reaches the history file and every viewer."""

from ..core.report import Report
from ..core.stage import FindingStage
from .detector.stage import EmissionStage
from .history.stage import HistoryReport
from .trigger.stage import TriggerStage

STAGES: list[type[FindingStage]] = [TriggerStage, EmissionStage]  # in the order of their turns


def report_types() -> list[type[Report]]:
    """Returns the types of all stages' reports, the history's among them."""
    return [stage.report_type for stage in STAGES] + [HistoryReport]
