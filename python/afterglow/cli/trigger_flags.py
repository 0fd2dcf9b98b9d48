"""A trigger's flags."""

import argparse
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core import quantities
from ..core.commands import Configure, Request
from ..core.declaration import Flag, declared
from ..core.geometry import bin_frequencies
from ..core.mask import MAX_HERTZ, Mask
from ..core.measurable import searched_range
from ..core.settings import Settings
from ..formats.capture import check_directory
from ..formats.points import load_mask
from ..stages.trigger.settings import DensityTrigger, MaskTrigger, Trigger, limit_levels
from . import flags

WATCH_DIRECTORY = Path("captures")  # the flag has this very object unless it is given
_BOX_SETTINGS = [each for name, each in declared(DensityTrigger).items() if name not in declared(Trigger)]


class _GivenMask(NamedTuple):
    """The value of `--mask`."""

    points: Mask
    path: Path | None = None  # that they were read from


def _mask(text: str) -> _GivenMask:
    try:
        level = quantities.decibels(text)
    except ValueError:
        return _GivenMask(load_mask(text), flags.path(text))
    return _GivenMask(((-MAX_HERTZ, level), (MAX_HERTZ, level)))


def add_mask(add_argument: Callable[..., Any]) -> None:
    text = "a flat level, or a file of (Hz, dB) points"
    add_argument("--mask", type=flags.typed(_mask), metavar="DB|FILE.csv", help=text)


def add_arguments(parser: argparse.ArgumentParser, watching: bool) -> None:
    """Adds a trigger's flags. When `watching`, one is required, may be learnt, and keeps captures by default."""
    group = parser.add_argument_group("trigger")
    add = group.add_argument
    choose = group.add_mutually_exclusive_group(required=watching).add_argument
    add_mask(choose)
    if watching:
        choose("--learn", type=flags.seconds, metavar="SECONDS", help="make the mask from the first seconds' max hold")
    choose("--box", nargs=4, metavar=("LOW", "HIGH", "BOTTOM", "TOP"), help="a density trigger's box, in Hz and dB")
    if watching:
        add("--margin", type=flags.decibels, metavar="DB", help="the room that a learnt mask leaves (default: 10)")
        add("--save-mask", type=flags.path, metavar="FILE.csv", help="keep a learnt mask, for another time")
    flags.add_flags(add, _BOX_SETTINGS)

    add = parser.add_argument_group("events and captures").add_argument
    directory = declared(Trigger)["directory"]
    if watching:
        watchers_flag = Flag(default=WATCH_DIRECTORY.name)
        flags.add_flag(add, directory._replace(flag=watchers_flag), default=WATCH_DIRECTORY)
        add("--no-captures", dest="directory", action="store_const", const=None, help="events only")
    else:
        flags.add_flag(add, directory)
    flags.add_flags(add, declared(Trigger).values())


def trigger(options: argparse.Namespace) -> Trigger:
    """The trigger that the flags describe. With no mask or box yet it has a stand-in, so that the rest is checked."""
    if not options.box:
        flags.refuse(options, [each.flag_name for each in _BOX_SETTINGS], "goes with --box only")
        mask = options.mask or _mask("0")
        return MaskTrigger(mask.points, **flags.arguments_for(options, Trigger))
    low, high, bottom, top = options.box
    box: dict[str, Any] = {
        "frequencies": (quantities.hertz(low), quantities.hertz(high)),
        "levels": (quantities.decibels(bottom), quantities.decibels(top)),
    }
    return DensityTrigger(**flags.arguments_for(options, DensityTrigger) | box)


def _tested_frequencies(settings: Settings) -> np.ndarray:
    """The Hz of the bins in which a trigger can fire."""
    frequencies = bin_frequencies(settings)
    low, high = searched_range(settings)
    return frequencies[(low <= frequencies) & (frequencies <= high)]


def check(trigger: Any, settings: Settings, centers: list[float], advice: str) -> None:
    """Refuses a trigger that could fire at none of the `centers`, or keep no capture, before hours are spent on it."""
    settings = Request(settings).after(Configure({"trigger": trigger})).settings
    bands = [_tested_frequencies(dataclasses.replace(settings, center_frequency=center)) for center in centers]
    if all(limit_levels(trigger, band)[0].min() == float("inf") for band in bands):
        low = quantities.hertz_text(bands[0][0])
        high = quantities.hertz_text(bands[0][-1])
        raise ValueError(f"the trigger lies outside the band, which is {low} to {high}; its frequencies are absolute")
    if trigger.directory:
        check_directory(trigger.directory, advice)
