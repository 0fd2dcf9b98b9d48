"""One viewer, as the sensor keeps it: what it has, what it has asked for, and whose turn it is on its link."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from ..core.checks import require
from ..core.geometry import bin_count
from ..core.records import MAX_RECORDS
from .budget import WAITING_QUESTION_BYTES
from .encoder import Encoder
from .flow import MIN_RATE, Flow
from .lanes import Kind, Load, Question, Transfer
from .messages import MAX_QUESTIONS, PACKET, PICTURES, VERSION, Packer, number
from .snapshot import Snapshot

_PICTURE_RATE = 125_000  # bytes a second for each 1024 bins, unless the viewer names a rate
_MAX_SCALE = 16  # times that rate, however many bins there are
_USED = 0.96  # of that rate
_HEADROOM = 1.5  # of the link over that rate, so that a large picture does not hold up the next
_IDLE_SECONDS = 0.5  # after which a picture goes, even if it is empty
_BESIDE_ANSWERS = 0.35  # the share of the link that pictures then keep
_MAX_WAITING_BYTES = 2**22  # of answers; with more, the next question waits
_STALLED_SECONDS = 5.0  # with no packet acknowledged, after which no answer is begun
_MAX_RATE = 1e12


class Viewer:
    """The sensor's account of one viewer, for the service's thread alone.

    It keeps no snapshot, since a stalled viewer would keep all its rows alive.
    """

    def __init__(self, input: int, bit_rate: Any) -> None:
        rate = _MAX_RATE if bit_rate is None else number(bit_rate, 8 * MIN_RATE, 8 * _MAX_RATE) / 8
        self.input = input
        self.load = Load()  # of its questions
        self._flow = Flow(rate)
        self._named_rate = None if bit_rate is None else rate
        self._picture_rate = float(_PICTURE_RATE)
        self._questions: dict[int, Question] = {}

    def begin_connection(
        self,
        greeting: dict[str, Any],
        cursor: dict[str, Any] | None,
        wanted: list[int],
        now: float,
        backlog: int = MAX_RECORDS,
    ) -> None:
        """Starts afresh, but for the answers that are still `wanted`. `Encoder` explains `cursor` and `backlog`."""
        self._encoder = Encoder(cursor, backlog)
        self._packer = Packer()
        self.cancel(self._questions.keys() - wanted)
        self._greeting = greeting | {"open": list(self._questions)}
        self.heard_at = now
        self.pictured_at = -math.inf  # when it was last told what is new
        self._picture = Transfer()
        self._shown: int | None = None  # the serial of that snapshot
        self._is_answers_turn = False
        self._sent_at = now
        self._flow.begin_connection()
        for question in self._questions.values():
            question.sent = 2**63  # until it is asked again, from where the viewer has got to

    def has(self, snapshot: Snapshot | None) -> bool:
        """Whether all of a snapshot has arrived at the viewer."""
        is_shown = snapshot is None or snapshot.serial == self._shown
        return is_shown and not (self._encoder.is_behind or self._picture.is_due) and self._flow.is_idle

    def acknowledge(self, packets: int, now: float) -> None:
        """Notes how many packets have arrived. Raises ValueError if that cannot be."""
        wanted = math.inf if self._due_answers else _HEADROOM * self._picture_rate
        self._flow.acknowledge(packets, now, wanted)

    def has_asked(self, number: int) -> bool:
        return number in self._questions

    def ask(self, number: int, question: Question) -> None:
        """Raises ValueError if the viewer has too much open."""
        questions = [*self._questions.values(), question]
        require(len(questions) <= MAX_QUESTIONS, "open questions", f"at most {MAX_QUESTIONS}", len(questions))
        size = sum(len(each.request) for each in questions)
        require(size <= WAITING_QUESTION_BYTES, "waiting questions", f"at most {WAITING_QUESTION_BYTES:,} bytes", size)
        self._questions[number] = question

    def resume(self, number: int, received: int) -> None:
        """Goes on with an answer, of which the viewer has so many bytes."""
        question = self._questions[number]
        question.sent = min(received, max(0, len(question.data) - 1))

    def cancel(self, numbers: Iterable[int] | None = None) -> None:
        """Forgets those questions, or by default all."""
        for asked in list(self._questions if numbers is None else numbers):
            if asked in self._questions:
                self._questions.pop(asked).is_cancelled = True

    def next_questions(self, now: float) -> list[Question]:
        """Returns what may be begun. A viewer gets one question and one command at a time, in their order."""
        unanswered = [each for each in self._questions.values() if not each.data]
        commands = [each for each in unanswered if each.kind is Kind.COMMAND]
        others = [each for each in unanswered if each.kind is not Kind.COMMAND]
        has_room = sum(len(each.data) for each in self._questions.values()) < _MAX_WAITING_BYTES
        if not has_room or self._flow.waited(now) > _STALLED_SECONDS:
            others = []
        return [each for each in commands[:1] + others[:1] if each.request]

    def transfers(self, kind: Kind | None) -> list[Transfer]:
        """The answers of that kind that it holds, or for None its picture."""
        found = [self._picture] if kind is None else [each for each in self._questions.values() if each.kind is kind]
        return [each for each in found if each.data]

    def limit_traces(self, max_bytes: float) -> None:
        self._encoder.limit_traces(max_bytes)

    def send(self, snapshot: Snapshot | None, now: float, put: Callable[[bytes], bool], may_picture: bool) -> float:
        """Sends as much as the link allows. Returns when to try again, unless something new comes first.

        `put` takes a packet, and says whether it has room for another. Unless it `may_picture`, pictures are empty.
        """
        if not may_picture:
            snapshot = None
        while self._flow.free_at <= now:
            if not self._picture.is_due and now >= self._next_picture(snapshot):
                self._make_picture(snapshot, now)
            answers = self._due_answers
            if answers and (self._is_answers_turn or not self._picture.is_due):
                # They take turns, so that a short one need not wait and a long one does not look abandoned.
                stream, transfer = min(answers, key=lambda each: (each[1].advanced_at, len(each[1].data)))
            elif self._picture.is_due:
                stream = PICTURES
                transfer = self._picture
            else:
                return self._next_picture(snapshot)
            header = PACKET.pack(VERSION, stream, transfer.sent, len(transfer.data))
            part = transfer.take(self._flow.packet_bytes, now)
            self._flow.send(len(part), now)
            self._is_answers_turn = stream == PICTURES
            if not self._picture.is_due:
                self._picture = Transfer()
            if not put(header + part):
                return math.inf
        return self._flow.free_at

    @property
    def _due_answers(self) -> list[tuple[int, Transfer]]:
        return [(number, each) for number, each in self._questions.items() if each.is_due]

    @property
    def _rate(self) -> float:
        """Bytes a second, for pictures."""
        return _USED * min(self._picture_rate, self._flow.rate * (_BESIDE_ANSWERS if self._due_answers else 1))

    def _next_picture(self, snapshot: Snapshot | None) -> float:
        """Returns when the next picture is due. Even with no news, the viewer must hear that the link is up."""
        due = math.inf if self._shown is None else self._sent_at + _IDLE_SECONDS
        if snapshot and (snapshot.serial != self._shown or self._encoder.is_behind):
            return min(due, self._encoder.due(self._rate))
        return due

    def _make_picture(self, snapshot: Snapshot | None, now: float) -> None:
        picture = self._greeting
        self._greeting = {}
        if snapshot and now >= self._encoder.due(self._rate):
            scale = min(max(1, bin_count(snapshot.update.settings) / 1024), _MAX_SCALE)
            self._picture_rate = self._named_rate or scale * _PICTURE_RATE
            self._shown = snapshot.serial
            self.pictured_at = now
            picture |= self._encoder.picture(snapshot, self._rate, now)
        if picture or self._questions or now >= self._sent_at + _IDLE_SECONDS:
            self._picture = Transfer(data=self._packer.pack(picture | {"serial": self._shown}), advanced_at=now)
            self._sent_at = now
