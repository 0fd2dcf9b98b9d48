"""The one way to analyse a stream: sample blocks and commands in, updates and events out."""

import functools
import threading
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Protocol

from .. import opencl
from ..analysis import choice
from ..analysis.sweep_report import SweepPass
from ..core.commands import Command, Configure, Request
from ..core.drawing import PlotRequest
from ..core.geometry import band_problem
from ..core.heaps import share_heaps
from ..core.records import Cursor, RecordLog
from ..core.samples import SampleBlock
from ..core.settings import Settings
from ..core.stage import FindingStage
from ..core.update import Parts, Subscriber, Update
from ..remote.serving import Entrance, Serving, open_zeromq_front
from ..stages.burst_cutter import BurstCutter, BurstReceiver
from ..stages.record.report import RecordReport
from ..stages.record.settings import record_of
from ..web.opener import PageOpener
from .engine import Engine
from .inline import InlineRunner
from .publisher import Subscribers, Subscription
from .reanalysis import Reanalyser
from .settings import SessionSettings
from .stages import new_stages
from .stream_past import stream_past
from .worker import Listeners, Worker


class Resource(Protocol):
    """What a keyword claims outside the process, such as a file or an address. The caller's thread uses it."""

    def changing_to(self, settings: Settings) -> AbstractContextManager[None]:
        """Claims what the settings name, or refuses them by a ValueError. If the `with` block raises, it is undone."""

    def resume(self, settings: Settings) -> None:
        """Claims it again whenever the stream starts, where nothing may be raised."""

    def close(self) -> None:
        """Lets go of it, after the stream has stopped."""


def _check_band(settings: Settings) -> None:
    """Refuses a band that is set outside the tuning, unless tags may be about to bring it in."""
    problem = band_problem(settings)
    if problem and settings.follow_tags is not True:
        raise ValueError(f"{problem}; its frequencies are absolute")


def _check_change(old: Settings, new: Settings, keywords: Collection[str]) -> None:
    """Refuses settings that are valid by themselves, but not for this stream or on this computer."""
    if new.inputs != old.inputs:
        raise ValueError(f"inputs must stay {old.inputs}: a block's ports are fixed once it is made")
    if choice.takes_samples(old) != choice.takes_samples(new):
        raise ValueError("spectrum_rate must be given for sink_vf and qt_sink_vf, and only for them")
    if not choice.takes_samples(old) and old.fft_size != new.fft_size:
        raise ValueError(f"fft_size must stay {old.fft_size}: it is the length of the block's vectors")
    if "band" in keywords:
        _check_band(new)
    if new.device != old.device:
        opencl.candidates(new.device)  # refuses one that is not there


def _hand_out(cursor: Cursor, listener: Callable[[Any], None]) -> None:
    for record in cursor.take():
        listener(record)


