"""The members of a tar or zip file. They are read in place, and their names never reach the file system."""

import functools
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .file import File

TAR_MAGIC, ZIP_MAGIC = rb".{257}ustar", rb"PK\x03\x04"
MAX_MEMBERS = 10_000


def members_of(archive: File) -> list[File]:
    members = []
    listing = _zip_members if archive.head.startswith(b"PK\3\4") else _tar_members
    for count, (name, size, opener) in enumerate(listing(archive)):
        if count == MAX_MEMBERS:
            raise ValueError(f"the archive has more than {MAX_MEMBERS:,} members")
        if size and not Path(name).name.startswith("._"):  # which macOS adds
            members.append(File(Path(name), opener, functools.partial(int, size), archive.check))
    return members


def _tar_members(archive: File) -> Iterator[tuple[str, int, Any]]:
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
            yield from ((each.name, each.size * each.isfile(), functools.partial(opened, each)) for each in tar)
        except tarfile.ReadError as error:
            raise ValueError(f"the archive is damaged or cut short: {error}") from None
        while stream.read(2**20):  # a compressed file's checksum is at its very end
            pass


def _zip_members(archive: File) -> Iterator[tuple[str, int, Any]]:
    @contextmanager
    def opened(member: zipfile.ZipInfo) -> Iterator[Any]:
        if member.flag_bits & 1:
            raise ValueError("the archive is encrypted; unpack it first")
        with archive.open() as stream, zipfile.ZipFile(stream) as zipped, zipped.open(member) as inner:
            yield inner

    with archive.open() as stream, zipfile.ZipFile(stream) as zipped:
        yield from ((each.filename, each.file_size, functools.partial(opened, each)) for each in zipped.infolist())
