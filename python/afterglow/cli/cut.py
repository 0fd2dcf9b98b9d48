"""Cut a stretch out of a recording, and save it as SigMF, or its sound as WAV."""

import argparse

from ..signals.audio_modes import MODES
from ..sources.options import Use
from . import flags, source_flags

EXAMPLE = "afterglow cut packets.sigmf-meta --start 0.09 --duration 40ms -o burst.sigmf-meta"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="FILE", help=source_flags.FILE_HELP)
    output = "the cut, or with --audio a .wav file"
    add("-o", "--output", dest="pair", type=flags.path, required=True, metavar="OUT.sigmf-meta", help=output)
    band = "only this band, in absolute Hz: centred, filtered and decimated"
    add("--band", type=flags.hertz, nargs=2, metavar=("LOW", "HIGH"), help=band)
    add("--audio", choices=MODES, help="save the sound of the signal whose carrier is in the middle of the band")
    source_flags.add_arguments(parser)
    flags.add_settings(parser, ["device"])


def run(options: argparse.Namespace) -> None:
    with source_flags.opened(options, Use.CUT) as source:
        source.save(options.pair, options.band, options.device, options.audio)
