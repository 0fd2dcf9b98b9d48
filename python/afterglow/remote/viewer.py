"""One viewer, as the sensor keeps it: what it has, what it has asked for, and whose turn it is on its link."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from ..core.checks import require
from ..core.settings import bin_count
from .answers import COMMANDS, QUESTIONS
from .encoder import Encoder
from .flow import MIN_RATE, Flow
from .messages import MAX_QUESTIONS, PACKET, PICTURES, REFUSALS, VERSION, Packer, number, whole
from .snapshot import Snapshot

_PICTURE_RATE, _MAX_SCALE = 125_000, 16  # bytes a second for each 1024 bins, unless the viewer names a rate
_USED = 0.96  # of that rate
_HEADROOM = 1.5  # of the link over that rate, so that a large picture does not hold up the next
_IDLE_SECONDS = 0.5  # after which a picture goes, even if it is empty
_BESIDE_ANSWERS = 0.35  # the share of the link that pictures then keep
_MAX_WAITING_BYTES = 2**22  # of answers; with more, the next question waits
_MAX_RATE = 1e12


@dataclass(eq=False)
class Transfer:
    data: bytes = b""
    sent: int = 0

    @property
    def is_due(self) -> bool:
        return self.sent < len(self.data)


@dataclass(eq=False)
class Question(Transfer):
    """It stays until the viewer has all of the answer, so that a link which was cut goes on where it was."""

    request: dict[str, Any] = field(default_factory=dict)
    work: "Future[bytes] | None" = None
    is_cancelled: bool = False


class Viewer:
    """For the service's thread alone."""

    def __init__(self, input: int, bit_rate: Any) -> None:
        rate = _MAX_RATE if bit_rate is None else number(bit_rate, 8 * MIN_RATE, 8 * _MAX_RATE) / 8
        self.input, self._flow = input, Flow(rate)
        self._named_rate, self._picture_rate = bit_rate and rate, float(_PICTURE_RATE)
        self._questions: dict[int, Question] = {}
        self._working: list[Question] = []  # cancelled ones too

    def begin_connection(
        self, address: bytes, greeting: dict[str, Any], cursor: dict[str, Any] | None, wanted: list[int], now: float
    ) -> None:
        """The answers that are still `wanted` stay."""
        self._encoder, self._packer = Encoder(cursor), Packer()
        self.cancel(self._questions.keys() - wanted)
        self._greeting = greeting | {"open": list(self._questions)}
        self.address, self.heard_at = address, now
        self._picture = Transfer()
        self._shown: Snapshot | None = None
        self._answers_turn, self._sent_at = False, now
        self._flow.begin_connection()
        for question in self._questions.values():
            question.sent = 2**63  # until it is asked again, from where the viewer has got to

    def has(self, snapshot: Snapshot | None) -> bool:
        """Whether all of it has arrived."""
        return self._shown is snapshot and not (self._encoder.is_behind or self._picture.is_due) and self._flow.is_idle

    def receive(self, request: dict[str, Any], now: float) -> None:
        """Raises one of DAMAGE."""
        match request["kind"]:
            case "ack":
                wanted = math.inf if self._due_answers else _HEADROOM * self._picture_rate
                self._flow.acknowledge(whole(request["packets"]), now, wanted)
            case "ask":
                self._ask(whole(request["number"], REFUSALS - 1), request)
            case "done":
                self.cancel([whole(request["number"])])
            case kind:
                require(False, "a request's kind", "hello, ack, ask, done or bye", kind)

    def cancel(self, numbers: Iterable[int] | None = None) -> None:
        """By default every question."""
        for each in list(self._questions if numbers is None else numbers):
            if question := self._questions.pop(each, None):
                question.is_cancelled = True

    def start_work(self, submit: Callable[["Viewer", Question], "Future[bytes]"]) -> None:
        """One question and one command at a time, in their order."""
        for question in [each for each in self._working if each.work and each.work.done()]:
            assert question.work
            question.data, question.sent = question.work.result(), 0
            self._working.remove(question)
        for question in [each for each in self._questions.values() if not each.work]:
            is_command = question.request["name"] in COMMANDS
            is_busy = any((each.request["name"] in COMMANDS) == is_command for each in self._working)
            has_room = sum(len(each.data) for each in self._questions.values()) < _MAX_WAITING_BYTES
            if not is_busy and (is_command or has_room):
                question.work = submit(self, question)
                self._working.append(question)

    def send(self, snapshot: Snapshot | None, now: float, put: Callable[[bytes], None]) -> float:
        """As much as the link allows. Returns when to try again, unless something new comes first."""
        while self._flow.free_at <= now:
            if snapshot and not self._picture.is_due and now >= self._next_picture(snapshot):
                self._make_picture(snapshot, now)
            answers = self._due_answers
            if answers and (self._answers_turn or not self._picture.is_due):
                stream, transfer = min(answers, key=lambda each: len(each[1].data))  # a short one need not wait
            elif self._picture.is_due:
                stream, transfer = PICTURES, self._picture
            else:
                return self._next_picture(snapshot) if snapshot else math.inf
            part = transfer.data[transfer.sent : transfer.sent + self._flow.packet_bytes]
            put(PACKET.pack(VERSION, stream, transfer.sent, len(transfer.data)) + part)
            transfer.sent, self._answers_turn = transfer.sent + len(part), stream == PICTURES
            self._flow.send(len(part), now)
        return self._flow.free_at

    @property
    def _due_answers(self) -> list[tuple[int, Transfer]]:
        return [(number, each) for number, each in self._questions.items() if each.is_due]

    @property
    def _rate(self) -> float:
        """Bytes a second, for pictures."""
        return _USED * min(self._picture_rate, self._flow.rate * (_BESIDE_ANSWERS if self._due_answers else 1))

    def _ask(self, number: int, request: dict[str, Any]) -> None:
        require(number != PICTURES, "a question's number", "above 0", number)
        require(request["name"] in QUESTIONS + COMMANDS, "a question", "one that a sensor knows", request["name"])
        if question := self._questions.get(number):
            question.sent = min(whole(request["from"]), max(0, len(question.data) - 1))
        else:
            count = len(self._questions) + 1
            require(count <= MAX_QUESTIONS, "open questions", f"at most {MAX_QUESTIONS}", count)
            self._questions[number] = Question(request=request)

    def _next_picture(self, snapshot: Snapshot) -> float:
        """However little there is to tell, the viewer has to hear that the link is up."""
        has_news = snapshot is not self._shown or self._encoder.is_behind
        return min(self._encoder.due(self._rate) if has_news else math.inf, self._sent_at + _IDLE_SECONDS)

    def _make_picture(self, snapshot: Snapshot, now: float) -> None:
        picture, self._greeting = self._greeting, {}
        if now >= self._encoder.due(self._rate):
            scale = min(max(1, bin_count(snapshot.update.settings) / 1024), _MAX_SCALE)
            self._picture_rate, self._shown = self._named_rate or scale * _PICTURE_RATE, snapshot
            picture |= self._encoder.picture(snapshot, self._rate, now)
        if self._shown and (picture or self._questions or now >= self._sent_at + _IDLE_SECONDS):
            self._picture, self._sent_at = Transfer(self._packer.pack(picture | {"serial": self._shown.serial})), now
