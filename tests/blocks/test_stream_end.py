"""What only the end of a stream completes still reaches the ports, and a sink that is refused holds nothing."""

import socket
from pathlib import Path

import numpy as np
import pmt
import pytest
from gnuradio import afterglow, blocks, gr
from pytest import approx
from relay import free_address
from streams import Tap
from support import flat, noise, tone, wait_until

PORTS = ("spectrum", "trigger", "emission")
ITEM = gr.sizeof_gr_complex


def ends_in_a_burst(count=300_000):
    """The burst lasts for the last 1.5 ms at 1 MS/s."""
    samples = noise(count, -60)
    samples[-1500:] += tone(1500, 0.25, -20)
    return samples


def source_of(samples):
    return blocks.vector_source_c(samples.tolist())


def messages(store):
    return [pmt.to_python(store.get_message(number)) for number in range(store.num_messages())]


def listen(flowgraph, sink):
    stores = {port: blocks.message_debug() for port in PORTS}
    for port, store in stores.items():
        flowgraph.msg_connect(sink, port, store, "store")
    return stores


def source_in_a_hierarchy(source):
    outer = gr.hier_block2("source", gr.io_signature(0, 0, 0), gr.io_signature(1, 1, ITEM))
    outer.connect(source, outer)
    return outer


def sink_in_a_hierarchy(sink):
    outer = gr.hier_block2("sink", gr.io_signature(1, 1, ITEM), gr.io_signature(0, 0, 0))
    outer.connect(outer, sink)
    for port in PORTS:
        outer.message_port_register_hier_out(port)
        outer.msg_connect(sink, port, outer, port)
    return outer


@pytest.mark.parametrize("on_overload", ["wait", "skip"])
@pytest.mark.parametrize(
    ("kind", "wrap_source", "wrap_sink"),
    [("sink_c", 0, 0), ("sink_c", 2, 0), ("sink_c", 0, 2), ("qt_sink_c", 1, 1)],
)
def test_the_last_messages_arrive(tmp_path, kind, wrap_source, wrap_sink, on_overload):
    stages = dict(trigger=flat(-35, directory=tmp_path), detector=afterglow.EmissionDetector())
    sink = getattr(afterglow, kind)(1e6, on_overload=on_overload, frame_rate=0.01, **stages)
    source = source_of(ends_in_a_burst())
    for _ in range(wrap_source):
        source = source_in_a_hierarchy(source)
    for _ in range(wrap_sink):
        sink = sink_in_a_hierarchy(sink)
    flowgraph = gr.top_block()
    flowgraph.connect(source, sink)
    stores = listen(flowgraph, sink)
    flowgraph.run()

    (event,) = messages(stores["trigger"])
    assert event["frequency"] == approx(250e3, abs=2e3) and Path(event["path"]).exists()
    (emission,) = messages(stores["emission"])
    assert (emission["start"], emission["frequency"]) == (approx(0.2985, abs=0.001), approx(250e3, abs=2e3))
    times = [about["time"] for about, _ in messages(stores["spectrum"])]
    assert times[-1] == approx(0.3) and len(set(times)) == len(times)


def test_the_shortest_input_ends_the_stream_for_all():
    flowgraph = gr.top_block()
    sink = afterglow.sink_c(1e6, inputs=2, trigger=flat(-35), detector=afterglow.EmissionDetector())
    flowgraph.connect(blocks.vector_source_c(ends_in_a_burst().tolist(), True), (sink, 0))
    flowgraph.connect(source_in_a_hierarchy(source_of(ends_in_a_burst())), (sink, 1))
    stores = listen(flowgraph, sink)
    flowgraph.run()
    for port in ("trigger", "emission"):
        assert sorted(each["input"] for each in messages(stores[port])) == [0, 1]


@pytest.mark.parametrize("count", [0, 1])
def test_a_stream_with_hardly_a_sample_ends_its_receivers(count):
    flowgraph = gr.top_block()
    sink = afterglow.sink_c(1e6, trigger=flat(-35), detector=afterglow.EmissionDetector())
    flowgraph.connect(source_of(noise(count)), sink)
    stores = listen(flowgraph, sink)
    flowgraph.run()
    assert [messages(store) for store in stores.values()] == [[], [], []]


