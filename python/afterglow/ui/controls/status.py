"""The status line."""

import functools
from typing import Any

from ...analysis import choice
from ...analysis.sweep_report import sweep_report
from ...core.geometry import bin_width, stream_rate, window_samples
from ...core.quantities import utc_datetime
from ...core.settings import band_of
from .. import qt, span, theme
from ..precision import rounded
from ..qt import QPainter, QPaintEvent, QSize, QSizePolicy, Qt, QTimer, QWidget, pg
from ..state import DisplayState

SEPARATOR = "   ·   "
_MARGIN = 8
_MESSAGE_MILLISECONDS = 5000  # at least
_MILLISECONDS_PER_CHARACTER = 100  # of a long message, such as one with a path
_HINTS = {
    "mask": "Click to add a point, drag to move it, right-click to remove it. G ends",
    "box": "Drag a box on the spectrum",
}
# The tooltips of facts, by their first word.
_TIPS = {
    "Intercept": "The shortest burst that is sure to show at its full level. A wider RBW or more overlap shortens it",
    "Overlap": "The share of its samples that each spectrum has in common with the one before",
}


@functools.lru_cache(maxsize=16)
def _resolution(bandwidth: float, window: int, hop: int, sample_rate: float) -> tuple[str, ...]:
    overlap = 100 - float(f"{100 * hop / window:.3g}")  # enough digits never to read 100%
    return (
        f"RBW {pg.siFormat(bandwidth, suffix='Hz')}",
        f"Overlap {overlap:g}%" if hop > 1 else "A spectrum at every sample",
        f"Intercept {pg.siFormat((window + hop - 1) / sample_rate, suffix='s')}",
    )


def facts(state: DisplayState, with_bandwidth: bool = True) -> list[str]:
    """Returns the texts about how the results were measured. The status line leaves the RBW to the toolbar."""
    frame = state.frame
    if not frame:
        return []
    settings = frame.settings
    is_swept = choice.is_swept(settings)
    bandwidth, overlap, intercept = _resolution(
        frame.noise_bandwidth, window_samples(settings), frame.hop, stream_rate(settings)
    )
    is_ready_made = not choice.takes_samples(settings) or (is_swept and not state.has_samples)
    found = []
    if is_ready_made:
        found.append(f"Bins of {pg.siFormat(bin_width(settings), suffix='Hz')}")
    elif with_bandwidth:
        found.append(bandwidth)
    if settings.net_correction:
        found.append("Corrected")
    if settings.remove_dc and state.has_samples:
        found.append("DC removed")
    if settings.balance_iq and state.has_samples:
        found.append("I/Q balanced")
    if choice.has_one_band(settings):
        found += [overlap, intercept]
    sweep = sweep_report(state.lookback.live)
    if is_swept and sweep.passes:
        found.append(f"{rounded(sweep.seconds, 's')} a pass")
        found.append(f"Each frequency {100 * sweep.watched:.2g}% of the time")
    update = state.update
    if update.utc_origin is not None and update.waterfall.groups:
        moment = utc_datetime(update.utc_origin + update.waterfall.end)
        if moment:
            found.append(f"{moment:%Y-%m-%d %H:%M:%S} UTC")
    return found


def trigger_state(state: DisplayState) -> list[str]:
    if not (state.triggering.armed and state.frame):
        return []
    return [state.triggering.summary(state.lookback.live)]


def lookback_state(state: DisplayState) -> str:
    lookback = state.lookback
    if not (lookback.view and lookback.past):
        return ""
    if lookback.has_now:
        return "Looking back"
    start, stop = lookback.past.extent()
    done = lookback.past.analysed_to()
    return f"Analysing: {max(0, done - start) / (stop - start):.0%}" if done < stop else ""


def band_state(state: DisplayState) -> str:
    if span.is_coarse(state):
        return "Return gives more resolution"
    return "This band only; Esc goes back" if state.steps and band_of(state.settings) else ""


def emission_state(state: DisplayState) -> list[str]:
    report = state.emissions.report
    if not state.emissions.is_on:
        return []
    text = f"Emissions: {report.found + len(report.active):,}"
    if report.progress < 1:
        text += f" in the first {report.progress:.0%}"
    return [text]


def record_state(state: DisplayState) -> list[str]:
    if not state.recording.is_on:
        return []
    report = state.recording.report
    lost = [f"{report.lost_samples:,} samples lost: the disk is too slow"] if report.lost_samples else []
    return [f"\N{BLACK CIRCLE} Recording {report.amount}", *lost]


