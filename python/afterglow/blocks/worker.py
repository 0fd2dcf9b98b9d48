"""The thread that does a block's analysis, and the backlog that feeds it."""

import math
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..frame import Frame
from ..opencl import DeviceError
from ..settings import Settings, restarts
from ..triggers.event import Event
from ..triggers.outlet import Outlet
from .supervisor import Orders, Supervisor

_BITE_SECONDS = 0.02  # of the device's time per piece, so that frames and settings get their turn
_BACKLOG_SECONDS = 0.25  # of the device's time
_MOST_BACKLOG = 2**23  # samples
_LEAST_LENT = 2**16  # samples; fewer are cheaper to copy than to wait for
_DRAIN_SECONDS = 1.0
_STRAINED_FRAME_RATE = 33.0  # while the analysis holds up the stream, it comes before a smooth picture
_STRAINED_LOAD = 0.8


@dataclass
class _Piece:
    """A stretch of the stream, with the orders that stood when it arrived."""

    orders: Orders
    samples: np.ndarray = field(default_factory=lambda: np.empty(0, np.complex64))
    gap: int = 0  # samples skipped before these
    interrupted: bool = False  # whether an unknown number was lost there
    utc: float | None = None  # Unix time at the first sample
    trigger_hold: float = 0.0  # seconds from the first sample
    flushes: bool = False  # whether its events must be out when it is done
    ends_stream: bool = False
    wants_frame: bool = False
    frame: Frame | None = None
    done: bool = False


