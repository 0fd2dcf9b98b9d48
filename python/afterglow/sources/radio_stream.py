"""The flowgraph that takes a radio's samples from GNU Radio's Soapy source to a session."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from gnuradio import gr

from ..blocks.sink import Sink
from ..blocks.tags import TagReader, number
from ..core.samples import SampleBlock
from ..runtime.session import Session

# Some drivers return only when they have all that was asked for. A Red Pitaya's stalls for good on over 1024 samples.
_READ_SECONDS = 0.001
_MIN_READ = 2**10  # samples
_MAX_READ = 2**14
_MIN_SETTLING_SECONDS = 0.3  # for the buffers of USB and the network, of which a driver does not tell
_SILENT_SECONDS = 5.0  # far longer than any driver's buffer lasts
_START_SECONDS = 10.0  # a network radio may take seconds to answer
_FLOAT_LIMITS = -0.99, 0.99  # drivers scale a converter's limits to nearly 1, each in its own way

_log = logging.getLogger(__name__)


class _Reader(TagReader):
    """A reader that takes no tuning from tags: the source has none before 3.10.5, nor for a retune before 3.10.6.

    Besides the start and a retune, it tags an overflow, and has no other way to tell of one.
    """

    def __init__(self, session: Session, on_samples: Callable[[int], None]) -> None:
        super().__init__(session)
        self._on_samples = on_samples
        self.lock = threading.RLock()  # holds the samples back
        self.overflows = 0
        self.retuned_until = 0  # the last sample that a retune, or the start, may tag
        self._tagged_rate: float | None = None

    @property
    def clock_rate(self) -> float:
        return self._tagged_rate or super().clock_rate

    def read(self, samples: np.ndarray, tags: Sequence[Any], first: int, *others: np.ndarray) -> int:
        if not (self.samples or tags):
            _log.warning("GNU Radio tells of a radio's overflows only from 3.10.5 on, so they are not counted")
        with self.lock:
            taken = super().read(samples, tags, first)
        self._on_samples(self.samples)
        return taken

    def follow_tuning(self, tags: dict[str, Any]) -> bool:
        self._tagged_rate = number(tags["rx_rate"].value)
        retuned = self.samples <= self.retuned_until
        if not retuned:
            self.overflows += 1
        if self.samples:  # an overflow may also hide behind a retune's tags
            self.session.feed(SampleBlock(discontinuous=True))
        return retuned


class RadioStream:
    """The samples of one Soapy source, and how they keep up."""

    def __init__(self, source: Any, name: str) -> None:
        self._source = source
        self._name = name
        self._is_running = False
        self._reader: _Reader | None = None
        self._read_size = _MIN_READ
        self._started = 0.0
        self._seen_samples = 0
        self._seen_since = math.inf  # when that count was first seen
        self.on_samples: Callable[[int], None] = lambda samples: None  # gets their count so far, on the stream's thread
        self.settled_at = 0.0  # the count from which they are of the last tuning

    def connect(self, session: Session) -> None:
        """The session must follow tags, and begin with the radio's band."""
        self._reader = _Reader(session, lambda samples: self.on_samples(samples))
        session.feed(SampleBlock(float_limits=_FLOAT_LIMITS))
        self._flowgraph = gr.top_block()
        self._sink = Sink(self._reader)
        self._flowgraph.connect(self._source, self._sink)

    def start(self) -> None:
        """Starts on another thread, since GNU Radio waits for ever if the driver fails, as when a radio is off."""
        assert self._reader
        wanted = min(max(_MIN_READ, _READ_SECONDS * self._source.get_sample_rate(0)), _MAX_READ)
        self._read_size = 2 ** int(math.log2(wanted))
        self._source.set_max_noutput_items(self._read_size)
        self._started = time.monotonic()
        self._reader.clock.started = self._started
        starter = threading.Thread(target=self._flowgraph.start, name="afterglow radio", daemon=True)
        starter.start()
        starter.join(_START_SECONDS)
        if starter.is_alive():
            self._sink.stop()  # or the exit would wait for the flowgraph too
            raise ValueError(f"the radio {self._name} did not start; is it connected, and not in use?")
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
        return self._reader.overflows if self._reader else 0

    @property
    def is_silent(self) -> bool:
        """Whether no sample has come for seconds, as when it is unplugged. Ask regularly."""
        if self._reader and self._reader.samples != self._seen_samples:
            self._seen_since = time.monotonic()
            self._seen_samples = self._reader.samples
        return time.monotonic() - self._seen_since > _SILENT_SECONDS

    @property
    def settling_seconds(self) -> float:
        """How long the driver may still deliver the old band after a retune: a buffer it holds, and one it fills."""
        return max(_MIN_SETTLING_SECONDS, 2 * self.buffer_seconds)

    @property
    def buffer_seconds(self) -> float:
        """Once started, the source gives a buffer's length as its most items. An RTL-SDR's is 0.5 s at 250 kS/s."""
        return float(self._source.max_noutput_items() / self._source.get_sample_rate(0))

    @property
    def lag(self) -> float:
        """Seconds since the start, less those of the samples that the driver has delivered."""
        return float(
            time.monotonic() - self._started - self._source.nitems_written(0) / self._source.get_sample_rate(0)
        )

    def held(self) -> AbstractContextManager[object]:
        """No sample gets to the session meanwhile."""
        return self._reader.lock if self._reader else nullcontext()

    @contextmanager
    def retuning(
        self, band: Callable[[], tuple[float, float]], stale_seconds: Callable[[], float] | None = None
    ) -> Iterator[None]:
        """Tells the session the `band`, as centre and rate, before it gets a sample that was taken meanwhile."""
        reader = self._reader
        if not reader:
            yield
            return
        with reader.lock:
            before = band()
            try:
                yield
            finally:
                written = self._source.nitems_written(0) if self._is_running or reader.samples else 0
                reader.retuned_until = written + self._read_size
                center, rate = band()
                if (center, rate) != before:
                    stale = stale_seconds() if stale_seconds else self.settling_seconds
                    settling = (written - reader.samples) / rate + stale
                    self.settled_at = written + stale * rate
                    reader.session.feed(SampleBlock(sample_rate=rate, center_frequency=center, settling=settling))
