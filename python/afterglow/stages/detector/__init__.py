"""The emission detector: finds, measures and lists every signal. Other folders import from here."""

from .cursor import EmissionCursor
from .emission import NO_EMISSIONS, Emission, EmissionReport, emission_report, listed, table_of
from .emitters import Emitter, grouped, is_like
from .files import as_csv, as_json, load_bands
from .settings import EmissionDetector, detector_of

__all__ = [
    "NO_EMISSIONS",
    "Emission",
    "EmissionCursor",
    "EmissionDetector",
    "EmissionReport",
    "Emitter",
    "as_csv",
    "as_json",
    "detector_of",
    "emission_report",
    "grouped",
    "is_like",
    "listed",
    "load_bands",
    "table_of",
]