class Worker:
    """Every method may be called from any thread. The worker's own thread runs only while there is work."""

    def __init__(
        self, settings: Settings, publish: Callable[[], None], announce: Callable[[Event], None] | None
    ) -> None:
        """`publish` is called on the worker's thread when a frame is due, and may then use `supervisor`.

        `announce` is called with each event, on any thread. Without it, events are only shown.
        """
        self._orders = Orders(settings)
        self.supervisor = Supervisor(self._orders, Outlet(announce, collected=announce is not None))
        self.streaming = False
        self._publish = publish
        self._changed = threading.Condition()
        self._pieces: deque[_Piece] = deque()
        self._held = 0  # samples in the pieces
        self._first_target = self._orders.target  # of this run
        self._serving = False
        self._stale = False  # whether there is news since the last frame
        self._frame_at = 0.0
        self._load = 0.0  # the share of recent time in which this thread was busy

    @property
    def settings(self) -> Settings:
        return self._orders.settings

    def change(self, **changes: Any) -> None:
        with self._changed:
            old = self._orders
            if (new := replace(old.settings, **changes)) != old.settings:
                self._order(old._replace(settings=new, restarts=old.restarts + restarts(old.settings, new)))

    def clear(self) -> None:
        with self._changed:
            self._order(self._orders._replace(clears=self._orders.clears + 1))

    def reset(self, first_sample: int = 0) -> None:
        with self._changed:
            self._order(self._orders._replace(resets=self._orders.resets + 1, first_sample=first_sample))

    def frame(self) -> Frame:
        with self._changed:
            piece = self._finish(_Piece(self._orders, wants_frame=True))
        if piece.frame is None:
            raise DeviceError(self.supervisor.problem)
        return piece.frame

    def events(self) -> list[Event]:
        with self._changed:
            self._finish(_Piece(self._orders, flushes=True))
        return self.supervisor.outlet.collect()

    def start(self) -> None:
        with self._changed:
            self.streaming = True
            self._first_target = self._orders.target
            self._wake()

    def stop(self) -> None:
        """Gives the backlog a moment to reach the display. What takes longer is finished afterwards.

        A trigger is always waited for, since its captures must be whole when the flowgraph has stopped.
        """
        with self._changed:
            if self.settings.trigger or self.supervisor.orders.settings.trigger or self._armed_backlog:
                self._finish(_Piece(self._orders, ends_stream=True))
            self.streaming = False
            self._stale = True
            self._wake()
            self.wait_until_idle(_DRAIN_SECONDS)
        self.supervisor.outlet.drain()

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._serving, seconds)

    def take(self, samples: np.ndarray, await_frames: bool = False, await_events: bool = False) -> int:
        """Takes some of the samples, and returns how many. The array is free again on return."""
        bite = max(1, int(self._speed * _BITE_SECONDS))
        with self._changed:
            if self.settings.on_overload == "skip":
                taken = 0
                while taken < len(samples) and not self._full:
                    taken += len(self._push(_Piece(self._orders, samples[taken : taken + bite].copy())).samples)
                self.skip(max(0, len(samples) - taken))
                return len(samples)

            self._changed.wait_for(lambda: not self._full)
            samples = samples[:bite]
            await_events &= self.settings.trigger is not None
            worth_waiting = len(samples) >= _LEAST_LENT or await_events or (await_frames and self._until_frame <= 0)
            if worth_waiting and self._orders.target == self.supervisor.target:
                self._finish(_Piece(self._orders, samples, flushes=await_events))
            else:
                self._push(_Piece(self._orders, samples.copy()))
        if await_events:
            self.supervisor.outlet.drain()
        return len(samples)

    def skip(self, count: int, utc: float | None = None) -> None:
        """Passes over `count` samples. The next one was taken at the Unix time `utc`."""
        with self._changed:
            last = self._pieces[-1] if self._pieces else None
            if last and last.gap and last.orders is self._orders and last.utc is None:
                last.gap, last.utc = last.gap + count, utc
            elif count or utc is not None:
                self._push(_Piece(self._orders, gap=count, utc=utc))

    def interrupt(self) -> None:
        """Samples are missing here, so no spectrum may span the place."""
        with self._changed:
            if not (self._pieces and self._pieces[-1].interrupted):
                self._push(_Piece(self._orders, interrupted=True))

    def hold_trigger(self, seconds: float) -> None:
        with self._changed:
            self._push(_Piece(self._orders, trigger_hold=seconds))

    def end_stream(self) -> None:
        with self._changed:
            self._stale = True
            self._push(_Piece(self._orders, ends_stream=True))

    @property
    def _speed(self) -> float:
        engine = self.supervisor.engine
        return engine.samples_per_second if engine else sys.maxsize

    @property
    def _armed_backlog(self) -> bool:
        return any(piece.orders.settings.trigger for piece in self._pieces)

    @property
    def _full(self) -> bool:
        return self._held >= min(_MOST_BACKLOG, self._speed * _BACKLOG_SECONDS)

    @property
    def _until_frame(self) -> float:
        return self._frame_at + self._frame_period - time.monotonic()

    @property
    def _frame_is_due(self) -> bool:
        """The last one of a run does not wait for its beat."""
        return self._stale and (self._until_frame <= 0 or not (self.streaming or self._pieces))

    @property
    def _frame_period(self) -> float:
        rate = self.settings.frame_rate
        return 1 / (min(rate, _STRAINED_FRAME_RATE) if self._load > _STRAINED_LOAD else rate)

    def _order(self, orders: Orders) -> None:
        self._orders = orders
        self._stale = True
        self._wake()

    def _push(self, piece: _Piece) -> _Piece:
        self._pieces.append(piece)
        self._held += len(piece.samples)
        self._wake()
        return piece

    def _finish(self, piece: _Piece) -> _Piece:
        self._push(piece)
        self._changed.wait_for(lambda: piece.done)
        return piece

    def _wake(self) -> None:
        with self._changed:
            if not self._serving:
                self._serving = True
                threading.Thread(target=self._serve, name="afterglow", daemon=True).start()
            self._changed.notify_all()

    def _on_built(self) -> None:
        with self._changed:
            self._order(self._orders)

    def _serve(self) -> None:
        idle_since = time.monotonic()
        while piece := self._next_piece():
            busy_since = time.monotonic()
            with self.supervisor.recovering():
                self._analyse(piece)
            if self._frame_is_due:
                self._stale = False
                # Frames keep their beat when one is a little late, or the rate would fall short.
                self._frame_at = time.monotonic() - min(max(0.0, -self._until_frame), self._frame_period / 2)
                with self.supervisor.recovering():
                    self._publish()
            with self._changed:
                self._held -= len(piece.samples)
                piece.done = True
                self._changed.notify_all()
            now = time.monotonic()
            # A mean over about the last second.
            self._load = min(1.0, self._load * math.exp(idle_since - now) + now - busy_since)
            idle_since = now

    def _next_piece(self) -> _Piece | None:
        """Waits for work. An empty piece stands for a frame that is due, and None for the thread's end."""
        with self._changed:
            while True:
                self.supervisor.prepare(self._orders, self._on_built)
                if self._pieces and not self._waits_for_build(self._pieces[0]):
                    return self._pieces.popleft()
                if self._frame_is_due:
                    return _Piece(self.supervisor.orders if self._pieces else self._orders)
                if not (self.streaming or self._pieces):
                    self._serving = False
                    self._changed.notify_all()
                    return None
                self._changed.wait(self._until_frame if self._stale else None)

    def _waits_for_build(self, piece: _Piece) -> bool:
        """Samples wait for the size and device that they were meant for, but never hold up a running stream."""
        supervisor, target = self.supervisor, piece.orders.target
        coming = target != supervisor.target and target in (supervisor.building, self._orders.target)
        not_begun = target == self._first_target and self.settings.on_overload == "wait"
        return coming and supervisor.building is not None and (not_begun or not self._full)

    def _analyse(self, piece: _Piece) -> None:
        supervisor = self.supervisor
        if piece.gap or len(piece.samples):
            self._stale = True
        supervisor.obey(piece.orders)
        if engine := supervisor.engine:
            if piece.gap or piece.interrupted:
                engine.skip(piece.gap)
            if piece.utc is not None:
                engine.utc_origin = piece.utc - engine.time
            if piece.trigger_hold:
                engine.hold_trigger(piece.trigger_hold)
            engine.feed(piece.samples)
            if piece.ends_stream:
                engine.end_stream()
            elif piece.flushes or (engine.settings.trigger and self._frame_is_due):
                engine.flush()
            if piece.wants_frame:
                piece.frame = engine.frame()
