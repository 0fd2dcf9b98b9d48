"""The recorded exchange still works, and neither side is harmed by what the other sends."""

import base64
import copy
import json
import random
import threading
import zlib
from contextlib import suppress
from socket import create_connection

import numpy as np
import pytest
import zmq
from gnuradio import afterglow
from gnuradio.afterglow.remote.decoder import Decoder
from gnuradio.afterglow.remote.messages import DAMAGE, Array, Packer, Unpacker
from peers import HEADER, HELLO, REFUSAL, greeted, messages, packet, raw_socket, refusal, send
from pytest import approx
from relay import free_address
from support import ROOT, damaged, flat, tone, wait_until

EXCHANGE = [json.loads(line) for line in (ROOT / "tests" / "stored" / "exchange-1.jsonl").read_text().splitlines()]
REQUESTS = [each["viewer"] for each in EXCHANGE if "viewer" in each]
PACKETS = [base64.b64decode(each["sensor"]) for each in EXCHANGE if "sensor" in each]
QUESTIONS = [request for request in REQUESTS if request["kind"] == "ask"]
# What the recorded sensor was given, after 0.2 s of noise.
SETTINGS = dict(sample_rate=1e5, center_frequency=1e8, fft_size=64, rewind=1, allow_control=True)
BURST = tone(2000, 0.25, -20)
ODD = [None, True, -1, 0, 1, 3, 2**31, 2**70, 1e300, -1e300, 0.5, float("nan"), float("inf"), "", "<b>\x1b[2J", [], {}]
ODD += [[1, 2], [[0, 0]], {"array": ["f8", [2**20, 2**20], 0]}]


def of_stream(stream):
    return [each for each in PACKETS if HEADER.unpack_from(each)[1] == stream]


def recorded_pictures():
    unpacker, data = Unpacker(), b""
    for each in of_stream(0):
        if len(data := data + each[HEADER.size :]) == HEADER.unpack_from(each)[3]:
            yield unpacker.unpack(data)
            data = b""


def mutated(value, chance):
    """With one value somewhere inside changed or dropped."""
    holder = outer = [copy.deepcopy(value)]
    key = 0
    while isinstance(inner := holder[key], dict | list) and inner and (holder is outer or chance.random() < 0.85):
        holder, key = inner, chance.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
    if isinstance(inner, np.ndarray) and chance.random() < 0.7:
        holder[key] = chance.choice([inner.T, inner[:0], inner[:, :1], inner[::-1] * 99, inner + np.nan, inner.ravel()])
    elif chance.random() < 0.1:
        del holder[key]
    else:
        holder[key] = chance.choice(ODD)
    return outer[0]


def test_a_viewer_understands_the_recorded_sensor():
    def replay():
        viewer = greeted(socket)
        for each in EXCHANGE:
            if "sensor" in each:
                socket.send_multipart([viewer, base64.b64decode(each["sensor"])])
            elif each["viewer"]["kind"] == "ask":
                while json.loads(socket.recv_multipart()[1])["kind"] != "ask":
                    pass

    with raw_socket(zmq.ROUTER, address := free_address()) as socket, afterglow.connect(address) as sensor:
        (thread := threading.Thread(target=replay)).start()
        cut, picture = sensor.cut(0.2, 0.205), sensor.spectrogram(0, 0.4, 4)
        stretch = sensor._link.ask("stretch")
        frame, (event,), (emission,) = sensor.frame(), sensor.events(), sensor.emissions()
        sensor.set_reference_level(-10)
        thread.join()
        assert sensor.settings.reference_level == -10 and sensor.settings.trigger == flat(-40)
    assert cut.samples == approx(BURST[:500], abs=0.01) and (cut.time, cut.center_frequency) == (0.2, 1e8)
    assert (event.frequency, emission.frequency) == approx((100.025e6, 100.025e6), abs=20)
    assert (event.level, emission.power, frame.max_hold[48]) == approx((-20, -20, -20), abs=0.3)
    for levels in (frame.waterfall, picture.levels[2], Decoder().update(stretch["picture"]).traces.levels):
        assert np.nanmax(levels) == approx(-20, abs=0.5)
    assert frame.levels[frame.density[:, 48] > 0].max() == approx(-20, abs=2) and frame.noise_floor.max() < -60


