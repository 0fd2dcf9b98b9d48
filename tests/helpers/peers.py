"""A sensor and a viewer that send whatever a test tells them to, on loopback."""

import json
import struct
from contextlib import contextmanager

import zmq

HELLO = dict(afterglow=1, kind="hello", viewer="raw", input=0, max_bit_rate=None, sensor="", cursor=None, open=[])
HEADER = struct.Struct("<BIII")
REFUSAL = 2**32 - 1


@contextmanager
def raw_socket(kind, address, **options):
    with zmq.Context() as context, context.socket(kind) as socket:
        socket.linger, socket.rcvtimeo, socket.sndtimeo = 0, 30_000, 30_000
        for name, value in options.items():
            setattr(socket, name, value)
        (socket.bind if kind == zmq.ROUTER else socket.connect)(address)
        yield socket


def send(socket, **request):
    socket.send(json.dumps({"afterglow": 1} | request).encode())


def messages(socket):
    """As a viewer: each whole message with its stream."""
    parts = {}
    for count in range(1, 10**9):
        _, stream, place, length = HEADER.unpack_from(packet := socket.recv())
        parts[stream] = parts.get(stream, b"")[:place] + packet[HEADER.size :]
        if len(parts[stream]) == length:
            yield stream, parts.pop(stream)
        if count % 4 == 0 or not socket.poll(20):
            send(socket, kind="ack", packets=count)


def refusal(socket):
    while HEADER.unpack_from(packet := socket.recv())[1] != REFUSAL:
        pass
    return packet[HEADER.size :].decode()


def packet(stream, data, version=1):
    return HEADER.pack(version, stream, 0, len(data)) + data


def greeted(socket):
    """As a sensor: the next viewer to say hello."""
    while json.loads((frames := socket.recv_multipart())[1])["kind"] != "hello":
        pass
    return frames[0]
