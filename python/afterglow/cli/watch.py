"""Watch a recording, a pipe or a radio with no display. Prints a line of JSON per event, and keeps its samples."""

import argparse
import dataclasses
import json
import threading
from typing import Any

from ..core import quantities
from ..core.commands import Configure, Request
from ..core.files import check_writable, write_whole
from ..core.mask import MAX_HERTZ, Mask
from ..core.settings import bin_frequencies
from ..core.update import Parts
from ..formats.capture import check_directory
from ..formats.mask_csv import load_mask, mask_text
from ..frame import Frame, frame_of
from ..history.stage import history_report
from ..triggers.event import trigger_report
from ..triggers.learning import learnt_mask
from ..triggers.settings import DensityTrigger, MaskTrigger, Trigger, limit_levels
from . import flags, history_files, radios, signals, sources, sweep_logs, terminal
from .watch_sources import SOURCE_HELP, Watched, WatchedRadio, opened

EXAMPLE = "afterglow watch g001_433.92M_250k.cu8 --mask -25 --post 40ms --directory captures"

_MARGIN = 10.0  # dB
_FLAGS_OF = {"learn": ("margin", "save_mask"), "box": ("share", "counted_over")}


def _mask(text: str) -> Mask:
    try:
        level = quantities.decibels(text)
    except ValueError:
        return load_mask(text)
    return (-MAX_HERTZ, level), (MAX_HERTZ, level)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    group = parser.add_argument_group("trigger")
    kind, add = group.add_mutually_exclusive_group(required=True).add_argument, group.add_argument
    kind("--mask", type=flags.typed(_mask), metavar="DB|FILE.csv", help="a flat level, or a file of (Hz, dB) points")
    kind("--learn", type=flags.seconds, metavar="SECONDS", help="make the mask from the max hold of the first seconds")
    kind("--box", nargs=4, metavar=("LOW", "HIGH", "BOTTOM", "TOP"), help="a density trigger's box, in Hz and dB")
    add("--margin", type=flags.decibels, metavar="DB", help="of a learnt mask (default 10)")
    add("--save-mask", type=flags.path, metavar="FILE.csv", help="keep a learnt mask, for another time")
    add("--share", type=flags.share, help="of the spectra that must pass through the box (default 0.5)")
    add("--counted-over", type=flags.seconds, metavar="SECONDS", help="the time that share is of (default 0.1)")
    add("--holdoff", type=flags.seconds, metavar="SECONDS", help="after an event, before the next (default 10ms)")
    add = parser.add_argument_group("captures").add_argument
    add("--directory", type=flags.path, default="captures", metavar="FOLDER", help="where they go (default: captures)")
    add("--no-captures", dest="directory", action="store_const", const=None, help="events only")
    add("--pre", type=flags.seconds, metavar="SECONDS", help="kept before the event (default 1ms)")
    add("--post", type=flags.seconds, metavar="SECONDS", help="kept after it (default 5ms)")
    add("--max-captures", type=flags.count, metavar="N", help="keep no more than this")
    add("--max-bytes", type=flags.count, metavar="BYTES", help="such as 2G")
    sweep_logs.add_arguments(parser)
    sources.add_arguments(parser)
    radios.add_arguments(parser)
    history_files.add_arguments(parser, rewind=False)
    flags.add_settings(parser, flags.ANALYSIS)


def run(options: argparse.Namespace) -> None:
    if options.learn is not None and not 0 < options.learn < 1e9:
        raise ValueError(f"--learn must be above 0 seconds, not {options.learn:g}")
    for kind, own_flags in _FLAGS_OF.items():
        if getattr(options, kind) is None:
            flags.refuse(options, own_flags, f"goes with --{kind} only")
    if options.save_mask:
        check_writable(options.save_mask, "--save-mask", ".csv")
    trigger = _trigger(options)
    watched = opened(options)
    _check(trigger, watched)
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


def _trigger(options: argparse.Namespace) -> Trigger:
    """A mask that is yet to be learnt has a stand-in, so that the other flags are checked at once."""
    keywords = flags.given(options, (field.name for field in dataclasses.fields(Trigger)))
    if not options.box:
        return MaskTrigger(options.mask or _mask("0"), **keywords)
    low, high, bottom, top = options.box
    keywords |= {"frequencies": (quantities.hertz(low), quantities.hertz(high))}
    keywords |= {"levels": (quantities.decibels(bottom), quantities.decibels(top))}
    keywords |= {"share": options.share, "duration": options.counted_over}
    return DensityTrigger(**{name: value for name, value in keywords.items() if value is not None})


def _check(trigger: Any, watched: Watched) -> None:
    """Hours of watching must not end in finding that nothing could fire, or be kept."""
    settings = Request(watched.session.settings).after(Configure({"trigger": trigger})).settings
    bands = [bin_frequencies(dataclasses.replace(settings, center_frequency=center)) for center in watched.centers]
    if all(limit_levels(trigger, band)[0].min() == float("inf") for band in bands):
        low, high = map(quantities.hertz_text, bands[0][[0, -1]])
        raise ValueError(f"the trigger lies outside the band, which is {low} to {high}; its frequencies are absolute")
    if trigger.directory:
        check_directory(trigger.directory, "pass another --directory, or --no-captures")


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
        terminal.say("the limit was still exceeded at the end, and nothing else can fire while it is")
    terminal.say(f"events: {report.events:,}; captures: {report.captures:,}{losses}")
    if report.lost_captures > report.capped_captures or report.lost_events or history_report(update).problem:
        raise SystemExit(1)  # the cause has been logged
