"""Finds out what kind of recording a path names."""

import functools
import io
import re
import struct
import sys
from pathlib import Path

from . import file_meta, sigmf, wav
from .container import Container, Extents, Tuning
from .pipe import Pipe, pieces_of
from .sample_format import SampleFormat

_HEAD_BYTES = 512
_AS_RAW = "to read it as raw samples, pass --format and --sample-rate"
_FOREIGN = {
    rb"\x89PNG|\xff\xd8\xff[\xe0\xe1]..[JE]|GIF8[79]a": "a picture",
    rb"%PDF-": "a PDF",
    rb"PK\x03\x04|\x1f\x8b\x08[\0\x08]|\xfd7zXZ|BZh\d1AY|7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!": "packed; unpack it first",
    rb"fLaC|OggS|ID3[\2-\4]|FORM....AIF|RIFX|riff\x2e\x91": "audio of another kind; convert it to WAV",
    rb"ZIQ[_2]": "SatDump's ZIQ; convert it to cs16 or cf32 there",
    rb"\x93NUMPY|MATLAB \d|\x89HDF": "an array with a header; save it as raw samples",
    rb"version https://git-lfs": "a Git LFS pointer; fetch it with git lfs pull",
    rb"(?=.*[ \n])(?:\xef\xbb\xbf)?[\t\n\r -~]{16,}\Z": "text",
}


def open_pipe(path: Path) -> Pipe | None:
    """None if `path` is no pipe."""
    if str(path) != "-":
        return Pipe(pieces_of(path.open("rb", buffering=0))) if path.is_fifo() else None
    if sys.stdin is None or sys.stdin.isatty():
        raise ValueError("nothing is piped in; try rtl_sdr - | afterglow ... -")
    return Pipe(pieces_of(open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)))


def detect_pipe(pipe: Pipe) -> tuple[Pipe, Container]:
    """The pipe that is returned gives nothing but samples."""
    if not (head := pipe.peek(12)):
        raise ValueError("it is empty")
    return wav.read_piped_wav(pipe) if head.startswith(wav.MAGICS) else (pipe, Container("", io.BytesIO, Extents()))


def detect(path: Path, given: SampleFormat | None) -> Container:
    """With a format given, a file that cannot be read in any other way is taken as raw samples."""
    if not path.is_file():
        others = (sigmf.beside(path, path.name.rstrip(".") + end) for end in (sigmf.META, ".sigmf"))
        if not (other := next(filter(None, others), None)):
            raise ValueError("it is a folder; name a file in it" if path.is_dir() else "there is no such file")
        path = other
    if not (size := path.stat().st_size):
        raise ValueError("it is empty")
    opener, name = functools.partial(path.open, "rb"), path.name.lower()
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)

    if name.endswith(sigmf.META):
        return sigmf.read_pair(path, given)  # type: ignore[return-value]
    if name.endswith(sigmf.ARCHIVES) or head[257:262] == b"ustar":
        return sigmf.read_archive(path, given)
    if head.startswith(wav.MAGICS):
        return wav.read_wav(opener, size)
    if file_meta.is_header(head):
        if name.endswith(".hdr"):
            return file_meta.read_file_meta(path.with_suffix(""), path)
        return file_meta.read_file_meta(path, None)
    raw = Container("", opener, Extents().add(0, size))
    try:
        if (meta := sigmf.beside(path, path.stem + sigmf.META)) and (container := sigmf.read_pair(meta, given, path)):
            return container
    except ValueError as error:
        if not given:
            raise ValueError(f"{error}; {_AS_RAW}") from None
        raw.notes.append(f"its metadata is left aside: {error}")
    if (headers := sigmf.beside(path, path.name + ".hdr")) and headers.stat().st_size:
        return file_meta.read_file_meta(path, headers)
    if name.endswith(".sdriq"):
        return _read_sdriq(head, Container("the SDRangel header", opener, Extents().add(32, size - 32)))

    if kind := next((kind for magic, kind in _FOREIGN.items() if re.match(magic, head, re.DOTALL)), None):
        if not given:
            raise ValueError(f"it is not a recording that can be read, but {kind}")
        raw.notes.append(f"it is read as raw samples because of --format, but seems to be {kind}")
    if name.endswith((".wav", sigmf.DATA)) and not given:
        lack = "it has no WAV header" if name.endswith(".wav") else f"there is no {path.stem}{sigmf.META} beside it"
        raise ValueError(f"{lack}; {_AS_RAW}")
    return raw


def _read_sdriq(head: bytes, container: Container) -> Container:
    rate, center, _, bits = struct.unpack_from("<IQQI", head.ljust(32, b"\0"))
    if bits not in (16, 24):
        raise ValueError("its SDRangel header is damaged")
    container.format = SampleFormat(True, "i", 2) if bits == 16 else SampleFormat(True, "i", 4, bits=24)
    container.sample_rate, container.tunings = rate or None, [Tuning(0, float(center))]
    return container
