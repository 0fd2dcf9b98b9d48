"""Parses the command line, and turns bad input into one line."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from ..opencl import DeviceError
from . import bench, demo, devices, fosphor


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="afterglow", description="A real-time spectrum analyser for GNU Radio.")
    parser.add_argument("--version", action="version", version=f"afterglow {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (demo, devices, bench, fosphor):
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except (DeviceError, ValueError, OSError) as error:
        print(f"afterglow: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
