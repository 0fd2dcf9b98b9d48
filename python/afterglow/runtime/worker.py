"""Runs a session's engine on a thread of its own, behind a backlog."""

import functools
import math
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .. import opencl
from ..analysis.interface import Consumers
from ..core.commands import Request
from ..core.exiting import at_exit
from ..core.samples import SampleBlock
from ..core.stage import Stage
from ..core.update import Parts, Subscriber, Update
from . import build
from .engine import Engine
from .frame_clock import FrameClock
from .supervisor import Supervisor

T = TypeVar("T")

_JOB_SECONDS = 0.02  # of the device's time, so that updates and commands get their turn
_BACKLOG_SECONDS = 0.25  # of the device's time
_MAX_DELAY_SECONDS = 2.0  # of the worker's, whose stages may take far longer than the device does
_MAX_BACKLOG_SAMPLES = 2**23
_MIN_ZERO_COPY_SAMPLES = 2**16  # fewer are cheaper to copy than to wait for
_DRAIN_SECONDS = 1.0

_active: set["Worker"] = set()  # those whose thread runs


class Subscription(NamedTuple):
    parts: Parts
    blocking: bool
    paused: bool


Subscribers = dict[Subscriber, Subscription]


@dataclass
class _Job:
    request: Request  # as it stood when the job was queued
    version: int  # likewise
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
    """Its thread runs only while there is work.

    Whatever subscribers should see raises the version. An update has that of the last job done, and another is owed
    until the two agree. So the last update always shows the last command.
    """

    def __init__(self, request: Request, consumers: Consumers, subscribers: Subscribers) -> None:
        self.request = request
        self._consumers = consumers
        self._subscribers = subscribers
        self._supervisor, self._clock = Supervisor(request, consumers), FrameClock()
        self._pace = _Pace()
        self._changed = threading.Condition()
        self._backlog: deque[_Job] = deque()
        self._backlog_samples = 0  # those of the job under way included
        self._version = self._published = 0
        self._streaming = self._has_streamed = False
        self._first_target = request.target  # of this run

    def open(self, pipeline: "opencl.Pipeline | None") -> None:
        self._supervisor.open(pipeline)

    def start(self) -> None:
        with self._changed:
            self._streaming, self._first_target = True, self.request.target
            if self._has_streamed:
                self._queue_metadata(SampleBlock(discontinuous=True))
            self._has_streamed = True
            self._wake()

    def finish(self) -> None:
        with self._changed:
            self._version += 1
            self.run(Engine.finish)

    def stop(self) -> None:
        """The backlog gets a moment to reach the display, and is finished afterwards. A stage is always waited for."""
        with self._changed:
            requests = self._supervisor.request, *(job.request for job in self._backlog), self.request
            if any(map(self._stages_on, requests)):
                self.finish()
        for stage in self._consumers.stages.values():
            stage.output.drain()  # so that the last update counts every capture
        with self._changed:
            self._streaming = False
            self._announce_change()
            self.wait_until_idle()

    def wait_until_idle(self) -> None:
        """While it streams there is nothing to wait for."""
        with self._changed:
            self._changed.wait_for(lambda: self._streaming or self not in _active, _DRAIN_SECONDS)

    def publish_again(self) -> None:
        """For a subscriber that was paused. Once the stream has stopped, it has had the last update anyway."""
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
        samples, per_job = block.samples, max(1, int(self._speed * _JOB_SECONDS))
        with self._changed:
            if block.has_metadata:
                self._queue_metadata(block.metadata)
            if self.request.settings.on_overload == "skip" or not len(samples):
                self._queue_or_skip(samples, per_job)
                return len(samples)
            self._changed.wait_for(lambda: not self._is_full)
            samples = samples[:per_job]
            listened = [stage.output for stage in self._stages_on(self.request) if stage.output.listener]
            blocking = any(each.parts and each.blocking for each in self._subscribers.copy().values())
            is_awaited = listened or (blocking and self._until_update <= 0)
            can_wait = self.request.target == self._supervisor.target  # or it would be for a build
            if can_wait and (is_awaited or max(len(samples), samples.size // 2) >= _MIN_ZERO_COPY_SAMPLES):
                self._wait_for(
                    self._queue(SampleBlock(samples, has_holes=block.has_holes), Engine.flush if listened else None)
                )
            else:
                self._queue(SampleBlock(samples.copy(), has_holes=block.has_holes))
        for output in listened:
            output.drain()
        return len(samples)

    def update(self, parts: Parts) -> Update:
        if update := self.run(lambda _: self._supervisor.update(parts)):
            return update
        raise opencl.DeviceError(self._supervisor.problem)

    def run(self, action: Callable[[Engine], T]) -> T | None:
        """After every sample so far. None if there is no engine, or it fails."""
        with self._changed:
            return self._wait_for(self._queue(SampleBlock(), action)).result

    @property
    def _speed(self) -> float:
        engine = self._supervisor.engine
        return engine.samples_per_second if engine else sys.maxsize

    @property
    def _is_full(self) -> bool:
        limits = self._speed * _BACKLOG_SECONDS, self._pace.samples_per_second * _MAX_DELAY_SECONDS
        return self._backlog_samples >= min(_MAX_BACKLOG_SAMPLES, *limits)

    @property
    def _until_update(self) -> float:
        return self._clock.remaining(self.request.settings.frame_rate)

    @property
    def _update_is_due(self) -> bool:
        """The last one of a run does not wait for the clock."""
        return self._published != self._version and (self._until_update <= 0 or not (self._streaming or self._backlog))

    def _stages_on(self, request: Request) -> list[Stage]:
        return [stage for keyword, stage in self._consumers.stages.items() if getattr(request.settings, keyword, None)]

    def _queue_or_skip(self, samples: np.ndarray, per_job: int) -> None:
        for start in range(0, len(samples), per_job):
            if self._is_full:
                self._queue_metadata(SampleBlock(gap=len(samples) - start))
                return
            self._queue(SampleBlock(samples[start : start + per_job].copy()))

    def _queue_metadata(self, block: SampleBlock) -> None:
        """Gaps in a row become one, so that a stalled analysis does not pile them up."""
        last = self._backlog[-1] if self._backlog and self._backlog[-1].request is self.request else None
        is_gap = last and (last.block.gap or last.block.discontinuous)
        if last and is_gap and last.block.utc is None and not (last.block.settling or last.block.float_limits):
            marked = last.block.marked or block.marked
            last.block = block._replace(gap=last.block.gap + block.gap, discontinuous=True, marked=marked)
        else:
            self._queue(block)

    def _queue(self, block: SampleBlock, action: Callable[[Engine], Any] | None = None) -> _Job:
        self._version += bool(len(block.samples) or block.gap)
        self._backlog.append(job := _Job(self.request, self._version, block, action))
        self._backlog_samples += len(block.samples)
        self._wake()
        return job

    def _wait_for(self, job: _Job) -> _Job:
        self._changed.wait_for(lambda: job.done)
        return job

    def _announce_change(self) -> None:
        with self._changed:
            self._version += 1
            self._wake()

    def _wake(self) -> None:
        if self not in _active:
            _active.add(self)
            threading.Thread(target=self._serve, name="afterglow", daemon=True).start()
        self._changed.notify_all()

    def _on_built(self) -> None:
        if self in _active or not build.exiting.is_set():  # Python 3.12 starts no thread at exit
            self._announce_change()

    def _serve(self) -> None:
        supervisor = self._supervisor
        while job := self._next_job():
            started, problem = time.monotonic(), supervisor.problem
            with supervisor.recovering():
                supervisor.apply(job.request)
            with supervisor.recovering():
                supervisor.apply(job.request)  # which does nothing, unless that failed: the block must not be lost too
                if engine := supervisor.engine:
                    with self._pace.timing(len(job.block.samples)):
                        engine.process(job.block)
                    job.result = job.action(engine) if job.action else None
                    if self._stages_on(job.request) and self._update_is_due:
                        engine.flush()  # events come out even if nobody subscribes
            if self._update_is_due:
                self._published = job.version
                self._clock.tick(self.request.settings.frame_rate)
                with supervisor.recovering():
                    self._publish()
            with self._changed:
                self._version += supervisor.problem != problem
                self._backlog_samples -= len(job.block.samples)
                job.done = True
                self._changed.notify_all()
            self._clock.record_work(started)

    def _publish(self) -> None:
        """Subscribers share one update, with the parts that any of them needs."""
        awake = {key: each for key, each in self._subscribers.copy().items() if not (each.paused and self._streaming)}
        if wanted := {subscriber: each.parts for subscriber, each in awake.items() if each.parts}:
            update = self._supervisor.update(functools.reduce(Parts.__or__, wanted.values()))
            for subscriber in wanted:
                subscriber(update)

    def _next_job(self) -> _Job | None:
        """Waits for work. An empty job stands for an update that is due, and None for the thread's end."""
        with self._changed:
            while True:
                self._supervisor.prepare(self.request.target, self._on_built)
                if self._backlog and not self._waits_for_build(self._backlog[0]):
                    return self._backlog.popleft()
                if self._update_is_due:
                    request = self._supervisor.request if self._backlog else self.request
                    return _Job(request, self._version, SampleBlock())
                if not (self._streaming or self._backlog):
                    _active.remove(self)
                    self._changed.notify_all()
                    return None
                self._changed.wait(None if self._published == self._version else self._until_update)

    def _waits_for_build(self, job: _Job) -> bool:
        """Samples wait for their size and device while those are still wanted, but never hold up a running stream."""
        target = job.request.target
        not_begun = target == self._first_target and self.request.settings.on_overload == "wait"
        return bool(target) and target == self._supervisor.building and (not_begun or not self._is_full)


@at_exit
def wind_down() -> None:
    """A thread that comes back from the driver after the interpreter has gone aborts the process."""
    build.cancel_all()
    for worker in _active.copy():
        worker.wait_until_idle()
