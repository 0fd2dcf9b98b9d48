"""The port `burst`: each emission's samples, in bounded memory, with losses counted."""

import threading
import tracemalloc
import weakref

import numpy as np
import pmt
import pytest
from gnuradio import afterglow, blocks, gr, pdu
from gnuradio.afterglow.blocks import burst_port
from gnuradio.afterglow.blocks.complex_vector import complex_vector
from gnuradio.afterglow.blocks.sent_message import SentMessage
from gnuradio.afterglow.stages import burst_cutter
from pytest import approx
from support import noise, quantised, wait_until

RATE = 1e6
CENTER = 868e6
SLOT = 60_000  # samples, with one packet in each
SYMBOL = 100
DEVIATION = 7.5e3


def hopping(count, seed=0):
    """FSK packets of 200 bits, each on another frequency. Also each one's start, frequency and bits."""
    random = np.random.default_rng(seed)
    samples = noise(count * SLOT, -46, seed)
    packets = []
    for slot in range(count):
        bits = random.integers(2, size=200)
        offset = random.uniform(-400e3, 400e3)
        shifts = np.convolve(np.repeat(2 * bits - 1, SYMBOL), np.ones(40) / 40, "same")
        start = slot * SLOT + 20_000
        turns = np.cumsum(offset + DEVIATION * shifts) / RATE
        samples[start : start + len(turns)] += 0.03 * np.exp(2j * np.pi * turns)
        packets.append((start / RATE, CENTER + offset, bits))
    return samples, packets


def bits_of(about, samples, start, frequency):
    shifts = np.angle(samples[1:] * samples[:-1].conj()) * about["sample_rate"] / (2 * np.pi)
    times = start + (np.arange(200) + 0.5) * SYMBOL / RATE
    places = np.rint((times - about["time"]) * about["sample_rate"] - 0.5).astype(int)
    return (about["center_frequency"] + shifts[places] > frequency).astype(int)


def pdus_of(sink, *sources):
    flowgraph = gr.top_block()
    store = blocks.message_debug()
    for number, source in enumerate(sources):
        flowgraph.connect(source, (sink, number))
    flowgraph.msg_connect(sink, "burst", store, "store")
    flowgraph.run()
    return [pmt.to_python(store.get_message(number)) for number in range(store.num_messages())]


@pytest.mark.parametrize("kind", ["sink_c", "qt_sink_c", "sink_sc16"])
@pytest.mark.parametrize("on_overload", ["wait", "skip"])
def test_connecting_it_is_enough_and_every_bit_arrives(kind, on_overload):
    samples, packets = hopping(8)
    samples = samples[: -SLOT + 40_000]  # the stream ends with the last packet
    sink = getattr(afterglow, kind)(RATE, center_frequency=CENTER, on_overload=on_overload)
    if kind == "sink_sc16":
        source = blocks.vector_source_s(quantised(samples, np.int16).ravel().tolist(), vlen=2)
    else:
        source = blocks.vector_source_c(samples.tolist())
    pdus = pdus_of(sink, source)

    emissions = sink.emissions()
    assert len(pdus) == len(packets)
    for (about, cut), emission, (start, frequency, bits) in zip(pdus, emissions, packets, strict=True):
        assert about.items() >= emission._asdict().items()
        assert (about["sample_rate"], about["lost"], cut.dtype) == (62_500, 0, np.complex64)
        assert about["center_frequency"] == approx(frequency, abs=2e3)
        assert len(cut) / about["sample_rate"] == approx(0.02, abs=0.002)
        assert np.median(np.abs(cut)) == approx(0.03, rel=0.03)
        np.testing.assert_array_equal(bits_of(about, cut, start, frequency), bits)
    with pytest.raises(ValueError, match="no samples are kept"):
        sink.cut(0.4, 0.41)


def test_unconnected_it_leaves_the_detector_off():
    sink = afterglow.sink_c(RATE)
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.vector_source_c(hopping(1)[0].tolist()), sink)
    flowgraph.run()
    assert sink.settings.detector is None


def test_each_input_labels_its_bursts():
    sources = [blocks.vector_source_c(hopping(2, seed)[0].tolist()) for seed in (1, 2)]
    pdus = pdus_of(afterglow.sink_c(RATE, center_frequency=CENTER, inputs=2), *sources)
    for number, seed in enumerate((1, 2)):
        heard = [about["center_frequency"] for about, _ in pdus if about["input"] == number]
        assert heard == approx([frequency for _, frequency, _ in hopping(2, seed)[1]], abs=2e3)


def test_of_a_long_emission_the_end_is_sent(monkeypatch):
    monkeypatch.setattr(burst_cutter, "MAX_SECONDS", 0.005)
    ((about, cut),) = pdus_of(afterglow.sink_c(RATE), blocks.vector_source_c(hopping(1)[0].tolist()))
    assert len(cut) / about["sample_rate"] == approx(0.005, abs=1e-4)
    assert about["time"] == approx(about["stop"] - 0.005, abs=1e-3)


