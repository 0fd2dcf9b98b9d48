"""Notices samples that arrive far slower than the sample rate says."""

import logging
import time

from ..core.commands import Remark
from ..core.quantities import hertz_text
from ..core.settings import stream_rate
from .session import Session

_INTERVAL_SECONDS = 1.5
_MIN_SHARE = 0.05  # of the sample rate

_log = logging.getLogger(__name__)


class RateCheck:
    """It takes two slow intervals in a row, so that one pause in the stream does not count."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._began, self._samples, self._waited = time.monotonic(), 0, 0.0
        self._slow_intervals = 0
        self._has_logged = False

    def count(self, samples: int, waited: float) -> None:
        """These came after `waited` seconds with nothing to do. A source that is held up is not a slow one."""
        self._samples, self._waited = self._samples + samples, self._waited + waited
        if (seconds := time.monotonic() - self._began) < _INTERVAL_SECONDS or not samples:
            return
        rate, declared, before = self._samples / seconds, stream_rate(self._session.settings), self._slow_intervals
        self._slow_intervals = before + 1 if self._waited > seconds / 2 and rate < _MIN_SHARE * declared else 0
        self._began, self._samples, self._waited = self._began + seconds, 0, 0.0
        if self._slow_intervals > 1:
            arriving, expected = hertz_text(float(f"{rate:.2g}"), "S/s"), hertz_text(declared, "S/s")
            self._session.apply(Remark(f"Samples arrive at {arriving}; is the sample rate of {expected} right?"))
            if not self._has_logged:
                self._has_logged = True
                _log.warning("samples arrive at %s; is the sample rate of %s right?", arriving, expected)
        elif before > 1:
            self._session.apply(Remark(""))
