"""WAV and RF64. Libraries skip the chunk that has the centre frequency, and misread unfinished and KiwiSDR's files."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from .container import SHORTER, Container, Extents, RecordedTuning
from .file import File, in_memory
from .pipe import Pipe
from .sample_format import SampleFormat

MAGIC = rb"RIFF|RF64|BW64"
HEADER = "the WAV header"

_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_UNKNOWN_SIZE = 2**32 - 1
_MAX_CHUNK_BYTES = 2**16  # that are read of a chunk which is not samples
_MAX_OTHER_CHUNKS = 1000  # in a row
_USUAL_CHUNKS = (b"data", b"kiwi", b"LIST", b"auxi")
_TAGS = (b"ID3", b"TAG")  # which music players append outside of any chunk
_CHUNK_ID = re.compile(rb"[A-Za-z_][\w ]{3}")


def read_wav(wav: File) -> Container:
    container, size = Container(HEADER, wav), wav.size
    container.extents = Extents()
    with wav.open() as file:
        if file.read(12)[8:] != b"WAVE":
            raise ValueError("it begins like a WAV file, but is none")
        has_data = False
        for name, offset, length in _chunks(file, size, container.notes):
            if name == b"data":
                has_data = True
                container.extents.add(offset, length)
            elif name in (b"fmt ", b"auxi"):
                file.seek(offset)
                (_read_format if name == b"fmt " else _read_auxi)(file.read(min(length, _MAX_CHUNK_BYTES)), container)
    if not (container.format and has_data):
        raise ValueError(f"its WAV header is damaged: there is no {'data' if container.format else 'fmt'} chunk")
    return container


def read_piped_wav(pipe: Pipe) -> tuple[Pipe, Container]:
    """The samples alone, and what the chunks ahead of them say."""
    header = pipe.read(12)
    while len(start := pipe.read(8)) == 8 and start[:4] != b"data" and len(header) < _MAX_CHUNK_BYTES:
        length = min(int.from_bytes(start[4:], "little"), _MAX_CHUNK_BYTES)
        header += start + pipe.read(length + length % 2)
    length = int.from_bytes(start[4:], "little")
    if length == _UNKNOWN_SIZE:
        length = int.from_bytes(header[28:36], "little") if header[12:16] == b"ds64" else 0
    header += start[:4] + bytes(4)
    container = read_wav(in_memory(header))
    return Pipe(_piped_samples(pipe, length)), container


def _piped_samples(pipe: Pipe, length: int) -> Iterator[bytes]:
    """From inside the first data chunk. As in a file, whatever follows a chunk and is none counts as samples."""
    name = b"data"
    while True:
        yield from (data for data in pipe.pieces(length) if name == b"data")
        padding = length % 2
        start = pipe.peek(padding + 8)[padding:]
        name, length = start[:4], int.from_bytes(start[4:], "little")
        if len(start) < 8 or start.startswith(_TAGS):
            return
        if name not in _USUAL_CHUNKS and not (_CHUNK_ID.fullmatch(name) and 0 < length <= _MAX_CHUNK_BYTES):
            yield from pipe.pieces()
            return
        pipe.read(padding + 8)


def _chunk_at(file: BinaryIO, offset: int, size: int) -> tuple[bytes, int] | None:
    """Its name and stated length, if there is one."""
    if offset + 8 > size:
        return None
    file.seek(offset)
    if len(start := file.read(8)) < 8:
        return None
    name, length = struct.unpack("<4sI", start)
    fits = offset + 8 + length <= size or name in _USUAL_CHUNKS
    return (name, length) if fits and _CHUNK_ID.fullmatch(name) else None


def _chunks(file: BinaryIO, size: int, notes: list[str]) -> Iterator[tuple[bytes, int, int]]:
    """Each one's name, offset and true length."""
    offset, long_length, others = 12, None, 0
    following = None  # kept, so as not to step back for it
    while others < _MAX_OTHER_CHUNKS and (chunk := following or _chunk_at(file, offset, size)):
        (name, length), offset, following = chunk, offset + 8, None
        others = 0 if name == b"data" and length else others + 1
        if name == b"ds64":
            long_length = int.from_bytes(file.read(16)[8:], "little")
        elif name == b"data":
            length = long_length if length == _UNKNOWN_SIZE and long_length is not None else length
            end = offset + length + length % 2
            if offset + length > size:
                notes += [SHORTER] * (length != _UNKNOWN_SIZE)
            # An interrupted recorder leaves the size at 0 or behind the truth, and past 4 GB it may wrap.
            elif end + 8 <= size and not (following := _chunk_at(file, end, size)) and not _is_tag(file, end):
                notes.append("its header was never finished, so it is read to its end")
                length = size
        yield name, offset, min(length, size - offset)
        offset += min(length + length % 2, size)


def _is_tag(file: BinaryIO, offset: int) -> bool:
    file.seek(offset)
    return file.read(3) in _TAGS


def _read_format(chunk: bytes, container: Container) -> None:
    tag, channels, rate, _, frame_size, bits = struct.unpack("<HHIIHH", chunk[:16].ljust(16, b"\0"))
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(chunk[24:26], "little")
    width = frame_size // channels if channels and frame_size >= channels * bits / 8 else -(-bits // 8)
    if not channels or width not in {_INTEGER: (1, 2, 3, 4), _FLOAT: (4, 8)}.get(tag, ()):
        raise ValueError(f"it is a WAV file of format {tag} with {channels} channels of {bits} bits; save it as PCM")
    is_complex = channels % 2 == 0
    container.format = SampleFormat(is_complex, "f" if tag == _FLOAT else "u" if width == 1 else "i", width)
    container.channels, container.sample_rate = channels // (1 + is_complex), rate or None


def _read_auxi(chunk: bytes, container: Container) -> None:
    """Its times are left alone, since some recorders write local ones."""
    if chunk.lstrip(b"\xff\xfe").startswith(b"<"):  # SDR Console's XML, in UTF-16
        match = re.search(rb"RadioCenterFreq\s*=\s*[\"'](\d{1,15}(?:\.\d*)?)[\"']", chunk.replace(b"\0", b""))
        center = float(match[1]) if match else 0
    else:
        center = int.from_bytes(chunk[32:36], "little") * (len(chunk) >= 36)
    container.tunings = [RecordedTuning(0, float(center))] if center else []
