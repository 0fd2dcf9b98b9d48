"""The trigger as the display sees it, and everything that a user can do to it."""

import dataclasses
from typing import Any

from PyQt5.QtCore import QObject, pyqtSignal

from ..frame import Frame
from ..triggers.kinds import DensityTrigger, MaskTrigger, Trigger
from ..triggers.mask import Mask, learnt_mask
from .controls import Controls

_HINTS = {
    "mask": "Click to add a point, drag to move it, right-click to remove it. G ends",
    "box": "Drag a box on the spectrum",
}


def _fields(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


class Arming(QObject):
    changed = pyqtSignal()
    said = pyqtSignal(str)

    def __init__(self, controls: Controls, single_shot: bool) -> None:
        super().__init__()
        self._controls = controls
        self.single_shot = single_shot
        self.lists_events = True
        self.margin = 10.0  # dB, of a learnt mask
        self.tool = ""  # "mask" or "box", while clicks draw one
        # Shown during a drag, and armed only at its end: every step on the way might fire.
        self.draft: Trigger | None = None
        self._options = vars(DensityTrigger((0, 1), (0, 1))).copy()

    @property
    def trigger(self) -> Trigger | None:
        return self.draft or self._controls.settings.trigger

    @property
    def hint(self) -> str:
        return _HINTS.get(self.tool, "")

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of the last triggers, which the next one inherits."""
        if trigger := self._controls.settings.trigger:
            self._options |= vars(trigger)
        return self._options

    def with_mask(self, mask: Mask) -> Trigger:
        return self._made(MaskTrigger, mask=mask)

    def with_box(self, frequencies: tuple[float, float], levels: tuple[float, float]) -> Trigger:
        return self._made(DensityTrigger, frequencies=frequencies, levels=levels)

    def arm(self, trigger: Trigger | None) -> None:
        self._options, self.draft = self.options, None
        try:
            self._controls.change(trigger=trigger)
        except ValueError as error:
            self.said.emit(str(error))
        self.changed.emit()

    def set_option(self, name: str, value: Any) -> None:
        trigger, self._options = self.trigger, self.options | {name: value}
        if trigger and hasattr(trigger, name):
            self.arm(dataclasses.replace(trigger, **{name: value}))

    def set(self, **changes: Any) -> None:
        vars(self).update(changes)
        self.changed.emit()

    def toggle_tool(self, tool: str) -> None:
        self.set(tool="" if tool == self.tool else tool)

    def learn(self, frame: Frame | None) -> None:
        if frame and frame.spectra:
            self.arm(self.with_mask(learnt_mask(frame.frequencies, frame.max_hold, self.margin)))
        else:
            self.said.emit("There is no max hold to learn from yet")

    def _made(self, kind: type, **shape: Any) -> Trigger:
        options = self.options | shape
        return kind(**{name: options[name] for name in _fields(kind)})
