"""Show a radio: any that SoapySDR has a driver for. A double click tunes."""

import argparse

from . import flags, sources

EXAMPLE = "afterglow live driver=rtlsdr --center-frequency 433.92M --gain 30"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("radio", nargs="?", default="", metavar="SOAPY_ARGS", help="default: the only radio there is")
    flags.add_view(parser)
    sources.add_arguments(parser, files=False, radios=True)
    flags.add_settings(parser, flags.DISPLAY)


def run(options: argparse.Namespace) -> None:
    from ..blocks.qt_sink import qt_sink_c
    from ..ui.tuner import Tuner
    from .window import Window

    radio = sources.open_radio(options.radio, options)
    window = Window(options.duration, cure="afterglow watch needs none")
    given = flags.given(options)
    sink = qt_sink_c(title=radio.name, view=options.view, **sources.radio_settings(radio), **given)
    sink._worker.change(**given)  # flags beat the view
    widget = window.widget_of(sink)
    sources.describe_radio(radio)
    widget.add_bar(tuner := Tuner(radio, widget.desk))
    widget.frequency_picked.connect(tuner.tune)
    window.run_flowgraph(widget, radio.connect(sink))
