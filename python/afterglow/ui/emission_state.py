"""The emission detector as the display sees it, and everything that a user can do to it."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.commands import Configure, Control
from ..core.emission import NO_EMISSIONS, Emission, listed, table_of
from ..core.geometry import window_samples
from ..core.traits import Traits
from ..stages.detector import EmissionDetector, EmissionReport, Emitter, as_csv, detector_of, emission_report
from ..stages.detector.describer import BackgroundDescriber
from ..stages.history.settings import rewind_in_force
from .box import Box
from .lookback import LookBack
from .qt import QObject, Signal

_LENGTHS_IN_VIEW = 10  # of the emission that is gone to
_END_PLACE = 0.9  # of the view, where the end of one that is too long for it lies


class EmissionState(QObject):
    """The detector's settings, and the emissions that the display shows."""

    changed = Signal()

    def __init__(self, control: Control, lookback: LookBack) -> None:
        super().__init__()
        self._control = control
        self._lookback = lookback
        self._last = EmissionDetector()
        self.describer = BackgroundDescriber()
        self._described_run: tuple[object, ...] = ()  # the past, and the number of its first emission since a reset
        self._described: tuple[object, ...] = ()  # what the report had when the describer last followed it

    @property
    def is_on(self) -> bool:
        return detector_of(self._control.settings) is not None

    @property
    def detector(self) -> EmissionDetector:
        """The one that is on, or else the last."""
        self._last = detector_of(self._control.settings) or self._last
        return self._last

    @property
    def report(self) -> EmissionReport:
        """The detector's report. A recording's is of all of it, and not only of what has been played."""
        past = self._lookback.past
        whole = past.reports(self._control.settings).get(EmissionReport.keyword) if past else None
        if not self.is_on:
            return EmissionReport()
        return whole or emission_report(self._lookback.live)

    def table(self) -> np.ndarray:
        """Returns the emissions that have ended and those that are on, one per row."""
        return self.report.with_active()

    def emitters(self, table: np.ndarray) -> list[tuple[Emitter, np.ndarray]]:
        """Returns each emitter with its rows of the table."""
        return self.report.emitters(table)

    def describe(self, traits: Traits) -> None:
        """Has the newest emissions described, while their samples are kept. Call it regularly; it does not wait."""
        past = self._lookback.past
        if not (self.is_on and past and traits.has_samples and self.describer.is_ready):
            return
        report = self.report
        run = past, report.log.run_start if report.log else 0
        if run != self._described_run:  # another input, or a reset
            self._described_run = run
            self._described = ()
            self.describer.forget()
        seen = report.found, len(report.recent), report.active
        rewind = rewind_in_force(self._control.settings)
        has_news = seen != self._described or self.describer.has_more
        self._described = seen
        if has_news and not traits.has_now:
            self.describer.follow(past, self.table())
        elif has_news and rewind:
            self.describer.follow(past, self.table(), since=self._lookback.live.time - rewind)

    def emissions_csv(self) -> bytes | None:
        """Returns the emissions as a file, if there are any."""
        emissions = sorted(listed(self.table()))
        return as_csv(Emission, emissions) if emissions else None

    def emitters_csv(self) -> bytes | None:
        """Returns the emitters as a file, if there are any."""
        table = self.table()
        return as_csv(Emitter, [emitter for emitter, _ in self.emitters(table)]) if len(table) else None

    def between(self, start: float, stop: float) -> np.ndarray:
        """Returns the table of the emissions in some seconds. Those that are on reach to `stop`."""
        if not self.is_on:
            return NO_EMISSIONS
        report = self.report
        active = table_of(each._replace(stop=max(each.stop, self._lookback.live.time)) for each in report.active)
        return np.concatenate([each[(each[:, 0] <= stop) & (each[:, 1] >= start)] for each in (report.recent, active)])

    def boxes(self, start: float, stop: float) -> list[Box]:
        """Returns the boxes of the emissions in some seconds, smallest first."""
        boxes = [self._box_of(Emission(*row)) for row in self.between(start, stop).tolist()]
        return sorted(boxes, key=lambda box: (box.stop - box.start) * (box.high - box.low))

    def toggle(self) -> None:
        detector = self.detector  # which is remembered for the next time
        self._apply(None if self.is_on else detector)

    def set_options(self, **changes: Any) -> None:
        self._apply(replace(self.detector, **changes))

    def go_to(self, row: np.ndarray) -> None:
        """Shows a table's emission, or its end, and marks its box."""
        emission = Emission(*row.tolist())
        lookback = self._lookback
        settings = self._control.settings
        if not lookback.past:
            return
        start = max(self._box_of(emission).start, lookback.past.extent()[0])
        span = min(_LENGTHS_IN_VIEW * (emission.stop - start), settings.waterfall_span)
        middle = max((start + emission.stop) / 2, emission.stop - (_END_PLACE - 0.5) * span)
        lookback.show(middle - span / 2, middle + span / 2)
        lookback.mark_box(Box(max(start, middle - span / 2), emission.stop, emission.low, emission.high))
        lookback.measure_box()

    def _box_of(self, emission: Emission) -> Box:
        """An emission's box, which begins with the first spectrum to hold it."""
        settings = self._control.settings
        window = window_samples(settings) / settings.sample_rate
        return Box(emission.start - window, emission.stop, emission.low, emission.high)

    def _apply(self, detector: EmissionDetector | None) -> None:
        self._control.apply(Configure({"detector": detector}))
        self.changed.emit()
