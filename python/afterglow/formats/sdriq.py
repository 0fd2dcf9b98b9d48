"""SDRangel's .sdriq: a header of 32 bytes, then samples."""

import struct
import zlib

from .container import Container, RecordedTuning
from .file import File
from .sample_format import SampleFormat

_HEADER = struct.Struct("<IQ8xI4xI")  # the rate, the centre, the bits, and a CRC of all before it
_CRC_BYTES = 4
_FORMATS = {16: SampleFormat(True, "i", 2), 24: SampleFormat(True, "i", 4, bits=24)}  # by the bits


def is_header(head: bytes) -> bool:
    if len(head) < _HEADER.size:
        return False
    _, _, bits, crc = _HEADER.unpack_from(head)
    return bits in _FORMATS and crc == zlib.crc32(head[: _HEADER.size - _CRC_BYTES])


def read_sdriq(file: File) -> Container:
    rate, center, bits, _ = _HEADER.unpack_from(file.head.ljust(_HEADER.size, b"\0"))
    if bits not in _FORMATS:
        raise ValueError("its SDRangel header is damaged")
    container = Container("the SDRangel header", file, _FORMATS[bits])
    container.sample_rate = rate or None
    container.tunings = [RecordedTuning(0, float(center))]
    container.take(_HEADER.size, file.size - _HEADER.size)
    return container
