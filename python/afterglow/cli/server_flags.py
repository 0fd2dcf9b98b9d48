"""The flags that say where a sensor listens, and who may connect."""

import argparse

from ..core.declaration import declared
from ..remote.settings import ADDRESS, Server
from . import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("viewers").add_argument
    settings = declared(Server)
    flags.add_flag(add, settings["address"], default=ADDRESS)
    flags.add_flags(add, settings.values())
    flags.add_flag(add, settings["viewers"], nargs="+", action="extend")


def server(options: argparse.Namespace) -> Server:
    return Server(**flags.arguments_for(options, Server))