def warnings(state: DisplayState) -> list[str]:
    """Returns the texts about what is missing from the results, or wrong with them."""
    frame = state.frame
    if not frame:
        return []
    excess = frame.peak.max() - state.settings.reference_level if frame.spectra else 0
    items = "samples" if choice.takes_samples(frame.settings) else "spectra"
    conditions = {
        f"{frame.skipped_samples:,} {items} skipped": frame.skipped_samples,
        f"{frame.clipped_samples:,} samples clipped": frame.clipped_samples,
        f"{frame.invalid_spectra:,} invalid spectra": frame.invalid_spectra,
        "Trigger limit exceeded": state.triggering.is_violated(state.lookback.live),
        f"{frame.lost_captures:,} not captured": frame.lost_captures,
        "Too many signals to follow all": state.emissions.report.overloads,
        f"{excess:.1f} dB above the scale": excess > 0.1,
    }
    return [text for text, holds in conditions.items() if holds]


class StatusLine(QWidget):
    """The status line. It paints itself, since a label would lay the window out again whenever a count changes.

    While the picture does not follow a stream, the line ends in a button that goes back to it.
    """

    def __init__(self, state: DisplayState) -> None:
        super().__init__()
        self._state = state
        self.facts = ""
        self.warnings = ""
        self._message = ""
        self.reading: list[str] = []  # the box's and the selected marker's, while their tab is not on show
        self._message_timer = QTimer(self)
        self._message_timer.setSingleShot(True)
        self._message_timer.timeout.connect(self._show_message)
        state.notified.connect(self._show_message)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

        self.now_button = qt.QToolButton(self)
        self.now_button.setObjectName("now")
        self.now_button.setText("Back to now")
        self.now_button.setToolTip("Follow the stream again (End)")
        self.now_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
        self.now_button.clicked.connect(lambda: state.go_to_now())  # without the signal's argument
        self.now_button.hide()

    def _show_message(self, message: str = "") -> None:
        self._message = message
        if message:
            self._message_timer.start(max(_MESSAGE_MILLISECONDS, _MILLISECONDS_PER_CHARACTER * len(message)))
        self.present()

    def present(self) -> None:
        state = self._state
        live = state.lookback.live
        is_behind = state.lookback.has_now and bool(state.frozen or state.lookback.view)
        self.now_button.setVisible(is_behind)
        known = self.reading + trigger_state(state) + emission_state(state) + facts(state, with_bandwidth=False)
        remarks = [
            *record_state(state),
            self._message,
            _HINTS.get(state.triggering.tool),
            "Frozen" if state.frozen else "",
            lookback_state(state),
            band_state(state),
            live.remark,
            *warnings(state),
        ]
        left = SEPARATOR.join(known)
        right = SEPARATOR.join(filter(None, remarks))
        if left != self.facts or right != self.warnings:
            self.facts = left
            self.warnings = right
            self.update()

    def tip_at(self, x: int) -> str:
        """The tooltip of the fact that stands `x` pixels from the left, or "" if it has none."""
        metrics = self.fontMetrics()
        end = _MARGIN
        for fact in self.facts.split(SEPARATOR):
            end += metrics.horizontalAdvance(fact + SEPARATOR)
            if x < end:
                return _TIPS.get(fact.partition(" ")[0], "")
        return ""

    def event(self, event: Any) -> bool:
        if event.type() == qt.QEvent.Type.ToolTip:
            self.setToolTip(self.tip_at(event.pos().x()))
        return super().event(event)

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() + _MARGIN)

    def resizeEvent(self, event: object) -> None:
        """Places the button. In a layout it would change the line's height, and so move the plots."""
        width = self.now_button.sizeHint().width()
        self.now_button.setGeometry(self.width() - _MARGIN - width, 0, width, self.height() - 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        line = self.rect().adjusted(_MARGIN, 0, -_MARGIN, 0)
        if not self.now_button.isHidden():
            line.setRight(self.now_button.x() - _MARGIN)
        metrics = self.fontMetrics()
        middle = int(Qt.AlignmentFlag.AlignVCenter)
        warnings = metrics.elidedText(self.warnings, Qt.TextElideMode.ElideRight, line.width())
        room = line.width() - metrics.horizontalAdvance(warnings) - _MARGIN
        with QPainter(self) as painter:
            painter.setPen(theme.DARK.warning)
            painter.drawText(line, middle | int(Qt.AlignmentFlag.AlignRight), warnings)
            painter.setPen(theme.DARK.faint_text)
            painter.drawText(line, middle, metrics.elidedText(self.facts, Qt.TextElideMode.ElideRight, room))
