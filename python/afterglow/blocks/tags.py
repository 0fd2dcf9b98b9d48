"""Feeds a block's input to its session, and follows a radio's `rx_freq`, `rx_rate` and `rx_time` tags."""

import bisect
import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np
import pmt

from ..core.commands import Clear
from ..core.samples import SampleBlock
from ..core.settings import restarts, stream_rate
from ..runtime.session import Session
from .clock import RadioClock
from .tuning import Tuning, TuningJudge

Mark = dict[str, Any]  # the tags of one sample, by key

_KEYWORDS = {"rx_freq": "center_frequency", "rx_rate": "sample_rate"}
_NAMES = (*_KEYWORDS, "rx_time")
RADIO_KEYS = [pmt.intern(name) for name in _NAMES]
_MAX_READ_SECONDS = 0.02  # after which a read stops at the next tag, so that the block's messages get their turn

_log = logging.getLogger(__name__)


def number(value: Any) -> float:
    if pmt.is_real(value):
        return float(pmt.to_double(value))
    if pmt.is_uint64(value):
        return float(pmt.to_uint64(value))
    if pmt.is_integer(value):
        return float(pmt.to_long(value))
    raise ValueError(f"a number is needed, not {pmt.write_string(value)}")


def _finite(value: Any) -> float:
    result = number(value)
    if not math.isfinite(result):
        raise ValueError(f"a finite number is needed, not {result}")
    return result


def _timestamp(value: Any) -> tuple[float, float]:
    """The whole and the fractional seconds of an `rx_time`. Their sum as a float would be many samples off."""
    if not (pmt.is_tuple(value) and pmt.length(value) == 2):
        raise ValueError(f"a tuple of whole and fractional seconds is needed, not {pmt.write_string(value)}")
    return _finite(pmt.tuple_ref(value, 0)), _finite(pmt.tuple_ref(value, 1))


def _marks(tags: Sequence[Any], first: int) -> dict[int, Mark]:
    """A radio's tags among these, by the index of their sample. `first` is the offset of index 0."""
    marks: dict[int, Mark] = {}
    for tag in tags:
        name = pmt.symbol_to_string(tag.key)
        if name in _NAMES and tag.offset >= first:
            marks.setdefault(tag.offset - first, {})[name] = tag
    return marks


