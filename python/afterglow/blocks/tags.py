"""Feeds a block's input to its session, and follows a radio's `rx_freq`, `rx_rate` and `rx_time` tags."""

import logging
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pmt

from ..core.samples import SampleBlock
from ..core.settings import restarts
from ..runtime.session import Session

_KEYS = [pmt.intern(key) for key in ("rx_freq", "rx_rate", "rx_time")]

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


class TagReader:
    def __init__(self, session: Session, on_tuning: Callable[[bool], None] | None = None) -> None:
        """`on_tuning` is called at each `rx_freq`, with whether the band changed."""
        self.samples = 0  # so far
        self.session, self._on_tuning = session, on_tuning
        self._expected: Fraction | None = None  # Unix time of the next sample
        self._ignored: set[str] = set()

    @property
    def needs_tags(self) -> bool:
        return self.session.settings.follow_tags

    def read(self, samples: np.ndarray, tags: Sequence[Any], first: int) -> int:
        """Returns how many it took: none past a tag, so that each takes effect at its very sample.

        `first` is the offset that a tag on the first sample has.
        """
        if tags and self.session.settings.follow_tags:
            tags = [tag for tag in tags if any(pmt.eq(tag.key, key) for key in _KEYS)]
            self._follow({pmt.symbol_to_string(tag.key): tag.value for tag in tags if tag.offset == first})
            samples = samples[: min((tag.offset - first for tag in tags if tag.offset > first), default=None)]
        taken = self.session.feed(SampleBlock(samples))
        self.samples += taken
        if self._expected is not None:
            self._expected += taken / Fraction(self.session.settings.sample_rate)
        return taken

    def _follow(self, values: dict[str, Any]) -> None:
        before = self.session.settings
        # The time comes last, so that a gap counts towards the new band, in its samples.
        for key, value in sorted(values.items()):
            try:
                self.session.feed(self._block_for(key, value))
            except (ValueError, OverflowError) as error:
                if key not in self._ignored:
                    self._ignored.add(key)
                    _log.warning("ignored an %s tag: %s", key, error)
        if self._on_tuning and "rx_freq" in values:
            self._on_tuning(restarts(before, self.session.settings))

    def _block_for(self, key: str, value: Any) -> SampleBlock:
        if key == "rx_rate":
            return SampleBlock(sample_rate=number(value))
        if key == "rx_freq":
            return SampleBlock(center_frequency=number(value))
        utc = _seconds(value)
        jump, self._expected = 0 if self._expected is None else utc - self._expected, utc
        return SampleBlock(utc=float(utc), gap=max(0, round(jump * Fraction(self.session.settings.sample_rate))))
