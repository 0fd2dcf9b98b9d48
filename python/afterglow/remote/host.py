"""The side of an analyser that its viewers get."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from ..core.commands import Command, Configure, Request
from ..core.settings import Settings
from ..core.tuning import Tuning
from ..core.update import Parts, Update
from ..past.kept import KeptPast
from ..stages.trigger import trigger_of
from .keywords import CAPTURE_TERMS


class Served(Protocol):
    """What viewers need of a session."""

    viewers_past: KeptPast

    @property
    def settings(self) -> Settings: ...

    @property
    def inputs(self) -> Sequence["Served"]: ...

    def apply(self, command: Command) -> None: ...

    def update(self, parts: Parts) -> Update: ...


class ServedRadio(Tuning, Protocol):
    """A radio that viewers with control may tune."""

    def check(self, name: str, value: Any) -> None:
        """Raises the ValueError that `tune` would for that center_frequency or sample_rate, and changes nothing."""


class Host:
    """A session as its service uses it. It does not keep that alive, and raises ReferenceError once it has gone."""

    def __init__(self, session: Served) -> None:
        self.radio: ServedRadio | None = None  # which viewers with control tune
        self.capture_terms: dict[str, Any] = {}  # of the sensor's own last trigger; a viewer's inherits them
        self._session: Served = weakref.proxy(session)

    @property
    def settings(self) -> Settings:
        return self._session.settings

    def update(self, input: int, parts: Parts) -> Update:
        return self._session.inputs[input].update(parts)

    def past(self, input: int) -> KeptPast:
        return self._session.inputs[input].viewers_past

    def apply(self, command: Command) -> None:
        self._session.apply(command)

    def configure(self, changes: dict[str, Any]) -> None:
        """Makes a viewer's changes. If any is refused, none is made."""
        own = trigger_of(self.settings)
        if own:
            self.capture_terms = {name: getattr(own, name) for name in CAPTURE_TERMS}
        if changes.get("trigger"):
            changes = changes | {"trigger": replace(changes["trigger"], **self.capture_terms)}
        if self.radio:
            self._configure_with_radio(self.radio, changes)
        else:
            self.apply(Configure(changes))

    def _configure_with_radio(self, radio: ServedRadio, changes: dict[str, Any]) -> None:
        """Makes the changes, and tunes the radio last, once nothing can be refused. Its stream tells the session."""
        if changes.keys() & {"sweep", "sweep_offset", "follow_tags", "on_overload"}:
            raise ValueError("a radio's sweep and its stream are set where afterglow serve is started")
        tuning = {name: changes[name] for name in ("sample_rate", "center_frequency") if name in changes}
        for name, value in tuning.items():
            radio.check(name, value)
        Request(self.settings).after(Configure(changes))  # which checks the others at the new tuning
        self.apply(Configure({name: value for name, value in changes.items() if name not in tuning}))
        for name, value in tuning.items():
            radio.tune(name, value)
