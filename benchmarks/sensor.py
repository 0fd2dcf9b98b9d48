"""What ten viewers cost a sensor that runs flat out, and what a picture costs the link.

Usage: sensor.py [viewers] [link]    both by default
"""

import itertools
import json
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import zmq
from harness import ROOT, in_turn, noise, paired, ratio, report

# isort: split
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.remote.messages import PACKET, request_bytes
from gnuradio.afterglow.sources import scene

sys.path.append(str(ROOT / "tests" / "helpers"))
from relay import Relay, free_address

VIEWERS, RATE, SECONDS, SETTLING = 10, 200e6, 2.0, 3.0


def watch(address):
    """Viewers that take and acknowledge everything. They decode nothing, which real ones do on their own computers."""
    with zmq.Context() as context, ExitStack() as stack:
        poller, packets, pictures = zmq.Poller(), {}, 0
        for number in range(VIEWERS):
            (socket := stack.enter_context(context.socket(zmq.DEALER))).connect(address)
            about = dict(viewer=str(number), input=0, max_bit_rate=None, sensor="", cursor=None, open=[])
            socket.send(request_bytes("hello", **about))
            packets[socket] = 0
        poller.register(sys.stdin.fileno(), zmq.POLLIN)
        counted_from = time.monotonic() + SETTLING
        while not poller.poll(50):
            for socket in packets:
                while socket.poll(0):
                    _, _, place, length = PACKET.unpack_from(packet := socket.recv())
                    pictures += place + len(packet) - PACKET.size == length and time.monotonic() > counted_from
                    packets[socket] += 1
                socket.send(request_bytes("ack", packets=packets[socket]))
        print(json.dumps(pictures / VIEWERS / (time.monotonic() - counted_from)), flush=True)
        for socket in packets:
            socket.send(request_bytes("bye"))


def viewers():
    address, samples, frame_rates = free_address(), noise(2**22), []
    flowgraph, sink = gr.top_block(), afterglow.sink_c(RATE, overlap=0, serve=address)
    flowgraph.connect(blocks.vector_source_c(samples[: 2**20].tolist(), True), sink)

    def speed():
        first, began = sink.nitems_read(0), time.perf_counter()
        time.sleep(SECONDS)
        return (sink.nitems_read(0) - first) / (time.perf_counter() - began) / 1e6

    def watched():
        command = [sys.executable, __file__, "watch", address]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            time.sleep(SETTLING + 1)
            figure = speed()
            frame_rates.append(json.loads(process.communicate()[0]))
        return figure

    flowgraph.start()
    figures = in_turn({"no viewer": speed, "ten viewers": watched}, 9, warm_up=False)
    flowgraph.stop()
    flowgraph.wait()
    report("sink_c flat out, with no overlap: MS/s", figures)
    report("Each viewer gets", {"frames/s": frame_rates})
    ratio("ten viewers over none", paired(figures["ten viewers"], figures["no viewer"]))


@contextmanager
def playing(arrays, rate, address):
    def play():
        due = time.monotonic()
        while not done.wait((due := due + len(array := next(arrays)) / rate) - time.monotonic()):
            analyzer.feed(array)

    with afterglow.Analyzer(rate, serve=address) as analyzer:
        done, thread = threading.Event(), threading.Thread(target=play)
        thread.start()
        yield analyzer
        done.set()
        thread.join()


def link():
    sources = {"noise at 2 MS/s": (itertools.cycle(noise(6_000_000).reshape(-1, 20_000)), 2e6)}
    sources["the demo"] = scene.arrays(), scene.SAMPLE_RATE
    for (name, source), (bit_rate, delay) in itertools.product(sources.items(), ((1e9, 0), (150e3, 0.2))):
        with (
            playing(*source, address := free_address()) as analyzer,
            Relay(address, bit_rate, delay) as relay,
            afterglow.connect(relay.address) as sensor,
        ):
            time.sleep(10)
            updates, lags, first = [], [], relay.received
            sensor._link.listeners.append(lambda: updates.append(sensor._link.update))  # noqa: B023
            for _ in range(20):
                time.sleep(1)
                lags.append(analyzer._session.update().time - sensor._link.update.time)
            figures = {
                "kbit/s": [(relay.received - first) * 8e-3 / 20],
                "frames/s": [len(updates) / 20],
                "rows/s, of 200": [each.waterfall.rows / 5 for each in updates],
                "densities/s": [len({each.density for each in updates}) / 20],
                "seconds behind": lags,
            }
        report(f"{name}, over {bit_rate / 1e3:g} kbit/s with {delay:g} s each way", figures)


if __name__ == "__main__":
    if sys.argv[1:2] == ["watch"]:
        watch(sys.argv[2])
    else:
        for part in sys.argv[1:] or ("viewers", "link"):
            globals()[part]()
