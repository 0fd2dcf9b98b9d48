"""Open the analyser on a built-in scene: a hopper, a weak carrier under it, rare bursts, a chirp, voice and data."""

import argparse

from ..core.files import write_whole
from ..sources.demo_source import RECORDED_SECONDS, SCENES
from ..sources.opening import open_demo
from ..sources.options import ANALYSIS_FLAGS, DISPLAY_FLAGS, HISTORY_FLAGS, Use
from . import detector_flags, flags, history_flags, record_flags, source_flags
from .reporter import TerminalReporter
from .shown_source import ShownSource

EXAMPLE = "afterglow demo --duration 1 --picture demo.png"

_PICTURE_SECONDS = 6.0  # enough to fill the waterfall
_WINDOW_FLAGS = (ANALYSIS_FLAGS - {"band", "device"}) | DISPLAY_FLAGS | HISTORY_FLAGS | {"picture", "emissions"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--scene", choices=SCENES, help="packets is a remote control and a sensor at 250 kS/s (default: hopper)")
    add("--duration", type=flags.seconds, metavar="SECONDS", help="end by itself after this long")
    add("--picture", type=flags.path, metavar="FILE.png", help="save the window at the end")
    save = f"open no window, but save {RECORDED_SECONDS:g} s of the scene, or --duration, as a recording"
    add("--save", type=flags.path, metavar="OUT.sigmf-meta", help=save)
    record_flags.add_arguments(parser)
    history_flags.add_arguments(parser)
    detector_flags.add_arguments(parser)
    flags.add_settings(parser, flags.DISPLAY)
    parser.set_defaults(view=None)


def run(options: argparse.Namespace) -> None:
    if options.save:
        _save(options)
    else:
        _show(options)


def _save(options: argparse.Namespace) -> None:
    described = source_flags.source_options(options)
    described.refuse(_WINDOW_FLAGS, "is for the window, and --save opens none")
    with open_demo(Use.CUT, described, TerminalReporter()) as source:
        source.save(options.save, options.band, options.device)


def _show(options: argparse.Namespace) -> None:
    picture = options.picture
    with ShownSource(open_demo(Use.SHOW, source_flags.source_options(options), TerminalReporter()), options) as shown:
        from ..ui import export
        from ..ui.application import has_display
        from .window import show

        advice = None if picture else "pass --picture FILE.png to save one instead"
        window = show(shown, advice, None if has_display() else _PICTURE_SECONDS)
    if picture:
        write_whole(picture, export.encoded(window.widget.grab().toImage(), picture.suffix[1:] or "png"))
        print(f"Saved the picture as {picture.resolve()}")
