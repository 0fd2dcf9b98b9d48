"""Notices samples that arrive far slower than the sample rate says."""

import logging
import time

from ..core.commands import Remark
from ..core.geometry import stream_rate
from ..core.quantities import hertz_text
from .session import Session

_INTERVAL_SECONDS = 1.5
_MIN_SHARE = 0.05  # of the sample rate

_log = logging.getLogger(__name__)


class RateCheck:
    """Watches the rate of arrival. It takes two slow intervals in a row, so that one pause does not count."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._began = time.monotonic()  # the present interval
        self._samples = 0
        self._waited = 0.0  # seconds
        self._slow_intervals = 0
        self._has_logged = False

    def count(self, samples: int, waited: float) -> None:
        """Counts samples that came after `waited` seconds with nothing to do. A source that is held up is not slow."""
        self._samples += samples
        self._waited += waited
        seconds = time.monotonic() - self._began
        if seconds < _INTERVAL_SECONDS or not samples:
            return
        rate = self._samples / seconds
        declared = stream_rate(self._session.settings)
        is_slow = self._waited > seconds / 2 and rate < _MIN_SHARE * declared
        self._began += seconds
        self._samples = 0
        self._waited = 0.0

        had_remark = self._slow_intervals > 1
        self._slow_intervals = self._slow_intervals + 1 if is_slow else 0
        if self._slow_intervals > 1:
            self._remark(rate, declared)
        elif had_remark:
            self._session.apply(Remark(""))

    def _remark(self, rate: float, declared: float) -> None:
        arriving = hertz_text(float(f"{rate:.2g}"), "S/s")
        expected = hertz_text(declared, "S/s")
        self._session.apply(Remark(f"Samples arrive at {arriving}; is the sample rate of {expected} right?"))
        if not self._has_logged:
            self._has_logged = True
            _log.warning("samples arrive at %s; is the sample rate of %s right?", arriving, expected)
