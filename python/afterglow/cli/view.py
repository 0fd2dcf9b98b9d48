"""Open a recording, a history file or a sensor: see the whole of it, zoom to any part, and play from there."""

import argparse

from ..sources.options import Use
from . import detector_flags, flags, history_flags, record_flags, source_flags
from .shown_source import ShownSource

EXAMPLE = "afterglow view packets.sigmf-meta"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", metavar="SOURCE", help=f"{source_flags.ANY_HELP} (default: ask)")
    parser.add_argument("--speed", type=flags.share, metavar="TIMES", help="play at once, at this times real time")
    parser.add_argument("--loop", action="store_const", const=True, help="play at once, and again at the end")
    flags.add_view(parser)
    source_flags.add_arguments(parser)
    source_flags.add_radio(parser)
    source_flags.add_sensor(parser)
    record_flags.add_arguments(parser)
    history_flags.add_arguments(parser, file=False)
    detector_flags.add_arguments(parser)
    flags.add_settings(parser, flags.DISPLAY)


def run(options: argparse.Namespace) -> None:
    with ShownSource(None if options.source is None else source_flags.opened(options, Use.SHOW), options) as shown:
        from .window import show

        show(shown, "afterglow render draws a picture without one")
