"""Watch a recording, a pipe or a radio with no display. Prints a line of JSON per event, and keeps its samples."""

import argparse
import dataclasses
import json
from typing import Any

from ..core.commands import Configure
from ..core.files import write_whole
from ..core.mask import Mask
from ..core.update import Parts
from ..formats.points import mask_text
from ..frame import Frame, frame_of
from ..sources.options import Use
from ..sources.source import Source
from ..stages.history.stage import history_report
from ..stages.trigger.learning import learnt_mask
from ..stages.trigger.report import trigger_report
from . import flags, history_flags, passes, record_flags, signals, source_flags, terminal, trigger_flags

EXAMPLE = "afterglow watch packets.sigmf-meta --mask -35 --post 40ms --directory captures"

_MARGIN = 10.0  # dB over the learnt max hold, which noise alone does not reach
_MAX_LEARNING = 1e9  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=source_flags.STREAM_HELP)
    trigger_flags.add_arguments(parser, watching=True)
    passes.add_arguments(parser)
    source_flags.add_arguments(parser)
    source_flags.add_radio(parser)
    record_flags.add_arguments(parser)
    history_flags.add_arguments(parser, rewind=False)
    flags.add_settings(parser, flags.ANALYSIS)


def run(options: argparse.Namespace) -> None:
    if options.learn is None:
        flags.refuse(options, ("margin", "save_mask"), "goes with --learn only")
    elif not 0 < options.learn < _MAX_LEARNING:
        raise ValueError(f"--learn must be above 0 seconds, not {options.learn:g}")
    trigger = trigger_flags.trigger(options)
    defaults = ["directory"] if options.directory is trigger_flags.WATCH_DIRECTORY else []
    with source_flags.opened(options, Use.WATCH, own=defaults) as source:
        source.scan(flags.given(options) | history_flags.keywords(options) | record_flags.keywords(options))
        if source.settings.spectrum_rate:  # there are no samples to capture
            trigger = dataclasses.replace(trigger, directory=None)
        trigger_flags.check(trigger, source.settings, source.centers, "pass another --directory, or --no-captures")
        writer = passes.PassWriter(source, options.csv)
        with signals.on_first_signal(source.interrupt):
            try:
                was_armed = _watch(source, trigger, options)
            finally:
                source.stop()
                _print_events(source)
        if not was_armed:
            cause = "it was stopped" if source.is_interrupted else "the source ended"
            raise ValueError(f"nothing was watched: {cause} before the mask was learnt; pass a shorter --learn")
        _sum_up(source)
    writer.check()


def _watch(source: Source, trigger: Any, options: argparse.Namespace) -> bool:
    """Returns whether the trigger was armed."""
    is_armed = options.learn is None
    if is_armed:
        source.control.apply(Configure({"trigger": trigger}))
    for has_learnt in source.steps(options.learn or 0.0):
        if has_learnt and not is_armed:
            frame = frame_of(source.update())
            if frame.spectra:
                source.control.apply(Configure({"trigger": dataclasses.replace(trigger, mask=_learnt(frame, options))}))
                is_armed = True
        _print_events(source)
    return is_armed


def _learnt(frame: Frame, options: argparse.Namespace) -> Mask:
    mask = learnt_mask(frame.frequencies, frame.max_hold, _MARGIN if options.margin is None else options.margin)
    if options.save_mask:
        write_whole(options.save_mask, mask_text(mask).encode())
    terminal.say(f"learnt a mask of {len(mask)} points from {frame.spectra:,} spectra")
    return mask


def _print_events(source: Source) -> None:
    lines = []
    for event in source.session.collect("trigger"):
        path = str(event.path) if event.path else None
        lines.append(json.dumps(event._asdict() | {"sample": source.sample_number(event.sample), "path": path}))
    if lines:
        terminal.wipe()
        print("\n".join(lines), flush=True)


def _sum_up(source: Source) -> None:
    update = source.update(Parts.NONE)
    report = trigger_report(update)
    counts = {"not captured": report.lost_captures, "events dropped": report.lost_events}
    if update.unanalysed_samples >= update.hop:  # fewer are left at the end of any stream
        counts["samples in no spectrum"] = update.unanalysed_samples
    counts["spectra outside the trigger's band"] = report.out_of_band_spectra
    counts["invalid spectra"] = report.invalid_spectra
    losses = "".join(f", {count:,} {what}" for what, count in (counts | source.losses()).items() if count)
    if not report.tested_spectra:
        raise ValueError(f"nothing was watched: no valid spectrum came where the trigger can fire{losses}")
    source.warn_of_clipping()
    if report.violated:
        terminal.say("the limit was still exceeded at the end")
    terminal.say(f"events: {report.events:,}; captures: {report.captures:,}{losses}")
    is_recorded = record_flags.sum_up(source)
    has_lost_events = report.lost_captures > report.capped_captures or report.lost_events
    if has_lost_events or history_report(update).problem or not is_recorded:
        raise SystemExit(1)  # the cause has been logged
