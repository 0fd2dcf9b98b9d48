"""X-Midas BLUE: a header of 512 bytes, samples there or in a .det file, and keywords."""

import math
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from ..core.quantities import utc_datetime
from .container import MAX_NUMBER, Container, RecordedTuning
from .file import MAX_METADATA_BYTES, File
from .sample_format import SampleFormat

MAGIC = rb"BLUE(?:EEEI|IEEE|VAX |CRAY)"

_BLOCK_BYTES = 512
_HEADER_SUFFIXES = ".tmp", ".prm", ".cdif", ".blue"
_ORDERS = {b"EEEI": "<", b"IEEE": ">"}
_KINDS = {"B": "i1", "I": "i2", "L": "i4", "X": "i8", "F": "f4", "D": "f8", "O": "u1", "U": "u2", "V": "u4"}
_KEYWORD_LAYOUTS = {b"I": "h", b"L": "i", b"X": "q", b"F": "f", b"D": "d"}
_SERIES_TYPES = 1000, 1001
_FRAMED_TYPES = 2000, 2001
_TIME_UNITS = 0, 1, 4  # none, seconds, and a time code
_UNIX_EPOCH = 631_152_000  # seconds since 1950
# REDHAWK's COL_RF is where the receiver was tuned, and its CHAN_RF the centre of a channel that was cut from that.
_CENTER_KEYWORDS = b"CHAN_RF", b"RF_FREQ", b"COL_RF"


class _Header(NamedTuple):
    """The header's numbers that say where everything lies, and when it was taken."""

    is_detached: int
    keywords_block: int
    keywords_size: int  # bytes
    data_start: float  # bytes
    data_size: float  # bytes
    timecode: float  # seconds since 1950


def read_beside(data: File) -> Container | None:
    """Reads the detached header of a .det file, if it has one."""
    if data.suffix != ".det":
        return None
    header = data.beside(*(data.path.stem + suffix for suffix in _HEADER_SUFFIXES))
    if not (header and re.match(MAGIC, header.head)):
        return None
    is_detached = any(header.head[12:16])
    return read_blue(header) if is_detached else None


def read_blue(file: File) -> Container:
    head = file.head
    order = _ORDERS.get(head[4:8])
    data_order = _ORDERS.get(head[8:12])
    if len(head) < _BLOCK_BYTES or not (order and data_order):
        raise ValueError("its BLUE header is cut short, or its numbers are not IEEE's")
    header = _Header._make(struct.unpack_from(f"{order}12xi8x2i2d8xd", head))
    data = _data_file(file, header)
    first_time, interval = _time_axis(head, order)
    sample_format = _sample_format(head[52:54].decode("latin-1"), data_order)

    container = Container("the BLUE header", data, sample_format, header=file)
    container.sample_rate = float(f"{1 / interval:.15g}") if interval else None  # the inverse of an inverse
    container.take(int(header.data_start), int(header.data_size))

    keywords = _keywords(file, header, order)
    # Tools disagree on where in a real signal's band the frequency lies.
    center = _center(keywords) if sample_format.is_complex else None
    utc = header.timecode + first_time + _number(keywords.get(b"TC_PREC")) - _UNIX_EPOCH
    is_date = utc > 0 and utc_datetime(utc)
    container.tunings = [RecordedTuning(0, center, utc if is_date else None)]
    return container


def _data_file(file: File, header: _Header) -> File:
    """The file that holds the samples: the header's own, or the .det beside it."""
    earliest_start = 0 if header.is_detached else _BLOCK_BYTES
    are_whole = header.data_start % 1 == 0 and header.data_size % 1 == 0
    if not (are_whole and header.data_size >= 0 and header.data_start >= earliest_start):
        raise ValueError("its BLUE header is damaged: it does not say where the samples lie")
    if not header.is_detached:
        return file
    data = file.beside(file.path.stem + ".det")
    if not data:
        raise ValueError(f"it is a detached BLUE header; put {file.path.stem}.det beside it")
    return data


def _sample_format(code: str, order: str) -> SampleFormat:
    """The format for a code such as "CF": complex or scalar, and then the type."""
    if code[0] not in "CS" or code[1] not in _KINDS:
        raise ValueError(f"it is a BLUE file of format {code!r}, which holds no real or complex samples")
    kind = _KINDS[code[1]][0]
    width = int(_KINDS[code[1]][1])
    return SampleFormat(code[0] == "C", kind, width, order if width > 1 else "<", zero=128)


def _time_axis(head: bytes, order: str) -> tuple[float, float]:
    """The first sample's time after the time code, and the interval, in seconds."""
    (kind,) = struct.unpack_from(f"{order}i", head, 48)
    first, interval, unit, frame_length, first_frame, frame_interval = struct.unpack_from(f"{order}2d2i2d", head, 256)
    if unit in _TIME_UNITS and kind in _SERIES_TYPES:
        return first, interval
    do_frames_adjoin = math.isclose(frame_interval, frame_length * interval, rel_tol=1e-6)
    if unit in _TIME_UNITS and kind in _FRAMED_TYPES and do_frames_adjoin:
        return first + first_frame, interval
    raise ValueError(f"it is a BLUE file of type {kind} and unit {unit}, which is no unbroken series in time")


def _keywords(file: File, header: _Header, order: str) -> dict[bytes, bytes | float]:
    """The keywords of the header itself, and those of the extended header if the file still has it."""
    keywords = dict(re.findall(rb"(\w+)=([^\0]*)", file.head[164:256]))
    if header.keywords_size:
        if not (0 < header.keywords_size <= MAX_METADATA_BYTES and header.keywords_block > 0):
            raise ValueError("its BLUE header is damaged: it does not say where the keywords lie")
        offset = header.keywords_block * _BLOCK_BYTES
        if offset + header.keywords_size <= file.size:
            keywords.update(_extended_keywords(file.read(offset, header.keywords_size), order))
    return keywords


def _extended_keywords(data: bytes, order: str) -> Iterator[tuple[bytes, bytes | float]]:
    """The keywords that are text or one number. Each has 8 bytes of lengths and type, its value, and its name."""
    place = 0
    while place + 8 <= len(data):
        length, length_without_value, name_length, letter = struct.unpack_from(f"{order}ihBc", data, place)
        if not 8 + name_length <= length_without_value <= length:
            return
        name_place = place + 8 + length - length_without_value
        value = data[place + 8 : name_place]
        name = data[name_place : name_place + name_length].upper()
        layout = _KEYWORD_LAYOUTS.get(letter)
        if letter == b"A":
            yield name, value.rstrip(b"\0")
        elif layout and len(value) == struct.calcsize(order + layout):
            yield name, struct.unpack(order + layout, value)[0]
        place += length


def _center(keywords: dict[bytes, bytes | float]) -> float | None:
    for name in _CENTER_KEYWORDS:
        center = _number(keywords.get(name))
        if center:
            return center
    return None


def _number(value: bytes | float | None) -> float:
    """A keyword's value as a number, or 0 if it is none."""
    try:
        number = float(value or 0)
    except ValueError:
        return 0
    return number if abs(number) <= MAX_NUMBER else 0
