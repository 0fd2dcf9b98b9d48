"""Runs a session's engine on the caller's thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from .. import opencl
from ..analysis.choice import open_pipeline
from ..analysis.interface import Consumers
from ..core.commands import Request
from ..core.samples import SampleBlock
from ..core.update import Parts, Update
from .engine import Engine
from .gatherer import Gatherer

T = TypeVar("T")

_SHORT_SAMPLES = 2**14  # longer blocks cost more to copy than to pass on
_MAX_GATHERED_SAMPLES = 2**17  # enough for the batcher to take them in place
_MAX_GATHERED_SECONDS = 0.02  # of signal, by which captures and the history file may come later


class InlineRunner:
    """Runs an engine on the caller's thread.

    A call that ends early leaves spectra half counted, so later calls raise and give no wrong result.
    """

    def __init__(self, request: Request, consumers: Consumers) -> None:
        self.request = request
        self._consumers = consumers
        self._lock = threading.RLock()
        self._engine: Engine | None = None
        self._gatherer = Gatherer(_MAX_GATHERED_SAMPLES)
        # After any other call one block goes straight through, so that the history notes when it truly came.
        self._may_gather = False
        self._final: Update | None = None  # after a clean stop
        self._failure = ""  # of the device
        self._interrupted = False  # also true during each call, so that no exception can slip past it

    def open(self, pipeline: "opencl.Pipeline | None") -> None:
        self._engine = Engine(self.request, pipeline or open_pipeline(self.request.target), self._consumers)

    def start(self) -> None:
        pass

    def publish_again(self) -> None:
        pass

    def finish(self) -> None:
        self.run(Engine.finish)

    def stop(self) -> None:
        with self._lock:
            self.finish()
            for stage in self._consumers.stages.values():
                stage.drain()  # so that the last update counts every capture
            self._final = self.run(lambda engine: engine.update(Parts.ALL)) or self._final
            self._engine = None
            for stage in self._consumers.stages.values():
                stage.free()

    @contextmanager
    def changing_to(self, request: Request) -> Iterator[None]:
        """Builds what the request needs, or raises. Takes it on at the end of the `with` block, unless that raises."""
        with self._lock:
            if self._engine and self._interrupted and request.resets != self.request.resets:
                self._engine = Engine(self.request, open_pipeline(self.request.target), self._consumers)
                self._interrupted = False
            self._working_engine()
            pipeline = open_pipeline(request.target) if request.target != self.request.target else None
        yield

        def apply(engine: Engine) -> None:
            self.request = request
            engine.apply(request, pipeline)

        self._call(apply)

    def feed(self, block: SampleBlock) -> int:
        with self._lock:
            engine = self._working_engine()
            if not (self._may_gather and self._gather(block, engine.settings.sample_rate)):
                self._call(lambda engine: engine.process(block))
                self._may_gather = len(block.samples) > 0
        return len(block.samples)

    def update(self, parts: Parts) -> Update:
        with self._lock:
            return self._final or self._call(lambda engine: engine.update(parts))

    def run(self, action: Callable[[Engine], T]) -> T | None:
        """Does nothing once the analysis has stopped."""
        with self._lock:
            return self._call(action) if self._engine and not self._interrupted else None

    def _gather(self, block: SampleBlock, sample_rate: float) -> bool:
        """Keeps the block for later if it is short and has only samples. Returns whether it did."""
        count = len(block.samples)
        is_short = count <= _SHORT_SAMPLES
        is_in_time = len(self._gatherer.samples) + count <= _MAX_GATHERED_SECONDS * sample_rate
        return is_short and is_in_time and not block.has_metadata and self._gatherer.add(block.samples)

    def _working_engine(self) -> Engine:
        if self._failure:
            raise opencl.DeviceError(f"the analysis has stopped after a failure: {self._failure}")
        if self._interrupted:
            advice = "call reset() to start again" if self._engine else "it was closed without a reset()"
            raise RuntimeError(f"the analysis was interrupted, so its results are incomplete; {advice}")
        if not self._engine:
            raise ValueError("the analyzer is closed")
        return self._engine

    def _call(self, action: Callable[[Engine], T]) -> T:
        """Runs an action after every sample so far."""
        with self._lock:
            engine = self._working_engine()
            self._interrupted = True
            self._may_gather = False
            try:
                gathered = self._gatherer.samples
                self._gatherer.clear()
                if len(gathered):
                    engine.process(SampleBlock(gathered))
                result = action(engine)
                self._interrupted = False
            except BaseException as error:
                if isinstance(error, opencl.DeviceError):
                    self._engine = None
                    self._failure = str(error)
                engine.finish_stages()
                raise
            return result
