"""Play a recording in the analyser, with pause, seek, speed and loop."""

import argparse
from dataclasses import replace

from ..sources.player import Player
from . import flags, sources

EXAMPLE = "afterglow view g001_433.92M_250k.cu8 --speed 0.25 --loop"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=sources.FILE_HELP)
    parser.add_argument("--speed", type=flags.share, default=1.0, metavar="TIMES", help="of real time (default 1)")
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    flags.add_view(parser)
    sources.add_arguments(parser)
    flags.add_settings(parser, flags.DISPLAY)


def run(options: argparse.Namespace) -> None:
    from .transport import Transport
    from .window import Window

    if not 1e-6 <= options.speed <= 1e6:
        raise ValueError(f"--speed must be from 1e-06 to 1e+06, not {options.speed:g}")
    config, given = flags.display(options)
    excerpt = sources.Excerpt(options.file, options)
    if options.loop and excerpt.recording.samples is None:
        raise ValueError("a pipe cannot --loop; save it to a file first")
    settings = excerpt.settings(**given)
    if excerpt.stop is not None and options.waterfall_span is None:
        settings = replace(settings, waterfall_span=min(settings.waterfall_span, excerpt.whole_span(settings)))
    window = Window(settings, config, excerpt.recording.name, None, "afterglow render draws a picture without one")
    player = Player(window.session, excerpt.recording.blocks, excerpt.start, excerpt.stop)
    player.speed, player.loops, player.can_seek = options.speed, options.loop, excerpt.recording.samples is not None
    player.timeline = excerpt.recording.timeline
    excerpt.describe()
    window.widget.state.counts_from_start = True
    window.widget.add_bar(Transport(player, window.widget.state))
    window.run(player.open, player.close)
    if player.failure:
        raise ValueError(player.failure)
