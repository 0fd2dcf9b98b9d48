"""The two ways in which a scenario's samples reach the product: an `Analyzer`, and a sink in a running flowgraph."""

import queue
import time
from fractions import Fraction

import numpy as np
import pmt
from gnuradio import afterglow, gr
from streams import rx_time, tag

_DATE = 1_800_000_000  # Unix time of the radio's first sample


def eventually(condition, seconds=20):
    """Whether the condition comes true. The limit only ends a run that would otherwise hang."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    return True


class AnalyzerDriver:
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
        self._flowgraph.start()
        self._sent = 0
        self._clock = Fraction(_DATE)
        self._tags = {}  # for the next sample
        self._has_gap = False
        self._built = None

    def retune(self, center):
        self._tags["rx_freq"] = center

    def skip(self, count):
        self._clock += count / Fraction(self.analyzer.settings.sample_rate)
        self._has_gap = True

    def feed(self, samples):
        if not len(samples):
            return
        settings = self.analyzer.settings
        self._radio.pieces.put((samples, self._next_tags(settings)))
        self._sent += len(samples)
        self._clock += len(samples) / Fraction(settings.sample_rate)
        assert eventually(lambda: self.analyzer.nitems_read(0) == self._sent), "the sink takes no more samples"
        if self._built != (settings.fft_size, settings.device):
            self.analyzer.frame()  # or the next setter could abandon a size that these samples are queued for
            self._built = (settings.fft_size, settings.device)

    def close(self):
        self._radio.pieces.put(None)
        self._flowgraph.wait()

    def _next_tags(self, settings):
        if not self._sent:
            self._tags = {"rx_freq": settings.center_frequency, "rx_rate": settings.sample_rate}
        tags = [tag(self._sent, key, pmt.from_double(value)) for key, value in self._tags.items()]
        if self._has_gap or not self._sent:
            tags.append(rx_time(self._sent, int(self._clock), float(self._clock % 1)))
        self._tags = {}
        self._has_gap = False
        return tags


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
