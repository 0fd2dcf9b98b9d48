"""The settings of a session. They are apart from the stages' code, so that a command can list its flags without it."""

from dataclasses import dataclass

from ..core.correction import net_correction
from ..formats.points import CALIBRATIONS, load_calibration, names_files
from ..remote.settings import ServeSettings
from ..stages.detector.settings import DetectorSettings
from ..stages.history.settings import HistorySettings
from ..stages.record.settings import RecordSettings
from ..stages.trigger.settings import TriggerSettings
from ..web.settings import WebSettings


@dataclass(frozen=True, kw_only=True)
class SessionSettings(WebSettings, TriggerSettings, HistorySettings, DetectorSettings, RecordSettings, ServeSettings):
    """Every keyword: those of the analysis, and each stage's by inheritance. A calibration may be given as files."""

    def __post_init__(self) -> None:
        """Files are read last, since the band tells whether a table's bare frequencies can be Hz."""
        files = {keyword: getattr(self, keyword) for keyword in CALIBRATIONS if names_files(getattr(self, keyword))}
        for keyword in files:
            object.__setattr__(self, keyword, None)
        super().__post_init__()
        for keyword, names in files.items():
            object.__setattr__(self, keyword, load_calibration(names, keyword, self))
        net_correction(self.correction, self.response)  # which refuses too large a sum
