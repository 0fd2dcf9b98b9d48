"""Finds out what kind of recording a path names. Only what is of no known kind is taken for raw samples."""

import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from . import archive, blue, collection, file_meta, iq_tar, npy, portapack, sdriq, sigmf, sweep_log, table, urh, wav, wv
from .container import Container
from .file import COMPRESSIONS, HEAD_BYTES, File, find, in_memory, open_file
from .names import read_name
from .pipe import Pipe, pieces_of
from .sample_format import SampleFormat

SQLITE_MAGIC = b"SQLite format 3\0"
# What reading a damaged file may raise.
DAMAGE = (
    ValueError,
    OSError,
    EOFError,
    NotImplementedError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)

_IS_SWEEP_LOG = (
    "it is not a recording that can be read, but a sweep log; "
    "it holds levels, not samples, and view, render and measure open it"
)
_AS_RAW = "if it holds nothing but samples, pass --format and --sample-rate"
_CONVERT = "convert it to SigMF or raw samples"
_UNPACK = "unpack it first"
_TO_WAV = "convert it to WAV"
_DIGITAL_RF = "Digital RF"
_SWEEP_LOG = "a sweep log"
_TEXT_FILE = "text, or a file with a header of text"
# Samples near a steady level can be printable throughout, but they have no line breaks or words.
_TEXT = (
    rb"(?:\xef\xbb\xbf)?(?:<\?xml |(?:[\t -~]{8,}[\r\n]+){2}|(?=.*(?:\n| [a-z]{3,9} ))[\t\n\r -~]{16,}\Z)"
    rb"|\xff\xfe(?:[\t\n\r -~]\0){64}|\xfe\xff(?:\0[\t\n\r -~]){64}"
)
_MIN_UTF8_SHARE = 0.85  # of text with a few accents in a code page; a steady float's four bytes give at most 0.75
_CONTROL_BYTE = rb"[\0-\x08\x0e-\x1f\x7f]"  # which text lacks
# Other pictures that the demo can save. These are too short to refuse a recording by.
_RARE_PICTURE = rb"BM....\0{4}|II\*\0|MM\0\*|P[456]\s\d+ \d+\s|RIFF....WEBP"


class _Kind(NamedTuple):
    """A kind of file: how it is told, and how it is read or why it is refused."""

    name: str
    magic: bytes | Callable[[bytes], bool] | None = None  # a pattern or a test for the start of the file
    suffixes: tuple[str, ...] = ()  # that tell it without the magic
    read: Callable[[File], Container] | None = None
    read_beside: Callable[[File], Container | None] | None = None  # given bare samples, finds what describes them
    advice: str = ""  # where it cannot be read
    is_recording: bool = True  # also if it cannot be read, or may only hold one

    def matches(self, head: bytes, suffix: str) -> bool:
        if suffix in self.suffixes:
            return True
        if isinstance(self.magic, bytes):
            return bool(re.match(self.magic, head, re.DOTALL))
        return bool(self.magic and self.magic(head))

    def __str__(self) -> str:
        return f"{self.name}; {self.advice}" if self.advice else self.name

    def refusal(self) -> ValueError:
        return ValueError(f"it is not a recording that can be read, but {self}")


def _is_text(head: bytes) -> bool:
    if re.match(_TEXT, head, re.DOTALL):
        return True
    has_lines_or_cells = re.search(rb"\w[\r\n]|(?:\d[,;] ?-?\d.*?){8}", head)
    is_mostly_utf8 = len(head.decode("utf-8", "ignore").encode()) > _MIN_UTF8_SHARE * len(head)
    return bool(has_lines_or_cells and is_mostly_utf8 and len(head) >= 16 and not re.search(_CONTROL_BYTE, head))


