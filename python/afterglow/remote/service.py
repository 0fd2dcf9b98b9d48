"""Serves an analyser: one thread takes the viewers' requests, and gives each its turn to be sent to."""

import functools
import json
import logging
import math
import os
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import zmq

from ..core.checks import require
from . import sockets
from .answers import COMMANDS, Answers
from .host import Host
from .messages import DAMAGE, NO_HELLO, PACKET, REFUSALS, VERSION, text, whole
from .sampler import Sampler
from .settings import Server
from .viewer import Question, Viewer

MAX_VIEWERS = 32
MAX_REQUESTS = 500  # a second, from one viewer

_SILENT_SECONDS, _FORGET_SECONDS = 5.0, 60.0
_READ_SECONDS = 0.003  # on end; a flood of requests then gets a fifth of the time
_LOG_SECONDS = 10.0  # between two lines about refusals

_log = logging.getLogger(__name__)


class Service:
    def __init__(self, host: Host, server: Server) -> None:
        """Raises ValueError if it cannot listen."""
        self.server, self._host, self._context = server, host, zmq.Context()
        try:
            self._socket, self._gate = sockets.listening(self._context, server)
        except BaseException:
            self._context.destroy(0)
            raise
        self._run_id, self._alarm = os.urandom(8).hex(), sockets.Alarm()
        self._viewers: dict[str, Viewer] = {}  # by the names that they give themselves
        self._connected: dict[bytes, Viewer] = {}
        self._requests: dict[Viewer, float] = {}  # when each would be done with them, at the most that are allowed
        self._samplers: dict[int, Sampler] = {}  # by input
        self._answers: dict[int, Answers] = {}
        self._helpers = {
            is_command: ThreadPoolExecutor(1 if is_command else 4, "afterglow answers") for is_command in (False, True)
        }
        self._closing_at, self._logged_at = math.inf, -math.inf
        self._thread = threading.Thread(target=self._run, name="afterglow service", daemon=True)
        self._thread.start()

    def close(self, linger: float = 0.0) -> None:
        """Viewers get up to `linger` seconds to receive the last picture, and every event."""
        for sampler in list(self._samplers.values()):
            sampler.close(wait=True)
            if linger:
                sampler.sample()
        self._closing_at = time.monotonic() + linger
        self._alarm.ring()
        if self._thread is not threading.current_thread():
            self._thread.join()

    def _run(self) -> None:
        poller, due = zmq.Poller(), 0.0
        for source in (self._socket, self._gate, self._alarm.descriptor):
            poller.register(source, zmq.POLLIN)
        try:
            while not self._is_over(now := time.monotonic()):
                ready = dict(poller.poll(math.ceil(1000 * max(0, min(due, self._closing_at, now + 1) - now))))
                if self._alarm.descriptor in ready:
                    self._alarm.silence()
                if self._gate in ready and (refused := sockets.admit(self._gate, self.server)):
                    self._warn(f"refused a viewer at {refused}: its key is not among those allowed")
                if self._socket in ready:
                    self._read()
                due = self._send()
        except (ReferenceError, RuntimeError):  # the analyser has gone, or the program is ending and starts no thread
            pass
        finally:
            for viewer in list(self._viewers.values()):
                self._forget(viewer)
            for sampler in self._samplers.values():
                sampler.close()
            for helpers in self._helpers.values():
                helpers.shutdown(wait=False, cancel_futures=True)
            self._context.destroy(0)
            self._alarm.close()

    def _is_over(self, now: float) -> bool:
        if self._closing_at == math.inf:
            return False
        present = (each for each in self._viewers.values() if now - each.heard_at < _SILENT_SECONDS)
        return now >= self._closing_at or all(
            each.has(self._samplers[each.input].snapshot) for each in present if each.input in self._samplers
        )

    def _read(self) -> None:
        began = time.monotonic()
        with suppress(zmq.Again):
            while (now := time.monotonic()) < began + _READ_SECONDS:
                address, *frames = self._socket.recv_multipart(zmq.NOBLOCK)
                try:
                    self._receive(address, frames, now)
                except DAMAGE as error:
                    self._refuse(address, error)
            time.sleep(min(4 * (now - began), 0.1))

    def _receive(self, address: bytes, frames: list[bytes], now: float) -> None:
        require(len(frames) == 1, "a request", "one frame", len(frames))
        request, viewer = json.loads(frames[0]), self._connected.get(address)
        if (version := request["afterglow"]) != VERSION:
            raise ValueError(f"this sensor speaks version {VERSION} of the protocol, not {str(version)[:20]}")
        if request["kind"] == "hello" and not viewer:
            viewer = self._greet(address, request, now)
        elif not viewer:
            raise ValueError(NO_HELLO)
        elif request["kind"] == "bye":
            self._forget(viewer)
            return
        else:
            viewer.receive(request, now)
        viewer.heard_at, self._requests[viewer] = now, max(now, self._requests.get(viewer, now)) + 1 / MAX_REQUESTS
        if self._requests[viewer] > now + 1:
            raise ValueError(f"a viewer may send at most {MAX_REQUESTS} requests a second")

    def _greet(self, address: bytes, hello: dict[str, Any], now: float) -> Viewer:
        name, inputs, input = text(hello["viewer"]), self._host.settings.inputs, whole(hello["input"])
        require(input < inputs, "input", f"from 0 to {inputs - 1}", input)
        if not (viewer := self._viewers.get(name)):
            stalest = min(self._viewers.values(), key=lambda each: each.heard_at, default=None)
            if stalest and len(self._viewers) >= MAX_VIEWERS:
                if now - stalest.heard_at < _SILENT_SECONDS:
                    raise ValueError(f"this sensor has {MAX_VIEWERS} viewers already")
                self._forget(stalest)
            viewer = Viewer(input, hello["max_bit_rate"])
        greeting = {"sensor": self._run_id, "allow_control": self.server.allow_control}
        cursor = hello["cursor"] if hello["sensor"] == self._run_id else None
        viewer.begin_connection(address, greeting, cursor, list(map(whole, hello["open"])), now)
        self._viewers[name] = viewer
        self._connected = {each.address: each for each in self._viewers.values()}
        return viewer

    def _refuse(self, address: bytes, error: Exception) -> None:
        is_clear = type(error) is ValueError
        cause = text(str(error) if is_clear else f"the request is damaged ({type(error).__name__}: {str(error)[:100]})")
        self._put(address, PACKET.pack(VERSION, REFUSALS, 0, len(data := cause.encode())) + data)
        self._warn(f"refused a viewer: {cause}")
        if viewer := self._connected.get(address):
            self._forget(viewer)

    def _forget(self, viewer: Viewer) -> None:
        viewer.cancel()
        if answers := self._answers.get(viewer.input):
            answers.release(viewer)
        self._viewers = {name: each for name, each in self._viewers.items() if each is not viewer}
        self._connected.pop(viewer.address, None)
        self._requests.pop(viewer, None)

    def _send(self) -> float:
        """Returns when there may be more to send."""
        now, due = time.monotonic(), math.inf
        for viewer in [each for each in self._viewers.values() if now - each.heard_at > _FORGET_SECONDS]:
            self._forget(viewer)
        present = [each for each in self._viewers.values() if now - each.heard_at < _SILENT_SECONDS]
        watched = {viewer.input for viewer in present}
        if self._closing_at == math.inf and watched != self._samplers.keys():
            for input in self._samplers.keys() - watched:
                self._samplers.pop(input).close()
            for input in watched - self._samplers.keys():
                self._samplers[input] = Sampler(self._host, input, self._alarm.ring)
        for viewer in present:
            if sampler := self._samplers.get(viewer.input):
                viewer.start_work(self._submit)
                try:
                    due = min(due, viewer.send(sampler.snapshot, now, functools.partial(self._put, viewer.address)))
                except DAMAGE as error:  # which must not end the service for the others
                    self._refuse(viewer.address, ValueError(f"a picture could not be made: {error!r}"))
        return due

    def _submit(self, viewer: Viewer, question: Question) -> "Future[bytes]":
        if viewer.input not in self._answers:
            self._answers[viewer.input] = Answers(self._host, viewer.input, self.server.allow_control)
        answers, sampler = self._answers[viewer.input], self._samplers[viewer.input]
        is_command = question.request["name"] in COMMANDS

        def work() -> bytes:
            if question.is_cancelled:
                return b""
            return answers.answer(question.request, viewer, lambda: question.is_cancelled, sampler.sample)

        (future := self._helpers[is_command].submit(work)).add_done_callback(self._alarm.ring)
        return future

    def _put(self, address: bytes, packet: bytes) -> None:
        """A socket of this kind never waits. It drops what a viewer that has gone would get."""
        self._socket.send(address, zmq.SNDMORE)
        self._socket.send(packet)

    def _warn(self, warning: str) -> None:
        if time.monotonic() > self._logged_at + _LOG_SECONDS:
            self._logged_at = time.monotonic()
            _log.warning("%s", warning)
