"""Serves an analyser: one thread takes the viewers' requests, and gives each its turn to be sent to."""

import functools
import json
import math
import os
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import zmq

from ..core.checks import refuse, require
from ..core.records import MAX_RECORDS
from . import budget
from .answers import Answers
from .budget import MAX_CONNECTIONS, MAX_VIEWERS, QUESTION_BYTES
from .front import Front, Peer, Warnings
from .host import Host
from .lanes import Kind, Lane, Load, Question
from .messages import DAMAGE, NO_HELLO, PACKET, PICTURES, REFUSALS, VERSION, text, whole
from .sampler import Sampler
from .sockets import Alarm
from .viewer import Viewer

MAX_REQUESTS = 500  # a second, from one viewer

_SILENT_SECONDS = 5.0  # after which a viewer is sent nothing
_FORGET_SECONDS = 60.0
_READ_SECONDS = 0.003  # of work on end; a flood of requests then gets a fifth of the time
# A question waits while its viewer's load and that of all viewers add up to more, since the analysis needs the device
# and the GIL too. So one viewer gets 40% of the time and all get 80%, and whoever asks little need not wait.
# Listening must fit in: at 20 MS/s its cuts take 15% of a core, and more of the time while the analysis is busy.
_MAX_LOAD = 0.8
_ROOM = {Kind.COMMAND: math.inf, Kind.SMALL: budget.SMALL_ANSWER_BYTES, Kind.LARGE: budget.LARGE_ANSWER_BYTES}


