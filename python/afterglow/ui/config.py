"""How the display is arranged: its traces, colours, zooms and markers. `view_file.py` saves and loads it."""

import dataclasses
import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..core.checks import is_number, require
from ..core.settings import LIMITS, MAX_INPUTS, Settings
from ..core.update import TRACES
from .reference import Reference

COLOURS = ("afterglow", "viridis", "inferno", "cividis")
DIRECTIONS = ("down", "up", "left")
PICTURE_THEMES = ("dark", "light")
REFERENCE_MODES = ("shown", "difference", "hidden")
MAX_MARKERS = 8
SCALE_KEYWORDS = ("reference_level", "db_per_div")

_CHOICES = {
    "colours": COLOURS,
    "direction": DIRECTIONS,
    "measured": TRACES,
    "reference_mode": REFERENCE_MODES,
    "picture_theme": PICTURE_THEMES,
}
_MIN_BINS = 8  # in a zoomed picture; fewer show nothing more
_MIN_WIDTH = 1e-7  # of a zoom; a few bins of the widest sweep are more
_MIN_CONTRAST = 0.049  # 0.05 of the scale, less the rounding of a difference
_MAX_HERTZ = 1e16  # beyond every frequency that the settings allow
_MIN_PICTURE_WIDTH = 480  # pixels, which the axes and the caption need
_MIN_PICTURE_HEIGHT = 300
_MAX_PICTURE_SIDE = 8192  # which bounds the memory
_PICTURE_SIZES = f"from {_MIN_PICTURE_WIDTH}x{_MIN_PICTURE_HEIGHT} to {_MAX_PICTURE_SIDE}x{_MAX_PICTURE_SIDE}"


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2


def _is_range(value: Any, minimum: float, maximum: float, min_width: float) -> bool:
    if not (_is_pair(value) and all(is_number(end, minimum, maximum) for end in value)):
        return False
    low, high = value
    return high - low >= min_width


def _is_picture_size(value: Any) -> bool:
    if not (_is_pair(value) and all(type(side) is int for side in value)):
        return False
    width, height = value
    return _MIN_PICTURE_WIDTH <= width <= _MAX_PICTURE_SIDE and _MIN_PICTURE_HEIGHT <= height <= _MAX_PICTURE_SIDE


def _is_scale(value: Any) -> bool:
    """Whether a value is a pair of what the SCALE_KEYWORDS allow."""
    if not _is_pair(value):
        return False
    for keyword, number in zip(SCALE_KEYWORDS, value, strict=True):
        allowed = LIMITS[keyword]
        if not is_number(number, allowed.minimum, allowed.maximum):
            return False
    return True


def picture_size(text: str) -> tuple[int, int]:
    """Reads a width and a height in pixels, such as 1200x750."""
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX×*]\s*(\d{1,5})\s*", text)
    if match:
        size = int(match[1]), int(match[2])
        if _is_picture_size(size):
            return size
    raise ValueError(f"{text[:40]!r} is not a size {_PICTURE_SIZES}")


@dataclass(frozen=True)
class Zoom:
    """A part of the band, in shares of it, so that it follows a retune."""

    start: float = 0.0
    width: float = 1.0

    def __post_init__(self) -> None:
        require(is_number(self.width, _MIN_WIDTH, 1), "a zoom's width", f"from {_MIN_WIDTH:g} to 1", self.width)
        last_start = 1.000001 - self.width  # a file may have rounded both
        require(is_number(self.start, 0, last_start), "a zoom's start", "inside the band", self.start)

    @classmethod
    def between(cls, start: float, stop: float) -> "Zoom":
        """The zoom from one share of the band to another, moved inside the band if need be."""
        is_whole = stop - start > 1 - 1e-9
        return cls._inside(start, 1.0 if is_whole else max(_MIN_WIDTH, stop - start))

    def scaled(self, factor: float, anchor: float, bins: float) -> "Zoom":
        """This zoom made `factor` times as wide, in a band of so many `bins`.

        What is at `anchor`, a share of the picture's width, stays there.
        """
        narrowest = max(_MIN_WIDTH, min(self.width, _MIN_BINS / bins))
        width = min(1.0, max(narrowest, self.width * factor))
        return self._inside(self.start + (self.width - width) * anchor, width)

    def panned(self, pictures: float) -> "Zoom":
        """This zoom moved up in frequency by so many times its own width."""
        return self._inside(self.start + pictures * self.width, self.width)

    @classmethod
    def _inside(cls, start: float, width: float) -> "Zoom":
        return cls(min(max(0.0, start), 1 - width), width)


class AnalysisStep(NamedTuple):
    """What was analysed and in view before the display chose a band, so that the user can go back to it."""

    band: tuple[float, float] | None  # Hz
    fft_size: int
    zoom: Zoom


@dataclass(frozen=True)
class Marker:
    """A place on the spectrum whose level is read out."""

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
    """Everything about the display that a saved view keeps, under these names. It is valid by construction."""

    traces: tuple[str, ...] = ("live", "peak")  # that are drawn
    colours: str = "afterglow"
    contrast: tuple[float, float] = (0.0, 1.0)  # the shares of the scale between which the waterfall's colours run
    direction: str = "down"  # in which the waterfall moves
    split: float = 0.56  # the spectrum's share of the height that it has with the waterfall
    zoom: Zoom = Zoom()
    pane_shown: bool = False  # whether the zoom pane is
    pane_zoom: Zoom = Zoom(0.4, 0.2)
    measured: str = "live"  # the trace that markers and the band read
    markers: tuple[Marker, ...] = ()
    band: tuple[float, float] | None = None  # Hz, marked for measuring
    spacing: float = 1.0  # of that band's adjacent channels, in its widths
    zero_span: bool = True  # whether its power is drawn against time
    pane_resolved: bool = False  # whether the zoom pane has an analysis of its own
    input: int = 0  # whose density and waterfall show
    bare: bool = False  # whether the controls are folded away
    reference_mode: str = "shown"
    difference_scale: tuple[float, float] = (50.0, 10.0)  # dB at the top, and per division
    picture_size: tuple[int, int] | None = None  # pixels of an export; None for the window's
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
        are_traces = isinstance(self.traces, tuple) and all(name in TRACES for name in self.traces)
        check("traces", are_traces, "some of " + ", ".join(map(repr, TRACES)))
        check("contrast", _is_range(self.contrast, 0, 1, _MIN_CONTRAST), "two shares of the scale, 0.05 or more apart")
        check("split", is_number(self.split, 0, 1), "from 0 to 1")
        is_band = self.band is None or _is_range(self.band, -_MAX_HERTZ, _MAX_HERTZ, min_width=math.ulp(0))
        check("band", is_band, "null, or two rising Hz")
        check("spacing", is_number(self.spacing, 0.01, 100), "from 0.01 to 100 band widths")
        check("input", type(self.input) is int and 0 <= self.input < MAX_INPUTS, f"from 0 to {MAX_INPUTS - 1}")
        check("picture_size", self.picture_size is None or _is_picture_size(self.picture_size), _PICTURE_SIZES)
        check("difference_scale", _is_scale(self.difference_scale), "a top and a division, in dB")
        require(len(self.markers) <= MAX_MARKERS, "markers", f"at most {MAX_MARKERS}", len(self.markers))


def scale_of(settings: Settings) -> dict[str, Any]:
    """The settings that make the level axis, by keyword."""
    return {keyword: getattr(settings, keyword) for keyword in SCALE_KEYWORDS}
