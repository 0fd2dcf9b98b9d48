"""Limits the memory that a peer's frames take inside ZeroMQ, by counting them before ZeroMQ sees them.

ZeroMQ limits the size of a frame and the number of whole messages, but keeps any number of frames of an unfinished
message. With CURVE only ZeroMQ can tell whether a frame ends its message. Frames' sizes are in the clear, though,
so a frame is counted from when it is let in until ZeroMQ hands it out.
"""

from collections import deque

from .budget import INCOMING_BYTES
from .messages import MAX_REQUEST_BYTES

# ZeroMQ's wire format, ZMTP 3: a greeting, and then frames. Each is a byte of flags, its size and its body.
_GREETING_BYTES = 64
_IS_LONG = 0x02  # the flag for a size of eight bytes, and not one
_SHORT_HEAD_BYTES = 2  # of the flags and the size
_LONG_HEAD_BYTES = 9
_CURVE_BYTES = 33  # that CURVE, ZeroMQ's encryption, adds to a body
_MAX_HANDSHAKE_BYTES = 2**12  # of one frame, since ZeroMQ takes many times as much to keep a handshake's properties

_FRAME_COST = 2**14  # bytes besides its body, since a short frame keeps one of ZeroMQ's whole buffers alive


class FrameWindow:
    """A flow-control window: the frames of one connection that are inside ZeroMQ, up to INCOMING_BYTES."""

    def __init__(self, is_encrypted: bool) -> None:
        self.is_full = False  # whether the next frame has to wait
        self._added_bytes = _CURVE_BYTES if is_encrypted else 0
        self._handshake_frames = 2 if is_encrypted else 1  # that are still to come
        self._remaining = _GREETING_BYTES  # bytes up to the next frame
        self._sizes: deque[int] = deque()  # of the bodies of the frames inside, oldest first
        self._cost = 0  # bytes that they take there

    def admit(self, data: bytes | bytearray) -> int:
        """Returns how many of the peer's next bytes may go in. Raises ValueError for a frame that is too long."""
        self.is_full = False
        place = 0
        while True:
            taken = min(self._remaining, len(data) - place)
            self._remaining -= taken
            place += taken
            if place == len(data):
                return place
            body = place + (_LONG_HEAD_BYTES if data[place] & _IS_LONG else _SHORT_HEAD_BYTES)
            if body > len(data):
                return place
            size = int.from_bytes(data[place + 1 : body], "big")
            self._check(size)
            if self._cost + size + _FRAME_COST > INCOMING_BYTES:
                self.is_full = True
                return place
            self._handshake_frames = max(0, self._handshake_frames - 1)
            self._sizes.append(size)
            self._cost += size + _FRAME_COST
            self._remaining = size
            place = body

    def release(self, frame: bytes) -> None:
        """Frees the room of a frame that ZeroMQ has handed out, which is recognised by its size.

        Earlier frames are freed too: ZeroMQ has used them itself, as it does handshakes and pings.
        """
        while self._sizes:
            size = self._sizes.popleft()
            self._cost -= size + _FRAME_COST
            if size == len(frame) + self._added_bytes:
                return
        raise ValueError("it does not speak ZeroMQ's protocol")

    def _check(self, size: int) -> None:
        if self._handshake_frames and size > _MAX_HANDSHAKE_BYTES:
            raise ValueError(f"a handshake may have at most {_MAX_HANDSHAKE_BYTES:,} bytes")
        if size > MAX_REQUEST_BYTES + self._added_bytes:
            raise ValueError(f"a request may have at most {MAX_REQUEST_BYTES:,} bytes")
