"""The flowgraph that takes a radio's samples from GNU Radio's Soapy source to a session."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from gnuradio import gr

from ..blocks.pacing import half_buffer
from ..blocks.sink import Sink
from ..blocks.tags import TagReader, number
from ..core.samples import SampleBlock
from ..runtime.session import Session
from .radio_drivers import Habits
from .radio_lag import LagMeter

# Some drivers return only when they have all that was asked for. A Red Pitaya's stalls for good on over 1024 samples.
_READ_SECONDS = 0.001
_MIN_READ = 2**10  # samples
_MAX_READ = 2**14
_TUNER_SECONDS = 0.01  # for its oscillator to lock
_HIDDEN_BUFFER_SECONDS = 0.3  # of USB and the network, behind a driver whose queue is not known
_REMEMBERED_RETUNES = 256  # whose tags may still be on their way
_SILENT_SECONDS = 5.0  # far longer than any driver's buffer lasts
_START_SECONDS = 10.0  # a network radio may take seconds to answer
_FLOAT_LIMITS = -0.99, 0.99  # drivers scale a converter's limits to nearly 1, each in its own way

_log = logging.getLogger(__name__)


class _Reader(TagReader):
    """A reader that takes no tuning from tags: the source has none before 3.10.5, nor for a retune before 3.10.6.

    Besides the start and a retune, it tags an overflow, and has no other way to tell of one.
    """

    def __init__(self, session: Session, after_read: Callable[[int], None], spoilt_by_overflow: int) -> None:
        """`after_read` gets the count of samples before that read. `spoilt_by_overflow` is as in `Habits`."""
        super().__init__(session)
        self._after_read = after_read
        self._spoilt_by_overflow = spoilt_by_overflow
        self.lock = threading.RLock()  # holds the samples back
        self.overflows = 0
        self.retunes = deque([range(1)], maxlen=_REMEMBERED_RETUNES)  # the samples that each, or the start, may tag
        self._tagged_rate: float | None = None

    @property
    def clock_rate(self) -> float:
        return self._tagged_rate or super().clock_rate

    def read(self, samples: np.ndarray, tags: Sequence[Any], first: int, *others: np.ndarray) -> int:
        if not (self.samples or tags):
            _log.warning("GNU Radio tells of a radio's overflows only from 3.10.5 on, so they are not counted")
        with self.lock:
            before = self.samples
            taken = super().read(samples, tags, first)
        self._after_read(before)
        return taken

    def follow_tuning(self, tags: dict[str, Any]) -> bool:
        self._tagged_rate = number(tags["rx_rate"].value)
        retuned = any(self.samples in retune for retune in self.retunes)
        if not retuned:
            self.overflows += 1
        if self.samples:  # an overflow may also hide behind a retune's tags
            self.session.feed(SampleBlock(discontinuous=True, stale=0 if retuned else self._spoilt_by_overflow))
        return retuned


class RadioStream:
    """The samples of one Soapy source, and how they keep up."""

    def __init__(self, source: Any, name: str, habits: Habits) -> None:
        self._source = source
        self._name = name
        self._habits = habits
        self._is_running = False
        self._reader: _Reader | None = None
        self._meter: LagMeter | None = None  # from the start on
        self._read_size = _MIN_READ
        self._started = 0.0
        self._seen_samples = 0
        self._seen_since = math.inf  # when that count was first seen
        self.on_samples: Callable[[int], None] = lambda samples: None  # gets their count so far, on the stream's thread
        self.settled_at = 0  # the count from which they are of the last tuning

    def connect(self, session: Session) -> None:
        """The session must follow tags, and begin with the radio's band."""
        self._reader = _Reader(session, self._after_read, self._habits.spoilt_by_overflow)
        self._half_buffer = half_buffer(session.settings)
        session.feed(SampleBlock(float_limits=_FLOAT_LIMITS))
        self._flowgraph = gr.top_block()
        self._sink = Sink(self._reader)
        self._flowgraph.connect(self._source, self._sink)

    def start(self) -> None:
        """Starts the samples. Raises ValueError, with the cause if it is known."""
        assert self._reader
        rate = self._reader.session.settings.sample_rate
        wanted = min(max(_MIN_READ, _READ_SECONDS * rate), _MAX_READ)
        self._read_size = self._habits.read_size or 2 ** int(math.log2(wanted))
        self._source.set_max_noutput_items(self._read_size)
        self._source.set_output_multiple(self._habits.read_size or 1)
        self._started = time.monotonic()
        self._reader.clock.started = self._started
        with self.held():
            problem = self._start_flowgraph()
            if not problem:
                self._meter = LagMeter(rate, self._buffer, self._habits.queue, self._started)
        if problem:
            self._sink.stop()  # or the exit would wait for the flowgraph too
            raise ValueError(f"the radio {self._name} did not start{problem}")
        self._is_running = True
        self._seen_samples = 0
        self._seen_since = time.monotonic()

    def stop(self) -> None:
        if self._is_running:
            self._is_running = False
            self._flowgraph.stop()
            self._flowgraph.wait()

    @property
    def overflows(self) -> int:
        """How often samples have been lost, as the driver reports, or else as the clock shows."""
        reported = self._reader.overflows if self._reader else 0
        if reported or self._habits.reports_overflows or not self._meter:
            return reported
        return self._meter.losses

    @property
    def has_sent(self) -> bool:
        """Whether any sample has come."""
        return bool(self._reader and self._reader.samples)

    @property
    def is_silent(self) -> bool:
        """Whether no sample has come for seconds, as when it is unplugged. Ask regularly."""
        if self._reader and self._reader.samples != self._seen_samples:
            self._seen_since = time.monotonic()
            self._seen_samples = self._reader.samples
        return time.monotonic() - self._seen_since > _SILENT_SECONDS

    def held(self) -> AbstractContextManager[object]:
        """Holds the stream up: no sample gets to the session within the `with` block."""
        return self._reader.lock if self._reader else nullcontext()

    @contextmanager
    def retuning(
        self, band: Callable[[], tuple[float, float]], is_step: bool = False, settle_time: float | None = None
    ) -> Iterator[None]:
        """Tells the session the new `band`, as centre and rate, and how many samples may still be of the old one.

        A sweep's step allows for no hidden buffers. A `settle_time` replaces the driver's delay and the tuner's.
        """
        reader = self._reader
        if not reader:
            yield
            return
        with reader.lock:
            before = band()
            first_tagged = self._delivered
            try:
                yield
            finally:
                delivered = self._delivered
                reader.retunes.append(range(first_tagged, delivered + self._read_size + 1))
                center, rate = band()
                if (center, rate) != before:
                    self.settled_at = delivered + self._stale_samples(delivered, rate, is_step, settle_time)
                    if self._meter and rate != before[1]:
                        self._meter.change_rate(rate, time.monotonic(), delivered)
                    stale = self.settled_at - reader.samples
                    reader.session.feed(SampleBlock(sample_rate=rate, center_frequency=center, stale=stale))

    @property
    def _delivered(self) -> int:
        """The samples that the source has taken from the driver."""
        return int(self._source.nitems_written(0)) if self._meter else 0

    @property
    def _buffer(self) -> int:
        """The samples in one of the driver's buffers. Once started, the source gives that as its most items."""
        return int(self._source.max_noutput_items())

    def _start_flowgraph(self) -> str:
        """Starts it on another thread, since GNU Radio waits for ever if the driver fails, as when a radio is off.

        Returns the end of a sentence about what has gone wrong, if anything has.
        """
        problems = []

        def start() -> None:
            try:
                self._flowgraph.start()
            except Exception as error:  # GNU Radio's own failures come as several kinds
                problems.append(f", since GNU Radio failed: {error}")

        starter = threading.Thread(target=start, name="afterglow radio", daemon=True)
        starter.start()
        starter.join(_START_SECONDS)
        return "; is it connected, and not in use?" if starter.is_alive() else "".join(problems)

    def _stale_samples(self, delivered: int, rate: float, is_step: bool, settle_time: float | None) -> int:
        """How many samples after the `delivered` ones the radio has taken already, or takes before it has settled."""
        meter = self._meter
        if not meter:
            return 0
        # The lag is read at any moment between two buffers, so its baseline may be too high by one.
        on_their_way = meter.backlog(time.monotonic(), delivered) + self._buffer
        settling = meter.delay + _TUNER_SECONDS * rate if settle_time is None else settle_time * rate
        if not (is_step or self._habits.queue):
            settling = max(settling, _HIDDEN_BUFFER_SECONDS * rate)
        return math.ceil(on_their_way + settling)

    def _after_read(self, read_before: int) -> None:
        reader = self._reader
        assert reader
        with reader.lock:
            delivered = self._delivered
            has_had_room = delivered - read_before < self._half_buffer  # or the lag is our own doing
            if self._meter and has_had_room:
                self._meter.note(time.monotonic(), delivered)
                # Among stale samples a gap would be taken for some of them.
                if not self._habits.reports_overflows and reader.samples >= self.settled_at:
                    self._skip_lost(reader, self._meter.lost_seconds)
        self.on_samples(reader.samples)

    def _skip_lost(self, reader: _Reader, lost_seconds: float) -> None:
        """Counts as skipped what the computer's clock shows to be lost, unless the radio's clock has shown it too."""
        rate = reader.session.settings.sample_rate
        gap = round((lost_seconds - reader.clock.lost_seconds) * rate)
        if gap > 0:
            reader.clock.count_lost(gap, rate)
            reader.session.feed(SampleBlock(gap=gap))
