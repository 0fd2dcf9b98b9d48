"""The emission detector: finds, measures and lists every signal. Other folders import from here."""

from .cursor import EmissionCursor
from .emission import EmissionReport, emission_report
from .emitters import Emitter, grouped, is_like
from .files import as_csv, load_bands
from .pauses import AUTO_GAP
from .settings import EmissionDetector, detector_of

__all__ = [
    "AUTO_GAP",
    "EmissionCursor",
    "EmissionDetector",
    "EmissionReport",
    "Emitter",
    "as_csv",
    "detector_of",
    "emission_report",
    "grouped",
    "is_like",
    "load_bands",
]
