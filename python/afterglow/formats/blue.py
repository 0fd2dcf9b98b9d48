"""X-Midas BLUE: a header of 512 bytes, samples there or in a .det file, and keywords."""

import math
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from ..core.quantities import utc_datetime
from .container import Container, RecordedTuning
from .file import MAX_METADATA_BYTES, File
from .sample_format import SampleFormat

MAGIC = rb"BLUE(?:EEEI|IEEE|VAX |CRAY)"

_BLOCK_BYTES = 512
_ORDERS = {b"EEEI": "<", b"IEEE": ">"}
_KINDS = {"B": "i1", "I": "i2", "L": "i4", "X": "i8", "F": "f4", "D": "f8", "O": "u1", "U": "u2", "V": "u4"}
_KEYWORD_LAYOUTS = {b"I": "h", b"L": "i", b"X": "q", b"F": "f", b"D": "d"}
_SERIES, _FRAMES = (1000, 1001), (2000, 2001)
_TIME_UNITS = (0, 1, 4)  # none, seconds, and a time code
_UNIX_EPOCH = 631_152_000  # seconds since 1950
# REDHAWK's COL_RF is where the receiver was tuned, and its CHAN_RF the centre of a channel that was cut from that.
_CENTER_KEYWORDS = (b"CHAN_RF", b"RF_FREQ", b"COL_RF")


def read_beside(data: File) -> Container | None:
    names = (data.path.stem + end for end in (".tmp", ".prm", ".cdif", ".blue"))
    header = data.beside(*names) if data.suffix == ".det" else None
    return read_blue(header) if header and re.match(MAGIC, header.head) and any(header.head[12:16]) else None


def read_blue(file: File) -> Container:
    head = file.head
    order, data_order = _ORDERS.get(head[4:8]), _ORDERS.get(head[8:12])
    if len(head) < _BLOCK_BYTES or not (order and data_order):
        raise ValueError("its BLUE header is cut short, or its numbers are not IEEE's")
    is_detached, keywords_block, keywords_size, start, size, timecode = struct.unpack_from(
        f"{order}12xi8x2i2d8xd", head
    )
    if not (start % 1 == 0 and size % 1 == 0 and size >= 0 and start >= _BLOCK_BYTES * (not is_detached)):
        raise ValueError("its BLUE header is damaged: it does not say where the samples lie")
    if not (data := file.beside(file.path.stem + ".det") if is_detached else file):
        raise ValueError(f"it is a detached BLUE header; put {file.path.stem}.det beside it")

    first_time, interval = _time_axis(head, order)
    container = Container("the BLUE header", data, _sample_format(head[52:54].decode("latin-1"), data_order))
    container.header = file
    container.sample_rate = float(f"{1 / interval:.15g}") if interval else None  # the inverse of an inverse
    container.take(int(start), int(size))

    keywords = dict(re.findall(rb"(\w+)=([^\0]*)", head[164:256]))
    if keywords_size:
        if not (0 < keywords_size <= MAX_METADATA_BYTES and keywords_block > 0):
            raise ValueError("its BLUE header is damaged: it does not say where the keywords lie")
        if keywords_block * _BLOCK_BYTES + keywords_size <= file.size:
            keywords |= _keywords(file.read(keywords_block * _BLOCK_BYTES, keywords_size), order)
    center = next(filter(None, (_number(keywords.get(name)) for name in _CENTER_KEYWORDS)), None)
    if head[52:53] == b"S":  # tools disagree on where in a real signal's band that frequency lies
        center = None
    utc = timecode + first_time + _number(keywords.get(b"TC_PREC")) - _UNIX_EPOCH
    container.tunings = [RecordedTuning(0, center, utc if utc > 0 and utc_datetime(utc) else None)]
    return container


def _sample_format(code: str, order: str) -> SampleFormat:
    if code[0] not in "CS" or not (kind := _KINDS.get(code[1])):
        raise ValueError(f"it is a BLUE file of format {code!r}, which holds no real or complex samples")
    return SampleFormat(code[0] == "C", kind[0], int(kind[1]), order if kind[1] != "1" else "<", zero=128)


def _time_axis(head: bytes, order: str) -> tuple[float, float]:
    """The first sample's time after the time code, and the interval, in seconds."""
    (kind,) = struct.unpack_from(f"{order}i", head, 48)
    first, interval, unit, frame_length, first_frame, frame_interval = struct.unpack_from(f"{order}2d2i2d", head, 256)
    if unit in _TIME_UNITS and kind in _SERIES:
        return first, interval
    if unit in _TIME_UNITS and kind in _FRAMES and math.isclose(frame_interval, frame_length * interval, rel_tol=1e-6):
        return first + first_frame, interval
    raise ValueError(f"it is a BLUE file of type {kind} and unit {unit}, which is no unbroken series in time")


def _keywords(data: bytes, order: str) -> Iterator[tuple[bytes, bytes | float]]:
    """Those that are text, or one number."""
    place = 0
    while place + 8 <= len(data):
        length, not_value, tag_length, letter = struct.unpack_from(f"{order}ihBc", data, place)
        if not 8 + tag_length <= not_value <= length:
            return
        tag_place = place + 8 + length - not_value
        value, tag = data[place + 8 : tag_place], data[tag_place : tag_place + tag_length].upper()
        if letter == b"A":
            yield tag, value.rstrip(b"\0")
        elif (layout := _KEYWORD_LAYOUTS.get(letter)) and len(value) == struct.calcsize(order + layout):
            yield tag, struct.unpack(order + layout, value)[0]
        place += length


def _number(value: bytes | float | None) -> float:
    """0 if it is none."""
    with suppress(ValueError):
        return number if abs(number := float(value or 0)) <= 1e15 else 0
    return 0
