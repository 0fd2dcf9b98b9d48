"""How the display is arranged, and the view file that keeps it."""

import dataclasses
import json
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.checks import is_number, require
from ..core.settings import LIMITS, MAX_INPUTS, Settings, band_of
from ..core.update import TRACES
from .reference import Reference

COLOURS = ("afterglow", "viridis", "inferno", "cividis")
DIRECTIONS = ("down", "up", "left")
PICTURE_THEMES = ("dark", "light")
REFERENCE_MODES = ("shown", "difference", "hidden")
MAX_MARKERS = 8
SCALE_KEYWORDS = ("reference_level", "db_per_div")
_ANALYSIS_KEYWORDS = {"fft_size", "band", "correction"}

_MIN_BINS = 8  # in a zoomed picture
_FORMAT, _VERSION = "gr-afterglow view", 2
_MAX_BYTES = 2**24
_MIN_WIDTH = 1e-7  # of a zoom
_MIN_PICTURE, _MAX_PICTURE = (480, 300), 8192  # pixels
_PICTURE_SIZES = "from 480x300 to 8192x8192"
_CHOICES = {"colours": COLOURS, "direction": DIRECTIONS, "measured": TRACES}
_CHOICES |= {"reference_mode": REFERENCE_MODES, "picture_theme": PICTURE_THEMES}


def _is_picture_size(value: Any) -> bool:
    is_pair = isinstance(value, tuple) and tuple(map(type, value)) == (int, int)
    return is_pair and all(least <= side <= _MAX_PICTURE for least, side in zip(_MIN_PICTURE, value, strict=True))


def picture_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX×*]\s*(\d{1,5})\s*", text)
    if not (match and _is_picture_size(size := (int(match[1]), int(match[2])))):
        raise ValueError(f"{text[:40]!r} is not a size {_PICTURE_SIZES}")
    return size


def _is_range(value: Any, minimum: float, maximum: float, gap: float) -> bool:
    is_pair = isinstance(value, tuple) and len(value) == 2 and all(is_number(end, minimum, maximum) for end in value)
    return is_pair and value[1] - value[0] >= gap


@dataclass(frozen=True)
class Zoom:
    """A part of the band, in shares of it, so that it follows a retune."""

    start: float = 0.0
    width: float = 1.0

    def __post_init__(self) -> None:
        require(is_number(self.width, _MIN_WIDTH, 1), "a zoom's width", f"from {_MIN_WIDTH:g} to 1", self.width)
        require(is_number(self.start, 0, 1.000001 - self.width), "a zoom's start", "inside the band", self.start)

    @classmethod
    def between(cls, start: float, stop: float) -> "Zoom":
        """As near to those shares as lies inside."""
        width = 1.0 if stop - start > 1 - 1e-9 else max(_MIN_WIDTH, stop - start)
        return cls(min(max(0.0, start), 1 - width), width)

    def scaled(self, factor: float, anchor: float, bins: float) -> "Zoom":
        """`factor` times as wide. What is at `anchor`, a share of the picture's width, stays there."""
        width = min(1.0, max(_MIN_WIDTH, min(self.width, _MIN_BINS / bins), self.width * factor))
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
    pane_resolved: bool = False
    input: int = 0
    bare: bool = False
    reference_mode: str = "shown"
    difference_scale: tuple[float, float] = (50.0, 10.0)
    picture_size: tuple[int, int] | None = None
    picture_theme: str = "dark"
    reference: Reference | None = None
    # Whether the user or a saved view has set `zoom`, which the display then leaves alone. It is not in the file.
    is_zoom_chosen: bool = dataclasses.field(default=False, compare=False)

    def __post_init__(self) -> None:
        def check(name: str, condition: object, allowed: str) -> None:
            require(condition, name, allowed, getattr(self, name))

        for name, choices in _CHOICES.items():
            check(name, getattr(self, name) in choices, "one of " + ", ".join(map(repr, choices)))
        for name in ("pane_shown", "zero_span", "pane_resolved", "bare"):
            check(name, isinstance(getattr(self, name), bool), "true or false")
        known = isinstance(self.traces, tuple) and all(name in TRACES for name in self.traces)
        check("traces", known, "some of " + ", ".join(map(repr, TRACES)))
        check("contrast", _is_range(self.contrast, 0, 1, 0.049), "two shares of the scale, 0.05 or more apart")
        check("split", is_number(self.split, 0, 1), "from 0 to 1")
        check("band", self.band is None or _is_range(self.band, -1e16, 1e16, math.ulp(0)), "null, or two rising Hz")
        check("spacing", is_number(self.spacing, 0.01, 100), "from 0.01 to 100 band widths")
        check("input", type(self.input) is int and 0 <= self.input < MAX_INPUTS, f"from 0 to {MAX_INPUTS - 1}")
        check("picture_size", self.picture_size is None or _is_picture_size(self.picture_size), _PICTURE_SIZES)
        scale, limits = self.difference_scale, [LIMITS[keyword][:2] for keyword in SCALE_KEYWORDS]
        is_scale = (
            isinstance(scale, tuple) and len(scale) == 2 and all(map(is_number, scale, *zip(*limits, strict=True)))
        )
        check("difference_scale", is_scale, "a top and a division, in dB")
        require(len(self.markers) <= MAX_MARKERS, "markers", f"at most {MAX_MARKERS}", len(self.markers))


