"""Cut a stretch out of a recording, and save it as SigMF."""

import argparse

from ..sources.recording_cut import RecordingCut
from . import flags, sources, terminal

EXAMPLE = "afterglow cut g001_433.92M_250k.cu8 --start 0.2 --duration 40ms -o burst.sigmf-meta"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=sources.FILE_HELP)
    add("-o", "--output", dest="pair", type=flags.path, required=True, metavar="OUT.sigmf-meta", help="the cut")
    band = "only this band, in absolute Hz: centred, filtered and decimated"
    add("--band", type=flags.hertz, nargs=2, metavar=("LOW", "HIGH"), help=band)
    sources.add_arguments(parser)
    flags.add_settings(parser, ["device"])


def run(options: argparse.Namespace) -> None:
    excerpt = sources.Excerpt(options.file, options)
    recording = excerpt.recording
    if excerpt.stop == excerpt.start:
        raise ValueError(f"--duration must hold at least one sample, which {options.duration:g} seconds do not")
    cut = RecordingCut(recording, excerpt.start, excerpt.stop, options.band, options.device)
    if cut.band_cut:
        problems = [cut.band_cut.problem(center) for center in excerpt.centers()]
        if all(problems):
            raise ValueError(f"{recording.name}: {problems[0]}; --band is in absolute Hz")
        if any(problems):
            recording.notes.append("it is tuned away from the band at times, which are left out")
    excerpt.describe()

    with excerpt.ending_on_signal():
        path = cut.save(options.pair, excerpt.blocks("Cutting", cut.needed))
    count = cut.saved_samples
    is_short = options.duration is not None and count < options.duration * cut.sample_rate - 1
    remark = "; the recording has no more there" if is_short else ""
    terminal.say(f"saved {path}: {count:,} samples, {count / cut.sample_rate:.6g} s{remark}")
