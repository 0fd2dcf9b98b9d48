"""Settings as they travel, in either direction. No path is among them, and no text is ever taken for one."""

from dataclasses import dataclass, fields
from typing import Any

from ..core.checks import require
from ..core.settings import Settings
from ..stages.detector.settings import DetectorSettings, EmissionDetector
from ..stages.history.settings import HistorySettings
from ..stages.trigger.settings import DensityTrigger, MaskTrigger, Trigger, TriggerSettings
from .messages import number, text

CAPTURE_TERMS = "directory", "max_captures", "max_bytes"  # of a trigger; they are the sensor's own affair


class NotAllowed(PermissionError, ValueError):
    """It is a ValueError too, so that the display reports it like any other setting that is refused."""


@dataclass(frozen=True, kw_only=True)
class SensorSettings(TriggerSettings, DetectorSettings):
    """A sensor's, as its viewers see them."""

    rewind: float = 0.0
    history_memory: int = HistorySettings.history_memory

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.rewind, int | float), "rewind", "a number of seconds", self.rewind)
        object.__setattr__(self, "rewind", number(self.rewind, 0))
        object.__setattr__(self, "history_memory", int(number(self.history_memory, 0, 2**62)))


KEYWORDS = tuple(field.name for field in fields(SensorSettings))


def plain_keywords(settings: Settings) -> dict[str, Any]:
    return {keyword: _plain(getattr(settings, keyword)) for keyword in KEYWORDS if hasattr(settings, keyword)}


def keywords_for_picture(changes: dict[str, Any]) -> dict[str, Any]:
    """Plain keywords as a picture holds them. There `follow_tags` is a boolean, so "auto" has a field of its own."""
    if changes.get("follow_tags") == "auto":
        return changes | {"follow_tags": False, "auto_tags": True}
    return changes


def keywords_from_picture(plain: dict[str, Any]) -> dict[str, Any]:
    """The keywords in a picture's settings. Those that only a later release knows are left out."""
    keywords = keywords_of({keyword: value for keyword, value in plain.items() if keyword in KEYWORDS})
    if plain.get("auto_tags") is True:
        keywords["follow_tags"] = "auto"
    return keywords


def _plain(value: Any) -> Any:
    if isinstance(value, Trigger | EmissionDetector):
        return {name: each for name, each in vars(value).items() if name not in CAPTURE_TERMS}
    return value


def keywords_of(plain: dict[str, Any]) -> dict[str, Any]:
    """Settings check the rest."""
    return {keyword: _value(keyword, value) for keyword, value in plain.items()}


def _value(keyword: str, value: Any) -> Any:
    if keyword not in KEYWORDS:
        raise NotAllowed(f"a viewer cannot set {text(keyword)[:40]}")
    if value is None:
        return None
    if keyword == "trigger":
        if value.keys() & CAPTURE_TERMS:
            raise NotAllowed("a viewer cannot name a folder on the sensor, or its caps")
        return MaskTrigger(**value | {"mask": _points(value["mask"])}) if "mask" in value else DensityTrigger(**value)
    if keyword == "detector":
        return EmissionDetector(**value)
    return _points(value) if keyword == "correction" else text(value) if isinstance(value, str) else value


def _points(value: Any) -> Any:
    if not isinstance(value, list):
        raise NotAllowed("a mask or a correction must travel as points, and never as a path")
    return value
