"""A sensor elsewhere, as scripts use it."""

import os
import time
import weakref
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..core.coverage import CoverageLog
from ..core.emission import Emission
from ..core.event import Event
from ..core.records import Cursor
from ..core.settings import Settings
from ..core.update import Update
from ..frame import Frame, frame_of
from ..past.cut import Cut
from ..past.spectrogram import Spectrogram
from ..stages.detector import EmissionCursor, emission_report
from . import questions
from .inbox import Inbox
from .keywords import KEYWORDS
from .link import Link

_FIRST_SPECTRUM_SECONDS = 2.0  # for which the first frame waits, since a stream may only just have begun


class Sensor:
    """A sensor, as `connect` returns it. There is also a `set_<keyword>(value)` for every keyword that is no path."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._has_waited = False  # for the first spectrum
        self._events = Inbox(link, "events", Cursor)
        self._emissions = Inbox(link, "emissions", EmissionCursor)
        self._run = (0, 0)  # of the last emissions: the sensor's restarts, and the number of the first since its reset
        link.listeners += [self._events.fill, self._emissions.fill]
        self._close = weakref.finalize(self, link.open().close)

    @property
    def settings(self) -> Settings:
        return self._update().settings

    @property
    def is_connected(self) -> bool:
        return self._link.is_up

    @property
    def restarts(self) -> int:
        """How often the sensor has restarted since `connect`. Its time begins anew with each."""
        return self._link.restarts

    def frame(self) -> Frame:
        """Returns the newest frame that has arrived. The first call waits for one."""
        link = self._link
        update = self._update()
        if not self._has_waited:
            until = time.monotonic() + _FIRST_SPECTRUM_SECONDS
            with suppress(OSError, ValueError):
                link.wait_for(lambda: link.decoder.status.spectra or time.monotonic() > until)
            update = self._update()
            self._has_waited = True
        if not update.traces:
            raise RuntimeError(f"the sensor has no results: {update.problem}")
        return replace(
            frame_of(update), lost_events=self._events.cursor.lost, lost_emissions=self._emissions.cursor.lost
        )

    def events(self) -> list[Event]:
        """Returns the events that have arrived since the last call, oldest first. Their captures stay on the sensor."""
        self._update()
        return self._events.cursor.take()

    def emissions(self) -> list[Emission]:
        """Returns the emissions that have arrived since the last call, by their start."""
        cursor = self._emissions.cursor
        with self._link.changed:
            report = emission_report(self._update())
            assert report.log
            run = (self._link.restarts, report.log.run_start)
            if run != self._run:  # what was watched in earlier runs is not known
                self._run = run
                cursor.begin_run(cursor.log.records.count - len(report.log.of_run), CoverageLog())
            cursor.coverage.table = report.coverage
            return cursor.take()

    def spectrogram(
        self,
        start: float,
        stop: float,
        rows: int = 1000,
        *,
        low: float | None = None,
        high: float | None = None,
        detector: str = "peak",
    ) -> Spectrogram:
        """Returns what the analyser's own method would, to 0.5 dB."""
        return questions.spectrogram(self._link, start, stop, rows, low, high, detector)

    def cut(self, start: float, stop: float, low: float | None = None, high: float | None = None) -> Cut:
        """Returns what the analyser's own method would, bit for bit."""
        return questions.cut(self._link, start, stop, low, high)

    def reset(self) -> None:
        questions.command(self._link, "reset")

    def close(self) -> None:
        """Ends the connection. The last frame, and events that have arrived, can still be had."""
        self._close()

    def __enter__(self) -> "Sensor":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _update(self) -> Update:
        self._link.wait_for(lambda: self._link.update)
        assert self._link.update
        return self._link.update


def _add_setter(keyword: str) -> None:
    def setter(self: Sensor, value: Any) -> None:
        settings = self.settings
        questions.require_control(self._link)
        _, changes = questions.checked_changes(settings, {keyword: value})
        questions.command(self._link, "configure", changes=changes)

    setter.__name__ = setter.__qualname__ = f"set_{keyword}"
    setter.__doc__ = f"Changes the sensor's `{keyword}` for every viewer. Without control it raises PermissionError."
    setattr(Sensor, setter.__name__, setter)


for _keyword in (*KEYWORDS, "history_file", "record", "serve", "web"):  # the last four only ever refuse
    _add_setter(_keyword)


def connect(
    address: str,
    max_bit_rate: float | None = None,
    *,
    key: str | os.PathLike[str] | None = None,
    sensor_key: str | os.PathLike[str] | None = None,
    input: int = 0,
    timeout: float = 30.0,
) -> Sensor:
    """Connects to `afterglow serve`, or to an analyser with the keyword `serve`."""
    return Sensor(Link(address, max_bit_rate, key, sensor_key, input, timeout))
