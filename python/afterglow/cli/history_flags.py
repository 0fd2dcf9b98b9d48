"""The flags that say how much of the past is kept, and in which file."""

import argparse
from typing import Any

from ..core.declaration import declared
from ..stages.history.settings import HistoryFile, HistorySettings
from . import flags


def add_arguments(parser: argparse.ArgumentParser, rewind: bool = True, file: bool = True) -> None:
    """Adds `--history-memory`, and if asked `--rewind` and the flags of a history file."""
    add = parser.add_argument_group("history").add_argument
    settings = declared(HistorySettings)
    if rewind:
        flags.add_flag(add, settings["rewind"])
    flags.add_flag(add, settings["history_memory"])
    if file:
        flags.add_flags(add, declared(HistoryFile).values())


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    """The history's keywords, as far as their flags were given."""
    found = flags.given(options, ("rewind", "history_memory"))
    arguments = flags.arguments_for(options, HistoryFile)
    if "path" in arguments:
        found["history_file"] = HistoryFile(**arguments)
    else:
        details = [each.flag_name for each in declared(HistoryFile).values()]
        flags.refuse(options, details, "goes with --history-file only")
    return found
