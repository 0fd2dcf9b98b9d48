"""SDRangel's .sdriq: a header of 32 bytes, then samples."""

import struct
import zlib

from .container import Container, RecordedTuning
from .file import File
from .sample_format import SampleFormat

_HEADER = struct.Struct("<IQ8xI4xI")  # the rate, the centre, the bits, and a CRC of all before it


def is_header(head: bytes) -> bool:
    return len(head) >= _HEADER.size and _HEADER.unpack_from(head)[2:] in (
        (16, crc := zlib.crc32(head[:28])),
        (24, crc),
    )


def read_sdriq(file: File) -> Container:
    rate, center, bits, _ = _HEADER.unpack_from(file.head.ljust(_HEADER.size, b"\0"))
    if bits not in (16, 24):
        raise ValueError("its SDRangel header is damaged")
    sample_format = SampleFormat(True, "i", 2) if bits == 16 else SampleFormat(True, "i", 4, bits=24)
    container = Container("the SDRangel header", file, sample_format)
    container.sample_rate, container.tunings = rate or None, [RecordedTuning(0, float(center))]
    container.take(_HEADER.size, file.size - _HEADER.size)
    return container
