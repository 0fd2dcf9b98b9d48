"""Open a recording, a history file or a sensor: see the whole of it, zoom to any part, and play from there."""

import argparse
import threading
from dataclasses import replace
from typing import Any

from ..core.commands import Configure, Remark
from ..formats.sweep_log import SweepLogFound
from ..remote.settings import is_address
from ..sources.player import Player
from ..sources.recording_archive import RecordingArchive
from ..stages.detector.emission import emission_report
from ..stages.detector.settings import EmissionDetector
from ..ui.config import DisplayConfig
from . import detector_flags, flags, history_files, sensors, sources, sweep_logs

EXAMPLE = "afterglow view g001_433.92M_250k.cu8"

_ADVICE = "afterglow render draws a picture without one"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help=f"a sensor's tcp://HOST:PORT, a history file, a sweep log, or {sources.FILE_HELP}"
    )
    parser.add_argument("--speed", type=flags.share, metavar="TIMES", help="play at once, at this times real time")
    parser.add_argument("--loop", action="store_const", const=True, help="play at once, and again at the end")
    flags.add_view(parser)
    sensors.add_arguments(parser)
    sources.add_arguments(parser)
    history_files.add_arguments(parser, file=False)
    detector_flags.add_arguments(parser)
    flags.add_settings(parser, flags.DISPLAY)


def run(options: argparse.Namespace) -> None:
    if options.speed is not None and not 1e-6 <= options.speed <= 1e6:
        raise ValueError(f"--speed must be from 1e-06 to 1e+06, not {options.speed:g}")
    if is_address(options.file):
        sensors.view(options)
        return
    flags.refuse(options, sensors.FLAGS, "is for a sensor")
    try:
        (_view_history if history_files.is_history(options.file) else _view_recording)(options)
    except SweepLogFound as found:
        _view_log(found, options)


def _has_scale(given: dict[str, Any]) -> bool:
    return "reference_level" in given or "db_per_div" in given


def _view_history(options: argparse.Namespace) -> None:
    from ..ui.scale import keep_fitted
    from .window import Window

    flags.refuse(options, ("speed", "loop", "rewind"), "is not for a history file, which holds no samples")
    config, given = flags.display(options)
    archive, start, stop = history_files.opened(options, given)
    if options.emissions or emission_report(archive.update()).found:
        archive.apply(Configure({"detector": EmissionDetector()}))  # which shows them
    window = Window(archive, config, flags.path(options.file).name, None, _ADVICE)
    state = window.widget.state
    state.has_samples = False
    state.lookback.open_file(archive)
    state.lookback.shows_clock = True
    state.lookback.show(start, stop)
    if not _has_scale(given):
        keep_fitted(state)
    window.run(lambda: None, lambda: None)


def _view_log(found: SweepLogFound, options: argparse.Namespace) -> None:
    """A file fills the picture as fast as it can be read."""
    from .window import Window

    source, closed, failures = sweep_logs.opened(found, options), threading.Event(), list[ValueError]()
    whole = DisplayConfig(traces=("average", "max_hold"), measured="average", direction="up")
    config, given = flags.display(options, whole if source.seconds else None)
    given |= history_files.keywords(options)
    window = Window(sweep_logs.settings_for(source, given), config, found.name, None, _ADVICE)
    window.widget.state.counts_from_start = True

    def play() -> None:
        try:
            for _ in sweep_logs.feed(found, source, window.session):
                if closed.is_set():
                    return
        except ValueError as error:
            failures.append(error)
            window.session.apply(Remark(str(error)))

    window.session.start()
    window.run(threading.Thread(target=play, name="afterglow log", daemon=True).start, closed.set)
    window.session.stop()
    if failures:
        raise failures[0]


def _view_recording(options: argparse.Namespace) -> None:
    from ..ui.scale import keep_fitted
    from .transport import Transport
    from .window import Window

    config, given = flags.display(options)
    excerpt = sources.Excerpt(options.file, options)
    recording = excerpt.recording
    if (is_pipe := recording.samples is None) and options.loop:
        raise ValueError("a pipe cannot --loop; save it to a file first")
    if not is_pipe:
        flags.refuse(options, ["rewind"], "is for a pipe; a file keeps all its samples anyway")
    given |= detector_flags.keywords(options)
    settings = excerpt.settings(**given, **history_files.keywords(options, recording.sample_rate * is_pipe))
    if excerpt.stop is not None and options.waterfall_span is None:
        settings = replace(settings, waterfall_span=min(settings.waterfall_span, excerpt.whole_span(settings)))
    window = Window(settings, config, recording.name, None, _ADVICE)
    state, player = window.widget.state, Player(window.session, recording.blocks, excerpt.start, excerpt.stop)
    player.speed, player.loops, player.can_seek = options.speed or 1.0, bool(options.loop), not is_pipe
    player.timeline = recording.timeline
    excerpt.describe()
    state.counts_from_start = True
    window.widget.add_bar(Transport(player, window.widget))
    archive = None if is_pipe else RecordingArchive(recording, excerpt.start, excerpt.stop or 0, settings)
    if archive:
        state.lookback.open_file(archive)
        if not (options.speed or options.loop):
            state.lookback.show_all()
            if not _has_scale(given):
                keep_fitted(state)
        archive.open()
    try:
        window.run(player.open, player.close)
    finally:
        if archive:
            archive.close()
    if failure := player.failure or (archive and archive.failure):
        raise ValueError(failure)
