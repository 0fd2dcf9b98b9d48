"""Runs a session's engine on a thread of its own, behind a backlog."""

import math
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .. import opencl
from ..analysis.interface import Consumers
from ..core.commands import Request
from ..core.exiting import StandbyThread, at_exit
from ..core.samples import SampleBlock
from ..core.update import Parts, Update
from . import build
from .engine import Engine
from .frame_clock import FrameClock
from .gatherer import Gatherer
from .publisher import Publisher, Subscribers
from .supervisor import Supervisor

T = TypeVar("T")

_JOB_SECONDS = 0.02  # of the device's time, so that updates and commands get their turn
_BACKLOG_SECONDS = 0.25  # of the device's time
_MAX_DELAY_SECONDS = 2.0  # of the worker's time, whose stages may take far longer than the device does
_MAX_BACKLOG_SAMPLES = 2**23  # 64 MiB
_MIN_ZERO_COPY_SAMPLES = 2**16  # fewer are cheaper to copy than to wait for
_MAX_UPDATE_DELAY_SECONDS = 0.015
_NAP_SECONDS = 0.1  # for which samples gather while nobody follows the results; each waking costs as much as they do
_NAP_SAMPLES = 2**19  # that end a nap
_DRAIN_SECONDS = 1.0  # for which a stream that stops waits for its backlog, if no stage needs that

_active: set["Worker"] = set()  # those that are streaming or have work


Listeners = dict[str, Callable[[], None]]  # to the stages' logs, by their keywords


@dataclass(eq=False)
class _Job:
    """A piece of the backlog."""

    request: Request  # as it stood when the job was queued
    version: int  # the worker's, when the job was queued
    block: SampleBlock
    action: Callable[[Engine], Any] | None = None  # follows the block
    result: Any = None
    done: bool = False


class _Pace:
    """How fast samples have lately been analysed, with all stages."""

    def __init__(self) -> None:
        self.samples_per_second = math.inf
        self._samples = 0
        self._seconds = 0.0

    @contextmanager
    def timing(self, samples: int) -> Iterator[None]:
        started = time.monotonic()
        yield
        if not samples:
            return
        self._samples += samples
        self._seconds += time.monotonic() - started
        if self._seconds > _MAX_DELAY_SECONDS / 2:  # long enough that one hiccup does not pass for the pace
            self.samples_per_second = self._samples / self._seconds
            self._samples = 0
            self._seconds = 0.0


