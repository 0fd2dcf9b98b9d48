"""What the port `burst`, live sound and the inspector cost, in CPU time and each beside its peer.

Usage: inside.py [bursts] [sound] [traces]    all by default
"""

import sys
import time

import numpy as np
from harness import in_turn, noise, paired, ratio, report

# isort: split
from gnuradio import afterglow, analog, blocks, filter, gr
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.core.update import Update
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.ui.box import Box
from gnuradio.afterglow.ui.inspection import look_inside
from gnuradio.afterglow.ui.receiver import Receiver

RATE = 2.4e6
SECONDS = 4
OFFSET = 300e3  # Hz, of the signals
PACKET_SAMPLES = 24_000  # 10 ms
SLOT_SAMPLES = 96_000


def cpu_milliseconds(work, count):
    """A contender that gives the process's CPU time for each of the `count` things that `work` does."""

    def measure():
        started = time.process_time()
        work()
        return 1e3 * (time.process_time() - started) / count

    return measure


def packets():
    """2FSK at 20 kBd."""
    samples = noise(round(SECONDS * RATE))
    bits = np.random.default_rng(0).choice([-1, 1], PACKET_SAMPLES // 120)
    packet = 0.1 * np.exp(2j * np.pi * np.cumsum(OFFSET + 10e3 * np.repeat(bits, 120)) / RATE)
    samples.reshape(-1, SLOT_SAMPLES)[:, 40_000 : 40_000 + PACKET_SAMPLES] += packet
    return samples


def source_of(samples):
    """A source that can be rewound, since making one takes longer than what is measured."""
    return blocks.vector_source_c(samples.tolist())


def past_of(samples):
    """The past of a display's stream that has kept all these samples."""
    session = Session(SessionSettings(sample_rate=RATE, rewind=SECONDS)).open()
    session.feed(SampleBlock(samples))
    return session.past


def bursts():
    samples = packets()
    source = source_of(samples)
    count = len(samples) // SLOT_SAMPLES
    past = past_of(samples)

    def run(port):
        source.rewind()
        flowgraph = gr.top_block()
        sink = afterglow.sink_c(RATE, detector=afterglow.EmissionDetector())
        store = blocks.message_debug()
        flowgraph.connect(source, sink)
        flowgraph.msg_connect(sink, port, store, "store")
        flowgraph.run()
        assert store.num_messages() == count

    def cut_all():
        for slot in range(count):
            start = (slot * SLOT_SAMPLES + 40_000) / RATE
            past.cut(start, start + PACKET_SAMPLES / RATE, OFFSET - 20e3, OFFSET + 20e3)

    contenders = {
        "a sink with the port emission": cpu_milliseconds(lambda: run("emission"), count),
        "a sink with the port burst": cpu_milliseconds(lambda: run("burst"), count),
        "cut() of each packet alone": cpu_milliseconds(cut_all, count),
    }
    figures = in_turn(contenders, 7)
    without, with_port, cuts = report("Packets of 10 ms at 2.4 MS/s: ms for each", figures).values()
    ratio("ms that the port burst adds", with_port - without)
    ratio("that over cut()", (with_port - without) / cuts)


def sound():
    times = np.arange(round(SECONDS * RATE)) / RATE
    samples = noise(len(times)) + 0.1 * np.exp(2j * np.pi * OFFSET * times + 3j * np.sin(2e3 * np.pi * times))
    samples = samples.astype(np.complex64)
    source = source_of(samples)
    past = past_of(samples)

    def listen():
        receiver = Receiver(past, (OFFSET - 8e3, OFFSET + 8e3), RATE)
        for tenth in range(10 * SECONDS):
            receiver.piece(max(0, receiver.position), (tenth + 1) / 10)

    def stock_receiver():
        source.rewind()
        flowgraph = gr.top_block()
        channel = filter.freq_xlating_fir_filter_ccf(50, filter.firdes.low_pass(1, RATE, 9e3, 4e3), OFFSET, RATE)
        flowgraph.connect(source, channel, analog.nbfm_rx(48_000, 48_000), blocks.null_sink(gr.sizeof_float))
        flowgraph.run()

    contenders = {
        "listening": cpu_milliseconds(listen, SECONDS),
        "GNU Radio's translating filter and NBFM Receive": cpu_milliseconds(stock_receiver, SECONDS),
    }
    figures = in_turn(contenders, 7)
    report("Narrow FM out of 2.4 MS/s: ms for each second", figures)
    ratio("listening over GNU Radio", paired(*figures.values()))


def traces():
    past = past_of(packets())
    box = Box(0.016, 0.028, OFFSET - 20e3, OFFSET + 20e3)
    update = Update(SessionSettings(sample_rate=RATE))
    figures = in_turn({"a packet of 10 ms": cpu_milliseconds(lambda: look_inside(past, box, update), 1)}, 7)
    report("The inspector's traces and description: ms", figures)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("bursts", "sound", "traces"):
        {"bursts": bursts, "sound": sound, "traces": traces}[name]()
