"""How the display is arranged, and the view file that keeps it."""

import dataclasses
import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.checks import is_number, require
from ..core.settings import Settings
from ..core.update import TRACES

COLOURS = ("afterglow", "viridis", "inferno", "cividis")
DIRECTIONS = ("down", "up", "left")
MAX_MARKERS = 8
_SCALE_KEYWORDS = ("reference_level", "db_per_div")

_MIN_BINS = 8  # in a zoomed picture
_FORMAT, _VERSION = "gr-afterglow view", 1
_MAX_BYTES = 2**16


def _is_range(value: Any, minimum: float, maximum: float, gap: float) -> bool:
    is_pair = isinstance(value, tuple) and len(value) == 2 and all(is_number(end, minimum, maximum) for end in value)
    return is_pair and value[1] - value[0] >= gap


@dataclass(frozen=True)
class Zoom:
    """A part of the band, in shares of it, so that it follows a retune."""

    start: float = 0.0
    width: float = 1.0

    def __post_init__(self) -> None:
        require(is_number(self.width, 1e-4, 1), "a zoom's width", "from 0.0001 to 1", self.width)
        require(is_number(self.start, 0, 1.000001 - self.width), "a zoom's start", "inside the band", self.start)

    def scaled(self, factor: float, anchor: float, bins: int) -> "Zoom":
        """`factor` times as wide. What is at `anchor`, a share of the picture's width, stays there."""
        width = min(1.0, max(_MIN_BINS / bins, self.width * factor))
        return Zoom(min(max(0.0, self.start + (self.width - width) * anchor), 1 - width), width)

    def panned(self, pictures: float) -> "Zoom":
        return replace(self, start=min(max(0.0, self.start + pictures * self.width), 1 - self.width))


@dataclass(frozen=True)
class Marker:
    frequency: float  # Hz
    follows: bool = False  # the strongest peak in view
    delta: bool = False  # reads relative to the first marker
    noise: bool = False  # reads dB/Hz

    def __post_init__(self) -> None:
        require(is_number(self.frequency), "a marker's frequency", "a number of Hz", self.frequency)
        for name in ("follows", "delta", "noise"):
            require(isinstance(getattr(self, name), bool), f"a marker's {name}", "true or false", getattr(self, name))


@dataclass(frozen=True)
class DisplayConfig:
    """Valid by construction. docs/display.md describes the fields, as the file has them."""

    traces: tuple[str, ...] = ("live", "peak")
    colours: str = "afterglow"
    contrast: tuple[float, float] = (0.0, 1.0)
    direction: str = "down"
    split: float = 0.56
    zoom: Zoom = Zoom()
    pane_shown: bool = False
    pane_zoom: Zoom = Zoom(0.4, 0.2)
    measured: str = "live"
    markers: tuple[Marker, ...] = ()
    band: tuple[float, float] | None = None
    spacing: float = 1.0
    zero_span: bool = True

    def __post_init__(self) -> None:
        def check(name: str, condition: object, allowed: str) -> None:
            require(condition, name, allowed, getattr(self, name))

        for name, choices in (("colours", COLOURS), ("direction", DIRECTIONS), ("measured", TRACES)):
            check(name, getattr(self, name) in choices, "one of " + ", ".join(map(repr, choices)))
        for name in ("pane_shown", "zero_span"):
            check(name, isinstance(getattr(self, name), bool), "true or false")
        known = isinstance(self.traces, tuple) and all(name in TRACES for name in self.traces)
        check("traces", known, "some of " + ", ".join(map(repr, TRACES)))
        check("contrast", _is_range(self.contrast, 0, 1, 0.049), "two shares of the scale, 0.05 or more apart")
        check("split", is_number(self.split, 0, 1), "from 0 to 1")
        check("band", self.band is None or _is_range(self.band, -1e16, 1e16, math.ulp(0)), "null, or two rising Hz")
        check("spacing", is_number(self.spacing, 0.01, 100), "from 0.01 to 100 band widths")
        require(len(self.markers) <= MAX_MARKERS, "markers", f"at most {MAX_MARKERS}", len(self.markers))


def scale_of(settings: Settings) -> dict[str, Any]:
    return {keyword: getattr(settings, keyword) for keyword in _SCALE_KEYWORDS}


def view_text(config: DisplayConfig, settings: Settings) -> str:
    scale = scale_of(settings)
    return json.dumps({"format": _FORMAT, "version": _VERSION} | scale | dataclasses.asdict(config), indent=2) + "\n"


def load_view(path: str | Path) -> tuple[DisplayConfig, dict[str, float]]:
    """The config, and the settings of the scale. Whatever the file leaves out has its default."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError(f"it is longer than {_MAX_BYTES} bytes")
        return _parse(json.loads(data))
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"view must be a saved view, but {path} cannot be used: {error}") from error


def _parse(saved: Any) -> tuple[DisplayConfig, dict[str, float]]:
    if not isinstance(saved, dict) or saved.pop("format", None) != _FORMAT:
        raise ValueError(f'it does not say "format": "{_FORMAT}"')
    if (version := saved.pop("version", None)) != _VERSION:
        raise ValueError(f"its version is {version!r}, and this gr-afterglow reads {_VERSION}")
    scale = {keyword: saved.pop(keyword) for keyword in _SCALE_KEYWORDS if keyword in saved}
    Settings(sample_rate=1, **scale)
    fields = {name: tuple(value) if isinstance(value, list) else value for name, value in saved.items()}
    for name in fields.keys() & {"zoom", "pane_zoom"}:
        fields[name] = _create(Zoom, name, fields[name])
    require(isinstance(markers := fields.get("markers", ()), tuple), "markers", "a list", markers)
    markers = ({"frequency": None} | each if type(each) is dict else each for each in markers)
    fields["markers"] = tuple(_create(Marker, "a marker", each) for each in markers)
    return _create(DisplayConfig, "the view", fields), scale


def _create(kind: type, name: str, fields: Any) -> Any:
    require(isinstance(fields, dict), name, "an object", fields)
    if unknown := fields.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise ValueError(f"{name} has no field {min(unknown)!r}")
    return kind(**fields)
