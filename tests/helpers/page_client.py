"""A client of the page's server that sends whatever a test tells it to, on loopback."""

import http.client
import io
import itertools
import json
import socket
import struct
from contextlib import redirect_stderr
from urllib.parse import urlsplit

from gnuradio.afterglow.remote.decoder import Decoder
from gnuradio.afterglow.remote.messages import Unpacker
from peers import HEADER, HELLO, REFUSAL

TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10  # a WebSocket's kinds of frame
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
UPGRADE |= {"Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA=="}

_names = itertools.count()


def serve_page(analyzer, web="127.0.0.1:0"):
    """Sets `web`, and returns the link that is printed."""
    with redirect_stderr(io.StringIO()) as said:
        analyzer.set_web(web)
    return said.getvalue().split()[-1]


def connect(link):
    return socket.create_connection(("127.0.0.1", urlsplit(link).port), timeout=60)


def request_bytes(link, target, method="GET", **headers):
    """A request. A header of None is left out."""
    headers = {"Host": urlsplit(link).netloc} | headers
    lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items() if value), "", ""]
    return "\r\n".join(lines).encode("latin-1")


def response_of(peer):
    """The response that comes on a socket, with its body as `text`."""
    response = http.client.HTTPResponse(peer)
    response.begin()
    response.text = "" if response.status == 101 else response.read().decode()
    return response


def fetch(link, target=None, method="GET", **headers):
    """Asks the link's server for a target, by default the link's own."""
    with connect(link) as peer:
        peer.sendall(request_bytes(link, target or f"/?{urlsplit(link).query}", method, **headers))
        return response_of(peer)


def frame(kind, data):
    """A client's frame, whose mask changes nothing."""
    size = bytes([0x80 | len(data)]) if len(data) < 126 else struct.pack(">BQ", 0xFF, len(data))
    return bytes([0x80 | kind]) + size + bytes(4) + data


class PageSocket:
    """A WebSocket that speaks as the page does, with the package's own decoder."""

    def __init__(self, link, greets=True, **hello):
        self.peer = connect(link)
        self.peer.sendall(request_bytes(link, f"/socket?{urlsplit(link).query}", **UPGRADE))
        assert response_of(self.peer).status == 101
        self.decoder = Decoder()
        self.axis = None
        self.update = None
        self._file = self.peer.makefile("rb")
        self._unpacker = Unpacker()
        self._parts = {}
        self._packets = 0
        self._numbers = itertools.count(1)
        if greets:
            self.send(**HELLO | {"viewer": f"page {next(_names)}"} | hello)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self._file.close()
        self.peer.close()

    def send(self, **request):
        self.peer.sendall(frame(TEXT, json.dumps({"afterglow": 1} | request).encode()))

    def next_frame(self):
        """The next frame's kind and data. Raises ConnectionError once the connection has ended."""
        head = self._file.read(2)
        if not head:
            raise ConnectionError("closed")
        size = head[1]
        if size >= 126:
            size = int.from_bytes(self._file.read(2 if size == 126 else 8), "big")
        return head[0] & 15, self._file.read(size)

    def receive(self):
        """The stream and the content of the next whole message. Raises PermissionError for a refusal."""
        while True:
            _, packet = self.next_frame()
            _, stream, place, length = HEADER.unpack_from(packet)
            data = self._parts[stream] = self._parts.get(stream, b"")[:place] + packet[HEADER.size :]
            if stream == REFUSAL:
                raise PermissionError(data.decode())
            self._packets += 1
            self.send(kind="ack", packets=self._packets)
            if len(data) == length and stream:
                return stream, Unpacker().unpack(data)
            if len(data) == length:
                picture = self._unpacker.unpack(data)
                self.axis = picture.get("axis", self.axis)
                self.update = self.decoder.update(picture)
                return stream, picture

    def ask(self, name, **arguments):
        number = next(self._numbers)
        self.send(kind="ask", number=number, name=name, arguments=arguments, **{"from": 0})
        answer = next(message for stream, message in iter(self.receive, None) if stream == number)
        self.send(kind="done", number=number)
        return answer