@pytest.fixture
def cuts(monkeypatch):
    """Each burst that is cut, with the most bytes that cutting it took. The port sends only its first sample."""
    cut = burst_cutter.BurstCutter._cut
    measured = []

    def measuring(cutter, emission, kept):
        cut(cutter, emission, kept)  # which loads scipy
        tracemalloc.start()
        try:
            burst = cut(cutter, emission, kept)
            measured.append((burst, tracemalloc.get_traced_memory()[1]))
        finally:
            tracemalloc.stop()
        return burst._replace(samples=burst.samples[:1])

    monkeypatch.setattr(burst_cutter.BurstCutter, "_cut", measuring)
    return measured


def test_a_long_wide_burst_is_in_memory_once_while_it_is_cut(cuts, tmp_path):
    samples = noise(14_000_000, -60).astype(np.complex64)
    wide = np.fft.ifft(np.fft.fft(noise(100_000, -20)) * (np.abs(np.fft.fftfreq(100_000)) < 0.15))
    samples[3_000_000:13_000_000].reshape(100, -1)[:] += wide.astype(np.complex64)
    samples.tofile(tmp_path / "wide")
    pdus_of(afterglow.sink_c(10e6, on_overload="wait"), blocks.file_source(8, str(tmp_path / "wide")))
    size, peak = max((burst.samples.nbytes, peak) for burst, peak in cuts)
    assert size == 8 * burst_cutter.MAX_SAMPLES and peak < 1.4 * size


def test_a_very_narrow_burst_takes_little_memory_and_keeps_its_level_and_phase(cuts, tmp_path):
    rate, frequency = 2e6, 250_123.0
    samples = noise(12_000_000, -30).astype(np.complex64)
    times = np.arange(6_000_000, 7_800_000) / rate
    samples[6_000_000:7_800_000] += 0.01 * np.exp(2j * np.pi * frequency * times)
    samples.tofile(tmp_path / "narrow")
    sink = afterglow.sink_c(rate, fft_size=16384, band=(200e3, 300e3), on_overload="wait")
    pdus_of(sink, blocks.file_source(8, str(tmp_path / "narrow")))
    ((burst, peak),) = cuts
    assert rate / burst.sample_rate > 4096 and peak < 20e6
    since_start = np.arange(len(burst.samples)) / burst.sample_rate
    turns = frequency * (burst.time + since_start) - burst.center_frequency * since_start
    middle = slice(len(turns) // 3, -len(turns) // 3)
    assert burst.samples[middle] == approx(0.01 * np.exp(2j * np.pi * turns[middle]), abs=0.001)


def test_a_long_delay_takes_a_share_of_the_memory_at_most(monkeypatch, caplog):
    monkeypatch.setattr(burst_cutter, "memory_bytes", lambda: 4 * 8 * 500_000)
    samples = np.concatenate([hopping(1)[0], noise(2_000_000, -46)])
    sink = afterglow.sink_c(RATE, detector=afterglow.EmissionDetector(gap=60))
    assert pdus_of(sink, blocks.vector_source_c(samples)) == []
    assert len(sink.emissions()) == 1 and "has lost 1 emissions" in caplog.text


@pytest.mark.parametrize("count", [0, 1, 1001])
def test_a_vector_has_the_samples_bit_for_bit(count):
    samples = noise(2 * count).astype(np.complex64)[::2]
    vector = complex_vector(samples)
    assert pmt.is_c32vector(vector) and pmt.c32vector_elements(vector) == samples.tolist()


def test_like_widths_get_one_rate_on_both_sides_of_a_step():
    samples = noise(400_000, -60)
    for slot, width in enumerate((29e3, 33e3, 29e3, 120e3)):
        times = np.arange(20_000) / RATE
        samples[slot * 100_000 + 40_000 :][:20_000] += 0.03 * np.exp(1j * np.pi * width * (times - 0.01) ** 2 / 0.02)
    pdus = pdus_of(afterglow.sink_c(RATE), blocks.vector_source_c(samples.tolist()))
    widths = [about["high"] - about["low"] for about, _ in pdus]
    assert widths[0] < 31_250 < widths[1]
    assert [about["sample_rate"] for about, _ in pdus] == [62_500, 62_500, 62_500, 250_000]


class HeldReceiver(gr.basic_block):
    """Takes no message until it is let go."""

    def __init__(self):
        super().__init__("held", None, None)
        self.free = threading.Event()
        self.lost = []
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.take)

    def take(self, message):
        self.free.wait(60)
        self.lost.append(pmt.to_python(pmt.car(message))["lost"])


def behind_a_port(receiver, port="in"):
    outer = gr.hier_block2("receiver", gr.io_signature(0, 0, 0), gr.io_signature(0, 0, 0))
    outer.message_port_register_hier_in("in")
    outer.msg_connect(outer, "in", receiver, port)
    return outer


