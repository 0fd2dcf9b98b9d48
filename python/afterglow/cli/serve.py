"""Analyse a radio, a recording or a pipe with no display, for viewers elsewhere. Only results travel."""

import argparse
import time

from ..core.commands import Configure
from ..remote.keywords import CAPTURE_TERMS
from ..sources.options import Use
from . import (
    detector_flags,
    flags,
    history_flags,
    passes,
    record_flags,
    server_flags,
    signals,
    source_flags,
    terminal,
    trigger_flags,
)

EXAMPLE = "afterglow serve driver=rtlsdr --center-frequency 433.92M --emissions"

_POLL_SECONDS = 0.2  # so that Ctrl-C seems to act at once


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=source_flags.STREAM_HELP)
    parser.add_argument("--loop", action="store_const", const=True, help="play a recording over and over")
    server_flags.add_arguments(parser)
    trigger_flags.add_arguments(parser, watching=False)
    passes.add_arguments(parser)
    source_flags.add_arguments(parser)
    source_flags.add_radio(parser)
    record_flags.add_arguments(parser)
    history_flags.add_arguments(parser)
    detector_flags.add_arguments(parser)
    flags.add_settings(parser, flags.DISPLAY)


def run(options: argparse.Namespace) -> None:
    server = server_flags.server(options)
    web_server = server_flags.web_server(options)
    trigger = trigger_flags.trigger(options)
    is_armed = bool(options.mask or options.box)
    if not is_armed:
        flags.refuse(options, ("holdoff", "pre", "post"), "goes with --mask or --box only")
    keywords = flags.given(options) | detector_flags.keywords(options) | history_flags.keywords(options)
    keywords |= record_flags.keywords(options)

    with source_flags.opened(options, Use.SERVE, own=["key"]) as source:
        source.serve(keywords)
        session = source.session
        trigger_flags.check(trigger, source.settings, source.centers, "pass another --directory")
        session.serving.host.capture_terms = {name: getattr(trigger, name) for name in CAPTURE_TERMS}
        session.apply(Configure({"serve": server, "web": web_server, "trigger": trigger if is_armed else None}))
        writer = passes.PassWriter(source, options.csv)
        with signals.on_first_signal(source.interrupt):
            try:
                source.start()
                control = ", and viewers may control it" if server.allow_control else ""
                terminal.say(f"serving on {server.address}{control}")
                # A failure ends the command with its cause, so that a service manager can start it again.
                while source.goes_on():
                    time.sleep(_POLL_SECONDS)
            finally:
                source.stop()
                session.serving.end()
    writer.check()
    if not record_flags.sum_up(source):
        raise SystemExit(1)
