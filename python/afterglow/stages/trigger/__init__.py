"""The trigger stage: from a limit test of every spectrum to events and captures. Other folders import from here."""

from .learning import learnt_mask
from .report import TriggerReport, trigger_report
from .settings import DensityTrigger, MaskTrigger, Trigger, trigger_of

__all__ = [
    "DensityTrigger",
    "MaskTrigger",
    "Trigger",
    "TriggerReport",
    "learnt_mask",
    "trigger_of",
    "trigger_report",
]