def _kinds(given: SampleFormat | None = None, channel: int = 0) -> tuple[_Kind, ...]:
    """Every known kind. The first that matches counts. `given` is the format that the user names.

    No flag overrules a magic, so each is too long for samples to hit by chance.
    """
    return (
        _Kind(
            "SigMF metadata",
            suffixes=(sigmf.META,),
            read=partial(sigmf.read_meta, given),
            read_beside=partial(sigmf.read_beside, given),
        ),
        _Kind(
            "a SigMF collection",
            suffixes=(collection.SUFFIX,),
            read=partial(collection.read_collection, given, channel),
        ),
        _Kind("a NumPy array", npy.MAGIC, read=npy.read_npy),
        _Kind("a WAV file", wav.MAGIC, read=wav.read_wav),
        _Kind(
            "GNU Radio's file meta", file_meta.is_header, read=file_meta.read_headers, read_beside=file_meta.read_beside
        ),
        _Kind("an X-Midas BLUE file", blue.MAGIC, read=blue.read_blue, read_beside=blue.read_beside),
        _Kind("a Rohde & Schwarz waveform", wv.MAGIC, read=wv.read_wv),
        _Kind("a PortaPack's .TXT", portapack.MAGIC, read=portapack.read_text, read_beside=portapack.read_beside),
        _Kind("SDRangel's .sdriq", sdriq.is_header, (".sdriq",), read=sdriq.read_sdriq),
        _Kind("URH's .coco", suffixes=(".coco",), read=urh.read_coco),
        _Kind("a spreadsheet", rb"\xd0\xcf\x11\xe0\xa1\xb1", (".xlsx", ".ods"), advice="save it as CSV"),
        _Kind("a zip archive", archive.ZIP_MAGIC, read=partial(_read_archive, given)),
        _Kind("a tar archive", archive.TAR_MAGIC, (".sigmf", ".tar"), read=partial(_read_archive, given)),
        # The rest are refused. Of these compressions, `open_file` has taken off one layer.
        *(_Kind(f"compressed ({suffix})", each.magic, advice=_UNPACK) for suffix, each in COMPRESSIONS.items()),
        _Kind("compressed (zstd or LZ4)", rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18", advice=_UNPACK),
        _Kind("a 7z or RAR archive", rb"7z\xbc\xaf|Rar!\x1a", advice=_UNPACK),
        _Kind("a Tektronix .r3f file", rb"Tektronix RSA", (".r3f", ".r3h"), advice=_CONVERT),
        _Kind("a Tektronix .siq or .tiq file", rb"RSASIQHT|.{0,99}<DataFile ", (".siq", ".tiq"), advice=_CONVERT),
        _Kind(
            "a packet capture (pcap)",
            rb"(?:\xd4\xc3|\x4d\x3c)\xb2\xa1\x02\0|\xa1\xb2(?:\xc3\xd4|\x3c\x4d)\0\x02",
            advice=_CONVERT,
        ),
        _Kind("a packet capture (pcapng)", rb"\n\r\r\n....(?:\x4d\x3c\x2b\x1a|\x1a\x2b\x3c\x4d)", advice=_CONVERT),
        _Kind("a stream of VITA 49 packets", suffixes=(".vrt", ".vita49"), advice=_CONVERT),
        _Kind("FLAC", rb"fLaC", (".flac",), advice=_TO_WAV),
        _Kind("Ogg, MP3, MP4 or WavPack audio", rb"OggS\0|ID3[\x02-\x04]\0|\0...ftyp|wvpk", (".mp3",), advice=_TO_WAV),
        _Kind("AIFF, AU, CAF, RIFX or Wave64 audio", rb"FORM....AIF|\.snd\0|caff\0|RIFX|riff\x2e\x91", advice=_TO_WAV),
        _Kind("a MATLAB file", rb"MATLAB \d", advice=_CONVERT),
        _Kind(f"HDF5, as {_DIGITAL_RF} writes it", rb"\x89HDF\r\n", advice=_CONVERT),
        _Kind("soapy_power's binary log", rb"SDRFF[\x01\x02]", advice="have it write -F rtl_power"),
        _Kind("a DADA file", rb"[\t\n\r -~]*HDR_(?:SIZE|VERSION)\s", (".dada",), advice=_CONVERT),
        _Kind("a VDIF or Mark 5B file", rb"\xed\xde\xad\xab", (".vdif", ".m5b"), advice=_CONVERT),
        _Kind("a FITS, GUPPI or filterbank file", rb"SIMPLE  =|BACKEND =|\x0c\0\0\0HEADER_START", advice=_CONVERT),
        _Kind("National Instruments' TDMS", rb"TDSm.\0\0\0", advice=_CONVERT),
        _Kind("SatDump's ZIQ", rb"ZIQ[_2]", advice="convert it to cs16 or cf32 there"),
        _Kind(_SWEEP_LOG, sweep_log.is_log, advice="it holds levels, not samples"),
        _Kind(
            "a database or a history file",
            SQLITE_MAGIC,
            advice="view and render open a history file",
            is_recording=False,
        ),
        _Kind("a picture", rb"\x89PNG|\xff\xd8\xff[\xe0\xe1]..[JE]|GIF8[79]a", is_recording=False),
        _Kind("a PDF", rb"%PDF-", is_recording=False),
        _Kind("a Git LFS pointer", rb"version https://git-lfs", advice="fetch it with git lfs pull"),
        _Kind(_TEXT_FILE, _is_text, is_recording=False),
    )


def _kind_of(head: bytes, suffix: str = "", given: SampleFormat | None = None, channel: int = 0) -> _Kind | None:
    return next((kind for kind in _kinds(given, channel) if kind.matches(head, suffix)), None)


def is_sweep_log(peek: Callable[[int], bytes], suffix: str = "") -> bool:
    """Whether a file or a pipe holds a sweep log or a scan. `peek` gives so many of its first bytes."""
    count = HEAD_BYTES
    kind = _kind_of(peek(count), suffix)
    if not kind or kind.name != _TEXT_FILE:
        return kind is not None and kind.name == _SWEEP_LOG
    while count < sweep_log.TEXT_HEAD_BYTES:  # in steps, since a live pipe may be slow
        count *= 2
        if sweep_log.is_log(peek(count)):
            return True
    return sweep_log.is_scan(peek(table.MAX_BYTES + 1))


def open_pipe(path: Path) -> Pipe | None:
    """Opens a named pipe, or standard input for "-". None if `path` is neither."""
    if str(path) != "-":
        return Pipe(pieces_of(path.open("rb", buffering=0))) if path.is_fifo() else None
    if sys.stdin is None or sys.stdin.isatty():
        raise ValueError("nothing is piped in; try rtl_sdr - | afterglow ... -")
    return Pipe(pieces_of(open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)))


