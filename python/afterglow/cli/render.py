"""Draw a whole recording or history file as one picture, with no burst lost. Needs no display."""

import argparse
import math
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.commands import Configure, Reset
from ..core.files import write_whole
from ..core.quantities import hertz_text, utc_datetime
from ..core.samples import SampleBlock
from ..core.update import Update
from ..formats.file import open_file
from ..formats.pipe import Pipe
from ..formats.sweep_log import SweepLogFound
from ..frame import frame_of
from ..past.stretch import Stretch
from ..runtime.session import Session
from ..ui.autoscale import automatic_contrast, automatic_scale
from ..ui.config import PICTURE_THEMES, DisplayConfig, picture_size
from ..ui.link import DisplayLink
from . import detector_flags, flags, history_files, sources, sweep_logs, terminal
from .signals import on_first_signal

EXAMPLE = "afterglow render g001_433.92M_250k.cu8 -o picture.png"

_SIZE = 1400, 1000
_CONFIG = DisplayConfig(traces=("average", "max_hold"), measured="average", direction="up", split=0.45)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=f"a history file, a sweep log, or {sources.FILE_HELP}")
    parser.add_argument("-o", "--output", type=flags.path, required=True, metavar="OUT.png", help="the picture")
    parser.add_argument("--size", type=flags.typed(picture_size), metavar="WxH", help="pixels (default 1400x1000)")
    parser.add_argument("--theme", choices=PICTURE_THEMES, help="light is for paper (default: dark)")
    parser.add_argument("--title", help="default: the file's name")
    flags.add_view(parser)
    sources.add_arguments(parser)
    detector_flags.add_arguments(parser, "draw a box around each")
    flags.add_settings(parser, flags.PICTURE)


def run(options: argparse.Namespace) -> None:
    config, given = flags.display(options, _CONFIG)
    given |= detector_flags.keywords(options)
    draw = _history if history_files.is_history(options.file) else _recording
    try:
        picture = draw(options, config, given)
    except SweepLogFound as found:
        picture = _log(found, options, config, given)
    write_whole(options.output, picture)
    terminal.say(f"saved {options.output}")


def _history(options: argparse.Namespace, config: DisplayConfig, given: dict[str, Any]) -> bytes:
    archive, start, stop = history_files.opened(options, given)
    (stretch,) = archive.stretches(start, stop, archive.settings)
    if not frame_of(stretch.update).spectra:
        raise ValueError(f"nothing was analysed from {start:.6g} to {stop:.6g} s")
    top, step = automatic_scale(frame_of(stretch.update))
    archive.apply(Configure({"reference_level": min(top, 1000.0), "db_per_div": step} | given))
    (stretch,) = archive.stretches(start, stop, archive.settings)
    config = config if options.view else replace(config, contrast=automatic_contrast(frame_of(stretch.update)))
    link = DisplayLink(archive, config, flags.path(options.file).name if options.title is None else options.title)
    return _picture(link, archive.update(), options, stretch)


def _log(found: SweepLogFound, options: argparse.Namespace, config: DisplayConfig, given: dict[str, Any]) -> bytes:
    def analysed(scale: dict[str, float]) -> tuple[Session, int]:
        source = sweep_logs.opened(found, options)
        session = Session(sweep_logs.settings_for(source, scale | given)).open()
        for _ in sweep_logs.feed(found, source, session):
            pass
        return session, source.whole_passes

    with tempfile.TemporaryDirectory() as folder:
        if isinstance(pipe := found.source, Pipe):
            with on_first_signal(pipe.end), (path := Path(folder, "log")).open("wb") as file:
                file.writelines(pipe.pieces())
            found.source = open_file(path)
        session, passes = analysed({})
        if not (frame := frame_of(session.update())).spectra:
            raise ValueError(f"{found.name}: it has no level" + " from --start on" * bool(options.start))
        if "reference_level" not in given and frame.max_hold.max() > frame.settings.reference_level:
            session, _ = analysed(dict(zip(("reference_level", "db_per_div"), automatic_scale(frame), strict=True)))
    update = replace(session.update(), remark=f"{passes:,} whole passes")
    config = config if options.view else replace(config, contrast=automatic_contrast(frame_of(update)))
    return _picture(
        DisplayLink(session, config, found.name if options.title is None else options.title), update, options
    )