class Session:
    """The analysis of one stream. Any thread may call any method.

    By default the caller's thread does the work, errors are raised, and no result depends on the machine's speed.
    In `real_time` a worker thread does it, behind a backlog: commands never wait, failures are recovered from,
    automatic overlap gives way to a slow device, and subscribers get updates at `frame_rate`.
    """

    def __init__(
        self,
        settings: SessionSettings,
        real_time: bool = False,
        collected: bool = True,
        reanalyser: Reanalyser | None = None,
    ) -> None:
        """Unless somebody will `collect` records, pass False for `collected`, and none count as lost.

        Sessions that are given the same `reanalyser` share one pipeline for their questions about the past.
        """
        _check_band(settings)
        self._subscribers: Subscribers = {}
        self._consumers, history, self._record = new_stages(collected, real_time)
        self._stages = self._consumers.stages
        self._finding = {keyword: stage for keyword, stage in self._stages.items() if isinstance(stage, FindingStage)}
        self._listeners: Listeners = {}
        self.serving = Serving(self, outlasts_stream=real_time)
        self._resources: dict[str, Resource] = {  # by keyword
            "record": self._record,
            "history_file": history,
            "serve": Entrance(self.serving, "serve", open_zeromq_front),
            "web": Entrance(self.serving, "web", PageOpener().open),
        }
        request = Request(settings)
        runner: Worker | InlineRunner
        if real_time:
            share_heaps()
            runner = Worker(request, self._consumers, self._subscribers, self._listeners)
        else:
            runner = InlineRunner(request, self._consumers)
        self._runner = runner
        self._reanalyser = reanalyser or Reanalyser()
        self.past = stream_past(history, runner, self._reanalyser)
        self.viewers_past = stream_past(history, runner, self._reanalyser)  # they hold samples apart from a display
        self._changing = threading.RLock()  # held from a change's checks until it is made

    @property
    def settings(self) -> Settings:
        """The settings after the last command. The analysis may not have got there yet."""
        return self._runner.request.settings

    @property
    def inputs(self) -> list["Session"]:
        """A session for each input, with this one first."""
        return [self]

    @property
    def logs(self) -> dict[str, RecordLog]:
        """The stages' logs by their keywords, for a reader with a cursor of its own."""
        return {keyword: stage.log for keyword, stage in self._finding.items()}

    def open(self, pipeline: "opencl.Pipeline | None" = None) -> "Session":
        """Builds a pipeline, unless one is given. After a DeviceError, a real-time session still consumes samples."""
        self.open_device(pipeline)
        with ExitStack() as changes:
            self.take_resources(changes)
        return self

    def open_device(self, pipeline: "opencl.Pipeline | None" = None) -> None:
        self._tell_stages(self.settings)
        self._runner.open(pipeline)

    def take_resources(self, changes: ExitStack) -> None:
        """Claims the files and the address of its settings. They are given back if `changes` ends by an exception."""
        for resource in self._resources.values():
            changes.enter_context(resource.changing_to(self.settings))

    def start(self) -> None:
        """Samples begin to flow. If they have flowed before, there is a gap of unknown length."""
        for resource in self._resources.values():
            resource.resume(self.settings)
        self._runner.start()

    def finish(self) -> None:
        """Hands out the events that were waiting for more samples."""
        self._runner.finish()

    def stop(self) -> None:
        """Ends the stream, with its captures on disk. Results stay. Only a real-time session can start again."""
        self._runner.stop()
        with self._changing:
            for resource in self._resources.values():
                resource.close()
        self._reanalyser.spare.free()

    def apply(self, command: Command) -> None:
        """The command holds from the next sample on. If it is refused, with a ValueError, nothing has changed."""
        with self._changing, ExitStack() as changes:
            self.prepare(command, changes)

    def prepare(self, command: Command, changes: ExitStack) -> None:
        """Checks a command and claims what it needs. It is carried out when `changes` ends, unless by an exception."""
        old = self.settings
        request = self._runner.request.after(command)
        keywords = command.changes.keys() if isinstance(command, Configure) else set()
        _check_change(old, request.settings, keywords)
        self._tell_stages(request.settings)
        if isinstance(self._runner, Worker):
            changes.callback(lambda: self._reanalyser.spare.keep_only(self._runner.request.target))
        changes.enter_context(self._runner.changing_to(request))
        for keyword, resource in self._resources.items():
            if keyword in keywords and getattr(old, keyword) != getattr(request.settings, keyword):
                if keyword == "history_file" and getattr(old, keyword):
                    self._runner.run(Engine.read_rows)  # the backlog belongs into the old file
                changes.enter_context(resource.changing_to(request.settings))
        if isinstance(command, Configure) and "record" in keywords:
            self._record.begins_with_rewind = record_of(request.settings) if command.with_rewind else None

    def feed(self, block: SampleBlock) -> int:
        """Returns how many samples it took, which in real time may not be all. The array is free again on return."""
        if block.sample_rate is not None or block.center_frequency is not None:
            tuning = {"sample_rate": block.sample_rate, "center_frequency": block.center_frequency}
            self.apply(Configure({keyword: value for keyword, value in tuning.items() if value is not None}))
        return self._runner.feed(block)

    def update(self, parts: Parts = Parts.ALL) -> Update:
        """Returns the results for every sample so far. Raises RuntimeError if the analysis has stopped."""
        return self._runner.update(parts)

    def collect(self, stage: str) -> list[Any]:
        """Returns that stage's records since the last call, for every sample so far, with their files on disk."""
        finding = self._finding[stage]
        self._runner.run(Engine.flush)
        finding.drain()
        return finding.cursor.take() if finding.cursor else []

    def record_report(self) -> RecordReport:
        """The present recording as it is on disk now, or else the last one. It never waits."""
        return self._record.report()

    def drain_recording(self) -> None:
        """Waits until every sample so far is on disk, and a recording that has been ended is closed."""
        self._runner.run(lambda _: None)
        self._record.drain()

    def subscribe(
        self,
        subscriber: Subscriber,
        parts: Parts = Parts.ALL,
        *,
        blocking: bool = False,
        paused: bool = False,
        plot: PlotRequest | None = None,
    ) -> None:
        """Hands out updates on the worker's thread, unless no parts are wanted. A second call changes the terms.

        The stream waits for a `blocking` one. A `paused` one gets updates only while no samples are meant to flow.
        While its `plot` has a layout that the device can draw, its updates carry that plot, and few are whole.
        """
        before = self._subscribers.get(subscriber)
        self._subscribers[subscriber] = Subscription(parts, blocking, paused, plot)
        if before and before.paused and not paused:
            self._runner.publish_again()

    def listen(self, stage: str, listener: Callable[[Any], None] | None) -> None:
        """Hands each of that stage's records to `listener`, on any thread. In "wait" mode the stream waits for it."""
        log = self._finding[stage].log
        with log.lock:
            if stage in self._listeners:
                log.listeners.remove(self._listeners.pop(stage))
            if listener:
                self._listeners[stage] = functools.partial(_hand_out, Cursor(log, log.first_held), listener)
                log.listeners.append(self._listeners[stage])

    def listen_to_bursts(self, receiver: BurstReceiver | None) -> None:
        """Hands each emission to `receiver` with its samples, on any thread. Call it while no samples flow."""
        cutter = self._stages["burst"]
        assert isinstance(cutter, BurstCutter)
        cutter.connect(receiver)

    def listen_to_passes(self, listener: Callable[[SweepPass], None] | None) -> None:
        """Hands each whole pass of a sweep to `listener`, on the thread that analyses."""
        self._consumers.on_pass = listener

    def _tell_stages(self, settings: Settings) -> None:
        for stage in self._stages.values():
            stage.expect(settings)
