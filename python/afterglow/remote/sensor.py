"""A sensor elsewhere, as scripts use it."""

import os
import time
import weakref
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..core.settings import Settings
from ..core.update import Update
from ..frame import Frame, frame_of
from ..past.cut import Cut
from ..past.spectrogram import Spectrogram
from ..stages.detector.emission import Emission
from ..stages.trigger.event import Event
from . import questions
from .inboxes import EmissionInbox, EventInbox
from .keywords import KEYWORDS
from .link import Link

_FIRST_SPECTRUM_SECONDS = 2.0


class Sensor:
    """What `connect` returns. There is also a `set_<keyword>(value)` for every keyword that is no path."""

    def __init__(self, link: Link) -> None:
        self._link, self._has_waited = link, False
        self._events = EventInbox(link)
        self._emissions = EmissionInbox(link)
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
        """Of the sensor, since `connect`. Its time begins anew with each."""
        return self._link.restarts

    def frame(self) -> Frame:
        """The newest that has arrived. The first call waits for one."""
        update, link = self._update(), self._link
        if not self._has_waited:  # a stream that has only just begun has no spectrum yet
            until = time.monotonic() + _FIRST_SPECTRUM_SECONDS
            with suppress(OSError, ValueError):
                link.wait_for(lambda: link.decoder.status.spectra or time.monotonic() > until)
            update, self._has_waited = self._update(), True
        if not update.traces:
            raise RuntimeError(f"the sensor has no results: {update.problem}")
        return replace(frame_of(update), lost_events=self._events.lost, lost_emissions=self._emissions.lost)

    def events(self) -> list[Event]:
        """The trigger's that have arrived since the last call, oldest first. Their captures stay on the sensor."""
        self._update()
        return self._events.collect()

    def emissions(self) -> list[Emission]:
        """Those that have arrived since the last call, by their start."""
        self._update()
        return self._emissions.collect()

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
        """As the analyser's, to 0.5 dB."""
        return questions.spectrogram(self._link, start, stop, rows, low, high, detector)

    def cut(self, start: float, stop: float, low: float | None = None, high: float | None = None) -> Cut:
        """As the analyser's, bit for bit."""
        return questions.cut(self._link, start, stop, low, high)

    def reset(self) -> None:
        questions.command(self._link, "reset")

    def close(self) -> None:
        """The last frame, and events that have arrived, can still be had."""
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
        questions.command(self._link, "configure", changes=questions.checked_changes(settings, {keyword: value})[1])

    setter.__name__ = setter.__qualname__ = f"set_{keyword}"
    setter.__doc__ = f"Changes the sensor's `{keyword}` for every viewer. Without control it raises PermissionError."
    setattr(Sensor, setter.__name__, setter)


for _keyword in (*KEYWORDS, "history_file", "serve"):  # the last two only ever refuse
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
    """Connects to `afterglow serve`, or to an analyser with the keyword `serve`. docs/remote.md has the details."""
    return Sensor(Link(address, max_bit_rate, key, sensor_key, input, timeout))
