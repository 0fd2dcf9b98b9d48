"""Keeps the samples of a survey's emissions."""

import argparse
import math

from ..core.batcher import Grid
from ..core.commands import Configure
from ..core.sample_ring import SamplesGone, unbroken
from ..core.settings import level_unit, nominal_hop
from ..formats.capture import CapReached, Capture, CaptureDirectory, Segment, check_directory
from ..past.cut import cut_of
from ..runtime.session import Session
from ..stages.detector.emission import Emission
from ..stages.detector.finder import latency
from ..stages.detector.settings import EmissionDetector
from ..stages.trigger.settings import MAX_CAPTURE_SAMPLES, MAX_SECONDS, Trigger
from . import flags, terminal

FLAGS = ("pre", "post", "max_length", "max_captures", "max_bytes")

_MAX_LENGTH, _MAX_DEFAULT_SAMPLES = 1.0, 2**24
_STEP_SECONDS = 0.25  # from one look at the list to the next, at most


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("captures").add_argument
    add("--directory", type=flags.path, metavar="FOLDER", help="keep each emission's samples there")
    add("--pre", type=flags.seconds, metavar="SECONDS", help="kept before an emission (default 1ms)")
    add("--post", type=flags.seconds, metavar="SECONDS", help="kept after it (default 5ms)")
    add(
        "--max-length", type=flags.seconds, metavar="SECONDS", help="of a longer one the end is kept (default: up to 1)"
    )
    add("--max-captures", type=flags.count, metavar="N", help="keep no more than this")
    add("--max-bytes", type=flags.count, metavar="BYTES", help="such as 2G")


class EmissionCaptures:
    def __init__(self, options: argparse.Namespace, session: Session, detector: EmissionDetector) -> None:
        """Makes the session keep enough samples, if it is never fed more than `max_step` of them at once."""
        given = flags.given(options, set(FLAGS) - {"max_length"})
        self._terms = terms = Trigger(directory=options.directory, **given)
        self._session, settings, rate = session, session.settings, session.settings.sample_rate
        self._length = (
            min(_MAX_LENGTH, _MAX_DEFAULT_SAMPLES / rate) if options.max_length is None else options.max_length
        )
        if (
            not 0 < terms.pre + self._length + terms.post <= min(MAX_SECONDS, MAX_CAPTURE_SAMPLES / rate)
            or self._length <= 0
        ):
            most = min(MAX_SECONDS, MAX_CAPTURE_SAMPLES / rate)
            raise ValueError(f"--max-length must be above 0, and at most {most:.3g} s together with --pre and --post")
        check_directory(options.directory, "pass another --directory")
        self._folder = CaptureDirectory(options.directory, terms.max_captures, terms.max_bytes)
        self.max_step = math.ceil(min(_STEP_SECONDS * rate, 2**22))
        delay = latency(Grid(0, 0, nominal_hop(settings), settings), detector) + 2 * self.max_step / rate
        session.apply(Configure({"rewind": min(3600, terms.pre + self._length + terms.post + delay)}))
        self.kept = self.capped = self.failed = 0
        self._waiting: list[Emission] = []  # for their `post`

    def add(self, emissions: list[Emission], is_last: bool = False) -> None:
        now = (
            math.inf if is_last else max((each.times[1] for each in self._session.archive.samples().extents), default=0)
        )
        waiting, self._waiting = self._waiting + emissions, []
        for emission in waiting:
            if emission.stop + self._terms.post > now:
                self._waiting.append(emission)
                continue
            try:
                self._write(emission)
                self.kept += 1
            except CapReached as error:
                if not self.capped:
                    terminal.say(str(error))
                self.capped += 1
            except (SamplesGone, OSError) as error:
                if not self.failed:
                    terminal.say(
                        f"an emission's samples could not be kept: {getattr(error, 'strerror', None) or error}"
                    )
                self.failed += 1

    def _write(self, emission: Emission) -> None:
        kept, settings = self._session.archive.samples(), self._session.settings
        start, stop = max(emission.start, emission.stop - self._length), emission.stop
        runs = (
            run._replace(
                start=max(run.start, run.position_at(start - self._terms.pre)),
                end=min(run.end, run.position_at(stop + self._terms.post)),
            )
            for run in unbroken(kept.extents)
        )
        if not (parts := [run for run in runs if run.start < run.end and run.times[0] < stop]):
            raise SamplesGone("newer ones had taken their place by the time it was known to have ended")
        self._folder.check_caps(8 * sum(run.end - run.start for run in parts))
        cuts = ((run, cut_of(kept, run)) for run in parts)
        segments = [Segment(cut.samples, run.start, cut.center_frequency, run.utc_at(run.start)) for run, cut in cuts]
        marked = parts[0].position_at(start), parts[-1].position_at(stop)
        comment = f"{emission.power:.1f} {level_unit(settings.level_offset)}, SNR {emission.snr:.1f} dB"
        band = emission.low, emission.high
        Capture(self._folder, segments, settings.sample_rate, marked, band, "emission", comment).write()
