"""A sensor as a display's `Control` and `RadioControl`. Nothing that the GUI's thread calls waits for the link."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..core.checks import sentence
from ..core.commands import Clear, Command, Configure, ZoomBand
from ..core.drawing import PlotRequest
from ..core.quantities import hertz_text
from ..core.settings import Settings
from ..core.tuning import RadioReport
from ..core.update import Subscriber, Update
from . import questions
from .link import Link
from .past import SensorPast

_SCALE = "reference_level", "db_per_div"  # the keywords that each viewer has for itself
_REMARK_SECONDS = 10.0
_RESTART_REMARK_SECONDS = 60.0  # longer, since whoever watches may have looked away


class RemoteDisplay:
    """Gives a display the sensor's updates and its `past`, and sends the display's commands there."""

    _settings: Settings

    def __init__(self, link: Link, scale: dict[str, Any]) -> None:
        """Opens the link and waits for the first picture. The scale is the sensor's, unless it is given."""
        self.past = SensorPast(link)
        self._link = link
        self._scale = scale
        self._subscribers: set[Subscriber] = set()
        self._pending: dict[str, Any] = {}  # changes that show already, while they are on their way
        self._made_from: object = None  # what `_settings` were made from
        self._remark = ""
        self._remark_until = 0.0
        self._restarts = 0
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
        own = self._link.update.settings
        made_from = own, self._pending, self._scale
        if made_from != self._made_from:
            self._made_from = made_from
            self._settings = replace(own, **self._scale)
            with suppress(ValueError):  # another viewer has changed what they rest on
                self._settings = replace(self._settings, **self._pending)
        return self._settings

    def update(self) -> Update:
        link = self._link
        assert link.update
        if link.restarts != self._restarts:
            self._restarts = link.restarts
            self._say(f"The sensor restarted at {time.strftime('%H:%M:%S')}", _RESTART_REMARK_SECONDS)
        rate = hertz_text(float(f"{8 * link.byte_rate:.2g}"), "bit/s")
        remark = self._remark if time.monotonic() < self._remark_until else link.update.remark
        if link.is_up:
            return replace(link.update, device=f"{rate} from {link.update.device}", remark=remark)
        return replace(
            link.update, problem=f"The link is down, and is being tried again: {link.problem}", remark="Link down"
        )

    def subscribe(self, subscriber: Subscriber, *, paused: bool = False, plot: PlotRequest | None = None) -> None:
        self._subscribers = self._subscribers | {subscriber}

    def apply(self, command: Command) -> None:
        if isinstance(command, ZoomBand) and command.band:
            raise ValueError("a sensor's zoom pane only magnifies")
        if isinstance(command, Clear):
            self._send("clear")
        if isinstance(command, Configure):
            before = self.settings
            settings, changes = questions.checked_changes(before, command.changes)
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
        if pending is not None:
            self._pending = pending

        def send() -> None:
            try:
                questions.command(link, name, **arguments)
            except (OSError, ValueError, RuntimeError) as error:
                self._say(sentence(error), _REMARK_SECONDS)
            if self._pending is pending:
                self._pending = {}

        self._sender.submit(send)

    def _say(self, remark: str, seconds: float) -> None:
        self._remark = remark
        self._remark_until = time.monotonic() + seconds

    def _publish(self) -> None:
        if self._link.update:
            for subscriber in self._subscribers:
                subscriber(self.update())

    # RadioControl.

    def report(self) -> RadioReport:
        return self._link.decoder.radio or RadioReport()

    def tune(self, name: str, value: Any) -> None:
        self._send("tune", name=name, value=value)
