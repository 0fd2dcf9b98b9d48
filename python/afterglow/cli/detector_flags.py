"""The emission detector's flags."""

import argparse
from dataclasses import fields
from typing import Any

from ..core import quantities
from ..stages.detector.settings import EmissionDetector
from . import flags


def add_arguments(parser: argparse.ArgumentParser, switch: str | None = "find, box and list them") -> None:
    """`switch` is the help of `--emissions`, which any of the others implies."""
    add = parser.add_argument_group("emissions").add_argument
    if switch:
        add("--emissions", action="store_true", help=switch)
    add("--gap", type=flags.seconds, metavar="SECONDS", help="the longest pause within an emission (default 2ms)")
    add("--false-alarms", type=flags.typed(quantities.number), metavar="PER_HOUR", help="from noise alone (default 1)")
    add("--min-snr", type=flags.decibels, metavar="DB", help="leave out weaker emissions")


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    given = flags.given(options, (field.name for field in fields(EmissionDetector)))
    return {"detector": EmissionDetector(**given)} if given or getattr(options, "emissions", True) else {}
