"""Watch a recording, a pipe or a radio with no display. Prints a line of JSON per event, and keeps its samples."""

import argparse
import dataclasses
import json
import threading
from typing import Any

from ..core.commands import Configure
from ..core.files import write_whole
from ..core.mask import Mask
from ..core.update import Parts
from ..formats.mask_csv import mask_text
from ..frame import Frame, frame_of
from ..stages.history.stage import history_report
from ..stages.trigger.event import trigger_report
from ..stages.trigger.learning import learnt_mask
from . import flags, history_files, radios, signals, sources, sweep_logs, terminal, trigger_flags
from .watch_sources import SOURCE_HELP, Watched, WatchedRadio, opened

EXAMPLE = "afterglow watch g001_433.92M_250k.cu8 --mask -25 --post 40ms --directory captures"

_MARGIN = 10.0  # dB


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    trigger_flags.add_arguments(parser, watching=True)
    sweep_logs.add_arguments(parser)
    sources.add_arguments(parser)
    radios.add_arguments(parser)
    history_files.add_arguments(parser, rewind=False)
    flags.add_settings(parser, flags.ANALYSIS)


def run(options: argparse.Namespace) -> None:
    if options.learn is not None and not 0 < options.learn < 1e9:
        raise ValueError(f"--learn must be above 0 seconds, not {options.learn:g}")
    if options.learn is None:
        flags.refuse(options, ("margin", "save_mask"), "goes with --learn only")
    trigger = trigger_flags.trigger(options)
    watched = opened(options)
    trigger_flags.check(
        trigger, watched.session.settings, watched.centers, "pass another --directory, or --no-captures"
    )
    writer = options.csv and sweep_logs.PassWriter(watched.session, options.csv)

    stopping = threading.Event()
    with signals.on_first_signal(stopping.set):
        try:
            armed = _watch(watched, trigger, options, stopping)
        finally:
            watched.stop()
            _print_events(watched)
    if not armed:
        cause = "it was stopped" if stopping.is_set() else "the source ended"
        raise ValueError(f"nothing was watched: {cause} before the mask was learnt; pass a shorter --learn")
    _sum_up(watched)
    if writer:
        writer.check()


def _watch(watched: Watched, trigger: Any, options: argparse.Namespace, stopping: threading.Event) -> bool:
    """Returns whether the trigger was armed."""
    session = watched.session
    if armed := options.learn is None:
        session.apply(Configure({"trigger": trigger}))
    for has_learnt in watched.steps(options.learn):
        if has_learnt and not armed and (frame := frame_of(session.update())).spectra:
            session.apply(Configure({"trigger": dataclasses.replace(trigger, mask=_learnt(frame, options))}))
            armed = True
        _print_events(watched)
        if stopping.is_set():
            break
    return armed


def _learnt(frame: Frame, options: argparse.Namespace) -> Mask:
    mask = learnt_mask(frame.frequencies, frame.max_hold, _MARGIN if options.margin is None else options.margin)
    if options.save_mask:
        write_whole(options.save_mask, mask_text(mask).encode())
    terminal.say(f"learnt a mask of {len(mask)} points from {frame.spectra:,} spectra")
    return mask


def _print_events(watched: Watched) -> None:
    if events := watched.session.collect("trigger"):
        terminal.wipe()
        events = [event._replace(sample=watched.timeline.sample_at(event.sample)) for event in events]
        lines = (json.dumps(event._asdict() | {"path": event.path and str(event.path)}) for event in events)
        print("\n".join(lines), flush=True)


def _sum_up(watched: Watched) -> None:
    update = watched.session.update(Parts.TRACES)
    report, traces = trigger_report(update), update.traces
    assert traces
    counts = {"not captured": report.lost_captures, "events dropped": report.lost_events}
    # Fewer than a hop are left at the end of any stream.
    counts["samples in no spectrum"] = update.unanalysed_samples * (update.unanalysed_samples >= update.hop)
    counts["samples skipped"] = traces.skipped_samples * isinstance(watched, WatchedRadio)  # a file's gaps have a note
    counts |= {"spectra outside the trigger's band": report.out_of_band_spectra}
    counts |= {"invalid spectra": report.invalid_spectra, "overflows": watched.overflows}
    losses = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    if not report.tested_spectra:
        raise ValueError(f"nothing was watched: no valid spectrum came where the trigger can fire{losses}")
    sources.warn_of_clipping(watched.earlier_clipped_samples + traces.clipped_samples)
    if report.violated:
        terminal.say("the limit was still exceeded at the end")
    terminal.say(f"events: {report.events:,}; captures: {report.captures:,}{losses}")
    if report.lost_captures > report.capped_captures or report.lost_events or history_report(update).problem:
        raise SystemExit(1)  # the cause has been logged