def scale_of(settings: Settings) -> dict[str, Any]:
    return {keyword: getattr(settings, keyword) for keyword in SCALE_KEYWORDS}


def view_text(config: DisplayConfig, settings: Settings) -> str:
    analysis: dict[str, Any] = view_settings({"fft_size": settings.fft_size, "band": band_of(settings)}, vars(settings))
    analysis |= {"correction": settings.correction} if settings.correction else {}  # or it would undo a calibration
    about = {"format": _FORMAT, "version": _VERSION, **scale_of(settings), "analysis": analysis}
    fields = dataclasses.asdict(config)
    del fields["is_zoom_chosen"]
    return json.dumps(about | fields, indent=2) + "\n"


def load_view(path: str | Path) -> tuple[DisplayConfig, dict[str, Any]]:
    """The config, and the settings. Whatever the file leaves out has its default."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError(f"it is longer than {_MAX_BYTES:,} bytes")
        return _parse(json.loads(data))
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"view must be a saved view, but {path} cannot be used: {error}") from error


def view_settings(saved: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
    """Those of a view that go with the others. A sweep has no band, and ready-made spectra keep their size."""
    left_out = {"band"} if others.get("sweep") else set()
    left_out |= {"band", "fft_size"} if others.get("spectrum_rate") else set()
    return {keyword: value for keyword, value in saved.items() if keyword not in left_out}


def _parse(saved: Any) -> tuple[DisplayConfig, dict[str, Any]]:
    if not isinstance(saved, dict) or saved.pop("format", None) != _FORMAT:
        raise ValueError(f'it does not say "format": "{_FORMAT}"')
    if (version := saved.pop("version", None)) not in range(1, _VERSION + 1):
        raise ValueError(f"its version is {version!r}, and this gr-afterglow reads up to {_VERSION}")
    scale = {keyword: saved.pop(keyword) for keyword in SCALE_KEYWORDS if keyword in saved}
    analysis = saved.pop("analysis", {})
    is_known = isinstance(analysis, dict) and analysis.keys() <= _ANALYSIS_KEYWORDS
    require(is_known, "analysis", "an object with some of " + ", ".join(sorted(_ANALYSIS_KEYWORDS)), analysis)
    Settings(sample_rate=1e-6, **scale, **analysis)
    fields = {name: tuple(value) if isinstance(value, list) else value for name, value in saved.items()}
    fields["is_zoom_chosen"] = "zoom" in fields
    for name in fields.keys() & {"zoom", "pane_zoom"}:
        fields[name] = _create(Zoom, name, fields[name])
    require(isinstance(markers := fields.get("markers", ()), tuple), "markers", "a list", markers)
    markers = ({"frequency": None} | each if type(each) is dict else each for each in markers)
    fields["markers"] = tuple(_create(Marker, "a marker", each) for each in markers)
    if (reference := fields.get("reference")) is not None:
        blank = dict.fromkeys(field.name for field in dataclasses.fields(Reference))
        fields["reference"] = _create(
            Reference, "reference", blank | reference if type(reference) is dict else reference
        )
    return _create(DisplayConfig, "the view", fields), scale | analysis


def _create(kind: type, name: str, fields: Any) -> Any:
    require(isinstance(fields, dict), name, "an object", fields)
    if unknown := fields.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise ValueError(f"{name} has no field {min(unknown)!r}")
    return kind(**fields)
