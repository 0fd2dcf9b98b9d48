"""What a band, a correction, the two compensations and several inputs cost, each beside its peer.

Usage: band.py [feed] [compensation] [flowgraphs]    all by default
"""

import sys
import time

import numpy as np
from harness import in_turn, noise, paired, ratio, report, timed

# isort: split
from gnuradio import afterglow

RATE = 200e6
SAMPLES = noise(2**24)


def band_for(decimation):
    return 1e6, 1e6 + 0.75 * RATE / decimation


def feed():
    def contender(**settings):
        analyzer, passes = afterglow.Analyzer(RATE, **settings), 4
        return timed(lambda: ([analyzer.feed(SAMPLES) for _ in range(passes)], analyzer.frame()), passes * len(SAMPLES))

    feeds = {"whole": contender(overlap=0), "whole, corrected": contender(overlap=0, correction=[(0, 1), (1e6, 2)])}
    for decimation in (8, 16, 64, 2**16):
        for overlap in (0, 0.75):
            feeds[f"{decimation}x, overlap {overlap}"] = contender(band=band_for(decimation), overlap=overlap)
    figures = in_turn(feeds, 15)
    report("Analyzer.feed of noise: MS/s", figures)
    for name in list(feeds)[1:]:
        ratio(f"{name} over the whole band with no overlap", paired(figures[name], figures["whole"]))


def compensation():
    """The stream has both faults, so that there is something to take out. The warm-up covers the first probes."""
    signal = SAMPLES + np.resize(0.1 * np.exp(0.25j * np.pi * np.arange(8)), len(SAMPLES))
    floats = (signal + 0.05 * signal.conj() + 0.1).astype(np.complex64)
    integers = np.rint(128 * floats.view(np.float32)).astype(np.int8).reshape(-1, 2)

    def contender(samples, **settings):
        analyzer = afterglow.Analyzer(**{"sample_rate": RATE} | settings)
        passes = 8
        return timed(lambda: ([analyzer.feed(samples) for _ in range(passes)], analyzer.frame()), passes * len(samples))

    cases = {
        "no overlap": (floats, dict(overlap=0)),
        "no overlap, 8 bits": (integers, dict(overlap=0)),
        "75%": (floats, dict(overlap=0.75)),
        "2.4 MS/s, defaults": (floats, dict(sample_rate=2.4e6)),
        "16x, around the centre": (floats, dict(overlap=0, band=(-RATE / 50, RATE / 50))),
    }
    for name, (samples, settings) in cases.items():
        both = contender(samples, remove_dc=True, balance_iq=True, **settings)
        figures = in_turn({"off": contender(samples, **settings), "on": both}, 15)
        report(f"remove_dc and balance_iq, {name}: MS/s", figures)
        ratio("on over off", paired(figures["on"], figures["off"]))


def flowgraphs():
    from gnuradio import blocks, filter, gr
    from gnuradio.fft import window

    values = SAMPLES[: 2**18].tolist()

    def contender(*chains):
        """Each chain follows a source of its own."""
        flowgraph, sources = gr.top_block(), [blocks.vector_source_c(values, True) for _ in chains]
        for source, chain in zip(sources, chains, strict=True):
            flowgraph.connect(source, *chain)

        def read():
            return np.array([sum(source.nitems_written(0) for source in sources) / 1e6, time.perf_counter()])

        def rate():
            flowgraph.start()
            time.sleep(0.3)
            before = read()
            time.sleep(1)
            samples, seconds = read() - before
            flowgraph.stop()
            flowgraph.wait()
            time.sleep(0.2)  # for the backlog
            return samples / seconds

        return rate

    for decimation in (8, 64):
        # The least that keeps the band flat and 90 dB from aliases. Ours keeps them out of all its bins.
        rate, (low, high) = RATE / decimation, band_for(decimation)
        taps = filter.firdes.low_pass_2(1, RATE, rate / 2, rate - (high - low), 90, window.WIN_KAISER, 9)
        translating = filter.freq_xlating_fir_filter_ccf(decimation, taps, (low + high) / 2, RATE)
        peer = contender([translating, afterglow.sink_c(rate, overlap=0.75)])
        ours = contender([afterglow.sink_c(RATE, band=(low, high), overlap=0.75)])
        figures = in_turn({"band": ours, "filter": peer, "null sink": contender([blocks.null_sink(8)])}, 5)
        report(f"A flowgraph that decimates by {decimation}; the filter has {len(taps)} taps: MS/s", figures)
        ratio("band over the frequency translating filter", paired(figures["band"], figures["filter"]))

    sink = afterglow.sink_c(RATE, inputs=4, overlap=0)
    one = contender(*([(sink, number)] for number in range(4)))
    figures = in_turn({"inputs": one, "sinks": contender(*([afterglow.sink_c(RATE, overlap=0)] for _ in range(4)))}, 5)
    report("Four streams: MS/s in all", figures)
    ratio("one sink with four inputs over four sinks", paired(figures["inputs"], figures["sinks"]))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("feed", "compensation", "flowgraphs"):
        globals()[part]()
