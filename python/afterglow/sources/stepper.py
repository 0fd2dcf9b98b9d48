"""Steps a radio through a sweep."""

import logging
import math
import threading

from ..analysis.steps import USED
from ..core.commands import Configure
from ..core.geometry import bin_width
from ..core.settings import Settings
from ..runtime.session import Session
from .radio import Radio

DWELL = 0.05  # seconds
_OFFSET = 0.21  # of the usable band: with USED, from just beside the DC spike to where the filter begins to fall
_OVERLAP = 0.95  # of a step's usable bins, at most, are needed, so that rounding leaves no hole
_MIN_DWELL_WINDOWS = 2  # so that a whole spectrum fits, wherever the first one begins

_log = logging.getLogger(__name__)


def plan(sweep: tuple[float, float], step: float, usable: float) -> tuple[float, list[float]]:
    """The `sweep_offset` and two or more centres, all on bins `step` Hz apart, for a radio that passes `usable` Hz."""
    bins = (sweep[1] - sweep[0]) / step
    offset = round(_OFFSET * usable / step)
    count = max(2, math.ceil(bins / math.floor(2 * _OVERLAP * USED * offset)))
    return offset * step, [sweep[0] + (round((n + 0.5) * bins / count) - offset) * step for n in range(count)]


class Stepper:
    """Retunes a radio after each dwell. Dwells are counted in samples, so a slow computer never cuts one short."""

    def __init__(self, radio: Radio, settings: Settings, dwell: float | None, settle_time: float | None) -> None:
        """Tunes to the first step. Without a `settle_time`, it allows for how late the driver's samples come."""
        assert settings.sweep
        self.sweep = settings.sweep
        self.is_stepping = True
        self._radio = radio
        self._dwell = dwell or DWELL
        self._settle_time = settle_time
        self._lock = threading.RLock()
        self._index = 0  # of the present centre
        self._plan(settings)
        self._due = self._dwell_samples(settings)
        radio.set_center(self.centers[0])

    @property
    def pass_seconds(self) -> float:
        """An estimate of how long a pass will take."""
        return len(self.centers) * (self._dwell + (DWELL if self._settle_time is None else self._settle_time))

    def connect(self, session: Session) -> None:
        self._session = session
        self._radio.stream.on_samples = self._count

    def stop_at(self, center: float) -> None:
        with self._lock, self._radio.stream.held():
            self.is_stepping = False
            self._radio.set_center(center, settle_time=self._settle_time)
            self._session.apply(Configure({"sweep": None}))

    def resume(self) -> None:
        with self._lock, self._radio.stream.held():  # or the tuning that it stopped at would claim a part
            self._session.apply(Configure({"sweep": self.sweep, "band": None}))
            self._index = -1
            self._step()
            self.is_stepping = True

    def set_sample_rate(self, rate: float) -> None:
        """Changes the radio's rate, and goes on with steps that suit it."""
        with self._lock, self._radio.stream.held():  # or the present step might reach beyond the new filter
            self._radio.set_sample_rate(rate)
            if self.is_stepping:
                self._step()

    def _plan(self, settings: Settings) -> None:
        radio = self._radio
        self._planned = settings.sample_rate
        self.offset, centers = plan(self.sweep, bin_width(settings), radio.usable_bandwidth)
        # The first centre lies a little under the sweep, which may begin where the radio's range does.
        self.centers = []
        for center in centers:
            nearest = radio.nearest_center(center)
            self.centers.append(nearest if abs(nearest - center) < self.offset else center)
        for center in (self.centers[0], self.centers[-1]):
            radio.check_center(center)

    def _dwell_samples(self, settings: Settings) -> float:
        return max(self._dwell * settings.sample_rate, _MIN_DWELL_WINDOWS * settings.fft_size)

    def _count(self, samples: int) -> None:
        with self._lock:
            if self.is_stepping and samples >= self._due:
                try:
                    self._step()
                except ValueError as error:
                    self.is_stepping = False
                    _log.error("the sweep has stopped: %s", error)

    def _step(self) -> None:
        settings = self._session.settings
        if settings.sample_rate != self._planned:
            self._plan(settings)
            self._session.apply(Configure({"sweep_offset": self.offset}))
            self._index = -1
        self._index = (self._index + 1) % len(self.centers)
        self._radio.set_center(round(self.centers[self._index], 0), is_step=True, settle_time=self._settle_time)
        self._due = self._radio.stream.settled_at + self._dwell_samples(settings)
