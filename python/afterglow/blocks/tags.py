"""Follows a radio's `rx_freq`, `rx_rate` and `rx_time` tags."""

import logging
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import pmt

from ..settings import restarts
from .worker import Worker

_SETTINGS = {"rx_freq": "center_frequency", "rx_rate": "sample_rate"}
_KEYS = [pmt.intern(key) for key in (*_SETTINGS, "rx_time")]

_log = logging.getLogger(__name__)


def number(value: Any) -> float:
    if not (pmt.is_real(value) or pmt.is_integer(value) or pmt.is_uint64(value)):
        raise ValueError(f"a number is needed, not {pmt.write_string(value)}")
    return float(pmt.to_python(value))


def _seconds(value: Any) -> Fraction:
    """Exact, because a float64 of Unix time is a fraction of a microsecond off: many samples."""
    if not (pmt.is_tuple(value) and pmt.length(value) == 2):
        raise ValueError(f"a tuple of whole and fractional seconds is needed, not {pmt.write_string(value)}")
    return sum((Fraction(number(pmt.tuple_ref(value, index))) for index in (0, 1)), Fraction())


class TagFollower:
    def __init__(self, worker: Worker) -> None:
        self.samples = 0  # so far
        self.on_tuning: Callable[[bool], None] | None = None  # called at each `rx_freq`, with whether the band changed
        self._worker = worker
        self._expected: Fraction | None = None  # Unix time of the next sample
        self._complaints: set[str] = set()

    def obey(self, tags: Sequence[Any], first: int, available: int) -> int:
        """Obeys the tags on sample `first`. Returns how many samples may be taken before the next that matters."""
        tags = [tag for tag in tags if any(pmt.eq(tag.key, key) for key in _KEYS)]
        values = {pmt.symbol_to_string(tag.key): tag.value for tag in tags if tag.offset == first}
        before = self._worker.settings
        # The time comes last, so that a gap counts towards the new band, in its samples.
        for key in sorted(values):
            try:
                if key == "rx_time":
                    self._set_time(_seconds(values[key]))
                else:
                    self._worker.change(**{_SETTINGS[key]: number(values[key])})
            except (ValueError, OverflowError) as error:
                if key not in self._complaints:
                    self._complaints.add(key)
                    _log.warning("ignored an %s tag: %s", key, error)
        if self.on_tuning and "rx_freq" in values:
            self.on_tuning(restarts(before, self._worker.settings))
        return min((tag.offset - first for tag in tags if tag.offset > first), default=available)

    def advance(self, samples: int) -> None:
        self.samples += samples
        if self._expected is not None:
            self._expected += samples / Fraction(self._worker.settings.sample_rate)

    def _set_time(self, utc: Fraction) -> None:
        jump = 0 if self._expected is None else utc - self._expected
        self._expected = utc
        self._worker.skip(max(0, round(jump * Fraction(self._worker.settings.sample_rate))), float(utc))
