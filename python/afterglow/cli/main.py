"""Parses the command line, and turns bad input into one line."""

import argparse
import importlib
import logging
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from . import signals, streams, terminal

_COMMANDS: tuple[str, ...] = ("demo", "view", "live", "render", "measure", "survey", "watch", "cut")
_COMMANDS += ("serve", "keys", "devices", "bench", "companion", "fosphor")


class _Formatter(argparse.HelpFormatter):
    def _fill_text(self, text: str, width: int, indent: str) -> str:
        """An example stays on one line, so that it can be copied."""
        return text if text.startswith("example:") else super()._fill_text(text, width, indent)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        super().__init__(formatter_class=_Formatter, **keywords)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # or -100k and -60dB would pass for flags

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """With no `arguments` it is the whole program, and handles signals until the process has ended."""
    if arguments is None:  # pyqtgraph would load PyOpenGL wherever it is installed, which takes a sixth of the start
        sys.modules["OpenGL"] = None  # type: ignore[assignment]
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


def _run(arguments: Sequence[str] | None) -> int:
    # Only now that signals are handled, since these take a while.
    from ..opencl import DeviceError
    from . import outputs

    parser = _Parser(prog="afterglow", description="A real-time spectrum analyser for GNU Radio.")
    parser.add_argument("--version", action="version", version=f"afterglow {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    first = (sys.argv[1:] if arguments is None else arguments)[:1]
    for name in [name for name in first if name in _COMMANDS] or _COMMANDS:
        module = importlib.import_module(f".{name}", __package__)
        about = module.__doc__
        command = commands.add_parser(name, help=about, description=about, epilog=f"example:\n  {module.EXAMPLE}")
        module.add_arguments(command)
        outputs.add_force(command, name)
        command.set_defaults(run=module.run)
    logging.basicConfig(format="afterglow: %(message)s")
    try:
        options = parser.parse_args(arguments)
        outputs.check(options)
        options.run(options)
    except (DeviceError, ValueError, OSError) as error:
        terminal.say(str(error))
        return 1
    return 0
