"""Flags that several commands share, and the numbers that people type into them."""

import argparse
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from ..core import quantities
from ..core.windows import WINDOWS
from ..ui.config import DisplayConfig, load_view, view_settings


def typed(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """argparse would hide a ValueError's message."""

    def convert(text: str) -> Any:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(error) from None

    return convert


hertz, seconds, decibels = typed(quantities.hertz), typed(quantities.seconds), typed(quantities.decibels)
share, count = typed(quantities.share), typed(quantities.count)


def path(text: str) -> Path:
    """A shell leaves the ~ in --flag=~/file alone."""
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


_SETTINGS: dict[str, tuple[Callable[[str], Any], str | tuple[str, str], str]] = {
    "fft_size": (count, "POINTS", "a power of two from 64 to 65536 (default 1024)"),
    "resolution_bandwidth": (hertz, "HZ", "at most this; it chooses the size, and narrows the band if it must"),
    "band": (hertz, ("LOW", "HIGH"), "analyse only this band, in absolute Hz, with all the bins"),
    "sweep": (hertz, ("LOW", "HIGH"), "one picture of this range, from many tunings; a radio is stepped through it"),
    "sweep_offset": (hertz, "HZ", "take each tuning's part this far from its centre, away from the DC spike"),
    "settle_time": (seconds, "SECONDS", "left out after each retune (default: none, or what a radio seems to need)"),
    "overlap": (lambda text: text if text == "auto" else share(text), "SHARE", "from 0 up to 1, or auto (the default)"),
    "window": (str.lower, "NAME", f"one of {', '.join(WINDOWS)} (default: the first)"),
    "device": (str, "DEVICE", "cpu, gpu, platform:device indices or part of a name (default: the best that works)"),
    "level_offset": (decibels, "DB", "dBm at 0 dBFS; it is added to every level"),
    "correction": (path, "FILE.csv", "(Hz, dB) points that are added to every level, as for an antenna or a cable"),
    "reference_level": (decibels, "DB", "the top of the scale"),
    "db_per_div": (decibels, "DB", "the height of each of its ten divisions"),
    "waterfall_detector": (str.lower, "NAME", "peak (the default) or average"),
    "waterfall_span": (seconds, "SECONDS", "the time that the waterfall holds (default 5)"),
    "persistence": (seconds, "SECONDS", "the fading of density and peak, or inf (default 1)"),
    "average_time": (seconds, "SECONDS", "the fading of the live trace (default 0.1)"),
    "frame_rate": (hertz, "PER_SECOND", "frames, at most (default 60)"),
}
ANALYSIS: tuple[str, ...] = (
    "fft_size",
    "resolution_bandwidth",
    "band",
    "overlap",
    "window",
    "device",
    "level_offset",
    "correction",
)
ANALYSIS += ("sweep", "sweep_offset", "settle_time")
PICTURE = (*ANALYSIS, "reference_level", "db_per_div", "waterfall_detector")
DISPLAY = tuple(_SETTINGS)
_SIZES = "fft_size", "resolution_bandwidth"


def add_settings(parser: argparse.ArgumentParser, keywords: Collection[str]) -> None:
    group = parser.add_argument_group("analysis")
    sizes = group.add_mutually_exclusive_group() if "fft_size" in keywords else group
    for keyword in keywords:
        kind, metavar, text = _SETTINGS[keyword]
        names = ["--" + keyword.replace("_", "-")] + ["--rbw"] * (keyword == "resolution_bandwidth")
        values = len(metavar) if isinstance(metavar, tuple) else None
        add = (sizes if keyword in _SIZES else group).add_argument
        add(*names, type=kind, nargs=values, metavar=metavar, help=text)


def given(options: argparse.Namespace, keywords: Iterable[str] = _SETTINGS) -> dict[str, Any]:
    return {keyword: value for keyword in keywords if (value := getattr(options, keyword, None)) is not None}


def refuse(options: argparse.Namespace, keywords: Iterable[str], reason: str) -> None:
    if strays := given(options, keywords):
        raise ValueError(f"--{min(strays).replace('_', '-')} {reason}")


def add_view(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--view", type=path, metavar="FILE.json", help="a saved view: scale, colours, zoom and markers")


def display(options: argparse.Namespace, default: DisplayConfig | None = None) -> tuple[DisplayConfig, dict[str, Any]]:
    """What `--view` says, and the settings. Flags beat the view's scale."""
    config, scale = load_view(options.view) if options.view else (default or DisplayConfig(), {})
    return config, view_settings(scale, vars(options)) | given(options)
