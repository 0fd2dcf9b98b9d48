"""Keeps the samples of a survey's emissions."""

import argparse
import math
from typing import NamedTuple

import numpy as np

from ..core.batcher import Grid
from ..core.commands import Configure
from ..core.emission import Emission
from ..core.geometry import level_unit, nominal_hop
from ..core.sample_ring import Extent, KeptSamples, clipped
from ..formats.capture import CaptureDirectory, Mark, check_directory
from ..past.cut import cut_of
from ..runtime.session import Session
from ..stages.capture_scheduler import CaptureRequest, CaptureScheduler
from ..stages.detector import EmissionDetector
from ..stages.detector.finder import latency
from ..stages.trigger.settings import MAX_CAPTURE_SAMPLES, MAX_SECONDS, Trigger
from . import flags

FLAGS = ("pre", "post", "max_length", "max_captures", "max_bytes")

_DEFAULT_LENGTH = 1.0  # seconds, which hold nearly any packet
_MAX_DEFAULT_SAMPLES = 2**24  # so that the default keeps 128 MiB at most
_STEP_SECONDS = 0.25  # from one look at the list to the next, at most
_MAX_STEP_SAMPLES = 2**22
_MAX_REWIND = 3600.0  # seconds, as for the keyword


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


class _Rewind(NamedTuple):
    """The samples that a session keeps for `rewind`, as the scheduler asks for them."""

    kept: KeptSamples

    def extents(self, start: int, end: int) -> list[Extent]:
        return clipped(self.kept.extents, start, end)

    def samples(self, start: int, end: int) -> np.ndarray:
        return cut_of(self.kept, self.extents(start, end)[0]._replace(end=end)).samples


class EmissionCaptures:
    """Asks for a capture of each emission, out of the samples that the session keeps."""

    def __init__(self, options: argparse.Namespace, session: Session, detector: EmissionDetector) -> None:
        """Makes the session keep enough samples, if it is never fed more than `max_step` of them at once."""
        terms = Trigger(directory=options.directory, **flags.given(options, set(FLAGS) - {"max_length"}))
        settings = session.settings
        rate = settings.sample_rate
        length = options.max_length
        if length is None:
            length = min(_DEFAULT_LENGTH, _MAX_DEFAULT_SAMPLES / rate)
        seconds = terms.pre + length + terms.post
        most = min(MAX_SECONDS, MAX_CAPTURE_SAMPLES / rate)
        if not (length > 0 and seconds <= most):
            raise ValueError(f"--max-length must be above 0, and at most {most:.3g} s together with --pre and --post")
        check_directory(options.directory, "pass another --directory")

        self.max_step = math.ceil(min(_STEP_SECONDS * rate, _MAX_STEP_SAMPLES))
        delay = latency(Grid(0, 0, nominal_hop(settings), settings), detector) + 2 * self.max_step / rate
        session.apply(Configure({"rewind": min(_MAX_REWIND, seconds + delay)}))
        self._session = session
        self._terms = terms
        self._length = length
        self._folder = CaptureDirectory(options.directory, terms.max_captures, terms.max_bytes)
        self._scheduler = CaptureScheduler()
        self._writer = self._scheduler.writer

    @property
    def kept(self) -> int:
        return self._writer.written

    @property
    def capped(self) -> int:
        return self._writer.capped

    @property
    def failed(self) -> int:
        return self._writer.lost - self._writer.capped

    def add(self, emissions: list[Emission], is_last: bool = False) -> None:
        """Takes the emissions that have just ended. After the last ones, it waits until all captures are on disk."""
        kept = self._session.past.samples.kept()
        for emission in emissions:
            if kept.extents:
                self._scheduler.add(self._request_for(emission, kept.extents))
            else:
                self._writer.lose("an emission's samples could not be kept: there are none")
        if is_last:
            self._scheduler.release(_Rewind(kept))
            self._writer.drain()
        elif kept.extents:
            self._scheduler.release(_Rewind(kept), kept.extents[-1].end)

    def _request_for(self, emission: Emission, extents: list[Extent]) -> CaptureRequest:
        # The extent in which it ended tells positions from times.
        extent = next((each for each in reversed(extents) if each.times[0] < emission.stop), extents[0])
        start = max(emission.start, emission.stop - self._length)
        unit = level_unit(self._session.settings)
        mark = Mark(
            start=extent.position_at(start),
            end=extent.position_at(emission.stop),
            low=emission.low,
            high=emission.high,
            label="emission",
            comment=f"{emission.power:.1f} {unit}, SNR {emission.snr:.1f} dB",
        )
        return CaptureRequest(
            self._folder,
            start=extent.position_at(start - self._terms.pre),
            end=extent.position_at(emission.stop + self._terms.post),
            sample_rate=extent.grid.settings.sample_rate,
            mark=mark,
            stops_at_break=True,
        )