class Worker:
    """Runs an engine on a thread of its own, which sleeps while there is no work.

    Whatever subscribers should see raises the version. An update has that of the last job done, and another is owed
    until the two agree. So the last update always shows the last command, and it is always a whole one.
    """

    def __init__(self, request: Request, consumers: Consumers, subscribers: Subscribers, listeners: Listeners) -> None:
        self.request = request
        self._consumers = consumers
        self._listeners = listeners
        self._thread = StandbyThread("afterglow")
        self._supervisor = Supervisor(request, consumers)
        self._publisher = Publisher(self._supervisor, subscribers)
        self._clock = FrameClock()
        self._pace = _Pace()
        self._changed = threading.Condition()
        self._backlog: deque[_Job] = deque()
        self._backlog_samples = 0  # those of the job under way included
        self._version = 0
        self._published = 0  # the version of the last update
        self._naps_until = 0.0  # by the monotonic clock
        self._gatherer = Gatherer(_NAP_SAMPLES)  # of the samples that come during a nap
        self._streaming = False
        self._has_streamed = False
        self._first_target = request.target  # of this run

    def open(self, pipeline: "opencl.Pipeline | None") -> None:
        self._supervisor.open(pipeline)

    def start(self) -> None:
        with self._changed:
            self._streaming = True
            self._first_target = self.request.target
            if self._has_streamed:
                self._queue_metadata(SampleBlock(discontinuous=True))
            self._has_streamed = True
            self._wake()

    def finish(self) -> None:
        with self._changed:
            self._version += 1
            self.run(Engine.finish)

    def stop(self) -> None:
        """Ends the stream. The backlog is waited for if a stage is on, and otherwise only for a moment."""
        with self._changed:
            requests = [self._supervisor.request, self.request] + [job.request for job in self._backlog]
            if any(map(self._stages_on, requests)):
                self.finish()
        for stage in self._consumers.stages.values():
            stage.drain()  # so that the last update counts every capture
        with self._changed:
            self._streaming = False
            self._announce_change()
            self.wait_until_idle()

    def wait_until_idle(self) -> None:
        """Waits a moment for the work that is left, unless the stream goes on."""
        with self._changed:
            self._changed.wait_for(lambda: self._streaming or self not in _active, _DRAIN_SECONDS)

    def publish_again(self) -> None:
        """Sends an update for a subscriber that was paused. After the stream's end it has had the last one anyway."""
        with self._changed:
            if self._streaming:
                self._announce_change()

    @contextmanager
    def changing_to(self, request: Request) -> Iterator[None]:
        """Takes on the request at the end of the `with` block, unless that raises."""
        yield
        with self._changed:
            if request is not self.request:
                self.request = request
                self._announce_change()

    def feed(self, block: SampleBlock) -> int:
        """Queues as many samples as it can, and returns how many it has taken or skipped."""
        samples = block.samples
        per_job = max(1, int(self._speed * _JOB_SECONDS))
        with self._changed:
            if block.has_metadata:
                self._queue_metadata(block.metadata)
            if self.request.settings.on_overload == "skip" or not len(samples):
                self._queue_or_skip(samples, per_job, block.has_holes)
                return len(samples)
            self._changed.wait_for(lambda: not self._is_full)
            samples = samples[:per_job]
            listened = [keyword for keyword in self._stages_on(self.request) if keyword in self._listeners]
            if self._should_wait_for(samples, bool(listened)):
                action = Engine.flush if listened else None
                self._wait_for(self._queue(SampleBlock(samples, has_holes=block.has_holes), action))
            else:
                self._queue_copy(samples, block.has_holes)
        for keyword in listened:
            self._consumers.stages[keyword].drain()
        return len(samples)

    def update(self, parts: Parts) -> Update:
        update = self.run(lambda _: self._supervisor.update(parts))
        if update:
            return update
        raise opencl.DeviceError(self._supervisor.problem)

    def run(self, action: Callable[[Engine], T]) -> T | None:
        """Runs an action after every sample so far. Returns None if there is no engine, or it fails."""
        with self._changed:
            return self._wait_for(self._queue(SampleBlock(), action)).result

    @property
    def _speed(self) -> float:
        engine = self._supervisor.engine
        return engine.samples_per_second if engine else sys.maxsize

    @property
    def _is_full(self) -> bool:
        for_device = self._speed * _BACKLOG_SECONDS
        for_stages = self._pace.samples_per_second * _MAX_DELAY_SECONDS
        return self._backlog_samples >= min(_MAX_BACKLOG_SAMPLES, for_device, for_stages)

    @property
    def _until_update(self) -> float:
        """Seconds until the next update is due. They are infinite while none is owed."""
        if self._published != self._version:
            return self._clock.remaining(self.request.settings.frame_rate)
        return self._publisher.seconds_until_whole if self._publisher.owes_whole else math.inf

    @property
    def _update_is_due(self) -> bool:
        """Whether an update is owed, and its time has come. The last one of a run does not wait for the clock."""
        remaining = self._until_update
        return remaining <= 0 or (remaining < math.inf and not (self._streaming or self._backlog))

    def _stages_on(self, request: Request) -> list[str]:
        """Returns the keywords of the stages that a request switches on."""
        return [keyword for keyword in self._consumers.stages if getattr(request.settings, keyword, None)]

    def _should_wait_for(self, samples: np.ndarray, is_listened_to: bool) -> bool:
        """Whether the stream waits until these samples are analysed, which also spares a copy of them."""
        if self.request.target != self._supervisor.target:
            return False  # it would wait for a build
        size = max(len(samples), samples.size // 2)  # two levels of ready-made spectra count as a sample
        if is_listened_to or size >= _MIN_ZERO_COPY_SAMPLES:
            return True
        return self._publisher.is_blocking and self._clock.remaining(self.request.settings.frame_rate) <= 0

    def _queue_or_skip(self, samples: np.ndarray, per_job: int, has_holes: bool) -> None:
        for start in range(0, len(samples), per_job):
            if self._is_full:
                self._queue_metadata(SampleBlock(gap=len(samples) - start))
                return
            self._queue_copy(samples[start : start + per_job], has_holes)

    def _queue_copy(self, samples: np.ndarray, has_holes: bool) -> None:
        """Queues a copy of the samples. Those that come during a nap become one job, as long as no other has come."""
        has_other_jobs = self._backlog_samples != len(self._gatherer.samples)
        if self._naps_until and not (has_holes or has_other_jobs) and self._gatherer.add(samples):
            self._backlog.clear()
            self._backlog_samples = 0
            self._queue(SampleBlock(self._gatherer.samples))
        else:
            self._queue(SampleBlock(samples.copy(), has_holes=has_holes))

    def _queue_metadata(self, block: SampleBlock) -> None:
        """Queues a block with no samples. Gaps in a row become one, so that a stalled analysis piles up none."""
        last = self._backlog[-1] if self._backlog and self._backlog[-1].request is self.request else None
        is_gap = last and (last.block.gap or last.block.discontinuous)
        says_more = last and (last.block.settling or last.block.stale or last.block.float_limits)
        if last and is_gap and last.block.utc is None and not says_more:
            marked = last.block.marked or block.marked
            last.block = block._replace(gap=last.block.gap + block.gap, discontinuous=True, marked=marked)
        else:
            self._queue(block)

    def _queue(self, block: SampleBlock, action: Callable[[Engine], Any] | None = None) -> _Job:
        if len(block.samples) or block.gap:
            self._version += 1
        job = _Job(self.request, self._version, block, action)
        self._backlog.append(job)
        self._backlog_samples += len(block.samples)
        can_wait = self._naps_until and len(block.samples) and self._backlog_samples < _NAP_SAMPLES
        if not can_wait or self._is_full:
            self._wake()
        return job

    def _wait_for(self, job: _Job) -> _Job:
        self._wake()
        self._changed.wait_for(lambda: job.done)
        return job

    def _announce_change(self) -> None:
        with self._changed:
            self._version += 1
            self._wake()

    def _wake(self) -> None:
        self._naps_until = 0.0
        if self not in _active:
            _active.add(self)
            self._thread.submit(self._serve)
        self._changed.notify_all()

    def _serve(self) -> None:
        for job in iter(self._next_job, None):
            started = time.monotonic()
            problem = self._supervisor.problem
            self._do(job)
            if self._update_is_due:
                self._flush_for_stages(job)
                if not (job.action or self._publisher.is_blocking):
                    self._release(job)  # so that the stream brings the next samples while the update is made
                self._published = job.version
                self._clock.tick(self.request.settings.frame_rate)
                with self._supervisor.recovering():
                    self._publisher.publish(self._streaming)
            with self._changed:
                if self._supervisor.problem != problem:
                    self._version += 1
                self._release(job)
                if self._may_nap_after(job):
                    self._naps_until = time.monotonic() + _NAP_SECONDS
                    self._gatherer.clear()
            self._clock.record_work(started)

    def _flush_for_stages(self, job: _Job) -> None:
        """Lets events come out, even if nobody subscribes."""
        with self._supervisor.recovering():
            if self._supervisor.engine and self._stages_on(job.request):
                self._supervisor.engine.flush()

    def _release(self, job: _Job) -> None:
        """Tells whoever waits for a job, or for room in the backlog, that it is done."""
        with self._changed:
            if not job.done:
                job.done = True
                self._backlog_samples -= len(job.block.samples)
                self._changed.notify_all()

    def _may_nap_after(self, job: _Job) -> bool:
        """Whether the next samples can wait: the stream is steady, and no subscriber or stage follows it."""
        is_steady = self._streaming and len(job.block.samples) > 0 and job.version == self._version
        return is_steady and not (self._backlog or self._publisher.is_wanted or self._stages_on(self.request))

    def _do(self, job: _Job) -> None:
        supervisor = self._supervisor
        with supervisor.recovering():
            supervisor.apply(job.request)
        with supervisor.recovering():
            supervisor.apply(job.request)  # which does nothing, unless that failed: the block must not be lost too
            engine = supervisor.engine
            if not engine:
                return
            with self._pace.timing(len(job.block.samples)):
                engine.process(job.block)
            job.result = job.action(engine) if job.action else None

    def _next_job(self) -> _Job | None:
        """Waits for work. An empty job stands for an update that is due, and None for nothing more to do."""
        with self._changed:
            if self._naps_until:
                self._changed.wait_for(lambda: not self._naps_until, self._naps_until - time.monotonic())
                self._naps_until = 0.0
            while True:
                self._supervisor.prepare(self.request.target, self._announce_change)
                if self._backlog and not self._waits_for_build(self._backlog[0]):
                    return self._backlog.popleft()
                if self._update_is_due:
                    request = self._supervisor.request if self._backlog else self.request
                    return _Job(request, self._version, SampleBlock())
                if not (self._streaming or self._backlog):
                    _active.remove(self)
                    self._changed.notify_all()
                    return None
                remaining = self._until_update
                # The next samples usually come about then. Waiting a little for them saves a waking for each frame.
                self._changed.wait(remaining + _MAX_UPDATE_DELAY_SECONDS if remaining < math.inf else None)

    def _waits_for_build(self, job: _Job) -> bool:
        """Whether a job waits for its size and device. It does while they are wanted, but never holds up a stream."""
        target = job.request.target
        not_begun = target == self._first_target and self.request.settings.on_overload == "wait"
        return bool(target) and target == self._supervisor.building and (not_begun or not self._is_full)


@at_exit
def wind_down() -> None:
    """Ends builds and work at the exit. A thread that comes back from the driver too late aborts the process."""
    build.cancel_all()
    for worker in _active.copy():
        worker.wait_until_idle()
