"""Bytes with a name: a file on disk, what a compressed one unpacks to, or a member of an archive."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

HEAD_BYTES = 512  # that tell what kind of file it is
MAX_METADATA_BYTES = 2**25

_PROBE_BYTES = 4096  # in a file's middle, which tell whether it was overwritten


class Compression(NamedTuple):
    """One way in which a file may be packed."""

    magic: bytes  # a pattern for the start of the file
    open: Callable[[Any], Any]  # turns the packed binary file into the unpacked one


COMPRESSIONS = {
    ".gz": Compression(rb"\x1f\x8b\x08[\0-\x1f]", gzip.open),
    ".bz2": Compression(rb"BZh[1-9]1AY&SY", bz2.open),
    ".xz": Compression(rb"\xfd7zXZ\0", lzma.open),
}


@dataclass
class File:
    """Bytes that can be opened any number of times.

    Readers should seek forwards only, since a step back in a compressed file unpacks it from its start.
    """

    path: Path  # where it lies, or would if it were unpacked
    open: Callable[[], AbstractContextManager[Any]]  # gives a binary file
    find_size: Callable[[], int]
    check: Callable[[], None] = lambda: None  # raises if it is no longer the file that it was
    notes: list[str] = field(default_factory=list)
    on_disk: Path | None = None  # the file that holds it, packed or not; None for a member of an archive

    @cached_property
    def size(self) -> int:
        return self.find_size()

    @cached_property
    def head(self) -> bytes:
        return self.read(0, HEAD_BYTES)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def read(self, offset: int, count: int) -> bytes:
        with self.open() as stream:
            stream.seek(offset)
            return stream.read(count)

    def read_metadata(self, kind: str) -> bytes:
        """Returns all its bytes, unless they are too many for metadata. `kind` names them in the error."""
        data = self.read(0, MAX_METADATA_BYTES + 1)
        if len(data) > MAX_METADATA_BYTES:
            raise ValueError(f"its {kind} is longer than the limit of {MAX_METADATA_BYTES // 2**20} MiB")
        return data

    def beside(self, *names: str) -> "File | None":
        """The first file of these names in the same folder, compressed or not."""
        found = find_packed_or_not(self.path.parent, *names)
        return open_file(found) if found else None


def find_packed_or_not(folder: Path, *names: str) -> Path | None:
    return find(folder, *(name + end for name in names for end in ("", *COMPRESSIONS)))


def find(folder: Path, *names: str) -> Path | None:
    """The first file of these names in a folder. Case may differ, as after a copy from a memory card."""
    wanted = [name.lower() for name in names]
    found: dict[str, Path] = {}
    with suppress(OSError):
        if (folder / names[0]).is_file():
            return folder / names[0]
        found = {path.name.lower(): path for path in folder.iterdir() if path.name.lower() in wanted and path.is_file()}
    return next((found[name] for name in wanted if name in found), None)


def in_memory(data: bytes, name: str = "") -> File:
    return File(Path(name), lambda: io.BytesIO(data), lambda: len(data))


def unpacked_path(path: Path) -> Path:
    """The path without a compression's suffix."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def open_file(path: Path) -> File:
    """Opens a file on disk. A compressed one is unpacked as it is read."""
    file = _on_disk(path)
    for compression in COMPRESSIONS.values():
        if re.match(compression.magic, file.head):
            return _unpacked(file, compression)
    return file


def _on_disk(path: Path) -> File:
    def middle() -> bytes:
        with path.open("rb") as stream:
            stream.seek(first.st_size // 2)
            return stream.read(min(_PROBE_BYTES, first.st_size - first.st_size // 2))

    def check() -> None:
        # A recorder may go on appending, and bring its header up to date, so only the middle is compared.
        with suppress(FileNotFoundError):  # what is open outlasts its name
            now = path.stat()
            if now.st_ino != first.st_ino:
                raise ValueError("it was replaced while it was read")
            if now.st_size < first.st_size:
                raise ValueError("it was truncated while it was read")
            if now.st_ctime_ns != first.st_ctime_ns and middle() != first_middle:
                raise ValueError("it was overwritten while it was read")

    def opened() -> Any:
        check()
        return path.open("rb")

    first = path.stat()
    first_middle = middle()
    return File(unpacked_path(path), opened, lambda: first.st_size, check, on_disk=path)


def _unpacked(packed: File, compression: Compression) -> File:
    @contextmanager
    def opened() -> Iterator[Any]:
        with packed.open() as outer, compression.open(outer) as inner:
            yield inner

    def count() -> int:
        # The length in gzip's trailer wraps at 4 GiB, and is only that of the last part.
        size = 0
        with opened() as stream:
            try:
                for data in iter(lambda: stream.read1(2**20), b""):
                    size += len(data)
            except EOFError:  # Ctrl-C ends the compressor along with the recorder
                file.notes.append("its compressed data is cut short, and is read as far as it goes")
        return size

    file = File(packed.path, opened, count, packed.check, on_disk=packed.on_disk)
    return file
