"""Plays a queue of sound through GNU Radio's audio sink."""

import ctypes
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gnuradio import audio, blocks, gr

from ..signals.audio_modes import AUDIO_RATE
from ..signals.sound_queue import SoundQueue

LEAD_SECONDS = 0.3  # of sound that may have left the queue and not yet been heard

_SOCKET_BYTES = 2**13  # with the flowgraph's buffer and the card's, that outlasts a long paint or a collection
_BUFFER_SAMPLES = 4096
_MAX_SPEED = 1.001  # times real time, for a device that has no clock, such as a file. A card's own clock is slower


@contextmanager
def _alsa_silenced() -> Iterator[None]:
    """Keeps ALSA from printing on this thread. With no card it has eight lines for each of the sink's ten tries."""
    try:
        set_handler = ctypes.CDLL("libasound.so.2").snd_lib_error_set_local
    except OSError:  # a system with no ALSA
        yield
        return
    set_handler.argtypes = [ctypes.c_void_p]
    set_handler.restype = ctypes.c_void_p
    handler = ctypes.CFUNCTYPE(None)(lambda: None)
    earlier = set_handler(handler)
    try:
        yield
    finally:
        set_handler(earlier)


class Speaker:
    """Plays for as long as its `with` block lasts.

    The sound goes through a socket, whose writer the card's clock holds back. So the flowgraph has no block in Python,
    which would need the GIL for every period of the card.
    """

    def __init__(self, queue: SoundQueue) -> None:
        """Opens the default device, which GNU Radio's preferences name. Raises OSError."""
        try:
            with _alsa_silenced():
                self._sink = audio.sink(AUDIO_RATE, "", True)
        except (RuntimeError, ValueError) as error:
            raise OSError("no sound device can be opened") from error
        self._queue = queue
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._pump, name="afterglow speaker", daemon=True)

    @property
    def has_failed(self) -> bool:
        """Whether the device has stopped taking sound, as when it is unplugged."""
        return not self._thread.is_alive() or bool(self._sink.detail().done())

    def __enter__(self) -> "Speaker":
        self._socket, far_end = socket.socketpair()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BYTES)
        source = blocks.file_descriptor_source(gr.sizeof_float, far_end.detach())  # which closes it
        source.set_max_output_buffer(_BUFFER_SAMPLES)
        self._flowgraph = gr.top_block("afterglow_speaker")
        self._flowgraph.connect(source, self._sink)
        try:
            self._flowgraph.start()
        except (RuntimeError, ValueError) as error:
            self._socket.close()
            raise OSError("the sound device does not take 48 kS/s in mono") from error
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._socket.shutdown(socket.SHUT_RDWR)  # which wakes both ends
        self._thread.join()
        self._socket.close()
        self._flowgraph.stop()
        self._flowgraph.wait()

    def _pump(self) -> None:
        played_at = 0.0  # by the monotonic clock: when a device at _MAX_SPEED would have played all that was sent
        with suppress(OSError):  # the socket has been shut
            while not self._closed.wait(max(0, played_at - LEAD_SECONDS - time.monotonic())):
                sound = self._queue.take()
                self._socket.sendall(sound.tobytes())
                played_at = max(played_at, time.monotonic()) + len(sound) / AUDIO_RATE / _MAX_SPEED