def test_a_sensor_understands_the_recorded_viewer(serve):
    analyzer, address = serve(**SETTINGS)
    analyzer.feed(np.concatenate([np.zeros(20_000), BURST, np.zeros(20_000)]))
    with raw_socket(zmq.DEALER, address) as socket:
        incoming = messages(socket)
        send(socket, **REQUESTS[0])
        first = Unpacker().unpack(next(incoming)[1])
        assert first.keys() >= next(recorded_pictures()).keys() - {"noise_floor"}
        for keyword, value in next(recorded_pictures())["settings"].items():
            assert (
                value is None or first["settings"][keyword] is None or type(first["settings"][keyword]) is type(value)
            )
        for request in QUESTIONS:
            send(socket, **request)
            stream, data = next(each for each in incoming if each[0])
            recorded = b"".join(each[HEADER.size :] for each in of_stream(request["number"]))
            assert stream == request["number"] and Unpacker().unpack(data).keys() >= Unpacker().unpack(recorded).keys()
    assert analyzer.settings.reference_level == -10


def assert_serves(analyzer, address):
    with afterglow.connect(address) as sensor:
        assert sensor.frame().spectra == analyzer.frame().spectra


@pytest.mark.parametrize(
    ("frames", "words"),
    [
        ([b"\x80\x04K\x01."], "damaged"),
        ([b"[" * 500_000], "damaged"),
        ([b"{}", b"{}"], "one frame"),
        ([json.dumps(HELLO | {"afterglow": 2}).encode()], "speaks version 1 of the protocol, not 2"),
        ([json.dumps(HELLO | {"max_bit_rate": 1}).encode()], "from 16000"),
        ([json.dumps(QUESTIONS[0]).encode()], "begin with hello"),
    ],
    ids=range(6),
)
def test_a_bad_first_request_is_refused(serve, frames, words):
    _, address = serve()
    with raw_socket(zmq.DEALER, address) as socket:
        socket.send_multipart(frames)
        assert words in refusal(socket)


def test_a_peer_without_a_handshake_is_dropped(serve):
    hello, port = json.dumps(HELLO).encode(), int(serve()[1].rpartition(":")[2])
    with create_connection(("127.0.0.1", port), 30) as peer, suppress(ConnectionResetError):
        peer.sendall(b"\1\0" + bytes([len(hello) + 1, 0]) + hello)
        assert len(peer.makefile("rb").read(500)) < 100


def test_too_much_is_refused(serve, monkeypatch):
    monkeypatch.setattr("gnuradio.afterglow.remote.service.MAX_REQUESTS", 50)  # which a slow machine reaches too
    analyzer, address = serve(**SETTINGS)
    analyzer.feed(BURST)
    for requests, words in (
        ([dict(kind="ack", packets=0)] * 900, "requests a second"),
        ([dict(kind="ack", packets=10**6)], "acknowledged"),
        ([QUESTIONS[0] | {"number": number} for number in range(1, 10)], "at most 8"),
    ):
        with raw_socket(zmq.DEALER, address) as socket:
            for request in [HELLO, *requests]:
                send(socket, **request)
            assert words in refusal(socket)
    with raw_socket(zmq.DEALER, address) as socket, socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
        socket.send(bytes(2**21))
        assert monitor.poll(30_000)
    monkeypatch.setattr("gnuradio.afterglow.remote.service.MAX_VIEWERS", 1)
    with afterglow.connect(address) as first:
        assert first.frame().spectra
        with afterglow.connect(address) as second, pytest.raises(ConnectionError, match="1 viewers already"):
            second.frame()


