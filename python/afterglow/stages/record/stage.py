"""Hands a stream's samples to the recording's thread."""

import functools
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.files import check_writable
from ...core.samples import SampleBlock
from ...core.settings import Settings
from ...core.stage import Setup, Stage
from ...formats.capture import Segment, pair_of
from ...formats.growing_pair import is_taken
from ..history.stage import HistoryStage
from .disk_queue import DiskQueue
from .recorder import Recorder
from .report import RecordReport
from .settings import record_of

_NOTHING_RECORDED = RecordReport()
# Seconds by which a source counts as late, at most. A radio's buffers and the backlog hold no more, so it has paused.
_MAX_LAG = 5.0


class RecordStage(Stage):
    """Records while the keyword `record` is set. It runs after the history, for its clock and what `rewind` holds.

    A recording outlasts a reset, and a flowgraph that stops and starts again. Both are gaps in it.
    """

    _settings: Settings

    def __init__(self, history: HistoryStage, real_time: bool) -> None:
        # If `record` gets this value, the recording begins with the samples that `rewind` holds.
        self.begins_with_rewind: Path | None = None
        self._history = history
        self._real_time = real_time
        self._queue: DiskQueue | None = None  # once anything is to be recorded
        self._recorder: Recorder | None = None  # of the present recording, or else of the last
        self._path: Path | None = None  # of the present recording; None while there is none
        self._after_gap = False
        # By the monotonic clock: when a live source would have sent the samples so far. None until the stream flows.
        self._due: float | None = None

    # As a session's resource. The files are made by the first sample, so there is nothing to claim or to give back.

    @contextmanager
    def changing_to(self, settings: Settings) -> Iterator[None]:
        """Refuses a path that cannot be written to, or that is taken."""
        path = record_of(settings)
        if path:
            check_writable(path, "record")
            if is_taken(path):
                metadata, _ = pair_of(path)
                raise ValueError(f"record never replaces a file, and {metadata} or its data exists; choose a new name")
        yield

    def resume(self, settings: Settings) -> None:
        pass

    def close(self) -> None:
        pass

    # As a stage.

    def expect(self, settings: Settings) -> None:
        if record_of(settings) and not self._queue:
            self._queue = DiskQueue()

    def configure(self, setup: Setup) -> None:
        self._settings = setup.grid.settings
        path = record_of(self._settings)
        if path == self._path:
            return
        self._end_recording()
        if path:
            self._begin_recording(path)

    def before_block(self, block: SampleBlock) -> None:
        recorder = self._recorder
        if not (self._path and recorder and self._queue) or recorder.problem:
            return
        rate = self._settings.sample_rate
        samples = block.samples.real if block.is_real else block.samples
        now = time.monotonic()
        due = now if self._due is None else max(self._due, now - _MAX_LAG)
        if self._queue.has_room(samples.nbytes, self._max_wait(ahead=due - now)):
            first = block.position or 0
            segment = Segment(samples.copy(), first, self._settings.center_frequency, self._history.block_utc)
            self._queue.put(functools.partial(recorder.write, segment, rate, self._after_gap), samples.nbytes)
            self._after_gap = False
        else:
            recorder.lose(len(samples))
        self._due = due + len(samples) / rate

    def skip_to(self, position: int) -> None:
        self._after_gap = True

    def reset(self) -> None:
        self._after_gap = True

    def finish(self) -> None:
        """Brings the files to the disk, and leaves them open, since a flowgraph may start again."""
        self._due = None
        if self._path and self._recorder and self._queue:
            self._queue.put(self._recorder.sync)

    def report(self) -> RecordReport:
        """The figures of the present recording, or else of the last. Any thread may ask."""
        return self._recorder.report() if self._recorder else _NOTHING_RECORDED

    def drain(self) -> None:
        if self._queue:
            self._queue.drain()

    def free(self) -> None:
        self._end_recording()
        self.drain()
        self._queue = None

    def _begin_recording(self, path: Path) -> None:
        assert self._queue
        self._path = path
        self._recorder = Recorder(path)
        self._due = None
        if path == self.begins_with_rewind:
            kept = self._history.ring.kept()
            is_real = self._history.history.is_real
            self._queue.put(functools.partial(self._recorder.write_kept, kept, is_real))
            self._after_gap = self._history.ring.after_gap

    def _end_recording(self) -> None:
        if self._path and self._recorder and self._queue:
            self._queue.put(self._recorder.close)
        self._path = None

    def _max_wait(self, ahead: float) -> float:
        """The seconds for which the stream may wait for the disk, if it is `ahead` of the clock by so many.

        A radio must not be held up. A source that is ahead of the clock is a file, which loses nothing by waiting.
        """
        if not self._real_time:
            return math.inf
        if self._settings.on_overload == "skip":
            return 0.0
        return ahead
