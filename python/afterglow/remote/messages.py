"""What travels: packets, the messages that they carry, their limits, and checks of what a peer has sent."""

import json
import math
import struct
import zlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from ..core.checks import is_number, require

T = TypeVar("T")

VERSION = 1
PACKET = struct.Struct("<BIII")  # version, stream, the place of its bytes in the message, and that message's length
# Two streams. Any other is the number of the question that it answers.
PICTURES = 0
REFUSALS = 2**32 - 1
MAX_REQUEST_BYTES = 2**20
MAX_PACKET_BYTES = 2**16  # after the header
MAX_MESSAGE_BYTES = 2**27  # packed, and also its arrays unpacked
MAX_HEADER_BYTES = 2**24
MAX_QUESTIONS = 8  # of one viewer, that are open at a time
MAX_CUT_SAMPLES = 2**23
MAX_CELLS = 2**24  # of a spectrogram
MAX_SPECTROGRAM_ROWS = 2**20  # each has times of its own, which outweigh a few cells
NO_HELLO = "a connection must begin with hello"  # the refusal that a viewer gets once it has been forgotten

_MAX_TEXT = 1000  # characters
_MAX_TEXTS = 100  # in one field
_PIECE_BYTES = 2**20  # that are deflated at once, so that a large array is never copied whole
_TYPES = ("i1", "i2", "f4", "f8")
_LENGTH = struct.Struct("<I")

# What decoding may raise for data of the wrong shape or type.
DAMAGE = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, zlib.error, struct.error


class Array:
    """An array in a message. It is deflated once, for any number of messages."""

    def __init__(self, values: np.ndarray, runs: bool = True) -> None:
        """Whole numbers get the narrowest type. Without `runs` it codes each byte alone, which suits noise."""
        if values.dtype.kind == "f":
            kind = f"f{values.itemsize}"
        elif values.min(initial=0) >= -128 and values.max(initial=0) < 128:
            kind = "i1"
        else:
            kind = "i2"
        values = np.ascontiguousarray(values, "<" + kind)
        deflater = zlib.compressobj(1, wbits=-15, strategy=zlib.Z_RLE if runs else zlib.Z_HUFFMAN_ONLY)
        planes = values.reshape(-1).view(np.uint8).reshape(-1, values.itemsize).T
        pieces: Iterable[np.ndarray] = [planes]
        if planes.size > _PIECE_BYTES:
            firsts = range(0, values.size, _PIECE_BYTES)
            pieces = (plane[first : first + _PIECE_BYTES] for plane in planes for first in firsts)
        self.data = bytearray()
        for piece in pieces:
            self.data += deflater.compress(piece.tobytes())
        self.data += deflater.flush()
        self.about = {"array": [kind, values.shape, len(self.data)]}


def size_of(part: Any) -> int:
    """Bytes of the arrays in a part of a message."""
    if isinstance(part, dict | list):
        return sum(map(size_of, part.values() if isinstance(part, dict) else part))
    return len(part.data) if isinstance(part, Array) else 0


class Packer:
    """Packs the messages of one stream. Their headers are deflated as one, so that what repeats costs little."""

    def __init__(self) -> None:
        self._deflater = zlib.compressobj(wbits=-15)

    def pack(self, message: dict[str, Any]) -> bytes:
        blobs = []

        def about(value: Array | np.generic) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            blobs.append(value.data)
            return value.about

        text = json.dumps(message, default=about, separators=(",", ":")).encode()
        header = self._deflater.compress(text) + self._deflater.flush(zlib.Z_SYNC_FLUSH)
        return b"".join([_LENGTH.pack(len(header)), header, *blobs])


class Unpacker:
    """Unpacks the messages of one stream, in their order."""

    def __init__(self) -> None:
        self._inflater = zlib.decompressobj(-15)

    def unpack(self, data: bytes | bytearray) -> dict[str, Any]:
        """Returns a message with its arrays, or raises one of DAMAGE."""
        view = memoryview(data)
        room = MAX_MESSAGE_BYTES  # that its arrays may still take
        place = _LENGTH.size + _LENGTH.unpack_from(data)[0]
        text = self._inflater.decompress(view[_LENGTH.size : place], MAX_HEADER_BYTES)

        def array(found: dict[str, Any]) -> Any:
            nonlocal place, room
            if "array" not in found:
                return found
            kind, shape, length = found["array"]
            require(kind in _TYPES and len(shape) <= 2, "an array", "a table of numbers", found)
            dtype = np.dtype("<" + kind)
            count = math.prod(map(whole, shape))
            size = count * dtype.itemsize
            room -= size
            require(room >= 0, "a message's arrays", f"at most {MAX_MESSAGE_BYTES:,} bytes", found)
            start = place
            place += whole(length)
            planes = zlib.decompressobj(-15).decompress(view[start:place], size + 1)
            values = np.frombuffer(planes, np.uint8).reshape(dtype.itemsize, count).T.copy()
            return values.view(dtype).reshape(shape)

        return dict(json.loads(text, object_hook=array))


def request_bytes(kind: str, **fields: Any) -> bytes:
    data = json.dumps({"afterglow": VERSION, "kind": kind} | fields, separators=(",", ":")).encode()
    require(len(data) <= MAX_REQUEST_BYTES, "a request", f"at most {MAX_REQUEST_BYTES:,} bytes", len(data))
    return data


def whole(value: Any, maximum: float = 2**63) -> int:
    require(type(value) is int and 0 <= value <= maximum, "a count", f"a whole number up to {maximum:g}", value)
    return int(value)


def number(value: Any, minimum: float = -1e16, maximum: float = 1e16) -> float:
    require(is_number(value, minimum, maximum), "a number", f"from {minimum:g} to {maximum:g}", value)
    return float(value)


def text(value: Any) -> str:
    """Returns a peer's text, cut short, and with nothing that a terminal would obey."""
    require(isinstance(value, str), "a text", "a text", value)
    short = value[:_MAX_TEXT]
    if short.isprintable():
        return short
    return "".join(each if each.isprintable() else " " for each in short)


def table(value: Any, kinds: str, columns: int, max_rows: float = math.inf) -> np.ndarray:
    """An array of two dimensions. `kinds` are numpy's."""
    is_right = value.dtype.kind in kinds and value.shape[1:] == (columns,) and len(value) <= max_rows
    require(is_right, "an array", f"of {columns} columns", value.shape)
    return value


def optional(value: Any) -> float | None:
    return None if value is None else number(value)


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(text, value[:_MAX_TEXTS]))


_CHECKS: dict[type, Callable[[Any], Any]] = {
    bool: bool,
    int: whole,
    float: number,
    str: text,
    tuple: _texts,
    type(None): optional,
}


def like(default: Any, value: Any) -> Any:
    """Returns a peer's value for a field, checked by the type of that field's default."""
    return _CHECKS[type(default)](value)


def record(kind: type[T], fields: dict[str, Any]) -> T:
    """Returns a named tuple of a peer's fields, each checked. Unknown ones are left out."""
    defaults = kind()._asdict()  # type: ignore[attr-defined]
    return kind(**{name: like(default, fields[name]) for name, default in defaults.items() if name in fields})