def detect_pipe(pipe: Pipe) -> tuple[Pipe, Container]:
    """Reads a pipe's header, if it has one. The pipe that is returned gives nothing but samples."""
    head = pipe.peek(HEAD_BYTES)
    if not head:
        raise ValueError("it is empty")
    kind = _kind_of(head)
    if not kind:
        return pipe, Container("", in_memory(b""))
    if kind.name == _SWEEP_LOG:
        raise ValueError(_IS_SWEEP_LOG)
    if kind.read is wav.read_wav:
        return wav.read_piped_wav(pipe)
    if kind.read:
        raise ValueError(f"it is {kind.name}, which cannot be read from a pipe; name the file instead")
    raise kind.refusal()


def detect(path: Path, given: SampleFormat | None, channel: int = 0) -> Container:
    """Reads what a recording says of itself. `given` is the format that the user names. Raises one of DAMAGE."""
    file = open_file(_found(path))
    if not file.head:
        raise ValueError("it is empty")
    kind = _kind_of(file.head, file.suffix, given, channel)
    if not kind:
        return _read_bare(file, given)
    if kind.name == _SWEEP_LOG:
        raise ValueError(_IS_SWEEP_LOG)
    if not kind.read:
        with suppress(ValueError):  # SigMF metadata can say where in a foreign file the samples lie
            container = sigmf.read_beside(given, file)
            if container and container.extents.start:
                return container
        raise kind.refusal()
    container = kind.read(file)
    if container.extents.start == 0:  # so their file should hold nothing else
        data_kind = _kind_of(container.file.head)
        if data_kind:
            raise ValueError(f"its samples should be in {container.file.path.name!r}, but that is {data_kind}")
    return container


