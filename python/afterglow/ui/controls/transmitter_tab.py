"""The panel's tab for a transmitter: spurs, phase noise and CCDF of the strongest carrier or the marked band."""

import time

from .. import qt
from ..background import Background
from ..state import DisplayState
from ..ticks import signed
from ..transmitter_reading import MEASURING, Question, Section, question_of, sections_of

_REFRESH_SECONDS = 1.0  # figures that change faster cannot be read
_MAX_LOAD = 0.2  # of the time, for measuring
_MARGIN = 8  # pixels
_GAP = 18  # pixels between two columns, and between two sections side by side
_SECTION_WIDTH = 330  # pixels


class TransmitterTab(qt.QWidget):
    """Measures in the background while it is on show, and paints its sections side by side as far as they fit."""

    def __init__(self, state: DisplayState) -> None:
        super().__init__()
        self.sections = [MEASURING]
        self._state = state
        self._answers: Background[list[Section]] = Background()
        self._asked: Question | None = None
        self._asked_at = 0.0  # by the monotonic clock, as is the next
        self._due = 0.0
        policy = qt.QSizePolicy(qt.QSizePolicy.Policy.Preferred, qt.QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    @property
    def is_busy(self) -> bool:
        return self._answers.is_busy

    def present(self) -> None:
        """Shows any new answer, and asks again: at once about another band or box, and else when that is due."""
        was_busy = self.is_busy  # before collecting, so that a last answer is taken up ahead of the next question
        self._collect()
        question = question_of(self._state)
        if not question or (self._asked and question.is_answered_by(self._asked)):
            return
        is_same_signal = self._asked and question.band == self._asked.band and question.box == self._asked.box
        if is_same_signal and (was_busy or time.monotonic() < self._due):
            return
        if not is_same_signal:
            self._answers.cancel()
            self._show([MEASURING])
        self._asked = question
        self._asked_at = time.monotonic()
        self._answers.submit(lambda is_cancelled: sections_of(question, is_cancelled))

    def _collect(self) -> None:
        sections = self._answers.collect()
        if not sections:
            return
        if sections[-1] is MEASURING:  # the last figures stay meanwhile, so that the tab does not flicker
            self._show(sections[:-1] + (self.sections[len(sections) - 1 :] or [MEASURING]))
        else:
            self._due = self._asked_at + max(_REFRESH_SECONDS, (time.monotonic() - self._asked_at) / _MAX_LOAD)
            self._show(sections)

    def _show(self, sections: list[Section]) -> None:
        self.sections = sections
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> qt.QSize:
        width = _SECTION_WIDTH + 2 * _MARGIN
        return qt.QSize(width, self.heightForWidth(width))

    def heightForWidth(self, width: int) -> int:
        return max(place.bottom() for place in self._places(width)) + _MARGIN

    @property
    def _line(self) -> int:
        """Pixels from one line of text to the next."""
        return self.fontMetrics().height() + 2

    def _places(self, width: int) -> list[qt.QRect]:
        """The rectangle of each section. They stand side by side if all of them can, and else under each other."""
        is_beside = width >= len(self.sections) * (_SECTION_WIDTH + _GAP) - _GAP
        places = []
        corner = qt.QPoint(_MARGIN, _MARGIN // 2)
        for section in self.sections:
            lines = 1 + len(section.rows) + (self._note_lines(section) if section.note else 0)
            height = lines * self._line
            places.append(qt.QRect(corner, qt.QSize(_SECTION_WIDTH, height)))
            step = qt.QPoint(_SECTION_WIDTH + _GAP, 0) if is_beside else qt.QPoint(0, height + _MARGIN)
            corner = corner + step
        return places

    def _note_lines(self, section: Section) -> int:
        room = qt.QRect(0, 0, _SECTION_WIDTH, 0)
        height = self.fontMetrics().boundingRect(room, int(qt.Qt.TextFlag.TextWordWrap), section.note).height()
        return round(height / self.fontMetrics().height())

    def paintEvent(self, event: qt.QPaintEvent) -> None:
        with qt.QPainter(self) as painter:
            for section, place in zip(self.sections, self._places(self.width()), strict=True):
                self._paint_section(painter, section, place)

    def _paint_section(self, painter: qt.QPainter, section: Section, place: qt.QRect) -> None:
        theme = self._state.theme
        metrics = self.fontMetrics()
        painter.setPen(theme.title)
        painter.drawText(place, int(qt.Qt.AlignmentFlag.AlignLeft), signed(section.title))
        rows = [list(map(signed, row)) for row in section.rows]
        right = place.left() - _GAP
        for column in zip(*rows, strict=True):
            width = max(map(metrics.horizontalAdvance, column))
            right += _GAP + width
            for number, text in enumerate(column):
                painter.setPen(theme.text if number else theme.faint_text)
                cell = qt.QRect(right - width, place.top() + (number + 1) * self._line, width, self._line)
                painter.drawText(cell, int(qt.Qt.AlignmentFlag.AlignRight), text)
        painter.setPen(theme.faint_text)
        under = place.adjusted(0, (len(rows) + 1) * self._line, 0, 0)
        painter.drawText(under, int(qt.Qt.TextFlag.TextWordWrap), section.note)
