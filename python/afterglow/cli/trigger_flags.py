"""A trigger's flags."""

import argparse
import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core import quantities
from ..core.commands import Configure, Request
from ..core.mask import MAX_HERTZ, Mask
from ..core.measurable import searched_range
from ..core.settings import Settings, bin_frequencies
from ..formats.capture import check_directory
from ..formats.mask_csv import load_mask
from ..stages.trigger.settings import DensityTrigger, MaskTrigger, Trigger, limit_levels
from . import flags


class _GivenMask(NamedTuple):
    points: Mask
    path: Path | None = None  # that they were read from


def _mask(text: str) -> _GivenMask:
    try:
        level = quantities.decibels(text)
    except ValueError:
        return _GivenMask(load_mask(text), flags.path(text))
    return _GivenMask(((-MAX_HERTZ, level), (MAX_HERTZ, level)))


def add_arguments(parser: argparse.ArgumentParser, watching: bool) -> None:
    """For `watching`, a trigger is required, may be learnt, and keeps captures unless told not to."""
    group = parser.add_argument_group("trigger")
    kind, add = group.add_mutually_exclusive_group(required=watching).add_argument, group.add_argument
    kind("--mask", type=flags.typed(_mask), metavar="DB|FILE.csv", help="a flat level, or a file of (Hz, dB) points")
    if watching:
        kind("--learn", type=flags.seconds, metavar="SECONDS", help="make the mask from the first seconds' max hold")
    kind("--box", nargs=4, metavar=("LOW", "HIGH", "BOTTOM", "TOP"), help="a density trigger's box, in Hz and dB")
    if watching:
        add("--margin", type=flags.decibels, metavar="DB", help="of a learnt mask (default 10)")
        add("--save-mask", type=flags.path, metavar="FILE.csv", help="keep a learnt mask, for another time")
    add("--share", type=flags.share, help="of the spectra that must pass through the box (default 0.5)")
    add("--counted-over", type=flags.seconds, metavar="SECONDS", help="the time that share is of (default 0.1)")
    add("--holdoff", type=flags.seconds, metavar="SECONDS", help="after an event, before the next (default 10ms)")
    add, default = parser.add_argument_group("captures").add_argument, "captures" if watching else None
    add(
        "--directory",
        type=flags.path,
        default=default,
        metavar="FOLDER",
        help=f"where they go (default: {default or 'none'})",
    )
    if watching:
        add("--no-captures", dest="directory", action="store_const", const=None, help="events only")
    add("--pre", type=flags.seconds, metavar="SECONDS", help="kept before the event (default 1ms)")
    add("--post", type=flags.seconds, metavar="SECONDS", help="kept after it (default 5ms)")
    add("--max-captures", type=flags.count, metavar="N", help="keep no more than this")
    add("--max-bytes", type=flags.count, metavar="BYTES", help="such as 2G")


def trigger(options: argparse.Namespace) -> Trigger:
    """With no mask or box yet it has a stand-in, so that the other flags are checked at once."""
    keywords = flags.given(options, (field.name for field in dataclasses.fields(Trigger)))
    if not options.box:
        flags.refuse(options, ("share", "counted_over"), "goes with --box only")
        mask = options.mask or _mask("0")
        return MaskTrigger(mask.points, **keywords)
    low, high, bottom, top = options.box
    keywords |= {"frequencies": (quantities.hertz(low), quantities.hertz(high))}
    keywords |= {"levels": (quantities.decibels(bottom), quantities.decibels(top))}
    keywords |= {"share": options.share, "duration": options.counted_over}
    return DensityTrigger(**{name: value for name, value in keywords.items() if value is not None})


def _tested_frequencies(settings: Settings) -> np.ndarray:
    """The Hz of the bins in which a trigger can fire."""
    frequencies = bin_frequencies(settings)
    low, high = searched_range(settings)
    return frequencies[(low <= frequencies) & (frequencies <= high)]


def check(trigger: Any, settings: Settings, centers: list[float], advice: str) -> None:
    """Hours of watching must not end in finding that nothing could fire, or be kept."""
    settings = Request(settings).after(Configure({"trigger": trigger})).settings
    bands = [_tested_frequencies(dataclasses.replace(settings, center_frequency=center)) for center in centers]
    if all(limit_levels(trigger, band)[0].min() == float("inf") for band in bands):
        low, high = map(quantities.hertz_text, bands[0][[0, -1]])
        raise ValueError(f"the trigger lies outside the band, which is {low} to {high}; its frequencies are absolute")
    if trigger.directory:
        check_directory(trigger.directory, advice)