def files_of(path: Path, given: SampleFormat | None) -> list[Path]:
    """The files that reading `path` as a recording takes: its samples, and whatever describes them."""
    files = [path]
    with suppress(*DAMAGE):  # which whoever reads it will tell of
        files.append(_found(path))
        files += detect(path, given).paths_to_keep
    return list(dict.fromkeys(files))


def is_history_file(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return path.suffix.lower() == ".afterglow" or file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
    return False


def is_recording(path: Path) -> bool:
    """Whether a file is a recording or a sweep log, or a part of one. Raw samples have no mark, so in doubt it is."""
    try:
        if not path.is_file():
            return False
        file = open_file(path.resolve())
        if not file.head or file.head.startswith(SQLITE_MAGIC):
            return False
        if path.suffix.lower() in (sigmf.META, sigmf.DATA) or file.suffix == sigmf.DATA:
            return True
        kind = _kind_of(file.head, file.suffix)
        if kind and kind.name == _TEXT_FILE:
            return sweep_log.is_log(file.read(0, sweep_log.TEXT_HEAD_BYTES))
        if kind:
            return kind.is_recording
        if re.match(_RARE_PICTURE, file.head, re.DOTALL):
            return False
        return bool(read_name(file.path.name).format or re.search(_CONTROL_BYTE, file.head))
    except DAMAGE:
        return True


def _found(path: Path) -> Path:
    """The file that a path names. A SigMF recording can be named by its stem."""
    if path.is_file():
        return path
    stem = path.name.rstrip(".")
    by_stem = find(path.parent, stem + sigmf.META, stem + ".sigmf")
    if by_stem:
        return by_stem
    if not path.is_dir():
        raise ValueError("there is no such file")
    if any(path.glob("drf_properties.h5")) or any(path.glob("*/drf_properties.h5")):
        raise _Kind(f"a folder of {_DIGITAL_RF}", advice=_CONVERT).refusal()
    raise ValueError("it is a folder; name a file in it")


def _read_archive(given: SampleFormat | None, file: File) -> Container:
    members = archive.members_of(file)
    container = sigmf.read_members(given, members) or iq_tar.read_members(members)
    if container:
        return container
    raise ValueError(f"the archive holds no pair of {sigmf.META} and {sigmf.DATA}, and is no .iq.tar; {_UNPACK}")


def _read_bare(file: File, given: SampleFormat | None) -> Container:
    """Reads a file of no known kind by the description beside it, or else as raw samples.

    With a format given, a description that cannot be read is left aside.
    """
    raw = Container("", file)
    for kind in _kinds(given):
        if not kind.read_beside:
            continue
        try:
            container = kind.read_beside(file)
        except ValueError as error:
            if not given:
                raise ValueError(f"{error}; {_AS_RAW}") from None
            raw.notes.append(f"its metadata is left aside: {error}")
            continue
        if container:
            return container
    if file.suffix == ".bin" and file.beside(file.path.stem + ".met"):
        raise _Kind("rtl_power_fftw's matrix of levels", advice="have it write text, without -m").refusal()
    if file.suffix == ".wav" and not given:
        raise ValueError(f"it has no WAV header; {_AS_RAW}")
    if file.suffix == sigmf.DATA and not given:
        raise ValueError(f"there is no {file.path.stem}{sigmf.META} beside it; {_AS_RAW}")
    return raw
