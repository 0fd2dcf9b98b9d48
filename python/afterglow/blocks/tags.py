"""Feeds a block's input to its session, and follows a radio's `rx_freq`, `rx_rate` and `rx_time` tags."""

import bisect
import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, NamedTuple, Protocol

import numpy as np
import pmt

from ..analysis.choice import takes_samples
from ..core.commands import Clear
from ..core.geometry import stream_rate
from ..core.samples import SampleBlock
from ..core.settings import restarts
from ..runtime.session import Session
from .clock import RadioClock
from .tuning import TuningTracker, TuningValues

_KEYWORDS = {"rx_freq": "center_frequency", "rx_rate": "sample_rate"}  # by the name of their tag
_NAMES = (*_KEYWORDS, "rx_time")
RADIO_KEYS = [pmt.intern(name) for name in _NAMES]
_MAX_READ_SECONDS = 0.02  # after which a read stops at the next tag, so that the block's messages get their turn

_log = logging.getLogger(__name__)


class Tag(Protocol):
    """A stream tag, as GNU Radio's `tag_t`. All but the offset are PMTs."""

    @property
    def offset(self) -> int: ...
    @property
    def key(self) -> Any: ...
    @property
    def value(self) -> Any: ...
    @property
    def srcid(self) -> Any: ...


SampleTags = dict[str, Tag]  # a radio's tags on one sample, by name


class _Timestamp(NamedTuple):
    """The seconds of an `rx_time`, in two parts. Their sum as a float would be many samples off."""

    whole: float
    fraction: float

    def since(self, earlier: "_Timestamp") -> float:
        return (self.whole - earlier.whole) + (self.fraction - earlier.fraction)

    def exact(self) -> Fraction:
        return Fraction(self.whole) + Fraction(self.fraction)


def number(value: Any) -> float:
    """The value of a PMT that holds a real or a whole number."""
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


def _timestamp(value: Any) -> _Timestamp:
    if not (pmt.is_tuple(value) and pmt.length(value) == 2):
        raise ValueError(f"a tuple of whole and fractional seconds is needed, not {pmt.write_string(value)}")
    return _Timestamp(_finite(pmt.tuple_ref(value, 0)), _finite(pmt.tuple_ref(value, 1)))


def _by_sample(tags: Sequence[Tag], first: int) -> dict[int, SampleTags]:
    """Groups a radio's tags by the index of their sample, and leaves out others. `first` is the offset of index 0."""
    tagged: dict[int, SampleTags] = {}
    for tag in tags:
        name = pmt.symbol_to_string(tag.key)
        if name in _NAMES and tag.offset >= first:
            tagged.setdefault(tag.offset - first, {})[name] = tag
    return tagged


