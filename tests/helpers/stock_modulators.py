"""Makers for `modulated.drawn` that use GNU Radio's own modulators, so that the signals are not all of our making."""

from functools import partial

import numpy as np
from gnuradio import analog, blocks, digital, gr
from gnuradio.afterglow.signals.description import Description
from modulated import MAX_SAMPLES, Sent, log_uniform, resampled, sound

PERIOD = 8  # samples a symbol of the modulators, whose output is then resampled
CONSTELLATIONS = {
    "BPSK": digital.constellation_bpsk,
    "QPSK": digital.constellation_qpsk,
    "8PSK": digital.constellation_8psk,
    "QAM": digital.constellation_16qam,
}


def output_of(*chain):
    flowgraph = gr.top_block()
    sink = blocks.vector_sink_c()
    flowgraph.connect(*chain, sink)
    flowgraph.run()
    return np.array(sink.data())


def random_bytes(data, count):
    return blocks.vector_source_b(data.symbols(count, 256).tolist())


def at_period(samples, period, modulation, outer=None):
    """`outer` is the deviation in cycles a symbol."""
    samples, ratio = resampled(samples, period / PERIOD)
    rate = 1 / (PERIOD * ratio)
    return Sent(samples, Description(modulation, rate, outer and outer * rate))


def constellation(data, count, period, modulation):
    points = CONSTELLATIONS[modulation]().base()
    modulator = digital.generic_mod(points, False, PERIOD, excess_bw=data.rng.uniform(0.15, 1))
    source = random_bytes(data, (count + 11) * points.bits_per_symbol() // 8)  # the filter holds some back
    return at_period(output_of(source, modulator), period, modulation)


def gmsk(data, count, period):
    modulator = digital.gmsk_mod(PERIOD, bt=data.rng.uniform(0.3, 0.5))
    return at_period(output_of(random_bytes(data, count // 8 + 1), modulator), period, "2FSK", 0.25)


def gfsk(data, count, period):
    index = log_uniform(data.rng, 0.3, 3)
    modulator = digital.gfsk_mod(PERIOD, sensitivity=np.pi * index / PERIOD, bt=data.rng.uniform(0.35, 1))
    samples = output_of(random_bytes(data, count // 8 + 1), modulator)
    return at_period(samples, max(period, 1.5 * index + 1.2), "2FSK", index / 2)


def four_tones(data, count, period):
    index = log_uniform(data.rng, 0.25, 1)
    source = blocks.vector_source_b(((2 * data.symbols(count, 4) - 3) % 256).tolist())
    modulator = digital.cpmmod_bc(analog.cpm.LREC, index, PERIOD, 1)
    return at_period(output_of(source, modulator), max(period, 4.5 * index + 1.2), "4FSK", 1.5 * index)


def ofdm(data, count, period):
    prefix = int(data.rng.choice([8, 16]))
    ratio = min(period * 52 / 64, MAX_SAMPLES / 50 / 80)
    packet = 240  # bytes, in 20 symbols
    packets = max(2, min(count, int(MAX_SAMPLES / ratio / 80)) // 23)
    tagger = blocks.stream_to_tagged_stream(1, 1, packet, "length")
    modulator = digital.ofdm_tx(64, prefix, "length", bps_payload=2)
    samples, ratio = resampled(output_of(random_bytes(data, packets * packet), tagger, modulator), ratio)
    return Sent(samples, Description("OFDM", 1 / (64 + prefix) / ratio))


def fm(data, count, period):
    index = log_uniform(data.rng, 0.7, 5)
    highest = min(0.5 / period, 0.3 / (1 + index))
    source = blocks.vector_source_f(sound(data.rng, min(MAX_SAMPLES, int(2 * count / highest)), highest).tolist())
    samples = output_of(source, analog.frequency_modulator_fc(2 * np.pi * index * highest))
    return Sent(samples, Description("FM", deviation=index * highest))


MAKERS = {
    "FM": fm,
    "GMSK": gmsk,
    "GFSK": gfsk,
    "4FSK": four_tones,
    **{name: partial(constellation, modulation=name) for name in CONSTELLATIONS},
    "OFDM": ofdm,
}
