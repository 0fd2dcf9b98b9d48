"""Overlap by repeating samples, and the way back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pmt
from gnuradio import gr

from ..blocks import lifetime
from ..blocks.tags import RADIO_KEYS, TagReader
from ..runtime.session import Session
from .rate import RateEstimator

# On a window's first sample: the pair (its length . how many samples at its end are new), which holds from there on.
_TAG = pmt.intern("afterglow_overlap")


class _MovedTag(NamedTuple):
    """A radio's tag, with its offset in another count of samples."""

    offset: int
    key: Any
    value: Any
    srcid: Any


def _moved(tag: Any, offset: int) -> _MovedTag:
    return _MovedTag(offset, tag.key, tag.value, tag.srcid)


class overlap_cc(gr.basic_block):
    """Puts out windows of `wlen` samples, each `wlen // overlap` further into the input than the last.

    A radio's tags go with the first copy of their sample.
    """

    def __init__(self, wlen: int, overlap: int) -> None:
        if not (wlen >= 1 and wlen == int(wlen)):
            raise ValueError(f"wlen must be a whole number from 1 up, not {wlen!r}")
        gr.basic_block.__init__(self, "overlap_cc", [np.complex64], [np.complex64])
        self._length = int(wlen)
        self.set_overlap_ratio(overlap)
        self._held: np.ndarray = np.empty(0, np.complex64)  # input, from the last window's start on
        self._first = True
        self._tagged = 0
        self._samples_in = 0  # over all runs
        self._samples_out = 0  # those of them that have been in a window
        self._waiting_tags: list[_MovedTag] = []  # of the others, with offsets that count like `_samples_in`
        self.set_output_multiple(self._length)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def set_overlap_ratio(self, overlap: int) -> None:
        if not (1 <= overlap <= self._length and overlap == int(overlap)):
            raise ValueError(f"overlap must be a whole number from 1 to {self._length}, not {overlap!r}")
        self._hop = self._length // int(overlap)

    def to_basic_block(self) -> Any:
        lifetime.keep_with_flowgraph(self)
        return self.gateway.to_basic_block()

    def start(self) -> bool:
        lifetime.running.add(self)
        self._tagged = 0  # whoever was connected meanwhile needs telling too
        return True

    def stop(self) -> bool:
        lifetime.running.discard(self)
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1]

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        length, (samples,), (out,) = self._length, input_items, output_items
        hop, skipped = (length, 0) if self._first else (self._hop, self._hop)
        room = 1 if self._first else len(out) // length
        taken = max(0, min(len(samples), skipped + (room - 1) * hop + length - len(self._held)))
        stream = np.concatenate([self._held, samples[:taken]])
        self._take_tags(taken)
        self.consume(0, taken)
        count = max(0, min(room, (len(stream) - skipped - length) // hop + 1))
        self._held = stream[skipped + (count - 1) * hop :] if count else stream
        if count:
            windows = np.lib.stride_tricks.sliding_window_view(stream[skipped:], length)[::hop]
            out[: count * length].reshape(count, length)[:] = windows[:count]
            if hop != self._tagged:
                self.add_item_tag(0, self.nitems_written(0), _TAG, pmt.cons(pmt.from_long(length), pmt.from_long(hop)))
            self._pass_tags(count, hop)
            self._first, self._tagged = False, hop
        return count * length

    def _take_tags(self, count: int) -> None:
        """Keeps a radio's tags on the next `count` samples of the input."""
        shift = self._samples_in - self.nitems_read(0)
        for key in RADIO_KEYS:
            self._waiting_tags += [_moved(tag, tag.offset + shift) for tag in self.get_tags_in_window(0, 0, count, key)]
        self._samples_in += count

    def _pass_tags(self, windows: int, hop: int) -> None:
        """Tags the windows that are about to go out. The last `hop` samples of each are new."""
        end = self._samples_out + windows * hop
        for tag in self._waiting_tags:
            if tag.offset < end:
                window, into_new = divmod(tag.offset - self._samples_out, hop)
                offset = self.nitems_written(0) + (window + 1) * self._length - hop + into_new
                self.add_item_tag(0, offset, tag.key, tag.value, tag.srcid)
        self._waiting_tags = [tag for tag in self._waiting_tags if tag.offset >= end]
        self._samples_out = end


class OverlapReader(TagReader):
    """Takes the repeated samples out of what an `overlap_cc` made. Any other stream passes as it is."""

    def __init__(self, session: Session, estimator: RateEstimator) -> None:
        """`estimator` is told how many samples are new, before the session gets them."""
        super().__init__(session)
        self._estimator = estimator
        self._length = self._new = 1
        self._into_window = 0

    @property
    def keys(self) -> list[Any]:
        return [_TAG, *super().keys]

    @property
    def is_rate_known(self) -> bool:
        return not self._estimator.is_running

    def read(self, samples: np.ndarray, tags: Sequence[Any], first: int, *others: np.ndarray) -> int:
        count, is_new = self._next_part(samples, tags, first)
        fresh = samples[:count]
        tags = [tag for tag in tags if tag.offset < first + count]
        if is_new is not None:
            fresh = fresh[is_new]
            tags = [_moved(tag, first + int(np.count_nonzero(is_new[: tag.offset - first]))) for tag in tags]
        self._estimator.count(len(fresh))
        done = 0
        while done < len(fresh):
            done += super().read(fresh[done:], tags, first + done)
        return count

    def _next_part(self, samples: np.ndarray, tags: Sequence[Any], first: int) -> tuple[int, np.ndarray | None]:
        """How many of the samples come before the next change of overlap, and which of those are new; None for all."""
        count = len(samples)
        for tag in tags:
            if pmt.eq(tag.key, _TAG) and tag.offset == first:
                self._length, self._new = pmt.to_python(tag.value)
                self._into_window = 0
            elif pmt.eq(tag.key, _TAG):
                count = min(count, tag.offset - first)
        start, self._into_window = self._into_window, (self._into_window + count) % self._length
        if self._new == self._length:
            return count, None
        is_new = np.roll(np.arange(self._length) >= self._length - self._new, -start)
        return count, np.tile(is_new, -(-count // self._length))[:count]
