"""Play a recording in the analyser, with pause, seek, speed and loop."""

import argparse
from dataclasses import replace

from ..look import Look, load_view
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
    from ..blocks.player import Player
    from ..ui.transport import Transport
    from ..ui.widget import AnalyzerWidget
    from .window import Window

    if not 1e-6 <= options.speed <= 1e6:
        raise ValueError(f"--speed must be from 1e-06 to 1e+06, not {options.speed:g}")
    look, scale = load_view(options.view) if options.view else (Look(), {})
    excerpt = sources.Excerpt(options.file, options)
    if options.loop and excerpt.recording.samples is None:
        raise ValueError("a pipe cannot --loop; save it to a file first")
    settings = excerpt.settings(**scale | flags.given(options))
    if excerpt.stop is not None and options.waterfall_span is None:
        settings = replace(settings, waterfall_span=min(settings.waterfall_span, excerpt.whole_span(settings)))
    window = Window(cure="afterglow render draws a picture without one")

    player = Player(excerpt.recording, excerpt.start, excerpt.stop, settings)
    player.speed, player.loops = options.speed, options.loop
    excerpt.describe()
    widget = AnalyzerWidget(player.worker, player.frames, look, excerpt.recording.name)
    widget.desk.counts_from_start = True
    widget.add_bar(Transport(player, widget.desk))
    window.run(widget, player.open, player.close)
    if player.failure:
        raise ValueError(player.failure)
