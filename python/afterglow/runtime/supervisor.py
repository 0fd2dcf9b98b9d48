"""Keeps a real-time engine going through slow builds and a failing device."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from .. import opencl
from ..analysis.choice import open_pipeline
from ..analysis.interface import Consumers
from ..core.commands import Request, Target, target_of
from ..core.update import Parts, Update
from .build import Build, exiting
from .engine import Engine

# A second failure within this time shows that recovery does not help.
_RETRY_SECONDS = 60.0

_log = logging.getLogger(__name__)


class Supervisor:
    """Owns a real-time engine, for one thread at a time.

    `engine` is None while there is no device, and `problem` then says why.
    """

    def __init__(self, request: Request, consumers: Consumers) -> None:
        self.engine: Engine | None = None
        self.problem = ""
        self.request = request  # the last that was applied
        self.target = request.target  # the last whose build was used, whether it worked or not
        self.building: Target = None  # what is wanted instead, and is not ready yet
        self._consumers = consumers
        self._build: Build | None = None
        self._failed_at = -math.inf

    def open(self, pipeline: "opencl.Pipeline | None") -> None:
        try:
            pipeline = pipeline or open_pipeline(self.target)
            self.engine = Engine(self.request, pipeline, self._consumers, real_time=True)
        except opencl.DeviceError as error:
            self.problem = str(error)
            raise

    def prepare(self, target: Target, on_done: Callable[[], None]) -> None:
        """Works towards a pipeline for `target`. A build for any other is cancelled, and has to end first."""
        if self._build:
            if self._build.target != target:
                self._build.cancelled.set()
            if self._build.done and self._build.cancelled.is_set():
                self._build = None
        build = self._build
        is_wanted = target != self.target and not exiting.is_set()
        if target and is_wanted and not build:
            self._build = Build(target, on_done)
        is_ready = build and build.done and not build.cancelled.is_set()
        self.building = target if is_wanted and not is_ready else None

    def apply(self, request: Request) -> None:
        """Takes on a request. Until the pipeline for a new size or device is ready, the old one does the work."""
        self.request = request
        pipeline = self._built_pipeline(request.target)
        if self.engine:
            self.engine.apply(request, pipeline)
        elif pipeline:
            self.engine = Engine(request, pipeline, self._consumers, real_time=True)

    def update(self, parts: Parts) -> Update:
        update = self.engine.update(parts) if self.engine else Update(self.request.settings)
        return replace(update, problem=self.problem, building=self.building[1] if self.building else 0)

    @contextmanager
    def recovering(self) -> Iterator[None]:
        """Reports whatever goes wrong in the `with` block, so that it never reaches the source."""
        try:
            yield
        except Exception as error:
            engine = self.engine
            self.engine = None
            previous = self._failed_at
            self._failed_at = time.monotonic()
            if engine:
                engine.finish_stages()
            if engine and self._failed_at - previous > _RETRY_SECONDS and _recover(engine):
                self.engine = engine
                self.target = target_of(engine.settings)  # a change that failed is built again
                self._report(f"the analysis was restarted after a failure: {error}")
            else:
                self._report(f"the analysis has stopped after a failure: {error}")

    def _built_pipeline(self, target: Target) -> "opencl.Pipeline | None":
        """Returns the pipeline for that target, once, if its build has just succeeded."""
        result = self._build.result if self._build and self._build.target == target else None
        if not (target and result):
            return None
        self.target = target
        self.building = None
        self._build = None
        if isinstance(result, Exception):
            self._report(f"could not change to {target[1]} points or another device: {result}")
            return None
        self.problem = ""
        return result

    def _report(self, problem: str) -> None:
        self.problem = problem
        _log.error("%s", problem)


def _recover(engine: Engine) -> bool:
    from ..opencl.program import forget_contexts  # not at the top, where pyopencl may be missing

    forget_contexts()
    try:
        engine.recover(open_pipeline(target_of(engine.settings)))
    except Exception:
        return False  # the first failure is the one to tell
    return True
