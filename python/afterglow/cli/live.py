"""Show a radio: any that SoapySDR has a driver for. A double click tunes."""

import argparse

from . import detector_flags, flags, history_files, radios, sources, sweep_logs

EXAMPLE = "afterglow live driver=rtlsdr --center-frequency 433.92M --gain 30"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("radio", nargs="?", default="", metavar="SOAPY_ARGS", help="default: the only radio there is")
    flags.add_view(parser)
    sweep_logs.add_arguments(parser)
    sources.add_arguments(parser, files=False)
    radios.add_arguments(parser)
    history_files.add_arguments(parser)
    detector_flags.add_arguments(parser)
    flags.add_settings(parser, flags.DISPLAY)


def run(options: argparse.Namespace) -> None:
    from ..sources.tuning import RadioTuning
    from .tuner import Tuner
    from .window import Window

    radio = radios.open_radio(options.radio, options)
    config, given = flags.display(options)
    given |= detector_flags.keywords(options)
    settings, stepper = radios.radio_settings(
        radio, options, **given, **history_files.keywords(options, radio.sample_rate)
    )
    window = Window(settings, config, radio.name, options.duration, "afterglow watch needs none")
    radios.describe_radio(radio)
    window.widget.add_bar(tuner := Tuner(RadioTuning(radio, window.session, stepper), window.widget.state))
    window.widget.frequency_picked.connect(tuner.tune)
    radios.connect(radio, stepper, window.session)
    writer = options.csv and sweep_logs.PassWriter(window.session, options.csv)
    window.run(radio.stream.start, radio.stream.stop)
    if writer:
        writer.check()
