"""Tags, and a source that the test feeds."""

import queue

import numpy as np
import pmt
from gnuradio import gr
from support import wait_until


def tag(offset, key, value):
    return gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": value, "srcid": pmt.PMT_F})


def rx_time(offset, seconds, fraction):
    return tag(offset, "rx_time", pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(fraction)))


class Tap(gr.sync_block):
    """A source that sends what it is given, when it is given it."""

    def __init__(self):
        gr.sync_block.__init__(self, "tap", None, [np.complex64])
        self.pieces, self.sent = queue.Queue(), 0
        self.set_min_noutput_items(2048)

    def send(self, samples, sink):
        for start in range(0, len(samples), 2048):
            self.pieces.put(samples[start : start + 2048])
        self.sent += len(samples)
        wait_until(lambda: sink.nitems_read(0) == self.sent)

    def work(self, input_items, output_items):
        try:
            piece = self.pieces.get(timeout=0.1)  # after a call that makes nothing, GNU Radio rests for 250 ms
        except queue.Empty:
            return 0
        output_items[0][: len(piece)] = piece
        return len(piece)
