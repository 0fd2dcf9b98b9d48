"""Estimates the sample rate of a script that gives no span, so that fading and scrolling look right."""

import time

from ..core.commands import Configure, Remark, Reset
from ..runtime.session import Session

_COUNTED_SECONDS = 1.0  # for each estimate
_DIGITS = 2  # the clock and the scheduler allow no more
_MAX_JITTER = 2.0  # a later estimate must differ by more than this factor, or jitter would keep resetting the picture


class RateEstimator:
    """Sets a session's `sample_rate` to the rate at which samples arrive, until a rate comes from anywhere else."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.is_running = True
        self._estimate = session.settings.sample_rate
        self._has_measured = False
        self._counted_since: float | None = None  # by the monotonic clock; None until samples come
        self._samples = 0  # since then
        session.apply(Remark("No span was given"))

    def restart(self) -> None:
        """Begins the count anew. Call it at each start, so that the time of a standstill does not count."""
        self._counted_since = None

    def stop(self) -> None:
        """Leaves the rate alone from now on."""
        self.is_running = False
        self._session.apply(Remark(""))

    def count(self, samples: int) -> None:
        """Notes that so many samples have just arrived."""
        if not self.is_running:
            return
        if self._estimate != self._session.settings.sample_rate:  # a tag has told the rate
            self.stop()
            return
        now = time.monotonic()
        if self._counted_since is None:  # nobody knows how long these first samples took
            self._begin_count(now)
            return
        self._samples += samples
        elapsed = now - self._counted_since
        if elapsed >= _COUNTED_SECONDS and self._samples:
            self._take_rate(float(f"{self._samples / elapsed:.{_DIGITS}g}"))
            self._begin_count(now)

    def _begin_count(self, now: float) -> None:
        self._counted_since = now
        self._samples = 0

    def _take_rate(self, rate: float) -> None:
        tolerance = _MAX_JITTER if self._has_measured else 1.0
        self._has_measured = True
        if not 1 / tolerance <= rate / self._estimate <= tolerance:
            self._estimate = rate
            self._session.apply(Configure({"sample_rate": rate}))
            self._session.apply(Reset())
        self._session.apply(Remark("No span was given: it is estimated from the clock"))
