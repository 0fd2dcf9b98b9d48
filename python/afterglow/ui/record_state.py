"""The Record button: it starts and stops a recording, and follows how that goes."""

from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path

from ..core.checks import sentence
from ..core.commands import Configure, Control
from ..formats.growing_pair import free_paths
from ..stages.record.report import RecordReport
from ..stages.record.settings import record_of
from .qt import QObject, Signal


class RecordState(QObject):
    """A display's view of the recording, whoever has set the keyword `record`.

    It asks the session for the figures, since a frozen display takes no updates.
    """

    changed = Signal()
    notified = Signal(str)
    failed = Signal(str)  # why a recording has stopped by itself

    def __init__(self, control: Control, current_report: Callable[[], RecordReport] | None) -> None:
        """`current_report` is None for a source that cannot be recorded here."""
        super().__init__()
        self._control = control
        self._current_report = current_report
        self._awaited: Path | None = None  # the value of `record` whose end is still to be told
        self.is_possible = current_report is not None and not control.settings.spectrum_rate
        self.folder = Path()  # for the button's recordings
        self.report = RecordReport()  # of the recording that is on

    @property
    def is_on(self) -> bool:
        return record_of(self._control.settings) is not None

    def toggle(self) -> None:
        """Starts a recording with what `rewind` holds, under a name made of the time, or stops it."""
        if self.is_on:
            self._stop()
            return
        name = f"afterglow_{datetime.now(timezone.utc):%Y%m%dT%H%M%SZ}"
        try:
            path = next(free_paths(self.folder / name))
            self._control.apply(Configure({"record": path}, with_rewind=True))
        except (OSError, ValueError):
            raise ValueError(f"cannot record in {self.folder.absolute()}; choose File > Keep recordings in…") from None
        self.refresh()
        self.changed.emit()

    def refresh(self) -> None:
        """Takes up the recording's figures, and tells of its end. It costs nothing while there is none."""
        wanted = record_of(self._control.settings) or self._awaited
        if not (wanted and self._current_report):
            return
        self._awaited = wanted
        report = self._current_report()
        self.report = report if report.wanted == wanted else RecordReport()  # the analysis may not have got there
        if self.report.problem:
            self._awaited = None
            self._stop()
            self.failed.emit(f"{sentence(report.problem)}.")
        elif self.report.has_ended:
            self._awaited = None
            self.notified.emit(sentence(report.summary))

    def _stop(self) -> None:
        self._control.apply(Configure({"record": None}))
        self.changed.emit()
