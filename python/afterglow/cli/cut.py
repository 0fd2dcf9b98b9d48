"""Cut a stretch out of a recording, and save it as SigMF."""

import argparse
import math
from collections.abc import Iterator

from ..core.files import check_writable
from ..core.settings import Settings
from ..formats.capture import Segment, pair_of, save_segments
from ..runtime.band_cut import BandCut
from . import flags, sources, terminal

EXAMPLE = "afterglow cut g001_433.92M_250k.cu8 --start 0.2 --duration 40ms -o burst.sigmf-meta"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=sources.FILE_HELP)
    parser.add_argument("-o", "--output", type=flags.path, required=True, metavar="OUT.sigmf-meta", help="the cut")
    band = "only this band, in absolute Hz: centred, filtered and decimated"
    parser.add_argument("--band", type=flags.hertz, nargs=2, metavar=("LOW", "HIGH"), help=band)
    sources.add_arguments(parser)
    flags.add_settings(parser, ["device"])


def _narrowed(excerpt: sources.Excerpt, options: argparse.Namespace) -> tuple[Iterator[Segment], float]:
    """The band's samples, and their rate."""
    recording, start, stop = excerpt.recording, excerpt.start, excerpt.stop
    band = BandCut(options.band, Settings(sample_rate=recording.sample_rate, device=options.device))
    if all(problems := [band.problem(center) for center in excerpt.centers()]):
        raise ValueError(f"{recording.name}: {problems[0]}; --band is in absolute Hz")
    if any(problems):
        recording.notes.append("it is tuned away from the band at times, which are left out")
    first, end = recording.timeline.position_of(start), math.inf if stop is None else recording.timeline.end_of(stop)
    wider = max(0, start - band.margin), None if stop is None else stop + band.margin
    segments = recording.segments(excerpt.blocks("Cutting", wider), wider[0])
    return band.segments(segments, first, end), band.sample_rate


def run(options: argparse.Namespace) -> None:
    check_writable(options.output, "-o")
    excerpt = sources.Excerpt(options.file, options)
    recording, rate = excerpt.recording, excerpt.recording.sample_rate
    inputs = [path for path in (flags.path(options.file), recording.data_path) if path.is_file()]
    if any(path.exists() and path.samefile(other) for path in pair_of(options.output) for other in inputs):
        raise ValueError(f"-o must not name the recording itself, which {options.output} would replace")
    if excerpt.stop == excerpt.start:
        raise ValueError(f"--duration must hold at least one sample, which {options.duration:g} seconds do not")
    source = (
        _narrowed(excerpt, options)
        if options.band
        else (recording.segments(excerpt.blocks("Cutting"), excerpt.start), rate)
    )
    (pieces, rate), count = source, 0
    excerpt.describe()

    def segments() -> Iterator[Segment]:
        nonlocal count
        for segment in pieces:
            yield segment
            count += len(segment.samples)
        if not count:
            raise ValueError(f"{recording.name} ended before --start")

    with excerpt.ending_on_signal():
        path = save_segments(options.output, segments(), rate)
    is_short = options.duration is not None and count < options.duration * rate - 1
    remark = "; the recording has no more there" * is_short
    terminal.say(f"saved {path}: {count:,} samples, {count / rate:.6g} s{remark}")
