"""The emission detector's flags."""

import argparse
from typing import Any

from ..core.declaration import declared
from ..stages.detector.settings import EmissionDetector
from . import flags


def add_arguments(parser: argparse.ArgumentParser, switch: str | None = "find, box and list them") -> None:
    """Adds the detector's flags. `switch` is the help of `--emissions`; with None, the detector is always on."""
    add = parser.add_argument_group("emissions").add_argument
    if switch:
        add("--emissions", action="store_true", help=switch)
    flags.add_flags(add, declared(EmissionDetector).values())


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    """The keyword `detector`, if it is wanted. Any of the detector's flags implies `--emissions`."""
    arguments = flags.arguments_for(options, EmissionDetector)
    if arguments or getattr(options, "emissions", True):
        return {"detector": EmissionDetector(**arguments)}
    return {}
