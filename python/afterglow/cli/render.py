"""Draw a whole recording as one picture: density and waterfall, with no burst lost. Needs no display."""

import argparse
import math
import re
import tempfile
from dataclasses import replace
from typing import Any

from ..clock import utc_datetime
from ..engine import Engine
from ..files import check_writable, write_whole
from ..frame import Frame
from ..frame_queue import Update
from ..look import Look, load_view
from ..opencl import open_pipeline
from ..quantities import hertz_text
from ..settings import Settings
from . import flags, sources

EXAMPLE = "afterglow render g001_433.92M_250k.cu8 -o picture.png"

_LEAST_SIZE, _MOST_SIZE = (600, 400), (8192, 8192)
_LOOK = Look(traces=("average", "max_hold"), measured="average", direction="up", split=0.45)


def _size(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"(\d{1,5})[xX×](\d{1,5})", text):
        size = int(match[1]), int(match[2])
        if all(least <= side <= most for least, side, most in zip(_LEAST_SIZE, size, _MOST_SIZE, strict=True)):
            return size
    raise argparse.ArgumentTypeError(f"{text!r} is not a size from 600x400 to 8192x8192")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=sources.FILE_HELP)
    parser.add_argument("-o", "--output", type=flags.path, required=True, metavar="OUT.png", help="the picture")
    parser.add_argument("--size", type=_size, default=(1400, 1000), metavar="WxH", help="pixels (default 1400x1000)")
    parser.add_argument("--title", help="default: the file's name")
    flags.add_view(parser)
    sources.add_arguments(parser)
    flags.add_settings(parser, flags.PICTURE)


def run(options: argparse.Namespace) -> None:
    from ..ui.report import report_png
    from ..ui.view import automatic_contrast

    check_writable(options.output, "-o", ".png")
    look, scale = load_view(options.view) if options.view else (_LOOK, {})
    given = scale | flags.given(options)
    excerpt = sources.Excerpt(options.file, options)
    with tempfile.TemporaryFile() as spool:
        with excerpt.ending_on_signal():
            excerpt.spool(spool)
        settings = excerpt.settings(persistence=math.inf, average_time=math.inf, **given)
        settings = replace(settings, waterfall_span=excerpt.whole_span(settings))
        if len(excerpt.centers) > 1:
            settings = replace(settings, center_frequency=0)
            excerpt.recording.notes.append("it is retuned on the way, so the axis shows offsets; --capture N draws one")
        engine = Engine(settings, open_pipeline(settings.device, settings.fft_size))
        excerpt.describe()
        frame = _fitted_frame(excerpt, engine, given)
    excerpt.check_valid(frame)
    look = look if options.view else replace(look, contrast=automatic_contrast(frame))
    title = excerpt.recording.name if options.title is None else options.title
    write_whole(options.output, report_png(Update(frame, _facts(excerpt)), look, title, options.size))
    sources.say(f"saved {options.output}")


def _fitted_frame(excerpt: sources.Excerpt, engine: Engine, given: dict[str, Any]) -> Frame:
    """The density is counted on a scale, so that must be known first. A pass with no overlap finds it."""
    from ..ui.view import automatic_scale

    def analysed(settings: Settings, doing: str) -> Frame:
        engine.configure(settings)
        engine.reset(excerpt.start)
        for _, block in excerpt.blocks(doing, engine.pipeline):
            engine.feed(block)
        return engine.frame()

    def fitted(frame: Frame) -> Settings:
        top, step = automatic_scale(frame)
        return replace(replace(settings, reference_level=min(top, 1000.0), db_per_div=step), **given)

    settings = engine.settings
    if {"reference_level", "db_per_div"} <= given.keys():
        return analysed(settings, "Drawing")
    frame = analysed(fitted(analysed(replace(settings, overlap=0), "Finding the scale")), "Drawing")
    # A burst between two spectra of the first pass may have been under-read.
    if "reference_level" not in given and frame.max_hold.max() > frame.settings.reference_level:
        return analysed(fitted(frame), "Drawing again")
    return frame


def _facts(excerpt: sources.Excerpt) -> str:
    recording, centers = excerpt.recording, excerpt.centers
    assert excerpt.stop is not None
    rate = recording.sample_rate
    facts = [f"{(excerpt.stop - excerpt.start) / rate:.4g} s at {hertz_text(rate, 'S/s')}"]
    if len(centers) > 1:
        facts.append(f"Offsets from {len(centers)} centres in turn")
    if (utc := recording.utc_at(excerpt.start)) is not None:
        facts.append(f"From {utc_datetime(utc):%Y-%m-%d %H:%M:%S} UTC")
    return "   ·   ".join(facts)