def start_with(receiver, on_overload, samples, hidden):
    flowgraph = gr.top_block()
    sink = afterglow.sink_c(RATE, on_overload=on_overload)
    if hidden == "receiver":
        receiver = behind_a_port(receiver)
    elif hidden == "sink":
        outer = gr.hier_block2("sink", gr.io_signature(1, 1, 8), gr.io_signature(0, 0, 0))
        outer.message_port_register_hier_out("burst")
        outer.connect(outer, sink)
        outer.msg_connect(sink, "burst", outer, "burst")
        sink = outer
    throttle = blocks.throttle(gr.sizeof_gr_complex, RATE)
    flowgraph.connect(blocks.vector_source_c(samples.tolist(), on_overload == "skip"), throttle, sink)
    flowgraph.msg_connect(sink, "burst", receiver, "in")
    flowgraph.start()
    return flowgraph


@pytest.mark.parametrize("hidden", [None, "receiver", "sink"])
def test_bursts_that_a_receiver_has_no_room_for_are_lost_and_counted(monkeypatch, caplog, hidden):
    monkeypatch.setattr(burst_port, "MAX_QUEUED_BYTES", 25_000)  # three bursts fill it
    receiver = HeldReceiver()
    flowgraph = start_with(receiver, "skip", hopping(4)[0], hidden)
    try:
        wait_until(lambda: "does not keep up" in caplog.text)
        assert receiver.nmsgs(pmt.intern("in")) <= 4  # one more, if a gap has shortened some
        receiver.free.set()
        wait_until(lambda: any(receiver.lost))
    finally:
        receiver.free.set()
        flowgraph.stop()
        flowgraph.wait()


@pytest.mark.parametrize(("hidden", "queued"), [(None, 3), ("receiver", 2)])  # there, the one in hand counts too
def test_a_stream_that_may_wait_does_so_for_its_receiver(monkeypatch, hidden, queued):
    monkeypatch.setattr(burst_port, "MAX_QUEUED_BYTES", 25_000)
    monkeypatch.setattr(burst_port, "_STALL_SECONDS", 60)
    receiver = HeldReceiver()
    flowgraph = start_with(receiver, "wait", hopping(10)[0], hidden)
    wait_until(lambda: receiver.nmsgs(pmt.intern("in")) >= queued)
    assert not receiver.free.wait(1) and receiver.nmsgs(pmt.intern("in")) == queued
    receiver.free.set()
    flowgraph.wait()
    assert receiver.lost == [0] * 10


def test_a_hidden_stock_block_that_keeps_up_loses_nothing(monkeypatch, caplog):
    monkeypatch.setattr(burst_port, "MAX_QUEUED_BYTES", 25_000)
    monkeypatch.setattr(burst_port, "_STALL_SECONDS", 30)
    receiver = behind_a_port(pdu.pdu_set(pmt.intern("key"), pmt.PMT_T), "pdus")  # of which Python keeps nothing
    start_with(receiver, "wait", hopping(10)[0], None).wait()
    assert "lost" not in caplog.text


def test_a_message_is_held_while_any_queue_has_it():
    port = pmt.intern("store")
    receivers = [blocks.message_debug(), blocks.message_debug()]
    message = pmt.cons(pmt.make_dict(), pmt.make_c32vector(10, 0))
    sent = SentMessage(message, 80)
    assert not sent.is_held
    for receiver in receivers:
        receiver.to_basic_block()._post(port, message)
    for receiver in receivers:
        assert sent.is_held
        receiver.delete_head_nowait(port)
    assert not sent.is_held


def test_ready_made_spectra_have_no_bursts_and_say_so(caplog):
    sink = afterglow.sink_vf(RATE, spectrum_rate=10, fft_size=64)
    assert pdus_of(sink, blocks.vector_source_f([-50.0] * 640, vlen=64)) == []
    assert "the port burst sends nothing" in caplog.text


def test_bursts_that_wait_keep_no_old_ring_alive(monkeypatch):
    free = threading.Event()
    monkeypatch.setattr(burst_port.BurstPort, "has_room", lambda *_: free.wait(60))
    receiver = HeldReceiver()
    receiver.free.set()
    flowgraph = gr.top_block()
    sink = afterglow.sink_c(RATE, on_overload="skip")
    flowgraph.connect(blocks.vector_source_c(hopping(4)[0].tolist(), True), blocks.throttle(8, RATE), sink)
    flowgraph.msg_connect(sink, "burst", receiver, "in")
    flowgraph.start()
    try:
        wait_until(sink.emissions)
        ring = weakref.ref(sink._session.past.samples.kept().store)
        sink.set_detector(None)
        wait_until(lambda: sink._session.past.samples.kept().store is not ring())
        sink.set_detector(afterglow.EmissionDetector())
        wait_until(lambda: ring() is None, seconds=20)
    finally:
        free.set()
        flowgraph.stop()
        flowgraph.wait()
