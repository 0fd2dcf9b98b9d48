"""The stage behind the port `burst`: cuts each emission out of the recent samples, centred and decimated."""

import functools
import logging
import math
import threading
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np

from ..core.emission import Emission
from ..core.exiting import StandbyThread
from ..core.geometry import window_samples
from ..core.machine import memory_bytes
from ..core.records import Cursor, RecordLog
from ..core.rounding import divide_up
from ..core.sample_ring import Extent, KeptSamples, SampleRing, SamplesGone, unbroken
from ..core.samples import SampleBlock, widened
from ..core.stage import Setup, Stage
from .detector.finder import latency
from .detector.settings import detector_of

MAX_SECONDS = 1.0  # of an emission; of a longer one the end is sent
MAX_SAMPLES = 2**23  # of the stream, likewise

_BLOCK_SAMPLES = 2**22  # that are kept besides, since an emission may have ended at the start of a long block
_MAX_WAITING = 10_000  # emissions
_RATE_PER_WIDTH = 2.0  # at least, which leaves a symbol clock some samples per symbol
_FLAT_PER_WIDTH = 1.25  # so that the filter leaves the signal's edges alone
_SKIRT_SHARE = 0.1  # of the new rate
_MAX_MEMORY_SHARE = 1 / 4  # of the computer's, for the ring; a very narrow band delays the detector by minutes
_MAX_FIRST_DECIMATION = 512  # a filter's FFT is over 100 times its decimation long, so a greater one takes two
_LIKE_WIDTHS = 1.4  # a ratio within which two emissions get the same rate

_log = logging.getLogger(__name__)


class Burst(NamedTuple):
    """An emission with its samples."""

    emission: Emission
    samples: np.ndarray  # complex64
    sample_rate: float  # Hz
    center_frequency: float  # Hz, the middle of the emission's band
    time: float  # seconds, of the first sample
    lost: int  # emissions so far that were not sent


class BurstReceiver(Protocol):
    """Where bursts go."""

    def has_room(self, may_wait: bool) -> bool:
        """Whether it can take another burst."""

    def send(self, burst: Burst) -> None: ...


