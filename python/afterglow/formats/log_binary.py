"""The binary log of hackrf_sweep -B. It has no times."""

import struct
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from .log_row import LogRow

# A record's head: the number of bytes after this first field, and the row's edges in Hz. Its float32 dB follow.
_HEAD = struct.Struct("<IQQ")
_LENGTH_BYTES = 4
_MAX_RECORD_BYTES = 2**20
_MAX_HERTZ = 10**11
_TUNING_STEP = 50_000  # Hz; a row's width is a multiple of this, which a file of samples hardly matches by chance


def is_record(data: bytes | bytearray) -> bool:
    """Whether the data begins with a plausible head of a record."""
    if len(data) < _HEAD.size:
        return False
    length, low, high = _HEAD.unpack_from(data)
    is_length = _HEAD.size <= length <= _MAX_RECORD_BYTES and length % 4 == 0
    return bool(is_length and low < high < _MAX_HERTZ and (high - low) % _TUNING_STEP == 0)


def binary_rows(pieces: Iterable[bytes]) -> Iterator[LogRow]:
    """Yields the rows of a log that comes in pieces of any size. A record that is cut short at the end is left out."""
    unread = bytearray()
    for piece in pieces:
        unread += piece
        while len(unread) >= _HEAD.size:
            if not is_record(unread):
                raise ValueError("one of its records is damaged")
            length, low, high = _HEAD.unpack_from(unread)
            end = _LENGTH_BYTES + length
            if len(unread) < end:
                break
            levels = np.frombuffer(unread[_HEAD.size : end], "<f4")
            del unread[:end]
            step = (high - low) / len(levels)
            yield LogRow(None, low, low + step / 2, step, len(levels), partial(np.array, levels))
