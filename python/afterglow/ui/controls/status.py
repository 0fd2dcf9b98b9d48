"""The status line."""

import functools

from ...analysis.sweep_report import sweep_report
from ...core.quantities import utc_datetime
from ...core.settings import band_of, bin_width, stream_rate, window_samples
from ...stages.trigger.event import trigger_report
from ...stages.trigger.settings import trigger_of
from .. import span, theme
from ..precision import rounded
from ..qt import QPainter, QPaintEvent, QSize, QSizePolicy, Qt, QTimer, QWidget, pg
from ..state import DisplayState

SEPARATOR = "   ·   "
_MARGIN = 8
_MESSAGE_MILLISECONDS = 5000
_HINTS = {
    "mask": "Click to add a point, drag to move it, right-click to remove it. G ends",
    "box": "Drag a box on the spectrum",
}


@functools.lru_cache(maxsize=16)
def _resolution(bandwidth: float, window: int, hop: int, sample_rate: float) -> tuple[str, ...]:
    overlap = 100 - float(f"{100 * hop / window:.3g}")  # enough digits never to read 100%
    return (
        f"RBW {pg.siFormat(bandwidth, suffix='Hz')}",
        f"Overlap {overlap:g}%" if hop > 1 else "A spectrum at every sample",
        f"Intercept {pg.siFormat((window + hop - 1) / sample_rate, suffix='s')}",
    )


def facts(state: DisplayState) -> list[str]:
    update = state.update
    if not (frame := state.frame):
        return []
    settings = frame.settings
    found = list(_resolution(frame.noise_bandwidth, window_samples(settings), frame.hop, stream_rate(settings)))
    if settings.spectrum_rate or (not state.has_samples and settings.sweep):
        found = [f"Bins of {pg.siFormat(bin_width(settings), suffix='Hz')}"]
    elif settings.sweep:
        found[1:] = []
    if (sweep := sweep_report(state.lookback.live)).passes and settings.sweep:
        found += [
            f"{rounded(sweep.seconds, 's')} a pass",
            f"Each frequency {100 * sweep.watched:.2g}% of the time",
        ]
    found[1:1] = ["Corrected"] * bool(settings.correction)
    if (origin := update.utc_origin) is not None and update.waterfall.groups:
        moment = utc_datetime(origin + update.waterfall.end)
        found += [f"{moment:%Y-%m-%d %H:%M:%S} UTC"] if moment else []
    return found


def trigger_state(state: DisplayState) -> list[str]:
    if not ((trigger := trigger_of(state.settings)) and state.frame):
        return []
    report = trigger_report(state.lookback.live)
    text = f"{'Single shot' if state.triggering.single_shot else 'Armed'}: {report.events:,} fired"
    return [text + f", {report.captures:,} captured" * bool(trigger.directory or report.captures)]


def lookback_state(state: DisplayState) -> str:
    lookback = state.lookback
    if not (lookback.view and lookback.past):
        return ""
    if lookback.has_now:
        return "Looking back; End returns to now"
    (start, stop), done = lookback.past.extent(), lookback.past.analysed_to()
    return f"Analysing: {max(0, done - start) / (stop - start):.0%}" if done < stop else ""


def band_state(state: DisplayState) -> str:
    if span.is_coarse(state):
        return "Return gives more resolution"
    return "This band only; Esc goes back" if state.steps and band_of(state.settings) else ""


def emission_state(state: DisplayState) -> list[str]:
    report = state.emissions.report
    text = f"Emissions: {report.found + len(report.active):,}" + f" in the first {report.progress:.0%}" * (
        report.progress < 1
    )
    return [text] * state.emissions.is_on


def warnings(state: DisplayState) -> list[str]:
    if not (frame := state.frame):
        return []
    excess = frame.peak.max() - state.settings.reference_level if frame.spectra else 0
    items = "spectra" if frame.settings.spectrum_rate else "samples"
    conditions = {
        f"{frame.skipped_samples:,} {items} skipped": frame.skipped_samples,
        f"{frame.clipped_samples:,} samples clipped": frame.clipped_samples,
        f"{frame.invalid_spectra:,} invalid spectra": frame.invalid_spectra,
        "Trigger limit exceeded": trigger_report(state.lookback.live).violated,
        f"{frame.lost_captures:,} not captured": frame.lost_captures,
        "Too many signals to follow all": state.emissions.report.overloads,
        f"{excess:.1f} dB above the scale": excess > 0.1,
    }
    return [text for text, holds in conditions.items() if holds]


class StatusLine(QWidget):
    """Painted by hand, since a label would lay the window out again whenever a count changes."""

    def __init__(self, state: DisplayState) -> None:
        super().__init__()
        self._state = state
        self.facts = self.warnings = self._message = ""
        self.reading: list[str] = []  # the selected marker's, while the table of markers is folded away
        self._message_timer = QTimer(self)
        self._message_timer.setSingleShot(True)
        self._message_timer.timeout.connect(self._show_message)
        state.notified.connect(self._show_message)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def _show_message(self, message: str = "") -> None:
        self._message = message
        if message:
            self._message_timer.start(_MESSAGE_MILLISECONDS)
        self.present()

    def present(self) -> None:
        state = self._state
        remarks = [self._message, _HINTS.get(state.triggering.tool), "Frozen" * state.frozen, lookback_state(state)]
        remarks += [band_state(state), state.lookback.live.remark, *warnings(state)]
        device = [state.lookback.live.device] * bool(state.frame and state.lookback.live.device)
        texts = (
            SEPARATOR.join(self.reading + trigger_state(state) + emission_state(state) + facts(state) + device),
            SEPARATOR.join(filter(None, remarks)),
        )
        if texts != (self.facts, self.warnings):
            self.facts, self.warnings = texts
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() + _MARGIN)

    def paintEvent(self, event: QPaintEvent) -> None:
        line, metrics = self.rect().adjusted(_MARGIN, 0, -_MARGIN, 0), self.fontMetrics()
        middle = int(Qt.AlignmentFlag.AlignVCenter)
        room = line.width() - metrics.horizontalAdvance(self.warnings) - _MARGIN
        with QPainter(self) as painter:
            painter.setPen(theme.DARK.warning)
            painter.drawText(line, middle | int(Qt.AlignmentFlag.AlignRight), self.warnings)
            painter.setPen(theme.DARK.faint_text)
            painter.drawText(line, middle, metrics.elidedText(self.facts, Qt.TextElideMode.ElideRight, room))