@pytest.mark.parametrize(
    "changes",
    [
        {"history_file": "new"},
        {"correction": "m.csv"},
        {"trigger": {"mask": "m.csv"}},
        {"serve": "ipc://new"},
        {"trigger": {"mask": [[-1e9, -300], [1e9, -300]], "directory": "new"}},
    ],
    ids=str,
)
def test_neither_side_can_name_a_path(serve, changes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.csv").write_text("0,1\n1e9,1\n")
    analyzer, address = serve(allow_control=True)
    before = analyzer.settings
    with afterglow.connect(address) as sensor, pytest.raises(PermissionError):
        sensor._link.ask("configure", changes=changes)
    assert analyzer.settings is before and len(list(tmp_path.iterdir())) == 1
    picture = next(recorded_pictures())
    with suppress(PermissionError):
        settings = Decoder().update(picture | {"settings": picture["settings"] | changes}).settings
        assert changes.keys() <= {"history_file", "serve"} and not changes.keys() & vars(settings).keys()


def test_a_sensor_survives_random_requests(serve):
    analyzer, address = serve(**SETTINGS)
    analyzer.feed(np.tile(BURST, 20))
    chance, outcomes = random.Random(0), set()
    requests = [json.dumps(mutated(chance.choice([REQUESTS[0], *QUESTIONS]), chance)).encode() for _ in range(300)]
    requests += [each for request in QUESTIONS for each in damaged(json.dumps(request).encode(), 20)]
    with raw_socket(zmq.DEALER, address) as socket:
        for request in requests:
            for each in (json.dumps(HELLO).encode(), request, b'{"afterglow":1,"kind":"bye"}', b"{}"):
                socket.send(each)
            while "KeyError: 'afterglow'" not in (cause := refusal(socket)):
                outcomes.add(cause[:20])
    with afterglow.connect(address) as sensor:
        for question in QUESTIONS * 60:
            arguments = mutated(question["arguments"], chance)
            try:
                sensor._link.ask(question["name"], **arguments)
            except (ValueError, RuntimeError) as error:
                outcomes.add(str(error)[:20])
    assert len(outcomes) > 15
    assert_serves(analyzer, address)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "damaged"),
        (packet(0, b"\x80\x04K\x01."), "damaged"),
        (packet(0, b"", version=2), "speaks version 2"),
        (HEADER.pack(1, 0, 0, 2**31), "within its message"),
        (packet(0, Packer().pack({"a": {"array": ["f8", [2**20, 2**20], 0]}})), "at most 134,217,728 bytes"),
        (packet(0, b"\xff\xff\0\0" + zlib.compress(b" " * 2**25)[2:]), "damaged"),
        (packet(REFUSAL, b"no\x1b[2J\xff"), "refuses: no .2J"),
    ],
    ids=range(7),
)
def test_a_bad_packet_is_refused(data, words):
    with raw_socket(zmq.ROUTER, address := free_address()) as socket, afterglow.connect(address) as sensor:
        socket.send_multipart([greeted(socket), data])
        with pytest.raises(ConnectionError, match=words):
            sensor.frame()


def test_a_viewer_survives_damaged_and_huge_packets(monkeypatch):
    for name in ("_REFUSED_SECONDS", "_RETRY_SECONDS"):
        monkeypatch.setattr(f"gnuradio.afterglow.remote.link.{name}", 0)
    first = packet(0, Packer().pack(json.loads(json.dumps(next(recorded_pictures()), default=lambda _: None))))
    with raw_socket(zmq.ROUTER, address := free_address()) as socket, afterglow.connect(address) as sensor:
        for data in [*damaged(of_stream(0)[0], 60), first, bytes(2**17)]:
            viewer = greeted(socket)
            for each in (data, *of_stream(0)[1:], b""):
                socket.send_multipart([viewer, each])
        viewer = greeted(socket)
        for each in of_stream(0) + [packet(77, b"unasked")] * 500:
            socket.send_multipart([viewer, each])
        wait_until(lambda: sensor.is_connected and sensor.settings.reference_level == -10)


def test_the_window_survives_whatever_can_be_decoded(bench):
    """An exception while it paints would abort the program."""
    widget, chance, shown = bench(size=(600, 500)).widget, random.Random(1), 0
    widget.state.configure(trigger=flat(-40), detector=afterglow.EmissionDetector())
    widget.perform("add_marker")
    pictures = list(recorded_pictures())
    for _ in range(600):
        decoder, odd = Decoder(), chance.randrange(2)
        for number, picture in enumerate(pictures[:3]):
            try:
                update = decoder.update(mutated(picture, chance) if number == odd else picture)
            except DAMAGE:
                break
            if number == odd:
                widget._link.frames.put(update)
                widget._measured_at, shown = 0, shown + 1
                widget.refresh()
                widget.grab()
    assert shown > 100


def test_arrays_come_back_as_they_were():
    arrays = [np.array([[-128, 127]]), np.array([[128, -32768]]), np.zeros((0, 4)), np.float32([[np.nan, -0.0]])]
    found = Unpacker().unpack(Packer().pack({"arrays": list(map(Array, arrays))}))["arrays"]
    assert [each.astype(array.dtype).tobytes() for each, array in zip(found, arrays, strict=True)] == [
        array.tobytes() for array in arrays
    ]