class Service:
    """A sensor, with the viewers of all its fronts."""

    def __init__(self, host: Host, front: Front) -> None:
        """Takes over its first front. If it cannot start, it raises ValueError and leaves nothing open."""
        self._host = host
        self._run_id = os.urandom(8).hex()
        self._fronts = [front]
        self._wanted_fronts = [front]  # as another thread has asked for them
        self._fronts_changed = threading.Condition()
        self._has_ended = False
        self._viewers: dict[tuple[Front, str], Viewer] = {}  # by their front, and the names that they give themselves
        self._connected: dict[Peer, Viewer] = {}
        self._requests: dict[Viewer, float] = {}  # when each would be done with them, at the most that are allowed
        self._samplers: dict[int, Sampler] = {}  # by input
        self._answers: dict[tuple[Front, int], Answers] = {}  # by front and input
        self._answers_of: dict[Viewer, Answers] = {}
        self._load = Load()  # of all viewers' questions
        self._closing_at = math.inf
        self._warn = Warnings().add
        with ExitStack() as undo:
            undo.callback(front.close)
            try:
                self._alarm = Alarm()  # which ends the thread's wait early
                undo.callback(self._alarm.close)
                self._lanes = {kind: Lane(self._alarm.ring) for kind in Kind}
                self._thread = threading.Thread(target=self._run, name="afterglow service", daemon=True)
                self._thread.start()
            except (OSError, RuntimeError) as error:
                raise ValueError(f"cannot serve: {error}") from error
            undo.pop_all()

    def set_fronts(self, fronts: Iterable[Front]) -> None:
        """Takes over the new ones, and returns once those that are left out have been closed."""
        with self._fronts_changed:
            self._wanted_fronts = list(fronts)
            self._alarm.ring()
            self._fronts_changed.wait_for(lambda: self._fronts == self._wanted_fronts or self._has_ended)

    def close(self, linger: float = 0.0) -> None:
        """Ends the service. Viewers get up to `linger` seconds to receive the last picture, and every event."""
        for sampler in list(self._samplers.values()):
            sampler.close(wait=True)
            if linger:
                sampler.sample()
        self._closing_at = time.monotonic() + linger
        self._alarm.ring()
        if self._thread is not threading.current_thread():
            self._thread.join()

    def _run(self) -> None:
        due = 0.0
        try:
            while not self._is_over():
                self._read(min(due, self._closing_at))
                self._change_fronts()
                now = time.monotonic()
                self._tidy(now)
                self._follow_inputs(now)
                for lane in self._lanes.values():
                    lane.collect(now)
                for kind, lane in self._lanes.items():
                    if lane.is_free:
                        self._start_answer(kind, now)
                due = self._send(now)
        except (ReferenceError, RuntimeError):  # the analyser has gone, or the program is ending and starts no thread
            pass
        finally:
            with self._fronts_changed:
                for front in {*self._fronts, *self._wanted_fronts}:
                    self._close_front(front)
                self._has_ended = True
                self._fronts_changed.notify_all()
            self._alarm.close()
            for sampler in self._samplers.values():
                sampler.close()
            for lane in self._lanes.values():
                lane.close()

    def _change_fronts(self) -> None:
        with self._fronts_changed:
            for front in self._fronts:
                if front not in self._wanted_fronts:
                    self._close_front(front)
            self._fronts = self._wanted_fronts
            self._fronts_changed.notify_all()

    def _close_front(self, front: Front) -> None:
        front.close()
        for (own_front, _), viewer in list(self._viewers.items()):
            if own_front is front:
                self._forget(viewer)
        self._answers = {key: answers for key, answers in self._answers.items() if front not in key}

    def _is_over(self) -> bool:
        if self._closing_at == math.inf:
            return False
        now = time.monotonic()
        served = [viewer for viewer in self._present(now) if viewer.input in self._samplers]
        return now >= self._closing_at or all(viewer.has(self._samplers[viewer.input].snapshot) for viewer in served)

    def _present(self, now: float) -> list[Viewer]:
        return [viewer for viewer in self._viewers.values() if now - viewer.heard_at < _SILENT_SECONDS]

    # Requests.

    def _read(self, until: float) -> None:
        """Waits up to that time for anything to happen, and takes the requests that have come."""
        poller = zmq.Poller()
        poller.register(self._alarm.descriptor, zmq.POLLIN)
        for front in self._fronts:
            front.register(poller)
        seconds = min(max(0, until - time.monotonic()), 1)
        ready = dict(poller.poll(math.ceil(1000 * seconds)))
        began = time.thread_time()
        if self._alarm.descriptor in ready:
            self._alarm.silence()
        for front in self._fronts:
            front.exchange(ready, functools.partial(self._receive, front))
        worked = time.thread_time() - began
        if worked > _READ_SECONDS:
            time.sleep(min(4 * worked, 0.1))

    def _receive(self, front: Front, connection: Peer, frames: list[bytes]) -> None:
        try:
            require(len(frames) == 1, "a request", "one frame", len(frames))
            self._apply(front, connection, frames[0], time.monotonic())
        except DAMAGE as error:
            self._refuse(connection, error)

    def _apply(self, front: Front, connection: Peer, frame: bytes, now: float) -> None:
        """Carries out one request. Raises one of DAMAGE."""
        request = json.loads(frame)
        version = request["afterglow"]
        if version != VERSION:
            raise ValueError(f"this sensor speaks version {VERSION} of the protocol, not {str(version)[:20]}")
        kind = request["kind"]
        viewer = self._connected.get(connection)
        if not viewer:
            if kind != "hello":
                raise ValueError(NO_HELLO)
            viewer = self._greet(front, connection, request, now)
        elif kind == "ack":
            viewer.acknowledge(whole(request["packets"]), now)
        elif kind == "ask":
            self._ask(viewer, request, frame, now)
        elif kind == "done":
            viewer.cancel([whole(request["number"])])
        elif kind == "bye":
            self._forget(viewer)
            return
        else:
            refuse("a request's kind", "hello, ack, ask, done or bye", kind)
        viewer.heard_at = now
        self._requests[viewer] = max(now, self._requests.get(viewer, now)) + 1 / MAX_REQUESTS
        if self._requests[viewer] > now + 1:
            raise ValueError(f"a viewer may send at most {MAX_REQUESTS} requests a second")

    def _greet(self, front: Front, connection: Peer, hello: dict[str, Any], now: float) -> Viewer:
        name = text(hello["viewer"])
        inputs = self._host.settings.inputs
        input = whole(hello["input"])
        require(input < inputs, "input", f"from 0 to {inputs - 1}", input)
        viewer = self._viewers.get((front, name))
        if not viewer:
            if len(self._viewers) >= MAX_VIEWERS:
                stalest = min(self._viewers.values(), key=lambda each: each.heard_at)
                if now - stalest.heard_at < _SILENT_SECONDS:
                    raise ValueError(f"this sensor has {MAX_VIEWERS} viewers already")
                self._forget(stalest)
            viewer = Viewer(input, hello["max_bit_rate"])
        if (front, viewer.input) not in self._answers:
            self._answers[front, viewer.input] = front.answers_for(self._host, viewer.input)
        answers = self._answers[front, viewer.input]
        greeting = {
            "sensor": self._run_id,
            "allow_control": answers.allow_control,
            "describes": "describe" in answers.names,
        }
        cursor = hello["cursor"] if hello["sensor"] == self._run_id else None
        backlog = whole(hello.get("backlog", MAX_RECORDS))
        viewer.begin_connection(greeting, cursor, list(map(whole, hello["open"])), now, backlog)
        self._viewers[front, name] = viewer
        self._answers_of[viewer] = answers
        self._detach(viewer)
        self._connected[connection] = viewer
        return viewer

    def _ask(self, viewer: Viewer, request: dict[str, Any], frame: bytes, now: float) -> None:
        number = whole(request["number"], REFUSALS - 1)
        name = request["name"]
        require(number != PICTURES, "a question's number", "above 0", number)
        answers = self._answers_of[viewer]
        require(name in answers.names, "a question", "one that a sensor knows", name)
        is_short = len(frame) <= QUESTION_BYTES or name == "configure"
        require(is_short, "a question", f"at most {QUESTION_BYTES:,} bytes", len(frame))
        if viewer.has_asked(number):
            viewer.resume(number, whole(request["from"]))
        else:
            kind = answers.kind_of(request)
            viewer.ask(number, Question(kind=kind, request=frame, asked_at=now))

    def _refuse(self, connection: Peer, error: Exception) -> None:
        is_clear = type(error) is ValueError
        cause = text(str(error) if is_clear else f"the request is damaged ({type(error).__name__}: {str(error)[:100]})")
        data = cause.encode()
        connection.send(PACKET.pack(VERSION, REFUSALS, 0, len(data)) + data)
        self._warn(f"refused a viewer: {cause}")
        if connection in self._connected:
            self._forget(self._connected[connection])

    # Who stays.

    def _tidy(self, now: float) -> None:
        """Forgets viewers that have gone, and keeps the connections to their number."""
        for viewer in list(self._viewers.values()):
            if now - viewer.heard_at > _FORGET_SECONDS:
                self._forget(viewer)
        while sum(len(front.connections) for front in self._fronts) > MAX_CONNECTIONS:
            self._drop_unused_connection(now)
        connections = [each for front in self._fronts for each in front.connections]
        self._connected = {each: self._connected[each] for each in connections if each in self._connected}

    def _drop_unused_connection(self, now: float) -> None:
        """Drops the oldest connection without a viewer, at the front that has most, so no flood shuts another."""
        present = self._present(now)
        unused = {
            front: [each for each in front.connections if self._connected.get(each) not in present]
            for front in self._fronts
        }
        front = max(unused, key=lambda each: len(unused[each]))
        front.drop(unused[front][0])

    def _detach(self, viewer: Viewer) -> None:
        self._connected = {connection: each for connection, each in self._connected.items() if each is not viewer}

    def _forget(self, viewer: Viewer) -> None:
        """Forgets a viewer. If it is still there, its next request is refused, and it connects and asks again."""
        viewer.cancel()
        if viewer in self._answers_of:
            self._answers_of.pop(viewer).release(viewer)
        self._viewers = {key: each for key, each in self._viewers.items() if each is not viewer}
        self._detach(viewer)
        self._requests.pop(viewer, None)

    def _make_room(self, kind: Kind | None, room: float, now: float) -> bool:
        """Returns whether another answer of that kind may be begun, or for None another picture.

        As far as it takes, viewers that have abandoned theirs are forgotten, beginning with the one longest ago.
        """
        held = [(transfer, viewer) for viewer in self._viewers.values() for transfer in viewer.transfers(kind)]
        if sum(len(transfer.data) for transfer, _ in held) < room:
            return True
        stalest, viewer = min(held, key=lambda pair: pair[0].advanced_at)
        if now - stalest.advanced_at < budget.ABANDONED_SECONDS:
            return False
        self._warn("forgot a viewer that had stalled, since others need its memory")
        self._forget(viewer)
        return self._make_room(kind, room, now)

    # Answers and pictures.

    def _follow_inputs(self, now: float) -> None:
        """Samples the inputs that have viewers."""
        watched = {viewer.input for viewer in self._present(now)}
        if self._closing_at == math.inf:
            for input in self._samplers.keys() - watched:
                self._samplers.pop(input).close()
            for input in watched - self._samplers.keys():
                self._samplers[input] = Sampler(self._host, input, self._alarm.ring)

    def _start_answer(self, kind: Kind, now: float) -> None:
        """Starts on a question of that kind, if there is room. The viewer that has had least of the time goes first."""
        served = [viewer for viewer in self._present(now) if viewer.input in self._samplers]
        if kind is not Kind.COMMAND:
            served = [viewer for viewer in served if viewer.load.share(now) + self._load.share(now) <= _MAX_LOAD]
        waiting = [(question, viewer) for viewer in served for question in viewer.next_questions(now)]
        waiting = [(question, viewer) for question, viewer in waiting if question.kind is kind]
        if not (waiting and self._make_room(kind, _ROOM[kind], now)):
            return
        question, viewer = min(waiting, key=lambda pair: (pair[1].load.share(now), pair[0].asked_at))
        if question.is_cancelled:  # its viewer has just been forgotten, to make room
            self._alarm.ring()
            return
        answer = functools.partial(
            self._answers_of[viewer].answer,
            viewer=viewer,
            is_cancelled=lambda: question.is_cancelled,
            sample=self._samplers[viewer.input].sample,
        )
        loads = () if kind is Kind.COMMAND else (viewer.load, self._load)
        self._lanes[kind].start(question, answer, loads, now)

    def _send(self, now: float) -> float:
        """Sends to each viewer, first to the one whose last picture is oldest. Returns when there may be more."""
        due = math.inf
        may_picture = self._make_room(None, budget.PICTURE_BYTES, now)
        for connection, viewer in sorted(self._connected.items(), key=lambda pair: pair[1].pictured_at):
            sampler = self._samplers.get(viewer.input)
            is_present = connection in self._connected and now - viewer.heard_at < _SILENT_SECONDS
            if not (sampler and is_present and connection.has_room):
                continue
            try:
                due = min(due, viewer.send(sampler.snapshot, now, connection.send, may_picture))
            except DAMAGE as error:  # which must not end the service for the others
                self._refuse(connection, ValueError(f"a picture could not be made: {error!r}"))
            if may_picture and viewer.transfers(None):
                may_picture = self._make_room(None, budget.PICTURE_BYTES, now)
        for viewer in self._viewers.values():
            viewer.limit_traces(budget.TRACE_BYTES / len(self._viewers))
        return due
