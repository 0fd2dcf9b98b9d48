"""The flags that say where a sensor listens, and who may connect."""

import argparse

from ..core.declaration import declared
from ..remote.settings import ADDRESS, Server
from ..web import settings as web_settings
from ..web.settings import WebServer
from . import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("viewers").add_argument
    settings = declared(Server)
    flags.add_flag(add, settings["address"], default=ADDRESS)
    flags.add_flags(add, settings.values())
    flags.add_flag(add, settings["viewers"], nargs="+", action="extend")

    add = parser.add_argument_group("browsers").add_argument
    settings = declared(WebServer)
    flags.add_flag(add, settings["address"], nargs="?", const=web_settings.ADDRESS)
    flags.add_flags(add, settings.values())
    flags.add_flag(add, settings["names"], action="append")


def server(options: argparse.Namespace) -> Server:
    return Server(**flags.arguments_for(options, Server))


def web_server(options: argparse.Namespace) -> WebServer | None:
    if options.web is None:
        flags.refuse(options, (each.flag_name for each in declared(WebServer).values()), "goes with --web only")
        return None
    return WebServer(**flags.arguments_for(options, WebServer))
