"""The files of one recording."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...core.sample_ring import RingSamples
from ...formats.capture import Segment
from ...formats.growing_pair import GrowingPair, datatype_of, free_paths
from ...formats.sigmf import MAX_ENTRIES
from .report import RecordReport

MAX_CAPTURES = MAX_ENTRIES // 2  # in one pair, so that it can be read again with as many annotations

_log = logging.getLogger(__name__)


class Recorder:
    """Writes one recording. A SigMF pair has one type and one rate, so a change of either begins another pair.

    `lose` is for the engine's thread, and `report` for any. The others are jobs of the `DiskQueue`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem = ""
        self._free_paths = free_paths(path)
        self._pair: GrowingPair | None = None
        self._paths: tuple[Path, ...] = ()
        self._seconds = 0.0
        self._size = 0
        self._lost_samples = 0
        self._has_ended = False

    def report(self) -> RecordReport:
        has_ended = self._has_ended  # read first, so that the figures of one that has ended are the last
        figures = self._paths, self._seconds, self._size, self._lost_samples
        return RecordReport(self.path, *figures, has_ended, problem=self.problem)

    def lose(self, count: int) -> None:
        """Counts samples for which the disk was too slow."""
        if not self._lost_samples:
            _log.warning("the recording has gaps, because the disk of %s cannot keep up", self.path.parent)
        self._lost_samples += count

    def write(self, segment: Segment, sample_rate: float, after_gap: bool) -> None:
        """Writes a segment. With `after_gap` it begins a SigMF capture, even if its position follows the last."""
        if self._has_ended:
            return
        with self._ending_on_failure():
            pair = self._pair_for(datatype_of(segment.samples), sample_rate)
            if after_gap:
                pair.captures.end()
            count_before = pair.count
            size_before = pair.size
            try:
                pair.append(segment)
            finally:  # a full disk may have taken a part
                self._seconds += (pair.count - count_before) / sample_rate
                self._size += pair.size - size_before
                if pair.count and not count_before:
                    self._paths += (pair.path,)

    def write_kept(self, kept: RingSamples, is_real: bool) -> None:
        """Writes what `rewind` holds. It is copied first, since the stream overwrites it faster than a slow disk."""
        with self._ending_on_failure():
            kept = kept.copy()
            for extent in kept.extents:
                settings = extent.grid.settings
                position = extent.start
                for samples in kept.read(extent.start, extent.end):
                    as_fed = samples.real if is_real else samples
                    segment = Segment(as_fed, position, settings.center_frequency, extent.utc_at(position))
                    after_gap = position == extent.start and not extent.follows
                    self.write(segment, settings.sample_rate, after_gap)
                    position += len(samples)

    def sync(self) -> None:
        with self._ending_on_failure():
            if self._pair:
                self._pair.sync()

    def close(self) -> None:
        with self._ending_on_failure():
            self._close_pair()
        self._has_ended = True

    def _pair_for(self, datatype: str, sample_rate: float) -> GrowingPair:
        """The open pair if it can take such samples, and otherwise a new one under the next free name."""
        pair = self._pair
        is_alike = pair and (pair.datatype, pair.sample_rate) == (datatype, sample_rate)
        if pair and is_alike and len(pair.captures.entries) < MAX_CAPTURES:
            return pair
        self._close_pair()
        while not self._pair:
            with suppress(FileExistsError):  # another program was quicker
                self._pair = GrowingPair(next(self._free_paths), datatype, sample_rate)
        if self._paths:
            _log.warning("the recording goes on in %s, as %s at %g S/s", self._pair.path, datatype, sample_rate)
        return self._pair

    def _close_pair(self) -> None:
        if self._pair:
            self._pair.sync()
            self._pair.close()
            self._pair = None

    @contextmanager
    def _ending_on_failure(self) -> Iterator[None]:
        """Ends the recording if the disk or the memory fails within the block, and keeps the cause in `problem`."""
        try:
            yield
        except (OSError, MemoryError) as error:
            if self._pair:
                with suppress(OSError):
                    self._pair.close()
                self._pair = None
            kept = self.report().summary if self._paths else f"nothing could be written to {self.path.parent}"
            self.problem = f"the recording has stopped, because {_cause(error)}: {kept}"
            self._has_ended = True
            _log.error("%s", self.problem)


def _cause(error: OSError | MemoryError) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full"
    if error.errno == errno.EFBIG:
        return "the file is as large as it may be"
    return f"of the error '{error.strerror}'"
