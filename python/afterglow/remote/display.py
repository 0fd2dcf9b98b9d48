"""A sensor as the display's `Control`, `Past` and `Tuning`. Nothing that the GUI's thread calls waits for the link."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.checks import sentence
from ..core.commands import Clear, Command, Configure, ZoomBand
from ..core.quantities import hertz_text
from ..core.settings import Settings
from ..core.tuning import RadioReport
from ..core.update import Annotation, Subscriber, Update
from ..past.spectrogram import Spectrogram
from ..past.stretch import Stretch
from . import questions
from .link import Link

_SCALE = "reference_level", "db_per_div"
_REMARK_SECONDS = 10.0
_OVERVIEW_COLUMNS, _OVERVIEW_SECONDS = 32, 3.0
_QUICK_SECONDS, _FULL_SECONDS, _BYTES_PER_CELL = 0.4, 10.0, 0.35  # of the link, for a stretch of the past


class RemoteDisplay:
    annotations: tuple[Annotation, ...] = ()
    advice = "To keep more samples, raise the sensor's --rewind"

    def __init__(self, link: Link, scale: dict[str, Any]) -> None:
        """It opens the link and waits for the first picture. The scale is the sensor's, unless it is given."""
        self._link, self._scale = link, scale
        self._subscribers: set[Subscriber] = set()
        self._pending: dict[str, Any] = {}  # changes that show already, while they are on their way
        self._made_from: object = None
        self._remark, self._remark_until, self._restarts = "", 0.0, 0
        self._overview_at, self._best_rate = 0.0, 0.0
        self._sender = ThreadPoolExecutor(1, "afterglow commands")
        link.listeners.append(self._publish)
        link.open().wait_for(lambda: link.update)
        self._scale = {keyword: getattr(self.settings, keyword) for keyword in _SCALE}

    def close(self) -> None:
        self._link.close()
        self._sender.shutdown(cancel_futures=True)

    def is_read_only(self) -> bool:
        return not self._link.allows_control

    @property
    def has_radio(self) -> bool:
        return self._link.decoder.radio is not None

    # Control.

    @property
    def settings(self) -> Settings:
        assert self._link.update
        own, made_from = self._link.update.settings, (self._link.update.settings, self._pending, self._scale)
        if made_from != self._made_from:
            self._made_from, self._settings = made_from, replace(own, **self._scale)
            with suppress(ValueError):  # another viewer has changed what they rest on
                self._settings = replace(self._settings, **self._pending)
        return self._settings

    def update(self) -> Update:
        link = self._link
        assert link.update
        if link.restarts != self._restarts:
            self._restarts = link.restarts
            self._say(f"The sensor restarted at {time.strftime('%H:%M:%S')}", 6 * _REMARK_SECONDS)
        rate = hertz_text(float(f"{8 * link.byte_rate:.2g}"), "bit/s")
        remark = self._remark if time.monotonic() < self._remark_until else link.update.remark
        if link.is_up:
            return replace(link.update, device=f"{rate} from {link.update.device}", remark=remark)
        return replace(
            link.update, problem=f"The link is down, and is being tried again: {link.problem}", remark="Link down"
        )

    def subscribe(self, subscriber: Subscriber, *, paused: bool = False) -> None:
        self._subscribers = self._subscribers | {subscriber}

    def apply(self, command: Command) -> None:
        if isinstance(command, ZoomBand) and command.band:
            raise ValueError("a sensor's zoom pane only magnifies")
        if isinstance(command, Clear):
            self._send("clear")
        if isinstance(command, Configure):
            settings, changes = questions.checked_changes(before := self.settings, command.changes)
            pending = {name: getattr(settings, name) for name in changes if name not in _SCALE}
            if any(value != getattr(before, name) for name, value in pending.items()):
                self._send(
                    "configure", changes={name: changes[name] for name in pending}, pending=self._pending | pending
                )
            self._scale = {keyword: getattr(settings, keyword) for keyword in _SCALE}

    def _send(self, name: str, /, pending: dict[str, Any] | None = None, **arguments: Any) -> None:
        link = self._link
        questions.require_control(link)
        if not link.is_up:
            raise ValueError("the link is down")
        self._pending = self._pending if pending is None else pending

        def send() -> None:
            try:
                questions.command(link, name, **arguments)
            except (OSError, ValueError, RuntimeError) as error:
                self._say(sentence(error), _REMARK_SECONDS)
            self._pending = {} if self._pending is pending else self._pending

        self._sender.submit(send)

    def _say(self, remark: str, seconds: float) -> None:
        self._remark, self._remark_until = remark, time.monotonic() + seconds

    def _publish(self) -> None:
        self._best_rate = max(self._link.byte_rate, 0.999 * self._best_rate)
        for subscriber in self._subscribers if self._link.update else ():
            subscriber(self.update())

    # Tuning.

    def report(self) -> RadioReport:
        return self._link.decoder.radio or RadioReport()

    def tune(self, name: str, value: Any) -> None:
        self._send("tune", name=name, value=value)

    # Past.

    def emissions(self, settings: Settings) -> None:
        """The updates have them."""

    def extent(self) -> tuple[float, float]:
        status = self._link.decoder.status
        return status.history_start, max(status.history_start, status.history_stop)

    def analysed_to(self) -> float:
        return self.extent()[1]

    def utc_origin(self, time: float) -> float | None:
        return self._link.decoder.status.history_origin

    def hold_samples(self, wanted: bool) -> None:
        self._link.ask("hold", wanted=wanted)

    def saver(self, start: float, stop: float, band: tuple[float, float] | None) -> Callable[[Path], Path]:
        """Whether the sensor still has the samples shows only when they are saved."""
        center, reach = self.settings.center_frequency, self.settings.sample_rate / 2
        if not getattr(self.settings, "rewind", 0):
            raise ValueError("the sensor keeps no samples")
        low, high = (max(band[0], center - reach), min(band[1], center + reach)) if band else (None, None)
        return lambda path: questions.cut(self._link, start, stop, low, high).save(path)

    def spectrogram(self, settings: Settings, start: float, stop: float, rows: int, *, afresh: bool) -> Spectrogram:
        """For the strip of the whole run, which is low and need not be up to the second."""
        self._link.wait_for(lambda: time.monotonic() > self._overview_at + _OVERVIEW_SECONDS)
        self._overview_at = time.monotonic()
        return questions.spectrogram(self._link, start, stop, rows, columns=_OVERVIEW_COLUMNS, afresh=afresh)

    def stretches(
        self, start: float, stop: float, settings: Settings, is_cancelled: Callable[[], bool]
    ) -> Iterator[Stretch]:
        """A coarse one at once, and then as fine a one as the link brings in some seconds."""
        cells = max(self._best_rate, 2**14) / _BYTES_PER_CELL
        with suppress(CancelledError):
            yield questions.stretch(
                self._link, start, stop, settings, round(cells * _QUICK_SECONDS), True, lambda: False
            )
            yield questions.stretch(
                self._link, start, stop, settings, round(cells * _FULL_SECONDS), False, is_cancelled
            )
