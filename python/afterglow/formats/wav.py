"""WAV and RF64. Libraries skip the chunk that has the centre frequency, and misread unfinished and KiwiSDR's files."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from ..core.rounding import divide_up
from .container import SHORTER, Container, Extents, RecordedTuning
from .file import File, in_memory
from .pipe import Pipe
from .sample_format import SampleFormat

MAGIC = rb"RIFF|RF64|BW64"
HEADER = "the WAV header"

# The format chunk's tags, and the bytes that a number may have under each.
_INTEGER = 1
_FLOAT = 3
_EXTENSIBLE = 0xFFFE
_WIDTHS = {_INTEGER: (1, 2, 3, 4), _FLOAT: (4, 8)}

_RIFF_BYTES = 12  # ahead of the first chunk
_CHUNK_HEAD_BYTES = 8  # its name and its length
_UNKNOWN_SIZE = 2**32 - 1
_MAX_CHUNK_BYTES = 2**16  # that are read of a chunk which is not samples
_MAX_OTHER_CHUNKS = 1000  # in a row
_USUAL_CHUNKS = b"data", b"kiwi", b"LIST", b"auxi"
_TAGS = b"ID3", b"TAG"  # which music players append outside of any chunk
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")


class _Chunk(NamedTuple):
    """One chunk of a WAV file."""

    name: bytes
    offset: int  # of its contents
    length: int

    @property
    def end(self) -> int:
        """The offset of the next chunk, which is even."""
        return self.offset + self.length + self.length % 2


def read_wav(wav: File) -> Container:
    container = Container(HEADER, wav, center_modulus=2**32)
    container.extents = Extents()
    size = wav.size
    has_data = False
    with wav.open() as file:
        if file.read(_RIFF_BYTES)[8:] != b"WAVE":
            raise ValueError("it begins like a WAV file, but is none")
        for chunk in _chunks(file, size, container.notes):
            if chunk.name == b"data":
                has_data = True
                container.extents.add(chunk.offset, chunk.length)
            elif chunk.name == b"fmt ":
                _read_format(_contents(file, chunk), container)
            elif chunk.name == b"auxi":
                center = _auxi_center(_contents(file, chunk))
                container.tunings = [RecordedTuning(0, center)] if center else []
    if not container.format:
        raise ValueError("its WAV header is damaged: there is no fmt chunk")
    if not has_data:
        raise ValueError("its WAV header is damaged: there is no data chunk")
    return container


def read_piped_wav(pipe: Pipe) -> tuple[Pipe, Container]:
    """Returns a pipe of the samples alone, and what the chunks ahead of them say."""
    header = pipe.read(_RIFF_BYTES)
    chunk_head = pipe.read(_CHUNK_HEAD_BYTES)
    while len(chunk_head) == _CHUNK_HEAD_BYTES and chunk_head[:4] != b"data" and len(header) < _MAX_CHUNK_BYTES:
        length = min(_integer(chunk_head[4:]), _MAX_CHUNK_BYTES)
        header += chunk_head + pipe.read(length + length % 2)
        chunk_head = pipe.read(_CHUNK_HEAD_BYTES)
    length = _integer(chunk_head[4:])
    if length == _UNKNOWN_SIZE:
        is_rf64 = header[12:16] == b"ds64"
        length = _integer(header[28:36]) if is_rf64 else 0
    empty_data_chunk = chunk_head[:4] + bytes(4)
    container = read_wav(in_memory(header + empty_data_chunk))
    return Pipe(_piped_samples(pipe, length)), container


def _piped_samples(pipe: Pipe, length: int) -> Iterator[bytes]:
    """The samples of a pipe that stands at the start of a data chunk's `length` bytes.

    As in a file, whatever follows a chunk and is none counts as samples.
    """
    name = b"data"
    while True:
        for piece in pipe.pieces(length):
            if name == b"data":
                yield piece
        padding = length % 2
        chunk_head = pipe.peek(padding + _CHUNK_HEAD_BYTES)[padding:]
        if len(chunk_head) < _CHUNK_HEAD_BYTES or chunk_head.startswith(_TAGS):
            return
        name = chunk_head[:4]
        length = _integer(chunk_head[4:])
        is_chunk = name in _USUAL_CHUNKS or (_CHUNK_NAME.fullmatch(name) and 0 < length <= _MAX_CHUNK_BYTES)
        if not is_chunk:
            yield from pipe.pieces()
            return
        pipe.read(padding + _CHUNK_HEAD_BYTES)


def _integer(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _chunk_at(file: BinaryIO, offset: int, size: int) -> _Chunk | None:
    """The chunk that begins at `offset`, with the length that it states, if one does."""
    if offset + _CHUNK_HEAD_BYTES > size:
        return None
    file.seek(offset)
    chunk_head = file.read(_CHUNK_HEAD_BYTES)
    if len(chunk_head) < _CHUNK_HEAD_BYTES:
        return None
    chunk = _Chunk(chunk_head[:4], offset + _CHUNK_HEAD_BYTES, _integer(chunk_head[4:]))
    is_plausible = chunk.offset + chunk.length <= size or chunk.name in _USUAL_CHUNKS
    return chunk if is_plausible and _CHUNK_NAME.fullmatch(chunk.name) else None


def _chunks(file: BinaryIO, size: int, notes: list[str]) -> Iterator[_Chunk]:
    """Every chunk of a file of `size` bytes, with its true length."""
    rf64_length = None  # of the samples, where 32 bits cannot hold it
    others_in_a_row = 0
    chunk = _chunk_at(file, _RIFF_BYTES, size)
    while chunk:
        has_samples = chunk.name == b"data" and chunk.length > 0
        others_in_a_row = 0 if has_samples else others_in_a_row + 1
        following = None  # kept if it is read ahead, so as not to step back for it
        if chunk.name == b"ds64":
            rf64_length = _integer(file.read(16)[8:])
        elif chunk.name == b"data":
            if chunk.length == _UNKNOWN_SIZE and rf64_length is not None:
                chunk = chunk._replace(length=rf64_length)
            if chunk.offset + chunk.length > size and chunk.length != _UNKNOWN_SIZE:
                notes.append(SHORTER)
            if chunk.end + _CHUNK_HEAD_BYTES <= size:
                following = _chunk_at(file, chunk.end, size)
                # An interrupted recorder leaves the size at 0 or behind the truth, and past 4 GB it may wrap.
                if not following and not _is_tag(file, chunk.end):
                    notes.append("its header was never finished, so it is read to its end")
                    chunk = chunk._replace(length=size)
        yield chunk._replace(length=min(chunk.length, size - chunk.offset))
        if others_in_a_row >= _MAX_OTHER_CHUNKS:
            return
        chunk = following or _chunk_at(file, chunk.end, size)


def _is_tag(file: BinaryIO, offset: int) -> bool:
    file.seek(offset)
    return file.read(3) in _TAGS


def _contents(file: BinaryIO, chunk: _Chunk) -> bytes:
    file.seek(chunk.offset)
    return file.read(min(chunk.length, _MAX_CHUNK_BYTES))


def _read_format(contents: bytes, container: Container) -> None:
    """Sets the format, the channels and the rate from a fmt chunk. Pairs of channels are I and Q."""
    tag, channels, rate, _, frame_size, bits = struct.unpack("<HHIIHH", contents[:16].ljust(16, b"\0"))
    if tag == _EXTENSIBLE:
        tag = _integer(contents[24:26])
    is_frame_size_true = channels and frame_size >= channels * bits / 8
    width = frame_size // channels if is_frame_size_true else divide_up(bits, 8)
    if not channels or width not in _WIDTHS.get(tag, ()):
        raise ValueError(f"it is a WAV file of format {tag} with {channels} channels of {bits} bits; save it as PCM")
    if tag == _FLOAT:
        kind = "f"
    elif width == 1:
        kind = "u"
    else:
        kind = "i"
    is_complex = channels % 2 == 0
    container.format = SampleFormat(is_complex, kind, width)
    container.channels = channels // 2 if is_complex else channels
    container.is_audio = channels == 1
    container.sample_rate = rate or None


def _auxi_center(contents: bytes) -> float:
    """The centre in Hz that an auxi chunk gives, or 0. Its times are left alone, since some recorders' are local."""
    if contents.lstrip(b"\xff\xfe").startswith(b"<"):  # SDR Console's XML, in UTF-16
        match = re.search(rb"RadioCenterFreq\s*=\s*[\"'](\d{1,15}(?:\.\d*)?)[\"']", contents.replace(b"\0", b""))
        return float(match[1]) if match else 0.0
    return float(_integer(contents[32:36])) if len(contents) >= 36 else 0.0