class TagReader:
    """Feeds samples to a session, and makes each of a radio's tags take effect at its very sample."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.samples = 0  # so far
        self.clock = RadioClock()
        self._judge = TuningJudge(session.settings)
        self._last_time: tuple[tuple[float, float], int] | None = None  # an rx_time, and `samples` at its tag
        self._ignored: set[str] = set()

    @property
    def keys(self) -> list[Any]:
        """The keys of the tags that `read` needs."""
        return RADIO_KEYS if self.session.settings.follow_tags else []

    @property
    def is_rate_known(self) -> bool:
        """Whether `sample_rate` was declared, and is no estimate."""
        return True

    @property
    def clock_rate(self) -> float:
        """Samples to a second of the source's clock."""
        return self._confirmed_rate or stream_rate(self.session.settings)

    def restart(self) -> None:
        """Call whenever the flowgraph starts."""
        self._judge.restart(self.session.settings)

    def read(self, samples: np.ndarray, tags: Sequence[Any], first: int, *others: np.ndarray) -> int:
        """Feeds as many of the samples as the session takes at once, and returns how many.

        `first` is the offset that a tag on the first sample has. `others` are the samples of further inputs.
        """
        marks = _marks(tags, first) if self.session.settings.follow_tags else {}
        indices = sorted(marks)
        deadline = time.monotonic() + _MAX_READ_SECONDS
        done = 0
        while True:
            if done in marks:
                self._follow(marks[done])
            end = self._next_stop(done, marks, indices)
            taken = self.session.feed(SampleBlock(samples[done:end], others=tuple(each[done:] for each in others)))
            self.samples += taken
            self.clock.count(taken, self.clock_rate)
            done += taken
            if done != end or done == len(samples) or time.monotonic() > deadline:
                return done

    def follow_tuning(self, tags: Mark) -> bool:
        """Gets the next sample's tags by key, and returns whether the source was retuned there."""
        before = self.session.settings
        changes = self._tuning_in(tags)
        is_retune = False
        if self._is_automatic:
            changes, is_retune = self._judge.take(changes, before, is_first_sample=not self.samples)
        if "center_frequency" in changes:
            with self._ignoring_bad("rx_freq"):
                self.session.feed(SampleBlock(center_frequency=changes["center_frequency"]))
        if "sample_rate" in changes:
            with self._ignoring_bad("rx_rate"):
                self.session.feed(SampleBlock(sample_rate=changes["sample_rate"]))
        after = self.session.settings
        has_changed = restarts(before, after) or before.center_frequency != after.center_frequency
        if is_retune and self.samples:
            self.session.feed(SampleBlock(marked=True))
            if self._judge.is_followed and not (has_changed or after.sweep):
                self.session.apply(Clear())  # a setter came ahead of the tag, so the traces hold some of the old band
        return has_changed or is_retune

    @property
    def _is_automatic(self) -> bool:
        return self.session.settings.follow_tags == "auto"

    @property
    def _confirmed_rate(self) -> float | None:
        """The rate in the last tag, if that is known to be the rate of this stream's items."""
        if self._is_automatic and self._judge.is_followed and not self.session.settings.spectrum_rate:
            rate = self._judge.tagged_rate
            return rate if rate and rate > 0 else None
        return None

    @property
    def _slack(self) -> int:
        """The samples by which an `rx_time` may be off with no jump. A decimator moves tags to its nearest output."""
        return 1 if self._is_automatic and not self._confirmed_rate else 0

    def _follow(self, mark: Mark) -> None:
        # The time comes last, so that a gap counts towards the new band, in its samples.
        retuned = self.follow_tuning(mark)
        if "rx_time" in mark:
            with self._ignoring_bad("rx_time"):
                self._follow_time(mark["rx_time"], retuned)

    def _next_stop(self, start: int, marks: dict[int, Mark], indices: list[int]) -> int | None:
        """The index of the next mark to follow, if there is one. `indices` are those of all marks, in order.

        Some sources tag every packet, and short blocks are slow. So of several marks that tell nothing new only the
        last is followed, which keeps a slight error in the rate from adding up to a jump.
        """
        last_repeat = None
        for index in indices[bisect.bisect_right(indices, start) :]:
            if not self._is_repeat(marks[index], index - start):
                return last_repeat or index
            last_repeat = index
        return last_repeat

    def _is_repeat(self, mark: Mark, ahead: int) -> bool:
        """Whether the tags on the sample that is `ahead` of the next one tell nothing new."""
        if not (self._is_automatic and self._judge.is_repeat(self._tuning_in(mark))):
            return False
        if "rx_time" not in mark:
            return True
        try:
            return bool(self._last_time) and not self._is_jump(_timestamp(mark["rx_time"].value), ahead)
        except ValueError:
            return False

    def _is_jump(self, timestamp: tuple[float, float], ahead: int) -> bool:
        """Whether the time since the last `rx_time` fits no rate that the stream may have."""
        if not self._last_time:
            return False
        last_timestamp, last_samples = self._last_time
        elapsed = (timestamp[0] - last_timestamp[0]) + (timestamp[1] - last_timestamp[1])
        count = self.samples + ahead - last_samples
        rates = [self.clock_rate if self.is_rate_known else None, self._judge.tagged_rate]
        errors = [abs(elapsed * rate - count) for rate in rates if rate]
        return min(errors, default=0) > self._slack + 0.5

    def _follow_time(self, tag: Any, retuned: bool) -> None:
        timestamp = _timestamp(tag.value)
        is_jump = self._is_automatic and self._is_jump(timestamp, 0)
        self._last_time = timestamp, self.samples
        if self._is_automatic and not (self._judge.is_followed and self.is_rate_known):
            block = SampleBlock()
        else:
            seconds = Fraction(timestamp[0]) + Fraction(timestamp[1])
            is_signed = pmt.is_symbol(tag.srcid)  # as UHD's source does, and Soapy's does not
            block = self.clock.stamp(seconds, self.clock_rate, retuned, trusted=is_signed, slack=self._slack)
        self.session.feed(block._replace(marked=is_jump))

    def _tuning_in(self, mark: Mark) -> Tuning:
        tuning = {}
        for name, keyword in _KEYWORDS.items():
            if name in mark:
                with self._ignoring_bad(name):
                    tuning[keyword] = _finite(mark[name].value)
        return tuning

    @contextmanager
    def _ignoring_bad(self, key: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, OverflowError) as error:
            if key not in self._ignored:
                self._ignored.add(key)
                _log.warning("ignored an %s tag: %s", key, error)