class BurstCutter(Stage):
    """Sends each emission that has ended to a receiver, with its samples. With no receiver it does nothing.

    It runs after the history, which has put each block into the ring by then.
    A stream that may wait has its bursts cut on the engine's thread. Otherwise a thread of its own reads the ring,
    and a burst is lost if the stream has overwritten it first.
    """

    def __init__(self, ring: SampleRing, emissions: RecordLog) -> None:
        self._ring = ring
        self._emissions = emissions
        self._cursor = Cursor(emissions)
        self._receiver: BurstReceiver | None = None
        self._thread: StandbyThread | None = None
        self._changed = threading.Condition()
        self._waiting = 0  # emissions that the thread has yet to cut
        # A reset replaces the ring's memory. Waiting emissions refer to it weakly, and this keeps the newest alive.
        self._newest_kept: KeptSamples | None = None
        self._lost = 0  # emissions
        self._needed = 0  # samples in the ring
        self._may_wait = False  # whether the stream can be held up, as a file can
        self._is_in_block = False  # between `before_block` and `after_block`, when the ring lacks the block
        self._decimations: dict[float, int] = {}  # by the first width that got each, as a share of the rate

    def connect(self, receiver: BurstReceiver | None) -> None:
        """Sends the emissions that end from now on. Call it while no samples flow."""
        with self._emissions.lock:
            if self._receiver:
                self._emissions.listeners.remove(self._on_emissions)
            self._receiver = receiver
            self._thread = None
            if receiver:
                self._thread = StandbyThread("afterglow bursts")
                self._cursor = Cursor(self._emissions)
                self._emissions.listeners.append(self._on_emissions)
        self._reserve()

    def configure(self, setup: Setup) -> None:
        settings = setup.grid.settings
        detector = detector_of(settings)
        self._may_wait = settings.on_overload == "wait"
        self._needed = 0
        if detector:
            delay = round(latency(setup.grid, detector) * settings.sample_rate)
            wanted = _max_length(settings.sample_rate) + delay + _BLOCK_SAMPLES
            allowed = _MAX_MEMORY_SHARE * memory_bytes() / np.dtype(np.complex64).itemsize
            self._needed = int(min(wanted, allowed))
        self._reserve()

    def before_block(self, block: SampleBlock) -> None:
        self._is_in_block = True

    def after_block(self) -> None:
        self._is_in_block = False
        if self._receiver:
            self._on_emissions()

    def drain(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting)
            if self._lost:
                _log.warning("the port burst has lost %d emissions", self._lost)

    def _reserve(self) -> None:
        self._ring.reserve(bursts=self._needed if self._receiver else 0)

    def _on_emissions(self) -> None:
        """Takes the new emissions, unless their last samples are not in the ring yet."""
        if self._is_in_block:
            return
        receiver = self._receiver
        thread = self._thread
        for emission in self._cursor.take():
            assert receiver and thread
            kept = self._ring.kept(self._needed)
            with self._changed:
                if self._waiting >= _MAX_WAITING:
                    self._lose("they come faster than they can be cut out")
                    continue
                self._waiting += 1
                self._newest_kept = kept
                is_next = self._waiting == 1  # otherwise it must queue behind the thread's, to keep their order
            if self._may_wait and is_next:
                self._send(receiver, emission, kept.weakly())
            else:
                thread.submit(functools.partial(self._send, receiver, emission, kept.weakly()))

    def _send(self, receiver: BurstReceiver, emission: Emission, kept: Callable[[], KeptSamples]) -> None:
        try:
            if receiver.has_room(self._may_wait):
                receiver.send(self._cut(emission, kept()))
            else:
                self._lose("the block that receives them does not keep up")
        except SamplesGone:
            self._lose("newer samples have taken the place of theirs")
        finally:
            with self._changed:
                self._waiting -= 1
                if not self._waiting:
                    self._newest_kept = None
                self._changed.notify_all()

    def _lose(self, cause: str) -> None:
        with self._changed:
            if not self._lost:
                _log.warning("bursts are being lost, because %s; each one that is sent counts them in lost", cause)
            self._lost += 1

    def _cut(self, emission: Emission, kept: KeptSamples) -> Burst:
        extent = _extent_of(emission, kept)
        settings = extent.grid.settings
        rate = settings.sample_rate
        center = (emission.low + emission.high) / 2
        width = max(emission.high - emission.low, rate / window_samples(settings))
        decimation = self._decimation_for(width / rate)
        offset = center - settings.center_frequency
        flat_width = _FLAT_PER_WIDTH * width
        first_decimation = min(decimation, _MAX_FIRST_DECIMATION)
        pieces = kept.read(extent.start, extent.end)
        samples = _decimated(pieces, extent.end - extent.start, rate, offset, flat_width, first_decimation)
        if first_decimation < decimation:
            second_decimation = decimation // first_decimation
            samples = _decimated([samples], len(samples), rate / first_decimation, 0.0, flat_width, second_decimation)
        time, _ = extent.times
        return Burst(emission, samples, rate / decimation, center, time, self._lost)

    def _decimation_for(self, share: float) -> int:
        """The decimation for a width that is this share of the rate.

        A transmitter's measured width varies, and yet its decoder needs one rate. So like widths share a decimation.
        """
        for earlier, decimation in self._decimations.items():
            if 1 / _LIKE_WIDTHS <= share / earlier <= _LIKE_WIDTHS:
                return decimation
        greatest = 1 / (_RATE_PER_WIDTH * share)
        self._decimations[share] = 2 ** max(0, math.floor(math.log2(greatest)))
        return self._decimations[share]


def _decimated(
    pieces: Iterable[np.ndarray], count: int, sample_rate: float, offset: float, flat_width: float, decimation: int
) -> np.ndarray:
    """Filters and decimates `count` samples, which come in pieces. The channel is `offset` Hz from their centre."""
    from ..signals.channel_filter import ChannelFilter  # scipy takes long to load

    channel = ChannelFilter(sample_rate, offset, flat_width, _SKIRT_SHARE * sample_rate / decimation, decimation)
    samples = np.empty(divide_up(count, decimation), np.complex64)
    taken = 0
    filled = 0
    for piece in pieces:
        taken += len(piece)
        outputs = channel.process(widened(piece), is_last=taken == count)
        samples[filled : filled + len(outputs)] = outputs
        filled += len(outputs)
    return samples


def _max_length(sample_rate: float) -> int:
    """The most samples of the stream that one burst is cut from."""
    return min(round(MAX_SECONDS * sample_rate), MAX_SAMPLES)


def _extent_of(emission: Emission, kept: KeptSamples) -> Extent:
    """The emission's longest run of samples with no gap or retune. Raises SamplesGone if none is kept."""
    runs = []
    for extent in unbroken(kept.extents):
        settings = extent.grid.settings
        margin = window_samples(settings) // 2  # by which the detector's times may be off
        end = min(extent.end, extent.position_at(emission.stop) + margin)
        start = max(extent.start, extent.position_at(emission.start) - margin, end - _max_length(settings.sample_rate))
        if start < end and abs(emission.frequency - settings.center_frequency) <= settings.sample_rate / 2:
            runs.append(extent._replace(start=start, end=end))
    if not runs:
        raise SamplesGone
    return max(runs, key=lambda run: run.end - run.start)