def test_a_receiver_of_two_sinks_lasts_for_the_longer_stream():
    flowgraph = gr.top_block()
    store = blocks.message_debug()
    for count in (20_000, 1_000_000):
        sink = afterglow.sink_c(1e6, trigger=flat(-35))
        flowgraph.connect(source_of(ends_in_a_burst(count)), sink)
        flowgraph.msg_connect(sink, "trigger", store, "store")
    flowgraph.run()
    assert sorted(each["time"] for each in messages(store)) == approx([0.018, 0.998], abs=0.001)


def test_a_second_run_sends_each_message_once():
    flowgraph = gr.top_block()
    source = source_of(ends_in_a_burst())
    sink = afterglow.sink_c(1e6, detector=afterglow.EmissionDetector())
    flowgraph.connect(source, sink)
    stores = listen(flowgraph, sink)
    flowgraph.run()
    source.rewind()
    flowgraph.run()
    assert [each["start"] for each in messages(stores["emission"])] == approx([0.2985, 0.5985], abs=0.001)


def test_ports_are_rewired_under_lock_and_a_live_stream_is_taken_whole():
    flowgraph = gr.top_block()
    tap = Tap()
    sink = afterglow.sink_c(1e6, trigger=flat(-35, holdoff=0), detector=afterglow.EmissionDetector())
    flowgraph.connect(tap, sink)
    kept = listen(flowgraph, sink)["trigger"]
    dropped = blocks.message_debug()
    added = blocks.message_debug()
    flowgraph.msg_connect(sink, "trigger", dropped, "store")
    burst = np.concatenate([ends_in_a_burst(10_000), noise(20_000, -60)])
    flowgraph.start()
    try:
        tap.send(burst, sink)  # which returns once the sink has taken the last sample
        wait_until(lambda: kept.num_messages() == dropped.num_messages() == 1)
        flowgraph.lock()
        flowgraph.msg_disconnect(sink, "trigger", dropped, "store")
        flowgraph.msg_connect(sink, "trigger", added, "store")
        flowgraph.unlock()
        tap.sent = sink.nitems_read(0)
        tap.send(burst, sink)
        wait_until(lambda: (kept.num_messages(), added.num_messages()) == (2, 1))
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert (dropped.num_messages(), dropped.nmsgs(pmt.intern("store"))) == (1, 0)


@pytest.mark.parametrize(
    ("kind", "wrong"),
    [
        ("sink_c", dict(spectrum_rate=10)),
        ("qt_sink_c", dict(spectrum_rate=10)),
        ("qt_sink_c", dict(labels=5)),
        ("qt_sink_c", dict(view="missing.json")),
        ("qt_sink_c", dict(traces=["best"])),
    ],
    ids=str,
)
def test_a_sink_that_is_refused_holds_no_file_and_no_address(tmp_path, kind, wrong):
    address = free_address()
    with pytest.raises(ValueError, match=next(iter(wrong))) as refusal:  # which keeps the half-made block alive
        getattr(afterglow, kind)(1e6, history_file=tmp_path / "night.afterglow", serve=address, **wrong)
    assert not list(tmp_path.iterdir()), refusal
    with socket.socket() as other:
        other.bind(("127.0.0.1", int(address.rpartition(":")[2])))


@pytest.mark.parametrize(("kind", "inputs"), [("sink_c", 1), ("qt_sink_c", 1), ("qt_sink_c", 2)])
def test_a_sink_whose_address_is_busy_holds_no_file(tmp_path, kind, inputs):
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        other.listen()
        address = f"tcp://127.0.0.1:{other.getsockname()[1]}"
        with pytest.raises(ValueError, match="in use") as refusal:
            getattr(afterglow, kind)(1e6, inputs=inputs, history_file=tmp_path / "night.afterglow", serve=address)
    assert not list(tmp_path.iterdir()), refusal
