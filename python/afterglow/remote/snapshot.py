"""One moment of an analysis, with what has been coded of it. Viewers that keep step share all of that work."""

import itertools
import weakref
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..analysis.sweep_report import sweep_report
from ..core.tuning import RadioReport
from ..core.update import Density, Update
from .density import steps_of
from .levels import trace_codes

T = TypeVar("T")

_new_serial = itertools.count().__next__


class Status(NamedTuple):
    """The stream's own figures and texts, named as in an update. In a picture the reports add theirs."""

    device: str = ""
    problem: str = ""
    remark: str = ""
    building: int = 0
    hop: int = 1
    time: float = 0.0
    utc_origin: float | None = None
    is_real: bool = False
    contiguous_samples: int = 0
    epoch: int = 0
    spectra: int = 0
    invalid_spectra: int = 0
    skipped_samples: int = 0
    clipped_samples: int = 0
    passes: int = 0
    pass_seconds: float = 0.0
    watched: float = 1.0
    history_start: float = 0.0
    history_stop: float = 0.0
    history_origin: float | None = None  # Unix time at signal time 0, by the sensor's clock if the source has none


class Coded(NamedTuple):
    """Traces or a density as whole numbers. The serial tells one from another without comparing them."""

    serial: int
    codes: np.ndarray


def status_of(update: Update) -> Status:
    own = {name: getattr(update, name) for name in Status._fields if hasattr(update, name)}
    counts = {name: getattr(update.traces, name) for name in Status._fields if hasattr(update.traces, name)}
    sweep = sweep_report(update)
    return Status(**own, **counts)._replace(
        passes=sweep.passes,
        pass_seconds=sweep.seconds,
        watched=sweep.watched,
    )


class Snapshot:
    """An update, and what has been coded of it so far. It is for one thread at a time."""

    def __init__(
        self, update: Update, status: Status, radio: RadioReport | None = None, before: "Snapshot | None" = None
    ) -> None:
        self.update = update
        self.status = status
        self.radio = radio
        self.serial = _new_serial()
        self._memo: dict[Hashable, Any] = {}
        # By detail: the density's steps as they were last made, from this density or an earlier one.
        self._steps: dict[int, tuple[weakref.ref[Density], Coded]] = {}
        if before and before.grid == self.grid:
            self._steps = before._steps

    @property
    def grid(self) -> tuple[object, ...]:
        """The density's epoch and scale. While they stay the same, an earlier density can be shown."""
        return density_grid(self.update)

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """Returns what `make` gives, which is made only for the first viewer who asks with that key."""
        if key not in self._memo:
            self._memo[key] = make()
        return self._memo[key]

    def traces(self) -> Coded:
        traces = self.update.traces
        assert traces
        offset = self.update.settings.level_offset
        return self.shared("traces", lambda: Coded(_new_serial(), trace_codes(traces.levels, offset)))

    def density(self, detail: int) -> Coded:
        density = self.update.density
        assert density
        source, coded = self._steps.get(detail, (None, None))
        if not (source and coded) or source() is not density:
            coded = Coded(_new_serial(), steps_of(density, detail, coded and coded.codes))
            self._steps[detail] = weakref.ref(density), coded
        return coded


def density_grid(update: Update) -> tuple[object, ...]:
    settings = update.settings
    epoch = update.traces.epoch if update.traces else None
    return epoch, settings.reference_level, settings.db_per_div, settings.level_offset
