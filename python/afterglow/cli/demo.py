"""Open the analyser on a built-in scene: a hopper, a weak carrier under it, rare bursts and a chirp."""

import argparse
import itertools
from concurrent.futures import ThreadPoolExecutor

from ..core.files import write_whole
from ..core.samples import SampleBlock
from ..runtime.stages import SessionSettings
from ..sources import scene
from ..sources.player import Player
from ..ui.config import DisplayConfig
from . import detector_flags, flags, history_files

EXAMPLE = "afterglow demo --duration 1 --picture demo.png"

_PICTURE_SECONDS = 6.0  # enough to fill the waterfall


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--duration", type=flags.seconds, metavar="SECONDS", help="end by itself after this long")
    parser.add_argument("--picture", type=flags.path, metavar="FILE.png", help="save the window at the end")
    history_files.add_arguments(parser)
    detector_flags.add_arguments(parser)
    flags.add_settings(parser, flags.DISPLAY)


def run(options: argparse.Namespace) -> None:
    arrays = scene.arrays()
    first = ThreadPoolExecutor(1).submit(next, arrays)  # which works out the scene's tables while Qt loads

    from ..ui import export
    from ..ui.application import has_display
    from .window import Window

    picture, duration = options.picture, options.duration
    if picture:
        duration = _PICTURE_SECONDS if duration is None and not has_display() else duration
    given = flags.given(options) | detector_flags.keywords(options) | history_files.keywords(options, scene.SAMPLE_RATE)
    settings = SessionSettings(sample_rate=scene.SAMPLE_RATE, center_frequency=scene.CENTER_FREQUENCY, **given)
    advice = None if picture else "pass --picture FILE.png to save one instead"
    window = Window(settings, DisplayConfig(), "Afterglow demo", duration, advice)
    player = Player(window.session, lambda *_: map(SampleBlock, itertools.chain([first.result()], arrays)))
    window.run(player.open, player.close)
    if picture:
        write_whole(picture, export.encoded(window.widget.grab().toImage(), picture.suffix[1:] or "png"))
        print(f"Saved the picture as {picture.resolve()}")
