"""Whatever viewers do, they make a sensor hold no more than its budget, and those that behave are still served."""

import gc
import json
import socket
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import pytest
import zmq
from assembled import SessionAnalyzer, sensor_and_link
from gnuradio import afterglow
from gnuradio.afterglow.remote import budget, keys
from gnuradio.afterglow.remote.lanes import Kind
from gnuradio.afterglow.remote.snapshot import Snapshot, status_of
from gnuradio.afterglow.remote.viewer import Viewer
from gnuradio.afterglow.remote.window import FrameWindow
from peers import HELLO, messages, raw_socket, refusal, send
from relay import Relay, free_address
from support import environment, noise, wait_until

MIB = 2**20
ROOM_FOR_ONE = dict.fromkeys(Kind, 1)  # answer of each kind
# For each line that it reads, it prints the most that it has held since the line before, over what it held then.
SENSOR = """
import json, re, sys
from pathlib import Path
import numpy as np
from gnuradio import afterglow
from gnuradio.afterglow.remote import budget, viewer

budget.ABANDONED_SECONDS = viewer._STALLED_SECONDS = 1

def kibibytes(name):
    return int(re.search(name + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

with afterglow.Analyzer(2**23, rewind=1, overlap=0, serve=afterglow.Server(*json.loads(sys.argv[1]))) as analyzer:
    analyzer.feed(np.random.default_rng(0).standard_normal(2 * int(sys.argv[2]), np.float32).view(np.complex64))
    analyzer.frame()
    before = 0
    for _ in sys.stdin:
        growth = kibibytes("VmHWM") - before
        Path("/proc/self/clear_refs").write_text("5")
        before = kibibytes("VmRSS")
        print(1024 * growth, flush=True)
"""


@contextmanager
def sensor_process(*server, samples=10_000):
    """Gives a function that returns by how many bytes the sensor's memory has grown, at its peak."""

    def growth():
        print(file=process.stdin, flush=True)
        return int(process.stdout.readline())

    command = [sys.executable, "-c", SENSOR, json.dumps(server), str(samples)]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with subprocess.Popen(command, env=environment(), **pipes) as process:
        try:
            growth()
            yield growth
        finally:
            process.kill()


@contextmanager
def stalled_viewers(address, count, name, **arguments):
    """Each asks one question, and then only says that it is still there."""

    def keep_alive():
        while not done.wait(0.5):
            for each in sockets:
                send(each, kind="ack", packets=0)

    done = threading.Event()
    with ExitStack() as stack:
        sockets = [stack.enter_context(raw_socket(zmq.DEALER, address)) for _ in range(count)]
        for number, each in enumerate(sockets):
            send(each, **HELLO | {"viewer": f"{name} {number}"})
            send(each, kind="ask", number=1, name=name, arguments=arguments, **{"from": 0})
        for each in sockets:
            assert each.poll(30_000)
        thread = threading.Thread(target=keep_alive)
        thread.start()
        stack.callback(thread.join)
        stack.callback(done.set)
        yield


def test_stalled_viewers_neither_fill_the_memory_nor_starve_another():
    address = free_address()
    with sensor_process(address, samples=2**23) as growth:
        with (
            stalled_viewers(address, 31, "cut", start=0, stop=1, low=None, high=None),
            afterglow.connect(address) as sensor,
        ):
            cut = sensor.cut(0, 1)
        assert growth() < 256 * MIB
    assert np.array_equal(cut.samples.view(np.float32), np.random.default_rng(0).standard_normal(2**24, np.float32))


def test_viewers_wait_their_turn(serve, monkeypatch):
    """There is room for one answer and one picture at a time."""
    monkeypatch.setattr("gnuradio.afterglow.remote.service._ROOM", ROOM_FOR_ONE)
    monkeypatch.setattr(budget, "PICTURE_BYTES", 1)
    monkeypatch.setattr(budget, "TRACE_BYTES", 1)
    analyzer, address = serve(rewind=1)
    samples = noise(20_000)
    analyzer.feed(samples)

    def look(number):
        with afterglow.connect(address) as sensor:
            cut = sensor.cut(number / 1000, 0.02)
            return cut.samples.tobytes() == samples[1000 * number :].tobytes(), sensor.frame().max_hold

    with ThreadPoolExecutor(5) as threads:
        for is_exact, max_hold in threads.map(look, range(5)):
            assert is_exact and np.abs(max_hold - analyzer.frame().max_hold).max() < 0.05


def test_a_small_question_does_not_wait_behind_large_ones(serve, monkeypatch):
    monkeypatch.setattr("gnuradio.afterglow.remote.service._ROOM", ROOM_FOR_ONE)
    monkeypatch.setattr("gnuradio.afterglow.remote.answers.LARGE_FROM_BYTES", 100_000)
    monkeypatch.setattr(budget, "ABANDONED_SECONDS", np.inf)
    analyzer, address = serve(rewind=1)
    analyzer.feed(noise(100_000))
    with (
        stalled_viewers(address, 2, "cut", start=0, stop=0.1, low=None, high=None),
        afterglow.connect(address) as sensor,
    ):
        assert len(sensor.cut(0, 0.01).samples) == 10_000


def test_a_viewer_that_lost_its_answer_to_another_gets_it_anew(serve, monkeypatch):
    monkeypatch.setattr("gnuradio.afterglow.remote.service._ROOM", ROOM_FOR_ONE)
    monkeypatch.setattr(budget, "ABANDONED_SECONDS", 0.5)
    analyzer, address = serve(rewind=1, fft_size=64, waterfall_span=1000)  # whose pictures come to a few kB in all
    samples = noise(50_000)
    analyzer.feed(samples)
    with Relay(address, 2e5) as relay, afterglow.connect(relay.address) as far, ThreadPoolExecutor(1) as thread:
        cut = thread.submit(far.cut, 0, 0.05)
        wait_until(lambda: relay.received > 30_000)  # so the cut's 400 kB are on their way
        relay.cut(1000)
        with afterglow.connect(address) as near:
            assert len(near.cut(0, 0.001).samples) == 1000
        relay.bit_rate = 1e12
        relay.cut()
        assert cut.result().samples.tobytes() == samples.tobytes()


