"""The two ways in which a scenario's samples reach the product: an `Analyzer`, and a sink in a running flowgraph."""

import queue
import time
from fractions import Fraction

import numpy as np
import pmt
from gnuradio import afterglow, blocks, gr
from streams import rx_time, tag

_DATE = 1_800_000_000  # Unix time of the radio's first sample
_TUNING_TAGS = {"center_frequency": "rx_freq", "sample_rate": "rx_rate"}


def eventually(condition, seconds=20):
    """Whether the condition comes true. The limit only ends a run that would otherwise hang."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    return True


class AnalyzerDriver:
    bursts = None

    def __init__(self, keywords):
        self.analyzer = afterglow.Analyzer(**keywords)

    def feed(self, samples):
        self.analyzer.feed(samples)

    def close(self):
        self.analyzer.close()


class SinkDriver:
    """A `sink_c` behind a radio that tags its first sample, its retunes and its gaps."""

    def __init__(self, keywords):
        self.analyzer = afterglow.sink_c(**keywords)
        self._radio = _Radio()
        self._flowgraph = gr.top_block()
        self._flowgraph.connect(self._radio, self.analyzer)
        self._store = blocks.message_debug() if keywords.get("detector") else None  # or it would switch that on
        if self._store:
            self._flowgraph.msg_connect(self.analyzer, "burst", self._store, "store")
        self._flowgraph.start()
        self._sent = 0
        self._clock = Fraction(_DATE)
        self._tuning = {}  # by keyword, as the radio has tagged it
        self._tags = []  # for the next sample
        self._built = None

    @property
    def bursts(self):
        """The PDUs of the port `burst` so far, or None if it is not connected."""
        return self._store and [pmt.to_python(self._store.get_message(n)) for n in range(self._store.num_messages())]

    def tag(self, keyword, value):
        """Tags the next sample with a new centre or rate, and returns whether it did. A repeated tag says nothing."""
        if not self._sent or value in (self._tuning[keyword], getattr(self.analyzer.settings, keyword)):
            return False
        self._tag_tuning(keyword, value)
        return True

    def skip(self, count):
        self._clock += count / Fraction(self._tuning["sample_rate"])
        self._tag_time()

    def feed(self, samples):
        if not len(samples):
            return
        if not self._sent:
            for keyword in _TUNING_TAGS:
                self._tag_tuning(keyword, getattr(self.analyzer.settings, keyword))
            self._tag_time()
        self._radio.pieces.put((samples, self._tags))
        self._tags = []
        self._sent += len(samples)
        self._clock += len(samples) / Fraction(self._tuning["sample_rate"])
        assert eventually(lambda: self.analyzer.nitems_read(0) == self._sent), "the sink takes no more samples"
        target = (self.analyzer.settings.fft_size, self.analyzer.settings.device)
        if target != self._built:
            self.analyzer.frame()  # or the next setter could abandon a size that these samples are queued for
            self._built = target

    def close(self):
        self._radio.pieces.put(None)
        self._flowgraph.wait()

    def _tag_tuning(self, keyword, value):
        self._tuning[keyword] = value
        self._tags.append(tag(self._sent, _TUNING_TAGS[keyword], pmt.from_double(value)))

    def _tag_time(self):
        self._tags.append(rx_time(self._sent, int(self._clock), float(self._clock % 1)))


class _Radio(gr.sync_block):
    """A source that sends each piece of samples and tags as it comes, and ends at None."""

    def __init__(self):
        gr.sync_block.__init__(self, "radio", None, [np.complex64])
        self.pieces = queue.Queue()
        self._rest = ()

    def work(self, input_items, output_items):
        if not len(self._rest):
            piece = self.pieces.get()
            if piece is None:
                return -1
            self._rest, tags = piece
            for each in tags:
                self.add_item_tag(0, each)
        count = min(len(self._rest), len(output_items[0]))
        output_items[0][:count] = self._rest[:count]
        self._rest = self._rest[count:]
        return count


DRIVERS = {"Analyzer": AnalyzerDriver, "sink_c": SinkDriver}
