"""A viewer's connection to a sensor. Its thread takes pictures and answers, and connects again whenever it must."""

import itertools
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import zmq
from zmq.utils.monitor import recv_monitor_message

from ..core.checks import checked_path, is_number, require
from ..core.update import Update
from . import keys, sockets
from .budget import WAITING_QUESTION_BYTES
from .decoder import Decoder
from .flow import MIN_RATE, OVERHEAD
from .keywords import NotAllowed
from .messages import (
    DAMAGE,
    MAX_MESSAGE_BYTES,
    MAX_QUESTIONS,
    NO_HELLO,
    PACKET,
    PICTURES,
    REFUSALS,
    VERSION,
    Unpacker,
    request_bytes,
    text,
    whole,
)
from .settings import checked_address, is_local

_ACK_SECONDS = 0.05  # between acknowledgements, at least
_ALIVE_SECONDS = 1.0  # and at most
_SILENT_SECONDS = 3.0  # after which the link counts as broken
_FIRST_SECONDS = 10.0  # the same before any packet
_RETRY_SECONDS = 0.2  # before the next connection
_REFUSED_SECONDS = 2.0  # the same after a refusal
_READ_SECONDS = 0.05  # on end, so that acknowledgements get their turn
_BYE_MILLISECONDS = 200  # for which a socket that is closed tries to send the bye
_ERRORS = {"permission": NotAllowed, "value": ValueError}

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Question:
    """A question to the sensor, and as much of its answer as has come."""

    fields: dict[str, Any]
    size: int  # bytes of its request, at most
    data: bytearray = field(default_factory=bytearray)
    is_sent: bool = False  # on this connection
    is_whole: bool = False
    error: Exception | None = None


