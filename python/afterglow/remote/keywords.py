"""Settings as they travel, in either direction. No path is among them, and no text is ever taken for one."""

from dataclasses import dataclass, is_dataclass, replace
from typing import Any

from ..core.declaration import REQUIRED, Setting, declared
from ..core.kinds import Nested, Points
from ..core.settings import Settings
from ..formats.points import names_files
from ..stages.detector import AUTO_GAP
from ..stages.detector.settings import DetectorSettings
from ..stages.history.settings import MemorySettings
from ..stages.trigger.settings import Trigger, TriggerSettings
from .messages import text


class NotAllowed(PermissionError, ValueError):
    """A viewer's request is refused. This is a ValueError too, so the display reports it like any refused setting."""


@dataclass(frozen=True, kw_only=True)
class SensorSettings(TriggerSettings, DetectorSettings, MemorySettings):
    """A sensor's settings, as its viewers see them."""


def _travelling(owner: type) -> dict[str, Setting]:
    return {name: each for name, each in declared(owner).items() if not each.local}


_TRAVELLING = _travelling(SensorSettings)
KEYWORDS = tuple(_TRAVELLING)
CAPTURE_TERMS = tuple(name for name, each in declared(Trigger).items() if each.local)


def plain_keywords(settings: Settings) -> dict[str, Any]:
    """The keywords that travel, as values that JSON can hold."""
    return {keyword: _plain(getattr(settings, keyword)) for keyword in KEYWORDS if hasattr(settings, keyword)}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {name: getattr(value, name) for name in _travelling(type(value))}
    return value


def keywords_for_picture(changes: dict[str, Any]) -> dict[str, Any]:
    """Plain keywords as a picture holds them.

    There `follow_tags` is a boolean and a detector's `gap` a number, so "auto" has a field of its own for each.
    """
    if changes.get("follow_tags") == "auto":
        changes = changes | {"follow_tags": False, "auto_tags": True}
    detector = changes.get("detector")
    if detector and detector["gap"] == "auto":
        changes = changes | {"detector": detector | {"gap": AUTO_GAP}, "auto_gap": True}
    return changes


def keywords_from_picture(plain: dict[str, Any]) -> dict[str, Any]:
    """The keywords in a picture's settings. Those that only a later release knows are left out."""
    keywords = keywords_of({keyword: value for keyword, value in plain.items() if keyword in KEYWORDS})
    if plain.get("auto_tags") is True:
        keywords["follow_tags"] = "auto"
    if plain.get("auto_gap") is True and keywords.get("detector"):
        keywords["detector"] = replace(keywords["detector"], gap="auto")
    return keywords


def keywords_of(plain: dict[str, Any]) -> dict[str, Any]:
    """The keywords that arrived as plain values. It refuses what must not travel, and `Settings` checks the rest."""
    for keyword in plain:
        if keyword not in KEYWORDS:
            raise NotAllowed(f"a viewer cannot set {text(keyword)[:40]}")
    return {keyword: _arrived(_TRAVELLING[keyword], value) for keyword, value in plain.items()}


def _arrived(setting: Setting, value: Any) -> Any:
    if value is None:
        return None
    if isinstance(setting.kind, Nested):
        return _nested(setting.kind, value)
    if isinstance(setting.kind, Points) and (not isinstance(value, list) or names_files(value)):
        raise NotAllowed("a mask or a correction must travel as points, and never as a path")
    return text(value) if isinstance(value, str) else value


def _nested(kind: Nested, plain: dict[str, Any]) -> Any:
    owner = _class_for(kind, plain)
    settings = declared(owner)
    if any(each.local and name in plain for name, each in settings.items()):
        raise NotAllowed("a viewer cannot name a folder on the sensor, or its caps")
    arguments = {name: _arrived(each, plain[name]) for name, each in settings.items() if name in plain}
    return owner(**plain | arguments)  # which refuses any name that it does not know


def _class_for(kind: Nested, plain: dict[str, Any]) -> type:
    """The first class whose required settings are all there, or else the last, which will say what it lacks."""
    for owner in kind.classes:
        if all(name in plain for name, each in declared(owner).items() if each.default is REQUIRED):
            return owner
    return kind.classes[-1]
