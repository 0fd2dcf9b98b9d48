"""Cut a stretch out of a recording, and save it as SigMF."""

import argparse
from collections.abc import Iterator

from ..core.files import check_writable
from ..formats.capture import Segment, pair_of, save_segments
from . import flags, sources, terminal

EXAMPLE = "afterglow cut g001_433.92M_250k.cu8 --start 0.2 --duration 40ms -o burst.sigmf-meta"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=sources.FILE_HELP)
    parser.add_argument("-o", "--output", type=flags.path, required=True, metavar="OUT.sigmf-meta", help="the cut")
    sources.add_arguments(parser)


def run(options: argparse.Namespace) -> None:
    check_writable(options.output, "-o")
    excerpt = sources.Excerpt(options.file, options)
    recording, rate = excerpt.recording, excerpt.recording.sample_rate
    inputs = [path for path in (flags.path(options.file), recording.data_path) if path.is_file()]
    if any(path.exists() and path.samefile(other) for path in pair_of(options.output) for other in inputs):
        raise ValueError(f"-o must not name the recording itself, which {options.output} would replace")
    if excerpt.stop == excerpt.start:
        raise ValueError(f"--duration must hold at least one sample, which {options.duration:g} seconds do not")
    excerpt.describe()
    count = 0

    def segments() -> Iterator[Segment]:
        nonlocal count
        for segment in recording.segments(excerpt.blocks("Cutting"), excerpt.start):
            yield segment
            count += len(segment.samples)
        if not count:
            raise ValueError(f"{recording.name} ended before --start")

    with excerpt.ending_on_signal():
        path = save_segments(options.output, segments(), rate)
    is_short = options.duration is not None and count < options.duration * rate - 1
    remark = "; the recording has no more there" * is_short
    terminal.say(f"saved {path}: {count:,} samples, {count / rate:.6g} s{remark}")
