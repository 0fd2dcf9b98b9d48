"""The members of a tar or zip file. They are read in place, and their names never reach the file system."""

import functools
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from .file import File

TAR_MAGIC = rb".{257}ustar"
ZIP_MAGIC = rb"PK\x03\x04"
MAX_MEMBERS = 10_000

_ENCRYPTED = 1  # among a zip member's flags


class _Entry(NamedTuple):
    """One line of an archive's table of contents."""

    name: str
    size: int  # bytes; 0 for a folder or a link
    open: Callable[[], AbstractContextManager[Any]]


def members_of(archive: File) -> list[File]:
    """The files in an archive, without the empty ones."""
    entries = _zip_entries(archive) if archive.head.startswith(b"PK\3\4") else _tar_entries(archive)
    members = []
    for count, entry in enumerate(entries):
        if count == MAX_MEMBERS:
            raise ValueError(f"the archive has more than {MAX_MEMBERS:,} members")
        path = Path(entry.name)
        is_added_by_macos = path.name.startswith("._")
        if entry.size and not is_added_by_macos:
            members.append(File(path, entry.open, functools.partial(int, entry.size), archive.check))
    return members


def _tar_entries(archive: File) -> Iterator[_Entry]:
    @contextmanager
    def opened(member: tarfile.TarInfo) -> Iterator[Any]:
        with archive.open() as stream, tarfile.TarFile(fileobj=stream) as tar:
            yield tar.extractfile(member)

    with archive.open() as stream:
        try:
            tar = tarfile.TarFile(fileobj=stream)
        except tarfile.ReadError:
            raise ValueError("it is not a tar file, or its first header is damaged") from None
        try:
            for member in tar:
                size = member.size if member.isfile() else 0
                yield _Entry(member.name, size, functools.partial(opened, member))
        except tarfile.ReadError as error:
            raise ValueError(f"the archive is damaged or cut short: {error}") from None
        while stream.read(2**20):  # a compressed file's checksum is at its very end
            pass


def _zip_entries(archive: File) -> Iterator[_Entry]:
    @contextmanager
    def opened(member: zipfile.ZipInfo) -> Iterator[Any]:
        if member.flag_bits & _ENCRYPTED:
            raise ValueError("the archive is encrypted; unpack it first")
        with archive.open() as stream, zipfile.ZipFile(stream) as zipped, zipped.open(member) as inner:
            yield inner

    with archive.open() as stream, zipfile.ZipFile(stream) as zipped:
        for member in zipped.infolist():
            yield _Entry(member.filename, member.file_size, functools.partial(opened, member))
