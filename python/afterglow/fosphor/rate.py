"""With no span given, the rate at which samples arrive stands in, so that fading and scrolling look right."""

import time

from ..core.commands import Configure, Remark, Reset
from ..runtime.session import Session

_COUNTED_SECONDS = 1.0


class RateEstimator:
    """It stops once the rate comes from anywhere else."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._estimate: float | None = session.settings.sample_rate
        self._tolerance = 1.0
        self.restart()
        session.apply(Remark("No span was given"))

    @property
    def is_running(self) -> bool:
        return self._estimate is not None

    def restart(self) -> None:
        self._counted: tuple[float, int] | None = None  # since when, and how many samples

    def stop(self) -> None:
        self._estimate = None
        self._session.apply(Remark(""))

    def count(self, samples: int) -> None:
        if not (estimate := self._estimate):
            return
        if estimate != self._session.settings.sample_rate:
            self.stop()
            return
        now = time.monotonic()
        since, count = self._counted = (self._counted[0], self._counted[1] + samples) if self._counted else (now, 0)
        if now - since >= _COUNTED_SECONDS and count:
            self._counted = now, 0
            rate = float(f"{count / (now - since):.2g}")
            if not 1 / self._tolerance <= rate / estimate <= self._tolerance:
                self._estimate = rate
                self._session.apply(Configure({"sample_rate": rate}))
                self._session.apply(Reset())
            self._session.apply(Remark("No span was given: it is estimated from the clock"))
            self._tolerance = 2.0  # from now on, so that jitter does not keep resetting the picture
