"""A gr_unittest for an amplifier, which fails if it is driven too hard. Try `DRIVE=0 python3 qa_amplifier.py`."""

import os

import numpy as np
from gnuradio import afterglow, blocks, filter, gr, gr_unittest

RATE = 1e6
SYMBOL_RATE = 125e3
CHANNEL = 170e3  # Hz
SPACING = 200e3
DRIVE = float(os.environ.get("DRIVE", -15))  # dB of mean power over the amplifier's saturation

# Levels at the output, in dBFS per bin.
MASK = [
    (-500e3, -75),
    (-200e3, -75),
    (-100e3, -60),
    (-90e3, -15),
    (90e3, -15),
    (100e3, -60),
    (200e3, -75),
    (500e3, -75),
]


class amplifier(gr.sync_block):
    """An amplifier that saturates softly. Put yours in its place."""

    def __init__(self):
        super().__init__("amplifier", [np.complex64], [np.complex64])

    def work(self, input_items, output_items):
        samples = input_items[0]
        output_items[0][:] = samples / (1 + abs(samples) ** 4) ** 0.25
        return len(samples)


class qa_amplifier(gr_unittest.TestCase):
    def test_it_keeps_to_its_channel(self):
        flowgraph = gr.top_block()
        symbols = blocks.vector_source_c(1j ** np.random.default_rng(1).integers(4, size=25_000))
        factor = round(RATE / SYMBOL_RATE)
        taps = filter.firdes.root_raised_cosine(factor * 10 ** (DRIVE / 20), RATE, SYMBOL_RATE, 0.35, 32 * factor + 1)
        shaper = filter.interp_fir_filter_ccf(factor, taps)
        under_test = amplifier()
        analyser = afterglow.sink_c(RATE, rewind=1)
        flowgraph.connect(symbols, shaper, under_test, analyser)
        flowgraph.run()

        frame = analyser.frame()
        neighbours = afterglow.measure.adjacent_channel_power(frame, 0, CHANNEL, SPACING)
        self.assertLess(max(neighbours), -50, "too many dBc in the adjacent channel")
        self.assertGreater(afterglow.measure.margin(frame, MASK).db, 0, "over the mask")
        (crest,) = afterglow.measure.ccdf(analyser.cut(0.01, 0.19), [0.001])
        self.assertGreater(crest, 3, "its peaks are squashed")


if __name__ == "__main__":
    gr_unittest.run(qa_amplifier)
