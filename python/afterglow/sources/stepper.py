"""Steps a radio through a sweep."""

import logging
import math
import threading
from collections import deque

from ..analysis.steps import USED
from ..core.commands import Configure
from ..core.settings import Settings, bin_width
from ..runtime.session import Session
from .radio import Radio

DWELL = 0.05  # seconds
_OFFSET = 0.21  # of the usable band: with USED, from just beside the DC spike to where the filter begins to fall
_OVERLAP = 0.95
_MIN_DWELL_WINDOWS = 2
_TUNER_SECONDS = 0.01  # for its oscillator to lock
_MAX_LATENCY = 1.0  # seconds
_FIRST_STEPS, _RECENT_STEPS = 16, 256

_log = logging.getLogger(__name__)


def plan(sweep: tuple[float, float], step: float, usable: float) -> tuple[float, list[float]]:
    """The `sweep_offset` and two or more centres, all on bins `step` Hz apart, for a radio that passes `usable` Hz."""
    bins, offset = (sweep[1] - sweep[0]) / step, round(_OFFSET * usable / step)
    count = max(2, math.ceil(bins / math.floor(2 * _OVERLAP * USED * offset)))
    return offset * step, [sweep[0] + (round((n + 0.5) * bins / count) - offset) * step for n in range(count)]


class Stepper:
    """It counts samples on the stream's thread, so a dwell is never cut short by a slow computer."""

    def __init__(self, radio: Radio, settings: Settings, dwell: float | None, settle_time: float | None) -> None:
        """Tunes to the first step. Without a `settle_time`, it allows for how late the driver's samples come."""
        assert settings.sweep
        self.sweep, self._radio, self._dwell, self._settle_time = settings.sweep, radio, dwell or DWELL, settle_time
        self._lock, self.is_stepping, self._index = threading.RLock(), True, 0
        self._lags: deque[float] = deque(maxlen=_RECENT_STEPS)
        self._latency = _MAX_LATENCY
        self._plan(settings)
        self._due = self._dwell_samples(settings)
        radio.set_center(self.centers[0])

    @property
    def pass_seconds(self) -> float:
        """Roughly, before it has run."""
        return len(self.centers) * (self._dwell + (DWELL if self._settle_time is None else self._settle_time))

    def connect(self, session: Session) -> None:
        self._session, self._radio.stream.on_samples = session, self._count

    def stop_at(self, center: float) -> None:
        with self._lock, self._radio.stream.held():
            self.is_stepping = False
            self._radio.set_center(center, self._stale_seconds)  # first, so that stale samples are left out
            self._session.apply(Configure({"sweep": None}))

    def resume(self) -> None:
        with self._lock, self._radio.stream.held():  # or the tuning that it stopped at would claim a part
            self._session.apply(Configure({"sweep": self.sweep, "band": None}))
            self._index = -1
            self._step()
            self.is_stepping = True

    def _plan(self, settings: Settings) -> None:
        radio, self._planned = self._radio, settings.sample_rate
        self.offset, centers = plan(
            self.sweep, bin_width(settings), min(radio.sample_rate, radio.bandwidth or math.inf)
        )
        # The first centre lies a little under the sweep, which may begin where the radio's range does.
        self.centers = [
            near if abs((near := radio.nearest_center(each)) - each) < self.offset else each for each in centers
        ]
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
        settings, stream = self._session.settings, self._radio.stream
        if settings.sample_rate != self._planned:
            self._plan(settings)
            self._session.apply(Configure({"sweep_offset": self.offset}))
        self._index = (self._index + 1) % len(self.centers)
        self._radio.set_center(round(self.centers[self._index], 0), self._stale_seconds)
        self._due = stream.settled_at + self._dwell_samples(settings)

    def _stale_seconds(self) -> float:
        """Of samples that the driver has taken already, or will take before the tuner has moved.

        Samples lag the clock by what the driver holds, plus a start and a drift. So the least recent lag is none of
        a backlog. The lag at first may all be a fixed delay, which only the user can rule out.
        """
        stream = self._radio.stream
        self._lags.append(lag := stream.lag)
        self._latency = min(self._latency, max(0, lag)) if len(self._lags) <= _FIRST_STEPS else self._latency
        settling = self._latency + _TUNER_SECONDS if self._settle_time is None else self._settle_time
        return lag - min(self._lags) + 2 * stream.buffer_seconds + settling
