"""Open the analyser on a built-in scene: a hopper, a weak carrier under it, rare bursts and a chirp."""

import argparse
from pathlib import Path

from . import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--duration", type=flags.seconds, metavar="SECONDS", help="end by itself after this long")
    parser.add_argument("--picture", type=Path, metavar="FILE.png", help="save the window at the end; needs no display")
    flags.add_settings(parser)


def run(options: argparse.Namespace) -> None:
    from gnuradio import gr

    from ..blocks.paced_source import PacedSource
    from ..blocks.qt_sink import qt_sink_c
    from . import scene
    from .window import Window

    window = Window(options.duration, options.picture)
    settings = flags.given_settings(options)
    sink = qt_sink_c(scene.SAMPLE_RATE, center_frequency=scene.CENTER_FREQUENCY, title="Afterglow demo", **settings)
    source = PacedSource(scene.blocks(), scene.SAMPLE_RATE)
    flowgraph = gr.top_block()
    flowgraph.connect(source, sink)
    window.run(flowgraph, sink)
