"""A network radio on loopback, for SoapySDR's Red Pitaya driver. It sends as fast as the driver reads.

It hears a carrier at 10.004 MHz, and a burst at 9.995 MHz every 0.1 s.
"""

import contextlib
import select
import socket
import struct
import threading
import time
from pathlib import Path

import numpy as np

RATES = 20e3, 50e3, 100e3, 250e3, 500e3, 1.25e6  # by their codes
_PIECE = 1024  # samples


def _word(connection):
    return struct.unpack("<I", connection.recv(4, socket.MSG_WAITALL))[0]


def _unread(connection):
    """Bytes that wait at the other end."""
    ends = [f":{port:04X}" for _, port in (connection.getpeername(), connection.getsockname())]
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return sum(int(row[4].split(":")[1], 16) for row in rows if [end[-5:] for end in row[1:3]] == ends)


class RedPitaya:
    """The driver connects twice. On the first connection it sends commands, and on the second it takes cf32."""

    def __init__(self):
        self.center = self.rate = None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.arguments = f"driver=redpitaya,addr=127.0.0.1,port={self._listener.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with (
            contextlib.suppress(OSError, struct.error),  # the driver has hung up
            self._listener,
            self._listener.accept()[0] as commands,
            self._listener.accept()[0] as data,
        ):
            assert (_word(commands), _word(data)) == (0, 1)
            data.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            now, random = 0.0, np.random.default_rng(0)
            while True:
                while self.rate is None or select.select([commands], [], [], 0)[0]:
                    self._obey(_word(commands))
                time.sleep(0.01)
                # The driver reads only whole pieces, so it would stall on a full socket that holds part of one.
                if _unread(data) >= 5 * 8 * _PIECE:
                    continue
                times = now + np.arange(_PIECE) / self.rate
                samples = 1e-4 * random.standard_normal(2 * _PIECE).view(complex)
                for frequency, amplitude in ((10.004e6, 0.1), (9.995e6, 0.5 * (times % 0.1 > 0.08))):
                    if abs(offset := frequency - self.center) < self.rate / 2:
                        samples += amplitude * np.exp(2j * np.pi * offset * times)
                now += _PIECE / self.rate
                data.sendall(samples.astype(np.complex64).tobytes())

    def _obey(self, command):
        kind, value = divmod(command, 2**28)
        if kind == 0:
            self.center = value
        else:
            self.rate = RATES[value]
