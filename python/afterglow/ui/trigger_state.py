"""The trigger as the display sees it, and everything that a user can do to it."""

import dataclasses
from typing import Any

from ..core.checks import sentence
from ..core.commands import Configure, Control
from ..core.event import Event
from ..core.mask import Mask
from ..core.update import Update
from ..formats import points as points_file
from ..frame import Frame
from ..stages.trigger import DensityTrigger, MaskTrigger, Trigger, learnt_mask, trigger_of, trigger_report
from .qt import QObject, Signal


class TriggerState(QObject):
    """The armed trigger, the one that is being drawn, and the options that a new one inherits."""

    changed = Signal()
    notified = Signal(str)

    def __init__(self, control: Control, single_shot: bool) -> None:
        super().__init__()
        self._control = control
        self.single_shot = single_shot
        self.margin = 10.0  # dB, of a learnt mask
        self.tool = ""  # "mask" or "box", while clicks draw one
        # Shown during a drag, and armed only at its end: every step on the way might fire.
        self.draft: Trigger | None = None
        self._options = vars(DensityTrigger((0, 1), (0, 1))).copy()

    @property
    def armed(self) -> Trigger | None:
        return trigger_of(self._control.settings)

    @property
    def trigger(self) -> Trigger | None:
        """The one that is shown."""
        return self.draft or self.armed

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of the last triggers, which the next one inherits."""
        if self.armed:
            self._options |= vars(self.armed)
        return self._options

    def summary(self, update: Update) -> str:
        """Returns what the status line says of an armed trigger."""
        report = trigger_report(update)
        text = f"{'Single shot' if self.single_shot else 'Armed'}: {report.events:,} fired"
        if report.captures or (self.armed and self.armed.directory):
            text += f", {report.captures:,} captured"
        return text

    def events(self, update: Update) -> tuple[Event, ...]:
        """Returns an update's recent events, oldest first."""
        return trigger_report(update).recent

    def event_count(self, update: Update) -> int:
        return trigger_report(update).events

    def mask_text(self) -> str:
        """Returns the mask that is shown as CSV, or nothing if there is none."""
        trigger = self.trigger
        return points_file.mask_text(trigger.mask) if isinstance(trigger, MaskTrigger) else ""

    def is_violated(self, update: Update) -> bool:
        return trigger_report(update).violated

    def with_mask(self, mask: Mask) -> Trigger:
        return self._create(MaskTrigger, mask=mask)

    def with_box(self, frequencies: tuple[float, float], levels: tuple[float, float]) -> Trigger:
        return self._create(DensityTrigger, frequencies=frequencies, levels=levels)

    def arm(self, trigger: Trigger | None) -> None:
        self._options = self.options  # which takes in those of the trigger that is replaced
        self.draft = None
        try:
            self._control.apply(Configure({"trigger": trigger}))
        except ValueError as error:
            self.notified.emit(sentence(error))
        self.changed.emit()

    def set_options(self, **changes: Any) -> None:
        trigger = self.trigger
        self._options = self.options | changes
        if trigger and changes.keys() <= vars(trigger).keys():
            self.arm(dataclasses.replace(trigger, **changes))

    def set(self, **changes: Any) -> None:
        vars(self).update(changes)
        self.changed.emit()

    def toggle_tool(self, tool: str) -> None:
        self.set(tool="" if tool == self.tool else tool)

    def learn(self, frame: Frame | None) -> None:
        if frame and frame.spectra:
            self.arm(self.with_mask(learnt_mask(frame.frequencies, frame.max_hold, self.margin)))
        else:
            self.notified.emit("There is no max hold to learn from yet")

    def _create(self, kind: type, **shape: Any) -> Trigger:
        options = self.options | shape
        return kind(**{field.name: options[field.name] for field in dataclasses.fields(kind)})