class Link:
    """The connection to one sensor, through any breaks. Any thread may call its methods."""

    def __init__(
        self, address: str, max_bit_rate: float | None, key: Any, sensor_key: Any, input: int, timeout: float
    ) -> None:
        """Raises ValueError. It returns at once, whether the sensor is there or not."""
        self.address = checked_address(address)
        self._timeout = timeout
        self._curve = None  # the viewer's public and secret key, and the sensor's
        require("*" not in self.address.partition(":")[2][:3], "the address", "a sensor's own, without *", address)
        is_rate = max_bit_rate is None or is_number(max_bit_rate, 8 * MIN_RATE, 1e12)
        require(is_rate, "max_bit_rate", f"None or from {8 * MIN_RATE:g} to 1e+12 bit/s", max_bit_rate)
        require(is_number(input, 0, 7) and input % 1 == 0, "input", "a whole number from 0 to 7", input)
        require(is_number(timeout, 0, math.inf), "timeout", "a number of seconds", timeout)
        if key and sensor_key:
            public, secret = keys.key_pair(checked_path(key, "key"))
            self._curve = public, secret, keys.public_key(checked_path(sensor_key, "sensor_key"))
        elif key or sensor_key or not is_local(self.address):
            raise ValueError(f"{self.address} needs the viewer's key and the sensor's; afterglow keys makes them")
        self._hello = {
            "viewer": os.urandom(16).hex(),
            "input": int(input),
            "max_bit_rate": max_bit_rate and float(max_bit_rate),
        }

        self.changed = threading.Condition()
        self.decoder = Decoder()
        self.update: Update | None = None  # the last, which stays while the link is down
        self.serial = 0  # of the last picture
        self.restarts = 0  # of the sensor
        self.allows_control = False
        self.describes = False  # whether the sensor knows that question
        self.is_up = False
        self.problem = "no answer"  # why it is not up
        self.hint = ""  # why it may never have been
        self.byte_rate = 0.0  # that arrives, over about a second
        self.listeners: list[Callable[[], None]] = []  # are called on the link's thread, after any of those changes
        self._run_id = ""
        self._heard_at = time.monotonic()
        self._refusal: Exception | None = None
        self._questions: dict[int, _Question] = {}
        self._finished: list[int] = []  # questions that the sensor may forget
        self._numbers = itertools.count(1)  # of questions
        self._is_closed = False
        self._alarm = sockets.Alarm()
        self._thread = threading.Thread(target=self._run, name="afterglow link", daemon=True)

    def open(self) -> "Link":
        self._thread.start()
        return self

    def close(self) -> None:
        with self.changed:
            self._is_closed = True
            self.changed.notify_all()
        self._alarm.ring()
        if self._thread is not threading.current_thread():
            self._thread.join()

    def wait_for(self, condition: Callable[[], object], is_cancelled: Callable[[], bool] = lambda: False) -> None:
        """Waits for a condition: for as long as the link is up, and for the timeout while it is not."""
        began = time.monotonic()
        with self.changed:
            while not condition():
                if is_cancelled():
                    raise CancelledError
                if self._is_closed:
                    raise ValueError("the connection to the sensor is closed")
                if self._refusal:
                    raise type(self._refusal)(f"{self.address}: {self._refusal}")
                if time.monotonic() > max(began, self._heard_at) + self._timeout and not self.is_up:
                    raise TimeoutError(f"no sensor has answered at {self.address} for {self._timeout:g} s{self.hint}")
                self.changed.wait(0.05)

    def ask(self, name: str, is_cancelled: Callable[[], bool] = lambda: False, /, **arguments: Any) -> dict[str, Any]:
        """Waits for the answer, through any breaks. Raises what the sensor has raised."""
        fields = {"name": name, "arguments": arguments}
        request = request_bytes("ask", **fields, number=REFUSALS, **{"from": REFUSALS})  # refuses one that is too long
        question = _Question(fields, len(request))
        with self.changed:
            self.wait_for(lambda: self.update and self._has_room_for(question), is_cancelled)
            number = next(self._numbers)
            self._questions[number] = question
            self._alarm.ring()
            try:
                self.wait_for(lambda: question.is_whole or question.error, is_cancelled)
            finally:
                del self._questions[number]
                self._finished.append(number)
                self._alarm.ring()
        if question.error:
            raise question.error
        with self.checking():
            answer = Unpacker().unpack(question.data)
            error = _ERRORS.get(answer["kind"], RuntimeError)(text(answer["error"])) if "error" in answer else None
        if error:
            raise error
        return answer

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Turns what a damaged answer raises, while it is taken apart, into a ConnectionError."""
        try:
            yield
        except DAMAGE as error:
            raise ConnectionError(f"{self.address}: {_damaged(error)}") from error

    def _has_room_for(self, question: _Question) -> bool:
        """Whether the sensor would take one more."""
        sizes = [each.size for each in (*self._questions.values(), question)]
        return len(sizes) <= MAX_QUESTIONS and sum(sizes) <= WAITING_QUESTION_BYTES

    def _run(self) -> None:
        with zmq.Context() as context:
            while not self._is_closed:
                address = sockets.dialled(self.address)
                socket, monitor = sockets.connecting(context, address, self._curve)
                try:
                    self._talk(socket, monitor, address)
                    socket.linger = _BYE_MILLISECONDS if self.is_up else 0
                except (ConnectionError, PermissionError, EOFError) as error:
                    self._break(error)
                except zmq.ZMQError as error:  # such as for a path that is too long
                    self._break(ConnectionError(str(error)))
                except DAMAGE as error:
                    self._break(ConnectionError(_damaged(error)))
                finally:
                    socket.disable_monitor()
                    monitor.close(0)
                    socket.close()
                pause = _REFUSED_SECONDS if self._refusal else _RETRY_SECONDS
                with self.changed:
                    self.changed.wait_for(lambda: self._is_closed, pause)
        self.is_up = False
        self._alarm.close()

    def _break(self, error: Exception) -> None:
        with self.changed:
            self.is_up = False
            self.problem = str(error)
            self.byte_rate = 0.0
            self._refusal = None if isinstance(error, EOFError) else error
            self._tell()

    def _talk(self, socket: Any, monitor: Any, address: str) -> None:
        """Keeps up one connection. Raises EOFError if it breaks, and another error if either side refuses the other."""
        socket.connect(address)
        poller = zmq.Poller()
        for source in (socket, monitor, self._alarm.descriptor):
            poller.register(source, zmq.POLLIN)
        with self.changed:
            held = {"sensor": self._run_id, "cursor": self.decoder.cursor, "open": list(self._questions)}
        socket.send(request_bytes("hello", **self._hello, **held))
        self._picture = bytearray()
        self._unpacker = Unpacker()
        packets = 0
        acknowledged = 0
        heard_at = time.monotonic()
        acknowledged_at = heard_at
        while not self._is_closed:
            ready = dict(poller.poll(1000 * (_ACK_SECONDS / 4 if packets > acknowledged else _ALIVE_SECONDS / 4)))
            self._alarm.silence()
            began = time.monotonic()
            with suppress(zmq.Again):
                while time.monotonic() < began + _READ_SECONDS:
                    self._receive(socket.recv(zmq.NOBLOCK))
                    packets += 1
                    heard_at = time.monotonic()
            if monitor in ready:
                raise self._ended(recv_monitor_message(monitor)["event"], packets)
            now = time.monotonic()
            if now > heard_at + (_SILENT_SECONDS if packets else _FIRST_SECONDS):
                raise EOFError("no answer")
            requests = self._requests() if self.is_up else []
            if now > acknowledged_at + (_ACK_SECONDS if packets > acknowledged else _ALIVE_SECONDS):
                requests.append(request_bytes("ack", packets=packets))
                acknowledged = packets
                acknowledged_at = now
            with suppress(zmq.Again):  # a peer that reads nothing falls silent too
                for request in requests:
                    socket.send(request, zmq.NOBLOCK)
        with suppress(zmq.Again):
            socket.send(request_bytes("bye"), zmq.NOBLOCK)

    def _ended(self, event: int, packets: int) -> Exception:
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            return PermissionError("the sensor does not allow this viewer's key")
        if event == zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL:
            return PermissionError(f"the sensor {'takes no keys' if self._curve else 'needs keys'}, or it is no sensor")
        if not (packets or self._run_id):  # a tunnel with nothing behind it does the same
            advice = "check its key" if self._curve else "it may need keys"
            self.hint = f"; the connection is closed at once, so {advice}"
        return EOFError("the connection was closed")

    def _requests(self) -> list[bytes]:
        with self.changed:
            requests = [request_bytes("done", number=number) for number in self._finished]
            self._finished = []
            for number, question in self._questions.items():
                if not (question.is_sent or question.is_whole or question.error):
                    requests.append(
                        request_bytes("ask", **question.fields, number=number, **{"from": len(question.data)})
                    )
                    question.is_sent = True
        return requests

    def _receive(self, packet: bytes) -> None:
        version, stream, place, length = PACKET.unpack_from(packet)
        part = packet[PACKET.size :]
        if stream == REFUSALS:
            cause = text(part.decode(errors="replace"))
            raise (EOFError if cause == NO_HELLO else ConnectionError)(f"the sensor refuses: {cause}")
        if version != VERSION:
            raise ConnectionError(f"the sensor speaks version {version} of the protocol, and this viewer {VERSION}")
        now = time.monotonic()
        question = self._questions.get(stream)
        self.byte_rate = self.byte_rate * math.exp(self._heard_at - now) + len(part) + OVERHEAD
        if stream == PICTURES or (question and not question.is_whole):
            data = question.data if question else self._picture
            fits = place <= len(data) and place + len(part) <= length <= MAX_MESSAGE_BYTES
            require(fits, "a packet", "within its message", place)
            data[place:] = part
            if len(data) == length and question:
                with self.changed:
                    question.is_whole = True
                    self.changed.notify_all()
            elif len(data) == length:
                self._picture = bytearray()
                self._show(self._unpacker.unpack(data))
        self._heard_at = now

    def _show(self, picture: dict[str, Any]) -> None:
        with self.changed:
            if not self.is_up:
                self.describes = picture.get("describes") is True
                self._greeted(text(picture["sensor"]), picture["allow_control"] is True, picture["open"])
            serial = whole(picture["serial"])
            self.update = self.decoder.update(picture)
            self.serial = serial
            self.is_up = True
            self._refusal = None
            self.hint = ""
            self._tell()

    def _tell(self) -> None:
        for listener in self.listeners:
            listener()
        self.changed.notify_all()

    def _greeted(self, run_id: str, allows_control: bool, still_open: list[int]) -> None:
        has_restarted = self._run_id not in ("", run_id)
        if has_restarted:
            self.decoder = Decoder()
            self.restarts += 1
            _log.warning("the sensor at %s has restarted, and its time begins anew", self.address)
        self._run_id = run_id
        self.allows_control = allows_control
        self.decoder.begin_connection()
        for number, question in self._questions.items():
            question.is_sent = False
            if not (number in still_open or question.is_whole):
                question.data.clear()  # the answer is made anew, and may differ
            if has_restarted:
                question.error = ConnectionError("the sensor has restarted meanwhile")


def _damaged(error: Exception) -> str:
    return text(f"a message from the sensor is damaged ({str(error)[:200]})")