@pytest.fixture(params=["plain", "with keys"])
def keyed(request, tmp_path):
    """A server's keys, those of `connect`, and a raw socket's options."""
    if request.param == "plain":
        return (), {}, {}
    roof, roof_secret = keys.create_keys(tmp_path / "roof")
    desk, desk_secret = keys.create_keys(tmp_path / "desk")
    public, secret = keys.key_pair(desk_secret)
    options = dict(curve_publickey=public, curve_secretkey=secret, curve_serverkey=keys.public_key(roof))
    return (str(roof_secret), str(desk)), dict(key=desk_secret, sensor_key=roof), options


def test_a_request_of_many_frames_is_refused(keyed):
    server_keys, viewer_keys, options = keyed
    address = free_address()
    with sensor_process(address, *server_keys) as growth:
        for frames in ([bytes(MIB)] * 500, [b""] * 200_000):
            with (
                raw_socket(zmq.DEALER, address, **options) as peer,
                peer.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor,
            ):
                peer.send_multipart(frames, copy=False)
                assert monitor.poll(30_000)
        assert growth() < 8 * MIB
        with afterglow.connect(address, **viewer_keys) as sensor:
            assert sensor.frame().spectra


def test_the_longest_requests_and_pings_pass(serve, keyed):
    server_keys, _, options = keyed
    _, address = serve(1e6, None, *server_keys)
    with raw_socket(zmq.DEALER, address, heartbeat_ivl=50, heartbeat_timeout=60_000, **options) as peer:
        send(peer, **HELLO)
        for _ in range(5):
            peer.send(b'{"afterglow":1,"kind":"done","number":1}'.ljust(MIB))
        send(peer, kind="ask", number=1, name="hold", arguments={"wanted": False})
        assert next(stream for stream, _ in messages(peer) if stream) == 1


def test_frames_are_counted_however_the_bytes_are_cut():
    stream = bytes(64) + b"\4\5READY" + (b"\3" + (100_000).to_bytes(8, "big") + bytes(100_000)) * 20
    totals = set()
    for step in (3, 4099, len(stream)):
        window = FrameWindow(is_encrypted=False)
        admitted = 0
        for end in range(step, len(stream) + step, step):
            admitted += window.admit(stream[admitted:end])
            if window.is_full:
                break
        totals.add(admitted)
    assert totals == {64 + 7 + 9 * 100_009}
    with pytest.raises(ValueError, match="a handshake may have"):
        FrameWindow(is_encrypted=False).admit(bytes(64) + b"\6" + MIB.to_bytes(8, "big"))


def test_idle_connections_are_limited_and_shut_nobody_out(serve):
    def is_closed(peer):
        with suppress(BlockingIOError):
            while peer.recv(100, socket.MSG_DONTWAIT):
                pass
            return True
        return False

    _, address = serve()
    place = "127.0.0.1", int(address.rpartition(":")[2])
    with afterglow.connect(address) as first, ExitStack() as stack:
        assert first.settings
        peers = [stack.enter_context(socket.create_connection(place)) for _ in range(60)]
        with afterglow.connect(address) as second:
            assert second.settings and first.is_connected
        assert sum(not is_closed(peer) for peer in peers) < budget.MAX_CONNECTIONS


def test_waiting_questions_are_limited(serve):
    _, address = serve()
    with raw_socket(zmq.DEALER, address) as peer:
        send(peer, **HELLO)
        send(peer, kind="ask", number=1, name="cut", arguments=[[]] * 10_000)
        assert "at most 4,096 bytes" in refusal(peer)


def test_long_changes_from_several_threads_all_arrive(serve):
    analyzer, address = serve(allow_control=True)
    points = [(hertz + 1 / 3, 1 / 3) for hertz in range(15_000)]  # half of the longest request
    with afterglow.connect(address) as sensor, ThreadPoolExecutor(3) as threads:
        list(threads.map(sensor.set_correction, [points] * 3))
    assert analyzer.settings.correction == tuple(points)


def test_a_stalled_viewer_keeps_no_rows_or_density_alive():
    viewer = Viewer(0, None)
    viewer.begin_connection({}, None, [], 0)
    with SessionAnalyzer(1e6) as analyzer:
        analyzer.feed(noise(20_000))
        update = analyzer.session.update()
    viewer.send(Snapshot(update, status_of(update)), 0, lambda _: True, may_picture=True)
    parts = [weakref.ref(part) for part in (update.density, update.waterfall)]
    del update, analyzer
    gc.collect()
    assert [part() for part in parts] == [None, None]


def test_a_cut_is_limited_at_the_rate_that_its_samples_had(serve, monkeypatch):
    monkeypatch.setattr("gnuradio.afterglow.remote.answers.MAX_CUT_SAMPLES", 10_000)
    analyzer, address = serve(rewind=1)
    analyzer.feed(noise(50_000))
    with sensor_and_link(address) as (sensor, link):
        link.ask("hold", wanted=True)
        analyzer.set_sample_rate(1e5)
        with pytest.raises(ValueError, match="at most 10,000 samples"):
            sensor.cut(0, 0.05)
        with pytest.raises(ValueError, match="at most 1,048,576 at 1 columns"):
            sensor.spectrogram(0, 3, 2**24, low=0, high=1)
