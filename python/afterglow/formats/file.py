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
from typing import Any

HEAD_BYTES = 512  # that tell what kind of file it is
MAX_METADATA_BYTES = 2**25
# By extension: the magic, and what opens it.
COMPRESSIONS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    ".gz": (rb"\x1f\x8b\x08[\0-\x1f]", gzip.open),
    ".bz2": (rb"BZh[1-9]1AY&SY", bz2.open),
    ".xz": (rb"\xfd7zXZ\0", lzma.open),
}

_PROBE_BYTES = 4096


@dataclass
class File:
    """Readers should seek forwards only, since a step back in a compressed file unpacks it from its start."""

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
        if len(data := self.read(0, MAX_METADATA_BYTES + 1)) > MAX_METADATA_BYTES:
            raise ValueError(f"its {kind} is longer than the limit of {MAX_METADATA_BYTES // 2**20} MiB")
        return data

    def beside(self, *names: str) -> "File | None":
        """The first of these in its folder, compressed or not. Case may differ, as after a copy from a memory card."""
        found = find_packed_or_not(self.path.parent, *names)
        return open_file(found) if found else None


def find_packed_or_not(folder: Path, *names: str) -> Path | None:
    return find(folder, *(name + end for name in names for end in ("", *COMPRESSIONS)))


def find(folder: Path, *names: str) -> Path | None:
    listed: dict[str, Path] = {}
    with suppress(OSError):
        if (folder / names[0]).is_file():
            return folder / names[0]
        lower = {name.lower() for name in names}
        listed = {each.name.lower(): each for each in folder.iterdir() if each.name.lower() in lower and each.is_file()}
    return next((listed[name.lower()] for name in names if name.lower() in listed), None)


def in_memory(data: bytes, name: str = "") -> File:
    return File(Path(name), lambda: io.BytesIO(data), lambda: len(data))


def unpacked_path(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def open_file(path: Path) -> File:
    """A compressed one is unpacked as it is read."""
    file = _on_disk(path)
    opener = next((opener for magic, opener in COMPRESSIONS.values() if re.match(magic, file.head)), None)
    return _unpacked(file, opener) if opener else file


def _on_disk(path: Path) -> File:
    def middle() -> bytes:
        with path.open("rb") as stream:
            stream.seek(first.st_size // 2)
            return stream.read(min(_PROBE_BYTES, first.st_size - first.st_size // 2))

    def check() -> None:
        """A recorder may go on appending, and bring its header up to date, so only the middle is compared."""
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


def _unpacked(packed: File, opener: Callable[[Any], Any]) -> File:
    @contextmanager
    def opened() -> Iterator[Any]:
        with packed.open() as outer, opener(outer) as inner:
            yield inner

    def count() -> int:
        """The length in gzip's trailer wraps at 4 GiB, and is only that of the last part."""
        size = 0
        with opened() as stream:
            try:
                while data := stream.read1(2**20):
                    size += len(data)
            except EOFError:  # Ctrl-C ends the compressor along with the recorder
                file.notes.append("its compressed data is cut short, and is read as far as it goes")
        return size

    file = File(packed.path, opened, count, packed.check, on_disk=packed.on_disk)
    return file
