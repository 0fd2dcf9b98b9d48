"""Show a radio: any that SoapySDR has a driver for. A double click tunes."""

import argparse

from ..sources.opening import open_radio
from ..sources.options import Use
from . import detector_flags, flags, history_flags, passes, record_flags, source_flags
from .reporter import TerminalReporter
from .shown_source import ShownSource

EXAMPLE = "afterglow live driver=rtlsdr --center-frequency 433.92M --gain 30"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("radio", nargs="?", default="", metavar="SOAPY_ARGS", help="default: the only radio there is")
    flags.add_view(parser)
    passes.add_arguments(parser)
    source_flags.add_arguments(parser, files=False)
    source_flags.add_radio(parser)
    record_flags.add_arguments(parser)
    history_flags.add_arguments(parser)
    detector_flags.add_arguments(parser)
    flags.add_settings(parser, flags.DISPLAY)


def run(options: argparse.Namespace) -> None:
    from .window import show

    described = source_flags.source_options(options)
    with ShownSource(open_radio(options.radio, Use.SHOW, described, TerminalReporter()), options) as shown:
        show(shown, "afterglow watch needs none")
