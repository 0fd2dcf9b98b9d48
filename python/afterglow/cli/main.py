"""Parses the command line, and turns bad input into one line."""

import argparse
import importlib
import logging
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from . import signals, streams, terminal

_EXAMPLE_RECORDING = "packets.sigmf-meta"
_COMMANDS = (
    "demo",
    "view",
    "live",
    "render",
    "measure",
    "survey",
    "describe",
    "watch",
    "cut",
    "serve",
    "keys",
    "devices",
    "bench",
    "companion",
    "fosphor",
)


class _Formatter(argparse.HelpFormatter):
    """Lays out the help."""

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        """An example stays on one line, so that it can be copied."""
        return text if text.startswith("example:") else super()._fill_text(text, width, indent)


class _Parser(argparse.ArgumentParser):
    """A parser that takes negative quantities, and whose errors are one line."""

    def __init__(self, **keywords: Any) -> None:
        super().__init__(formatter_class=_Formatter, **keywords)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # or -100k and -60dB would pass for flags

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its status. With no `arguments` it handles signals until the process has ended."""
    if arguments is None:
        _prepare_process()
    with streams.guarded(), signals.handled(until_exit=arguments is None):
        try:
            try:
                return _run(arguments)
            finally:
                sys.stdout.flush()
        except streams.OutputError as error:
            if error.reader_has_left:  # it has had enough, as `head` does
                return 0
            terminal.say(str(error))
            return 1


def _prepare_process() -> None:
    """Makes the choices that are only for a program that owns its process. Neither numpy nor Qt is loaded yet."""
    # pyqtgraph would load PyOpenGL wherever it is installed, which takes a sixth of the start.
    sys.modules["OpenGL"] = None  # type: ignore[assignment]
    # A fork ends OpenBLAS's threads, and a product that is under way then waits for them for ever. Qt forks when it
    # looks for a session bus. Those threads also spin when idle, on the cores that the analysis needs.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


def parser(names: Sequence[str] = _COMMANDS) -> argparse.ArgumentParser:
    """The parser of those commands. Each is a module with a docstring, EXAMPLE, `add_arguments` and `run`."""
    from . import outputs

    whole = _Parser(prog="afterglow", description="A real-time spectrum analyser for GNU Radio.")
    whole.add_argument("--version", action="version", version=f"afterglow {__version__}")
    commands = whole.add_subparsers(required=True, metavar="COMMAND")
    for name in names:
        module = importlib.import_module(f".{name}", __package__)
        about = module.__doc__
        command = commands.add_parser(name, help=about, description=about, epilog=_epilog(module.EXAMPLE))
        module.add_arguments(command)
        outputs.add_force(command, name)
        command.set_defaults(run=module.run)
    return whole


def _epilog(example: str) -> str:
    """The end of a command's help: its example, and how to get the recording that this reads."""
    text = f"example:\n  {example}"
    if _EXAMPLE_RECORDING in example:
        text += f"\n\nto write that recording:\n  afterglow demo --scene packets --save {_EXAMPLE_RECORDING}"
    return text


def _run(arguments: Sequence[str] | None) -> int:
    # Only now that signals are handled, since these take a while.
    from ..opencl import DeviceError
    from . import outputs

    words = sys.argv[1:] if arguments is None else arguments
    loaded = words[:1] if words and words[0] in _COMMANDS else _COMMANDS  # one is quicker to load than all
    logging.basicConfig(format="afterglow: %(message)s")
    try:
        options = parser(loaded).parse_args(words)
        outputs.check(options)
        options.run(options)
    except (DeviceError, ValueError, OSError) as error:
        terminal.say(str(error))
        return 1
    return 0
