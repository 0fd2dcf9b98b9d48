"""Feeds a block's input to its session, and follows a radio's `rx_freq`, `rx_rate` and `rx_time` tags."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np
import pmt

from ..core.samples import SampleBlock
from ..core.settings import restarts, stream_rate
from ..runtime.session import Session
from .clock import RadioClock

_KEYS = [pmt.intern(key) for key in ("rx_freq", "rx_rate", "rx_time")]

_log = logging.getLogger(__name__)


def number(value: Any) -> float:
    if not (pmt.is_real(value) or pmt.is_integer(value) or pmt.is_uint64(value)):
        raise ValueError(f"a number is needed, not {pmt.write_string(value)}")
    return float(pmt.to_python(value))


def _seconds(value: Any) -> Fraction:
    if not (pmt.is_tuple(value) and pmt.length(value) == 2):
        raise ValueError(f"a tuple of whole and fractional seconds is needed, not {pmt.write_string(value)}")
    return sum((Fraction(number(pmt.tuple_ref(value, index))) for index in (0, 1)), Fraction())


class TagReader:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.samples = 0  # so far
        self.clock = RadioClock()
        self._ignored: set[str] = set()

    @property
    def needs_tags(self) -> bool:
        return self.session.settings.follow_tags

    @property
    def clock_rate(self) -> float:
        """Samples to a second of the source's clock."""
        return stream_rate(self.session.settings)

    def read(self, samples: np.ndarray, tags: Sequence[Any], first: int, *others: np.ndarray) -> int:
        """Returns how many it took: none past a tag, so that each takes effect at its very sample.

        `first` is the offset that a tag on the first sample has. `others` are the samples of further inputs.
        """
        if tags and self.session.settings.follow_tags:
            tags = [tag for tag in tags if any(pmt.eq(tag.key, key) for key in _KEYS)]
            if here := {pmt.symbol_to_string(tag.key): tag for tag in tags if tag.offset == first}:
                # The time comes last, so that a gap counts towards the new band, in its samples.
                retuned = self.follow_tuning(here)
                if tag := here.get("rx_time"):
                    self._follow_time(tag, retuned)
            samples = samples[: min((tag.offset - first for tag in tags if tag.offset > first), default=None)]
        taken = self.session.feed(SampleBlock(samples, others=others))
        self.samples += taken
        self.clock.count(taken, self.clock_rate)
        return taken

    def follow_tuning(self, tags: dict[str, Any]) -> bool:
        """Gets the next sample's tags by key, and returns whether the source was retuned there."""
        before = self.session.settings
        if tag := tags.get("rx_freq"):
            with self._ignoring_bad("rx_freq"):
                self.session.feed(SampleBlock(center_frequency=number(tag.value)))
        if tag := tags.get("rx_rate"):
            with self._ignoring_bad("rx_rate"):
                self.session.feed(SampleBlock(sample_rate=number(tag.value)))
        after = self.session.settings
        return restarts(before, after) or before.center_frequency != after.center_frequency

    def _follow_time(self, tag: Any, retuned: bool) -> None:
        with self._ignoring_bad("rx_time"):
            is_signed = pmt.is_symbol(tag.srcid)  # as UHD's source does, and Soapy's does not
            self.session.feed(self.clock.stamp(_seconds(tag.value), self.clock_rate, retuned, trusted=is_signed))

    @contextmanager
    def _ignoring_bad(self, key: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, OverflowError) as error:
            if key not in self._ignored:
                self._ignored.add(key)
                _log.warning("ignored an %s tag: %s", key, error)
