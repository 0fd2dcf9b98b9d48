"""Draw a whole recording or history file as one picture, with no burst lost. Needs no display."""

import argparse
from dataclasses import replace

from ..autoscale import automatic_contrast, fitting_scale
from ..core.files import write_whole
from ..frame import frame_of
from ..sources.options import Use
from ..sources.source import Picture
from ..ui.config import PICTURE_THEMES, DisplayConfig, picture_size
from ..ui.link import DisplayLink
from . import detector_flags, flags, source_flags, terminal

EXAMPLE = "afterglow render packets.sigmf-meta -o picture.png"

_SIZE = 1400, 1000
_CONFIG = DisplayConfig(traces=("average", "max_hold"), measured="average", direction="up", split=0.45)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=source_flags.ANY_HELP)
    parser.add_argument("-o", "--output", type=flags.path, required=True, metavar="OUT.png", help="the picture")
    parser.add_argument("--size", type=flags.typed(picture_size), metavar="WxH", help="pixels (default 1400x1000)")
    parser.add_argument("--theme", choices=PICTURE_THEMES, help="light is for paper (default: dark)")
    parser.add_argument("--title", help="default: the file's name")
    flags.add_view(parser)
    source_flags.add_arguments(parser)
    source_flags.add_radio(parser)
    source_flags.add_sensor(parser)
    detector_flags.add_arguments(parser, "draw a box around each")
    flags.add_settings(parser, flags.PICTURE)


def run(options: argparse.Namespace) -> None:
    config, keywords = flags.display(options, _CONFIG)
    with source_flags.opened(options, Use.DRAW) as source:
        picture = source.picture(keywords | detector_flags.keywords(options), fitting_scale)
        if not options.view:
            config = replace(config, contrast=automatic_contrast(picture.frame))
        title = source.name if options.title is None else options.title
        link = DisplayLink(source.control, config, title, traits=source.traits)
        write_whole(options.output, _as_png(link, picture, options))
    terminal.say(f"saved {options.output}")


def _as_png(link: DisplayLink, picture: Picture, options: argparse.Namespace) -> bytes:
    from ..ui import export, markers, report
    from ..ui.application import offscreen_application
    from ..ui.state import DisplayState

    _application = offscreen_application()  # which must outlive the painting
    state = DisplayState(link)
    state.set_update(picture.update)
    state.lookback.set(stretch=picture.stretch)
    markers.follow_peaks(state)
    size = options.size or link.config.picture_size or _SIZE
    theme = options.theme or link.config.picture_theme
    return export.as_png(report.picture(state, size, theme), frame_of(state.update), link.title)
