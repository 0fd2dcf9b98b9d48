"""A poor link on loopback: it limits the rate, delays, and can be cut."""

import queue
import socket
import threading
import time
from contextlib import suppress


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


class Relay:
    """Its queues have no limit, so whatever is sent too fast comes later and later. Rate and delay are each way's."""

    def __init__(self, target, bit_rate=1e12, delay=0.0):
        self.bit_rate, self.delay, self._target = bit_rate, delay, ("127.0.0.1", int(target.rpartition(":")[2]))
        self.received = 0  # bytes that have reached the viewer
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets, self._down_until, self._cuts = [], 0.0, 0
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, seconds=0.0, silently=False):
        """What is on its way is lost. After a silent cut the connections stay, and carry nothing ever again."""
        self._down_until, self._cuts = time.monotonic() + seconds, self._cuts + 1
        for each in [] if silently else self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._sockets.append(self._listener)
        self.cut()
        for each in self._sockets:
            each.close()

    def _accept(self):
        while True:
            try:
                near = self._listener.accept()[0]
            except OSError:
                return
            far = socket.socket()
            if time.monotonic() < self._down_until or far.connect_ex(self._target):
                near.close()
                far.close()
                continue
            self._sockets += [near, far]
            for source, sink in ((near, far), (far, near)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                line = queue.SimpleQueue()
                threading.Thread(target=self._take, args=(source, line), daemon=True).start()
                threading.Thread(target=self._give, args=(sink, line, sink is near, self._cuts), daemon=True).start()

    def _take(self, source, line):
        free_at = 0
        with suppress(OSError):
            while data := source.recv(max(500, min(2**16, int(self.bit_rate / 400)))):
                free_at = max(free_at, time.monotonic()) + 8 * len(data) / self.bit_rate
                line.put((free_at + self.delay, data))
        line.put((free_at + self.delay, b""))

    def _give(self, sink, line, is_to_viewer, cuts):
        with suppress(OSError):
            for due, data in iter(line.get, None):
                time.sleep(max(0, due - time.monotonic()))
                if cuts != self._cuts:
                    return
                if not data:
                    return sink.shutdown(socket.SHUT_WR)
                sink.sendall(data)
                self.received += len(data) * is_to_viewer
