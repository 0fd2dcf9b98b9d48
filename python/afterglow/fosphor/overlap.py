"""gr-fosphor's `overlap_cc`, which makes overlap by repeating samples. `reader.py` takes the repeats out again."""

from typing import Any, NamedTuple

import numpy as np
import pmt
from gnuradio import gr
from numpy.lib.stride_tricks import sliding_window_view

from ..blocks import lifetime
from ..blocks.tags import RADIO_KEYS, Tag

# On a window's first sample: the pair (its length . how many samples at its end are new), which holds from there on.
OVERLAP_KEY = pmt.intern("afterglow_overlap")


class MovedTag(NamedTuple):
    """A stream tag, with its offset in another count of samples."""

    offset: int
    key: Any  # these three are PMTs
    value: Any
    srcid: Any

    @classmethod
    def of(cls, tag: Tag, offset: int) -> "MovedTag":
        return cls(offset, tag.key, tag.value, tag.srcid)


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
        self._announced_hop = 0  # in the last overlap tag; 0 if the next window needs one anyway
        self._samples_in = 0  # over all runs
        self._samples_out = 0  # how many of those have been in a window
        self._waiting_tags: list[MovedTag] = []  # of the others, with offsets that count like `_samples_in`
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
        self._announced_hop = 0  # whoever was connected meanwhile needs telling too
        return True

    def stop(self) -> bool:
        lifetime.running.discard(self)
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1]

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        samples = input_items[0]
        out = output_items[0]
        length = self._length
        if self._samples_out:
            hop = self._hop  # read once, since any thread may set it
            start = hop  # of the next window, in the held samples
            room = len(out) // length  # windows
        else:  # the very first window goes alone, because all its samples are new
            hop = length
            start = 0
            room = 1

        wanted = start + (room - 1) * hop + length - len(self._held)
        stream = np.concatenate([self._held, self._take(samples, max(0, wanted))])
        count = min(room, (len(stream) - start - length) // hop + 1)
        if count <= 0:
            self._held = stream
            return 0
        windows = sliding_window_view(stream[start:], length)[::hop]
        out[: count * length].reshape(count, length)[:] = windows[:count]
        self._held = stream[start + (count - 1) * hop :]
        self._announce(hop)
        self._pass_tags(count, hop)
        return count * length

    def _take(self, samples: np.ndarray, most: int) -> np.ndarray:
        """Consumes up to so many of the input's samples, and keeps a radio's tags on them."""
        taken = samples[:most].copy()  # once they are consumed, the source may write over them
        shift = self._samples_in - self.nitems_read(0)  # GNU Radio counts anew at each start
        for key in RADIO_KEYS:
            for tag in self.get_tags_in_window(0, 0, len(taken), key):
                self._waiting_tags.append(MovedTag.of(tag, tag.offset + shift))
        self._samples_in += len(taken)
        self.consume(0, len(taken))
        return taken

    def _announce(self, hop: int) -> None:
        """Tags the window that is about to go out with the overlap, if that has changed."""
        if hop != self._announced_hop:
            overlap = pmt.cons(pmt.from_long(self._length), pmt.from_long(hop))
            self.add_item_tag(0, self.nitems_written(0), OVERLAP_KEY, overlap)
            self._announced_hop = hop

    def _pass_tags(self, windows: int, hop: int) -> None:
        """Puts a radio's tags on the windows that are about to go out. The last `hop` samples of each are new."""
        end = self._samples_out + windows * hop
        for tag in self._waiting_tags:
            if tag.offset < end:
                window, into_new = divmod(tag.offset - self._samples_out, hop)
                first_new = self.nitems_written(0) + (window + 1) * self._length - hop
                self.add_item_tag(0, first_new + into_new, tag.key, tag.value, tag.srcid)
        self._waiting_tags = [tag for tag in self._waiting_tags if tag.offset >= end]
        self._samples_out = end
