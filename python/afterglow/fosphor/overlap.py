"""Overlap by repeating samples, and the way back."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..blocks import lifetime
from ..blocks.tags import TagReader
from ..runtime.session import Session

# On a window's first sample: the pair (its length . how many samples at its end are new), which holds from there on.
_TAG = pmt.intern("afterglow_overlap")


class overlap_cc(gr.basic_block):
    """Puts out windows of `wlen` samples, each `wlen // overlap` further into the input than the last."""

    def __init__(self, wlen: int, overlap: int) -> None:
        if not (wlen >= 1 and wlen == int(wlen)):
            raise ValueError(f"wlen must be a whole number from 1 up, not {wlen!r}")
        gr.basic_block.__init__(self, "overlap_cc", [np.complex64], [np.complex64])
        self._length = int(wlen)
        self.set_overlap_ratio(overlap)
        self._held: np.ndarray = np.empty(0, np.complex64)  # input, from the last window's start on
        self._first = True
        self._tagged = 0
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
        self.consume(0, taken)
        count = max(0, min(room, (len(stream) - skipped - length) // hop + 1))
        self._held = stream[skipped + (count - 1) * hop :] if count else stream
        if count:
            windows = np.lib.stride_tricks.sliding_window_view(stream[skipped:], length)[::hop]
            out[: count * length].reshape(count, length)[:] = windows[:count]
            if hop != self._tagged:
                self.add_item_tag(0, self.nitems_written(0), _TAG, pmt.cons(pmt.from_long(length), pmt.from_long(hop)))
            self._first, self._tagged = False, hop
        return count * length


class OverlapReader(TagReader):
    """Takes the repeated samples out of what an `overlap_cc` made. Any other stream passes as it is."""

    needs_tags = True

    def __init__(self, session: Session, on_samples: Callable[[int], None]) -> None:
        """`on_samples` is told how many are new, before the session gets them."""
        super().__init__(session)
        self._on_samples = on_samples
        self._length = self._new = 1
        self._into_window = 0

    def read(self, samples: np.ndarray, tags: Sequence[Any], first: int, *others: np.ndarray) -> int:
        count, fresh = self._next_part(samples, tags, first)
        self._on_samples(len(fresh))
        done = 0
        while done < len(fresh):  # only a stream that is not overlapped has other tags, so the offsets hold
            done += super().read(fresh[done:], tags, first + done)
        return count

    def _next_part(self, samples: np.ndarray, tags: Sequence[Any], first: int) -> tuple[int, np.ndarray]:
        """How many of the samples come before the next change of overlap, and the new ones among those."""
        count = len(samples)
        for tag in tags:
            if pmt.eq(tag.key, _TAG) and tag.offset == first:
                self._length, self._new = pmt.to_python(tag.value)
                self._into_window = 0
            elif pmt.eq(tag.key, _TAG):
                count = min(count, tag.offset - first)
        start, self._into_window = self._into_window, (self._into_window + count) % self._length
        if self._new == self._length:
            return count, samples[:count]
        is_new = np.roll(np.arange(self._length) >= self._length - self._new, -start)
        return count, samples[:count][np.tile(is_new, -(-count // self._length))[:count]]