class TagReader:
    """Feeds samples to a session, and makes each of a radio's tags take effect at its very sample."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.samples = 0  # so far
        self.clock = RadioClock()
        self._tuning = TuningTracker(session.settings)
        self._last_timestamp: _Timestamp | None = None
        self._last_stamped = 0  # the number of the sample that had it
        self._warned_of: set[str] = set()  # the names of tags that have had a bad value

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
        """Compares the tags with the settings anew. Call it whenever the flowgraph starts."""
        self._tuning.restart(self.session.settings)

    def read(self, samples: np.ndarray, tags: Sequence[Tag], first: int, *others: np.ndarray) -> int:
        """Feeds as many of the samples as the session takes at once, and returns how many.

        `first` is the offset that a tag on the first sample has. `others` are the samples of further inputs.
        """
        tagged = _by_sample(tags, first) if self.session.settings.follow_tags else {}
        indices = sorted(tagged)
        deadline = time.monotonic() + _MAX_READ_SECONDS
        done = 0
        while True:
            if done in tagged:
                self._follow(tagged[done])
            end = self._next_stop(done, tagged, indices)
            taken = self.session.feed(SampleBlock(samples[done:end], others=tuple(each[done:] for each in others)))
            self.samples += taken
            self.clock.count(taken, self.clock_rate)
            done += taken
            is_at_tag = done == end and done < len(samples)
            if not is_at_tag or time.monotonic() > deadline:
                return done

    def follow_tuning(self, tags: SampleTags) -> bool:
        """Follows the next sample's `rx_freq` and `rx_rate`, and returns whether the source was retuned there."""
        before = self.session.settings
        changes = self._tuning_in(tags)
        is_retune = False
        if self._is_automatic:
            changes, is_retune = self._tuning.take(changes, before, is_first_sample=not self.samples)
        if "center_frequency" in changes:
            with self._ignoring_bad("rx_freq"):
                self.session.feed(SampleBlock(center_frequency=changes["center_frequency"]))
        if "sample_rate" in changes:
            with self._ignoring_bad("rx_rate"):
                self.session.feed(SampleBlock(sample_rate=changes["sample_rate"]))
        after = self.session.settings
        if not self._is_automatic:
            self._tuning.note_obeyed(changes, after)
        has_changed = restarts(before, after) or before.center_frequency != after.center_frequency
        if is_retune and self.samples:
            self.session.feed(SampleBlock(marked=True))
            # If a setter came ahead of the tag, the traces hold some of the old band. A sweep's are meant to.
            was_set_ahead = self._tuning.is_followed and not has_changed
            if was_set_ahead and not after.sweep:
                self.session.apply(Clear())
        return has_changed or is_retune

    @property
    def _is_automatic(self) -> bool:
        return self.session.settings.follow_tags == "auto"

    @property
    def _confirmed_rate(self) -> float | None:
        """The rate in the last tag, if that is known to be the rate of this stream's items."""
        if self._is_automatic and self._tuning.is_followed and takes_samples(self.session.settings):
            rate = self._tuning.tagged_rate
            return rate if rate and rate > 0 else None
        return None

    @property
    def _slack(self) -> int:
        """The samples by which an `rx_time` may be off with no jump. A decimator moves tags to its nearest output."""
        return 1 if self._is_automatic and not self._confirmed_rate else 0

    def _follow(self, tags: SampleTags) -> None:
        # The time comes last, so that a gap counts towards the new band, in its samples.
        retuned = self.follow_tuning(tags)
        if "rx_time" in tags:
            with self._ignoring_bad("rx_time"):
                self._follow_time(tags["rx_time"], retuned)

    def _next_stop(self, start: int, tagged: dict[int, SampleTags], indices: list[int]) -> int | None:
        """The index of the next sample whose tags must be followed, if any. `indices` are the sorted keys of `tagged`.

        Some sources tag every packet, and short blocks are slow. So of several samples whose tags tell nothing new,
        only the last is stopped at. That one keeps a slight error in the rate from adding up to a jump.
        """
        last_repeat = None
        for index in indices[bisect.bisect_right(indices, start) :]:
            if not self._is_repeat(tagged[index], index - start):
                return index if last_repeat is None else last_repeat
            last_repeat = index
        return last_repeat

    def _is_repeat(self, tags: SampleTags, ahead: int) -> bool:
        """Whether the tags on the sample that is `ahead` of the next one tell nothing new."""
        if not (self._is_automatic and self._tuning.is_repeat(self._tuning_in(tags))):
            return False
        if "rx_time" not in tags:
            return True
        if self._last_timestamp is None:
            return False
        try:
            return not self._is_jump(_timestamp(tags["rx_time"].value), ahead)
        except ValueError:
            return False

    def _is_jump(self, timestamp: _Timestamp, ahead: int) -> bool:
        """Whether the time since the last `rx_time` fits no rate that the stream may have."""
        if self._last_timestamp is None:
            return False
        elapsed = timestamp.since(self._last_timestamp)
        count = self.samples + ahead - self._last_stamped
        rates = [self.clock_rate if self.is_rate_known else None, self._tuning.tagged_rate]
        errors = [abs(elapsed * rate - count) for rate in rates if rate]  # samples
        return min(errors, default=0) > self._slack + 0.5  # half a sample is rounding

    def _follow_time(self, tag: Tag, retuned: bool) -> None:
        """Follows the next sample's `rx_time`. A jump is marked even where the value itself cannot be used."""
        timestamp = _timestamp(tag.value)
        is_jump = self._is_automatic and self._is_jump(timestamp, ahead=0)
        self._last_timestamp = timestamp
        self._last_stamped = self.samples
        if self._is_automatic and not (self._tuning.is_followed and self.is_rate_known):
            block = SampleBlock()
        else:
            is_signed = pmt.is_symbol(tag.srcid)  # as UHD's source does, and Soapy's does not
            block = self.clock.stamp(timestamp.exact(), self.clock_rate, retuned, trusted=is_signed, slack=self._slack)
        self.session.feed(block._replace(marked=is_jump))

    def _tuning_in(self, tags: SampleTags) -> TuningValues:
        tuning = {}
        for name, keyword in _KEYWORDS.items():
            if name in tags:
                with self._ignoring_bad(name):
                    tuning[keyword] = _finite(tags[name].value)
        return tuning

    @contextmanager
    def _ignoring_bad(self, name: str) -> Iterator[None]:
        """Leaves out a tag whose value is refused, with one warning for all tags of its name."""
        try:
            yield
        except (ValueError, OverflowError) as error:
            if name not in self._warned_of:
                self._warned_of.add(name)
                _log.warning("ignored an %s tag: %s", name, error)