def _recording(options: argparse.Namespace, config: DisplayConfig, given: dict[str, Any]) -> bytes:
    excerpt = sources.Excerpt(options.file, options)
    with tempfile.TemporaryFile() as spool:
        with excerpt.ending_on_signal():
            excerpt.spool(spool)
        settings = excerpt.settings(persistence=math.inf, average_time=math.inf, **given)
        settings = excerpt.as_sweep(replace(settings, waterfall_span=excerpt.whole_span(settings)))
        if len(centers := excerpt.centers()) > 1 and not settings.sweep:
            drawn = f"only what is at {hertz_text(settings.center_frequency)} is drawn; --capture N draws another part"
            excerpt.recording.notes.append(f"it is tuned to {len(centers):,} centres in turn, and {drawn}")
        session = Session(settings).open()
        excerpt.describe()
        update = _fitted_update(excerpt, session, given)
    frame = frame_of(update)
    excerpt.check_analysed(frame.spectra, frame.invalid_spectra, frame.clipped_samples, update)
    config = config if options.view else replace(config, contrast=automatic_contrast(frame))
    title = excerpt.recording.name if options.title is None else options.title
    link = DisplayLink(session, config, title)
    return _picture(
        link, replace(update, remark=_facts(excerpt, bool(settings.sweep)), utc_origin=None), options
    )  # for the caption


def _fitted_update(excerpt: sources.Excerpt, session: Session, given: dict[str, Any]) -> Update:
    """The density is counted on a scale, so that must be known first. A pass with no overlap finds it."""
    overlap = session.settings.overlap

    def analysed(label: str, **changes: Any) -> Update:
        session.apply(Configure(changes))
        session.apply(Reset())
        center = drawn = session.settings.center_frequency
        for block in excerpt.blocks(label):
            center = center if block.center_frequency is None else block.center_frequency
            if center != drawn and not session.settings.sweep:
                block = SampleBlock(position=block.position, gap=block.gap + len(block.samples))
            session.feed(block)
        session.finish()
        return session.update()

    def fitted(label: str, update: Update) -> Update:
        top, step = automatic_scale(frame_of(update))
        return analysed(label, **{"reference_level": min(top, 1000.0), "db_per_div": step, "overlap": overlap} | given)

    if {"reference_level", "db_per_div"} <= given.keys():
        return analysed("Drawing")
    update = fitted("Drawing", analysed("Finding the scale", overlap=0, detector=None))
    # A burst between two spectra of the first pass may have been under-read.
    if "reference_level" not in given and frame_of(update).max_hold.max() > update.settings.reference_level:
        return fitted("Drawing again", update)
    return update


def _picture(link: DisplayLink, update: Update, options: argparse.Namespace, stretch: Stretch | None = None) -> bytes:
    from ..ui import export, markers, report
    from ..ui.application import offscreen_application
    from ..ui.state import DisplayState

    _application, state = offscreen_application(), DisplayState(link)
    state.counts_from_start = True
    state.set_update(update)
    state.lookback.set(stretch=stretch, shows_clock=bool(stretch))
    markers.follow_peaks(state)
    size, theme = options.size or link.config.picture_size or _SIZE, options.theme or link.config.picture_theme
    return export.as_png(report.picture(state, size, theme), frame_of(state.update), link.title)


def _facts(excerpt: sources.Excerpt, is_sweep: bool) -> str:
    recording, centers = excerpt.recording, excerpt.centers()
    rate = recording.sample_rate
    facts = [f"{excerpt.length / rate:.4g} s at {hertz_text(rate, 'S/s')}"]
    if len(centers) > 1:
        facts.append(f"{len(centers):,} centres" if is_sweep else f"One of {len(centers):,} centres")
    if (utc := recording.utc_at(excerpt.start)) is not None:
        facts.append(f"From {utc_datetime(utc):%Y-%m-%d %H:%M:%S} UTC")
    return "   ·   ".join(facts)
