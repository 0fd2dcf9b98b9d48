"""Open the analyser on a built-in scene: a hopper, a weak carrier under it, rare bursts and a chirp."""

import argparse

from ..files import check_writable, write_whole
from . import flags

EXAMPLE = "afterglow demo --duration 1 --picture demo.png"

_PICTURE_SECONDS = 6.0  # enough to fill the waterfall


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--duration", type=flags.seconds, metavar="SECONDS", help="end by itself after this long")
    parser.add_argument("--picture", type=flags.path, metavar="FILE.png", help="save the window at the end")
    flags.add_settings(parser, flags.DISPLAY)


def run(options: argparse.Namespace) -> None:
    from gnuradio import gr

    from ..blocks.paced_source import PacedSource
    from ..blocks.qt_sink import qt_sink_c
    from ..ui import export
    from ..ui.application import has_display
    from . import scene
    from .window import Window

    picture, duration = options.picture, options.duration
    if picture:
        check_writable(picture, "--picture")
        duration = _PICTURE_SECONDS if duration is None and not has_display() else duration
    window = Window(duration, None if picture else "pass --picture FILE.png to save one instead")
    settings = flags.given(options)
    sink = qt_sink_c(scene.SAMPLE_RATE, center_frequency=scene.CENTER_FREQUENCY, title="Afterglow demo", **settings)
    source = PacedSource(scene.blocks(), scene.SAMPLE_RATE)
    flowgraph = gr.top_block()
    flowgraph.connect(source, sink)
    window.run_flowgraph(widget := window.widget_of(sink), flowgraph)
    if picture:
        write_whole(picture, export.encoded(widget.grab().toImage(), picture.suffix[1:] or "png"))
        print(f"Saved the picture as {picture.resolve()}")
