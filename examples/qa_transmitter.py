"""A gr_unittest for a transmitter: it sends 10 bursts of 4 ms, and nothing else."""

import numpy as np
from gnuradio import afterglow, analog, blocks, gr, gr_unittest

RATE = 2e6


class qa_transmitter(gr_unittest.TestCase):
    def test_ten_bursts_and_nothing_else(self):
        flowgraph = gr.top_block()

        # The transmitter. Put yours in its place.
        keying = blocks.vector_source_c(np.tile(np.repeat([0, 0.1, 0], [10_000, 8000, 22_000]), 10))
        transmitter = blocks.rotator_cc(2 * np.pi * 250e3 / RATE)

        # The channel's noise sets how weak a fault may be, and still fail the test.
        noise = analog.noise_source_c(analog.GR_GAUSSIAN, 1e-3, 1)
        channel = blocks.add_cc()
        analyser = afterglow.sink_c(RATE, overlap=0.75, detector=afterglow.EmissionDetector(false_alarms=0.01))
        flowgraph.connect(keying, transmitter, channel, analyser)
        flowgraph.connect(noise, (channel, 1))
        flowgraph.run()

        emitters = afterglow.measure.emitters(analyser.emissions())
        self.assertEqual([emitter.count for emitter in emitters], [10])
        self.assertAlmostEqual(emitters[0].duration, 0.004, delta=0.0002)
        self.assertAlmostEqual(emitters[0].period, 0.02, delta=0.0002)
        self.assertAlmostEqual(emitters[0].frequency, 250e3, delta=500)
        self.assertAlmostEqual(emitters[0].power, -20, delta=0.5)


if __name__ == "__main__":
    gr_unittest.run(qa_transmitter)
