"""Keeps an engine going through changes of settings, slow builds and a failing device."""

import ctypes
import logging
import math
import platform
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..engine import Engine
from ..opencl import open_pipeline
from ..settings import Settings
from ..triggers.outlet import Outlet

if TYPE_CHECKING:
    from ..opencl.pipeline import Pipeline

# A second failure within this many seconds shows that recovery does not help.
_PROBATION = 60.0

_log = logging.getLogger(__name__)


class Orders(NamedTuple):
    """What the user has asked for so far. Requests are counted, so any number of them is carried out in one step."""

    settings: Settings
    restarts: int = 0
    clears: int = 0
    resets: int = 0
    first_sample: int = 0  # after the last reset

    @property
    def target(self) -> tuple[str | None, int]:
        """The settings that a pipeline is built for."""
        return self.settings.device, self.settings.fft_size


class _Build:
    """Opens a pipeline on a thread of its own, since compiling may take seconds."""

    def __init__(self, target: tuple[str | None, int], on_done: Callable[[], None]) -> None:
        self.target = target
        self.result: Pipeline | Exception | None = None
        # Not a daemon: a process that ends inside a driver's compiler may crash.
        threading.Thread(target=self._run, args=(on_done,), name="afterglow build", daemon=False).start()

    def _run(self, on_done: Callable[[], None]) -> None:
        try:
            _return_free_memory()
            self.result = open_pipeline(*self.target)
        except Exception as error:
            self.result = error
        on_done()


class Supervisor:
    """For one thread at a time. `engine` is None while there is no device, and `problem` then says why."""

    def __init__(self, orders: Orders, outlet: Outlet) -> None:
        self.outlet = outlet
        self.engine: Engine | None = None
        self.problem = ""
        self.orders = orders  # the last that were carried out
        self.target = orders.target  # the last whose build was taken up, whether it worked or not
        self._build: _Build | None = None
        self._failed_at = -math.inf

    def open(self) -> None:
        self.engine = Engine(self.orders.settings, open_pipeline(*self.target), True, self.outlet)

    def report(self, problem: str) -> None:
        self.problem = problem
        _log.error("%s", problem)

    @property
    def building(self) -> tuple[str | None, int] | None:
        return self._build.target if self._build and self._build.result is None else None

    def prepare(self, orders: Orders, on_done: Callable[[], None]) -> None:
        """Starts building what `orders` will need, unless a build is under way."""
        if self.building:
            return
        if orders.target == self.target:
            self._build = None
        elif not self._build or self._build.target != orders.target:
            self._build = _Build(orders.target, on_done)

    def obey(self, orders: Orders) -> None:
        """Until the pipeline for a new size or device is ready, the old one does the work."""
        pipeline = self._take_build(orders)
        old, self.orders = self.orders, orders
        if self.engine is None:
            if pipeline:
                self.engine = Engine(orders.settings, pipeline, True, self.outlet)
        elif pipeline or orders is not old:
            settings, current = orders.settings, self.engine.settings
            if not pipeline:
                settings = replace(settings, device=current.device, fft_size=current.fft_size)
            self.engine.configure(settings, pipeline is not None or orders.restarts != old.restarts, pipeline)
            if orders.resets != old.resets:
                self.engine.reset(orders.first_sample)
            elif orders.clears != old.clears:
                self.engine.clear()

    def _take_build(self, orders: Orders) -> "Pipeline | None":
        if not self._build or self._build.result is None or self._build.target != orders.target:
            return None
        result, self.target, self._build = self._build.result, orders.target, None
        if isinstance(result, Exception):
            self.report(f"could not change to {orders.settings.fft_size} points or another device: {result}")
            return None
        self.problem = ""
        return result

    @contextmanager
    def recovering(self) -> Iterator[None]:
        """Whatever goes wrong inside is reported, and never reaches the flowgraph."""
        try:
            yield
        except Exception as error:
            engine, self.engine = self.engine, None
            previous, self._failed_at = self._failed_at, time.monotonic()
            if engine:
                engine.finish_events()
            if engine and self._failed_at - previous > _PROBATION and _recover(engine):
                self.engine = engine
                self.report(f"the analysis was restarted after a failure: {error}")
            else:
                self.report(f"the analysis has stopped after a failure: {error}")


def _return_free_memory() -> None:
    """glibc keeps each thread's freed memory, which changes of size would pile up to some 300 MiB."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _recover(engine: Engine) -> bool:
    from ..opencl.program import forget_contexts  # not at the top, where pyopencl may be missing

    forget_contexts()
    try:
        engine.recover(open_pipeline(engine.settings.device, engine.settings.fft_size))
    except Exception:
        return False  # the first failure is the one to tell
    return True
